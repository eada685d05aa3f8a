"""One structure against RDCs or PCS, and predictions of RDCs and PREs from structures."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.nmr import couplings, metal, relaxation
from jaxsed.ensemble.nmr.alignment import amide_bonds
from jaxsed.ensemble.nmr.record import record
from jaxsed.ensemble.nmr.results import AlignmentResult, PcsResult, PreResult, RdcResult, norm_ratio
from jaxsed.ensemble.nmr.sites import Lookup, matching_facts
from jaxsed.ensemble.nmr.streaming import check_finite, pool_lookup
from jaxsed.ensemble.nmr.tensors import as_matrix, principal, solve
from jaxsed.io.atoms import Pool
from jaxsed.io.nmr.rows import Row
from jaxsed.io.sources import Source
from jaxsed.io.structures import open_pool, read_structure
from jaxsed.kernels.paramagnetic import intensity_ratios
from jaxsed.kernels.steric import NH_DIPOLAR_HZ
from jaxsed.settings.nmr import PcsFit, PreData, RdcFit, RdcPredict

type File = str | os.PathLike
_POOR_CONDITION = 30
_FEW = 15  # couplings; any five fit exactly, so Q says little below this


def _structure(path: File, model: int) -> tuple[Lookup, list[str], dict[str, Any]]:
    atoms, xyz, warnings, checksums = read_structure(path, model)
    lookup = Lookup(atoms, np.asarray(xyz, float), Path(path).name)
    return lookup, list(warnings), {"structure": path, "checksums": checksums}


def _tensor_facts(matrix: NDArray) -> dict[str, Any]:
    (xx, yy, zz), angles = principal(matrix)
    s = matrix / NH_DIPOLAR_HZ
    return {
        "tensor_hz": matrix.tolist(),
        "eigenvalues_hz": [xx, yy, zz],
        "euler_deg": angles,
        "da_hz": zz / 2,
        "rhombicity": 2 / 3 * (xx - yy) / zz if zz else 0.0,
        "saupe": np.array([s[2, 2], s[0, 0] - s[1, 1], s[0, 1], s[0, 2], s[1, 2]]).tolist(),
    }


def _steric(lookup: Lookup, volume_fraction: float) -> tuple[NDArray, NDArray]:
    """The tensor's components and its matrix."""
    radii = couplings.radii_of(lookup)
    components = couplings.steric_hz(lookup.xyz, radii, volume_fraction, lookup.label)
    return components, np.asarray(as_matrix(components))


def _rms(values: NDArray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def fit_rdc(
    structure: File, rdcs: File, *, progress: Progress = silent, **options: Any
) -> RdcResult:
    """Fit an alignment tensor by SVD, beside the steric one. The options are `RdcFit`'s."""
    settings = RdcFit(**options)
    lookup, warnings, source = _structure(structure, settings.model)
    found = couplings.read_couplings(lookup, rdcs, settings)
    values, weights, basis = (
        found.values,
        found.errors**-2,
        couplings.basis_of(lookup.xyz, found.bonds),
    )
    progress(f"Fitting {len(values)} couplings")
    fit = solve(basis, values, found.errors, str(rdcs))
    warnings += found.warnings
    if len(values) < _FEW:
        warnings.append(f"With only {len(values)} couplings, even a wrong structure has a low Q.")
    if fit.condition > _POOR_CONDITION:
        warnings.append(
            f"The bonds are nearly parallel (condition number {fit.condition:.0f}), so part of the "
            "tensor is poorly known. Add other bond types."
        )
    components, matrix = _steric(lookup, settings.volume_fraction)
    steric, residuals, facts = basis @ components, values - fit.predicted, _tensor_facts(fit.matrix)
    scale = float(np.sum(weights * steric * values) / np.sum(weights * steric**2))
    cosine = np.sum(matrix * fit.matrix) / np.linalg.norm(matrix) / np.linalg.norm(fit.matrix)
    powder = abs(facts["da_hz"]) * np.sqrt((4 + 3 * facts["rhombicity"] ** 2) / 5)
    types = {kind: found.kinds == kind for kind in found.kinds.tolist()}
    columns = {"measured": values, "error": found.errors, "predicted": fit.predicted}
    columns |= {"residual": residuals, "steric": steric}
    return RdcResult(
        **record(
            settings, found.matched.rows, columns, data=[found.data], warnings=warnings, **source
        ),
        **matching_facts(found.matched),
        **facts,
        volume_fraction=settings.volume_fraction,
        q=fit.q,
        r_factor=fit.q / 2**0.5,
        q_da=_rms(residuals / found.bonds.sizes) / float(powder),
        rmsd_hz=_rms(residuals),
        correlation=float(np.corrcoef(values, fit.predicted)[0, 1]) if np.ptp(values) else None,
        chi2=fit.chi2,
        condition_number=fit.condition,
        eigenvalue_errors_hz=fit.eigenvalue_errors,
        medium=found.medium,
        media=list(found.data.groups),
        bond_types=[
            {"type": kind, "n_points": int(own.sum()), "q": norm_ratio(residuals[own], values[own])}
            for kind, own in types.items()
        ],
        prescaled=found.prescaled,
        steric=_tensor_facts(matrix)
        | {
            "cosine": float(cosine),
            "scale": scale,
            "q": norm_ratio(values - scale * steric, values),
        },
    )


def predict_alignment(
    structure: File, *, progress: Progress = silent, **options: Any
) -> AlignmentResult:
    """The steric tensor and every amide's N-H coupling. The options are `RdcPredict`'s."""
    settings = RdcPredict(**options)
    lookup, warnings, source = _structure(structure, settings.model)
    progress(f"Aligning {len(lookup.atoms):,} atoms")
    sites = lookup.amides()
    bonds = amide_bonds(lookup, sites)
    components, matrix = _steric(lookup, settings.volume_fraction)
    rows = [Row((site._replace(atom="N"), site), np.nan, np.nan, "", "") for site in sites]
    predicted = couplings.basis_of(lookup.xyz, bonds) @ components
    check_finite(predicted[:, None], rows, lookup.label)
    return AlignmentResult(
        **record(settings, rows, {"predicted": predicted}, data=[], warnings=warnings, **source),
        **_tensor_facts(matrix),
        volume_fraction=settings.volume_fraction,
        unmatched=[],
        built_hydrogens=sum("H" not in lookup.residues[site[:3]] for site in sites),
    )


def fit_pcs(
    structure: File, shifts: File, *, progress: Progress = silent, **options: Any
) -> PcsResult:
    """Fit the susceptibility tensor and the metal's position. The options are `PcsFit`'s."""
    settings = PcsFit(**options)
    lookup, warnings, source = _structure(structure, settings.model)
    found = metal.read_shifts(lookup, shifts, settings)
    held = metal.held_metal(lookup, lookup.xyz, settings.metal, "--metal")
    progress(f"Fitting {len(found.values)} shifts")
    nuclei = found.nuclei.positions(lookup.xyz)
    centre = metal.locate(nuclei, found.values, found.errors, held, str(shifts))
    distances = np.linalg.norm(lookup.xyz - centre.metal, axis=1)
    nearest, residuals = lookup.atoms[distances.argmin()], found.values - centre.tensor.predicted
    columns = {"measured": found.values, "error": found.errors}
    columns |= {"predicted": centre.tensor.predicted, "residual": residuals}
    columns["distance"] = np.linalg.norm(nuclei - centre.metal, axis=1)
    return PcsResult(
        **record(
            settings,
            found.matched.rows,
            columns,
            data=[found.data],
            warnings=warnings + found.warnings + centre.warnings,
            failures=tuple(centre.failures),
            **source,
        ),
        **matching_facts(found.matched),
        **centre.facts(),
        r_factor=centre.tensor.q / 2**0.5,
        rmsd_ppm=_rms(residuals),
        chi2=centre.tensor.chi2,
        nearest_atom=f"{nearest.chain} {nearest.residue_name} {nearest.residue} {nearest.name}",
        nearest_distance=float(distances.min()),
    )


def _weights(weights: Any, count: int) -> NDArray:
    shares = np.ones(count) if weights is None else np.asarray(weights, float)
    if shares.shape != (count,) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise InputError(f"weights must be {count} numbers, none negative and not all 0.")
    return shares / shares.sum()


def predict_relaxation(
    structures: Source | Pool,
    data: File | None = None,
    *,
    weights: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> PreResult:
    """Gamma2 and intensity ratios, averaged over all models. The options are `PreData`'s.

    They are for the nuclei in ``data``, and are compared with it, or else for every amide proton.
    """
    settings = PreData(**options)
    paths = isinstance(structures, str | os.PathLike | Iterable)
    pool = open_pool(structures) if paths else structures
    shares, lookup = _weights(weights, len(pool)), pool_lookup(pool)
    label = relaxation.find_label(lookup, settings, "")
    found = None if data is None else relaxation.read_relaxation(lookup, data, settings, label)
    matched = found.matched if found else relaxation.all_amides(lookup, settings, label)
    tau, warnings = relaxation.correlation_time(lookup, label, settings, "")
    rates = relaxation.rate_matrix(pool, matched, label, tau, settings, progress) @ shares
    ratios = jax.jit(intensity_ratios)(rates, r2_per_s=settings.r2, delay_ms=settings.delay_ms)
    columns = {"gamma2": rates, "ratio": np.asarray(ratios)}
    misfit: dict[str, Any] = dict.fromkeys(("measured", "q", "rmsd", "largest_difference"))
    if found:
        residuals = found.values - columns[found.kind]
        columns |= {"measured": found.values, "error": found.errors}
        columns |= {"predicted": columns[found.kind], "residual": residuals}
        misfit = {"measured": found.kind, "q": norm_ratio(residuals, found.values)}
        misfit |= {"rmsd": _rms(residuals), "largest_difference": float(np.abs(residuals).max())}
    return PreResult(
        **record(
            settings,
            matched.rows,
            columns,
            structure=pool.label,
            data=[found.data] if found else [],
            checksums=pool.checksums,
            warnings=pool.warnings + (found.warnings if found else []) + warnings,
        ),
        **matching_facts(matched),
        **misfit,
        spin_label=label.name,
        tau_c_ns=tau,
        n_models=len(pool),
    )
