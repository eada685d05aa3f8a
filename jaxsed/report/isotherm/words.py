"""An isotherm fit in words, shared by the terminal and the HTML report."""

from typing import Any

from jaxsed.report.layout import Words
from jaxsed.report.phrases import number
from jaxsed.sv.binding.result import PARAMETERS, BindingResult, IsothermResult, symbol

MEASURE_TITLES = {
    "sw": "sw (S)",
    "reaction_s": "Reaction s (S)",
    "reaction_fraction": "Reaction fraction",
}


def measured(result: IsothermResult) -> list[str]:
    """The isotherms that were fitted."""
    rows = result.sample_rows
    return [name for name in MEASURE_TITLES if any(row.get(name) is not None for row in rows)]


def scheme(result: BindingResult) -> str:
    return "2 A <=> A2" if result.reaction == "dimer" else "A + B <=> AB"


def estimates(result: BindingResult, more: dict[str, str]) -> list[list[str]]:
    """The table of K_D and each s. ``more`` has the titles of further values."""

    def line(name: str, title: str) -> list[str]:
        found = (getattr(result, name + end) for end in ("", "_ci_low", "_ci_high"))
        digits = 4 if name.startswith("s_") else 3
        value, low, high = ("no limit" if x is None else number(x, digits) for x in found)
        return [title, value, f"{low} to {high}" if name in result.fitted else "fixed"]

    dimer = result.reaction == "dimer"
    titles = {n: f"{symbol(n, dimer)} ({'uM' if n == 'kd_um' else 'S'})" for n in PARAMETERS}
    lines = [line(name, title) for name, title in (titles | more).items() if getattr(result, name)]
    return [["Quantity", "Value", "95% interval"], *lines]


def _samples(result: IsothermResult) -> list[list[str]]:
    loading = {"a_um": "A (uM)", "b_um": "B (uM)"} if result.s_b else {"a_um": "Monomer (uM)"}
    names, named = measured(result), any(row["source"] for row in result.sample_rows)

    def line(row: dict[str, Any]) -> list[str]:
        values = [f"{number(row[name], 4)} ({number(row[f'{name}_fit'], 4)})" for name in names]
        return [*[row["source"]] * named, *(f"{row[name]:.4g}" for name in loading), *values]

    titles = [*["Fit"] * named, *loading.values(), *(MEASURE_TITLES[name] for name in names)]
    return [titles, *map(line, result.sample_rows)]


def describe(result: IsothermResult) -> Words:
    tables = {
        "Estimates": estimates(result, {}),
        "Samples (fitted values in brackets)": _samples(result),
    }
    if result.prior_texts:
        priors = [[str(k), text] for k, text in enumerate(result.prior_texts)]
        tables["Priors"] = [["Sample", "For sv fit --prior"], *priors]
    notes = ["The intervals take the concentrations and every fixed value as exact."]
    dilutions = [row["dilution"] for row in result.sample_rows]
    if min(dilutions) < 1:
        notes.append(
            "The plateau thins as it sediments, so the fit and the priors use "
            f"{sum(dilutions) / len(dilutions):.0%} of each loading, on average."
        )
    facts = {
        "Reaction": scheme(result),
        "Data": f"{result.count} samples",
        "Chi-square": f"{result.chi2:.3g} for {result.degrees_of_freedom} degrees of freedom",
    }
    if result.signal_per_um:
        ratio = "{:.4g} : {:.4g}".format(*result.signal_per_um)
        facts["Signals A : B"] = f"{ratio} ({result.signal_origin})"
    if result.s_range:
        facts["Peaks counted"] = "{:.3g} to {:.3g} S".format(*result.s_range)
    return Words("Binding isotherms", tables, notes, facts)
