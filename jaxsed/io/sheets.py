"""Delimited text or a workbook as grids of cells, each read both as text and as a number."""

import csv
import hashlib
import io
import math
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.text import decode, read_bytes

MOST_BYTES = 2**27
_MOST_CELLS, _METADATA_ROWS = 20_000_000, 100
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_QUOTED = re.compile(r'"[^"]*"')
_WORDS = re.compile(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?')
_SPACED_DECIMAL_COMMAS = re.compile(r"\s*[-+]?\d+(,[-+\deE]+)?( +[-+]?\d+(,[-+\deE]+)?)+\s*")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"
_GROUP_MARKS = "' \xa0\u202f\u2019"

Rows = Sequence[Sequence[Any]]


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def _could_group(mark: str) -> re.Pattern:
    return re.compile(_GROUPED.format(mark))


def _decimal_mark(cells: list[Any], label: str) -> str:
    """By the numbers that can be read in only one way."""
    sample = [cell.strip() for cell in cells[:: len(cells) // 5000 | 1] if isinstance(cell, str)]
    votes, doubtful = {}, {}
    for mark, other in (".,", ",."):
        decimal = re.compile(rf"[-+]?[\d{other}{_GROUP_MARKS}]*[{mark}]\d+([eE][-+]?\d+)?")
        found = list(filter(decimal.fullmatch, sample))
        doubtful[mark] = list(filter(_could_group(mark).fullmatch, found))
        votes[mark] = len(found) - len(doubtful[mark])
    # 998 beside 1.002 suggests thousands.
    near = (cell for cell in doubtful["."] if cell.startswith("1.0"))
    mixed = any(near) and any(re.fullmatch(r"9\d\d", cell) for cell in sample)
    if (doubtful[","] or mixed) and not any(votes.values()):
        raise InputError(
            f"{label}: the mark in {(doubtful[','] or doubtful['.'])[0]!r} may stand for decimals "
            "or thousands. Save the file with decimal points and without thousands separators."
        )
    return "," if votes[","] > votes["."] else "."


def _number_reader(mark: str) -> Callable[[Any], float]:
    other = ",."[mark == ","]
    grouped = re.compile(_GROUPED.format(other + _GROUP_MARKS) + rf"([{mark}]\d*)?")
    plain = str.maketrans({mark: "."} | dict.fromkeys(other + _GROUP_MARKS))

    def untidy(cell: Any) -> float:
        if not isinstance(cell, str):
            return cell if type(cell) in (int, float) else math.nan
        cell = _plain(cell).strip().replace("\N{MINUS SIGN}", "-")
        try:
            return float(
                cell.translate(plain) if grouped.fullmatch(cell) else cell.replace(mark, ".")
            )
        except ValueError:
            return math.nan

    def tidy(cell: Any) -> float:
        if cell == "":
            return math.nan
        try:
            return math.nan if type(cell) is str and "_" in cell else float(cell)
        except (TypeError, ValueError):
            return untidy(cell)

    return tidy if mark == "." else untidy


def _as_text(cell: Any) -> str:
    return (f"{cell:.15g}" if isinstance(cell, float) else str(cell)).strip()


class Sheet:
    """Rows are counted from 0, empty ones included. A sheet is loaded when it is first used."""

    def __init__(self, label: str, name: str, load: Callable[[], Rows]) -> None:
        self.label, self.name, self._load = label, name, load

    @cached_property
    def rows(self) -> Rows:
        rows = self._load()
        if len(rows) * max(map(len, rows), default=0) > _MOST_CELLS:
            raise InputError(f"{self.label} has over {_MOST_CELLS:,} cells. Export less at once.")
        return rows

    @cached_property
    def numbers(self) -> NDArray:
        """[row, column]; NaN where a cell is no finite number."""
        cells = list(chain.from_iterable(self.rows))
        lengths = np.array([len(row) for row in self.rows], int)
        grid = np.full((len(lengths), lengths.max(initial=1)), np.nan)
        read = _number_reader(_decimal_mark(cells, self.label))
        grid[np.arange(grid.shape[1]) < lengths[:, None]] = np.fromiter(map(read, cells), float)
        return np.where(np.isfinite(grid), grid, np.nan)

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
    checksum: str
    sheets: list[Sheet]


def _delimiter(lines: list[str]) -> str:
    """The first that most lines have; a blank for columns that are set apart by spaces."""
    sample = [_QUOTED.sub("q", line) for line in lines[:: len(lines) // 400 + 1] if line.strip()]
    for mark in "\t;|,":
        if 2 * sum(mark in line for line in sample) > len(sample):
            spaced = sum(bool(_SPACED_DECIMAL_COMMAS.fullmatch(line)) for line in sample)
            return " " if mark == "," and 2 * spaced > len(sample) else mark
    if 2 * sum(bool(re.search(r"\d +[-+.]?\d", line)) for line in sample) > len(sample):
        return " "
    return max(",\t;", key=lambda mark: sum(mark in line for line in lines[:100]))


def _words(line: str) -> list[str]:
    if not re.search(r"[^-+.,\deE\s]", line):
        return line.split()
    wide = re.split(r"\s{2,}|\t", line.strip())
    return [word.strip('"') for word in (wide if len(wide) > 1 else _WORDS.findall(line))]


def split_text(text: str, label: str) -> Rows:
    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff"))
    if (mark := _delimiter(lines)) == " ":
        return list(map(_words, lines))
    if '"' not in text:
        return [line.split(mark) for line in lines]
    # A quote that never closes would swallow the rest of the file.
    whole = sum(line.count('"') % 2 for line in lines) % 2 == 0
    reader = partial(csv.reader, delimiter=mark, skipinitialspace=True)
    try:
        if whole:
            return list(reader(line + "\n" for line in lines))
        return [next(reader([line]), []) for line in lines]
    except csv.Error as error:
        raise InputError(f"{label} is not a table: {error}. Check that it is whole.") from None


def check_unpacked_size(raw: bytes, label: str) -> None:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > 8 * MOST_BYTES:
            raise InputError(f"{label} unpacks to over 1 GiB. Check that it is the right file.")


def _workbook(raw: bytes, label: str) -> list[Sheet]:
    import warnings
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook

    def guarded(read: Callable[[], Any]) -> Any:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                return read()
        except (CalamineError, zipfile.BadZipFile, OSError):
            raise InputError(
                f"{label} is not a readable workbook. Export it again, or save it as CSV."
            ) from None

    if raw.startswith(b"PK"):
        guarded(lambda: check_unpacked_size(raw, label))
    book = guarded(lambda: CalamineWorkbook.from_filelike(io.BytesIO(raw)))

    def load(name: str) -> Rows:
        return guarded(lambda: book.get_sheet_by_name(name).to_python())

    return [Sheet(label, name, partial(load, name)) for name in book.sheet_names]


def parse_sheets(raw: bytes, label: str) -> Book:
    if not raw.strip():
        raise InputError(f"{label} is empty. Export it again.")
    if raw.startswith(_WORKBOOKS):
        sheets = _workbook(raw, label)
    else:
        sheets = [Sheet(label, "", partial(split_text, decode(raw, label), label))]
    return Book(label, hashlib.sha256(raw).hexdigest(), sheets)


def read_sheets(path: str | os.PathLike) -> Book:
    """Every sheet of a workbook, or the one of a text file, whatever the file is called."""
    return parse_sheets(read_bytes(path, MOST_BYTES), Path(path).name)
