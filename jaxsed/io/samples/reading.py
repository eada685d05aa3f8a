"""A sample sheet from delimited text, a workbook, a FASTA file or a table in memory."""

import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io import fasta
from jaxsed.io.checksums import checksum
from jaxsed.io.samples import values
from jaxsed.io.samples.layout import EXAMPLE, Layout, find_table
from jaxsed.io.samples.titles import OPTIONS, ROLES, SOURCES, Title, key
from jaxsed.io.samples.variables import VARIABLES
from jaxsed.io.sheets import Book, Sheet, read_sheets

MOST_SAMPLES = 100_000


class Sample(NamedTuple):
    name: str
    where: str  # for messages
    values: dict[str, float]
    #: by the names in `titles.SOURCES` and `titles.OPTIONS`
    sources: dict[str, str]
    text: list[str]


class SampleSheet(NamedTuple):
    samples: list[Sample]
    titles: list[Title]
    warnings: list[str]
    label: str
    checksums: dict[str, str]
    folder: Path  # that its file names start from

    def column(self, role: str, title: str | None = None) -> int | None:
        """The column with this title or, without one, that plays a role of `titles.ROLES`."""
        if title is None:
            return _role(self.titles, role)
        for index, own in enumerate(self.titles):
            if key(own.text) == key(title):
                return index
        known = ", ".join(own.text for own in self.titles if own.text)
        raise InputError(f"{self.label} has no column {title!r}. Its columns: {known}.")

    def unused(self, *used: int | None) -> list[str]:
        """A warning about the columns that nothing reads."""
        used = (*used, _name_column(self.titles))
        left = [
            t.text for i, t in enumerate(self.titles) if t.text and not t.name and i not in used
        ]
        return [f"Columns not used: {', '.join(left)}."] if left else []


def _role(titles: list[Title], role: str) -> int | None:
    names = [title.name for title in titles]
    return next((names.index(name) for name in ROLES[role] if name in names), None)


def _name_column(titles: list[Title]) -> int | None:
    found = _role(titles, "name")
    return 0 if found is None and not titles[0].name else found


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return "" if values.is_missing(cell) or str(cell) == "<NA>" else cell


def _in_memory(table: Any) -> list[list[Any]]:
    """Rows under their titles, from a DataFrame, a mapping of columns or a list of mappings."""
    if hasattr(table, "to_dict"):
        numbered = table.index.name is None and table.index.dtype.kind == "i"
        table = (table if numbered else table.reset_index()).to_dict("records")
    if isinstance(table, Mapping):
        columns = [[cell] if np.ndim(cell) == 0 else list(cell) for cell in table.values()]
        if len(set(map(len, columns))) > 1:
            raise InputError("The table's columns differ in length. Fill the gaps with None.")
        table = [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]
    if not isinstance(table, list | tuple) or not all(isinstance(row, Mapping) for row in table):
        raise InputError("Give a path, a DataFrame, a mapping of columns or a list of mappings.")
    titles = list(dict.fromkeys(title for row in table for title in row))
    return [titles, *([_plain(row.get(title)) for title in titles] for row in table)]


def _open(table: Any) -> tuple[Book, Path]:
    if not isinstance(table, str | os.PathLike):
        rows = _in_memory(table)
        return Book("The table", "", [Sheet("The table", "", lambda: rows)]), Path()
    file = Path(table)
    if not fasta.is_fasta(file):
        return read_sheets(file), file.parent
    records = [("name", "sequence"), *fasta.read_sequences(file)]
    return Book(file.name, checksum(file), [Sheet(file.name, "", lambda: records)]), file.parent


def _check_titles(titles: list[Title], label: str, used: Collection[str]) -> None:
    seen: dict[str, str] = {}
    for title in titles:
        if title.name in seen and title.name in used:
            raise InputError(
                f"{label}: the columns {seen[title.name]!r} and {title.text!r} mean the same. "
                "Remove or rename one."
            )
        seen[title.name] = title.text


def _values(table: Layout, label: str, names: Collection[str]) -> list[dict[str, float]]:
    columns = [(index, title) for index, title in enumerate(table.titles) if title.name in names]
    cells = [[values.split_unit(line.cells[i], t) for i, t in columns] for line in table.lines]
    numbers = Sheet(label, "", lambda: [[cell for cell, _ in row] for row in cells]).numbers
    found: list[dict[str, float]] = [{} for _ in table.lines]
    for place, (index, title) in enumerate(columns):
        usual = values.column_unit(title, numbers[[not row[place][1] for row in cells], place])
        for line, row, value, own in zip(table.lines, cells, numbers[:, place], found, strict=True):
            cell, unit = row[place]
            try:
                if cell != "" and math.isnan(value):
                    raise ValueError(
                        f"{line.text[index][:40]!r} is not a number. Correct it, or leave it empty"
                    )
                if cell != "":
                    own[title.name] = values.convert(title.name, float(value), unit or usual)
            except ValueError as error:
                raise InputError(f"{line.where}, under {title.text!r}: {error}.") from None
    return found


def read_samples(table: Any, sheet: str | None = None, own: Collection[str] = ()) -> SampleSheet:
    """``own`` holds the keys of columns to read as variables besides the paper's."""
    book, folder = _open(table)
    found = find_table(book, sheet, own)
    if len(found.lines) > MOST_SAMPLES:
        raise InputError(f"{book.label} has over {MOST_SAMPLES:,} samples. {EXAMPLE}")
    _check_titles(found.titles, book.label, {*VARIABLES, *SOURCES, *OPTIONS, *own})
    named = _name_column(found.titles)
    samples = []
    for line, numbers in zip(
        found.lines, _values(found, book.label, {*VARIABLES, *own}), strict=True
    ):
        sources = {
            title.name: cell
            for title, cell in zip(found.titles, line.text, strict=False)
            if (title.name in SOURCES or title.name in OPTIONS)
            and (not values.is_missing(cell) or (title.name, key(cell)) == ("sequence.tag", "none"))
        }
        name = (named is not None and line.text[named]) or f"sample {len(samples) + 1}"
        samples.append(Sample(name, line.where, numbers, sources, line.text))
    label, checksums = (
        (book.label, {book.label: book.checksum}) if book.checksum else (book.label, {})
    )
    return SampleSheet(samples, found.titles, found.warnings, label, checksums, folder)


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """``count`` is its samples."""
    sheet = read_samples(path)
    read = [title.name for title in sheet.titles if title.name]
    if len(read) < 2:  # one title, such as R1, could belong to any table
        raise InputError(f"{sheet.label} is not clearly a sample sheet. {EXAMPLE}")
    return {
        "kind": "samples",
        "count": len(sheet.samples),
        "groups": [{"columns": ", ".join(read)}],
    }
