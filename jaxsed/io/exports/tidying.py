"""Undoing what a spreadsheet or a typist did to an export, before its layout is looked for."""

import re
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.numerals import unit_of
from jaxsed.io.sheets import Sheet
from jaxsed.io.workbooks import Rows

_WIDEST = 16_384  # as in Excel
#: Under such a title, "10 min" is a name.
_NAMING = re.compile(
    r"sample|name|item|well|\bid\b|label|content|note|comment|channel|filter|condition|measurement",
    re.IGNORECASE,
)


def _is_empty(row: Any) -> bool:
    return all(cell == "" for cell in row)


def _single_spaced(rows: Rows) -> Rows:
    """A file whose line ends were converted twice has an empty row after each."""
    doubled = len(rows) > 4 and not _is_empty(rows[0]) and all(map(_is_empty, rows[1::2]))
    return rows[::2] if doubled else rows


def _lift_unit(rows: list[Any], column: int) -> None:
    """Moves the one unit that the cells of a column share into its title."""
    cells = {k: unit_of(row[column]) for k, row in enumerate(rows) if column < len(row)}
    measured = {k: found for k, found in cells.items() if found}
    units = {unit for _, unit in measured.values()}
    above = [k for k in cells if k < min(measured) and rows[k][column] != ""]
    if len(units) > 1 or not above or 2 * len(measured) < len(cells) - min(measured) - 1:
        return
    title, unit = str(rows[above[-1]][column]), units.pop()
    if _NAMING.search(title) and not re.search("temp", title, re.IGNORECASE):
        return
    stated = unit.lower() in re.findall(r"%|°?[\w.]+", title.lower()) or title.endswith((")", "]"))
    if re.search(r"temp|time|delay|lag|vol|diam|radius", title, re.IGNORECASE) and not stated:
        measured[above[-1]] = f"{title} ({unit})", ""
    for k, (text, _) in measured.items():
        rows[k] = [*rows[k][:column], text, *rows[k][column + 1 :]]


def _rows(sheet: Sheet) -> Rows:
    rows = list(_single_spaced(sheet.rows))
    if max(map(len, rows), default=0) > _WIDEST:
        raise InputError(f"{sheet.label} has over {_WIDEST:,} columns. Export less at once.")
    probes = rows[len(rows) // 2 :: len(rows) // 6 + 1]
    for column in sorted({k for row in probes for k, cell in enumerate(row) if unit_of(cell)}):
        _lift_unit(rows, column)
    return rows


def tidied(sheet: Sheet) -> Sheet:
    return Sheet(sheet.label, sheet.name, lambda: _rows(sheet))
