"""Effective ranks in words."""

from jaxsed.ensemble.results import RankResult
from jaxsed.report.layout import Words


def describe(result: RankResult) -> Words:
    rows = [
        [r["name"], r["kind"], str(r["n_points"]), str(r["effective_rank"])]
        for r in result.datasets
    ]
    if len(rows) > 1:
        points = sum(row["n_points"] for row in result.datasets)
        rows.append(["combined", "", str(points), str(result.effective_rank)])
    note = (
        f"The effective rank counts singular values above {result.threshold:g} of the largest. "
        "No larger ensemble can be recovered from these data."
    )
    table = [["Data", "Kind", "Points", "Effective rank"], *rows]
    facts = {"Conformers": f"{result.n_conformers:,}"}
    return Words("Information in the data", {"Ranks": table}, [note], facts)
