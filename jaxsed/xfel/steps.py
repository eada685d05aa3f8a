"""The compiled steps of the fit, each on one batch of frames and one volume.

A volume holds contrast: the intensity over its mean at that radius. A frame's mean counts are its
fluence times the baseline times a slice of the volume. Every likelihood has the fluence fitted, so
it depends on where a frame's photons fall and not on their number.
"""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from jaxsed._core.blocking import map_items
from jaxsed._core.fusion import finished, program
from jaxsed.kernels import ewald, gridding, rotations
from jaxsed.kernels.ewald import Volume

type Counts = Float[Array, "frame cell"]
type Poses = Float[Array, "frame 3 3"]
#: Photons seen, and photons expected of a contrast of 1, in each voxel.
type Sums = Float[Array, "side side side 2"]

#: The grid of rotations is read in runs of this length.
RUN = 64
_HIGHEST = lax.Precision.HIGHEST
_CANDIDATES, _POSES_AT_ONCE = 4, 256
#: The weight, in photons, of the smoothed volume in a voxel, and of 1 in the smoothed volume.
_SMOOTH_PRIOR, _FLAT_PRIOR = 12.0, 1.0
_compiled = program(wide=True)


class Band(NamedTuple):
    """Detector cells up to some resolution, from the centre outwards. Padding has baseline 0."""

    q: Float[Array, "cell 3"]  # in voxels
    baseline: Float[Array, " cell"]


class Model(NamedTuple):
    volume: Volume
    rates: list[Volume]


@program(wide=True, static_argnames="side")
def deposit(
    counts: Counts, poses: Poses, weights: Array, levels: Array, band: Band, *, side: int
) -> Sums:
    """Each frame's photons at its pose. Its fluence follows from them and its `slice_levels`."""
    fluence = counts.sum(1, keepdims=True) / (levels[:, None] * band.baseline.sum())
    values = jnp.stack([counts, fluence * band.baseline], -1) * weights[:, None, None]
    points = jnp.stack(ewald.slice_coordinates(poses, band.q), -1) + side // 2
    return gridding.spread(*finished((values, points)), (side, side, side))


def _filtered(volume: Array, weight: float) -> Array:
    """By (weight, 1 - 2 weight, weight) along each axis, as products with a banded matrix."""
    eye = partial(jnp.eye, len(volume), dtype=volume.dtype)
    neighbours = weight * (eye(k=1) + eye(k=-1))
    matrix = neighbours + jnp.diag(1 - neighbours.sum(0))
    for _ in range(3):
        volume = jnp.tensordot(volume, matrix, (0, 0), precision=_HIGHEST)
    return volume


@_compiled
def estimate(sums: Sums) -> Model:
    """The contrast, with Friedel's symmetry. Voxels with few photons lean on their neighbours."""
    seen, expected = jnp.moveaxis(jnp.maximum(sums + sums[::-1, ::-1, ::-1], 0), -1, 0)
    prior = _FLAT_PRIOR / 8
    smooth = (_filtered(seen, 0.25) + prior) / (_filtered(expected, 0.25) + prior)
    volume = (seen + _SMOOTH_PRIOR * smooth) / (expected + _SMOOTH_PRIOR)
    # Spreading and sampling each blur by a variance of 1/6. Well-filled voxels have that undone.
    sharp = jnp.maximum(_filtered(volume, -1 / 6), volume / 2)
    volume += (sharp - volume) * expected / (expected + 4 * _SMOOTH_PRIOR)
    return Model(volume, ewald.turning_rates(volume))


def _slices(volume: Volume, poses: Array, band: Band) -> Array:
    """Finished before any other arithmetic, or XLA writes out each of the eight corners."""
    return finished(ewald.sample_slices(volume, poses, band.q))


def _levels(contrast: Array, band: Band) -> Array:
    return jnp.matmul(contrast, band.baseline / band.baseline.sum(), precision=_HIGHEST)


def _grid_scores(volume: Volume, grid: Array, counts: Counts, band: Band) -> Array:
    """[frame, rotation] log-likelihoods: the E step of a GTM whose map is the volume."""
    poses = finished(rotations.quaternion_to_matrix(grid)).reshape(-1, _POSES_AT_ONCE, 3, 3)
    contrast = map_items(lambda own: _slices(volume, own, band), poses).reshape(len(grid), -1)
    totals = _levels(contrast, band)
    return jnp.einsum("fc,rc->fr", counts, jnp.log(contrast / totals[:, None]), precision=_HIGHEST)


def _pick(weights: Array, share: Array) -> Array:
    running = jnp.cumsum(weights, 1)
    return jnp.sum(running[:, :-1] < share[:, None] * running[:, -1:], 1)


@_compiled
def draw(
    volume: Volume, grid: Array, counts: Counts, band: Band, heat: Array, shares: Array
) -> tuple[Poses, Array]:
    """A pose from each frame's posterior on a grid of quaternions, and the log of its evidence.

    A frame counts as no more than ``heat`` photons. ``shares`` are [2, frame] uniform numbers.
    """
    tempered = counts * (heat / jnp.maximum(counts.sum(1, keepdims=True), heat))
    scores = _grid_scores(volume, grid, tempered, band)
    peak = scores.max(1)
    runs = scores.reshape(len(counts), -1, RUN)
    masses = jnp.exp(runs - peak[:, None, None]).sum(2)
    run = _pick(masses, shares[0])
    within = _pick(jnp.exp(runs[jnp.arange(len(runs)), run] - peak[:, None]), shares[1])
    poses = rotations.quaternion_to_matrix(grid[run * RUN + within])
    return poses, peak + jnp.log(masses.sum(1) / len(grid))


def _twin(poses: Array) -> Array:
    """Half a turn about the beam, which only the curvature of the Ewald sphere tells apart."""
    return poses * jnp.array([-1, -1, 1], poses.dtype)[:, None]


def _refined(model: Model, poses: Array, counts: Array, band: Band, steps: int) -> Array:
    reach = 2 / jnp.linalg.norm(band.q, axis=1).max()
    return ewald.refine_poses(
        *model, poses, counts, q=band.q, baseline=band.baseline, steps=steps, reach=reach
    )


def _scores(model: Model, poses: Array, counts: Array, band: Band) -> Array:
    def score(own: Poses) -> Array:
        return ewald.log_likelihood(counts, _slices(model.volume, own, band), band.baseline)

    return map_items(score, finished(poses))


def _best(poses: Array, scores: Array) -> Poses:
    return poses[scores.argmax(0), jnp.arange(scores.shape[1])]


@_compiled
def better_twin(model: Model, poses: Poses, counts: Counts, band: Band) -> Poses:
    pair = jnp.stack([poses, _twin(poses)])
    return _best(pair, _scores(model, pair, counts, band))


@_compiled
def slice_levels(volume: Volume, poses: Poses, band: Band) -> Array:
    """The photons that each pose sends to the cells, relative to a mean pose."""
    return _levels(_slices(volume, poses, band), band)


@_compiled
def polish(model: Model, poses: Poses, counts: Counts, band: Band) -> tuple[Poses, Array, Array]:
    """The best pose near each given one, its log-likelihood, and its `slice_levels`."""
    poses = _refined(model, poses, counts, band, 2)
    contrast = _slices(model.volume, poses, band)
    return poses, ewald.log_likelihood(counts, contrast, band.baseline), _levels(contrast, band)


@_compiled
def search(
    model: Model, grid: Array, last: Poses, counts: Counts, inner: Band, band: Band
) -> Poses:
    """A start for `polish`: the best of the last pose and a few separate peaks on the grid."""
    central = counts[:, : len(inner.q)] * (inner.baseline > 0)
    runs = _grid_scores(model.volume, grid, central, inner).reshape(len(counts), -1, RUN)
    top, run = lax.top_k(runs.max(2), 6 * _CANDIDATES)
    near = grid[run * RUN + jnp.take_along_axis(runs, run[..., None], 1).argmax(2)]
    w, x, y, z = jnp.moveaxis(near, -1, 0)
    twins = jnp.stack([-z, -y, x, w], -1)
    apart = jnp.cos((4 * jnp.pi**2 / len(grid)) ** (1 / 3))  # twice the grid's spacing
    peaks = []
    for _ in range(_CANDIDATES):
        peaks.append(peak := near[jnp.arange(len(near)), top.argmax(1)])
        overlap = jnp.maximum(*(abs(jnp.sum(each * peak[:, None], -1)) for each in (near, twins)))
        top = jnp.where(overlap > apart, top - 1e6, top)
    poses = _refined(model, rotations.quaternion_to_matrix(jnp.stack(peaks)), central, inner, 2)
    poses = jnp.concatenate([poses, _twin(poses), last[None]])
    return _best(poses, _scores(model, poses, counts, band))


def _shares(volume: Volume, poses: Poses, band: Band) -> Counts:
    """The share of a frame's photons that each cell should get."""
    mean = band.baseline * _slices(volume, poses, band)
    return mean / mean.sum(1, keepdims=True)


shares = _compiled(_shares)


@_compiled
def compare(
    volumes: list[Volume], poses: Array, scores: Array, counts: Counts, shot: Counts, band: Band
) -> tuple[Array, Array, Array]:
    """The misfit, blend and gaps of `mixture.Placed`. ``shot`` is the variance of each count."""
    each = finished([_shares(*own, band) for own in zip(volumes, poses, strict=True)])
    winner = finished(scores.argmax(0))[:, None]
    best = sum((winner == k) * own for k, own in enumerate(each))
    photons, real = jnp.maximum(counts.sum(1), 2), band.baseline > 0
    pairs = jnp.sum((counts**2 - shot) / jnp.where(real, best, 1), 1)
    weights = finished(jnp.where(real, len(each) / sum(each), 0))
    steps = finished([own - each[0] for own in each])
    gram = jnp.array([[jnp.sum(a * b * weights, 1) for a in steps] for b in steps]).T
    pulls = jnp.array(
        [jnp.sum((counts / photons[:, None] - each[0]) * a * weights, 1) for a in steps]
    )
    lengths = jnp.diagonal(gram, axis1=1, axis2=2)
    ridge = (1e-4 * lengths.max(1) + 1e-12)[:, None, None] * jnp.eye(len(each), dtype=gram.dtype)
    blend = jnp.linalg.solve(gram + ridge, pulls.T[..., None])[..., 0]
    blend = blend.at[:, 0].set(1 - blend[:, 1:].sum(1))
    gaps = lengths[:, :, None] + lengths[:, None] - 2 * gram
    return pairs / jnp.maximum(photons**2 - shot.sum(1), photons**2 / 2) - 1, blend, gaps
