"""A density from intensities: many phase retrievals, aligned and averaged."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array
from numpy import fft
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, map_items
from jaxsed.manifold.shells import shell_means, voxel_radii
from jaxsed.solvers.phasing import Phased, retrieve_phases

#: Amplitudes are tapered until those at the limit are this share of those half way out.
_EDGE = 0.2


class Density(NamedTuple):
    #: [x, y, z], of the shape of the intensities, with half the width of their field of view
    values: NDArray
    prtf: NDArray  # by shell of the intensities
    error: float


@partial(jax.jit, static_argnames="starts")
def _runs(
    moduli: Array, known: Array, support: Array, seed: Array, blur: Array, starts: int
) -> Phased:
    def run(key: Array) -> Phased:
        return retrieve_phases(moduli, known, support, key, blur=(blur[0], blur[1]))

    keys = jax.random.split(jax.random.key(seed), starts)
    return map_items(run, keys, 16)


def resized(centred: NDArray, side: int, fill: float = 0.0) -> NDArray:
    """Cropped or padded about the voxel at ``side // 2``."""
    spare = side // 2 + 1
    start = len(centred) // 2 + spare - side // 2
    return np.pad(centred, spare, constant_values=fill)[(slice(start, start + side),) * 3]


def _shifted(spectrum: NDArray, shift: NDArray) -> NDArray:
    x, y, z = (np.exp(2j * np.pi * fft.fftfreq(len(spectrum)) * each) for each in shift)
    return spectrum * (x[:, None, None] * y[:, None] * z).astype(spectrum.dtype)


def _centred(spectrum: NDArray) -> NDArray:
    """The phases of the three lowest frequencies give the centre of mass."""
    phases = np.angle([spectrum[1, 0, 0], spectrum[0, 1, 0], spectrum[0, 0, 1]])
    return _shifted(spectrum, -phases * len(spectrum) / (2 * np.pi))


def _aligned(spectrum: NDArray, reference: NDArray, weights: NDArray) -> NDArray:
    """Both are centred. The hand is chosen, and the shift refined by the slope of the phases."""
    steps = 2 * np.pi * np.array(np.meshgrid(*[fft.fftfreq(len(spectrum))] * 3, indexing="ij"))
    steps, candidates = steps.reshape(3, -1), []
    for own in (spectrum, spectrum.conj()):
        for _ in range(3):
            cross = (own * reference.conj() * weights).ravel()
            own = _shifted(
                own, -np.linalg.solve((steps * np.abs(cross)) @ steps.T, steps @ np.imag(cross))
            )
        candidates.append(own)
    return max(candidates, key=lambda own: np.vdot(reference * weights, own).real)


def _taper(moduli: NDArray, measured: NDArray, radii: NDArray) -> float:
    """The exponent of a Gaussian at radius 1: enough that the density does not ring."""
    middle, edge = (moduli[measured & (np.abs(radii - at) < 0.1)] for at in (0.5, 0.9))
    if not len(middle) or not len(edge):
        return 1.5
    return float(np.clip(np.log(edge.mean() / middle.mean() / _EDGE) / (0.9**2 - 0.5**2), 0, 2))


def phase(intensity: NDArray, reach: float, oversampling: float, starts: int, seed: int) -> Density:
    """From centred intensities out to ``reach`` voxels. Those that are NaN are left free.

    The better half of the runs is averaged. The transfer function is the modulus of the mean of
    their phase factors, less what so few random phases would give.
    """
    side = bucket(2 * int(reach) + 4, 24)
    radii, values = voxel_radii((side,) * 3), resized(intensity, side, np.nan)
    measured = np.isfinite(values) & (radii <= reach)
    moduli = np.sqrt(np.where(measured, values, 0) / np.nanmax(values))
    moduli *= np.exp(-_taper(moduli, measured, radii / reach) * (radii / reach) ** 2)
    half = (..., slice(side // 2 + 1))
    given = (
        fft.ifftshift(each)[half]
        for each in (moduli.astype(np.float32), measured | (radii > reach))
    )
    support = fft.ifftshift(radii <= 0.55 * side / oversampling)
    blur = np.array([0.7, 0.3], np.float32) * side / reach
    runs = _runs(*given, support, seed, blur, starts)
    errors = np.asarray(runs.error)
    best = np.argsort(errors)[: starts // 2]
    spectra = [_centred(fft.fftn(np.asarray(runs.density[k]))) for k in best.tolist()]
    weights = fft.ifftshift(radii * measured)
    spectra = np.array([_aligned(spectrum, spectra[0], weights) for spectrum in spectra])
    factors = np.abs(np.mean(spectra / np.maximum(np.abs(spectra), 1e-30), 0)) ** 2
    squares = shell_means(fft.fftshift(factors), measured)
    prtf = np.full(len(intensity) // 2 + 1, np.nan)
    prtf[: len(squares)] = np.sqrt(np.maximum((squares * len(best) - 1) / (len(best) - 1), 0))[
        : len(prtf)
    ]
    finer = resized(fft.fftshift(_centred(spectra.mean(0))), 2 * len(intensity))
    density = resized(fft.fftshift(fft.ifftn(fft.ifftshift(finer)).real), len(intensity))
    return Density((density / density.max()).astype(np.float32), prtf, float(errors[best].mean()))
