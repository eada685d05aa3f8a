"""Rows of numbers in a scan file, as the instrument writes them or a spreadsheet saves them."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.numerals import read_number

_PADDING = ' \t\xa0,;"'
_SEPARATOR = re.compile(r"\s*[,;]\s*| *\t *| +")
_STARTS_WITH_NUMBER = re.compile(r'[\s,;"]*[-+]?[.,]?\d[-+\d.,eE]*(?:[\s;"]|,|$)')
_DELIMITED = re.compile(r" *[^\s,;]+ *[\t,;](?!\d+ )")
_INNER_COMMA = re.compile(r"(?<=\d),(?=\d)")
_OTHER_SEPARATOR = re.compile(r'\d[ \t;]+[-+\d]|"')
_DIGITS = re.compile(r"[-+]?\d*(?:[.,](\d*))?(?:[eE][-+]?(\d*))?$")
_ALIGNED_ROW = re.compile(rb"( +\d{1,4}\.\d{1,9}(E \d{1,4})?){2,3} *\r?\n")
_ALIGNED_NUMBER = re.compile(rb" (\d+)\.(\d+)(?:E (\d+))?")
_TO_LAYOUT = bytes.maketrans(b"123456789+-e", b"000000000  E")
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all exact in float64


def read_columns(text: str, *, path: str, first_line: int) -> tuple[NDArray, bool]:
    """A table of two or more columns, and whether a last row was dropped as cut off.

    Missing values are NaN. ``first_line`` is the number that messages give the first line.
    """
    if (table := _read_aligned(text.encode())) is not None:
        return table, False
    lines = text.splitlines()
    cut = not text.endswith(("\r", "\n")) and _is_cut(lines)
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


def _read_aligned(raw: bytes) -> NDArray | None:
    """The instrument's own rows, which all have each digit in the same place; otherwise None.

    Arithmetic on those places is much faster than parsing. It gives the same floats, since each
    is one exact integer divided by another.
    """
    layouts = raw.translate(_TO_LAYOUT)
    row = _ALIGNED_ROW.match(layouts)
    if not row or layouts != row[0] * (len(raw) // row.end()):
        return None
    places = np.frombuffer(raw, np.uint8).reshape(-1, row.end()).T

    def integer(*spans: tuple[int, int]) -> NDArray:
        digits = np.concatenate([places[start:end] for start, end in spans]) - ord("0")
        size = _POWERS_OF_TEN[: len(digits)][::-1] @ digits
        return np.where(places[spans[0][0] - 1] == ord("-"), -size, size)

    columns = []
    for number in _ALIGNED_NUMBER.finditer(row[0]):
        exponent = integer(number.span(3)) if number[3] else 0
        shift = np.asarray(len(number[2]) - exponent, int)
        if shift.min() < 0 or shift.max() >= len(_POWERS_OF_TEN):
            return None
        columns.append(integer(number.span(1), number.span(2)) / _POWERS_OF_TEN[shift])
    return np.column_stack(columns)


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
    rows, aligned, numbers = [], [], []
    for number, line in enumerate(body, first_line + start):
        if line.strip(_PADDING) and not line.lstrip().startswith("#"):
            try:
                rows.append(_numbers(line, decimal_comma))
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number}: {error}. Correct the line, or use the file as the "
                    "instrument wrote it."
                ) from None
            numbers.append(number)
            aligned.append(bool(_DELIMITED.match(line)))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width < 2:
        raise InputError(
            f"{path} has one column, where each row should have a position and a value. "
            "Use the file as it was written."
        )
    table = np.full((len(rows), width), np.nan)
    for index, row in enumerate(rows):
        if len(row) > max(width, 3):
            raise InputError(
                f"{path}, line {numbers[index]} has {len(row)} numbers, where most lines have "
                f"{width}. Correct the line, and remove any blanks between thousands."
            )
        # Without delimiters to hold their places, a short row's values could be any of them.
        if len(row) >= width or aligned[index]:
            table[index, : len(row)] = row[:width]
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
    return [read_number(field) for field in fields]
