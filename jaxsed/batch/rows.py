"""What the summary keeps of one result: a flat row of values, and a curve to overlay."""

import math
from typing import Any

import numpy as np

#: The result's attributes that hold its curve, and the labels of the axes.
CURVES = {
    "sv fit": ("s", "c", "s (S)", "c(s)"),
    "se fit": ("molar_mass_kda", "c", "Molar mass (kDa)", "c(M)"),
    "assay dls": ("radii_nm", "distribution", "Radius (nm)", "Intensity"),
    "assay sec": ("position", "readings", "Elution", "Signal"),
}
#: The lists whose only row is kept; of peaks, the largest.
_ITEMS = ("peaks", "samples", "sequences", "curves", "datasets")
_MOST_POINTS, _LONGEST_TEXT = 400, 200
#: These have columns of their own, or say nothing of one job.
_ELSEWHERE = {"kind", "converged", "failures", "warnings", "device", "versions", "star"}


def _scalars(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    return {
        prefix + name: value
        for name, value in values.items()
        if (isinstance(value, int | float) and math.isfinite(value))
        or (isinstance(value, str) and len(value) <= _LONGEST_TEXT)
    }


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def values_of(summary: dict[str, Any]) -> dict[str, Any]:
    """The single values of ``--json``. A list gives its length, and its main or only row."""
    summary = {name: value for name, value in summary.items() if name not in _ELSEWHERE}
    row = _scalars(summary)
    for name, value in summary.items():
        if isinstance(value, dict):
            own = {k: v.get("value") if isinstance(v, dict) else v for k, v in value.items()}
            row = row | _scalars(own, f"{name}_") | row
        elif _is_table(value) or (name == "peaks" and value == []):
            row.setdefault(f"n_{name}", len(value))
            if name in _ITEMS and (len(value) == 1 or (value and name == "peaks")):
                main = max(value, key=lambda each: each.get("fraction") or 0)
                row = row | _scalars(main, name.removesuffix("s") + "_") | row
    return row


def curve_of(command: str, result: Any) -> list[list[float]]:
    """x and y, or nothing. Of several samples, the first."""
    if command not in CURVES:
        return []
    x, y = (np.atleast_2d(getattr(result, name))[:1].ravel() for name in CURVES[command][:2])
    kept = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    kept = kept[:: max(-(-len(kept) // _MOST_POINTS), 1)]
    return [x[kept].tolist(), y[kept].tolist()]
