"""Wording that the results of distributions share."""

import math
from collections.abc import Callable

from jaxsed.auc.result import DistributionResult, Row

_REGULARIZATION = {"me": "maximum entropy", "tp": "Tikhonov-Phillips"}
_NOISE = {"ti": "time-invariant", "ri": "radius-invariant"}
_CONDITIONS = {
    "vbar": "vbar {:.4g} mL/g",
    "density": "density {:.5g} g/mL",
    "viscosity_cp": "viscosity {:.4g} cP",
    "celsius": "temperature {:.1f} C",
}


def number(value: float | None, digits: int) -> str:
    if value is None:
        return "-"
    whole = abs(float(f"{value:.{digits}g}")) >= 10 ** (digits - 1)
    return f"{value:,.0f}" if whole else f"{value:z#.{digits}g}"


def with_interval(row: Row, name: str, digits: int, scale: float = 1.0) -> str:
    """A value and its interval, with as many decimals as the interval's width calls for."""
    value, low, high = (row.get(name + end) for end in ("", "_ci_low", "_ci_high"))
    if value is None or low is None or high is None or high - low <= 1e-9 * abs(value):
        return number(None if value is None else scale * value, digits)
    width = scale * max(high - low, 1e-4 * abs(value))
    decimals = min(max(-math.floor(math.log10(width / 3)), 0), 6)
    return "{:,.{n}f} ({:,.{n}f} to {:,.{n}f})".format(
        scale * value, scale * low, scale * high, n=decimals
    )


def integral_tables(
    result: DistributionResult, own: dict[str, Callable[[Row], str]], unit: str
) -> dict[str, list[list[str]]]:
    """The tables of peaks and ranges: the columns in ``own``, then those that all have."""
    low, high = f"{result.quantity}_low", f"{result.quantity}_high"
    columns = own | {
        f"Signal ({result.unit})": lambda row: number(row["signal"], 3),
        "Fraction (%)": lambda row: with_interval(row, "fraction", 3, 100),
        f"Range ({unit})": lambda row: f"{row[low]:.4g} to {row[high]:.4g}",
    }
    limit = {"Detection limit (%)": lambda row: with_interval(row, "detection_limit", 2, 100)}
    return {
        heading: [list(shown), *([cell(row) for cell in shown.values()] for row in rows)]
        for heading, rows, shown in (
            ("Peaks", result.peak_rows, columns),
            ("Integration ranges", result.range_rows, columns | limit),
        )
        if rows
    }


def noise(terms: list[str]) -> str:
    return " and ".join(_NOISE[term] for term in terms) or "constant baseline"


def conditions(entries: dict[str, Row]) -> str:
    """vbar, buffer and temperature, each with its origin."""
    return ", ".join(
        f"{_CONDITIONS[name].format(entry['value'])} ({entry['origin']})"
        for name, entry in entries.items()
    )


def notes(result: DistributionResult) -> list[str]:
    """What the intervals are, and which prior was used."""
    found = []
    if result.resamples:
        widened = f"{result.noise_inflation:.1f}"
        found.append(
            f"Brackets hold 95% intervals from {result.resamples} resampled fits"
            + (f", widened {widened} times for correlated residuals." if widened != "1.0" else ".")
        )
    if result.prior:
        verdict = "disagree with it" if result.prior_conflict else "do not contradict it"
        found.append(f"Prior: {'; '.join(result.prior)}. The data {verdict}.")
    return found


def regularization_facts(result: DistributionResult) -> dict[str, str]:
    method = _REGULARIZATION.get(result.regularization)
    if not method:
        return {"Regularisation": "none"}
    prior = "; ".join(result.prior) or "flat"
    return {"Regularisation": f"{method}, P = {result.confidence:g}", "Prior": prior}
