"""Selection and reweighting in words, shared by the terminal and the HTML report."""

from jaxsed.ensemble.results import EnsembleResult, ReweightingResult, Row, SelectionResult
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number

_MOST_SHOWN = 8
_ORIGINS = {"given": "given", "lcurve": "the L-curve's corner", "cv": "by cross-validation"}


def _per_point(chi2: float | None, count: int) -> str:
    return number(chi2 / count, 3) if count and chi2 is not None else "-"


def _datasets(result: EnsembleResult) -> list[list[str]]:
    def cells(row: Row) -> dict[str, str]:
        found = {"Data": row["name"], "Points": str(row["n_points"])}
        if "chi2_before" in row:
            found["chi2/point before"] = _per_point(row["chi2_before"], row["n_points"])
        found["chi2/point"] = _per_point(row["chi2"], row["n_points"])
        if not result.point_fitted.all():
            found["Held out"] = str(row["n_held_out"])
            found["Their chi2/point"] = _per_point(row["chi2_held_out"], row["n_held_out"])
        return found | {"Q": number(row["q"], 3), "Scale": number(row["scale"], 4)}

    lines = list(map(cells, result.datasets))
    return [list(lines[0]), *(list(line.values()) for line in lines)]


def _members(columns: list[int], shares: list[float], errors: list[float]) -> str:
    parts = zip(columns, shares, errors, strict=True)
    return ", ".join(
        f"{column} ({100 * share:.1f}" + (f" +/- {100 * error:.1f}" if error > 1e-12 else "") + "%)"
        for column, share, error in parts
    )


def _selection(result: SelectionResult) -> Words:
    sizes = [
        [
            str(row["size"]) + " (chosen)" * (row["size"] == result.chosen_size),
            number(row["chi2"], 6),
            "yes" if row["proven_optimal"] else "no",
            number(sum(row["weights"]), 3),
            _members(row["columns"], row["populations"], row["population_errors"]),
        ]
        for row in result.best
    ]
    others = [
        [
            number(row["chi2"], 6),
            str(row["count"]),
            _members(row["columns"], row["population_means"], row["population_sds"]),
        ]
        for row in result.alternatives[:_MOST_SHOWN]
    ]
    heading = ["Size", "chi2", "Proven best", "Sum of weights", "Columns, from 0 (population)"]
    tables = {"Best ensembles": [heading, *sizes], "Data sets": _datasets(result)}
    margin = result.settings["fit"]["margin"]
    notes = [
        "The errors of the populations hold if the members are right. "
        f"At least {result.n_alternatives:,} ensembles of the chosen size were found within "
        f"{margin:.0%} of its chi2. The data do not choose among them."
        if result.n_alternatives > 1
        else "The errors of the populations hold if the members are right."
    ]
    if result.n_alternatives > 1:
        tables["Alternatives"] = [["chi2", "Alike", "Columns (mean population)"], *others]
    if result.scales_fitted:
        notes.append("The data sets' relative scales were fitted, so no ensemble is proven best.")
    origin = "the L-curve's corner" if result.chosen_size == result.corner_size else "given"
    facts = {
        "Problem": f"{result.n_points:,} points, {result.n_conformers:,} conformers",
        "Effective rank": str(result.effective_rank),
        "Chosen size": f"{result.chosen_size} ({origin})",
        "chi2 floor": f"{result.chi2_floor:.6g} with any number of conformers",
        "SVD floor": f"{result.chi2_svd_floor:.6g} if weights could be negative too",
    }
    return Words("Sparse ensemble", tables, notes, facts)


def _reweighting(result: ReweightingResult) -> Words:
    tables = {"Data sets": _datasets(result)}
    if result.clusters:
        tables["Clusters of the significant states"] = [
            ["Heaviest conformer", "Members", "Weight", "Share of the significant"],
            *(
                [
                    str(row["conformer"]),
                    str(row["members"]),
                    f"{row['weight']:.1%}",
                    f"{row['share']:.1%}",
                ]
                for row in result.clusters[:_MOST_SHOWN]
            ),
        ]
    facts = {
        "Problem": f"{result.n_points:,} points, {result.n_conformers:,} conformers",
        "theta": f"{result.theta:.4g} ({_ORIGINS[result.theta_origin]})",
        "chi2 per point": f"{result.chi2_before:.5g} before, {result.chi2_after:.5g} after",
        "Effective": f"{result.effective_fraction:.2%} of the conformers",
        "Significant": f"{result.n_significant:,} states, with {result.significant_weight:.1%} "
        "of the weight",
    }
    note = "A significant state's weight is over two standard deviations above the mean."
    return Words("Maximum-entropy ensemble", tables, [note], facts)


def describe(result: SelectionResult | ReweightingResult) -> Words:
    return _selection(result) if isinstance(result, SelectionResult) else _reweighting(result)
