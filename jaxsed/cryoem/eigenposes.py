"""Poses from the nine leading eigenfunctions of a diffusion map of the images.

Turned and mirrored copies of each image are further samples of SO(3) whose relative poses are
known. They settle what the fit leaves open: the transpose, the beam's axis, and the image's x.
"""

from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed import manifold
from jaxsed.cryoem.features import Features
from jaxsed.kernels.rotations import nearest_rotation
from jaxsed.solvers.orientation import fit_rotations, turn_axis

#: Neighbours that are sought, and those that are kept at first and in later rounds.
_SOUGHT, _FIRST, _KEPT = 20, 6, 8
_ROUNDS, _MODES = 2, 20
#: An edge whose squared length in the embedding is this many times the median is a false one.
_STRETCHED = 8
#: Images with this share of noise need no averaging. Others are averaged with at most one in so
#: many of the images, which are tried at this many turns.
_QUIET, _SPARSEST, _TURNS = 0.15, 400, 16
#: With more, the nearest neighbours of a copy would be other copies of the same image.
_MOST_TURNS = 20
#: Seen from behind, a particle gives its image with y reversed.
_MIRROR = np.diag([1.0, -1.0, -1.0])
_nearest, _axis = jax.jit(nearest_rotation), jax.jit(turn_axis)


class Eigenposes(NamedTuple):
    poses: NDArray  # of the images
    loss: float
    agreement: float  # 1 if turning an image turns its pose about one axis by the same angle
    eigenvalues: NDArray
    points: NDArray
    point_poses: NDArray

    def extend(self, points: NDArray, seed: int) -> NDArray:
        """The poses of further images, from those of their neighbours."""
        near = manifold.nearest_neighbors(self.points, 5, queries=points, seed=seed).indices
        return np.asarray(_nearest(self.point_poses[near].mean(1)))


def _about_beam(angles: NDArray) -> NDArray:
    return (
        Rotation.from_rotvec(angles.reshape(-1, 1) * [0, 0, 1])
        .as_matrix()
        .reshape(*angles.shape, 3, 3)
    )


def _resolved(found: NDArray, angles: NDArray) -> tuple[NDArray, float]:
    """[image, mirror, turn] matrices in the microscope's frame. The hand is left to chance."""
    before, turns = np.s_[:, :, 0], np.s_[:, :, max(1, angles.shape[2] // 4)]
    step, trials = (angles[turns] - angles[before]).ravel(), []
    for each in (found, np.swapaxes(found, -1, -2)):
        axis, agreement = _axis(each[before].reshape(-1, 3, 3), each[turns].reshape(-1, 3, 3), step)
        trials.append((float(agreement), np.asarray(axis), each))
    agreement, axis, found = max(trials, key=lambda trial: trial[0])
    found = Rotation.align_vectors([0, 0, 1], axis)[0].as_matrix() @ found
    front, back = np.moveaxis((_about_beam(-angles) @ found).mean(2), 1, 0)
    flip = np.mean(back @ np.swapaxes(front, 1, 2), axis=0)  # half a turn about the image's x
    x_axis = np.arctan2(flip[0, 1] + flip[1, 0], flip[0, 0] - flip[1, 1]) / 2
    return _about_beam(np.array(-x_axis)) @ found, agreement


def _like_rotations(modes: NDArray, values: NDArray, turns: int) -> NDArray:
    """The nine smoothest mixtures of the modes that behave as the entries of a pose do.

    Those go round once as an image turns, or stay put and change sign in its mirror image. An
    elongated particle puts other modes among the first nine.
    """
    waves = np.fft.fft(modes.reshape(-1, 2, turns, modes.shape[1]), axis=2) / turns
    once, odd = (
        waves[:, :, 1].reshape(-1, modes.shape[1]),
        np.subtract(*waves[:, :, 0].real.swapaxes(0, 1)),
    )
    shares = ((once.conj().T @ once).real + odd.T @ odd / 4) / len(odd)
    roughness = (1 - values) / (np.median(1 - values) + 1e-12)
    return modes @ np.linalg.eigh(np.diag(roughness) - 4 * shares)[1][:, :9]


def _embedded(
    near: manifold.Neighbors, allowed: NDArray, most: int, turns: int, seed: int
) -> tuple[NDArray, NDArray]:
    """Nine functions and the eigenvalues, of the nearest allowed neighbours, with equal weights.

    Copies of one image share its noise, and as neighbours would form rings of their own.
    """
    allowed = allowed & (near.indices // turns != np.arange(len(allowed))[:, None] // turns)
    allowed = allowed & (np.cumsum(allowed, axis=1) <= most)
    order = np.argsort(~allowed, axis=1, kind="stable")[:, :_KEPT]
    indices = np.take_along_axis(np.where(allowed, near.indices, -1), order, 1)
    edges = near._replace(indices=indices, distances=np.where(indices < 0, np.inf, 1).astype("f4"))
    found = manifold.diffusion_map(edges, n_components=_MODES, width=10.0, seed=seed)
    modes = np.where(found.component[:, None] == 0, found.coordinates, 0)
    modes /= np.sqrt(np.mean(modes**2, axis=0)) + 1e-30
    # A mode that lives on a few stray images has next to nothing left once it is clipped.
    values = np.asarray(found.eigenvalues)[: modes.shape[1]]
    return _like_rotations(np.clip(modes, -3, 3), values, turns), values


def _eigenfunctions(points: NDArray, turns: int, seed: int) -> tuple[NDArray, NDArray]:
    """One false edge in 200, between distant views that look alike, is enough to spoil them.

    So the first graph has only edges whose ends share neighbours, and later ones lack those that
    the one before had to stretch.
    """
    near = manifold.nearest_neighbors(points, _SOUGHT, seed=seed)
    parts = np.array_split(near.indices, len(points) // 1000 + 1)
    shared = np.concatenate(
        [(near.indices[p, :, None] == p[:, None, :, None]).sum((2, 3)) for p in parts]
    )
    least = np.minimum(np.quantile(shared, 0.4), np.sort(shared, axis=1)[:, -3:-2])
    found = _embedded(near, shared >= least, _FIRST, turns, seed)
    for _ in range(_ROUNDS):
        places = found[0].astype(np.float32)
        lengths = np.sum((places[near.indices] - places[:, None]) ** 2, axis=-1)
        most = np.maximum(_STRETCHED * np.median(lengths), np.sort(lengths, axis=1)[:, 2:3])
        found = _embedded(near, lengths <= most, _KEPT, turns, seed)
    return found


def _copies(features: Features, values: NDArray, turns: int, seed: int) -> tuple[NDArray, NDArray]:
    """Evenly spaced [image, mirror, turn] angles, and the points at them."""
    starts = np.random.default_rng(seed).random((len(values), 2, 1))
    angles = 2 * np.pi * (starts + np.arange(turns)) / turns
    return angles, features.copies(values, angles).reshape(angles.size, -1)


def _averaged(features: Features, values: NDArray, seed: int) -> NDArray:
    """Noisy images give way to the mean of the aligned images that are most like them."""
    count = min(round((features.noise_share / _QUIET) ** 2), len(values) // _SPARSEST, 12)
    if count < 2:
        return values
    pool, own = _copies(features, values, _TURNS, seed + 1)[1], features.flat(values)
    near = manifold.nearest_neighbors(pool, count, queries=own, recall=0.9, seed=seed).indices
    real, imaginary = np.split(pool[near].mean(1), [values.shape[1]], axis=1)
    mean = real.astype(np.complex64)
    mean[:, features.order > 0] += 1j * imaginary
    return mean / (np.linalg.norm(mean, axis=1, keepdims=True) + 1e-30)


def eigenposes(features: Features, values: NDArray, samples: int, seed: int) -> Eigenposes:
    turns = min(max(3, round(samples / 2 / len(values))), _MOST_TURNS)
    angles, points = _copies(features, _averaged(features, values, seed), turns, seed)
    functions, eigenvalues = _eigenfunctions(points, turns, seed)
    fit = fit_rotations(functions, jax.random.key(seed))
    found, agreement = _resolved(np.asarray(fit.matrices).reshape(*angles.shape, 3, 3), angles)
    front, back = np.moveaxis((_about_beam(-angles) @ found).mean(2), 1, 0)
    poses = np.asarray(_nearest(front + _MIRROR @ back))
    copies = _about_beam(angles) @ np.stack([poses, _MIRROR @ poses], axis=1)[:, :, None]
    return Eigenposes(
        poses, float(fit.loss), agreement, eigenvalues, points, copies.reshape(-1, 3, 3)
    )
