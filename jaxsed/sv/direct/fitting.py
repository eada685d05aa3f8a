"""The direct fit of a reaction, from a concentration series to a result."""

import dataclasses
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.progress import Progress, silent
from jaxsed.auc.residuals import noise_inflation
from jaxsed.io.result import provenance
from jaxsed.settings.direct import ReactionFit
from jaxsed.settings.scans import ScanChoice
from jaxsed.sv.binding import result as binding
from jaxsed.sv.binding.checks import undetermined
from jaxsed.sv.binding.samples import open_series
from jaxsed.sv.direct import search
from jaxsed.sv.direct.cells import gather
from jaxsed.sv.direct.model import Problem
from jaxsed.sv.direct.result import PARAMETERS, ReactionResult

_Z = 1.959964
#: The rmsd over that of c(s) at which a fit is doubtful, and at which it has failed.
_DOUBTFUL, _FAILED = 1.05, 2.0
#: Warnings of c(s) that are about its own model, and not about the scans.
_OF_DISTRIBUTION = re.compile(r"f/f0|c\(s\)|end of the grid")


def _row(problem: Problem, k: int, x: NDArray, residuals: NDArray) -> dict[str, Any]:
    cell, parts = problem.cells[k], "ab"[: problem.components]
    *factors, meniscus, bottom = x[problem.inner[k][-2 - problem.components :]].tolist()
    columns = {
        "{}_um": cell.loading_um,
        "{}_um_fit": cell.loading_um * np.exp(factors),
        "signal_per_um_{}": problem.increments(k, x),
    }
    inert = x[problem.linear[k][problem.components :]]
    return {
        "source": cell.source,
        **{
            title.format(part): float(value)
            for title, values in columns.items()
            for part, value in zip(parts, values, strict=True)
        },
        **{f"inert_signal_{index}": float(signal) for index, signal in enumerate(inert)},
        "meniscus_cm": meniscus,
        "bottom_cm": bottom,
        "unit": cell.survey.unit,
        "rmsd": float(np.sqrt(np.mean(residuals**2))),
        "cs_rmsd": cell.survey.unregularized_rmsd,
        "noise_inflation": noise_inflation(cell.offsets.points, residuals),
    }


def _fitted(problem: Problem, x: NDArray) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A row for each sample, and the arrays of a result."""
    rows, parts = [], []
    for k, cell in enumerate(problem.cells):
        survey, signal = cell.survey, problem.signal(k, x)
        residuals = cell.offsets.remove(survey.data - signal)
        rows.append(_row(problem, k, x, residuals))
        place = np.full(len(signal), k), survey.scan_number[survey.point_scan], survey.radius_cm
        parts.append((*place, signal + residuals, signal))
    names = "point_sample", "point_scan", "radius_cm", "data", "fit"
    return rows, dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def _intervals(problem: Problem, best: search.Point) -> dict[str, NDArray]:
    """From the curvature of chi2 in the logarithms. An end beyond its limit is open, and NaN."""
    free = problem.free & (np.diag(best.curvature) > 0)
    sizes = np.sqrt(np.diag(best.curvature)[free])
    scaled = best.curvature[np.ix_(free, free)] / sizes / sizes[:, None]
    errors = np.full(len(free), np.inf)
    errors[free] = np.sqrt(np.diag(np.linalg.inv(scaled + 1e-13 * np.eye(len(sizes))))) / sizes
    found = {}
    for k in np.flatnonzero(problem.free & np.isin(problem.names, PARAMETERS)):
        ends = best.x[k] + _Z * errors[k] * np.array([-1, 1])
        if problem.names[k] == "koff_per_s":
            # A fast reaction is linear in the complex's lifetime, which may well be 0.
            ends[1] = best.x[k] - np.log(max(1 - _Z * errors[k], 1e-300))
        inside = (ends > problem.low[k]) & (ends < problem.high[k])
        found[str(problem.names[k])] = np.exp(np.where(inside, ends, np.nan))
    return found


def _review(
    problem: Problem, rows: list[dict[str, Any]], values: dict[str, Any], ends: dict[str, NDArray]
) -> tuple[list[str], list[str]]:
    """Failures and warnings."""
    main = {name: own for name, own in ends.items() if name in binding.PARAMETERS}
    failures, warnings = undetermined(main, problem.components == 1), []
    if values["s_ab"] < 1.005 * max(values["s_a"], values["s_b"] or 0):
        failures.append(
            "The best fit has a complex that is no faster than its parts, so the series shows no "
            "association. Check the concentrations and the fixed s values."
        )
    excess = [
        row["rmsd"] / search.floored(cell, row["cs_rmsd"])
        for row, cell in zip(rows, problem.cells, strict=True)
    ]
    if max(excess) > _DOUBTFUL:
        (failures if max(excess) > _FAILED else warnings).append(
            f"The rmsd of sample {np.argmax(excess)} is {max(excess):.2f} times that of its c(s), "
            "so the model misses something. Try --fit-koff for a slow reaction or --inert for a "
            "contaminant, and check the fixed values and the stoichiometry."
        )
    allowed = 3 * problem.widths[problem.names == "loading"].min()
    for k, row in enumerate(rows):
        for part in "ab"[: problem.components]:
            stated, found = row[f"{part}_um"], row[f"{part}_um_fit"]
            if stated and abs(np.log(found / stated)) > allowed:
                warnings.append(
                    f"Sample {k} seems to hold {found:.3g} uM of {part.upper()}, not {stated:g}. "
                    "Check the table, or raise --loading-error."
                )
    if loose := [name for name, (low, high) in ends.items() if not high / low < 3]:
        warnings.append(
            f"The data say little of {', '.join(loose)}. An interval that wide is only a guide."
        )
    return failures, warnings


@serial_blas()
def reaction(
    series: Any, *, loading_um: Any = None, progress: Progress = silent, **options: Any
) -> ReactionResult:
    """Fit K_D, each s and each mass to all scans of a concentration series at once.

    ``series`` is the path of a table, its columns as a dict or a data frame, or a list of scans or
    of `jaxsed.sv.fit` results. A list needs ``loading_um``: for each sample, a pair for A + B or a
    number for monomer and dimer. The options are those of `ReactionFit` and, for scans that are
    named by their path, of `ScanChoice`.
    """
    reading = {f.name for f in dataclasses.fields(ScanChoice)} & options.keys()
    choice = {name: options.pop(name) for name in reading}
    settings, chosen = ReactionFit(**options), ScanChoice(**choice)
    table = open_series(series, loading_um, settings)
    cells = gather(table, settings, choice, progress)

    noise = np.array([search.floored(cell, cell.survey.unregularized_rmsd) for cell in cells])
    problem, x = search.best_start(cells, settings, noise, progress)
    first = search.descend(problem, x, noise, settings.max_iterations, progress)
    # Once more, with the mesh that these values need and with each sample's own scatter.
    problem.mesh = max(problem.mesh, problem.mesh_for(first.point.x))
    for k, (row, cell) in enumerate(zip(_fitted(problem, first.point.x)[0], cells, strict=True)):
        spread = row["rmsd"] * np.sqrt(cell.survey.n_points / cell.offsets.degrees_of_freedom)
        noise[k] = search.floored(cell, spread) * row["noise_inflation"]
    last = search.descend(problem, first.point.x, noise, settings.max_iterations, progress)

    rows, arrays = _fitted(problem, last.point.x)
    ends, values = _intervals(problem, last.point), {}
    for name in PARAMETERS:
        value = np.append(np.exp(last.point.x[problem.names == name]), np.nan)[0]
        numbers = value, *ends.get(name, (np.nan, np.nan))
        for end, number in zip(("", "_ci_low", "_ci_high"), numbers, strict=True):
            values[name + end] = float(f"{number:.12g}") if np.isfinite(number) else None
    failures, warnings = _review(problem, rows, values, ends)
    if not last.converged:
        failures.append("The fit did not converge. Raise --max-iterations, or fix what is known.")
    for k, cell in enumerate(cells):
        notable = (own for own in cell.survey.warnings if not _OF_DISTRIBUTION.search(own))
        warnings += [f"Sample {k}, c(s): {own}" for own in notable]
    checksums = {
        f"sample {k}: {name}": checksum
        for k, cell in enumerate(cells)
        for name, checksum in cell.survey.checksums.items()
    }
    return ReactionResult(
        **provenance(
            label=table.label,
            settings={"read": dataclasses.asdict(chosen), "fit": dataclasses.asdict(settings)},
            checksums=({table.label: table.checksum} if table.checksum else {}) | checksums,
            failures=failures,
            warnings=table.warnings + warnings,
        ),
        reaction="heterodimer" if problem.components == 2 else "dimer",
        **values,
        fitted=list(ends),
        loading_error=settings.loading_error,
        conditions=cells[0].conditions.origins,
        sample_rows=rows,
        n_points=len(arrays["data"]),
        iterations=first.steps + last.steps,
        cells=problem.mesh,
        **arrays,
    )
