"""A direct fit of a reaction in words, shared by the terminal and the HTML report."""

from typing import Any

from jaxsed.report import phrases
from jaxsed.report.isotherm.words import estimates, scheme
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number
from jaxsed.sv.direct.result import ReactionResult


def _samples(result: ReactionResult) -> list[list[str]]:
    parts = {"a": "A (uM)", "b": "B (uM)"} if result.s_b else {"a": "Monomer (uM)"}

    def line(row: dict[str, Any]) -> list[str]:
        loading = [f"{row[f'{p}_um']:.4g} ({row[f'{p}_um_fit']:.3g})" for p in parts]
        signals = ", ".join(f"{row[f'signal_per_um_{p}']:.3g}" for p in parts)
        quality = number(row["rmsd"], 4), number(row["cs_rmsd"], 4), row["unit"]
        return [row["source"], *loading, signals, *quality]

    titles = ["Sample", *parts.values(), "Signal per uM", "rmsd", "rmsd of c(s)", "Unit"]
    return [titles, *map(line, result.sample_rows)]


def describe(result: ReactionResult) -> Words:
    more = {
        "mass_a_kda": f"Mass of {'A' if result.s_b else 'the monomer'} (kDa)",
        "mass_b_kda": "Mass of B (kDa)",
        "koff_per_s": "k_off (1/s)",
    }
    tables = {
        "Estimates": estimates(result, more),
        "Samples (fitted concentrations in brackets)": _samples(result),
    }
    widest = max(row["noise_inflation"] for row in result.sample_rows)
    notes = [
        f"The intervals allow for the noise and for an error of {100 * result.loading_error:g}% in "
        "each concentration, but not for one that all share, as of an extinction coefficient."
        + f" Correlated residuals count as up to {widest:.1f} times their noise."
        * (widest > 1.05),
        f"Masses rest on {phrases.conditions(result.conditions)}.",
    ]
    facts = {
        "Reaction": scheme(result) + ", instantaneous" * (result.koff_per_s is None),
        "Data": f"{result.count} samples, {result.n_points:,} points",
    }
    return Words("Direct fit of a reaction", tables, notes, facts)
