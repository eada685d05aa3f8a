"""A fit to a scattering curve in words, shared by the terminal and the HTML report."""

from jaxsed.ensemble.saxs.result import SaxsResult
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number

_PARAMETERS = {
    "c1": ("c1, excluded volume", ".4f"),
    "c2": ("c2, hydration layer", ".3f"),
    "scale": ("Scale", ".4g"),
    "background": ("Background", ".4g"),
}


def describe(result: SaxsResult) -> Words:
    parameters = [
        [title, format(getattr(result, name), form), "yes" if name in result.fitted else "no"]
        for name, (title, form) in _PARAMETERS.items()
    ]
    radii = [
        ["Atoms of the structure", number(result.rg, 4)],
        ["Fitted profile, hydrated", number(result.rg_hydrated, 4)],
        ["Measured curve, Guinier", number(result.rg_guinier, 4)],
    ]
    tables = {
        "Parameters": [["Quantity", "Value", "Fitted"], *parameters],
        "Radius of gyration": [["Of", "Rg (A)"], *radii],
    }
    low, high = result.q_range
    facts = {
        "Chi-square": f"{result.chi2:.4g} per point ({result.chi2_default:.4g} at c1 = 1, c2 = 0)",
        "Data": f"{result.n_points:,} points, q from {low:.4g} to {high:.4g} 1/A",
        "File's q unit": f"{result.q_unit} ({result.q_unit_origin})",
        "Structure": f"{result.n_atoms:,} scattering atoms",
    }
    notes = []
    if result.chi2 < 0.5 and not result.errors_assumed:
        notes.append("A chi-square so far below 1 means that the curve's errors are overstated.")
    return Words("SAXS fit", tables, notes, facts)
