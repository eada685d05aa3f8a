"""The XFEL simulation, and the steps of the sorting, in NumPy and SciPy alone.

The algorithms are jaxsed's own, in float32, so a comparison measures the implementation.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from jaxsed.xfel import SimulateResult
from jaxsed.xfel.rendering import coefficients
from jaxsed.xfel.steps import RUN, Model

_TWIN = np.array([-1, -1, 1], np.float32)[:, None]
#: Points interpolated at once, so that the temporaries stay in the cache.
_POINTS = 2**15


def _matrices(quaternions: NDArray) -> NDArray:
    turns = Rotation.from_quat(np.reshape(quaternions, (-1, 4)), scalar_first=True)
    return turns.as_matrix().astype(np.float32).reshape(*quaternions.shape[:-1], 3, 3)


def _points(poses: NDArray, q: NDArray) -> NDArray:
    """[axis, pose, pixel]"""
    columns = np.reshape(poses, (-1, 3, 3)).transpose(2, 0, 1).reshape(-1, 3)
    return (columns @ np.asarray(q).T).reshape(3, -1, len(q))


def _lerp(volume: NDArray, points: NDArray) -> NDArray:
    """Twice as fast as `scipy.ndimage.map_coordinates`."""
    low, (_, b, c), flat = np.floor(points), volume.shape, volume.ravel()
    x, y, z = points - low
    index = ((low[0] * b + low[1]) * c + low[2]).astype(np.intp)
    values = [flat[sum(at) :].take(index) for at in itertools.product((0, b * c), (0, c), (0, 1))]
    for part in (z, y, x):
        values = [u + part * (v - u) for u, v in zip(values[::2], values[1::2], strict=True)]
    return values[0]


def _slices(volume: NDArray, poses: NDArray, q: NDArray) -> NDArray:
    flat, step = np.reshape(poses, (-1, 3, 3)), max(1, _POINTS // len(q))
    parts = (
        _points(flat[at : at + step], q) + len(volume) // 2 for at in range(0, len(flat), step)
    )
    return np.concatenate([_lerp(volume, part) for part in parts]).reshape(*poses.shape[:-2], -1)


def _amplitudes(xyz: NDArray, numbers: NDArray, voxel: float, radius: int) -> NDArray:
    steps = (np.arange(-radius, radius + 1) * voxel).astype(np.float32)
    squares = steps[radius:, None, None] ** 2 + steps[:, None] ** 2 + steps**2
    total, elements = np.zeros(squares.shape, np.complex64), np.unique(numbers)
    for element, table in zip(elements, coefficients(elements), strict=True):
        atoms = xyz[numbers == element].T[:, None]
        x, y, z = np.exp(2j * np.pi * atoms * steps[:, None]) / np.sinc(atoms * voxel) ** 2
        factor = table[8] + sum(table[k] * np.exp(-table[4 + k] * squares / 4) for k in range(4))
        total += factor * np.stack([(row * y) @ z.T for row in x[radius:]])
    return total


def simulate(truth: SimulateResult) -> Iterator[NDArray]:
    """The frames of a planned simulation, as blocks of counts."""
    voxel, random = 1 / ((truth.oversampling or 5) * truth.diameter), np.random.default_rng(0)
    q = (truth.scattering / truth.wavelength / voxel).astype(np.float32)
    radius, step = int(np.linalg.norm(q, axis=1).max()) + 2, max(1, _POINTS // len(q))
    owners = [truth.atom_conformers == own for own in range(len(truth.populations))]
    volumes = [_amplitudes(truth.xyz[at], truth.atomic_numbers[at], voxel, radius) for at in owners]
    poses, correction = _matrices(truth.quaternions), truth.correction * (truth.mask < 2)
    for start in range(0, truth.n_frames, 8192):
        labels = truth.labels[start : start + 8192]
        block = np.empty((len(labels), len(q)), np.int32)
        for conformer, volume in enumerate(volumes):
            own = np.flatnonzero(labels == conformer)
            for rows in (own[at : at + step] for at in range(0, len(own), step)):
                points = _points(poses[start + rows], q)
                points *= np.copysign(np.float32(1), points[0])
                points[1:] += radius
                values = _lerp(volume, points)
                mean = (values.real**2 + values.imag**2) * correction
                block[rows] = random.poisson(mean * truth.fluence[start + rows, None])
        yield block


def deposit(counts: Any, poses: Any, weights: Any, levels: Any, band: Any, *, side: int) -> NDArray:
    (q, baseline), counts = map(np.asarray, band), np.asarray(counts) * weights[:, None]
    expected = np.outer(counts.sum(1) / (levels * baseline.sum()), baseline)
    points = _points(poses, q).reshape(3, -1) + side // 2
    low, sums = np.floor(points), np.zeros((2, side**3), np.float32)
    index = ((low[0] * side + low[1]) * side + low[2]).astype(np.intp)
    x, y, z = ((1 - part, part) for part in points - low)
    for i, j, k in itertools.product((0, 1), repeat=3):
        share, offset = x[i] * y[j] * z[k], (i * side + j) * side + k
        for total, values in zip(sums, (counts, expected), strict=True):
            np.add.at(total[offset:], index, share * values.ravel())
    return sums.T.reshape(side, side, side, 2)


def _filtered(volume: NDArray, weight: float) -> NDArray:
    for axis in range(3):
        volume = ndimage.correlate1d(volume, [weight, 1 - 2 * weight, weight], axis)
    return volume


def estimate(sums: NDArray) -> Model:
    seen, expected = np.moveaxis(np.maximum(sums + sums[::-1, ::-1, ::-1], 0), -1, 0)
    smooth = (_filtered(seen, 0.25) + 0.125) / (_filtered(expected, 0.25) + 0.125)
    volume = (seen + 12 * smooth) / (expected + 12)
    volume += (
        (np.maximum(_filtered(volume, -1 / 6), volume / 2) - volume) * expected / (expected + 48)
    )
    at = np.indices(volume.shape, np.float32) - len(volume) // 2
    slopes = np.gradient(volume) / volume
    rates: Any = [at[k - 2] * slopes[k - 1] - at[k - 1] * slopes[k - 2] for k in range(3)]
    return Model(volume, np.stack(rates, -1).reshape(-1, 3))  # type: ignore[arg-type]


def _grid_scores(volume: NDArray, grid: NDArray, counts: NDArray, band: Any) -> NDArray:
    q, baseline = map(np.asarray, band)
    contrast = _slices(volume, _matrices(grid), q)
    contrast /= (contrast @ baseline / baseline.sum())[:, None]
    return (counts @ np.log(contrast).T).reshape(len(counts), -1, RUN)


def draw(volume: Any, grid: Any, counts: Any, band: Any, heat: Any, shares: Any) -> tuple:
    counts = np.asarray(counts)
    runs = _grid_scores(
        volume, grid, counts * heat / np.maximum(counts.sum(1), heat)[:, None], band
    )
    peak = runs.max((1, 2))
    weights = np.exp(runs - peak[:, None, None])
    masses = weights.sum(2).cumsum(1)
    run = np.sum(masses[:, :-1] < shares[0, :, None] * masses[:, -1:], 1)
    inside = weights[np.arange(len(run)), run].cumsum(1)
    within = np.sum(inside[:, :-1] < shares[1, :, None] * inside[:, -1:], 1)
    return _matrices(grid[run * RUN + within]), peak + np.log(masses[:, -1] / len(grid))


def _refined(model: Any, poses: NDArray, counts: NDArray, band: Any) -> NDArray:
    (q, baseline), side = map(np.asarray, band), len(model.volume)
    reach, photons = 2 / np.linalg.norm(q, axis=1).max(), counts.sum(1)[:, None]
    for _ in range(2):
        x, y, z = np.floor(_points(poses, q) + (side // 2 + 0.5))
        turns = model.rates.take(((x * side + y) * side + z).astype(np.intp), 0)
        mean = baseline * _slices(model.volume, poses, q)
        weighted = (turns * (mean / mean.sum(1)[:, None])[..., None]).transpose(0, 2, 1)
        drift = weighted @ np.ones(len(q), np.float32)
        slope = (counts[:, None] @ turns)[:, 0] - photons * drift
        fisher = photons[..., None] * (weighted @ turns - drift[:, :, None] * drift[:, None])
        move = np.linalg.solve(fisher + np.eye(3) / reach**2, slope[..., None])[..., 0]
        move *= reach / np.maximum(np.linalg.norm(move, axis=1, keepdims=True), reach)
        poses = poses @ Rotation.from_rotvec(-move).as_matrix().astype(np.float32)
    return poses


def _fit(model: Any, poses: NDArray, counts: NDArray, band: Any) -> tuple[NDArray, NDArray]:
    q, baseline = map(np.asarray, band)
    contrast = _slices(model.volume, poses, q)
    levels = contrast @ baseline / baseline.sum()
    scores = np.einsum("...fc,fc->...f", np.log(contrast), counts)
    return scores - counts.sum(1) * np.log(levels), levels


def _best(model: Any, poses: NDArray, counts: Any, band: Any) -> NDArray:
    return poses[_fit(model, poses, np.asarray(counts), band)[0].argmax(0), np.arange(len(counts))]


def better_twin(model: Any, poses: NDArray, counts: Any, band: Any) -> NDArray:
    return _best(model, np.stack([poses, poses * _TWIN]), counts, band)


def polish(model: Any, poses: NDArray, counts: Any, band: Any) -> tuple:
    poses = _refined(model, poses, np.asarray(counts), band)
    return poses, *_fit(model, poses, np.asarray(counts), band)


def search(model: Any, grid: NDArray, last: NDArray, counts: Any, inner: Any, band: Any) -> NDArray:
    central, rows = np.asarray(counts)[:, : len(inner.q)], np.arange(len(last))
    runs = _grid_scores(model.volume, grid, central, inner)
    top, near = runs.max(2), grid[np.arange(runs.shape[1]) * RUN + runs.argmax(2)]
    twins, peaks = near[..., ::-1] * np.array([-1, -1, 1, 1], np.float32), []
    for _ in range(4):
        peak = near[rows, top.argmax(1)]
        peaks.append(_refined(model, _matrices(peak), central, inner))
        overlap = np.maximum(*(np.abs(each @ peak[..., None])[..., 0] for each in (near, twins)))
        top[overlap > np.cos((4 * np.pi**2 / len(grid)) ** (1 / 3))] -= 1e6
    return _best(model, np.array([*peaks, *(peak * _TWIN for peak in peaks), last]), counts, band)


def shares(volume: NDArray, poses: NDArray, band: Any) -> NDArray:
    mean = np.asarray(band.baseline) * _slices(volume, poses, np.asarray(band.q))
    return mean / mean.sum(1, keepdims=True)


def compare(
    volumes: list, poses: NDArray, scores: NDArray, counts: NDArray, shot: NDArray, band: Any
) -> tuple:
    real = np.asarray(band.baseline) > 0
    each = np.stack([shares(*own, band)[:, real] for own in zip(volumes, poses, strict=True)], 1)
    counts, photons = counts[:, real], np.maximum(counts.sum(1), 2)
    pairs = np.sum((counts**2 - shot[:, real]) / each[np.arange(len(each)), scores.argmax(0)], 1)
    steps = each - each[:, :1]
    weighted = steps / each.mean(1, keepdims=True)
    gram = weighted @ steps.transpose(0, 2, 1)
    lengths = np.diagonal(gram, axis1=1, axis2=2)
    ridge = (1e-4 * lengths.max(1) + 1e-12)[:, None, None] * np.eye(len(volumes))
    pulls = weighted @ (counts / photons[:, None] - each[:, 0])[..., None]
    blend = np.linalg.solve(gram + ridge, pulls)[..., 0]
    blend[:, 0] = 1 - blend[:, 1:].sum(1)
    gaps = lengths[:, :, None] + lengths[:, None] - 2 * gram
    return pairs / np.maximum(photons**2 - shot.sum(1), photons**2 / 2) - 1, blend, gaps


STEPS = {
    f.__name__: f for f in (deposit, estimate, draw, better_twin, polish, search, shares, compare)
}
