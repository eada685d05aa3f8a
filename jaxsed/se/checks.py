"""What a finished equilibrium fit says about itself: failures, which void it, and warnings."""

from collections.abc import Iterator

import numpy as np

from jaxsed.auc.points import scatter
from jaxsed.se import masses
from jaxsed.se.distribution import Distribution
from jaxsed.se.model import BOTTOM, GAINS, MENISCUS
from jaxsed.se.survey import FAINTEST, Survey
from jaxsed.settings.se import EquilibriumFit

#: From this `noise_inflation` on, residuals are more pattern than noise.
_PATTERNED = 2.5
_ADDED = {
    "ri": "The baseline differs between speeds, so each has its own. --noise none forbids it.",
    "ti": "The scans share a pattern that no profile has, so time-invariant noise was fitted. "
    "--noise none forbids it.",
}


def _is_off_grid(survey: Survey, found: Distribution, settings: EquilibriumFit) -> bool:
    """Whether the masses that were allowed fit clearly worse than the same model without limits."""
    unlimited = (survey.single if settings.model == "single" else survey.simplest).trial
    return bool(
        settings.mass_range or settings.mass_points
    ) and found.best.trial.chi2 > 1.5 * unlimited.chi2 + (
        masses.tolerance(unlimited) + 1e-4 * survey.problem.total
    )


def _is_cancelled(found: Distribution) -> bool:
    """Time-invariant noise can hide whatever the profiles of all speeds have in common."""
    problem = found.best.trial.problem
    if "ti" not in problem.noise:
        return False
    rows = np.array([found.profile, problem.points.signal])
    fitted, measured = problem.changed(noise=("ri",)).less_offsets(rows).std(axis=1)
    return bool(fitted > 2 * measured)


def failures(survey: Survey, found: Distribution, settings: EquilibriumFit) -> Iterator[str]:
    trial = found.best.trial
    if not found.best.converged:
        yield (
            "The fit of the column's ends did not converge. Raise --max-iterations, or give "
            "--meniscus and --bottom."
        )
    if not found.analysis.converged:
        yield "The solver for c(M) did not converge. Try fewer --mass-points."
    if all(speed.approach.far for speed in survey.speeds) and not settings.keep_unsettled:
        yield (
            "No speed has reached equilibrium, so the masses are wrong. Let the run go on, or "
            "analyse its approach with jaxsed sv fit."
        )
    rmsd = np.sqrt(trial.chi2 / len(trial.residuals))
    noise = min(scatter(np.diff(v, 2)) for v in (trial.residuals, trial.problem.points.signal))
    if survey.signal_to_noise < FAINTEST:
        yield (
            "No equilibrium gradient was found. Check the cell, --wavelength and --fit-range, "
            "that the speed does not pellet the sample, and that --vbar and --density say "
            "whether it sinks or floats."
        )
    elif _is_cancelled(found):
        yield (
            "The fitted profile is much larger than the signal, and the fitted pattern cancels it. "
            "The signal is too weak beside the pattern. Give --meniscus and --bottom, or try "
            "--model single."
        )
    elif _is_off_grid(survey, found, settings):
        yield (
            "The data call for masses that the grid lacks: their weight average is "
            f"{survey.average.value:.3g} kDa. Correct --mass-range and --mass-points, or leave "
            "them out."
        )
    elif trial.chi2 > 0.01 * trial.problem.total and rmsd > 4 * noise / np.sqrt(6):
        yield (
            f"The model does not describe the data: the rmsd ({rmsd:.3g}) is far above the noise. "
            "Look at the residuals, and check --fit-range, --noise, --vbar and --density. If "
            "these are velocity scans, use jaxsed sv fit."
        )


def _equilibrium(survey: Survey) -> Iterator[str]:
    untested: dict[str, list[str]] = {}
    for scans, approach, used in survey.speeds:
        rpm = f"{scans[-1].rpm:,.0f}"
        if approach.status == "not reached":
            yield (
                f"The last scan at {rpm} rpm has not reached equilibrium: its gradient has about "
                f"{abs(approach.remaining or 0):.0%} still to change. "
                + ("It was fitted." if used else "It was left out; --keep-unsettled fits it.")
            )
        elif approach.status == "untested":
            untested.setdefault(approach.reason, []).append(rpm)
    for reason, speeds in untested.items():
        listed = " and ".join(", ".join(speeds).rsplit(", ", 1))
        yield f"Equilibrium could not be confirmed at {listed} rpm: {reason}."


def _column(survey: Survey, found: Distribution) -> Iterator[str]:
    problem, at = survey.problem, found.best.trial.at
    for term in survey.added:
        yield _ADDED.get(term) or (
            f"The total signal differs by {np.expm1(np.ptp(at[GAINS:])):.0%} between speeds, so "
            "mass conservation was relaxed. The wavelength may wander, or the sample may "
            "associate or precipitate. --loading conserved enforces it."
        )
    for name, index in (("meniscus", MENISCUS), ("bottom", BOTTOM)):
        if index in found.best.free:
            if index == BOTTOM and found.best.trial.loses_signal:
                yield (
                    f"The bottom stopped at its limit, {at[index]:.3f} cm: signal goes missing at "
                    "higher speeds. Give --bottom, or try --loading free."
                )
        elif problem.geometry.origins[name] == "assumed":
            yield (
                f"The scans do not show the {name}, so it was taken to be where they "
                f"{'end' if index == BOTTOM else 'begin'}, {at[index]:.3f} cm. If it is "
                f"elsewhere, give --{name}: a mixture's fractions and average depend on it."
            )
    if found.best.trial.inflation > _PATTERNED and found.best.trial.chi2 > 1e-4 * problem.total:
        yield (
            "The residuals are systematic, and the intervals were widened for it. The sample may "
            "be non-ideal, or the optics may have a pattern that further speeds would separate."
        )
    if survey.spikes:
        yield f"Readings left out as spikes: {survey.spikes}. --keep-outliers fits them."


def _masses(survey: Survey, found: Distribution, settings: EquilibriumFit) -> Iterator[str]:
    values, grid, (value, low, high) = found.analysis.values, found.axis.grid, survey.average
    if settings.model == "single":
        if not survey.homogeneous:
            yield (
                "One species does not describe the data: a mixture fits them better, with a "
                f"weight average of {value:.3g} kDa. Leave out --model single to see c(M)."
            )
        return
    if high > 1.5 * low:
        yield (
            f"The data fix the weight average only to between {low:.3g} and {high:.3g} kDa. "
            "More speeds, or a higher one, would narrow that."
        )
    if values["unresolved_signal"] > 0.02 * values["total_signal"]:
        yield (
            f"A signal of {values['unresolved_signal']:.3g} at the lightest mass cannot be told "
            "from the baseline. It is part of c(M), but not of the peaks and their fractions."
        )
    for peak in values["peak_rows"][-1:]:
        own = values["c"][grid >= peak["molar_mass_kda_low"]]
        if peak["molar_mass_kda_high"] == grid[-1] and own[-1] > 0.9 * own.max():
            yield (
                f"The last peak ({peak['fraction']:.1%} of the signal) rises to the end of the "
                f"grid, {grid[-1]:.3g} kDa, so the data do not fix its mass."
            )


def warnings(survey: Survey, found: Distribution, settings: EquilibriumFit) -> Iterator[str]:
    yield from _equilibrium(survey)
    if survey.signal_to_noise >= FAINTEST:
        yield from _column(survey, found)
        yield from _masses(survey, found, settings)
    yield from found.analysis.warnings
