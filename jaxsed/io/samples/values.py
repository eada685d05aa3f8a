"""The cells of a sample sheet as numbers in the paper's units."""

import math
import re
import unicodedata
from typing import Any

import numpy as np

from jaxsed.io.samples.titles import UNITS, Title, key
from jaxsed.io.samples.variables import VARIABLES, variable

_MISSING = re.compile(
    r"|n[./]?[ad]\.?|nan|null|none|missing|unknown|pending|tbd|not (measured|done|determined"
    r"|available)|[-\N{EN DASH}\N{EM DASH}?./]+|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(r"(.*?\d)\s*(?:(?:±|\+/?-)\s*[\d.,]+\s*)?([^\d\s.,][^\d]*)?")
#: 36,300 is the same mass whether it means daltons or, with a decimal comma, kilodaltons.
_THOUSANDS_OF_DALTONS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FACTORS = {
    ("kDa", "Da"): 1e3, ("K", "Da"): 1e3, ("Da", "kDa"): 1e-3, ("K", "kDa"): 1,
    ("%", "fraction"): 0.01,
}  # fmt: skip


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_MISSING.fullmatch(cell.strip()))
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def split_unit(cell: Any, title: Title) -> tuple[Any, str]:
    """The number, still as typed, and the cell's own unit if it has one."""
    if is_missing(cell):
        return "", ""
    if not isinstance(cell, str):
        return cell, ""
    found = _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell).strip().lstrip("'~"))
    if not found or (found[2] and key(found[2]) not in UNITS):
        return cell, ""
    if title.name == "mw" and _THOUSANDS_OF_DALTONS.fullmatch(found[1]):
        return re.sub(r"\D", "", found[1]), "Da"
    return found[1], UNITS[key(found[2])] if found[2] else ""


def column_unit(title: Title, numbers: np.ndarray) -> str:
    """The unit of the ``numbers`` that state none themselves."""
    largest = np.nanmax(np.abs(numbers), initial=0)
    if title.name in ("sec_pp", "dls_i") or (title.name == "sec_r1" and title.unit == "%"):
        # A workbook stores a cell that shows 95% as 0.95, and no such percentage is under 1.
        return "%" if largest > 1 else "fraction"
    return title.unit


def convert(name: str, value: float, unit: str) -> float:
    """In the variable's own unit. Raises ValueError outside its range."""
    wanted = variable(name)
    if name == "mw" and not unit:
        unit = "kDa" if value < 1000 else "Da"
    if (unit, wanted.unit) == ("K", "C"):
        value -= 273.15 * (name == "tm")
    elif (unit, wanted.unit) == ("fraction", "%"):
        value *= 100
    elif (unit, wanted.unit) in _FACTORS:
        value = float(f"{value * _FACTORS[unit, wanted.unit]:.12g}")  # 36.3 kDa is on its cut
    elif unit not in ("", wanted.unit) and name in VARIABLES:
        kind = f"is in {wanted.unit}" if wanted.unit else "is a score or a ratio"
        raise ValueError(f"{wanted.symbol} {kind}, and cannot be given in {unit}")
    if not wanted.low <= value <= wanted.high:
        percent = ", or mark percentages with %" if wanted.unit == "fraction" else ""
        limits = f"{wanted.low:g} to {wanted.high:g} {wanted.unit.replace('fraction', '')}"
        raise ValueError(
            f"{value:g} is outside the range of {wanted.symbol}, {limits.strip()}. "
            f"Check the value and its unit{percent}"
        )
    return value
