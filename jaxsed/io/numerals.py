"""Numbers as people type them and as spreadsheets show them, in any locale."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from jaxsed._core.errors import InputError

#: No measurement is this large, and the squares of larger numbers overflow.
LARGEST = 1e100
#: How spreadsheets, Fortran and the Windows C library print a missing value.
_MISSING = re.compile(r"|n/?a|null|none|[-*?]+|#.*|[-+]?(1\.#.*|nan\(.*\))", re.IGNORECASE)
_FORTRAN = re.compile(r"([-+]?\d*\.\d+)[dD]([-+]\d\d)")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"
_UNBROKEN = "'\xa0\u2009\u202f\u2019"
_GROUP_MARKS = _UNBROKEN + " "
_WIDE = {code + 0xFEE0: code for code in b"0123456789+-."} | {0x2212: ord("-")}
_NOT_ASCII = re.compile(f"[{''.join(map(chr, _WIDE))}]")
_GROUP = re.compile(rf"[.,{_GROUP_MARKS}]\d\d\d(?:[.,]\d|(?<![.,]...)\b)")
#: A whole cell that has both kinds of mark, or blanks that cannot lie between columns.
_CLEARLY_GROUPED = re.compile(
    rf"""(?:(?<=[;\t"])|^(?=.{{0,40}}[;\t]\s*[^\s#]))(?=[-+]?\d{{1,3}}\D\d\d\d)
    (?:{_GROUPED.format(",")}\.\d+|{_GROUPED.format(".")},\d+
      |{_GROUPED.format(_UNBROKEN)}(?:[.,]\d+)?)(?=[;\t"]|$)
    |(?:(?<=[;"])|^(?=.{{0,40}};)){_GROUPED.format(" ")}(?:[.,]\d+)?(?=[;"]|$)""",
    re.MULTILINE | re.VERBOSE,
)
_MEASURED = re.compile(
    r"\s*([-+\N{MINUS SIGN}]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s*"
    r"(%|\N{DEGREE SIGN} ?[CF]|\N{DEGREE CELSIUS}|ml|mL|min|[mnuµ\u03bc]?s"
    r"|(?:[dr]\.)?nm|Å|m?AU|RFU|mV|k?Da|cP|Hz|ppm"
    r"|(?<= )[SK])\s*"
)


def read_number(field: str) -> float:
    """With a decimal point, and NaN for a missing value. Raises ValueError for a word."""
    try:
        return float(field.replace("_", "?"))  # Python reads 1_2 as 12
    except ValueError:
        if found := _FORTRAN.fullmatch(field):
            return float("e".join(found.groups()))
        if _MISSING.fullmatch(field):
            return math.nan
        raise ValueError(f"{field[:30]!r} is not a number") from None


def _ungrouped(found: re.Match) -> str:
    digits = re.sub(f"[{_GROUP_MARKS}]", "", found[0])
    if "," in digits and "." in digits:
        return digits.replace(min(",.", key=digits.index), "")
    return digits


def plain_numerals(text: str) -> str:
    """With ASCII digits and signs, and without the thousands marks that can be nothing else."""
    if not text.isascii() and _NOT_ASCII.search(text):
        text = text.translate(_WIDE)
    delimited = any(mark in text for mark in ';\t"')
    return _CLEARLY_GROUPED.sub(_ungrouped, text) if delimited and _GROUP.search(text) else text


def unit_of(cell: Any) -> tuple[str, str] | None:
    """The number and the unit in a cell such as 12.5 ml."""
    found = _MEASURED.fullmatch(cell[:60]) if isinstance(cell, str) else None
    return (found[1], found[2]) if found else None


def decimal_mark(cells: Sequence[Any], label: str) -> str:
    """By the numbers that can be read in only one way."""
    sample = [cell.strip() for cell in cells[:: len(cells) // 5000 | 1] if isinstance(cell, str)]
    votes, doubtful = {}, {}
    for mark, other in (".,", ",."):
        decimal = re.compile(rf"[-+]?[\d{other}{_GROUP_MARKS}]*[{mark}]\d+([eE][-+]?\d+)?")
        found = list(filter(decimal.fullmatch, sample))
        doubtful[mark] = list(filter(re.compile(_GROUPED.format(mark)).fullmatch, found))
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


def number_reader(mark: str) -> Callable[[Any], float]:
    """For the cells of a sheet with this decimal mark. What is no number becomes NaN."""
    other = ",."[mark == ","]
    grouped = re.compile(_GROUPED.format(other + _GROUP_MARKS) + rf"([{mark}]\d*)?")
    plain = str.maketrans({mark: "."} | dict.fromkeys(other + _GROUP_MARKS))

    def untidy(cell: Any) -> float:
        if not isinstance(cell, str):
            return cell if type(cell) in (int, float) else math.nan
        cell = (cell if cell.isascii() else cell.translate(_WIDE)).strip().replace("_", "?")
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
