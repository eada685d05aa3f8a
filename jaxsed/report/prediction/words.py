"""A prediction in words: its ranks, and what was fitted or assumed for each data set."""

from jaxsed.ensemble.prediction_result import PredictionResult
from jaxsed.report.layout import Words
from jaxsed.report.rank import words as ranks

_FACTS = {
    "medium": "medium {}",
    "sign_flipped": "sign reversed",
    "c1": "c1 {:.4g}",
    "c2": "c2 {:.3g}",
    "q_unit": "q in {}",
    "label": "label at {}",
    "tau_c_ns": "correlation time {:.3g} ns",
    "domain": "metal carried by {}",
}


def describe(result: PredictionResult) -> Words:
    words = ranks.describe(result)
    facts = {"Pool": f"{result.n_conformers:,} conformers of {result.n_atoms:,} atoms"}
    for row in result.datasets:
        if told := [text.format(row[name]) for name, text in _FACTS.items() if row.get(name)]:
            facts[row["name"]] = ", ".join(told)
    notes = [*words.notes, "Give this folder to 'jaxsed ensemble select' or 'reweight'."]
    return Words("Predictions for a pool", words.tables, notes, facts)
