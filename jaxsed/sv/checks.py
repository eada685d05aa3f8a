"""What a finished fit says about itself: failures, which void it, and warnings."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.analysis import Analysis
from jaxsed.auc.points import scatter
from jaxsed.sv.model import Discrete, SizeShape, Steps
from jaxsed.sv.plan import Plan
from jaxsed.sv.refinement import Refined


def failures(best: Refined, analysis: Analysis, residuals: NDArray) -> list[str]:
    found = []
    if not best.converged:
        found.append(
            f"The refinement did not converge in {best.steps} steps. Raise --max-iterations, or "
            "give better starting values with --meniscus, --ff0 and --s-range."
        )
    if not (analysis.converged and best.trial.converged):
        found.append("The solver for c(s) did not converge. Try fewer --s-points.")
    explained = 1 - best.trial.chi2 / max(best.trial.data.total, 1e-300)
    rmsd = np.sqrt(np.mean(residuals**2))
    noise = scatter(np.diff(residuals, 2)) / np.sqrt(6)
    if not analysis.values["peak_rows"]:
        found.append("No sedimenting signal was found. Check the cell, --s-range and --fit-range.")
    # Steps ignore diffusion, so a poor fit is part of that model.
    elif explained < (0.5 if isinstance(best.trial.model, Steps) else 0.97) and rmsd > 5 * noise:
        found.append(
            f"The model does not describe the data: the rmsd ({rmsd:.3g}) is far above the "
            f"noise ({noise:.3g}). Look at the residuals, and check --meniscus, --fit-range, "
            "--s-range and --noise."
        )
    return found


def _at_limits(plan: Plan) -> list[str]:
    found, at = [], plan.at
    reached = plan.limits.reached(at)
    if reached[0]:
        found.append(
            f"The meniscus stopped at a limit, {at.meniscus:.4f} cm: the start of the fit "
            "range, or the edge of its artefact. Check it in the report."
        )
    for ff0 in np.unique(at.vector[reached & (at.names == "ff0")]):
        found.append(f"f/f0 stopped at its limit of {ff0:g}, so the masses from it mean nothing.")
    if (lowest := at.all("ff0").min()) < 0.98 and not isinstance(plan.model, SizeShape | Steps):
        found.append(
            f"f/f0 is {lowest:.2f}, below a sphere's. The boundaries are broader than diffusion "
            "explains: check vbar and the buffer, or suspect a mixture, a reaction or convection."
        )
    return found


def _at_grid_ends(plan: Plan, analysis: Analysis) -> list[str]:
    found, s, c = [], plan.s, analysis.values["c"]
    for end, side in ((0, "s_low"), (-1, "s_high")):
        for peak in analysis.values["peak_rows"]:
            inside = c[(s >= peak["s_low"]) & (s <= peak["s_high"])]
            if peak[side] == s[end] and c[end] > 0.5 * inside.max() and peak["fraction"] > 0.01:
                found.append(
                    f"{peak['fraction']:.1%} of the signal piles up at the end of the grid "
                    f"({s[end]:.3g} S), so its s is only a bound. "
                    + ("Widen --s-range or leave it out." if plan.settings.s_range else "")
                )
    if isinstance(plan.model, SizeShape):
        low, second, *_, high = plan.model.shapes
        edge = [
            f"{peak['s']:.3g}"
            for peak in analysis.values["peak_rows"]
            if peak["fraction"] > 0.02
            and min(peak["ff0"] - low, high - peak["ff0"]) < (second - low) / 2
        ]
        if edge:
            found.append(
                f"The signal at {' and '.join(edge)} S lies on an end of the f/f0 grid ({low:.3g} "
                f"to {high:.3g}). It is of a shape beyond --ff0-range, or makes up for a misfit."
            )
    return found


def warnings(plan: Plan, analysis: Analysis) -> list[str]:
    found = _at_limits(plan)
    peaks, slow = analysis.values["peak_rows"], analysis.values["unresolved_signal"]
    if slow > 0.02 * analysis.values["total_signal"] > 0:
        found.append(
            f"A signal of {slow:.3g} at the slowest s cannot be told from the baseline or from "
            "buffer salts. It is part of c(s), but not of the peaks and their fractions."
        )
    if not isinstance(plan.model, Discrete):
        found += _at_grid_ends(plan, analysis)
    if any(peak["s20w"] is None for peak in peaks):
        found.append(
            "Some of the sample moves against the buoyancy that vbar and density give, so it has "
            "no s20,w or mass. Give the right --vbar and --density."
        )
    inner, outer = plan.fit_range
    if spikes := np.count_nonzero((plan.spike_radii >= inner) & (plan.spike_radii <= outer)):
        found.append(f"Readings left out as spikes: {spikes}. --keep-outliers fits them.")
    return [line.strip() for line in found]
