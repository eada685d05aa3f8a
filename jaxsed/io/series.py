"""A concentration series: a table with a row for each sample, as people type and save it."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.columns import read_columns
from jaxsed.io.delimited import split_line
from jaxsed.io.numerals import read_number
from jaxsed.io.sheets import read_table_text
from jaxsed.io.titles import CONCENTRATIONS, TEXTS, UNIT, Title, is_header, read_titles, scale
from jaxsed.settings.isotherm import folded

MOST_ROWS = 500
_MOST_BYTES = 2**20
_LAYOUT = (
    "Give a row of titles such as 'A (uM), B (uM), sw' or 'c (uM), result', then a row for each "
    "sample."
)
_WITH_UNIT = re.compile(rf"(.*?)\s*({UNIT})?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_REMARK = re.compile(r"#(?![A-Z/0]+[!?]?$|\d+$)|(total|sum|mean|average)\W*$", re.IGNORECASE)


class Row(NamedTuple):
    where: str  # for messages
    #: by the names in `titles`; concentrations are micromolar, and empty cells are left out
    values: dict[str, Any]


class Series(NamedTuple):
    rows: list[Row]
    columns: set[str]
    warnings: list[str]
    label: str = ""
    checksum: str = ""
    folder: Path = Path()


def _value(cell: Any, title: Title, unit: str | None) -> Any:
    """A number in the library's units, or NaN."""
    stated = title.unit
    if isinstance(cell, str):
        found = _WITH_UNIT.fullmatch(" ".join(folded(cell).split()))
        assert found
        digits, stated = found[1].replace("\N{MINUS SIGN}", "-"), found[2] or stated
        cell = read_number(digits.replace(",", ".")) if digits != "n.d." else math.nan
    value = math.nan if cell is None else float(cell)
    return value * scale(title.name, stated, unit)


def _row(where: str, titles: list[Title], cells: Sequence[Any], unit: str | None) -> Row:
    values = {}
    for title, cell in zip(titles, cells, strict=False):
        if title.name in TEXTS:
            if cell and not (isinstance(cell, float) and math.isnan(cell)):
                values[title.name] = cell
        elif title.name:
            try:
                value = _value(cell, title, unit)
            except (TypeError, ValueError) as error:
                raise InputError(f"{where}, column {title.text!r}: {error}. Correct it.") from None
            if math.isinf(value):
                raise InputError(f"{where}, column {title.text!r}: it is infinite. Correct it.")
            if not math.isnan(value):
                values[title.name] = value
    return Row(where, values)


def from_cells(
    name: str, header: Iterable[Any], lines: Sequence[tuple[str, Sequence[Any]]], unit: str | None
) -> Series:
    """``lines`` holds each row's place, in words, and its cells."""
    titles = read_titles(name, [str(text) for text in header])
    if not is_header(titles):
        raise InputError(f"{name} lacks a column of concentrations or of results. {_LAYOUT}")
    if not 1 <= len(lines) <= MOST_ROWS:
        raise InputError(f"{name} has {len(lines)} samples. Give 1 to {MOST_ROWS}.")
    rows = [_row(where, titles, cells, unit) for where, cells in lines]
    largest = max(row.values.get(column, 0) for row in rows for column in CONCENTRATIONS)
    stated = unit or any(title.unit for title in titles if title.name in CONCENTRATIONS)
    if not stated and 0 < largest < 0.005:
        raise InputError(
            f"The concentrations in {name} state no unit and reach only {largest:g}, so they may "
            "be molar. Give --unit M, or --unit uM if they are not."
        )
    unknown = ", ".join(repr(title.text[:40]) for title in titles if title.text and not title.name)
    warnings = [f"Columns of {name} that were not used: {unknown}."] if unknown else []
    return Series(rows, {title.name for title in titles if title.name}, warnings)


def _find_header(name: str, lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The first line that names a concentration and a measurement, its delimiter and titles."""
    for index, line in enumerate(lines[:100]):
        for delimiter in "\t;,| ":
            header = split_line(line.lstrip("#"), delimiter, name)[:200]
            if is_header(read_titles(name, header, strict=False)):
                return index, delimiter, header
    return None


def _check_marks(titles: list[Title], lines: list[tuple[str, Sequence[str]]]) -> None:
    """A comma or a point marks decimals, unless something suggests that it may mark thousands."""
    numbers = [
        (where, found[0])
        for where, cells in lines
        for title, cell in zip(titles, cells, strict=False)
        if title.name not in ("", *TEXTS) and (found := re.search(r"[.,]?\d[\d.,]*", cell))
    ]
    clear = "".join(digits for _, digits in numbers if not _THOUSANDS.fullmatch(digits))
    pointed = any("." in digits for _, digits in numbers)
    hundreds = any(re.fullmatch(r"\d{3}", digits) for _, digits in numbers)
    for where, digits in numbers:
        comma = "," in digits and (pointed or "," not in clear)
        if comma or ("." in digits and hundreds and "." not in clear):
            raise InputError(
                f"{where}: the mark in {digits[:30]!r} may be for decimals or for thousands. Use "
                "one decimal mark throughout, without thousands separators or trailing zeros."
            )


def _with_units(titles: list[Title], cells: list[str]) -> list[str] | None:
    """The titles, if ``cells`` are a row of their units."""
    header = []
    for title, cell in zip(titles, cells + [""] * len(titles), strict=False):
        found = re.fullmatch(rf"[-(\[ ]*({UNIT})?[)\]]*", folded(cell))
        if title.name and not found:
            return None
        unit = found[1] if found and title.name and not title.unit else None
        header.append(f"{title.text} ({unit})" if unit else title.text)
    return header


def _titled(name: str, lines: list[str], found: tuple[int, str, list[str]], unit: Any) -> Series:
    start, delimiter, header = found
    titles, body, skipped = read_titles(name, header), [], []
    width = max(index for index, text in enumerate(header) if text) + 1
    for number, line in enumerate(lines[start + 1 :], start + 2):
        cells, where = split_line(line, delimiter, name), f"{name}, line {number}"
        used = [cell for title, cell in zip(titles, cells, strict=False) if title.name and cell]
        repeated = used == [title.text for title in titles if title.name]
        if not used or repeated or line.lstrip(' "').startswith("# "):
            continue
        if not body and (longer := _with_units(titles, cells)):
            header = longer
        elif _REMARK.match(cells[0]) or (used == cells[:1] and not re.match(r"\W?\d", used[0])):
            skipped.append(f"{where} was taken for a remark, not a sample.")
        elif any(cells[width:]) or (delimiter == " " and len(cells) < width):
            raise InputError(
                f"{where} has {len(cells)} fields under {width} titles. Separate the columns "
                "with tabs or semicolons, or write decimals with a point."
            )
        else:
            body.append((where, cells))
    _check_marks(titles, body)
    series = from_cells(name, header, body, unit)
    return series._replace(warnings=series.warnings + skipped[:5])


def _untitled(name: str, text: str, unit: str | None, two_components: bool) -> Series:
    """Concentrations, sw and perhaps its error."""
    first = text.strip().partition("\n")[0][:60]
    cause = f"starts with {first!r} and has no known column titles" if first else "is empty"
    refusal = InputError(f"{name} {cause}. {_LAYOUT}")
    try:
        table = read_columns(text + "\n", path=name, first_line=1)[0]
    except InputError:
        raise refusal from None
    header = ["a", "b", "sw", "error"] if two_components else ["a", "sw", "error"]
    worded = re.search(r"^[^#\n]*[^\W\d_eE]", text, re.MULTILINE)
    if worded or not len(table) or table.shape[1] not in (len(header) - 1, len(header)):
        raise refusal
    if table.shape[1] == 3 and not two_components and (table[:, 2] > 0.2 * table[:, 1]).any():
        raise InputError(
            f"{name} has three columns without titles. Add titles or, if they are A, B and sw, "
            "give --s-b."
        )
    rows = [(f"{name}, row {index + 1}", row) for index, row in enumerate(table.tolist())]
    return from_cells(name, header[: table.shape[1]], rows, unit)


def read_series(
    path: str | os.PathLike, *, unit: str | None = None, two_components: bool = False
) -> Series:
    """``unit`` and ``two_components`` stand in for what the titles do not say."""
    name = os.fspath(path)
    lines = read_table_text(path, _MOST_BYTES, _LAYOUT).split("\n")
    if len(lines) > 20 * MOST_ROWS or max(map(len, lines), default=0) > 10_000:
        raise InputError(f"{name} is too long for a series of at most {MOST_ROWS} samples.")
    if found := _find_header(name, lines):
        series = _titled(name, lines, found, unit)
    else:
        series = _untitled(name, "\n".join(lines), unit, two_components)
    return series._replace(label=Path(path).name, checksum=checksum(path), folder=Path(path).parent)
