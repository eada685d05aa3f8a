"""Scattering curves: rows of q, intensity and error, between whatever titles and footers."""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.columns import read_columns
from jaxsed.io.numerals import LARGEST, read_number
from jaxsed.io.sheets import read_table_text

MOST_BYTES = 16 * 2**20
MOST_POINTS = 50_000
FEWEST_POINTS = 8
#: Without errors of its own, a curve's are this share of the intensity, or its local scatter.
ASSUMED_ERROR = 0.03

_LONGEST_LINE = 2000
_SEPARATORS = re.compile(r'[\s,;"]+')
#: Numbers, and then a comment or a column of text.
_ANNOTATED = re.compile(
    r"""^([-+\d.,;eE\s"]*\d"?)(?:\s+[#!%](?![A-Z/]{3})| *+[,;\t][\s"]*+(?!n/?a|inf)[^\W\d]).*""",
    re.IGNORECASE,
)
#: Beside the table, a short line with two decimals and at most one word was one of its rows.
_DECIMAL = r"[-+]?\d+[.,]\d[-+\deE]*+"
_DAMAGED = re.compile(
    rf"(?![#!%])[^:=]{{0,20}}?{_DECIMAL}(?:[\s,;]++[^\s,;:=]{{1,8}})??(?:[\s,;]++{_DECIMAL})++"
    r"[\s,;]*+\S{0,8}"
)
_TITLES = (
    r"(q|s|s?exp q|sexp|scattering vector|momentum transfer)\b.*",
    r"(i|iexp|(exp |experimental |mean )?(i|int|intensity))\b(?!.*(err|sig|dev|fit|model)).*",
    r"(i |intensity )?(err|errors?|sig|sigi|sigma|di|idev|sd|std|stdev|uncertainty)\b.*",
)
_UNITS = {
    unit: re.compile(rf"(?<![\d.])1 ?/ ?{name}\b|\b{name} ?\^?[{{(]?-1\b|\binverse {name}\b")
    for unit, name in {"1/A": "(a|ang|angstroms?)", "1/nm": "(nm|nanomet(er|re)s?)"}.items()
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    label: str
    #: ascending, in the unit of the file
    q: NDArray
    intensity: NDArray
    errors: NDArray
    errors_assumed: bool
    #: 1/A or 1/nm, if the titles say which
    stated_unit: str | None
    warnings: list[str]
    checksums: dict[str, str]


def _plain(text: str) -> str:
    """Lower-case ASCII where there is an equivalent, so that a superscript -1 is -1."""
    text = unicodedata.normalize("NFKD", text).casefold().replace("\N{MINUS SIGN}", "-")
    return text.replace("\N{COMBINING RING ABOVE}", "").replace("\u03c3", "sigma ")


def _width(line: str) -> int:
    """The fields of a line that holds only numbers, counting a decimal comma as a separator."""
    fields = _SEPARATORS.split(line.strip(' \t\xa0,;"'))
    try:
        values = [read_number(field) for field in fields]
    except ValueError:
        return 0
    return 0 if values[0] != values[0] or fields[0].startswith("#") else len(values)


def _body(lines: list[str], name: str) -> slice:
    """From the first row of the table to its last. Titles and footers may hold numbers too."""
    widths = [_width(line) for line in lines]
    rows = [k for k, width in enumerate(widths) if width > 1]
    if len(rows) < FEWEST_POINTS:
        raise InputError(
            f"{name} has {len(rows)} rows of numbers, and a scattering curve needs at least "
            f"{FEWEST_POINTS}. Give a text file with columns of q, intensity and error."
        )

    def columns(k: int) -> int:
        spaced = re.split(r'[\s;"]+', lines[k].strip(' \t\xa0,;"'))
        return len(spaced) if len(spaced) > 1 else widths[k]

    usual = Counter(map(columns, rows)).most_common(1)[0][0]
    full = [k for k in rows if columns(k) == usual]
    return slice(full[0], full[-1] + 1)


def _titled(header: list[str], width: int) -> list[int] | None:
    """The columns of q, intensity and perhaps error, if the last line of the header names them."""
    line = next((line for line in reversed(header) if re.search(r"\w", line)), "")
    line = re.sub(r"\s*(\(.*?\)|\[.*?\])", "", _plain(line[:1000]).lstrip("#!% "))
    for cells in (re.split(r"[,;\t]", line.rstrip(",;\t ")), line.split()):
        words = [re.sub(r"[\W_]+", " ", cell).strip() for cell in cells]
        found = [[k for k, w in enumerate(words) if re.fullmatch(t, w)] for t in _TITLES]
        if len(words) == width and found[0] and found[1]:
            if len(found[0]) > 1:
                raise ValueError("its titles name several curves. Save each to a file of its own")
            return [own[0] for own in found if own]
    return None


def _columns(table: NDArray, header: list[str]) -> NDArray:
    """q, intensity and, if the table has them, errors."""
    text = "\n".join(header)
    if "Dif/Atom/Shape" in text:  # CRYSOL: the curve, then its three parts
        return table[:, :2]
    if "SAXS profile" in text and table.shape[1] == 7:  # FoXS: vacuum, solvent, their product, ...
        return np.column_stack([table[:, 0], table[:, 1] + table[:, 2] - table[:, 3]])
    chosen = _titled(header, table.shape[1])
    if chosen and len(chosen) == 3:
        return table[:, chosen]
    if not chosen:
        numbered = table.shape[1] > 2 and (np.diff(table[:, 0]) == 1).all()
        chosen = [1, 2] if numbered else [0, 1]
        rising = np.sum(np.diff(table, axis=0) > 0, axis=0) / max(len(table) - 1, 1)
        if 0.1 < rising[chosen[0]] < 0.9 and rising[-1] == 1:
            raise ValueError(
                "its last column looks like q. Put q first, or give the columns titles"
            )
    intensity = table[:, chosen[1]]
    strong = np.argsort(-np.nan_to_num(intensity))[: max(len(table) // 10, 3)]
    for k in range(max(chosen) + 1, table.shape[1]):
        with np.errstate(all="ignore"):
            share = np.median(np.nan_to_num(table[strong, k] / intensity[strong]))
        # Some programs write their fitted curve before the errors, or in their place.
        if share < 0.7 and not np.isnan(table[:, k]).all():
            return table[:, [*chosen, k]]
        if share > 1.4:
            raise ValueError(
                f"column {k + 1} exceeds the strongest intensities, so it cannot be their error. "
                "Keep only the columns of q, intensity and error, in that order"
            )
    return table[:, chosen]


def _assumed_errors(intensity: NDArray) -> NDArray:
    def running_mean(values: NDArray, reach: int) -> NDArray:
        window = np.full(2 * reach + 1, 1 / (2 * reach + 1))
        return np.convolve(np.pad(values, reach, "edge"), window, "valid")

    scatter = np.sqrt(running_mean(np.pad(np.diff(intensity, 4), 2, "edge") ** 2, 7) / 70)
    level = np.maximum(running_mean(np.abs(intensity), 2), 1e-9 * intensity.max())
    return np.maximum(ASSUMED_ERROR * level, scatter)


def _usable(table: NDArray, label: str) -> tuple[NDArray, list[str]]:
    """Ascending rows, without padding or gaps."""
    table = table[~np.isnan(table).all(axis=1)]
    whole = np.isfinite(table).all(axis=1)
    gaps = int((~whole).sum())
    warnings = [f"{gaps} row(s) of {label} lack a value, and were left out."] if gaps else []
    table = table[whole]
    if table.shape[1] == 3:
        table = table[table[:, 1:].any(axis=1)]
    elif len(signal := np.flatnonzero(table[:, 1])):
        table = table[signal[0] : signal[-1] + 1]
    q = table[:, 0]
    if not FEWEST_POINTS <= len(np.unique(q)) <= MOST_POINTS:
        raise ValueError(
            f"it has {len(np.unique(q)):,} usable values of q. Give a curve of {FEWEST_POINTS} to "
            f"{MOST_POINTS:,} points"
        )
    if q.min() < 0:
        raise ValueError(f"q is {q.min():g}, but cannot be negative. Give q as the first column")
    if np.abs(np.diff(q)).sum() > 2.9 * np.ptp(q) and np.median(np.diff(q)) == np.median(
        np.abs(np.diff(q))
    ):
        raise ValueError("q starts again, so it holds several curves. Give each its own file")
    if table[:, 1].max() <= 0:
        raise ValueError("no intensity is positive. Give intensities, not their logarithms")
    if table.shape[1] == 3 and len(bad := table[table[:, 2] <= 0]):
        raise ValueError(
            f"{len(bad)} error(s) are zero or negative, first {bad[0, 2]:g} at q = {bad[0, 0]:g}. "
            "Correct or remove those rows, or remove the column to have errors assumed"
        )
    return table[np.argsort(q, kind="stable")], warnings


def _curve(table: NDArray, label: str, warnings: list[str], **more: Any) -> Curve:
    table, dropped = _usable(table, label)
    warnings, assumed = warnings + dropped, table.shape[1] == 2
    if assumed:
        warnings.append(
            f"{label} has no errors. They were taken as {ASSUMED_ERROR:.0%} of the intensity, or "
            "as the local scatter where that is larger, so chi2 only compares models."
        )
    return Curve(
        label=label,
        q=table[:, 0],
        intensity=table[:, 1],
        errors=_assumed_errors(table[:, 1]) if assumed else table[:, 2],
        errors_assumed=assumed,
        warnings=warnings,
        **more,
    )


def from_columns(columns: ArrayLike) -> Curve:
    """A curve from q, intensity and perhaps errors, as the rows or the columns of a table."""
    try:
        table = np.array(columns, float)
        table = table.T if table.ndim == 2 and len(table) <= 3 else table
        if table.ndim != 2 or table.shape[1] not in (2, 3):
            raise ValueError("give q, intensity and errors as arrays of one length")
        return _curve(table, "curve", [], stated_unit=None, checksums={})
    except (TypeError, ValueError) as error:
        raise InputError(f"The curve cannot be used: {error}.") from None


def read_curve(path: str | os.PathLike) -> Curve:
    """Read a measured, computed or fitted curve. The unit of q is left as it is."""
    text, label = read_table_text(path, MOST_BYTES), Path(path).name
    if text.count("\n") > 3 * MOST_POINTS:
        raise InputError(f"{path} is over the limit of {MOST_POINTS:,} points. Rebin the curve.")
    lines = text.replace("\x1a", "").split("\n")
    bare = [_ANNOTATED.sub(r"\1", line[:_LONGEST_LINE]) for line in lines]
    body = _body(bare, str(path))
    header = lines[: body.start]
    text = "\n".join(bare[body]) + "\n"
    table, _ = read_columns(text, path=str(path), first_line=body.start + 1)
    table[np.abs(table) > LARGEST] = np.nan
    titles = _plain("\n".join(header))
    units = [unit for unit, pattern in _UNITS.items() if pattern.search(titles)]
    warnings = [
        f"Line {k + 1} of {label} is not a whole row of numbers, and was left out."
        for k in (body.start - 1, body.stop)
        if 0 <= k < len(lines) and _DAMAGED.fullmatch(bare[k])
    ]
    if re.search(r"\b(dq|qdev|sans|neutrons?)\b", titles):
        warnings.append(
            f"{label} looks like neutron data. The model has X-ray contrasts, and is not smeared "
            "by the resolution in q."
        )
    try:
        return _curve(
            _columns(table, header),
            label,
            warnings,
            stated_unit=units[0] if len(units) == 1 else None,
            checksums={label: checksum(path)},
        )
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """What `jaxsed info` says of a curve."""
    curve = read_curve(path)
    facts = {
        "points": len(curve.q),
        "q_range": [float(curve.q[0]), float(curve.q[-1])],
        "q_unit": curve.stated_unit or "not stated",
        "errors": "none" if curve.errors_assumed else "given",
    }
    return {"kind": "curves", "count": 1, "groups": [facts], "warnings": curve.warnings}
