"""States made from the 70S map, and the accuracy that their true templates allow."""

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.optimize import brentq, linear_sum_assignment
from timing import public_data

from jaxsed.cryoem import Simulation
from jaxsed.io.mrc import read_map
from jaxsed.kernels import projection
from jaxsed.kernels.ctf import Optics

PIXEL_A = 5.0


def ribosome() -> NDArray:
    return read_map(public_data("aspire-70s/clean70SRibosome_vol_65p.mrc", "snapshots")).values


def moved(volume: NDArray, degrees: float, lost: float = 1.0) -> NDArray:
    """Without a ball that holds 3% of the energy, and with the top slab turned about z."""
    z, y, x = np.indices(volume.shape) - len(volume) // 2
    distance = np.sqrt((x - 10) ** 2 + y**2 + (z + 8) ** 2)

    def ball(radius: float) -> NDArray:
        return np.clip(radius - distance, 0, 1)

    radius = brentq(lambda r: np.sum((volume * ball(r)) ** 2) / np.sum(volume**2) - 0.03, 1, 30)
    kept, slab = volume * (1 - lost * ball(radius)), np.clip((z - 2) / 3, 0, 1)  # type: ignore
    turned = ndimage.rotate(kept, degrees, (1, 2), reshape=False)
    return (kept + slab * (turned - kept)).astype(np.float32)


def second_state(volume: NDArray, energy: float) -> NDArray:
    """One whose squared difference from the map is this share of the map's own square."""

    def excess(degrees: float) -> float:
        return np.sum((moved(volume, degrees) - volume) ** 2) / np.sum(volume**2) - energy

    return moved(volume, brentq(excess, 0, 60, xtol=0.01) if energy > 0.031 else 0)  # type: ignore


def accuracy(found: NDArray, truth: NDArray) -> float:
    """The share of labels that are right, once the states are paired as best they can be."""
    counts = np.zeros((found.max() + 1, truth.max() + 1))
    np.add.at(counts, (found, truth), 1)
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(truth))


def template_accuracy(simulation: Simulation, most: int = 20_000) -> float:
    """Of the likelihood ratio of two equally common states, with true maps, poses and CTFs."""
    project, start, right = jax.jit(projection.project_spectrum), 0, []
    spectra = [projection.map_spectrum(jax.numpy.asarray(each)) for each in simulation.maps]
    for images in simulation.blocks(0, most):
        at = slice(start, start := start + len(images))
        known = {"shifts_px": simulation.shifts_px[at], "pixel_a": simulation.pixel_size}
        known["optics"] = Optics(*simulation.ctf[at].T)  # type: ignore
        models = [np.asarray(project(each, simulation.poses[at], **known)) for each in spectra]
        misfits = [np.sum((images - model) ** 2, axis=(1, 2)) for model in models]
        right.append(np.argmin(misfits, axis=0) == simulation.labels[at])
    return float(np.mean(np.concatenate(right)))
