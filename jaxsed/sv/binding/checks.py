"""Whether an isotherm fit can be trusted."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from jaxsed.settings.fields import flag_name
from jaxsed.sv.binding.integrals import usual_errors
from jaxsed.sv.binding.model import Point, Problem
from jaxsed.sv.binding.result import symbol
from jaxsed.sv.binding.samples import Samples

#: The widest interval that still determines a value, as the ratio of its ends.
_WIDEST_KD, _WIDEST_S = 100.0, 2.0
_GROSS_MISFIT = 4.0  # rms, in errors


def undetermined(fitted: dict[str, NDArray], dimer: bool) -> list[str]:
    found = []
    for name, (low, high) in fitted.items():
        if high / low < (_WIDEST_KD if name == "kd_um" else _WIDEST_S):
            continue
        unit = "uM" if name == "kd_um" else "S"
        ends = [
            f"{word} {end:.3g} {unit}" for word, end in (("above", low), ("below", high)) if end > 0
        ]
        known = f"the data only put it {' and '.join(ends)}" if ends else "any value fits"
        remedy = {
            "kd_um": "Add concentrations from a tenth to ten times K_D, or fix the s values",
            "s_ab": "Add higher concentrations, or fix it with --s-ab",
        }.get(name, f"Add a dilute sample of it alone, or fix it with {flag_name(name)}")
        found.append(f"{symbol(name, dimer)} is not determined: {known}. {remedy}.")
    return found


def review(
    samples: Samples,
    problem: Problem,
    best: Point,
    values: dict[str, float],
    fitted: dict[str, NDArray],
    fit: NDArray,
) -> tuple[list[str], list[str]]:
    """Failures and warnings. ``fitted`` holds the interval of each value that was not fixed."""
    failures, warnings = undetermined(fitted, "s_b" not in values), []
    if best.x[-1] < best.x[1:-1].max() + 0.005:
        failures.append(
            "The best fit has a complex that is no faster than its parts, so the series shows no "
            "association. Check the concentrations and the fixed s values."
        )
    advice = "Check the concentrations, the fixed values and the stoichiometry."
    if problem.used[:, 1:].any():
        advice += " If the reaction is slow or its boundaries are not resolved, give --use sw."
    errors = np.fmax(usual_errors(samples.values), samples.errors)
    misfit = ((fit - samples.values) / errors)[problem.used]
    freedom = len(misfit) - len(fitted)
    if (rms := np.sqrt(misfit @ misfit / freedom)) > _GROSS_MISFIT:
        failures.append(f"The model misses the data by {rms:.1f} times their errors. {advice}")
    elif np.isfinite(samples.errors).any() and stats.chi2.sf(best.chi2, freedom) < 0.05:
        warnings.append(
            f"The data scatter {np.sqrt(best.chi2 / freedom):.1f} times more than their errors, "
            f"and the intervals were widened to match. {advice}"
        )
    if not failures and not problem.loading.max() > values["kd_um"] / 2:
        warnings.append("Every concentration lies well below K_D, so little complex was seen.")
    return failures, warnings
