"""Cryo-EM images of a map or of atoms, by the Fourier slice theorem.

The conventions are RELION's. Maps are [z, y, x] with their centre at ``size // 2``, and images are
[y, x]. A pose's rows are the image's x, y and beam in the map. A particle sits at minus its shift.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from jaxsed._core.fusion import finished
from jaxsed._core.polynomials import sine_of_turns
from jaxsed.kernels import gridding
from jaxsed.kernels.ctf import Optics, contrast_transfer

#: Spectra are sampled this many times more finely than the box requires.
OVERSAMPLING = 2
_HIGHEST = jax.lax.Precision.HIGHEST


def image_center(size: int) -> int:
    """Where RELION puts the map's centre in an image: one pixel past the middle of an odd box."""
    return (size + 1) // 2


def slice_points(
    poses: Float[Array, "*image 3 3"], pixels: Float[Array, "pixel 2"]
) -> Float[Array, "*image pixel 3"]:
    """Where (x, y) pixels of the images' spectra lie in the map's, as (z, y, x)."""
    axes = poses[..., None, :2, ::-1]
    return pixels[:, :1] * axes[..., 0, :] + pixels[:, 1:] * axes[..., 1, :]


def apodization(size: int, power: int) -> Float[Array, "size size size"]:
    """What interpolating an oversampled spectrum does to a map: power 1 nearest, 2 trilinear."""
    line = jnp.sinc((jnp.arange(size, dtype=jnp.float32) - size // 2) / (OVERSAMPLING * size))
    return (line[:, None, None] * line[:, None] * line) ** power


def padded(volume: Float[Array, "*lead size size size"]) -> Array:
    """Surrounded by zeros for oversampling, with its centre moved to the first voxel."""
    size = volume.shape[-1]
    widths = [(0, 0)] * (volume.ndim - 3) + [(0, (OVERSAMPLING - 1) * size)] * 3
    return jnp.roll(jnp.pad(volume, widths), [-(size // 2)] * 3, (-3, -2, -1))


def unpadded(volume: Array) -> Float[Array, "*lead size size size"]:
    size = volume.shape[-1] // OVERSAMPLING
    return jnp.roll(volume, [size // 2] * 3, (-3, -2, -1))[..., :size, :size, :size]


def map_spectrum(volume: Float[Array, "size size size"]) -> Complex[Array, "wide wide wide"]:
    """The centred, oversampled transform that `project_spectrum` slices."""
    return jnp.fft.fftshift(jnp.fft.fftn(padded(volume / apodization(len(volume), 2))))


def _pixels(size: int, dtype: np.dtype) -> np.ndarray:
    """Of `rfft2`, as (x, y) cycles per box."""
    grid = np.meshgrid(np.arange(size // 2 + 1), np.rint(np.fft.fftfreq(size) * size))
    return np.stack(grid, -1).reshape(-1, 2).astype(dtype)


def shift_phases(
    shifts: Float[Array, "*image 2"], pixels: Float[Array, "pixel 2"]
) -> tuple[Array, Array]:
    """Both parts of the factors that move images by ``shifts``, in fractions of the box."""
    across, down = finished(pixels.T)
    turns = -shifts[..., :1] * across - shifts[..., 1:] * down
    return sine_of_turns(turns + 0.25), sine_of_turns(turns)


def _image(
    slices: Array, size: int, shifts_px: Array | None, optics: Optics | None, pixel_a: float | Array
) -> Array:
    pixels = jnp.asarray(_pixels(size, slices.real.dtype))
    if shifts_px is not None:
        slices *= jax.lax.complex(
            *shift_phases(-jnp.asarray(shifts_px, pixels.dtype) / size, pixels)
        )
    if optics is not None:
        slices *= contrast_transfer(pixels / jnp.asarray(size * pixel_a, pixels.dtype), optics)
    slices *= jnp.sum(pixels**2, axis=1) <= (size / 2) ** 2
    images = jnp.fft.irfft2(slices.reshape(*slices.shape[:-1], size, -1), (size, size))
    return jnp.roll(images, [image_center(size)] * 2, (-2, -1))


def project_spectrum(
    spectrum: Complex[Array, "wide wide wide"],
    poses: Float[Array, "*image 3 3"],
    *,
    shifts_px: Float[Array, "*image 2"] | None = None,
    optics: Optics | None = None,
    pixel_a: float | Array = 1.0,
) -> Float[Array, "*image size size"]:
    """`project_map`, for a map that `map_spectrum` has transformed once."""
    size, real = len(spectrum) // OVERSAMPLING, spectrum.real.dtype
    points = slice_points(jnp.asarray(poses, real), jnp.asarray(OVERSAMPLING * _pixels(size, real)))
    slices = gridding.sample(spectrum, points + len(spectrum) // 2)
    return _image(slices, size, shifts_px, optics, pixel_a)


def project_map(
    volume: Float[Array, "size size size"],
    poses: Float[Array, "*image 3 3"],
    *,
    shifts_px: Float[Array, "*image 2"] | None = None,
    optics: Optics | None = None,
    pixel_a: float | Array = 1.0,
) -> Float[Array, "*image size size"]:
    """Sums along the beam, shifted and blurred, in the map's precision."""
    spectrum = map_spectrum(volume)
    return project_spectrum(spectrum, poses, shifts_px=shifts_px, optics=optics, pixel_a=pixel_a)


def _waves(places: Array, cycles: Array, width: float | Array) -> Array:
    """The transform of a unit Gaussian at each place. Places and width are fractions of the box."""
    return jnp.exp(
        -1j * math.tau * places[..., None] * cycles - (math.tau * width * cycles) ** 2 / 2
    )


def project_atoms(
    xyz_a: Float[Array, "atom 3"],
    weights: Float[Array, " atom"],
    poses: Float[Array, "*image 3 3"],
    *,
    size: int,
    pixel_a: float | Array,
    sigma_a: float | Array = 1.0,
    shifts_px: Float[Array, "*image 2"] | None = None,
    optics: Optics | None = None,
) -> Float[Array, "*image size size"]:
    """Images of Gaussian atoms about the origin, without interpolation."""
    box, grid = size * pixel_a, _pixels(size, xyz_a.dtype).reshape(size, -1, 2)
    seen = jnp.einsum("...ij,aj->i...a", poses[..., :2, :], xyz_a / box, precision=_HIGHEST)
    across = _waves(seen[0], jnp.asarray(grid[0, :, 0]), sigma_a / box) * weights[:, None]
    down = _waves(seen[1], jnp.asarray(grid[:, 0, 1]), sigma_a / box)
    slices = jnp.einsum("...ay,...ax->...yx", down, across, precision=_HIGHEST)
    return _image(slices.reshape(*slices.shape[:-2], -1), size, shifts_px, optics, pixel_a)


def atoms_to_map(
    xyz_a: Float[Array, "atom 3"],
    weights: Float[Array, " atom"],
    *,
    size: int,
    pixel_a: float | Array,
    sigma_a: float | Array = 1.0,
) -> Float[Array, "size size size"]:
    """The same atoms as a map, cut off at its Nyquist frequency rather than aliased."""
    box, cycles = size * pixel_a, jnp.arange(size // 2 + 1, dtype=xyz_a.dtype)
    lines = jnp.fft.irfft(_waves(xyz_a.T / box, cycles, sigma_a / box), size)
    x, y, z = jnp.roll(lines, size // 2, -1)
    return jax.lax.map(lambda at: jnp.matmul(y.T * (at * weights), x, precision=_HIGHEST), z.T)


def cropped_spectra(
    images: Float[Array, "image size size"],
    center: float | Array,
    cycles: Float[Array, " wave"],
    pixels: Float[Array, "pixel 2"],
) -> Float[Array, "image 2 pixel"]:
    """Both parts of transforms about ``center``. Pixel (x, y) has ``cycles[x]`` per pixel along x.

    Two matrix products cost less than an FFT whose result is mostly thrown away, and serve any
    pixel size. The background, which is the mean of the corners, is removed first.
    """
    size = images.shape[-1]
    at = jnp.arange(size) - center
    corners = (at[:, None] ** 2 + at**2 >= (size / 2) ** 2).astype(images.dtype).ravel()
    level = jnp.sum(images.reshape(len(images), -1) * finished(corners / corners.sum()), axis=1)
    images = finished(images - finished(level)[:, None, None])
    turn = math.tau * at[:, None] * cycles
    waves = finished(jnp.concatenate([jnp.cos(turn), jnp.sin(turn)], 1).astype(images.dtype))
    rows = finished(jnp.matmul(images.reshape(-1, size), waves, precision=_HIGHEST))
    down = jnp.broadcast_to(waves.T, (len(images), *waves.T.shape))
    both = finished(jnp.matmul(down, rows.reshape(len(images), size, -1), precision=_HIGHEST))
    (x, y), count = pixels.astype(jnp.int32).T, len(cycles)
    first = (jnp.arange(len(images), dtype=x.dtype)[:, None] * 2 * count + abs(y)) * 2 * count + x
    flat, first = both.ravel(), finished(first)
    cc, cs, sc, ss = finished(
        [
            flat.at[first + offset].get(mode="promise_in_bounds", wrap_negative_indices=False)
            for offset in (0, count, 2 * count**2, 2 * count**2 + count)
        ]
    )
    sign = finished(jnp.sign(y).astype(images.dtype))
    return jnp.stack([cc - sign * ss, -cs - sign * sc], axis=1)
