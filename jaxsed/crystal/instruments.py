"""The paper's variables of one sample, from its instrument files."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.assays.melting.replicates import is_called
from jaxsed.assays.series import listed
from jaxsed.io.exports.melts import well_key

#: Runs an assay on the file with these options.
type Analyse = Callable[..., Any]

#: What the paper gives a sample that has no transition.
_NO_TRANSITION = {"tm": 0.0, "tw": 0.0, "r30": 2.0, "rmt": 1.0}
#: A file that is not told apart by wells holds one sample's replicates only if they agree.
_MOST_REPLICATES, _TM_AGREEMENT, _R30_AGREEMENT, _RADIUS_AGREEMENT = 12, 2.0, 0.1, 0.25
_DLS = ("dls_p", "dls_i", "dls_mw")


class Reading(NamedTuple):
    values: dict[str, float | None]
    ranges: dict[str, tuple[float, float]]
    warnings: list[str]


def _agree(curves: list[dict[str, Any]]) -> bool:
    if len(curves) > _MOST_REPLICATES or any(curve["tm"] is None for curve in curves):
        return False
    tm, r30 = np.ptp([(curve["tm"], curve["r30"] or 0) for curve in curves], axis=0)
    return bool(tm <= _TM_AGREEMENT and r30 <= _R30_AGREEMENT)


def dsf(analyse: Analyse, name: str, options: dict[str, Any]) -> Reading:
    if wells := options.get("wells"):
        options = options | {"wells": re.sub(r"\s*[;+/]\s*|(?<=\d)\s+(?=[A-P]\d)", ",", wells)}
    result = analyse(**options)
    if not wells and len(curves := result.curves) > 1:
        own = [curve["name"] for curve in curves if is_called(curve, name)]
        if own:
            result = analyse(**options, wells=tuple(own))
        elif not _agree(curves):
            raise InputError(
                f"its {len(curves)} curves are not one sample's replicates, and none is called "
                f"{name!r}. List this sample's wells in a column 'DSF wells'."
            )
    values = {variable: result.mean[variable] for variable in _NO_TRANSITION}
    flags = [curve["flags"] for curve in result.curves if "unreadable" not in curve["flags"]]
    if result.signal == "dye" and all("no transition" in own or "flat" in own for own in flags):
        note = "no curve has a transition, so as in the paper Tm = Tw = 0, R30 = 2 and R_MT = 1."
        return Reading(dict(_NO_TRANSITION), {}, [note])
    notes = list(result.warnings)
    if values["r30"] is None:
        notes.append("it gives no R30, which takes a dye's curve that starts by 30 C.")
    return Reading(values, {}, notes)


def sec(analyse: Analyse, name: str, options: dict[str, Any]) -> Reading:
    # People type 10-14 for 10:14.
    ranges = {
        option: re.sub(r"(?<=\w)\s*(?:[-\N{EN DASH}]|\bto\b)\s*(?=\w)", ":", options[option])
        for option in ("window", "pool", "fractions")
        if ":" not in options.get(option, ":")
    }
    result = analyse(**options | ranges)
    if not result.converged:
        return Reading({}, {}, [*result.warnings, "its fit failed, so its values are not used."])
    low, high = result.sec_r1_range
    values = {"sec_r1": result.sec_r1, "sec_pp": result.sec_pp}
    return Reading(values, {"sec_r1": (low, high)} if high > low else {}, list(result.warnings))


def _measurements(rows: list[dict[str, Any]], name: str, wanted: str | None) -> list[dict]:
    def called(text: str) -> list[dict[str, Any]]:
        """A repeated name has been numbered, as in 'lysozyme (2)'."""
        spellings = [(row["name"], re.sub(r" \(\d+\)$", "", row["name"])) for row in rows]
        return [
            r
            for r, own in zip(rows, spellings, strict=True)
            if well_key(text) in map(well_key, own)
        ]

    known = listed([row["name"] for row in rows])
    if wanted:
        parts = [wanted] if called(wanted) else re.split(r"\s*[,;]\s*", wanted)
        if absent := [part for part in parts if not called(part)]:
            raise InputError(f"it has no measurement {absent[0]!r}. It has: {known}.")
        return [row for part in parts for row in called(part)]
    radii = [row["dls_radius_nm"] for row in rows if row["dls_radius_nm"]]
    agree = not radii or np.ptp(radii) <= _RADIUS_AGREEMENT * np.median(radii)
    if found := called(name) or (rows if agree else []):
        return found
    raise InputError(
        f"its {len(rows)} measurements are not one sample's replicates, and none is called "
        f"{name!r}. Name this sample's in a column 'DLS sample'. It has: {known}."
    )


def dls(analyse: Analyse, name: str, options: dict[str, Any]) -> Reading:
    """Replicates give their medians, since dust spoils single readings."""
    result = analyse(**{option: value for option, value in options.items() if option != "sample"})
    rows = _measurements(result.samples, name, options.get("sample"))
    values: dict[str, float | None] = {}
    for variable in _DLS:
        found = [row[variable] for row in rows if row[variable] is not None]
        values[variable] = float(np.median(found)) if found else None
    scores = sorted(row["dls_sc"] for row in rows if row["dls_sc"] is not None)
    values["dls_sc"] = scores[(len(scores) - 1) // 2] if scores else None
    return Reading(values, {}, list(result.warnings))


READERS = {"dsf": dsf, "sec": sec, "dls": dls}
