"""The melting curves of a plate, from the export to the result."""

import os
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.assays import series
from jaxsed.assays.melting import replicates
from jaxsed.assays.melting.replicates import Row
from jaxsed.assays.melting.smoothing import smooth, tidy
from jaxsed.assays.melting.transitions import Measured, measure
from jaxsed.assays.melting.two_state import fit_two_state
from jaxsed.assays.results import DsfResult
from jaxsed.io.exports import melts
from jaxsed.io.exports.opening import read
from jaxsed.io.exports.reading import Export
from jaxsed.io.exports.shapes import Trace
from jaxsed.io.result import provenance
from jaxsed.settings.assays import Dsf

_NUMBERS = ("tm", "tw", "r30", "rmt", "tm_fit", "tm_fit_error", "tw_fit", "delta_tm")
_ADVICE = {
    "unreadable": "Too few readings",
    "flat": "No change in the signal",
    "no transition": "No transition",
    "still rising": "No Tm, since the signal still rises most steeply where it ends,",
    "saturated": "The detector is saturated, so the transition may be cut short,",
    "faint": "The transition is under 1% of the usual one, as in a blank,",
    "spikes": "Single wild readings were replaced",
}
_SCATTERED = 2.0  # degrees
_FAINT = 0.01  # of the median transition on the plate


def _rows(traces: list[Trace], settings: Dsf) -> tuple[list[Row], dict[str, str], list[str]]:
    """A row per well with its sample, the plate map's checksum, and warnings."""
    places = melts.wells([trace.name for trace in traces])
    rows: list[Row] = [
        {"name": trace.name, "well": place, "sample": trace.sample or None}
        | dict.fromkeys(_NUMBERS)
        | {"flags": ["unreadable"]}
        for trace, place in zip(traces, places, strict=True)
    ]
    if settings.plate_map is None:
        return rows, {}, []
    samples, checksum = melts.read_plate_map(settings.plate_map)
    unused = dict(samples)
    for row in rows:
        key = next((k for k in (melts.well_key(row["name"]), row["well"]) if k in samples), "")
        row["sample"] = samples.get(key)
        unused.pop(key, None)
    if len(unused) == len(samples):
        raise InputError(
            f"{settings.plate_map} names none of the curves. "
            f"It has {series.listed(list(samples))}, "
            f"and the data have {series.listed([row['name'] for row in rows])}."
        )
    absent = [f"The plate map's wells {series.listed(list(unused))} are not in the data."]
    return rows, checksum, absent if unused else []


def _analyse(rows: list[Row], traces: list[Trace], settings: Dsf, dye: bool) -> dict[str, Any]:
    """Fills in the rows, and returns the result's arrays."""
    tidied = (tidy(trace.x, trace.y, settings.temperature_range) for trace in traces)
    wells = {number: well for number, well in enumerate(tidied) if well}
    curves = dict(zip(wells, smooth(list(wells.values()), settings.smooth), strict=True))
    measured: dict[int, Measured] = {
        number: measure(well, curves[number], settings.smooth, dye)
        for number, well in wells.items()
    }
    melting = {number: one.transition for number, one in measured.items() if one.transition}
    fitted = fit_two_state([(wells[number], found) for number, found in melting.items()])
    fits = {number: fit for number, fit in zip(melting, fitted, strict=True) if fit}
    usual = np.median([abs(found.change) for found in melting.values()] or [0])
    for number, (found, flags) in measured.items():
        rows[number]["flags"] = flags
        if found:
            rows[number].update(tm=found.tm, tw=found.tw, r30=found.r30, rmt=found.rmt)
            if abs(found.change) < _FAINT * usual:
                flags.append("faint")
            if fit := fits.get(number):
                own = {"tm_fit": fit.tm, "tm_fit_error": fit.tm_error, "tw_fit": fit.tw}
                rows[number].update({name: series.finite(value) for name, value in own.items()})
            else:
                flags.append("not two-state")
    slopes = {
        n: np.interp(wells[n].celsius, curve.celsius, curve.slope) for n, curve in curves.items()
    }
    arrays = {
        "celsius": {number: well.celsius for number, well in wells.items()},
        "readings": {number: well.signal for number, well in wells.items()},
        "slope": slopes,
        "fit_celsius": {number: fit.celsius for number, fit in fits.items()},
        "fit": {number: fit.signal for number, fit in fits.items()},
    }
    return {
        name: series.padded([own.get(number, np.zeros(0)) for number in range(len(rows))])
        for name, own in arrays.items()
    }


def _warnings(rows: list[Row], groups: list[Row], dye: bool) -> list[str]:
    found = [
        f"{words} in {series.listed(names)}."
        for flag, words in _ADVICE.items()
        if (names := [row["name"] for row in rows if flag in row["flags"]])
    ]
    if dye and (late := [r["name"] for r in rows if r["tm"] is not None and r["r30"] is None]):
        found.append(
            f"R30 is missing, since the curve does not include 30 C, in {series.listed(late)}."
        )
    if scattered := [group["name"] for group in groups if (group["tm_sd"] or 0) > _SCATTERED]:
        found.append(f"Replicates differ by over {_SCATTERED:g} C in {series.listed(scattered)}.")
    return found


def dsf(source: str | os.PathLike | Export, **options: Any) -> DsfResult:
    """Tm, Tw, R30, RMT and a two-state fit of every well. The options are those of `Dsf`.

    ``source`` is an export, or what `jaxsed.assays.read` made of one.
    """
    settings = Dsf(**options)
    export = source if isinstance(source, Export) else read(source, "dsf")
    label = export.book.label
    traces, channel, channels, intrinsic = melts.select_channel(export, settings.channel)
    rows, checksums, warnings = _rows(traces, settings)
    base = replicates.named(rows, settings.reference, "--reference") if settings.reference else []
    if settings.wells:
        asked = [row for name in settings.wells for row in replicates.named(rows, name, "--wells")]
        kept = {row["name"] for row in asked + base}
        rows = [row for row in rows if row["name"] in kept]
        traces = [trace for trace in traces if trace.name in kept]
    signal = settings.signal or ("intrinsic" if intrinsic else "dye")
    arrays = _analyse(rows, traces, settings, signal == "dye")
    if not arrays["celsius"].size:
        remedy = "Widen --temperature-range" if settings.temperature_range else "Export it again"
        raise InputError(f"{label}: no curve has enough readings over 5 degrees. {remedy}.")
    groups, reference = replicates.groups(rows), replicates.average(base)
    if reference["n"]:
        replicates.shift(rows + groups, reference)
    elif base:
        warnings.append(f"The reference {settings.reference} has no Tm, so no shift is given.")
    warnings += _warnings(rows, groups, signal == "dye")
    if signal == "dye" and not settings.signal and all(row["tm"] is None for row in rows):
        warnings.append("If unfolding lowers this signal, give --signal intrinsic.")
    return DsfResult(
        **provenance(
            label=label,
            settings={"dsf": vars(settings)},
            checksums={label: export.book.checksum} | checksums,
            warnings=warnings,
        ),
        layout=export.layout.name,
        channel=channel,
        channels=channels,
        signal=signal,
        smooth=settings.smooth,
        curves=rows,
        groups=groups,
        mean=replicates.average(rows),
        reference={"name": settings.reference} | reference if base else None,
        **arrays,
    )
