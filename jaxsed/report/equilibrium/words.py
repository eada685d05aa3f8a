"""An equilibrium result in words, shared by the terminal and the HTML report."""

from jaxsed.auc.result import Row
from jaxsed.report import phrases
from jaxsed.report.layout import Words
from jaxsed.se.result import EquilibriumResult

_BASELINES = {"ti": "one for each radius", "ri": "one for each speed"}


def _speeds(result: EquilibriumResult) -> list[list[str]]:
    def remaining(row: Row) -> str:
        if row["remaining"] is None or row["remaining_error"] > 1:
            return "-"
        return f"{100 * abs(row['remaining']):.1f} +/- {100 * row['remaining_error']:.1f}"

    heading = ["rpm", "Scan", "Time (h)", "Equilibrium", "To come (%)", f"rmsd ({result.unit})"]
    return [heading] + [
        [
            f"{row['rpm']:,.0f}",
            str(row["scan"]),
            f"{row['seconds'] / 3600:.1f}",
            row["equilibrium"],
            remaining(row),
            phrases.number(row["rmsd"], 3) if row["used"] else "left out",
        ]
        for row in result.speeds
    ]


def _candidates(result: EquilibriumResult) -> list[list[str]]:
    heading = ["nm", "Column", "Weight average (kDa)", f"Signal ({result.unit})", "rmsd", "Shown"]
    return [heading] + [
        [
            str(row["wavelength_nm"]),
            "{}: {:.2f} to {:.2f} cm".format(row["column"], *row["fit_range_cm"]),
            phrases.with_interval(row, "weight_average_kda", 3),
            phrases.number(row["signal"], 3),
            phrases.number(row["rmsd"], 3),
            "yes" if row["chosen"] else "",
        ]
        for row in result.candidates
    ]


def _facts(result: EquilibriumResult) -> dict[str, str]:
    single, grid = result.single_species, result.molar_mass_kda
    verdict = "describes the data" if single["adequate"] else "a mixture fits better"
    column = f", column {result.column}" if result.n_columns > 1 else ""
    constant = (
        f"{result.baseline[0]:.3g} {result.unit} ({'given' if result.baseline_held else 'fitted'})"
    )
    facts = {
        "Weight average": f"{phrases.with_interval(vars(result), 'weight_average_kda', 3)} kDa",
        "One species": f"{phrases.with_interval(single, 'molar_mass_kda', 3)} kDa, "
        f"rmsd {single['rmsd']:.4g}: {verdict}",
        "Data": f"cell {result.cell}{column}, {result.signal_type} at {result.wavelength_nm:.0f} "
        f"nm, {result.n_points:,} points",
        "rmsd": f"{result.rmsd:.4g} {result.unit}",
        "Runs test Z": f"{result.runs_z:z.1f}",
        "Meniscus": f"{result.meniscus_cm:.4f} cm ({result.geometry['meniscus']})",
        "Bottom": f"{result.bottom_cm:.4f} cm ({result.geometry['bottom']})",
        "Fit range": "{:.4f} to {:.4f} cm".format(*result.fit_range_cm),
        "Baseline": " and ".join(_BASELINES[term] for term in result.noise) or constant,
    }
    if result.n_scans > 1:
        bottoms = [row["bottom_cm"] for row in result.speeds if row["used"]]
        facts["Rotor stretch"] = f"{bottoms[-1] - bottoms[0]:.4f} cm from the lowest speed"
        facts["Loading"] = "conserved" if result.mass_conserved else "free at each speed"
    if result.model == "cm":
        facts["Mass grid"] = f"{len(grid)} values from {grid[0]:.3g} to {grid[-1]:.4g} kDa"
        facts |= phrases.regularization_facts(result)
    return facts


def describe(result: EquilibriumResult) -> Words:
    mass = {"Mass (kDa)": lambda row: phrases.with_interval(row, "molar_mass_kda", 3)}
    tables = phrases.integral_tables(result, mass, "kDa") | {"Speeds": _speeds(result)}
    notes = [
        f"Masses rest on {phrases.conditions(result.conditions)}, which give a buoyancy of "
        f"{result.buoyancy:.4f}. The weight average and its 95% interval come from the data "
        "alone, without regularisation or a prior.",
        *phrases.notes(result),
    ]
    if len(result.candidates) > 1:
        tables["Each wavelength and column on its own"] = _candidates(result)
        notes.append(
            "The one shown has the clearest signal, and one that needs no further baseline or "
            "loading term is preferred. --wavelength and --column pick another."
        )
    title = "c(M)" if result.model == "cm" else "one species"
    return Words(f"Sedimentation equilibrium: {title}", tables, notes, _facts(result))
