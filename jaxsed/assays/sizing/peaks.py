"""Peaks of a size distribution, whoever found them, and the paper's variables of them."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.assays.series import finite
from jaxsed.auc.peaks import valleys
from jaxsed.io.exports.records import Measurement

#: In percent: the polydispersity up to which a peak is narrow, and the rounding of a table.
_NARROW, _ROUNDING = 30.0, 0.5
VARIABLES = ("dls_radius_nm", "dls_p", "dls_i", "dls_mw", "dls_mr", "dls_sc")


class Peak(NamedTuple):
    """What a table does not give is NaN."""

    radius_nm: float
    pd_percent: float = math.nan
    intensity: float = math.nan
    mass: float = math.nan


def globular_mass_kda(radius_nm: float) -> float:
    """Wyatt's Mw-R."""
    return (1.68 * radius_nm) ** 2.3398


def peak_of(radii: NDArray, intensities: NDArray) -> Peak:
    mean = float(np.average(radii, weights=intensities))
    spread = math.sqrt(np.average((radii - mean) ** 2, weights=intensities))
    return Peak(mean, 100 * spread / mean, float(intensities.sum()))


def in_percent(peaks: list[Peak]) -> list[Peak]:
    """Where masses are not known, a particle scatters as the square of its volume."""
    intensities = np.array([peak.intensity for peak in peaks])
    masses = np.array([peak.mass for peak in peaks])
    if np.isnan(masses).any():
        masses = intensities / np.array([peak.radius_nm for peak in peaks]) ** 3
    shares = (100 * (values / (values.sum() + 1e-300)) for values in (intensities, masses))
    return [p._replace(intensity=i, mass=m) for p, i, m in zip(peaks, *shares, strict=True)]


def instrument_distribution(one: Measurement) -> tuple[NDArray, NDArray] | None:
    """Radii, and the intensity at each."""
    radii = one.arrays.get("radii_nm")
    shares = one.arrays.get("by_intensity", one.arrays.get("by_mass"))
    if radii is None or shares is None or len(radii) != len(shares):
        return None
    known = (radii > 0) & (shares >= 0)
    radii, first = np.unique(radii[known], return_index=True)
    shares = shares[known][first] * (1 if "by_intensity" in one.arrays else radii**3)
    return (radii, shares / shares.sum()) if len(radii) > 2 and shares.any() else None


def _distribution_peaks(one: Measurement) -> list[Peak]:
    if not (found := instrument_distribution(one)):
        return []
    radii, shares = found
    edges = [*valleys(shares)[:-1], len(radii)]
    return in_percent([peak_of(radii[a:b], shares[a:b]) for a, b in pairwise(edges)])


def instrument_peaks(one: Measurement) -> list[Peak]:
    """Those of the table. What it lacks comes from the instrument's distribution."""
    peaks = []
    for given in one.peaks:
        relative = 100 * given.get("width_nm", math.nan) / given["radius_nm"]
        known = {name: value for name, value in given.items() if name in Peak._fields}
        peaks.append(Peak(**{"pd_percent": relative} | known))
    peaks.sort()
    if len(peaks) == 1 and math.isnan(peaks[0].intensity):
        peaks = [peaks[0]._replace(intensity=100.0)]
    if not peaks or any(math.isnan(peak.intensity) for peak in peaks):
        return _distribution_peaks(one) or peaks
    if any(math.isnan(peak.mass) for peak in peaks):
        return [
            new._replace(intensity=old.intensity)
            for old, new in zip(peaks, in_percent(peaks), strict=True)
        ]
    return peaks


def unlisted_percent(peaks: list[Peak]) -> float:
    """Wyatt's datalog names only the first peak in each range of sizes."""
    total = sum(peak.intensity for peak in peaks)
    return 100 - total if 1 + _ROUNDING / 100 < total < 100 - _ROUNDING * len(peaks) else 0.0


def variables(peaks: list[Peak], smallest_nm: float, monomer_kda: float | None) -> dict[str, Any]:
    """Of the peak with the most mass. Intensity that a table leaves out counts as larger."""
    found: dict[str, Any] = dict.fromkeys(VARIABLES)
    if not (candidates := [peak for peak in peaks if peak.radius_nm >= smallest_nm]):
        return found | {"dls_sc": 1}
    if any(math.isnan(peak.mass) for peak in candidates):
        return found
    main = max(candidates, key=lambda peak: peak.mass)
    larger = sum(peak.intensity for peak in peaks if peak.radius_nm > main.radius_nm)
    share = finite(
        100 * (main.intensity / (main.intensity + larger + unlisted_percent(peaks) + 1e-300))
    )
    mass, spread = globular_mass_kda(main.radius_nm), finite(main.pd_percent)
    if share is not None and share < 99.95:
        found["dls_sc"] = 2
    elif share is not None and spread is not None:
        found["dls_sc"] = 4 if spread <= _NARROW else 3
    return found | {
        "dls_radius_nm": float(main.radius_nm),
        "dls_p": spread,
        "dls_i": share,
        "dls_mw": float(mass),
        "dls_mr": float(mass / monomer_kda) if monomer_kda else None,
    }


def peak_rows(peaks: list[Peak]) -> list[dict[str, Any]]:
    names = ("radius_nm", "pd_percent", "intensity_percent", "mass_percent", "mw_kda")
    values = ((*peak, globular_mass_kda(peak.radius_nm)) for peak in peaks)
    return [dict(zip(names, map(finite, row), strict=True)) for row in values]
