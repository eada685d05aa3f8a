"""The collected fractions, and which of them were pooled."""

from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.assays.elution.windows import Peak, Window
from jaxsed.assays.series import listed
from jaxsed.io.exports.shapes import Trace
from jaxsed.settings.assays import Sec


def fractions(traces: list[Trace]) -> list[dict[str, Any]]:
    """Each lasts until the next mark. The last, if nothing ends it, is as long as the others."""
    marks = next((trace for trace in traces if len(trace.labels) > 1), None)
    if marks is None:
        return []
    names = [label.strip('"') for label in marks.labels]
    # A table with a row per reading names the fraction in every row.
    starts = [n for n, name in enumerate(names) if n == 0 or name != names[n - 1]]
    x = marks.x[starts]
    if len(x) < 2:
        return []
    ends = np.append(x[1:], x[-1] + np.median(np.diff(x)))
    return [
        {"name": names[start], "low": float(low), "high": float(high)}
        for start, low, high in zip(starts, x, ends, strict=True)
        if high > low and names[start].lower() not in ("", "waste", "frac", "out-waste")
    ]


def _labelled(collected: list[dict[str, Any]], label: str) -> dict[str, Any]:
    if found := [one for one in collected if one["name"].lower() == label.lower()]:
        return found[0]
    has = listed([one["name"] for one in collected]) or "none; give --pool instead"
    raise InputError(f"--fractions: the file has no fraction {label!r}. It has {has}.")


def pool(collected: list[dict[str, Any]], main: Peak, settings: Sec) -> tuple[Window, str]:
    """Its limits, and where they come from."""
    if settings.pool:
        return settings.pool, "given"
    if settings.fractions:
        chosen, origin = [_labelled(collected, label) for label in settings.fractions], "given"
    else:
        middles = [(one["low"] + one["high"]) / 2 for one in collected]
        chosen = [
            one
            for one, middle in zip(collected, middles, strict=True)
            if main.left <= middle <= main.right or one["low"] <= main.apex < one["high"]
        ]
        origin = "assumed: the top half of the main peak"
    if not chosen:
        return (main.left, main.right), origin
    first, *_, last = sorted(chosen * 2, key=lambda one: one["low"])
    return (first["low"], last["high"]), f"fractions {first['name']} to {last['name']}, {origin}"
