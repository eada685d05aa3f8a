"""Sorting by a diffusion map of double-filtered distances between nearby views.

This is the method of Schwander, Fung and Ourmazd (2014). Views change an image more than states
do, so only images within a small angle of each other are compared, and each is blurred by the
other's CTF so that defocus cancels.
"""

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from jaxsed import manifold
from jaxsed._core.fusion import finished
from jaxsed._core.progress import Progress
from jaxsed.cryoem.latent import Evidence
from jaxsed.cryoem.polar import Rings, ring_transfer
from jaxsed.cryoem.spectra import Band, of_rows
from jaxsed.cryoem.survey import Survey
from jaxsed.kernels import half_spectra, rotations
from jaxsed.settings.cryoem import Sorting

#: The paper's cutoff in radians, which is widened until an image has this many candidates.
_CUTOFF, _CANDIDATES = 0.08, 160
#: A coordinate tells states apart if this share of its variance lies within views.
_WITHIN = 0.7
_HIGHEST = jax.lax.Precision.HIGHEST


def _folded(poses: NDArray, group: NDArray) -> NDArray:
    """Of each pose's equivalents, the one whose view, or its opposite, is nearest to one axis."""
    nearness = np.abs(poses[:, 2] @ (group @ [0.21, 0.13, 0.97]).T)
    return poses @ group[nearness.argmax(1)]


@jax.jit
def _shadows(mask: jax.Array, poses: jax.Array, pixels: jax.Array) -> jax.Array:
    return jnp.swapaxes(half_spectra.sample_slices(mask, poses, pixels), 1, 2)


def describe_images(
    found: Survey, rings: Rings, poses: NDArray, focus: NDArray | None
) -> tuple[NDArray, ...]:
    """The items of `double_filtered`. Rings count by their share of signal, over their noise."""
    band, count, parts = rings.band, len(poses), []
    shells = np.minimum(np.arange(band.shells.max() + 1), len(found.power) - 1)
    signal, power, transfer = (each[shells] for each in (found.signal, found.power, found.transfer))
    weights = np.sqrt(np.minimum(signal * transfer / power, 1) / power / transfer).astype("f4")
    members = np.float32(rings.ring[:, None] == np.arange(len(shells)))
    noise = np.sum(np.abs(rings.unit_noise()) ** 2, axis=0) @ members * weights**2
    noise *= np.maximum(power - signal * transfer, 0)
    mask = None if focus is None else half_spectra.to_grid(jnp.asarray(focus)[None])
    for block in found.reader.blocks(np.arange(count), band):
        pictures = rings.pixels(np.asarray(block.images) * np.sign(block.ctf)[:, None])
        if mask is not None and focus is not None:
            depth = rings.pixels(_shadows(mask, of_rows(poses, block), band.pixels))
            pictures = pictures * np.clip(depth + focus.sum() / band.size**2 - 0.2, 0, 1)
        own, ctf = rings.coefficients(pictures) * weights[rings.ring], ring_transfer(block, band)
        parts.append((own * ctf[:, rings.ring], np.abs(own) ** 2 @ members, ctf**2))
    filtered, powers, squares = (np.concatenate(each)[:count] for each in zip(*parts, strict=True))
    # Noise adds more to a distance the stronger the CTFs are, which would sort by defocus.
    bias = np.float32(squares @ noise * (focus is None))
    return np.real(filtered).copy(), np.imag(filtered).copy(), powers, squares, bias - bias.mean()


def double_filtered(first: tuple, second: tuple, order: NDArray) -> jax.Array:
    """Sums of |C_j F_i - C_i F_j|^2, with all images turned or mirrored onto the first one."""

    def aligned(items: tuple) -> jax.Array:
        poses, real, imaginary = items[:3]
        to_first = rotations.compose(first[0][0], jnp.swapaxes(poses, 1, 2))
        (a, b, _), (c, d, _), (*_, facing) = jnp.moveaxis(to_first, 0, -1)
        side = jnp.where(facing < 0, -1, 1).astype(real.dtype)
        turn = jnp.arctan2(c - side * b, a + side * d)[:, None] * jnp.arange(
            order.max() + 1.0, dtype="f4"
        )
        cos, sin = (each[:, order] for each in finished((jnp.cos(turn), jnp.sin(turn))))
        imaginary *= side[:, None]
        return jnp.hstack([real * cos + imaginary * sin, imaginary * cos - real * sin])

    left = jnp.hstack([-2 * aligned(first), first[3], first[4]])
    right = jnp.hstack([aligned(second), second[4], second[3]])
    squared = jnp.matmul(left, right.T, precision=_HIGHEST) - first[5][:, None] - second[5]
    return jnp.maximum(squared, 0)


def _within_views(modes: NDArray, partner: NDArray, wanted: int) -> tuple[NDArray, NDArray]:
    """The mixtures of modes that differ most between images of one view, and by what share.

    Products of a state and a view differ as much as the state does, but decay faster, so as few
    modes as will do are mixed. Those that live on a few images are clipped away.
    """
    modes = (modes - modes.mean(0)) / (modes.std(0) + 1e-30)
    modes = np.clip(modes, *np.quantile(modes, [0.02, 0.98], axis=0))
    modes -= modes.mean(0)
    gaps, width = modes - modes[partner], modes.shape[1]
    within = gaps.T @ gaps / 2 / len(modes)
    total = modes.T @ modes / len(modes) + 0.05 * np.eye(width)
    fits = [linalg.eigh(within[:n, :n], total[:n, :n]) for n in range(wanted, width + 1)]
    shares, mixtures = next(fit for fit in fits if fit[0][-wanted] >= 0.85 * fits[-1][0][-wanted])
    count = len(shares)
    coordinates = np.column_stack([modes[:, :count] @ mixtures[:, ::-1], modes[:, count:]])
    return coordinates, np.append(shares[::-1], np.diag(within / total.diagonal())[count:])


def analyse(
    found: Survey,
    band: Band,
    halves: list[NDArray],
    group: NDArray,
    focus: NDArray | None,
    settings: Sorting,
    progress: Progress,
) -> Evidence:
    count, rings = sum(map(len, halves)), Rings(band, found.radius)
    progress(f"Reading {count:,} images")
    poses = _folded(found.reader.particles.poses, group).astype(np.float32)
    items = (poses, *describe_images(found, rings, poses, focus))
    cutoff = settings.cutoff or min(
        max(_CUTOFF, (2 * _CANDIDATES / count / len(group)) ** 0.5), 0.6
    )
    progress(f"Comparing views within {cutoff:.3f} radians")
    views = (poses[:, 2, :, None] * poses[:, 2, None]).reshape(count, 9)  # opposite ones coincide
    neighbors = manifold.nearest_neighbors(
        views,
        settings.neighbors,
        radius=2**0.5 * np.sin(cutoff),
        distance=lambda first, second: double_filtered(first, second, rings.order),
        items=items,
        seed=settings.seed,
        progress=progress,
    )
    progress("Finding the eigenvectors")
    embedded = manifold.diffusion_map(
        neighbors, n_components=settings.components or 10, width="ferguson", seed=settings.seed
    )
    # States that no edge joins are components of the graph, rather than eigenvectors.
    large = np.flatnonzero(np.bincount(embedded.component) > 0.02 * count)
    apart = embedded.component[:, None] == large[1:]
    modes = np.column_stack([apart, np.nan_to_num(embedded.coordinates)])
    wanted = min(max((settings.states or 2) - 1, len(large) - 1, 1), modes.shape[1])
    partner = manifold.nearest_neighbors(views, 1, seed=settings.seed).indices[:, 0]
    coordinates, shares = _within_views(modes, partner, wanted)
    real = int(np.sum(shares[:wanted] > _WITHIN))
    return Evidence(coordinates, None, shares, np.zeros(0), real, tuple(embedded.failures))
