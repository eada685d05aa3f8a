"""Rows of numbers in a scan file, as the instrument writes them or a spreadsheet saves them."""

import math
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError

_PADDING = ' \t\xa0,;"'
_SEPARATOR = re.compile(r"\s*[,;]\s*| *\t *| +")
_STARTS_WITH_NUMBER = re.compile(r'[\s,;"]*[-+]?[.,]?\d[-+\d.,eE]*(?:[\s;"]|,|$)')
_INNER_COMMA = re.compile(r"(?<=\d),(?=\d)")
_OTHER_SEPARATOR = re.compile(r'\d[ \t;]+[-+\d]|"')
# How spreadsheets, Fortran and the Windows C library print a missing value.
_MISSING = re.compile(r"|n/?a|null|none|[-*?]+|#.*|[-+]?(1\.#.*|nan\(.*\))", re.IGNORECASE)
_DIGITS = re.compile(r"[-+]?\d*(?:[.,](\d*))?(?:[eE][-+]?(\d*))?$")


def read_columns(
    lines: list[str], *, path: str, first_line: int, ended: bool
) -> tuple[NDArray, bool]:
    """A table of two or more columns, and whether a last row was dropped as cut off.

    Missing values are NaN. ``ended`` says that a line end follows the last of the ``lines``.
    """
    cut = not ended and _is_cut(lines)
    if cut:
        lines = lines[:-1]
    if lines and lines[0].strip():
        try:
            table = np.loadtxt(lines, ndmin=2, comments=None)
        except ValueError:
            pass
        else:
            if table.shape[1] > 1:
                return table, cut
    return _read_untidy(lines, path, first_line), cut


def _is_cut(lines: list[str]) -> bool:
    """Whether the last row lacks fields or digits that all of the rows before it have."""

    def shape(line: str) -> tuple[int, int, int]:
        fields = re.split(r'[\s;"]+' if "." not in line else r'[\s;",]+', line.strip(_PADDING))
        digits = _DIGITS.match(fields[-1])
        decimals, exponent = digits.groups("") if digits else ("", "")
        return len(fields), len(decimals), len(exponent)

    rows = [line for line in lines[-30:] if _STARTS_WITH_NUMBER.match(line)]
    if not rows or rows[-1] != lines[-1]:
        return False
    *before, last = map(shape, rows)
    if last[0] < 2 or rows[-1].rstrip()[-1] in "eE+-":
        return True
    return any(
        len(set(usual)) == 1 and size < usual[0] for size, *usual in zip(last, *before, strict=True)
    )


def _read_untidy(lines: list[str], path: str, first_line: int) -> NDArray:
    numeric = [index for index, line in enumerate(lines) if _STARTS_WITH_NUMBER.match(line)]
    if not numeric:
        return np.empty((0, 2))
    # Column titles come before the first row of numbers, and remarks after the last.
    start, body = numeric[0], lines[numeric[0] : numeric[-1] + 1]
    decimal_comma = not any(re.search(r"(?<!1)\.|\.(?!#)", line) for line in body)
    rows = []
    for number, line in enumerate(body, first_line + start):
        if line.strip(_PADDING) and not line.lstrip().startswith("#"):
            try:
                rows.append(_numbers(line, decimal_comma))
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number}: {error}. Correct the line, or use the file as the "
                    "instrument wrote it."
                ) from None
    width = Counter(map(len, rows)).most_common(1)[0][0]
    table = np.array([(row + [math.nan] * width)[:width] for row in rows])
    if width < 2:
        raise InputError(
            f"{path} has one column, where a scan has a radius and a reading in each row. "
            "Use the file as the instrument wrote it."
        )
    return table


def _numbers(line: str, decimal_comma: bool) -> list[float]:
    bare = line.strip(_PADDING)
    if decimal_comma:
        line = _INNER_COMMA.sub(".", line)
    elif _INNER_COMMA.search(bare) and _OTHER_SEPARATOR.search(bare):
        raise ValueError(f"the commas in {bare[:60]!r} may mark decimals, thousands or columns")
    line = line.replace('"', "").replace("\xa0", " ").replace("\N{MINUS SIGN}", "-")
    fields = _SEPARATOR.split(line.lstrip(_PADDING).rstrip())
    while len(fields) > 2 and not fields[-1]:
        fields.pop()
    return [_number(field) for field in fields]


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        if _MISSING.fullmatch(field):
            return math.nan
        raise ValueError(f"{field[:30]!r} is not a number") from None
