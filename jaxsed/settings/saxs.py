"""Settings of the fit of a scattering curve, and of its prediction for a pool."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from jaxsed.settings.fields import Settings, boolean, integer, interval, number, option

#: In 1/A.
Q_UNITS = {"1/A": 1.0, "1/nm": 0.1}
#: In 1/A. The distance bins are too coarse for more.
Q_LIMIT = 6.0


def _q_unit(value: Any) -> str:
    name = re.sub(r"[^a-z]", "", unicodedata.normalize("NFKD", str(value)).lower())
    if re.fullmatch(r"(inv|per)?(a|ang|angstroe?ms?)", name):
        return "1/A"
    if re.fullmatch(r"(inv|per)?(nm|nanomet(er|re)s?)", name):
        return "1/nm"
    raise ValueError(f"{value!r} is neither 1/A nor 1/nm.")


check_c1 = number(0.8, 1.2, "", "It scales the atoms' radii, and is usually 0.99 to 1.05.")
check_c2 = number(-10, 10, "", "It scales the hydration layer, and is usually -2 to 4.")


@dataclass(frozen=True, kw_only=True)
class SaxsPrediction(Settings):
    """How `jaxsed.ensemble.predict` treats scattering curves."""

    q_unit: str | None = option(
        None,
        _q_unit,
        "1/A|1/nm",
        "Unit of q in the SAXS curve. Default: from the size of the structure.",
    )
    q_range: tuple[float, float] | None = option(
        None,
        interval(number(0, Q_LIMIT, "1/A")),
        "LO:HI",
        "The part of the SAXS curve to use, in 1/A whatever the file's unit. Default: all.",
    )
    c1: float | None = option(
        None, check_c1, "FACTOR", "Fix the SAXS excluded-volume radius factor. Default: fitted."
    )
    c2: float | None = option(
        None, check_c2, "WATERS", "Fix the SAXS hydration-layer density. Default: fitted."
    )


@dataclass(frozen=True, kw_only=True)
class SaxsFit(SaxsPrediction):
    """Options of `jaxsed.saxs.fit`."""

    background: bool = option(False, boolean, "", "Fit a constant background too.")
    model: int | None = option(
        None,
        integer(0, 10**9),
        "N",
        "Which model of the file, counting from 0. Default: the first, or all if they are the "
        "symmetry copies of an assembly.",
    )
