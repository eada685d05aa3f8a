"""What a peak or a discrete species is as a particle: shape, mass, Stokes radius and D."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed.auc import intervals
from jaxsed.auc.analysis import Analysis, plain_values, range_warnings
from jaxsed.auc.axis import Axis
from jaxsed.auc.conditions import Conditions
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.regularizing import Answer, response
from jaxsed.auc.result import Row
from jaxsed.sv.inverting import invert, loose, s_axis
from jaxsed.sv.model import Steps
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.plan import Plan
from jaxsed.sv.trial import Trial


def particle(conditions: Conditions, s: NDArray, ff0: NDArray) -> dict[str, NDArray]:
    """NaN for what moves against its buoyancy."""
    s = np.where(s * conditions.buoyancy > 0, s, np.nan)
    diffusion = conditions.diffusion(s, ff0)
    return {
        "s20w": conditions.standard_s(s),
        "molar_mass_kda": conditions.molar_mass_kda(s, ff0),
        "ff0": ff0,
        "stokes_radius_nm": kernels.stokes_radius_nm(diffusion, solvent=conditions.solvent),
        "d_cm2_s": diffusion,
    }


def mean_ff0(trial: Trial, at: Parameters, amounts: NDArray, share: NDArray | float) -> float:
    """That of the mean D, which is what the spread of a boundary measures."""
    model = trial.model
    if isinstance(model, Steps):
        return np.nan
    ff0 = model.species(trial.s, at)[1].reshape(-1, len(trial.s))
    weights = amounts.reshape(-1, len(trial.s)) * share
    return float(intervals.ratio((weights * ff0**-1.5).sum(), weights.sum()) ** (-2 / 3))


def describe_peaks(analysis: Analysis, trial: Trial, axis: Axis) -> None:
    """Add each row's particle to it."""
    for row in analysis.rows:
        share = axis.share(row["s_low"], row["s_high"])
        ff0 = mean_ff0(trial, trial.at, analysis.amounts, share)
        # Rounding would make the one f/f0 of c(s) differ from row to row.
        ff0 = trial.at.ff0 if abs(ff0 - trial.at.ff0) < 1e-12 else ff0
        found = particle(trial.model.conditions, np.array(row["s"], float), np.array(ff0))
        row.update({name: intervals.plain(value) for name, value in found.items()})


def _resampled(plan: Plan, trial: Trial, inversion: Inversion) -> tuple[NDArray, NDArray]:
    """Amounts and parameters of the fit (twice), then of resampled fits, to first order."""
    count = plan.settings.resamples
    present = np.append(trial.amounts > 0, np.ones(len(inversion.scales), bool))
    precision = np.asarray(inversion.joint.gram) / (inversion.variance * inversion.inflation**2)
    precision += np.diag(
        np.append(1e-12 * np.diag(precision)[: len(trial.s)], inversion.scales**-2)
    )
    noise = np.random.default_rng(plan.settings.seed).standard_normal((present.sum(), count))
    shifts = np.linalg.solve(np.linalg.cholesky(precision[np.ix_(present, present)]).T, noise)
    values = np.tile(np.append(trial.amounts, trial.at.vector), (count + 2, 1))
    values[2:, np.append(trial.amounts > 0, loose(plan))] += shifts.T
    amounts, parameters = np.split(values, [len(trial.s)], axis=1)
    return np.maximum(amounts, 0), parameters


def describe_species(plan: Plan, trial: Trial, grid: NDArray) -> tuple[Analysis, NDArray]:
    """One row for each discrete species that has signal, and a grid that shows them as spikes."""
    inversion = invert(plan, trial)
    amounts, parameters = _resampled(plan, trial, inversion)
    s, ff0 = (parameters[:, trial.at.names == name] for name in ("s", "ff0"))
    ff0, total = np.maximum(ff0, 0.1), amounts.sum(axis=1)

    def row(low: float, high: float, inside: NDArray) -> Row:
        own = amounts * inside
        signal = own.sum(axis=1)
        shape = intervals.ratio((own * ff0**-1.5).sum(axis=1), signal) ** (-2 / 3)
        size = intervals.ratio((own * s).sum(axis=1), signal)
        found = intervals.integral("s", (low, high), own, s, total)
        for name, values in particle(trial.model.conditions, size, shape).items():
            found |= intervals.with_interval(name, values)
        return found

    seen = [
        k for k in np.argsort(s[0]) if amounts[0, k] * trial.visibility[k] > trial.variance**0.5
    ]
    axis = s_axis(trial, np.union1d(grid, s[0][:, None] * [0.99, 1, 1.01]))
    c = axis.spread(s[0], amounts[0]) / axis.weights
    values = plain_values(plan.settings, c) | {
        "peak_rows": [row(s[0, k], s[0, k], np.arange(len(trial.s)) == k) for k in seen],
        "range_rows": [
            row(low, high, (s[0] >= low) & (s[0] <= high))
            | {"detection_limit": None, "detected": None}
            for low, high in plan.settings.integrate
        ],
        "overall": row(s[0].min(), s[0].max(), np.ones(1)),
        "total_signal": float(total[0]),
        "regularization": "none",
        "resamples": plan.settings.resamples,
        "noise_inflation": inversion.inflation,
    }
    warnings = range_warnings(axis, plan.settings.integrate) + [
        f"The species at {s[0, k]:.3g} S has no signal. Leave it out, or start it elsewhere."
        for k in range(len(trial.s))
        if k not in seen
    ]
    respond = partial(response, inversion, Answer(trial.amounts, 0.0, True), [], "none")
    return Analysis(trial.amounts, trial.amounts, True, warnings, values, respond), axis.grid
