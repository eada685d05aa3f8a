"""Cells that stand where a reading should, and are neither a number nor a mark for none."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.numerals import read_number
from jaxsed.io.sheets import Sheet

#: What instruments print for a reading that they could not take
_NO_READING = re.compile(
    r"[\W_]*(n\.? ?[ad]\.?|over(flow|load|range)?|ovrflw|under(flow|range)?|sat(urated)?|err(or)?"
    r"|undetermined|undefined|invalid|missing|no data|∞)?[\W_]*",
    re.IGNORECASE,
)
#: Digits without a word, or a decimal with a few
_ALMOST_NUMBER = re.compile(
    r"(?!.*[^\W\d_]{3})\S{0,3}\d.{0,30}|[^#\d]{1,12}\d+[.,]\d+\D{0,12}|\d+[.,]\d+\D{1,12}"
)


def is_slip(cell: str) -> bool:
    """For a cell that gave no finite number."""
    try:
        return math.isfinite(read_number(cell))  # with the other decimal mark, or out of range
    except ValueError:
        return not _NO_READING.fullmatch(cell[:40])


def _message(cell: str, where: str) -> str:
    return f"{cell[:30]!r}, {where}, is not a number. Correct it, or leave the cell empty."


def _first(cells: Iterable[str], places: Iterable[str]) -> str:
    return next((_message(c, at) for c, at in zip(cells, places, strict=True) if is_slip(c)), "")


def among_readings(name: str, x: NDArray, y: NDArray, cells: list[str]) -> str:
    """The first slip of a curve, or "". ``cells`` are those where ``y`` is NaN.

    A column with more words than numbers holds remarks.
    """
    if not cells or sum(map(is_slip, cells)) >= len(y) - len(cells):
        return ""
    return _first(cells, (f"in {name or 'a curve'} at {at:g}" for at in x[np.isnan(y)]))


def in_column(sheet: Sheet, rows: NDArray, x: int, y: int, name: str, *, header: int) -> str:
    """The first slip in a curve's readings, or in its positions in and next to its ``rows``."""
    numbers = sheet.numbers
    gaps = rows[np.isnan(numbers[rows, y])].tolist()
    cells = [sheet.cell(row, y) for row in gaps]
    if found := among_readings(name, numbers[rows, x], numbers[rows, y], cells):
        return found
    start, stop = max(int(rows[0]) - 1, header + 1), int(rows[-1]) + 2
    unplaced = start + np.flatnonzero(
        np.isnan(numbers[start:stop, x]) & ~np.isnan(numbers[start:stop, y])
    )
    cells = [c for row in unplaced.tolist() if _ALMOST_NUMBER.fullmatch(c := sheet.cell(row, x))]
    return _first(cells, ["among the positions"] * len(cells))


def in_cells(sheet: Sheet, rows: Iterable[int], columns: Iterable[int], where: str) -> str:
    """The first cell with digits that is no number. Words there are remarks, as Multimodal is."""
    columns = list(columns)
    gaps = ((row, c) for row in rows for c in columns if np.isnan(sheet.numbers[row, c]))
    cells = [cell for gap in gaps if _ALMOST_NUMBER.fullmatch(cell := sheet.cell(*gap))]
    return _first(cells, [where] * len(cells))
