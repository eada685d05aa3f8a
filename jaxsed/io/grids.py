"""A table of numbers in text, with whatever titles, labels and notes stand around them.

No row of numbers is passed over in silence: one that cannot be read whole is refused.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.delimited import find_delimiter, split_line
from jaxsed.io.numerals import decimal_mark, read_number, unit_of

MOST_LINES = 2**24
_SAMPLE = 200
_COMMENT = re.compile(r'[\s"]*(?:#(?![A-Z/0]+[!?]|N/A)|%|//|```)')
_REMARK = re.compile(r'(?<=\d)\s+#(?![A-Z/0]+[!?]|N/A)[^"]*$')
_BLANK = re.compile(r'[\s,;|"]*')
_HAS_NUMBER = re.compile(r'(?:^|[\s,;|"])[-+(]?[.,]?\d|(?i:\bnan\b)')
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}(?!\S)")
_LONE_DECIMAL = re.compile(r"\s*(?:[^\s,]+ +)?[-+]?\d++(?:,\d++(?:[eE][-+]?\d+)?)?\s*")
_SUMMARY = re.compile(r"(total|sum|mean|average)\W*", re.IGNORECASE)
#: A decimal with brackets or the like is a faulty number, and not a name.
_FAULTY = re.compile(r"\W*\d*[.,]\d+\W*")
#: The titles of a column that only says which row this is.
ROW_TITLE = re.compile(
    r"|#|no?\.?|id|index|idx|row|frame|unnamed: 0|names?|labels?|res(id|idue)?([ _]?n\w*)?",
    re.IGNORECASE,
)


class Grid(NamedTuple):
    values: NDArray  # in two dimensions; NaN where one is missing
    titles: list[str]  # of those columns, if they have any
    labels: list[str]  # of the rows: the first column of text
    comments: str  # the lines before the first row
    warnings: list[str]


def counts_rows(column: NDArray) -> bool:
    """Whether it is 0, 1, 2, ... or 1, 2, 3, ..."""
    return bool(len(column) and column[0] in (0, 1) and (np.diff(column) == 1).all())


def _likely_rows(sample: list[str]) -> list[str]:
    """The lines with a number, but for a few that also have several words."""
    numeric = [line for line in sample if _HAS_NUMBER.search(line)]
    terse = [line for line in numeric if len(_WORD.findall(line)) < 2]
    return terse if 2 * len(terse) >= len(numeric) else numeric


def _delimiter(sample: list[str], rows: list[str], path: str) -> str:
    mark = find_delimiter(rows)
    if 2 * sum(mark in row for row in rows) <= len(rows):
        return " "
    if mark == "\t" and any(re.search(r"\.\d+ +[-+]?\d+\.", row) for row in rows):
        return " "  # its tabs only line things up
    if mark != "," or not all(map(_LONE_DECIMAL.fullmatch, rows)):
        return mark
    titles = sample[: sample.index(rows[0])][-1:]
    if any("," in line for line in titles):
        return mark
    decimal = any(re.search(r"\S\s+\S|,0\d|\d[eE]", row) for row in rows)
    if decimal or all(row.lstrip(" -").startswith("0") for row in rows):
        return " "
    raise InputError(
        f"{path}: {rows[0].strip()[:30]!r} may be one number or two. Write decimals with a point, "
        "or add a line of titles such as x,y."
    )


class _Table:
    """Which columns hold numbers and how they are written, going by a sample of the lines."""

    def __init__(self, lines: list[str], path: str) -> None:
        self.path, self.width, self.decimal = path, 0, "."
        spread = lines[_SAMPLE :: len(lines) // _SAMPLE + 1]
        sample = [line for line in lines[:_SAMPLE] + spread if _has_cells(line)]
        sample = sample[::-1][:: min(sum(map(len, sample)) // 2**17 + 1, len(sample) // 8 + 1)][
            ::-1
        ]
        numeric = _likely_rows(sample)
        self.mark = _delimiter(sample, numeric, path)
        rows = [row for row in map(self.cells, numeric) if any(map(self._is_number, row))]
        if not rows:
            raise InputError(f"{path} holds no rows of numbers. Check that it is the right file.")
        self.width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
        columns = list(zip(*(row for row in rows if len(row) == self.width), strict=True))
        cells = list(chain.from_iterable(columns))
        if self.mark in " ,":  # not from a spreadsheet that groups by points, so 998 is no hint
            cells = [cell for cell in cells if not cell.isdigit()]
        self.decimal = decimal_mark(cells, path)
        self.units = [_common_unit(column) for column in columns]
        filled = [k for k, column in enumerate(columns) if any(column)]
        self.numeric, self.text = [], []
        for k in range(filled[0], filled[-1] + 1):
            words = sum(not (self._is_number(c) or _FAULTY.fullmatch(c)) for c in columns[k] if c)
            (self.text if 2 * words > sum(map(bool, columns[k])) else self.numeric).append(k)
        if not self.numeric:
            raise InputError(f"{path} holds no column of numbers. Check that it is the right file.")
        self.spare = [k for k in range(self.width) if not filled[0] <= k <= filled[-1]]

    def cells(self, line: str) -> list[str]:
        line = _REMARK.sub("", line) if "#" in line else line
        if self.mark == " " and '"' not in line:
            return line.split()
        cells = split_line(line, self.mark, self.path)
        if self.mark == "\t" and len(cells) != self.width == len(line.split()):
            return line.split()
        return cells

    def _is_number(self, cell: str) -> bool:
        with suppress(ValueError):
            return bool(cell) and (read_number(cell.replace(",", ".")) is not None)
        return bool(unit_of(cell))

    def number(self, row: list[str], column: int) -> float:
        cell = row[column] if column < len(row) else ""
        if self.units[column] and (found := unit_of(cell)) and found[1] == self.units[column]:
            cell = found[0]
        if ",."[self.decimal == ","] in cell and "#" not in cell and self._is_number(cell):
            raise ValueError(f"the mark in {cell[:30]!r} may be for decimals or for thousands")
        return read_number(cell.replace(",", "."))

    def numbers(self, row: list[str]) -> NDArray | list[float]:
        if len(row) == self.width and not self.spare:
            own = [row[k] for k in self.numeric]
            if self.decimal == "." and "_" not in "".join(own):
                with suppress(ValueError):
                    return np.array(own, float)
        spare = [row[k] for k in self.spare if k < len(row)] + row[self.width :]
        if any(map(self._is_number, spare)) or (self.mark == " " and len(row) != self.width):
            raise ValueError(f"it has {len(row)} fields, where most lines have {self.width}")
        return [self.number(row, k) for k in self.numeric]

    def is_row(self, row: list[str]) -> bool:
        """Whether a line at either end was meant as a row of the table, and not as a remark."""
        own = [row[k] for k in self.numeric if k < len(row) and row[k]]
        words = [cell for cell in own if not self._is_number(cell)]
        if 2 * len(row) <= self.width or not any(re.search(r"[\d#a-zA-Z]", cell) for cell in own):
            return False
        if words and not re.search(r"\d", "".join(own)):
            return False
        if words and not any(re.search(r"\d[.,]\d", cell) for cell in own):
            return len(row) == self.width and 2 * len(words) <= len(own) and own[0] != words[0]
        if len(row) != self.width:
            return not words and 2 * len(own) > len(self.numeric)
        return not words or (
            len(words) == 1 and (own[0] != words[0] or bool(re.search(r"\d[.,]\d", own[0])))
        )

    def is_header(self, row: list[str], following: list[list[str]]) -> bool:
        """Whether numbers are titles: they count the columns, or stand beside the labels' title."""
        own = [row[k] for k in self.numeric if k < len(row) and row[k]]
        if not following or len(row) != self.width:
            return False
        if self.text and self.text[0] < self.numeric[0]:
            if ROW_TITLE.fullmatch(row[self.text[0]]) and len(row[self.text[0]]) != 1:
                return True
        elif not row[0] and [after[0] for after in following] in (["0", "1"], ["1", "2"]):
            return True
        decimals = all(
            re.search("[.,]", after[k]) for after in following for k in self.numeric[-1:]
        )
        counted = own in ([str(k + first) for k in range(len(own))] for first in (0, 1))
        return (
            counted and decimals and (len(own) > 3 or (self.mark == "," and own[:2] == ["0", "1"]))
        )


def _has_cells(line: str) -> bool:
    return not (_BLANK.fullmatch(line) or _COMMENT.match(line))


def _common_unit(column: tuple[str, ...]) -> str:
    return next((found[1] for found in map(unit_of, column[-3:]) if found), "")


def _rows(table: _Table, lines: list[str], places: range) -> Iterator[tuple[int, list[str]]]:
    return ((k, table.cells(lines[k])) for k in places if _has_cells(lines[k]))


def _first_row(table: _Table, lines: list[str]) -> int:
    rows = (pair for pair in _rows(table, lines, range(len(lines))) if table.is_row(pair[1]))
    if not (found := list(islice(rows, 12))):
        raise InputError(f"{table.path} holds no rows of numbers. Check that it is the right file.")
    # Lines such as "Run,12" may stand above an empty line and the titles.
    for (before, _), (after, _) in pairwise(found[:-1]):
        between = lines[before + 1 : after]
        titled = between and _has_cells(between[-1]) and between[-1] not in lines[:before]
        if titled and table.text and not all(map(_has_cells, between)):
            return after
    following = [row for _, row in found[1:3] if len(row) == table.width]
    return found[table.is_header(found[0][1], following)][0]


def _last_row(table: _Table, lines: list[str], first: int) -> int:
    for place, row in _rows(table, lines, range(len(lines) - 1, first, -1)):
        if table.is_row(row) and not any(map(_SUMMARY.fullmatch, row[:2])):
            return place
    return first


def _titles(table: _Table, above: list[str]) -> list[str]:
    """A row of units or of group names is joined to the titles."""
    rows: list[list[str]] = []
    for line in [line for line in above if not _BLANK.fullmatch(line)][:-4:-1]:
        row = split_line(line.lstrip("#% "), table.mark, table.path)
        if not rows and len(row) == table.width - 1 > 1 and not _COMMENT.match(line):
            row = ["", *row]  # R gives the row names no title
        if len(row) != table.width or (rows and sum(map(bool, row)) < 2):
            break
        rows.insert(0, row)
    return [" ".join(filter(None, parts)) for parts in zip(*rows, strict=True)]


def _at_once(table: _Table, body: list[str]) -> tuple[NDArray, list[str]]:
    """Raises ValueError unless every line is a plain row."""
    mark, labels, used = table.mark.strip(" ") or None, [], None
    if any('"' in line or (table.decimal == "," and "." in line) for line in body):
        raise ValueError
    if mark is None and table.text == [0]:
        labels, body = map(list, zip(*(line.split(None, 1) for line in body), strict=True))
    elif table.text or table.spare:
        used = table.numeric
        if (
            table.spare
            or any(line.count(table.mark) != table.width - 1 for line in body)
            or not mark
        ):
            raise ValueError
        labels = [line.split(mark, table.text[0] + 1)[table.text[0]].strip() for line in body]
    rows = (line.replace(",", ".") for line in body) if table.decimal == "," else body
    if (mark, table.decimal) == (",", ",") or any(map(_COMMENT.match, labels)):
        raise ValueError
    values = np.loadtxt(rows, ndmin=2, comments=None, delimiter=mark, usecols=used)
    if values.shape[1] != len(table.numeric):
        raise ValueError
    return values, labels


def _body(table: _Table, lines: list[str], first: int, last: int) -> tuple[NDArray, list[str]]:
    repeated = set(lines[max(first - 3, 0) : first]) - {""}
    if repeated.isdisjoint(body := lines[first : last + 1]):
        with suppress(ValueError):
            return _at_once(table, body)
    values, labels, count = np.empty((last + 1 - first, len(table.numeric))), [], 0
    for place, row in _rows(table, lines, range(first, last + 1)):
        if lines[place] not in repeated:
            try:
                values[count] = table.numbers(row)
            except ValueError as error:
                raise InputError(f"{table.path}, line {place + 1}: {error}. Correct it.") from None
            labels += [row[k] if k < len(row) else "" for k in table.text[:1]]
            count += 1
    return values[:count], labels


def read_grid(text: str, path: str) -> Grid:
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path} is over the limit of {MOST_LINES:,} lines. Save it as .npy.")
    lines = text.split("\n")
    table = _Table(lines, path)
    if len(lines) * table.width > 2 * len(text) + 2**20:
        raise InputError(f"{path} has mostly empty or short lines. Give a table of numbers.")
    first = _first_row(table, lines)
    values, labels = _body(table, lines, first, _last_row(table, lines, first))
    titles = _titles(table, lines[:first])
    doubtful = 0 < len(titles) < 4 and all(map(str.isdigit, titles))
    unused = [repr(titles[k][:40]) if titles else str(k + 1) for k in table.text[1:][:8]]
    return Grid(
        values,
        [titles[k] for k in table.numeric] if titles else [],
        labels,
        "\n".join(lines[:first]),
        [f"Columns of text in {path} were not used: {', '.join(unused)}."] * bool(unused)
        + [f"The first row of {path}, {','.join(titles)}, was taken for titles."] * doubtful,
    )
