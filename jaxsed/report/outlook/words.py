"""Crystallization outlooks in words."""

from collections import Counter
from typing import Any

from jaxsed.crystal import trees
from jaxsed.crystal.results import OutlookResult
from jaxsed.io.samples.variables import shown, variable
from jaxsed.report.layout import Words

MOST_ROWS = 200


def rest(count: int, file: str) -> list[str]:
    return [f"The first {MOST_ROWS} of {count:,} are shown; {file} has all."] * (count > MOST_ROWS)


def _score(row: dict[str, Any]) -> str:
    if row["score"] is None:
        return "{:.2f} to {:.2f}".format(*row["score_range"]) if row["score_range"] else "-"
    return f"{row['score']:.2f}" + (f" (sd {row['score_sd']:.2f})" if row["score_sd"] else "")


def _near(row: dict[str, Any]) -> str:
    return ", ".join(
        f"{variable(cut['variable']).symbol} {shown(cut['variable'], cut['value'])}"
        for cut in row["cuts"]
        if cut["near"] and cut["on_path"]
    )


def describe(result: OutlookResult) -> Words:
    samples = result.samples[:MOST_ROWS]
    advice = {text: n for n, text in enumerate(dict.fromkeys(r["advice"] for r in samples), 1)}
    columns = {
        "Sample": lambda row: row["name"],
        "Outlook": lambda row: " / ".join(row["possible_outlooks"]),
        "Score": _score,
        "Path": lambda row: ", ".join(row["path"]) or "-",
        "Near a cut": lambda row: _near(row) or "-",
        "Advice": lambda row: str(advice[row["advice"]]),
    }
    if result.model["scale"] == "outlook":
        del columns["Score"]
    table = [list(columns), *([cell(row) for cell in columns.values()] for row in samples)]
    counts = Counter(row["outlook"] for row in result.samples)
    order = (*trees.OUTLOOKS, trees.UNDETERMINED)
    facts = {
        "Model": result.model["name"],
        "Samples": "; ".join(f"{counts[name]} {name}" for name in order if counts[name]),
    }
    notes = [*rest(result.count, "outlooks.csv"), *(f"{n}. {text}" for text, n in advice.items())]
    if result.model["scale"] == "success":
        notes.append("A score is the share of successes among the leaf's training samples.")
    if any(row["origins"].get("dis_max") == "sequence" for row in result.samples):
        notes.append(
            "Dis_max from a sequence imitates DisEMBL's REM465, to which the paper's cut is "
            "inferred to refer. A Dis_max in the sheet overrides it."
        )
    return Words("Crystallization outlook", {"Outlooks": table}, notes, facts)
