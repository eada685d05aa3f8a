"""Recognising an export: which assay it is of, and which curves it holds."""

import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.exports import unicorn
from jaxsed.io.exports.layouts import LAYOUTS, SKIPPED_SHEETS, Layout
from jaxsed.io.exports.records import Measurement, Records
from jaxsed.io.exports.shapes import FEWEST_POINTS, Bare, Trace, search
from jaxsed.io.exports.tidying import tidied
from jaxsed.io.sheets import MOST_BYTES, Book, Sheet, parse_sheets
from jaxsed.io.text import read_bytes

#: What an assay's export is called, and what a plain table of it needs.
ASSAYS = {
    "dsf": ("melting curves", "a column titled Temperature and a column per well"),
    "sec": ("chromatograms", "a column of volume or time and a column per detector"),
    "dls": ("light-scattering measurements", "a column of delays and a column per correlogram"),
}
_BINARY = {
    b"\x11\x47\x11\x47": "a binary UNICORN result. In UNICORN, export its curves as text",
    b"SQLite format 3": "a database. In the instrument's software, export the records as text",
}
_MOST_TITLES = 2000


class Export(NamedTuple):
    book: Book
    layout: Layout
    traces: list[Trace]
    records: list[Measurement]

    @property
    def slips(self) -> list[str]:
        """The first, if there is any."""
        return [f"{self.book.label}: {trace.slip}" for trace in self.traces if trace.slip][:1]


def _in_celsius(trace: Trace) -> Trace:
    if search(r"\Wf\W*$", trace.x_title):
        return trace._replace(x=(trace.x - 32) / 1.8)
    kelvin = len(trace.x) and trace.x.min() > 250
    return trace._replace(x=trace.x - 273.15) if kelvin else trace


def _is_melt(trace: Trace, layout: Layout) -> bool:
    x = _in_celsius(trace).x
    low, high = np.quantile(x, [0.01, 0.99])
    ramp = max(np.argmax(x), len(x) - np.argmin(x[::-1]), len(x) - np.argmax(x)) >= FEWEST_POINTS
    return bool(
        ramp
        and high - low >= 8
        and high < 160
        and (x.min() > 1 if layout.unlabelled else low > -30)
    )


def _is_correlogram(trace: Trace, layout: Layout) -> bool:
    """Delays over several decades, and a signal of the order of 1 that does not rise."""
    x, y = trace.x[trace.x > 0], trace.y[np.isfinite(trace.y)]
    if len(x) < FEWEST_POINTS or len(y) < FEWEST_POINTS or np.median(np.diff(x)) <= 0:
        return False
    early, late = np.median(y[: len(y) // 4]), np.median(y[-len(y) // 4 :])
    uneven = np.ptp(x) > 5 * len(x) * np.quantile(np.diff(x), 0.25)
    falls = early - late > 0.5 * np.ptp(np.quantile(y, [0.05, 0.95])) and early > y[len(y) // 2]
    if isinstance(layout.shape, Bare) and not layout.unlabelled:
        # Neither a title nor the user says so, and a scattering curve must not pass.
        steps = np.diff(np.log(x))
        return bool(
            falls
            and early < 2.2
            and steps.min() > 0
            and np.median(steps) > 0.03
            and x[-1] > 1e4 * x[0]
        )
    return bool(x.max() > 30 * x.min() and abs(early) < 3 and (uneven or falls))


def _is_elution(trace: Trace, _: Layout) -> bool:
    return bool(np.mean(np.diff(trace.x) >= 0) > 0.9 and np.ptp(trace.x) > 0)


_PLAUSIBLE: dict[str, Callable[[Trace, Layout], bool]] = {
    "dsf": _is_melt,
    "sec": _is_elution,
    "dls": _is_correlogram,
}


def worded_lines(sheet: Sheet) -> list[str]:
    rows = list(sheet.titles.values())[:_MOST_TITLES]
    return ["\t".join(filter(None, cells[:40])) for cells in rows]


def _joined(traces: list[Trace]) -> list[Trace]:
    """A curve that goes on under a repeated header is one curve."""
    whole: list[Trace] = []
    places: dict[tuple[str, str], int] = {}
    for trace in traces:
        place = places.get(key := (trace.name, trace.channel))
        if place is not None and len(trace.x) and trace.x[0] > whole[place].x.max(initial=0):
            old = whole[place]
            x, y = np.append(old.x, trace.x), np.append(old.y, trace.y)
            whole[place] = old._replace(x=x, y=y, slip=old.slip or trace.slip)
        else:
            places[key] = len(whole)
            whole.append(trace)
    return whole


def distinct(names: list[str], unnamed: str) -> list[str]:
    seen: Counter[str] = Counter()
    found = []
    for number, given in enumerate(names, 1):
        seen[name := given or f"{unnamed} {number}"] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def _attempt(book: Book, sheets: list[tuple[Sheet, str]], layout: Layout) -> Export | None:
    marker = re.compile(layout.marker, re.IGNORECASE | re.MULTILINE)
    traces, records = [], []
    for sheet in (sheet for sheet, words in sheets if marker.search(words)):
        if isinstance(layout.shape, Records):
            records += layout.shape.measurements(sheet)
            continue
        found = _joined(list(layout.shape.traces(sheet)))
        curves = [trace for trace in found if len(trace.x) >= FEWEST_POINTS and not trace.labels]
        if any(_PLAUSIBLE[layout.assay](trace, layout) for trace in curves[:50]):
            traces += map(_in_celsius, found) if layout.assay == "dsf" else found
    return Export(book, layout, traces, records) if traces or records else None


def recognise(book: Book, assay: str | None) -> Export | None:
    """A table that does not say what it is can only be of ``assay``."""
    kept = (sheet for sheet in book.sheets if not search(SKIPPED_SHEETS, sheet.name))
    sheets = [(sheet, "\n".join(worded_lines(sheet))) for sheet in kept if sheet.rows]
    layouts = (layout for layout in LAYOUTS if not layout.unlabelled or layout.assay == assay)
    return next(filter(None, (_attempt(book, sheets, layout) for layout in layouts)), None)


def open_book(path: str | os.PathLike) -> Book:
    raw, label = read_bytes(path, MOST_BYTES), Path(path).name
    for start, what in _BINARY.items():
        if raw.startswith(start):
            raise InputError(f"{label} is {what}.")
    book = unicorn.read(raw, label) or parse_sheets(raw, label)
    return book._replace(checksum=checksum(path), sheets=list(map(tidied, book.sheets)))


def wrong_assay(label: str, found: str, wanted: str) -> InputError:
    return InputError(
        f"{label} holds {ASSAYS[found][0]}, not {ASSAYS[wanted][0]}. Use jaxsed assay {found}."
    )


def read_export(book: Book, assay: str) -> Export:
    export = recognise(book, assay)
    if export is None:
        holds, needs = ASSAYS[assay]
        raise InputError(
            f"{book.label} holds no {holds}. Give the instrument's export of the raw data, "
            f"or a table with {needs} and at least {FEWEST_POINTS} rows."
        )
    if export.layout.assay != assay:
        raise wrong_assay(book.label, export.layout.assay, assay)
    if export.slips:
        raise InputError(export.slips[0])
    return export


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def choose_channel(label: str, channels: list[str], wanted: str) -> str:
    """The one of that name or, failing that, the first that starts with it or holds it."""
    key = _key(wanted)
    tests = (str.__eq__, str.startswith, str.__contains__)
    matches = (name for test in tests for name in channels if key and test(_key(name), key))
    if (found := next(matches, None)) is None:
        listed = ", ".join(filter(None, channels[:20])) or "only one, without a name"
        raise InputError(f"{label} has no channel {wanted!r}. It has: {listed}.")
    return found
