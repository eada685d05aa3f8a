"""Steric RDCs of a pool, the sign of the data against them, and the floor of free tensors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.nmr.couplings import Bonds, basis_of, bonds_of, radii_of, steric_hz
from jaxsed.ensemble.nmr.sites import Lookup
from jaxsed.ensemble.nmr.streaming import pool_lookup, stream
from jaxsed.io.atoms import Pool
from jaxsed.io.nmr.rows import Site, listed
from jaxsed.settings.nmr import RdcPredict

#: Singular values below this share of the largest come from the rounding of coordinates.
RANK_CUTOFF = 3e-3
_MOST_FOR_SIGN = 20_000  # conformers
#: Set on simulated di-ubiquitin ensembles; benchmarks/nmr.py counts the outcomes.
_MEAN_SHARE, _CLEAR_LEAD = 0.2, 0.15
_CLEAR_LEAD_OF_ONE_DOMAIN = 0.35  # whose five components tell less


def steric_matrix(
    pool: Pool, lookup: Lookup, bonds: Bonds, volume_fraction: float, progress: Progress
) -> tuple[NDArray, NDArray]:
    """[row, conformer] couplings, and the sum over conformers of V V', V being each one's basis."""
    radii, rows = radii_of(lookup), len(bonds.sizes)
    matrix, gram, done = np.empty((rows, len(pool))), np.zeros((rows, rows)), 0

    def compute(xyz: NDArray) -> tuple[NDArray, NDArray]:
        return basis_of(xyz, bonds), steric_hz(xyz, radii, volume_fraction, pool.label)

    with serial_blas():
        for basis, tensors in stream(pool, compute, progress, "RDCs"):
            matrix[:, done : done + len(basis)] = (basis @ tensors[..., None])[..., 0].T
            columns = basis.transpose(1, 0, 2).reshape(rows, -1)
            gram += columns @ columns.T
            done += len(basis)
    return matrix, gram


def amide_rdcs(
    pool: Pool,
    residues: Iterable[tuple[str, int]] | None = None,
    *,
    volume_fraction: float = 0.05,
    progress: Progress = silent,
) -> NDArray:
    """[residue, conformer] steric N-H couplings in Hz, of some (chain, number) or of all amides."""
    lookup = pool_lookup(pool)
    sites = lookup.amides()
    if residues is not None:
        known = {site[:3]: site for site in sites}
        wanted = [(str(chain), int(number), "") for chain, number in residues]
        if absent := [f"{key[0]} {key[1]}" for key in wanted if key not in known]:
            raise InputError(f"{pool.label} has no amide N-H at {listed(absent)}. Leave those out.")
        sites = [known[key] for key in wanted]
    fraction = RdcPredict(volume_fraction=volume_fraction).volume_fraction
    return steric_matrix(pool, lookup, amide_bonds(lookup, sites), fraction, progress)[0]


def amide_bonds(lookup: Lookup, sites: list[Site]) -> Bonds:
    if not sites:
        raise InputError(f"{lookup.label} has no amide N-H. Give a protein with all its backbone.")
    return bonds_of(
        lookup, [[lookup.nuclei(s._replace(atom="N")), lookup.nuclei(s)] for s in sites]
    )


def svd_floor(gram: NDArray, sizes: NDArray, values: NDArray, errors: NDArray) -> dict[str, Any]:
    """The lowest chi2 when every conformer has a tensor of its own, and the rank behind it."""
    squares, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    span = vectors[:, squares > RANK_CUTOFF**2 * squares[-1]] * (sizes / errors)[:, None]
    left = values / errors - span @ np.linalg.lstsq(span, values / errors)[0]
    return {"svd_floor": float(left @ left), "svd_rank": span.shape[1], "svd_cutoff": RANK_CUTOFF}


def detect_sign(matrix: NDArray, values: NDArray, errors: NDArray, path: str) -> tuple[int, str]:
    """1 or -1, and the reason.

    A varied pool fits either sign, but the wrong one only by conformers that nearly cancel. So
    unless the best fits differ, what counts is how like the data one conformer is, and the mean.
    """
    from scipy.optimize import nnls

    columns = matrix[:, :: -(-matrix.shape[1] // _MOST_FOR_SIGN)] / errors[:, None]
    data = values / errors / np.linalg.norm(values / errors)
    kept, flipped = (float(nnls(columns, s * data, maxiter=100 * len(data))[1]) for s in (1, -1))
    if min(kept, flipped) < 0.8 and max(kept, flipped) > 1.3 * min(kept, flipped) + 0.1:
        reason = f"The pool fits them to Q = {kept:.2f} as they are, and {flipped:.2f} reversed"
        return (1 if kept < flipped else -1), reason
    lengths, mean = np.linalg.norm(columns, axis=0), columns.mean(1)
    cosines = data @ columns / np.maximum(lengths, 1e-9 * lengths.max())
    overall = data @ mean / max(np.linalg.norm(mean), 1e-9 * lengths.max())
    reason = (
        f"Their cosines with the conformers' range from {cosines.min():.2f} to "
        f"{cosines.max():.2f}, and that with the pool's mean is {overall:.2f}"
    )
    lead = cosines.max() + cosines.min() + _MEAN_SHARE * overall
    rank = np.linalg.matrix_rank(columns @ columns.T, rtol=RANK_CUTOFF**2, hermitian=True)
    clear = _CLEAR_LEAD if rank > 5 else _CLEAR_LEAD_OF_ONE_DOMAIN
    if abs(lead) > clear and np.abs(cosines).max() > 0.5:
        return (1 if lead > 0 else -1), reason
    raise InputError(
        f"The sign of the couplings in {path} is ambiguous. {reason}. State it with --rdc-sign "
        "keep (N-H bonds along the long axis have negative couplings) or --rdc-sign flip."
    )
