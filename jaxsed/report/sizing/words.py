"""Light-scattering measurements in words, shared by the terminal and the HTML report."""

from jaxsed.assays.results import DlsResult
from jaxsed.report.columns import shown
from jaxsed.report.layout import Words

_SOURCES = {"instrument": "the instrument's", "fit": "of the regularised distribution"}


def describe(result: DlsResult) -> Words:
    rows = result.samples
    unsized = all(row["radius_nm"] is None for row in rows)
    tables = {
        "Samples": shown(
            rows,
            name=("Sample", ""),
            radius_nm=("Radius (nm)", ".2f"),
            **({"decay_rate_per_s": ("Decay rate (1/s)", ".5g")} if unsized else {}),
            pdi=("PDI", ".3f"),
            dls_radius_nm=("Peak (nm)", ".2f"),
            dls_p=("DLS_P", ".1f"),
            dls_i=("DLS_I", ".1f"),
            dls_mw=("DLS_MW (kDa)", ",.1f"),
            dls_mr=("DLS_MR", ".2f"),
            dls_sc=("DLS_SC", "d"),
            flags=("Flags", ""),
        )
    }
    if peaks := [peak | {"name": row["name"]} for row in rows for peak in row["peaks"]]:
        tables["Peaks"] = shown(
            peaks,
            name=("Sample", ""),
            radius_nm=("Radius (nm)", ".2f"),
            pd_percent=("%Pd", ".1f"),
            intensity_percent=("% intensity", ".1f"),
            mass_percent=("% mass", ".1f"),
        )
    facts = {"Measurements": str(result.count), "Layout": result.layout}
    if sources := {_SOURCES[row["peaks_from"]] for row in rows if row["peaks_from"]}:
        facts["Peaks"] = ", ".join(sorted(sources))
    if result.radius_all_angles_nm:
        facts["All angles"] = f"radius {result.radius_all_angles_nm:.2f} nm"
    if result.prior:
        facts["Prior"] = "; ".join(result.prior)
    notes = [
        "Radius and PDI are from cumulants. The DLS variables are of the peak with the most mass. "
        "DLS_SC is 4 for one narrow peak, 3 for one broad peak, 2 if there are larger particles "
        "too, and 1 if nothing could be measured."
    ]
    return Words("Dynamic light scattering", tables, notes, facts)
