"""Agreement of two volumes shell by shell, and the resolution that follows from it."""

import numpy as np
from numpy.typing import NDArray


def voxel_radii(shape: tuple[int, ...]) -> NDArray:
    """Each voxel's distance from the centre, which lies at ``size // 2`` on every axis."""
    axes = np.ogrid[tuple(slice(-(size // 2), size - size // 2) for size in shape)]
    return np.sqrt(sum(axis.astype(np.float32) ** 2 for axis in axes))


def shell_means(values: NDArray, where: NDArray | None = None) -> NDArray:
    """Means over shells 0 to ``size // 2``, one voxel thick. An empty shell gives NaN."""
    count = min(values.shape) // 2 + 1
    shell = np.rint(voxel_radii(values.shape)).astype(np.intp)
    used = shell < count if where is None else (shell < count) & where
    sums = np.bincount(shell[used], values[used], count)
    sizes = np.bincount(shell[used], minlength=count)
    return np.divide(sums, sizes, out=np.full(count, np.nan), where=sizes > 0)


def shell_correlation(
    first: NDArray, second: NDArray, *, where: NDArray | None = None, about_mean: bool = False
) -> NDArray:
    """Correlation in each shell of two centred spectra, real or complex. NaN if undefined.

    Intensities are all positive and would always correlate: give them ``about_mean``.
    """
    if about_mean:
        shell = np.minimum(np.rint(voxel_radii(first.shape)).astype(np.intp), min(first.shape) // 2)
        first, second = (each - shell_means(each, where)[shell] for each in (first, second))
    cross = shell_means(np.real(first * np.conj(second)), where)
    power = shell_means(np.abs(first) ** 2, where) * shell_means(np.abs(second) ** 2, where)
    return np.divide(cross, np.sqrt(power), out=np.full(len(cross), np.nan), where=power > 0)


def fourier_shell_correlation(first: NDArray, second: NDArray) -> NDArray:
    """Of two cubic maps. Shell ``k`` lies at ``k / (size * voxel)`` cycles per unit length."""
    return shell_correlation(*(np.fft.fftshift(np.fft.fftn(each)) for each in (first, second)))


def resolution(frequencies: NDArray, curve: NDArray, threshold: float) -> float | None:
    """One over the frequency at which a curve first falls below a threshold, interpolated.

    Shells that are NaN, and frequency 0, are skipped. A curve that never falls gives its last
    shell, and one that starts below the threshold gives None.
    """
    known = np.isfinite(curve) & (np.asarray(frequencies) > 0)
    at, values = np.asarray(frequencies)[known], np.asarray(curve)[known]
    if not len(values) or values[0] < threshold:
        return None
    if not len(below := np.flatnonzero(values < threshold)):
        return float(1 / at[-1])
    pair = [below[0], below[0] - 1]
    return float(1 / np.interp(threshold, values[pair], at[pair]))
