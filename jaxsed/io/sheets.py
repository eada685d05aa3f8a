"""Delimited text or a workbook as grids of cells, each read both as text and as a number."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.delimited import check_cells, split_text
from jaxsed.io.numerals import LARGEST, decimal_mark, number_reader, plain_numerals
from jaxsed.io.text import decode, read_bytes
from jaxsed.io.workbooks import MOST_CELLS, STARTS, Rows, read_workbook

MOST_BYTES = 2**27
_METADATA_ROWS = 100


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def _as_text(cell: Any) -> str:
    return (f"{cell:.15g}" if isinstance(cell, float) else str(cell)).strip()


class Sheet:
    """Rows are counted from 0, empty ones included. A sheet is loaded when it is first used."""

    def __init__(self, label: str, name: str, load: Callable[[], Rows]) -> None:
        self.label, self.name, self._load = label, name, load

    @cached_property
    def rows(self) -> Rows:
        rows = self._load()
        check_cells(len(rows) * max(map(len, rows), default=0), MOST_CELLS, self.label)
        return rows

    @cached_property
    def numbers(self) -> NDArray:
        """[row, column]; NaN where a cell is no finite number."""
        cells = list(chain.from_iterable(self.rows))
        lengths = np.array([len(row) for row in self.rows], int)
        grid = np.full((len(lengths), lengths.max(initial=1)), np.nan)
        read = number_reader(decimal_mark(cells, self.label))
        grid[np.arange(grid.shape[1]) < lengths[:, None]] = np.fromiter(map(read, cells), float)
        return np.where(np.abs(grid) < LARGEST, grid, np.nan)

    @cached_property
    def titles(self) -> dict[int, list[str]]:
        """The rows that could head a table: those with words, bar the body of a long table."""
        known = ~np.isnan(self.numbers)
        new = (known != np.roll(known, 1, axis=0)).any(axis=1) | ~known.any(axis=1)
        new[:_METADATA_ROWS] = True
        rows = np.flatnonzero(new).tolist()
        worded = (r for r in rows if any(self.cell(r, int(c)) for c in np.flatnonzero(~known[r])))
        return {row: [_plain(cell[:200]) for cell in self.text(row)] for row in worded}

    def text(self, row: int) -> list[str]:
        """The cells of a row, stripped. A row beyond the sheet has none."""
        return list(map(_as_text, self.rows[row])) if 0 <= row < len(self.rows) else []

    def cell(self, row: int, column: int) -> str:
        inside = 0 <= row < len(self.rows) and column < len(self.rows[row])
        return _as_text(self.rows[row][column]) if inside else ""

    def transposed(self) -> "Sheet":
        width = self.numbers.shape[1]
        padded = ([*row, *[""] * (width - len(row))] for row in self.rows)
        return Sheet(self.label, self.name, lambda: list(zip(*padded, strict=True)))


class Book(NamedTuple):
    label: str
    checksum: str  # of its file, if it has one
    sheets: list[Sheet]


def parse_sheets(raw: bytes, label: str) -> Book:
    if not raw.strip():
        raise InputError(f"{label} is empty. Export it again.")
    if raw.startswith(STARTS):
        loaders = read_workbook(raw, label)
    else:
        loaders = {"": partial(split_text, decode(raw, label), label, MOST_CELLS)}
    return Book(label, "", [Sheet(label, name, load) for name, load in loaders.items()])


def read_sheets(path: str | os.PathLike) -> Book:
    """Every sheet of a workbook, or the one of a text file, whatever the file is called."""
    book = parse_sheets(read_bytes(path, MOST_BYTES), Path(path).name)
    return book._replace(checksum=checksum(path))


def read_table_text(path: str | os.PathLike, most: int, remedy: str = "") -> str:
    """A text file or, with tabs between its cells, a workbook's one sheet of numbers."""
    raw = read_bytes(path, most, remedy)
    if not raw.startswith(STARTS):
        return plain_numerals(decode(raw, str(path)))
    sheets = [sheet for sheet in parse_sheets(raw, str(path)).sheets if sheet.rows]
    # A cover or a sheet of notes has hardly a number.
    sheets = [sheet for sheet in sheets if np.isfinite(sheet.numbers).sum() > 3] or sheets[:1]
    if len(sheets) != 1:
        raise InputError(
            f"{path} has {len(sheets)} sheets of numbers. Save the one to use as a file of its own."
        )
    rows = map(sheets[0].text, range(len(sheets[0].rows)))
    lines = ("\t".join(re.sub(r"[\t\r\n]", " ", cell) for cell in row) + "\n" for row in rows)
    return plain_numerals("".join(lines))
