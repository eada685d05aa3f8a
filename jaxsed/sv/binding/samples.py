"""The samples of a series, gathered from a table or from earlier fits, and checked."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io import store
from jaxsed.io.series import Row, Series, from_cells, read_series
from jaxsed.io.titles import CONCENTRATIONS
from jaxsed.settings.fields import number
from jaxsed.settings.isotherm import MEASURES, Binding, IsothermFit, check_dilution
from jaxsed.settings.reactions import check_loading, check_s
from jaxsed.sv.binding import integrals
from jaxsed.sv.result import VelocityResult

_CHECKS = {
    **dict.fromkeys(CONCENTRATIONS, check_loading),
    **dict.fromkeys(("sw", "reaction_s"), check_s),
    "reaction_fraction": number(0, 1, "", "Put % in the title of percentages."),
    **dict.fromkeys(("signal", "reaction_signal", "undisturbed_signal"), number(0, 1e12)),
    **{f"{name}_error": number(1e-9, 1e4) for name in MEASURES},
    "dilution": check_dilution,
}


@dataclass(frozen=True)
class Samples:
    """What was not measured is NaN."""

    loading_um: NDArray  # [sample, component]
    dilution: NDArray
    signal: NDArray
    values: NDArray  # [sample, measure]
    errors: NDArray
    sources: list[str]
    s_range: tuple[float, float] | None
    label: str
    checksums: dict[str, str]
    warnings: list[str]


def open_series(source: Any, loading_um: Any, settings: Binding) -> Series:
    is_path = isinstance(source, str | os.PathLike)
    if is_path or hasattr(source, "keys"):
        if loading_um is not None:
            raise InputError("loading_um goes with a list of results. A table has its own.")
        if is_path:
            return read_series(source, unit=settings.unit, two_components=bool(settings.s_b))
        header, unit = list(source.keys()), settings.unit
        columns = [source[title] for title in header]
    elif isinstance(source, Iterable) and loading_um is not None:
        try:
            loading = np.array(loading_um, float).reshape(len(loading_um), -1)
        except (TypeError, ValueError):
            loading = np.empty((0, 0))
        if loading.shape[1] not in (1, 2):
            raise InputError("loading_um needs a number, or a pair for A and B, for each result.")
        header, unit = ["result", *CONCENTRATIONS[: loading.shape[1]]], None
        columns = [source, *loading.T]
    else:
        raise InputError("Give a table, or a list of results and their loading_um.")
    try:
        lines = [(f"Sample {k}", cells) for k, cells in enumerate(zip(*columns, strict=True))]
    except (TypeError, ValueError):
        raise InputError("Each column, or loading_um, needs one entry for each sample.") from None
    return from_cells("the series", header, lines, unit)


def _checked(row: Row, components: tuple[str, ...]) -> dict[str, Any]:
    values = dict(row.values)
    for name in _CHECKS.keys() & values.keys():
        try:
            _CHECKS[name](values[name])
        except ValueError as error:
            raise InputError(f"{row.where}, {name}: {error}") from None
    if not values.keys() >= set(components) or not any(values[name] for name in components):
        raise InputError(
            f"{row.where} lacks a concentration. Give one above 0, and 0 for an absent component."
        )
    if "reaction_signal" in values:
        fast, slow = values["reaction_signal"], values.get("undisturbed_signal")
        total = values.get("signal") if slow is None else fast + slow
        if not total or total < fast:
            raise InputError(
                f"{row.where}: the reaction boundary's signal needs that of the undisturbed "
                "boundary beside it, or a total signal that is no smaller."
            )
        values = {"signal": total, "reaction_fraction": fast / total} | values
    return values


def located(entry: str | os.PathLike, folder: Path) -> Path:
    """A path in a table, which may have been written on Windows."""
    path = folder / os.fspath(entry)
    return path if os.path.exists(path) else folder / os.fspath(entry).replace("\\", "/")  # noqa: PTH110


def opened(row: Row, folder: Path) -> VelocityResult:
    result = row.values["result"]
    if isinstance(result, str | os.PathLike):
        try:
            record = store.read(located(result, folder))
            result = VelocityResult(**record.values) if record.kind == VelocityResult.kind else None
        except (InputError, OSError) as error:
            raise InputError(f"{row.where}: {error} Paths count from the table's folder.") from None
        except TypeError:
            result = None
    if not isinstance(result, VelocityResult):
        raise InputError(f"{row.where} is not a complete result of sv fit. Fit its scans first.")
    if not result.converged or not result.peak_rows:
        raise InputError(f"{row.where}: that fit failed its own checks. Repeat or remove it.")
    return result


def _integrated(
    series: Series,
    rows: list[dict[str, Any]],
    results: dict[int, VelocityResult],
    settings: IsothermFit,
) -> tuple[tuple[float, float] | None, list[str]]:
    """Add to each row what its result holds. Returns the range of s, and warnings."""
    if not results:
        return None, []
    free_s = [s for s in (settings.s_a, settings.s_b) if s]
    known = [*free_s, *filter(None, [settings.s_ab])]
    low, high = settings.s_range or integrals.usual_range(list(results.values()), known)
    warnings = []
    for k, result in results.items():
        where = series.rows[k].where
        peaks = [peak for peak in result.peak_rows if low <= peak["s"] <= high]
        if not peaks:
            raise InputError(f"{where} has no peak from {low:.3g} to {high:.3g} S. See --s-range.")
        if (lost := sum(p["fraction"] for p in result.peak_rows if p not in peaks)) > 0.05:
            warnings.append(
                f"{where}: {lost:.0%} of the signal lies outside {low:.3g} to {high:.3g} S and "
                "was left out. --s-range changes that."
            )
        mixed = all(rows[k].get(name) for name in CONCENTRATIONS)
        if mixed and settings.use != ("sw",) and integrals.looks_slow(peaks, free_s):
            mixed = False
            warnings.append(
                f"{where} has peaks of both A and B beside a faster one, so only its sw was used. "
                "If the reaction is slow, give --use sw --dilution 1; Gilbert priors do not apply."
            )
        rows[k] = integrals.integrate(result, peaks, free_s if mixed else None) | rows[k]
    firsts = [result.peak_rows[0] for result in results.values()]
    drag = [peak["s20w"] / peak["s"] for peak in firsts if peak["s20w"]]
    if drag and max(drag) > 1.01 * min(drag):
        warnings.append(
            "The fits differ in buffer, temperature or vbar, so their experimental s values may "
            "not lie on one isotherm."
        )
    if len({result.signal_type for result in results.values()}) > 1:
        for values in rows:
            values.pop("signal", None)
        warnings.append("The fits come from different optics, but share one ratio of signals.")
    return (low, high), warnings


def checked_rows(series: Series, settings: Binding) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """The values of each sample, and the names of its concentrations."""
    mixtures = any(row.values.get("b_um") for row in series.rows)
    components = CONCENTRATIONS[: 1 + mixtures]
    if not mixtures and (settings.s_b or settings.signal_per_um):
        raise InputError(
            "--s-b and --signal-per-um describe A + B, but the series has no concentration of B. "
            "Add a column 'B (uM)'. " + " ".join(series.warnings)
        )
    return [_checked(row, components) for row in series.rows], components


def gather(source: Any, loading_um: Any, settings: IsothermFit) -> Samples:
    series = open_series(source, loading_um, settings)
    rows, components = checked_rows(series, settings)
    mixtures = len(components) == 2
    results = {
        k: opened(row, series.folder) for k, row in enumerate(series.rows) if "result" in row.values
    }
    s_range, warnings = _integrated(series, rows, results, settings)
    checksums = {
        f"sample {k}: {name}": checksum
        for k, result in results.items()
        for name, checksum in result.checksums.items()
    }
    if settings.dilution:
        rows = [values | {"dilution": settings.dilution} for values in rows]

    def table(names: Iterable[str], default: float = np.nan) -> NDArray:
        return np.array([[values.get(name, default) for name in names] for values in rows], float)

    loading, values = table(components), table(MEASURES)
    values[~(loading > 0).all(axis=1) | (not mixtures), 1:] = np.nan  # no reaction boundary
    values[:, [bool(settings.use) and use not in settings.use for use in MEASURES.values()]] = (
        np.nan
    )
    sources = [row.values.get("result", "") for row in series.rows]
    return Samples(
        loading_um=loading,
        dilution=table(["dilution"], 1.0)[:, 0],
        signal=table(["signal"])[:, 0],
        values=values,
        errors=np.where(np.isnan(values), np.nan, table([f"{name}_error" for name in MEASURES])),
        sources=[
            own.label if isinstance(own, VelocityResult) else os.fspath(own) for own in sources
        ],
        s_range=s_range,
        label=series.label,
        checksums=({series.label: series.checksum} if series.checksum else {}) | checksums,
        warnings=series.warnings + warnings,
    )
