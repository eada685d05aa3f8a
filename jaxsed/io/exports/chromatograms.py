"""One detector's trace of a chromatography run."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.exports.reading import Export, choose_channel, distinct
from jaxsed.io.exports.shapes import FEWEST_POINTS, Trace, search
from jaxsed.io.numerals import LARGEST

#: The default trace is the first whose name and unit match, tried in this order.
_PREFERRED = (r"(?<!\d)280(?!\d)", r"uv|\bm?au\b|absorb", "")
_UNITS = {"ml": r"ml\b|_volume", "min": r"min|_time", "cv": r"\bcv\b", "s": r"\b(s|sec\w*)\b"}
GRADIENT = r"(conc ?b|_conc|gradient \w+|^%b)$"


class Run(NamedTuple):
    position: NDArray  # rising
    signal: NDArray
    channel: str
    channels: list[str]
    position_unit: str
    signal_unit: str
    warnings: list[str]


def _title(trace: Trace) -> str:
    unit = " nm" if trace.channel.isdecimal() else ""
    return f"{trace.name} ({trace.channel}{unit})" if trace.channel else trace.name


def _has_gradient(trace: Trace) -> bool:
    return bool(np.ptp(trace.y[np.isfinite(trace.y)]) > 10)


def detectors(export: Export) -> list[Trace]:
    curves = (t for t in export.traces if not t.labels and np.isfinite(t.y).sum() >= FEWEST_POINTS)
    return [trace for trace in curves if not search(GRADIENT, trace.name)]


def select_trace(export: Export, wanted: str | None) -> Run:
    label, traces = export.book.label, detectors(export)
    if not traces:
        raise InputError(f"{label} has no detector's trace. Export the run with its UV curve.")
    names = distinct(list(map(_title, traces)), "trace")
    warnings = []
    if wanted is not None:
        number = names.index(choose_channel(label, names, wanted))
    else:
        live = [n for n, trace in enumerate(traces) if np.nanmax(trace.y) > np.nanmin(trace.y)]
        matches = (n for p in _PREFERRED for n in live if search(p, f"{names[n]} {traces[n].unit}"))
        number = next(matches, 0)
        if len(live) > 1 and not search(_PREFERRED[0], names[number]):
            warnings.append(f"Of {len(traces)} traces, {names[number]} was fitted. See --channel.")
    mixers = (t for t in export.traces if search(GRADIENT, t.name) and np.isfinite(t.y).any())
    if any(map(_has_gradient, mixers)):
        warnings.append("The buffer changes during this run, so it is probably not size exclusion.")
    trace = traces[number]
    known = np.abs(trace.y) < LARGEST
    x, place = np.unique(trace.x[known], return_inverse=True)
    if len(x) < FEWEST_POINTS:
        raise InputError(f"{label}: {names[number]} has too few positions. Export it against time.")
    y = np.bincount(place, trace.y[known]) / np.bincount(place)
    units = (unit for unit, pattern in _UNITS.items() if search(pattern, trace.x_title))
    unit = export.layout.x_unit or next(units, "")
    return Run(x, y, names[number], names, unit, trace.unit, warnings)
