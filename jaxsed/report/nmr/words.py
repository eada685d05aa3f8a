"""The NMR results in words, shared by the terminal and the HTML report."""

from typing import Any

from jaxsed.ensemble.nmr.results import (
    AlignmentResult,
    CspResult,
    NmrResult,
    PcsResult,
    PreResult,
    RdcResult,
)
from jaxsed.report.layout import Words
from jaxsed.report.phrases import number

_TENSOR = ["Tensor", "Sxx (Hz)", "Syy (Hz)", "Szz (Hz)", "Da (Hz)", "Rhombicity", "Euler ZYZ (deg)"]
_Q = "Q is |residual| / |measured|, and R is Q / sqrt(2)."


def _several(values: list[float], decimals: int) -> str:
    return ", ".join(f"{value:.{decimals}f}" for value in values)


def _tensor(name: str, facts: dict[str, Any]) -> list[str]:
    sizes = [f"{value:.3f}" for value in (*facts["eigenvalues_hz"], facts["da_hz"])]
    return [name, *sizes, f"{facts['rhombicity']:.3f}", _several(facts["euler_deg"], 1)]


def _data(result: NmrResult, what: str) -> dict[str, str]:
    facts = {"Data": f"{result.count} {what}"}
    if result.unmatched:
        facts["Data"] += f"; {len(result.unmatched)} more did not match"
    if result.built_hydrogens:
        facts["Amide protons"] = f"{result.built_hydrogens} built from the backbone"
    return facts


def _worst(result: NmrResult, unit: str) -> dict[str, list[list[str]]]:
    rows = sorted(result.rows, key=lambda row: -abs(row["residual"] / row["error"]))[:5]
    names = ("measured", "predicted", "residual")
    lines = [[row["label"], *(number(row[name], 3) for name in names)] for row in rows]
    return {f"Largest residuals{unit}": [["Atoms", *map(str.title, names)], *lines]}


def _alignment(result: AlignmentResult) -> Words:
    facts = _data(result, "N-H couplings") | {"Volume fraction": f"{result.volume_fraction:g}"}
    facts["Saupe"] = ", ".join(f"{value:.4e}" for value in result.saupe)
    notes = ["The model is a neutral medium of flat walls. Charged media, such as phage, differ."]
    tables = {"Alignment": [_TENSOR, _tensor("Steric", vars(result))]}
    return Words("Steric alignment", tables, notes, facts)


def _rdc(result: RdcResult) -> Words:
    kinds, steric = result.bond_types, result.steric
    facts = _data(result, f"{', '.join(kind['type'] for kind in kinds)} couplings")
    if len(result.media) > 1:
        facts["Medium"] = f"{result.medium}, of {len(result.media)}"
    facts["Q"] = f"{result.q:.4f} (R {result.r_factor:.5f})"
    facts["RMSD"] = f"{result.rmsd_hz:.3g} Hz"
    errors = ["+/-", *(f"{error:.3f}" for error in result.eigenvalue_errors_hz), "", "", ""]
    tensors = [_TENSOR, _tensor("Fitted", vars(result)), errors, _tensor("Steric", steric)]
    tables = {"Alignment": tensors}
    if len(kinds) > 1:
        lines = [[kind["type"], str(kind["n_points"]), number(kind["q"], 3)] for kind in kinds]
        tables["Bond types"] = [["Type", "Couplings", "Q"], *lines]
    comparison = (
        f"The steric tensor has a cosine of {steric['cosine']:.3f} with the fitted one. Scaled by "
        f"{steric['scale']:.3g}, it gives Q = {steric['q']:.3f}."
    )
    if steric["cosine"] < -0.7:
        comparison += " The data have the opposite sign convention, which does not affect the fit."
    elif steric["cosine"] < 0.7:
        comparison += " The medium may be charged, or the molecule's shape unlike this structure's."
    quality = f"Q = {result.q:.4f} and R = {result.r_factor:.5f}. {_Q}"
    return Words("RDC fit", tables | _worst(result, " (Hz)"), [quality, comparison], facts)


def _pcs(result: PcsResult) -> Words:
    facts = _data(result, "shifts")
    facts["Q"] = f"{result.q:.4f} (R {result.r_factor:.5f})"
    facts["RMSD"] = f"{result.rmsd_ppm:.3g} ppm"
    spread = f"+/- {_several(result.metal_errors, 2)}" if result.metal_errors else "(held)"
    lines = [
        ["Quantity", "Value"],
        ["Axial (1e-32 m^3)", f"{result.axial:.3f}"],
        ["Rhombic (1e-32 m^3)", f"{result.rhombic:.3f}"],
        ["Euler ZYZ (deg)", _several(result.euler_deg, 1)],
        ["Metal (A)", f"{_several(result.metal, 3)} {spread}"],
        ["Nearest atom", f"{result.nearest_atom}, at {result.nearest_distance:.2f} A"],
    ]
    notes = [f"Q = {result.q:.4f}. {_Q}"]
    return Words("PCS fit", {"Tensor": lines} | _worst(result, " (ppm)"), notes, facts)


def _pre(result: PreResult) -> Words:
    used = result.settings["fit"]
    facts = _data(result, "nuclei") | {"Label": result.spin_label, "Models": str(result.n_models)}
    facts["Conditions"] = (
        f"tau_c {result.tau_c_ns:.3g} ns, {used['field_mhz']:g} MHz, R2 {used['r2']:g}/s, "
        f"delay {used['delay_ms']:g} ms"
    )
    rows = sorted(result.rows, key=lambda row: -row["gamma2"])[:5]
    lines = [[row["label"], number(row["gamma2"], 3), f"{row['ratio']:.3f}"] for row in rows]
    tables = {"Largest rates": [["Nucleus", "Gamma2 (1/s)", "Ratio"], *lines]}
    if result.measured:
        unit = "" if result.measured == "ratio" else " (1/s)"
        facts["Differences"] = (
            f"{result.rmsd:.3g} rms, {result.largest_difference:.3g} at most{unit}"
        )
        tables = _worst(result, unit)
    point = (
        "The electron is put on one atom. --label-model mtsl spreads it over a side chain's reach."
    )
    notes = [point] * (used["label_model"] == "atom")
    return Words("PRE prediction", tables, notes, facts)


def _csp(result: CspResult) -> Words:
    facts = _data(result, "amides") | {"Mean": f"{result.mean_ppm:.3g} ppm"}
    rows = [row for row in result.rows if row["label"].removesuffix(" N-H") in result.perturbed]
    lines = [[r["label"], *(f"{r[n]:.3f}" for n in ("delta_h", "delta_n", "csp"))] for r in rows]
    heading = f"Above the mean plus one standard deviation ({result.threshold_ppm:.3g} ppm)"
    tables = {heading: [["Amide", "1H (ppm)", "15N (ppm)", "CSP (ppm)"], *lines]}
    return Words("Chemical shift perturbation", tables, [], facts)


_BY_CLASS: dict[type, Any] = {
    AlignmentResult: _alignment,
    RdcResult: _rdc,
    PcsResult: _pcs,
    PreResult: _pre,
    CspResult: _csp,
}


def describe(result: NmrResult) -> Words:
    return _BY_CLASS[type(result)](result)
