"""From a least-squares problem to a distribution with its peaks, error bars and checks."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc import intervals, priors
from jaxsed.auc.axis import Axis
from jaxsed.auc.conflict import Conflict, find_conflict
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.peaks import Peak, find_peaks
from jaxsed.auc.regularizing import regularize, response
from jaxsed.auc.resampling import Experiment
from jaxsed.auc.result import Row
from jaxsed.settings.auc import DistributionFit
from jaxsed.settings.priors import DeltaPrior


class Analysis(NamedTuple):
    amounts: NDArray  # of each unknown
    flat: NDArray  # the same without a prior
    converged: bool
    warnings: list[str]
    #: fields of a `DistributionResult`
    values: dict[str, Any]
    #: from rows of changes in A'y to those of the amounts
    response: Callable[[NDArray], NDArray] | None = None

    @property
    def rows(self) -> list[Row]:
        """Those of the peaks, the ranges and the whole, for a workflow to add its columns to."""
        return [*self.values["peak_rows"], *self.values["range_rows"], self.values["overall"]]


def _tables(
    inversion: Inversion, fits: NDArray, peaks: list[Peak], ranges: tuple[tuple[float, float], ...]
) -> dict[str, Any]:
    axis = inversion.axis
    amounts = inversion.onto(axis, fits)
    listed = sum((axis.share(peak.low, peak.high) for peak in peaks), 0 * axis.grid)

    def row(low: float, high: float, share: NDArray | None = None) -> Row:
        inside = amounts * (axis.share(low, high) if share is None else share)
        return intervals.integral(axis.name, (low, high), inside, axis.grid, amounts @ listed)

    ends = (peaks[0].low, peaks[-1].high) if peaks else axis.grid[[0, -1]]
    return {
        "peak_rows": [row(peak.low, peak.high) for peak in peaks],
        "range_rows": [
            row(*limits) | {"detection_limit": None, "detected": None} for limits in ranges
        ],
        "overall": row(ends[0], ends[1], listed),
        "total_signal": float(amounts[0] @ listed),
    }


def range_warnings(axis: Axis, ranges: tuple[tuple[float, float], ...]) -> list[str]:
    return [
        f"The range {low:g}:{high:g} reaches beyond the grid ({axis.words(*axis.grid[[0, -1]])})."
        for low, high in ranges
        if low < axis.grid[0] or high > axis.grid[-1]
    ]


def plain_values(settings: DistributionFit, c: NDArray) -> dict[str, Any]:
    """The fields of a `DistributionResult` before regularisation has had its say."""
    return {
        "regularization": settings.regularization,
        "confidence": settings.confidence,
        "alpha": 0.0,
        "prior": [str(prior) for prior in settings.prior],
        "prior_conflict": False,
        "prior_p_value": None,
        "prior_disagreements": [],
        "unresolved_signal": 0.0,
        "c": c,
        "c_flat": c,
        "c_prior": np.ones(len(c)),
    }


def analyse(
    inversion: Inversion, settings: DistributionFit, expected: list[priors.Expected] | None = None
) -> Analysis:
    """``expected`` are the priors of the settings, if the workflow has read them already."""
    axis, rng = inversion.axis, np.random.default_rng(settings.seed)
    expected = priors.expectations(settings.prior, axis.name) if expected is None else expected
    for each in filter(None, (axis, inversion.shapes)):
        priors.check_inside(expected, each)
    method = settings.regularization, settings.confidence
    answers = [regularize(inversion, [], *method)]
    if expected:
        answers.append(regularize(inversion, expected, *method))
    if DeltaPrior() in settings.prior:
        sharpened = priors.deltas(find_peaks(inversion, answers[-1].amounts)[0])
        expected = [peak for peak in expected if peak.on_ff0] + sharpened
        answers.append(regularize(inversion, expected, *method))
    amounts = answers[-1].amounts
    peaks, unresolved = find_peaks(inversion, amounts)

    count = settings.resamples if peaks else 0
    values, conflict = (
        _tables(inversion, amounts[None], peaks, settings.integrate),
        Conflict(None, []),
    )
    if peaks and (count or expected):
        experiment, total = Experiment.of(inversion), values["total_signal"]
        best = experiment.fit_one(experiment.data, inversion.best)
        if count:
            resampled = intervals.resample(inversion, experiment, best.x, count, rng)
            values = _tables(inversion, np.vstack([amounts, resampled]), peaks, settings.integrate)
            for row, ends in zip(values["range_rows"], settings.integrate, strict=True):
                if found := intervals.detection_limit(
                    inversion, experiment, best.x, ends, count, rng
                ):
                    signal = inversion.onto(axis, best.x) @ axis.share(*ends)
                    row.update(detection_limit=found[1] / total, detected=bool(signal > found[0]))
        conflict = find_conflict(inversion, experiment, best, expected, total, rng)

    warnings = conflict.sentences + range_warnings(axis, settings.integrate)
    values |= plain_values(settings, inversion.onto(axis, amounts) / axis.weights) | {
        "alpha": answers[-1].alpha,
        "prior_conflict": bool(conflict.sentences),
        "prior_p_value": conflict.p_value,
        "prior_disagreements": conflict.sentences,
        "resamples": count,
        "noise_inflation": inversion.inflation,
        "unresolved_signal": unresolved,
        "c_flat": inversion.onto(axis, answers[0].amounts) / axis.weights,
        "c_prior": priors.density(expected, axis),
    }
    converged = all(answer.converged for answer in answers)
    respond = partial(response, inversion, answers[-1], expected, settings.regularization)
    return Analysis(amounts, answers[0].amounts, converged, warnings, values, respond)
