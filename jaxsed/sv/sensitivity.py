"""How far each peak moves if vbar, the buffer, the temperature or the meniscus is off.

The conditions enter the fit only through D. Where f/f0 is fitted it takes up their change, so s, D
and the fractions stay, and only their conversion to s20,w and mass moves. Where f/f0 is held, they
act as a change of f/f0 would. So two directions of the fit's parameters give every answer.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed.auc import intervals
from jaxsed.auc.analysis import Analysis
from jaxsed.auc.conditions import Conditions
from jaxsed.kernels.composition import VBAR_PER_KELVIN
from jaxsed.settings.sv import UNCERTAINTIES
from jaxsed.sv.inverting import loose, s_axis
from jaxsed.sv.model import Discrete, SizeShape, Steps
from jaxsed.sv.particles import mean_ff0
from jaxsed.sv.plan import Plan
from jaxsed.sv.trial import Trial

_NAMES = ("s", "s20w", "molar_mass_kda", "fraction")
#: The share of a usual error over which the closed forms are differenced.
_NUDGE = 1e-4
#: The other parameters are refitted at this change of ln D, and at the meniscus's usual error.
_LOG_D = 0.02


def _moved(plan: Plan, name: str, change: float) -> Conditions:
    """A warmer buffer thins and expands as water does, also if its values were given."""
    old = plan.model.conditions
    density, viscosity, kelvin = old.solvent
    if name == "celsius":
        before, after = (kernels.water(kelvin - 273.15 + shift) for shift in (0, change))
        solvent = kernels.Solvent(*(np.array(old.solvent) * after / before))
        swelling = VBAR_PER_KELVIN * change * (plan.settings.sequence is not None)
        return replace(old, vbar=old.vbar + swelling, solvent=solvent)
    vbar, denser, thicker = (change * (name == own) for own in ("vbar", "density", "viscosity_cp"))
    solvent = kernels.Solvent(density + denser, viscosity + thicker, kelvin)
    return replace(old, vbar=old.vbar + vbar, vbar20=old.vbar20 + vbar, solvent=solvent)


def _followed(plan: Plan, trial: Trial, forced: NDArray) -> NDArray:
    """The change of every parameter, when some are moved by ``forced`` and the rest refitted.

    Steps to both sides span about one interval of the grid, and so average out its ripple.
    """
    free, scales = loose(plan) & (forced == 0), trial.at.scales
    if not free.any():
        return forced
    damping = (0.03 * trial.chi2 * (trial.at.names == "bottom") + trial.variance) / scales**2
    room = np.where(plan.limits.free | (forced != 0), 1e-9 + free * scales, 0)
    up, down = (
        trial.step(side * forced - room, side * forced + room, damping).change for side in (1, -1)
    )
    return np.where(free, (up - down) / 2, forced)


def _peaks(trial: Trial, analysis: Analysis, shift: NDArray, gain: NDArray) -> NDArray:
    """[s, f/f0 and fraction; peak] after a small change of the parameters and the amounts."""
    at, amounts = trial.at.moved_to(trial.at.vector + shift), analysis.amounts + gain
    ends = np.array([(row["s_low"], row["s_high"]) for row in analysis.values["peak_rows"]], float)
    s = trial.model.species(trial.s, at)[0][: len(trial.s)]
    before, after = (x.reshape(-1, len(s)).sum(axis=0) for x in (analysis.amounts, amounts))
    if isinstance(trial.model, Discrete):
        shares = 1.0 * (trial.at.all("s") == ends[:, :1])
    else:
        # The valleys travel with the peaks.
        axis = s_axis(trial, s)
        listed = sum(axis.share(*own) for own in ends)
        means = [np.average(np.abs(s), weights=own * listed) for own in (before, after)]
        stretch = means[1] / means[0]
        inner = (ends > s[0]) & (ends < s[-1])
        shares = np.array([axis.share(*own) for own in ends * np.where(inner, stretch, 1)])
    signal = shares @ after
    ff0 = [mean_ff0(trial, at, amounts, share) for share in shares]
    return np.array([shares @ (after * s) / signal, ff0, signal / signal.sum()])


def _slopes(plan: Plan, trial: Trial, analysis: Analysis, forced: NDArray) -> NDArray:
    """The change of `_peaks` that goes with ``forced``."""
    assert analysis.response
    shift, count = _followed(plan, trial, forced), len(trial.amounts)
    cross = np.asarray(trial.joint(plan.limits.free | (forced != 0)).gram)[count:, :count]
    gain = analysis.response(-(shift @ cross)[None])[0]
    up, down = (_peaks(trial, analysis, h * shift, h * gain) for h in (_NUDGE, -_NUDGE))
    return (up - down) / (2 * _NUDGE)


def _converted(peaks: NDArray, fitted: Conditions, true: Conditions) -> NDArray:
    """[name, peak], for the s and D that were fitted under other conditions."""
    s, ff0, fraction = peaks
    sinking = np.where(s * fitted.buoyancy > 0, s, np.nan)
    d = fitted.diffusion(sinking, ff0)
    mass = kernels.molar_mass_kda(sinking, d, vbar=true.vbar, solvent=true.solvent)
    return np.array([s, true.standard_s(sinking), mass, fraction])


def propagate(plan: Plan, trial: Trial, analysis: Analysis) -> dict[str, Any]:
    """The fields ``uncertainties`` and ``sensitivity_rows`` of a result, to first order."""
    sizes = UNCERTAINTIES | (plan.settings.uncertainty or {})
    if not analysis.values["peak_rows"]:
        return {"uncertainties": sizes}
    at, fitted = trial.at, trial.model.conditions
    peaks = _peaks(trial, analysis, 0 * at.vector, 0 * analysis.amounts)
    held = (at.names == "ff0") & ~loose(plan) & (not isinstance(trial.model, SizeShape | Steps))
    per_log_d = 0 * peaks
    if held.any():
        per_log_d = _slopes(plan, trial, analysis, -2 / 3 * _LOG_D * at.vector * held) / _LOG_D
    forced = UNCERTAINTIES["meniscus_cm"] * (at.names == "meniscus")
    with_meniscus = _slopes(plan, trial, analysis, forced)

    def after(name: str, share: float) -> NDArray:
        if name == "meniscus_cm":
            return _converted(peaks + share * with_meniscus, fitted, fitted)
        true = _moved(plan, name, share * UNCERTAINTIES[name])
        log_d = np.log(true.diffusion(np.ones(1), 1.0) / fitted.diffusion(np.ones(1), 1.0))
        return _converted(peaks + log_d * per_log_d, fitted, true)

    changes = {
        name: (after(name, _NUDGE) - after(name, -_NUDGE)) / (2 * _NUDGE) * sizes[name] / usual
        for name, usual in UNCERTAINTIES.items()
    }
    rows = [
        {"peak": peak, "parameter": name, "change": sizes[name]}
        | dict(zip(_NAMES, map(intervals.plain, change[:, peak]), strict=True))
        for peak in range(peaks.shape[1])
        for name, change in changes.items()
    ]
    return {"uncertainties": sizes, "sensitivity_rows": rows}
