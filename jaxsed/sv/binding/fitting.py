"""The isotherm analysis, from a concentration series to a result."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.optimize import nnls

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.io.result import provenance
from jaxsed.settings.isotherm import MEASURES, IsothermFit
from jaxsed.settings.reactions import GilbertPrior, usual_increments
from jaxsed.sv.binding import checks, curves
from jaxsed.sv.binding.integrals import usual_errors
from jaxsed.sv.binding.model import Point, Problem, admissible, predict
from jaxsed.sv.binding.result import PARAMETERS, IsothermResult
from jaxsed.sv.binding.samples import Samples, gather

#: The least scatter that is believed of numbers without errors, as a share of the usual errors.
_LEAST_SCATTER = 0.01


def _increments(samples: Samples, settings: IsothermFit) -> tuple[NDArray | None, str]:
    """The signal per micromolar of each component, if it is known, and its origin."""
    if samples.loading_um.shape[1] == 1:
        return np.ones(1), ""
    if settings.signal_per_um:
        return np.array(settings.signal_per_um), "given"
    known = samples.signal > 0
    shares = samples.loading_um[known] / samples.signal[known, None]
    if known.sum() > 2 and shares.any(axis=0).all():
        increments, misfit = nnls(shares, np.ones(len(shares)))
        distinct = np.linalg.cond(shares / np.linalg.norm(shares, axis=0)) < 10
        if distinct and misfit < 0.1 * np.sqrt(len(shares)):
            return increments, "from the total signals"
    return None, "assumed: one shape, and signal in proportion to mass"


def _problem(samples: Samples, increments: NDArray | None, given: NDArray) -> Problem:
    errors = np.where(np.isnan(samples.errors), usual_errors(samples.values), samples.errors)
    if increments is not None and not (samples.loading_um @ increments).all():
        raise InputError("A sample holds only a component without signal. See --signal-per-um.")
    measured, unknown = np.isfinite(samples.values).sum(), np.isnan(given).sum()
    if measured <= unknown:
        raise InputError(
            f"The series has {measured} usable values for {unknown} unknowns, and needs more "
            "values than unknowns. Add samples, check --use, or fix an s with --s-a, --s-b or "
            "--s-ab. For monomer and dimer only sw counts."
        )
    plateau = samples.loading_um * samples.dilution[:, None]
    return Problem(plateau, samples.values, errors, increments, given)


def _critical(chi2: float, freedom: int, errors_known: bool) -> float:
    """The chi2 that bounds the 95% intervals. Known errors can only be widened by the scatter."""
    from_scatter = stats.f.ppf(0.95, 1, freedom) * max(chi2 / freedom, _LEAST_SCATTER**2)
    if not errors_known:
        return float(chi2 + from_scatter)
    return float(chi2 + (from_scatter if chi2 > freedom else stats.chi2.ppf(0.95, 1)))


def _profile(problem: Problem, best: Point, ends: NDArray) -> NDArray:
    """Rows of K_D and of the best chi2 there, to well past each end of its interval."""
    found = [best]
    for end, limit in zip(ends, problem.limits[0], strict=True) if problem.free[0] else ():
        far = limit if np.isnan(end) else np.clip(2 * end - best.x[0], *problem.limits[0])
        point = best
        for value in np.linspace(best.x[0], far, 13)[1:]:
            found.append(point := problem.held(point.x, 0, value))
    return np.array(sorted((np.exp(point.x[0]), point.chi2) for point in found)).T


def _priors(values: dict[str, float], increments: NDArray, plateau: NDArray) -> list[str]:
    def rounded(entries: dict[str, float]) -> dict[str, Any]:
        return {name: float(f"{value:.5g}") for name, value in entries.items()}

    if len(increments) == 2:
        values = values | dict(
            zip(("signal_a", "signal_b"), increments / increments.max(), strict=True)
        )
    loadings = (dict(zip(("a_um", "b_um"), own, strict=False)) for own in plateau)
    return [str(GilbertPrior(**rounded(values | own))) for own in loadings]


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _rows(samples: Samples, problem: Problem, fit: NDArray) -> list[dict[str, Any]]:
    columns = dict(zip(("a_um", "b_um"), samples.loading_um.T, strict=False))
    columns |= {"dilution": samples.dilution, "signal": samples.signal}
    for k, name in enumerate(list(MEASURES)[: 1 if len(problem.given) == 3 else None]):
        defined = (samples.loading_um > 0).all(axis=1) | (name == "sw")
        columns |= {name: samples.values[:, k], f"{name}_error": problem.errors[:, k]}
        columns[f"{name}_fit"] = np.where(defined, fit[:, k], np.nan)
    return [
        {name: _plain(column[k]) for name, column in columns.items()} | {"source": source}
        for k, source in enumerate(samples.sources)
    ]


def _curves(samples: Samples, x: NDArray, increments: NDArray) -> dict[str, Any]:
    path, count = curves.paths(samples.loading_um), len(increments)
    members = [path == number for number in range(path.max() + 1)]
    loading = [curves.along(samples.loading_um[own]) for own in members]
    values = [
        predict(x, increments, points * samples.dilution[own].mean())
        for points, own in zip(loading, members, strict=True)
    ]
    return {
        "sample_path": path,
        "curve_loading_um": np.reshape(loading, (-1, curves.POINTS, count)),
        "curve_values": np.reshape(values, (-1, curves.POINTS, len(MEASURES))),
    }


@serial_blas()
def isotherm(
    series: Any, *, loading_um: Any = None, progress: Progress = silent, **options: Any
) -> IsothermResult:
    """Fit K_D and the s of the complex to a concentration series.

    ``series`` is the path of a table, its columns as a dict or a data frame, or a list of
    `jaxsed.sv.fit` results. A list needs ``loading_um``: for each result, a pair for A + B or a
    number for monomer and dimer. The options are those of `IsothermFit`.

    Bad input raises `jaxsed.InputError`. A fit that fails its own checks is returned with
    ``converged`` false and the reasons in ``failures``.
    """
    settings = IsothermFit(**options)
    samples = gather(series, loading_um, settings)
    mixture = samples.loading_um.shape[1] == 2
    names = [name for name in PARAMETERS if mixture or name != "s_b"]
    increments, origin = _increments(samples, settings)
    given = np.array([getattr(settings, name) for name in names], float)
    problem = _problem(samples, increments, given)

    progress("Fitting the isotherms")
    minima = problem.minima()
    best, freedom = minima[0], int(problem.used.sum() - problem.free.sum())
    critical = _critical(best.chi2, freedom, bool(np.isfinite(samples.errors).any()))
    inside = [point for point in minima if point.chi2 < critical]
    ends = np.full((len(names), 2), np.nan)
    for index in np.flatnonzero(problem.free).tolist():
        ends[index] = [problem.end(inside, index, side, critical) for side in (-1, 1)]

    found = np.where(problem.free, np.exp(admissible(best.x)), given)
    values = dict(zip(names, found.tolist(), strict=True))
    fitted = {
        name: np.exp(own) for name, own, free in zip(names, ends, problem.free, strict=True) if free
    }
    signals = np.array(usual_increments(found[1:-1])) if increments is None else increments
    fit = predict(best.x, signals, problem.loading)
    failures, warnings = checks.review(samples, problem, best, values, fitted, fit)
    if increments is None:
        warnings.append(
            f"The molar signal of B was taken as {signals[1]:.3g} times that of A, from their s. "
            "K_D depends on that ratio: give it with --signal-per-um."
        )
    estimates: dict[str, Any] = {}
    for name in PARAMETERS:
        low, high = map(_plain, fitted.get(name, (np.nan, np.nan)))
        estimates |= {name: values.get(name), f"{name}_ci_low": low, f"{name}_ci_high": high}
    return IsothermResult(
        **provenance(
            label=samples.label,
            settings={"fit": dataclasses.asdict(settings)},
            checksums=samples.checksums,
            failures=failures,
            warnings=samples.warnings + warnings,
        ),
        reaction="heterodimer" if mixture else "dimer",
        **estimates,
        fitted=list(fitted),
        signal_per_um=signals.tolist() if mixture else [],
        signal_origin=origin,
        s_range=samples.s_range and list(samples.s_range),
        chi2=best.chi2,
        critical_chi2=critical,
        degrees_of_freedom=freedom,
        sample_rows=_rows(samples, problem, fit),
        prior_texts=[] if failures else _priors(values, signals, problem.loading),
        kd_profile=_profile(problem, best, ends[0]),
        **_curves(samples, best.x, signals),
    )
