"""A chromatogram in words, shared by the terminal and the HTML report."""

from jaxsed.assays.results import SecResult
from jaxsed.report.columns import shown
from jaxsed.report.layout import Words


def describe(result: SecResult) -> Words:
    def between(low: float, high: float) -> str:
        return f"{low:.4g} to {high:.4g} {result.position_unit}".strip()

    unit = f" ({result.position_unit})" if result.position_unit else ""
    models = [row | {"optimal": "yes" if row["optimal"] else ""} for row in result.models]
    tables = {
        "Peaks": shown(
            result.peaks,
            position=(f"Position{unit}", ".4g"),
            height=("Height", ".4g"),
            fwhm=(f"FWHM{unit}", ".3g"),
            fraction=("Of all", ".1%"),
            pool_fraction=("Of the pool", ".1%"),
        ),
        "Windows": shown(
            result.windows,
            name=("Window", ""),
            low=(f"From{unit}", ".4g"),
            high=(f"To{unit}", ".4g"),
            sec_r1=("SEC_R1", ".3f"),
        ),
        "Models": shown(
            models,
            gaussians=("Gaussians", "d"),
            r_abs=("R_abs", ".3f"),
            purity=("Purity", ".3f"),
            optimal=("Optimal", ""),
        ),
    }
    facts = {
        "SEC_R1": f"{result.sec_r1:.3f}",
        "SEC_PP": "missing" if result.sec_pp is None else f"{result.sec_pp:.3f}",
        "Window": f"{between(*result.window)} ({result.windows[0]['name']})",
        "Pool": f"{between(*result.pool)} ({result.pool_origin})",
        "Trace": f"{result.channel} ({result.layout})",
    }
    notes = [
        "SEC_R1 is what one Gaussian and a line leave unexplained, over the area above the "
        "window's lowest signal. SEC_PP is the largest Gaussian's share of the pool."
    ]
    if result.sec_pp != result.sec_pp_one_gaussian:
        notes.append(
            "Several Gaussians share the main peak's summit, and SEC_PP counts them as one "
            f"species. Taken apart, they give {result.sec_pp_one_gaussian:.3f}."
        )
    return Words("Size-exclusion chromatography", tables, notes, facts)
