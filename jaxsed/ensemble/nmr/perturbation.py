"""Amide chemical shift perturbation between two states of a protein."""

import os
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.nmr.record import record
from jaxsed.ensemble.nmr.results import CspResult
from jaxsed.io.nmr.amides import amide_shifts
from jaxsed.io.nmr.reading import read
from jaxsed.io.nmr.rows import Row, listed, residue_code
from jaxsed.kernels.amides import shift_perturbation
from jaxsed.settings.nmr import ShiftComparison


def compare_shifts(
    reference: str | os.PathLike,
    perturbed: str | os.PathLike,
    *,
    progress: Progress = silent,
    **options: Any,
) -> CspResult:
    """sqrt(dH^2 + (dN / 5)^2) of each shared residue. The options are `ShiftComparison`'s."""
    settings = ShiftComparison(**options)
    files = [read(path, "shift") for path in (reference, perturbed)]
    before, after = map(amide_shifts, files)
    shared = sorted(set(before) & set(after))
    codes = [
        [residue_code(state[key][0].residue_name) for state in (before, after)] for key in shared
    ]
    if not shared or 3 * sum(all(pair) and pair[0] != pair[1] for pair in codes) > len(shared):
        raise InputError(
            f"{reference} and {perturbed} do not have the same residues. Number them alike, and "
            "name the same chains."
        )
    progress(f"Comparing {len(shared)} amides")
    unmatched = [
        f"{site.chain} {site.residue} (only in {file.path})".strip()
        for file, own, other in zip(files, (before, after), (after, before), strict=True)
        for key, (site, *_) in own.items()
        if key not in other
    ]
    warnings = files[0].warnings + files[1].warnings
    if unmatched:
        warnings.append(f"{len(unmatched)} residues are left out: {listed(unmatched)}.")
    proton, nitrogen = np.array([np.subtract(after[k][1:], before[k][1:]) for k in shared]).T
    sizes = np.asarray(shift_perturbation(proton, nitrogen, settings.nitrogen_weight))
    rows = [Row((before[key][0]._replace(atom="N-H"),), np.nan, np.nan, "", "") for key in shared]
    columns = {"delta_h": proton, "delta_n": nitrogen, "csp": sizes}
    threshold = float(sizes.mean() + sizes.std())
    return CspResult(
        **record(settings, rows, columns, data=files, checksums={}, warnings=warnings),
        unmatched=unmatched,
        built_hydrogens=0,
        mean_ppm=float(sizes.mean()),
        threshold_ppm=threshold,
        perturbed=[
            row.label.removesuffix(" N-H")
            for row, size in zip(rows, sizes, strict=True)
            if size > threshold * (1 + 1e-9)
        ],
    )
