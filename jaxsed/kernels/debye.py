"""X-ray scattering of a molecule in solution: the Debye sum, with solvent and hydration layer.

    I(q) = exp(-0.23 q^2) sum_ij f_i f_j sinc(q r_ij)
    f_i = electrons_i - G(q) 0.334 volume_i + c2 3.50968 exposed_i

Pairs are first gathered by distance. Each is shared linearly between its two nearest bins, so the
sum has a gradient. Lengths are in angstroms, and q = 4 pi sin(theta) / wavelength.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.blocking import map_conformers, on_cpu
from jaxsed._core.precision import as_float64

SOLVENT_DENSITY = 0.334  # electrons / A^3
#: The electrons of a water molecule, less those of the solvent that it displaces.
WATER_CONTRAST = 3.50968
#: All form factors fall with q in the same way.
FALLOFF = 0.23  # A^2
BIN_WIDTH = 1 / 32

#: Bins come in runs of this many, whose sines follow from those of the first run.
_RUN = 128
#: Offsets in one step of the loop, and pairs between two additions to the float64 totals.
_UNROLL, _FLOAT32_PAIRS = 4, 2**21
#: Atoms that meet their partners at once. More would not stay in a CPU's cache.
_TILE = 1536
#: Rows of weights in one pass. More would not fit a vector register.
_CHANNELS = 4
_HIGHEST = lax.Precision.HIGHEST


def _pair_sums(xyz: Array, weights: Array, bins: int) -> Array:
    """[weight, bin]. Atom i meets atom i + k, cyclically, for each k up to half the count."""
    channels, count = weights.shape
    if channels > _CHANNELS:
        parts = -(-channels // _CHANNELS)
        grouped = jnp.resize(weights, (parts, -(-channels // parts), count))
        return lax.map(lambda own: _pair_sums(xyz, own, bins), grouped).reshape(-1, bins)[:channels]
    tiles = -(-count // _TILE) if on_cpu() else 1
    tile = -(-count // tiles)
    groups = -(-count * tile // (2 * _FLOAT32_PAIRS))
    steps = -(-count // (2 * _UNROLL * groups))
    groups = -(-count // (2 * _UNROLL * steps))
    size = 2 * _UNROLL * steps * groups + 1  # of the ring: odd, so that no pair is met twice
    # A row of a power of two floats is one vector addition: shares for a bin, then for the next.
    half = 1 << (channels - 1).bit_length()
    lower = (np.arange(2 * half) < half).astype(np.float32)
    spare = max(size, tiles * tile) - count
    points = jnp.pad(((xyz - xyz[0]).T / BIN_WIDTH).astype(jnp.float32), ((0, 0), (0, spare)))
    rows = jnp.tile(jnp.pad(weights.T.astype(jnp.float32), ((0, spare), (0, half - channels))), 2)
    ring = jnp.tile(points[:, :size], 3), jnp.tile(rows[:size], (3, 1))

    def cut(atoms: tuple[Array, Array], start: Array, length: int) -> tuple[Array, Array]:
        part = partial(lax.dynamic_slice_in_dim, start_index=start, slice_size=length)
        return part(atoms[0], axis=1), part(atoms[1], axis=0)

    def step(own: tuple[Array, Array], state: tuple, start: Array) -> tuple[tuple, None]:
        # The window is carried: XLA does not vectorise a loop into which its slicing is fused.
        sums, others = state
        for k in range(_UNROLL):
            squared = sum((own[0][axis] - others[0][axis, k : k + tile]) ** 2 for axis in range(3))
            place = jnp.sqrt(squared + np.float32(1e-12))
            shares = jnp.abs((place - jnp.floor(place))[:, None] - lower)
            index = jnp.minimum(place.astype(jnp.uint32), bins - 1)
            products = own[1] * others[1][k : k + tile]
            sums = sums.at[index].add(products * shares, mode="promise_in_bounds")
        return (sums, cut(ring, start + _UNROLL, tile + _UNROLL)), None

    @jax.checkpoint  # pyright: ignore[reportPrivateImportUsage]
    def group(total: Array, number: Array) -> tuple[Array, None]:
        first = number // groups * tile
        starts = first + 1 + _UNROLL * (number % groups * steps + jnp.arange(steps))
        state = jnp.zeros(total.shape, jnp.float32), cut(ring, starts[0], tile + _UNROLL)
        own = cut((points, rows), first, tile)
        return total + lax.scan(partial(step, own), state, starts)[0][0], None

    total = lax.scan(group, jnp.zeros((bins, 2 * half)), jnp.arange(tiles * groups))[0].T
    pairs = total[:channels] + jnp.roll(total[half : half + channels], 1, axis=1)
    sums = (2 * pairs).at[:, 0].add((weights**2).sum(axis=1))
    return jnp.where(total[:, -2:].any(), jnp.nan, sums)


@partial(jax.jit, static_argnames="reach")
def pair_distribution(
    xyz: Float[ArrayLike, "*conformer atom 3"],
    weights: Float[ArrayLike, "*#conformer weight atom"],
    *,
    reach: float,
) -> Float[Array, "*conformer weight bin"]:
    """For each row w of weights, the sum of w_i w_j over all i and j, by distance.

    ``reach`` is at least the greatest distance. A conformer that is too large for it gives NaN.
    """
    xyz, weights = as_float64(xyz), as_float64(weights)
    bins = (int(reach / BIN_WIDTH + 2) // _RUN + 1) * _RUN
    weights = jnp.broadcast_to(weights, (*xyz.shape[:-2], weights.shape[-2], xyz.shape[-2]))
    return map_conformers(partial(_pair_sums, bins=bins), xyz, weights)


@jax.jit
def debye_transform(
    distribution: Float[ArrayLike, "*batch bin"], q: Float[ArrayLike, " q"]
) -> Float[Array, "*batch q"]:
    """The intensity of a `pair_distribution`, with the falloff of the form factors."""
    sums, q = as_float64(distribution), as_float64(q)
    r = np.arange(sums.shape[-1]) * BIN_WIDTH
    # Sharing pairs between bins adds a sixth of a bin squared to their variance. Take it away.
    pairs = jnp.where(r > 0, sums, 0)
    sums -= (jnp.roll(pairs, 1, axis=-1) + jnp.roll(pairs, -1, axis=-1) - 2 * pairs) / 12
    runs = (sums * np.append(0, 1 / r[1:])).reshape(*sums.shape[:-1], -1, _RUN)
    small, large = r[:_RUN, None], r[::_RUN, None]

    def sine(r: np.ndarray) -> Array:
        return jnp.sinc(q * r / np.pi) * r  # sin(q r) / q

    waves = jnp.concatenate([jnp.cos(q * small), sine(small)], axis=1)
    even, odd = jnp.split(jnp.matmul(runs, waves, precision=_HIGHEST), 2, axis=-1)
    apart = (even * sine(large) + odd * jnp.cos(q * large)).sum(axis=-2)
    return (sums[..., :1] + apart) * jnp.exp(-FALLOFF * q**2)


def solvent_factor[Values: (Array, np.ndarray)](q: Values, c1: Any, mean_radius: Any) -> Values:
    """G(q), by which the displaced solvent changes when the atoms' radii grow by a factor c1.

    NumPy arguments give a NumPy result.
    """
    return c1**3 * np.e ** (-(mean_radius**2) * (c1**2 - 1) * q**2 / (4 * np.pi))


def combine_partials[Values: (Array, np.ndarray)](partials: Values, factor: Any, c2: Any) -> Values:
    """The intensity from `partial_profiles`, a `solvent_factor` and the hydration c2."""
    vacuum, solvent, both, water, with_vacuum, with_solvent = (
        partials[..., k, :] for k in range(6)
    )
    dry = vacuum + factor * (factor * solvent - both)
    return dry + c2 * (c2 * water + with_vacuum - factor * with_solvent)


@jax.jit
def partial_weights(
    electrons: Float[ArrayLike, " atom"],
    volumes: Float[ArrayLike, " atom"],
    exposed: Float[ArrayLike, "*conformer atom"],
) -> Float[Array, "*conformer 6 atom"]:
    """Six rows of weights, whose intensities `PARTIALS` turns into the partial profiles.

    They are built on the contrast, which float32 would lose as a difference of large sums.
    """
    solvent = SOLVENT_DENSITY * as_float64(volumes)
    a, b, c = as_float64(electrons) - solvent, solvent / 4, WATER_CONTRAST * as_float64(exposed)
    return jnp.stack(jnp.broadcast_arrays(a, b, c, a + b, a + c, b + c), axis=-2)


#: The amplitudes of the vacuum, the displaced solvent and the water, in terms of a, b and c above.
_AMPLITUDES = np.array([[1, 4, 0], [0, 4, 0], [0, 0, 1]])


def _partials() -> np.ndarray:
    rows = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
    i, j = np.array([(0, 0), (1, 1), (0, 1), (2, 2), (0, 2), (1, 2)]).T
    mixes = rows @ np.linalg.inv(_AMPLITUDES)
    return np.linalg.inv(mixes[:, i] * mixes[:, j])


PARTIALS = _partials()


@partial(jax.jit, static_argnames="reach")
def partial_profiles(
    xyz: Float[ArrayLike, "*conformer atom 3"],
    q: Float[ArrayLike, " q"],
    *,
    electrons: Float[ArrayLike, " atom"],
    volumes: Float[ArrayLike, " atom"],
    exposed: Float[ArrayLike, "*#conformer atom"],
    reach: float,
) -> Float[Array, "*conformer 6 q"]:
    """The terms of the intensity in 1, G^2, -G, c2^2, c2 and -G c2, in that order."""
    sums = pair_distribution(xyz, partial_weights(electrons, volumes, exposed), reach=reach)
    return jnp.matmul(PARTIALS, debye_transform(sums, q), precision=_HIGHEST)


@partial(jax.jit, static_argnames="reach")
def debye_profile(
    xyz: Float[ArrayLike, "*conformer atom 3"],
    q: Float[ArrayLike, " q"],
    *,
    electrons: Float[ArrayLike, " atom"],
    volumes: Float[ArrayLike, " atom"],
    hydration: Float[ArrayLike, "*#conformer atom"] | None = None,
    factor: Float[ArrayLike, " q"] | None = None,
    reach: float,
) -> Float[Array, "*conformer q"]:
    """The intensity in electrons squared, at less cost than the partial profiles.

    ``hydration`` is c2 times each atom's exposed fraction, and ``factor`` the `solvent_factor`.
    """
    solvent = SOLVENT_DENSITY * as_float64(volumes)
    atoms = as_float64(electrons) + (0 if hydration is None else WATER_CONTRAST * hydration)
    if factor is None:
        sums = pair_distribution(xyz, (atoms - solvent)[..., None, :], reach=reach)
        return debye_transform(sums[..., 0, :], q)
    # The intensity is a parabola in G, so three values of G give it at all others.
    spacing, nodes = 0.25, np.array([[-1.0], [0.0], [1.0]])
    sums = pair_distribution(
        xyz, atoms[..., None, :] - (1 + spacing * nodes) * solvent, reach=reach
    )
    low, middle, high = jnp.moveaxis(debye_transform(sums, q), -2, 0)
    t = (as_float64(factor) - 1) / spacing
    return middle + t * (high - low) / 2 + t**2 * ((high + low) / 2 - middle)
