"""Sequence variables in words."""

from jaxsed.assays.sequences.result import SequenceResult
from jaxsed.report.layout import Words
from jaxsed.report.outlook.words import MOST_ROWS, rest

_TITLES = ["Name", "Residues", "Tag", "MW (Da)", "GRAVY", "Dis_max", "Dis_-t", "Disordered (%)"]
_NOTE = (
    "Dis_max is the longest disordered stretch, and Dis_-t the same without the tag. They come "
    "from a small network calibrated to DisEMBL's REM465. That the paper's cut at 19 refers to "
    "REM465 is inferred from its means, not stated. A Dis_max in a sample sheet overrides this one."
)


def describe(result: SequenceResult) -> Words:
    rows = [
        [
            row["name"],
            str(row["length"]),
            " + ".join(f"{row[f'tag_{e}']} {e.upper()}" for e in "nc" if row[f"tag_{e}"]) or "-",
            f"{row['mw']:,.1f}",
            f"{row['gravy']:.3f}",
            str(row["dis_max"]),
            str(row["dis_t"]),
            f"{100 * row['disordered_fraction']:.0f}",
        ]
        for row in result.sequences[:MOST_ROWS]
    ]
    facts = {"Sequences": f"{result.count:,}, with {len(result.residue_disorder):,} residues"}
    notes = [*rest(result.count, "sequences.csv"), _NOTE]
    return Words("Sequence variables", {"Sequences": [_TITLES, *rows]}, notes, facts)
