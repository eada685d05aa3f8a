"""Sorting by what the consensus map leaves: 3-D components, learnt apart from each half-set.

Every image is scored against the components of the other half, so noise cannot confirm itself.
"""

from itertools import zip_longest
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import block_diag

from jaxsed._core.progress import Progress
from jaxsed.cryoem import consensus as mean
from jaxsed.cryoem.consensus import Consensus, Fitted, Residuals
from jaxsed.cryoem.geometry import soft_sphere
from jaxsed.cryoem.latent import Evidence, HalfScores, combine
from jaxsed.cryoem.maps import zeros
from jaxsed.cryoem.spectra import Band, by_view
from jaxsed.cryoem.survey import Survey
from jaxsed.kernels import half_spectra, projection, slices
from jaxsed.settings.cryoem import Sorting

#: The most images of a half, and the rounds on them. Early rounds need only find the directions.
_SCHEDULE = ((8_192, 14), (32_768, 5), (10**9, 2))
_PILOT = 16_384
#: Poses have settled once a step lowers the median chi-square by less than this.
_SETTLED = 1.0
#: A component's prior variance, as a share of the consensus map's in each shell.
_PRIOR = 0.02
#: Components outside a focus mask, which keep what varies there from being sorted on.
_OUTSIDE = 3
#: The width in voxels over which a component's local power is taken, the least share of it that
#: is kept anywhere, and the first round in which that applies.
_LOCAL, _LEAST, _FOCUS_FROM = 2.0, 0.1, 4
#: A rare state adds less variance than chance gives to the best of all maps, so free rounds do not
#: find it. The first rounds are therefore held, by these shares, to the far fewer likely changes.
_GUIDED = (0.9,) * 8 + (0.5,) * 6
#: On the noise, for the part of each image that a component has learnt from that image.
_MARGIN = 1.6
_HIGHEST = jax.lax.Precision.HIGHEST


class _Regions(NamedTuple):
    """Of each component: its mask and its filter. ``parts`` groups those that share them."""

    masks: jax.Array
    gains: jax.Array
    parts: list[slice]


def _smoothed(maps: jax.Array) -> jax.Array:
    bell = np.exp(-((np.subtract.outer(*[np.arange(maps.shape[-1])] * 2) / _LOCAL) ** 2) / 2)
    for _ in range(3):
        maps = jnp.tensordot(maps, np.float32(bell / bell.sum(0)), (-3, 0), precision=_HIGHEST)
    return maps


def _patterns(volume: NDArray) -> NDArray:
    """What local changes look like: lost density, a move along each axis, and new density.

    Each has about unit power wherever the particle is.
    """
    width = (0, *[_LOCAL] * 3)
    found = np.array([volume - ndimage.gaussian_filter(volume, _LOCAL), *np.gradient(volume)])
    power = ndimage.gaussian_filter(found**2, width)
    found /= np.sqrt(power + _LEAST * power.max(axis=(1, 2, 3), keepdims=True) + 1e-30)
    return np.concatenate([found, np.full_like(found[:1], 0.5)])


@jax.jit
def solve(
    sums: jax.Array,
    gains: jax.Array,
    masks: jax.Array,
    patterns: jax.Array,
    symmetry: jax.Array,
    noise: jax.Array,
    guided: jax.Array,
) -> jax.Array:
    """The M step, up to a mixing of the components.

    Most changes are local, so each map is damped where its power is near its ``noise``. A share
    that is ``guided`` is instead the part of it that the ``patterns`` explain locally.
    """
    maps = half_spectra.to_maps(half_spectra.completed(sums, symmetry) * jnp.tile(gains, 2))
    local = _smoothed(maps * jnp.concatenate([maps[None], patterns[:, None] * masks]))
    kept = jnp.maximum(1 - noise[:, None, None, None] / (local[0] + 1e-30), _LEAST)
    maps = (1 - guided) * maps * kept + guided * jnp.sum(local[1:] * patterns[:, None], axis=0)
    return half_spectra.to_grid(maps * masks / projection.apodization(masks.shape[-1], 2))


@jax.jit
def overlap(first: jax.Array, second: jax.Array, weights: jax.Array) -> jax.Array:
    """Inner products of two sets of components, summed over the images that made the weights."""
    weights = weights.at[:, :, 0].multiply(0.5)  # this plane holds both of each Friedel pair
    count = first.shape[-1] // 2
    left, right = (first * weights[..., None]).reshape(-1, count), second.reshape(-1, count)
    return jnp.matmul(left.T, right, precision=_HIGHEST)


@jax.jit
def mixed(grid: jax.Array, mixing: jax.Array) -> jax.Array:
    rows = jnp.matmul(grid.reshape(-1, len(mixing)), mixing, precision=_HIGHEST)
    return rows.reshape(grid.shape)


def _mixing(overlaps: NDArray, moments: NDArray) -> NDArray:
    """It makes the components orthogonal, and keeps the weak ones from dying out."""
    whiten = np.linalg.inv(np.linalg.cholesky(moments)).T
    strengths, axes = np.linalg.eigh(whiten.T @ overlaps @ whiten)
    strengths = np.maximum(strengths, 1e-12 * strengths.max() + 1e-30)
    return whiten @ axes * np.sqrt(np.maximum(strengths, 1) / strengths)


def _learn(
    data: list[Residuals], model: Consensus, regions: _Regions, total: int, seed: list[int]
) -> jax.Array:
    """``total`` is the number of images behind the consensus weights."""
    size, count, block = model.band.size, len(regions.masks), len(data[0].poses)
    sums = np.random.default_rng(seed).standard_normal(zeros(size, 2 * count).shape, "f4")
    sums = jnp.asarray(sums * np.sqrt(model.weights)[..., None])
    moments, used = 1e9 * np.eye(count), len(data) * block

    # The variance of a voxel, if each image adds its noise with unit weight.
    voxel = np.einsum("zyxc,zyx->c", np.square(regions.gains), model.weights) * 4 / len(sums) ** 6

    patterns = jnp.asarray(_patterns(np.asarray(model.volume)))

    def components(spread: NDArray, done: int) -> jax.Array:
        noise = np.float32(_MARGIN * voxel * spread * used / total)
        guided = np.float32(_GUIDED[done] if done < len(_GUIDED) else 0)
        grid = solve(sums, regions.gains, regions.masks, patterns, model.symmetry, noise, guided)
        scale = total / used  # the filters are those of the whole set
        overlaps = np.asarray(overlap(grid, grid, model.weights), float) * scale**2
        overlaps /= total * (1 + len(model.symmetry))
        parts = [_mixing(overlaps[at, at], moments[at, at]) for at in regions.parts]
        return mixed(grid, np.float32(scale * block_diag(*parts)))

    grid = components(np.zeros(count), 0)
    subsets = [data[: most // block] for most, rounds in _SCHEDULE for _ in range(rounds)]
    for done, subset in enumerate(subsets):
        sums, squares = zeros(size, 2 * count), []
        for item in subset:
            sums, square = slices.vary_slices(sums, grid, *item, model.band.pixels)
            squares.append(square)
        used = min(len(subset) * block, total)
        fitted, unknown = np.sum(squares, axis=0, dtype=float) / used
        moments = fitted + unknown
        grid = components(np.diag(fitted) * (done >= _FOCUS_FROM), done + 1)
    return grid


def _regions(model: Consensus, radius: float, focus: NDArray | None, count: int) -> _Regions:
    sphere = soft_sphere(model.band.size, radius)
    masks = (
        [(sphere, count)] if focus is None else [(focus, count), (sphere * (1 - focus), _OUTSIDE)]
    )
    masks = [(mask, n) for mask, n in masks if mask is focus or mask.sum() > 0.02 * sphere.sum()]
    gains = [mean.wiener_gain(model.weights, mask, _PRIOR * model.signal) for mask, _ in masks]
    repeats = [n for _, n in masks]
    return _Regions(
        jnp.asarray(np.repeat([mask for mask, _ in masks], repeats, axis=0)),
        jnp.asarray(np.repeat(np.stack(gains, axis=-1), repeats, axis=-1)),
        [slice(0, count), slice(count, None)][: len(masks)],
    )


def _settle(model: Consensus, items: list[Fitted], progress: Progress) -> None:
    pilot = items[: _PILOT // len(items[0].block.ctf)]
    progress("Fitting the consensus map")
    for _ in range(2):
        model.refine(pilot, noise=True)
    for chosen in [pilot, items][: 1 + (len(items) > len(pilot))]:
        for _ in range(6):
            if model.refine(chosen) < _SETTLED:
                break


def analyse(
    found: Survey,
    band: Band,
    halves: list[NDArray],
    group: NDArray,
    focus: NDArray | None,
    settings: Sorting,
    progress: Progress,
) -> Evidence:
    reader, total = found.reader, sum(map(len, halves))
    count = settings.components or max(4, settings.states or 0)
    progress(f"Reading {total:,} images, to {2 * reader.field_a / (band.size - 1):.1f} A")
    poses = reader.particles.poses
    halves = [by_view(rows, poses, [most for most, _ in _SCHEDULE]) for rows in halves]
    fitted = [[Fitted.at(block, poses) for block in half] for half in reader.held(halves, band)]
    model = Consensus(found, band, group)
    items = [item for pair in zip_longest(*fitted) for item in pair if item]
    _settle(model, items, progress)
    by_item = dict(zip(map(id, items), model.residuals(items), strict=True))
    data = [[by_item[id(item)] for item in half] for half in fitted]

    regions, grids = _regions(model, found.radius, focus, count), []
    for half in (0, 1):
        progress(f"Learning {count} components from half {half + 1}")
        grids.append(_learn(data[half], model, regions, total, [settings.seed, half]))

    progress("Scoring each image against the other half")
    table, scores = mean.tabulate(model.volume), []
    for half, grid in enumerate(grids[::-1]):
        pairs = [slices.score_slices(table, grid, *item, band.pixels) for item in data[half]]
        rows = np.concatenate([item.block.rows for item in fitted[half]])
        arrays = (
            np.concatenate(each, dtype=float)[: len(rows)] for each in zip(*pairs, strict=True)
        )
        moves = np.concatenate([item.moves(poses) for item in fitted[half]])
        scores.append(HalfScores(rows, *arrays, moves=moves, poses=poses[rows]))
    order = (grids[1], grids[0])
    overlaps = np.array([[overlap(a, b, model.weights) for b in order] for a in order], float)
    own = table[..., ::4]
    signal = float(overlap(own, own, model.weights)[0, 0]) / total / len(group)
    return combine(scores, overlaps[..., :count, :count], count, signal)
