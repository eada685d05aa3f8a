"""Light-scattering measurements, from the export to the result."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed.assays import series
from jaxsed.assays.results import DlsResult, Row
from jaxsed.assays.sizing import correlogram, distribution, peaks
from jaxsed.assays.sizing.optics import Optics, optics_of
from jaxsed.io.exports.records import Measurement
from jaxsed.io.exports.scattering import Scattering, read_scattering
from jaxsed.io.result import provenance
from jaxsed.settings.assays import Dls

_ARRAYS = ("delays_s", "correlation", "fit", "radii_nm", "distribution")
_CONDITIONS = ("celsius", "viscosity_cp", "refractive_index", "wavelength", "angle")
_ADVICE = {
    "no decay": "The correlogram has no decay to analyse in {}.",
    "no peak": "No peak is above --smallest-radius in {}.",
    "peaks unlisted": "The instrument's table leaves out part of the intensity in {}. DLS_I counts "
    "it as larger particles, and the peak with the most mass may be among them.",
    "no peak table": "The export has neither peaks nor a correlogram for {}, so the paper's "
    "variables are missing. Export it with either.",
    "polydisperse": "PDI is above 0.5, so the cumulant radius means little, in {}.",
    "not converged": "The size distribution did not converge in {}.",
}


class _Sample:
    def __init__(self, one: Measurement) -> None:
        self.one, self.arrays = one, dict.fromkeys(_ARRAYS, np.zeros(0))
        self.peaks, self.fitted_peaks = peaks.instrument_peaks(one), None
        radius, pdi = one.values.get("radius_nm") or None, one.values.get("pdi")
        if pdi is None and "pd_percent" in one.values:
            pdi = (one.values["pd_percent"] / 100) ** 2
        self.row: Row = {"name": one.name, "radius_nm": radius, "pdi": pdi}
        self.row |= dict.fromkeys(peaks.VARIABLES) | {
            "peaks_from": None,
            "instrument_radius_nm": radius,
        }
        self.row |= {
            "mw_r_kda": None,
            "decay_rate_per_s": None,
            "intercept": None,
            "q_per_nm": None,
        }
        self.row |= {name: one.values.get(name) for name in _CONDITIONS} | {"flags": []}
        if found := peaks.instrument_distribution(one):
            radii, shares = found
            self.arrays |= {"radii_nm": radii, "distribution": shares / np.gradient(np.log(radii))}

    def size(self, optics: Optics, settings: Dls, expected: list) -> list[str]:
        """Returns where the data contradict the prior."""
        curve = correlogram.Correlogram(self.arrays["delays_s"], self.arrays["correlation"])
        solvent = optics.solvent
        conditions = (solvent.kelvin - 273.15, solvent.viscosity_cp, *optics[1:4])
        self.row |= dict(zip(_CONDITIONS, conditions, strict=True)) | {"q_per_nm": optics.q_per_nm}
        self.row["radius_nm"] = optics.radius_nm(self.row["decay_rate_per_s"])
        sizes = distribution.size_distribution(curve, optics.radius_nm(1.0), settings, expected)
        self.fitted_peaks = peaks.in_percent(sizes.peaks)
        self.arrays |= {"fit": sizes.fit, "radii_nm": sizes.radii_nm, "distribution": sizes.density}
        if not sizes.converged:
            self.row["flags"].append("not converged")
        return [f"{self.one.name}: {sentence}" for sentence in sizes.disagreements]

    def conclude(self, settings: Dls) -> None:
        row, flags = self.row, self.row["flags"]
        wanted = settings.peaks or ("fit" if settings.prior or not self.peaks else "instrument")
        found = self.fitted_peaks if wanted == "fit" else self.peaks or None
        if found is not None:
            row |= peaks.variables(found, settings.smallest_radius, settings.monomer_kda)
            row["peaks_from"] = wanted
            flags += ["no peak"] * (row["dls_sc"] == 1)
            flags += ["peaks unlisted"] * bool(peaks.unlisted_percent(found))
        elif "no decay" in flags:
            row["dls_sc"] = 1
        elif row["decay_rate_per_s"] is None:
            flags.append("no peak table")
        if (row["radius_nm"] or 0) > 0:
            row["mw_r_kda"] = peaks.globular_mass_kda(row["radius_nm"])
        flags += ["polydisperse"] * ((row["pdi"] or 0) > 0.5)
        row["peaks"] = peaks.peak_rows(found or [])


def _fit(samples: list[_Sample], data: Scattering, settings: Dls) -> tuple[list[str], list[str]]:
    """Cumulants and distributions. Returns warnings, and disagreements with the prior."""
    expected, fitted, inferred = distribution.expectations(settings), {}, {}
    for sample in samples:
        if not {"delay", "correlation"} <= sample.one.arrays.keys():
            continue
        curve = None
        if (sample.one.arrays["delay"] > 0).any():
            unit, guessed = correlogram.delay_unit(sample.one, settings, data.label)
            if guessed:
                inferred[
                    f"The delays have no unit, and were taken as {unit}. See --delay-unit."
                ] = None
            curve = correlogram.prepare(sample.one, unit, settings)
        if curve and (found := correlogram.cumulants(curve)):
            fitted[sample] = (sample.one, found)
            sample.arrays |= {"delays_s": curve.delays_s, "correlation": curve.values}
            sample.arrays["fit"] = np.nan * curve.values
            sample.row.update(
                decay_rate_per_s=found.rate_per_s, pdi=found.pdi, intercept=found.intercept
            )
        else:
            sample.row["flags"].append("no decay")
    optics, warnings = optics_of(list(fitted.values()), data.layout, settings)
    with serial_blas():
        disagreements = [
            sentence
            for sample, own in zip(fitted, optics, strict=True)
            if own.q_per_nm
            for sentence in sample.size(own, settings, expected)
        ]
    return [*inferred, *warnings], disagreements


def _over_angles(rows: list[Row]) -> float | None:
    """From the slope of the decay rate against q^2, through the origin."""
    own = [row for row in rows if row["q_per_nm"] and row["angle"]]
    if len({row["angle"] for row in own}) < max(len(own), 2):
        return None
    weights: NDArray = np.array([row["q_per_nm"] for row in own]) ** 4
    return float(1 / np.average([1 / row["radius_nm"] for row in own], weights=weights))


def dls(path: str | os.PathLike, **options: Any) -> DlsResult:
    """Cumulants, size distributions and the paper's variables. The options are those of `Dls`."""
    settings, data = Dls(**options), read_scattering(path)
    samples = [_Sample(one) for one in data.measurements]
    if not any("correlation" in sample.one.arrays for sample in samples):
        if settings.prior or settings.peaks == "fit":
            raise InputError(
                f"{data.label} has no correlograms to fit. "
                "Export them, or leave out --prior and --peaks."
            )
        warnings, disagreements = [], []
        conditions = ("wavelength", "angle", "temperature", "viscosity_cp", "refractive_index")
        if any(getattr(settings, name) is not None for name in conditions):
            warnings.append(
                "The file has only the instrument's sizes, "
                "which the conditions given do not change."
            )
    else:
        warnings, disagreements = _fit(samples, data, settings)
    for sample in samples:
        sample.conclude(settings)
    rows = [sample.row for sample in samples]
    said = {
        flag: words.format(series.listed(names))
        for flag, words in _ADVICE.items()
        if (names := [row["name"] for row in rows if flag in row["flags"]])
    }
    failed = all({"no decay", "not converged"} & set(row["flags"]) for row in rows)
    failures = [said.pop(flag) for flag in ("no decay", "not converged") if failed and flag in said]
    prior = [str(prior) for prior in settings.prior]
    arrays: Any = {name: series.padded([one.arrays[name] for one in samples]) for name in _ARRAYS}
    return DlsResult(
        **provenance(
            label=data.label,
            settings={"dls": vars(settings) | {"prior": prior}},
            checksums=data.checksums,
            failures=failures,
            warnings=[*warnings, *said.values(), *disagreements],
        ),
        layout=data.layout,
        samples=rows,
        radius_all_angles_nm=_over_angles(rows),
        prior=prior,
        prior_conflict=bool(disagreements),
        **arrays,
    )
