"""Finding the table of samples among a file's sheets, titles and notes."""

import re
from collections.abc import Collection, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.io.samples.titles import SOURCES, UNITS, Title, key, read_title
from jaxsed.io.samples.variables import VARIABLES
from jaxsed.io.sheets import Book, Sheet

_HEADER_WITHIN, _WIDEST = 40, 300
_SUMMARY = re.compile(r"(total|sum|mean|average|median|sd|stdev|std|count)\W*", re.IGNORECASE)
_NO_UNIT = re.compile(r"score|ratio|fraction|a\.?u\.?|[01] ?(-|to) ?[1-6]", re.IGNORECASE)
EXAMPLE = (
    "Give a row of titles such as 'name, MW, R30, Yld_S' or 'name, sequence, DSF file, wells', "
    "then a row for each sample."
)


class Line(NamedTuple):
    where: str  # for messages
    cells: list[Any]
    text: list[str]


class Layout(NamedTuple):
    titles: list[Title]
    lines: list[Line]
    warnings: list[str]


class _Header(NamedTuple):
    weight: int
    row: int
    titles: list[Title]
    sheet: Sheet
    axis: str


def _headers(sheet: Sheet, axis: str, own: Collection[str]) -> Iterator[_Header]:
    for row in range(min(len(sheet.rows), _HEADER_WITHIN)):
        cells = sheet.text(row)[:_WIDEST]
        titles = [
            read_title(cell, own) if cell[:1].isalpha() or cell[:1] in "#%" else Title(cell, "")
            for cell in cells
        ]
        names = {title.name for title in titles} - {""}
        if useful := names & {*VARIABLES, *SOURCES, *own}:
            yield _Header(len(names) + len(useful), row, titles, sheet, axis)


def _header(sheet: Sheet, own: Collection[str]) -> _Header | None:
    """The row that names the most; or the column, where each sample has a column instead."""
    found = list(_headers(sheet, "row", own))
    if len(sheet.rows) <= _WIDEST:
        turned = Sheet(
            sheet.label, sheet.name, lambda: list(zip_longest(*sheet.rows, fillvalue=""))
        )
        found += _headers(turned, "column", own)
    return max(found, key=lambda header: header.weight, default=None)


def _with_units(titles: list[Title], cells: list[str]) -> list[Title] | None:
    """The titles, if this row holds nothing but their units."""
    units = [
        key(cell) in UNITS or _NO_UNIT.fullmatch(cell.strip("()[] "))
        for cell, title in zip(cells, titles, strict=False)
        if title.name in VARIABLES and cell.strip("-()[] ")
    ]
    if not units or not all(units):
        return None
    given = [UNITS.get(key(cell), "") for cell in cells] + [""] * len(titles)
    return [t._replace(unit=t.unit or unit) for t, unit in zip(titles, given, strict=False)]


def _is_remark(text: list[str], after_gap: bool) -> bool:
    filled = [cell for cell in text if cell]
    if re.match(r"#(?!\d|[A-Z/0]+[!?]?$)", filled[0]):
        return True
    return len(filled) == 1 and bool(text[0]) and len(filled[0].split()) > (1 if after_gap else 3)


def _body(header: _Header, label: str) -> Layout:
    sheet, titles = header.sheet, header.titles
    lines, warnings, after_gap = [], [], False
    for row in range(header.row + 1, len(sheet.rows)):
        text, where = sheet.text(row), f"{label}, {header.axis} {row + 1}"
        if not any(cell.strip("`-=_*: ") for cell in text):
            after_gap = True
            continue
        if not lines and (united := _with_units(titles, text)):
            titles = united
        elif _is_remark(text, after_gap) or _SUMMARY.fullmatch(next(filter(None, text))):
            warnings.append(f"{where} is not a sample: {next(filter(None, text))[:40]!r}.")
        elif any(cell.isdigit() for cell in text[len(sheet.rows[header.row]) :]):
            raise InputError(
                f"{where} has more cells than there are titles. If its numbers have decimal "
                "commas, save the sheet with semicolons or as a workbook."
            )
        elif text != sheet.text(header.row):
            padding = [""] * (len(titles) - len(text))
            lines.append(Line(where, [*sheet.rows[row], *padding], text + padding))
            after_gap = False
    return Layout(titles, lines, warnings)


def find_table(book: Book, name: str | None, own: Collection[str]) -> Layout:
    """``name`` picks a sheet, and ``own`` holds the keys of the user's own variables."""
    sheets = [s for s in book.sheets if name is None or key(s.name) == key(name)]
    if not sheets:
        known = ", ".join(sheet.name for sheet in book.sheets) or "none, as it is text"
        raise InputError(f"{book.label} has no sheet called {name!r}. Its sheets: {known}.")
    headers = [header for sheet in sheets if (header := _header(sheet, own))]
    if not headers:
        raise InputError(f"{book.label} has no column that a sample sheet would have. {EXAMPLE}")
    tables = {header.sheet.name: _body(header, book.label) for header in headers}
    tables = {sheet: table for sheet, table in tables.items() if table.lines}
    if not tables:
        raise InputError(f"{book.label} has titles but no samples. Add a row for each sample.")
    if len(tables) > 1:
        raise InputError(
            f"{book.label} lists samples on several sheets: {', '.join(tables)}. "
            "Choose one with --sheet."
        )
    return next(iter(tables.values()))
