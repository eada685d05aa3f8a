"""The shapes in which curves follow one another down a sheet, rather than across it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.exports import slips
from jaxsed.io.exports.shapes import (
    FEWEST_POINTS,
    WELL,
    Trace,
    columns_titled,
    first_titled,
    headers,
    search,
)
from jaxsed.io.sheets import Sheet


class Long(NamedTuple):
    """A row per reading. Each field lists the titles of its column, the best first."""

    x: str
    y: tuple[str, ...]
    name: tuple[str, ...]
    sample: tuple[str, ...] = ()
    channel: tuple[str, ...] = ()

    def traces(self, sheet: Sheet) -> Iterator[Trace]:
        for header, (x, *_), stop in headers(sheet, self.x):
            titles = sheet.titles[header]
            y, *keys = (first_titled(titles, patterns) for patterns in self[1:])
            if y is None or keys[0] is None:
                continue
            # The next section of the same export has other columns.
            sections = (r for r, cells in sheet.titles.items() if cells[0].startswith("["))
            stop = min([stop, *(row for row in sections if row > header)])
            rows = header + 1 + np.flatnonzero(~np.isnan(sheet.numbers[header + 1 : stop, x]))
            words = [
                [sheet.cell(row, key) for row in rows.tolist()]
                if key is not None
                else [""] * len(rows)
                for key in keys
            ]
            curves: dict[tuple[str, ...], list[int]] = {}
            for row, key in zip(rows.tolist(), zip(*words, strict=True), strict=True):
                curves.setdefault(key, []).append(row)
            if max(map(len, curves.values()), default=0) >= FEWEST_POINTS:
                for (name, sample, channel), own in curves.items():
                    if len(own) == 1 and not search(WELL, name):
                        continue  # a row of totals
                    at, signal = sheet.numbers[own, x], sheet.numbers[own, y]
                    slip = slips.in_column(sheet, np.array(own), x, y, name, header=header)
                    yield Trace(name, at, signal, titles[x], sample, channel, slip=slip)


class Rows(NamedTuple):
    """A row per curve, in one block for the positions and another for the signal."""

    x: str  # a title at the top of each block
    y: str

    def _block(self, sheet: Sheet, pattern: str) -> dict[str, tuple[NDArray, str]]:
        """Each well's numbers, and its slip."""
        for header, _, _ in headers(sheet, pattern):
            header += sheet.cell(header, 0).startswith("[")
            titles = sheet.text(header)
            first = min(columns_titled(titles, "reading"), default=1)
            label = first_titled(titles, ("well (location|position)",)) or 0
            found = {}
            for row in range(header + 1, len(sheet.rows)):
                if not np.isnan(sheet.numbers[row, 0]):
                    name, columns = sheet.cell(row, label), range(first, len(sheet.rows[row]))
                    slip = slips.in_cells(sheet, [row], columns, f"in {name}")
                    found[name] = sheet.numbers[row, first:], slip
                elif sheet.cell(row, 0):
                    break
            return found
        return {}

    def traces(self, sheet: Sheet) -> Iterator[Trace]:
        positions, signals = self._block(sheet, self.x), self._block(sheet, self.y)
        for name, (x, slip) in positions.items() if signals else ():
            (y, other), known = signals.get(name, (np.nan * x, "")), ~np.isnan(x)
            yield Trace(name, x[known], y[: len(x)][known], slip=slip or other)


class Serial(NamedTuple):
    """One column that holds each channel in turn. Header lines give a value per channel."""

    points: str
    rate: str  # points per second
    scale: str
    unit: str

    def traces(self, sheet: Sheet) -> Iterator[Trace]:
        rows = [next((row for row, _, _ in headers(sheet, key)), None) for key in self]
        if None in rows:
            return
        counts, rates, scales = (sheet.numbers[row, 1:] for row in rows[:3])
        # A reading's time is its place, so one that is missing has to keep it.
        first = int(np.argmax(~np.isnan(sheet.numbers[:, 0])))
        filled = [row for row in range(first, len(sheet.rows)) if sheet.cell(row, 0)]
        slip = slips.in_cells(sheet, [max(first - 1, 0), *filled], [0], "among the readings")
        signal = sheet.numbers[filled, 0]
        for channel in np.flatnonzero((counts > 0) & (rates > 0)).tolist():
            y, signal = np.split(signal, [int(min(counts[channel], len(signal)))])
            unit = sheet.cell(rows[3] or 0, channel + 1)
            x = np.arange(len(y)) / rates[channel] / 60
            if len(y) >= FEWEST_POINTS:
                name = f"Channel {channel + 1}"
                yield Trace(name, x, y * scales[channel], "min", unit=unit, slip=slip)
