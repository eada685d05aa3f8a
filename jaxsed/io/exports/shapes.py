"""The shapes in which curves stand side by side. Each turns a sheet into traces."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.exports import slips
from jaxsed.io.sheets import Sheet

FEWEST_POINTS = 8
_DEEPEST_HEADER, _LONGEST_HEADING = 8, 40
WELL = r"([A-Z]{1,2})0*([1-9]\d?)"


class Trace(NamedTuple):
    name: str
    x: NDArray
    y: NDArray  # NaN where a reading is missing
    x_title: str = ""
    sample: str = ""
    channel: str = ""
    unit: str = ""
    #: for a column of marks, such as fractions, the text at each x
    labels: tuple[str, ...] = ()
    #: what to say of a cell in it that should be a number, and is not
    slip: str = ""


def search(pattern: str, text: str) -> re.Match | None:
    return re.search(pattern, text, re.IGNORECASE)


def lines(sheet: Sheet, start: int, stop: int) -> list[str]:
    """Rows as text, with a tab between cells whatever the file has there."""
    rows = (sheet.text(row) for row in range(max(start, 0), stop))
    return [line for cells in rows if (line := "\t".join(filter(None, cells[:40]))[:500])]


def columns_titled(titles: list[str], pattern: str) -> list[int]:
    return [column for column, title in enumerate(titles) if search(pattern, title)]


def _holds_units(sheet: Sheet, row: int, found: dict[int, list[int]]) -> bool:
    """Whether it lies just below a header that is as wide, so that "ml" is no new title."""
    if found.get(row - 1) != found[row]:
        return False
    above, own = (sum(map(bool, sheet.titles[each])) for each in (row - 1, row))
    return above >= own


def headers(sheet: Sheet, pattern: str) -> Iterator[tuple[int, list[int], int]]:
    """Each row with such titles, their columns, and the row where its table has to end."""
    found = [(row, columns_titled(titles, pattern)) for row, titles in sheet.titles.items()]
    found = [(row, columns) for row, columns in found if columns]
    above = dict(found)
    found = [(row, columns) for row, columns in found if not _holds_units(sheet, row, above)]
    for (row, columns), (stop, _) in pairwise([*found, (len(sheet.rows), [])]):
        yield row, columns, stop


def _data_rows(sheet: Sheet, column: int, start: int, stop: int) -> NDArray:
    """A remark does not end a table, unless the positions start again after it."""
    rows = start + np.flatnonzero(~np.isnan(sheet.numbers[start:stop, column]))
    x = sheet.numbers[rows, column]
    for gap in np.flatnonzero((np.diff(rows) > 1) & (np.diff(x) * np.sign(x[1:] - x[:1]) <= 0)):
        if any(row in sheet.titles for row in range(rows[gap] + 1, rows[gap + 1])):
            return rows[: gap + 1]
    return rows


class _Place(NamedTuple):
    sheet: Sheet
    header: int
    x: int
    y: int
    heading: list[str]  # the lines above the header, nearest first


class Pick(NamedTuple):
    """Where a column's name, or the like, stands: the group of ``pattern`` in some text."""

    #: "sheet", "heading", "legend" (the line of the heading that starts with the column's title),
    #: or a number of rows below the header, where an empty cell gives way to that of x
    source: int | str
    pattern: str = r"(.+)"

    def read(self, place: _Place) -> str:
        sheet = place.sheet
        if isinstance(self.source, int):
            row = place.header + self.source
            texts = [sheet.cell(row, place.y) or sheet.cell(row, place.x)]
        elif self.source == "legend":
            start = sheet.cell(place.header, place.y) + "\t"
            texts = [line for line in place.heading if line.startswith(start)]
        else:
            texts = [sheet.name] if self.source == "sheet" else place.heading
        found = next(filter(None, (search(self.pattern, text[:200]) for text in texts)), None)
        return " ".join(found[1].split()) if found else ""


class Columns(NamedTuple):
    """A curve per column, against the nearest column of positions on its left.

    This covers one shared axis, x and y in pairs, and blocks side by side or one below another.
    """

    x: str  # the title of a column of positions, or of a block whose columns have none
    name: Pick | None = None  # by default, the column's own title
    sample: Pick | None = None
    channel: Pick | None = None
    unit: Pick | None = None
    scale: Pick | None = None
    skip: str = r"deriv"
    #: in a block without titles: which of its columns of numbers is x, and which are signals
    untitled: tuple[int, slice] | None = None

    def traces(self, sheet: Sheet) -> Iterator[Trace]:
        end = 0
        for header, axes, stop in headers(sheet, self.x):
            heading = lines(sheet, max(end, header - _LONGEST_HEADING), header + 1)[::-1]
            for x, signals in self._groups(sheet, header, axes, stop):
                rows = _data_rows(sheet, x, header + 1, stop)
                if len(rows) and len(lines(sheet, header, rows[0])) <= _DEEPEST_HEADER:
                    end = int(rows[-1]) + 1
                    yield from self.read(_Place(sheet, header, x, x, heading), signals, rows)

    def _groups(
        self, sheet: Sheet, header: int, axes: list[int], stop: int
    ) -> list[tuple[int, list[int]]]:
        if self.untitled:
            known = ~np.isnan(sheet.numbers[header + 1 : min(stop, header + 1 + FEWEST_POINTS)])
            filled = np.flatnonzero(2 * known.sum(axis=0) > FEWEST_POINTS).tolist()
            x, signals = self.untitled
            return [(filled[x], filled[signals])] if len(filled) > 1 else []
        width = sheet.numbers.shape[1]
        if len(axes) == 1 and not any(sheet.text(header)[axes[0] + 1 :]) and axes[0]:
            return [(axes[0], list(range(axes[0])))]
        return [(x, list(range(x + 1, end))) for x, end in pairwise([*axes, width])]

    def read(self, block: _Place, signals: list[int], rows: NDArray) -> Iterator[Trace]:
        sheet = block.sheet
        x, x_title = sheet.numbers[rows, block.x], sheet.cell(block.header, block.x)
        for column in signals:
            place, title = block._replace(y=column), sheet.cell(block.header, column)
            name, sample, channel, unit, scale = (
                pick.read(place) if pick else ""
                for pick in (self.name, self.sample, self.channel, self.unit, self.scale)
            )
            name, y = name or title, sheet.numbers[rows, column]
            if search(self.skip, title) or search(self.skip, name):
                continue
            trace = Trace(name, x, y * _factor(scale), x_title, sample, channel, unit)
            if search("fraction", name):
                yield trace._replace(labels=tuple(sheet.cell(row, column) for row in rows))
            elif len(x) >= FEWEST_POINTS and (
                np.isfinite(y).any() or _failed(title, sheet.cell(rows[0], column))
            ):
                slip = slips.in_column(sheet, rows, block.x, column, name, header=block.header)
                yield trace._replace(slip=slip)


def _failed(title: str, first: str) -> bool:
    """Whether a column without numbers is a curve that failed, rather than remarks."""
    return bool(
        title and (search(rf"^({WELL}|\d+)$", title) or search(r"^(\W*|#.*|n/?an?)$", first))
    )


def _factor(text: str) -> float:
    found = re.fullmatch(r"\d+([.,]\d+)?([eE][-+]?\d{1,2})?", text)
    return float(text.replace(",", ".")) if found else 1.0


def _counts_rows(pair: NDArray) -> bool:
    """Whether the first column only numbers the rows, and the second rises steadily."""
    index, after = pair[np.isfinite(pair).all(axis=1)].T
    if len(index) < FEWEST_POINTS or index[0] not in (0, 1) or (np.diff(index) != 1).any():
        return False
    return bool(
        np.quantile(np.diff(after), 0.05) >= 0
        and after[-1] > after[0]
        and (np.diff(after) > 0).mean() > 0.3
    )


class Bare(NamedTuple):
    """`Columns` whose positions have no known title, and are the first column of numbers."""

    columns: Columns

    def traces(self, sheet: Sheet) -> Iterator[Trace]:
        known = ~np.isnan(sheet.numbers)
        counts = known.sum(axis=0)
        filled = np.flatnonzero(2 * counts > max(counts.max(), FEWEST_POINTS))
        if len(filled) < 2:
            return
        counted = len(filled) > 2 and _counts_rows(sheet.numbers[:, filled[:2]])
        filled = filled[int(counted) :]
        x = int(filled[0])
        start = int(np.argmax(known[:, x] & known[:, x + 1 :].any(axis=1)))
        above = [row for row in sheet.titles if row < start and sheet.cell(row, int(filled[1]))]
        mistyped = re.match(r"[-+.]?\d", sheet.cell(start - 1, x)) and known[start - 1, filled[1]]
        above = [row for row in above if not (mistyped and row == start - 1)]
        place = _Place(sheet, max(above, default=-1), x, x, lines(sheet, 0, start)[::-1])
        rows = _data_rows(sheet, x, start, len(known))
        yield from self.columns.read(place, list(range(x + 1, known.shape[1])), rows)


class Turned(NamedTuple):
    """`Columns` on their side: a row of positions, then a row per curve."""

    columns: Columns

    def traces(self, sheet: Sheet) -> Iterator[Trace]:
        firsts = (titles[0] for titles in sheet.titles.values())
        if sheet.numbers.shape[1] > FEWEST_POINTS and any(
            search(self.columns.x, t) for t in firsts
        ):
            yield from self.columns.traces(sheet.transposed())


def first_titled(titles: list[str], patterns: tuple[str, ...]) -> int | None:
    """The column of the first pattern that any title matches."""
    return next((found[0] for p in patterns if (found := columns_titled(titles, p))), None)
