"""Pairs of a matrix and its data, as the SES and BME programs keep them."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.arrays import read_numbers
from jaxsed.io.checksums import checksum
from jaxsed.io.grids import ROW_TITLE, Grid, counts_rows
from jaxsed.io.observations import Observations

_KINDS = ("rdc", "saxs", "pre", "pcs", "noe", "jcouplings", "cs")
_ERROR = re.compile(r"(?<![a-z])(err|sigma|sd\b|std|uncert)", re.IGNORECASE)


def _counts(column: NDArray) -> bool:
    """Whether these are row numbers, frame numbers or times rather than values."""
    steps = np.diff(column)
    return len(column) > 2 and bool(
        steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-9, atol=0)
    )


def _oriented(numbers: Grid, rows: int, bme: bool, names: tuple[object, object]) -> NDArray:
    """[observation, conformer]. BME has a row for each conformer, which starts with a label."""
    table, labelled = numbers.values, bool(numbers.labels)
    counted = not labelled and table.shape[1] > 1 and _counts(table[:, 0])
    frames = table if labelled else table[:, 1:]
    if frames.shape[1] == rows and (bme or ((labelled or counted) and len(table) != rows)):
        return frames.T
    if len(table) == rows:
        numbered = counted and counts_rows(table[:, 0])
        return frames if numbered else table
    advice = (
        "It looks transposed"
        if table.shape[1] == rows
        else "Check that they belong together, and that the first and last rows hold only numbers"
    )
    raise InputError(
        f"{names[0]} is {len(table):,} x {table.shape[1]:,}, but {names[1]} has {rows:,} values. "
        f"{advice}. The matrix needs a row for each value and a column for each conformer, or "
        "BME's row for each conformer with a label first."
    )


def _measured(grid: Grid, path: object) -> tuple[NDArray, list[str]]:
    """Rows of value and error, and their labels. Titles may put the columns in another order."""
    table, labels = np.array(grid.values, float), grid.labels
    titles = [] if "DATA=" in grid.comments.upper() else grid.titles
    naming = [k for k, title in enumerate(titles) if title and ROW_TITLE.fullmatch(title)]
    naming = naming or [0] * (table.shape[1] == 3 and not labels)
    kept = [k for k in range(table.shape[1]) if k not in naming]
    if len(kept) != 2:
        raise InputError(
            f"{path} has {len(kept):,} columns of numbers. Give rows of value and error, "
            "perhaps after a label, and give the matrix first."
        )
    if titles:
        kept.sort(key=lambda k: bool(_ERROR.search(titles[k])))
    return table[:, kept], labels or [f"{n:g}" for k in naming[:1] for n in table[:, k]]


def read_pair(matrix: str | os.PathLike, data: str | os.PathLike) -> Observations:
    """``data`` has rows of value and error, perhaps after a label."""
    measured = read_numbers(data)
    table, labels = _measured(measured, data)
    header = dict(re.findall(r"(\w+) *= *([\w.]+)", measured.comments.lower()))
    kind, bound = header.get("data", ""), header.get("bound", "") * ("data" in header)
    power = header.get("power", "6") if kind == "noe" else "0"
    if bound not in ("", "upper", "lower") or not re.fullmatch(r"\d{1,2}(\.\d*)?", power):
        raise InputError(f"The header of {data} needs BOUND=UPPER or LOWER, and a numeric POWER.")
    predicted = read_numbers(matrix)
    return Observations(
        name=Path(data).name.split(".")[0] or "data",
        kind=kind if kind in _KINDS else "data",
        matrix=_oriented(predicted, len(table), "data" in header, (matrix, data)),
        values=table[:, 0],
        errors=table[:, 1],
        labels=labels,
        bound=bound,
        power=float(power),
        warnings=predicted.warnings + measured.warnings,
        checksums={str(matrix): checksum(matrix), str(data): checksum(data)},
    )


def read_matrix(path: str | os.PathLike) -> Observations:
    """A matrix without data. A first column that counts the rows marks BME's layout."""
    numbers = read_numbers(path)
    table = numbers.values
    frames = len(table) > table.shape[1] and (bool(numbers.labels) or _counts(table[:, 0]))
    rows = table.shape[1] - (not numbers.labels) if frames else len(table)
    return Observations(
        name=Path(path).name.split(".")[0] or "data",
        matrix=_oriented(numbers, rows, frames, (path, path)),
        values=np.zeros(rows),
        errors=np.ones(rows),
        labels=[],
        checksums={str(path): checksum(path)},
    )


def read_weights(path: str | os.PathLike) -> NDArray:
    """A column or a row of numbers; of two columns, the one so titled, or else the second."""
    grid = read_numbers(path)
    table = np.array(grid.values, float)
    titled = [k for k, title in enumerate(grid.titles) if re.match(r"(?i)w\b|weight", title)]
    if len(titled) == 1:
        return table[:, titled[0]]
    if len(table) > 1 and table.shape[1] > 2:
        raise InputError(f"{path} has {table.shape[1]} columns. Give one weight in each row.")
    return table[0] if len(table) == 1 else table[:, -1]
