"""Means over the wells of each sample, and shifts against a reference."""

import math
import statistics
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.assays.series import listed
from jaxsed.io.exports.melts import well_key

type Row = dict[str, Any]


def is_called(curve: Row, name: str) -> bool:
    own = (well_key(curve[key]) for key in ("name", "well", "sample") if curve[key])
    return well_key(name) in own


def average(curves: list[Row]) -> Row:
    """Over those with a transition. Saturated and faint ones count only if there are no others."""
    valid = [curve for curve in curves if curve["tm"] is not None]
    valid = [curve for curve in valid if {"saturated", "faint"}.isdisjoint(curve["flags"])] or valid
    row: Row = {"n": len(valid)}
    for name in ("tm", "tw", "r30", "rmt", "tm_fit"):
        values = [curve[name] for curve in valid if curve[name] is not None]
        row[name] = statistics.fmean(values) if values else None
        if name == "tm":
            row["tm_sd"] = statistics.stdev(values) if len(values) > 1 else None
    return row


def groups(curves: list[Row]) -> list[Row]:
    members: dict[str, list[Row]] = {}
    for curve in curves:
        if curve["sample"]:
            members.setdefault(curve["sample"], []).append(curve)
    return [
        {"name": name, "wells": [curve["name"] for curve in own]}
        | average(own)
        | {"delta_tm": None, "delta_tm_error": None}
        for name, own in members.items()
    ]


def named(curves: list[Row], name: str, option: str) -> list[Row]:
    if not (found := [curve for curve in curves if is_called(curve, name)]):
        known = list(dict.fromkeys(curve["sample"] or curve["name"] for curve in curves))
        raise InputError(
            f"{option}: no well or sample is called {name!r}. There are {listed(known)}."
        )
    return found


def shift(rows: list[Row], reference: Row) -> None:
    """The error is that of the difference of two means, where both have replicates."""
    for row in rows:
        if row["tm"] is not None:
            row["delta_tm"] = row["tm"] - reference["tm"]
            if row.get("tm_sd") is not None and reference["tm_sd"] is not None:
                errors = (each["tm_sd"] / math.sqrt(each["n"]) for each in (row, reference))
                row["delta_tm_error"] = math.hypot(*errors)
