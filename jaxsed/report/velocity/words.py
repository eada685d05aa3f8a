"""A velocity fit in words, shared by the terminal and the HTML report."""

import math

from jaxsed.report import phrases
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number, with_interval
from jaxsed.sv.result import VelocityResult

SYMBOLS = {
    "cs": "c(s)",
    "bimodal": "c(s)",
    "size-shape": "c(s,*)",
    "ls-g": "ls-g*(s)",
    "discrete": "c(s)",
}
_TITLES = {
    "cs": "Sedimentation coefficient distribution c(s)",
    "bimodal": "c(s) with two frictional ratios",
    "size-shape": "Size-and-shape distribution c(s,f/f0)",
    "ls-g": "Apparent sedimentation coefficient distribution ls-g*(s)",
    "discrete": "Discrete species",
}
_ERRORS = {
    "vbar": "vbar +{:g}",
    "density": "Density +{:g}",
    "viscosity_cp": "Viscosity +{:g}",
    "celsius": "T +{:g} C",
    "meniscus_cm": "Meniscus +{:g}",
}
#: Each quantity's title, its scale, and the most decimals that are worth showing.
_MOVED = {
    "s20w": ("s20,w (S)", 1, 4),
    "molar_mass_kda": ("Mass (kDa)", 1, 3),
    "fraction": ("Fraction (%)", 100, 3),
}


def _sensitivities(result: VelocityResult) -> list[list[str]]:
    titles = [_ERRORS[name].format(size) for name, size in result.uncertainties.items()]
    lines = [["Peak (S)", "Change of", *titles, "Together"]]
    for index, peak in enumerate(result.peak_rows):
        rows = [row for row in result.sensitivity_rows if row["peak"] == index]
        for name, (title, scale, most) in _MOVED.items():
            if all(row[name] is not None for row in rows):
                changes = [scale * row[name] for row in rows]
                total = math.hypot(*changes)
                decimals = min(max(1 - math.floor(math.log10(total + 1e-9)), 0), most)
                cells = [f"{c:+,.{decimals}f}" if round(c, decimals) else "0" for c in changes]
                lines.append([number(peak["s"], 3), title, *cells, f"{total:,.{decimals}f}"])
    return lines


def _assumptions(result: VelocityResult) -> str:
    more = {
        "cs": f"Masses also assume that every species has f/f0 {result.ff0:.3f}.",
        "bimodal": "Masses also assume one f/f0 on each side of the split.",
        "size-shape": "The f/f0 and mass of a minor peak say more of the grid than of the data.",
        "ls-g": "This model has no diffusion: peaks are broadened by it, and give no mass.",
        "discrete": "A species that is really a mixture comes out too light.",
    }
    return f"s20,w and mass rest on {phrases.conditions(result.conditions)}. {more[result.model]}"


def _facts(result: VelocityResult) -> dict[str, str]:
    def state(name: str) -> str:
        return "fitted" if name in result.refined else "fixed"

    s, shapes = result.s, result.ff0_grid
    own = {"f/f0": f"{result.ff0:.3f} ({state('ff0')})"} if result.model == "cs" else {}
    if result.model == "bimodal":
        both = f"{result.ff0:.3f} up to {result.split_s:.4g} S, then {result.ff0_fast:.3f}"
        own["f/f0"] = f"{both} ({state('ff0')})"
    if result.model == "size-shape":
        own["f/f0 grid"] = f"{len(shapes)} values from {shapes[0]:.3g} to {shapes[-1]:.3g}"
    if result.model != "discrete":
        own["s grid"] = f"{len(s)} values from {s[0]:.3g} to {s[-1]:.4g} S"
    first, last = result.scan_number[[0, -1]]
    return {
        "Model": result.model,
        "Data": f"{result.n_scans} {result.signal_type} scans ({first} to {last}), "
        f"{result.n_points:,} points",
        "Rotor": f"{result.rpm:,.0f} rpm, reached in {result.ramp_s:.0f} s",
        "rmsd": f"{result.rmsd:.4g} {result.unit}",
        "Runs test Z": f"{result.runs_z:z.1f}",
        "Meniscus": f"{result.meniscus_cm:.4f} cm ({state('meniscus')})",
        "Bottom": f"{result.bottom_cm:.4f} cm ({state('bottom')})",
        "Fit range": "{:.4f} to {:.4f} cm".format(*result.fit_range_cm),
        **own,
        "Noise": phrases.noise(result.noise),
        **phrases.regularization_facts(result),
    }


def describe(result: VelocityResult) -> Words:
    columns = {
        "s (S)": lambda row: with_interval(row, "s", 4),
        "s20,w (S)": lambda row: number(row["s20w"], 4),
    }
    if result.model != "ls-g":
        columns["Mass (kDa)"] = lambda row: with_interval(row, "molar_mass_kda", 3)
    if result.model not in ("cs", "ls-g"):
        columns["f/f0"] = lambda row: number(row["ff0"], 3)
    tables = phrases.integral_tables(result, columns, "S")
    notes = [*phrases.notes(result), _assumptions(result)]
    if result.sensitivity_rows:
        tables["If the conditions are off"] = _sensitivities(result)
        notes.append(
            "The last table gives the change of each peak if a condition were higher by the error "
            "in its title (mL/g, g/mL, cP, cm), and the root sum of squares. --uncertainty sets "
            "these errors. They come on top of the intervals."
        )
    return Words(_TITLES[result.model], tables, notes, _facts(result))
