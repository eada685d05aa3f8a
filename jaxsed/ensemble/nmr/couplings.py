"""The couplings of one medium, matched to bonds, and what a tensor predicts for them."""

import os
import re
from collections import Counter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.sharding import spread
from jaxsed.ensemble.nmr.conventions import conventions
from jaxsed.ensemble.nmr.sites import Anchors, Lookup, Matched, match, values_and_errors
from jaxsed.ensemble.nmr.streaming import check_finite, nuclei_at
from jaxsed.io.nmr.reading import count_kinds, pick, read
from jaxsed.io.nmr.rows import Measurements, Row, atom_name, bond_order
from jaxsed.kernels.rdc import tensor_basis, tensor_components
from jaxsed.kernels.steric import NH_DIPOLAR_HZ, steric_alignment
from jaxsed.settings.nmr import RdcData

#: gyromagnetic ratios of the usual isotopes, relative to the proton's and without their signs
GYROMAGNETIC = {"H": 1.0, "C": 0.251504, "N": 0.101368, "P": 0.405180, "F": 0.941286}
#: Effective lengths in A. Programs place protons differently, so the file's own are not used.
_TO_PROTON = {"N": 1.041, "C": 1.117}
_NH = GYROMAGNETIC["N"] / _TO_PROTON["N"] ** 3
_RADII = {"H": 1.09, "C": 1.70, "N": 1.55, "O": 1.52, "S": 1.80, "P": 1.80}


class Bonds(NamedTuple):
    """Each coupling is a sum of terms, which are several only for a group of protons."""

    anchors: NDArray  # [row, term, end, 3]
    #: [row, term]: a coupling is this times u'Su, with S in Hz of N-H; 0 pads
    factors: NDArray
    #: [row, term]: where the factor is also to be divided by the distance cubed
    by_distance: NDArray
    sizes: NDArray  # [row]: the size of one term, relative to N-H


class Couplings(NamedTuple):
    data: Measurements
    medium: str
    matched: Matched
    bonds: Bonds
    values: NDArray
    errors: NDArray
    kinds: NDArray
    #: whether other bond types are in Hz of N-H
    prescaled: bool
    warnings: list[str]


def _term(
    lookup: Lookup, first: Anchors, second: Anchors, file_lengths: bool
) -> tuple[float, bool, float]:
    one, two = (str(lookup.atoms.element[a[1]]) if a[0] == a[1] else "H" for a in (first, second))
    # A methyl group's C-S or C-O axis stands in for its protons, like its C-C axis.
    product = GYROMAGNETIC.get(one, GYROMAGNETIC["C"]) * GYROMAGNETIC.get(two, GYROMAGNETIC["C"])
    distance = float(np.linalg.norm(lookup.xyz[first[1]] - lookup.xyz[second[1]]))
    built = second[0] != second[1]
    if two == "H" and one in _TO_PROTON and (first[1] == second[1] if built else distance < 1.3):
        size = product / _TO_PROTON[one] ** 3 / _NH
        return (product / _NH, True, size) if file_lengths else (size, False, size)
    distance = max(distance + 0.75 * built, 1.0)  # a built proton lies beyond its nitrogen
    return product / _NH, True, product / _NH / distance**3


def bonds_of(
    lookup: Lookup, nuclei: list[list[list[Anchors]]], *, file_lengths: bool = False
) -> Bonds:
    """Two protons' couplings add up, as their outer lines show. A methyl's three are averaged."""
    pairs = [[(a, b) for a in first for b in second] for first, second in nuclei]
    most = max(map(len, pairs))
    anchors = np.array([row + row[:1] * (most - len(row)) for row in pairs])
    terms = np.zeros((len(pairs), most, 3))
    for k, row in enumerate(pairs):
        terms[k, : len(row)] = [_term(lookup, *pair, file_lengths) for pair in row]
        terms[k, :, 0] /= len(row) if len(row) > 2 else 1
    return Bonds(anchors, terms[..., 0], terms[..., 1] > 0, terms[:, 0, 2])


def radii_of(lookup: Lookup) -> NDArray:
    return np.array([_RADII.get(element, 1.7) for element in lookup.atoms.element], np.float32)


@jax.jit
def bond_basis(anchors: Array, factors: Array, by_distance: Array) -> Array:
    """[..., row, 5], from the coordinates of `Bonds.anchors`."""
    ends = nuclei_at(anchors.astype(jnp.float64))
    vectors = ends[..., 1, :] - ends[..., 0, :]
    squares = jnp.sum(vectors**2, -1)
    sizes = jnp.where(by_distance, factors / (squares * jnp.sqrt(squares)), factors)
    return jnp.sum(sizes[..., None] * tensor_basis(vectors), -2)


def basis_of(xyz: NDArray, bonds: Bonds) -> NDArray:
    anchors = np.take(xyz, bonds.anchors, axis=-2)
    basis = spread(bond_basis, 0) if xyz.ndim > 2 else bond_basis
    return np.asarray(basis(anchors, bonds.factors, bonds.by_distance))


@jax.jit
def _steric_hz(xyz: Array, radii: Array, volume_fraction: float) -> Array:
    saupe = steric_alignment(xyz, radii, volume_fraction=volume_fraction)
    return NH_DIPOLAR_HZ * tensor_components(saupe).astype(jnp.float64)


def steric_hz(xyz: NDArray, radii: NDArray, volume_fraction: float, label: str) -> NDArray:
    """[..., 5] components of the steric tensor."""
    steric = spread(_steric_hz, 0) if xyz.ndim > 2 else _steric_hz
    components = np.asarray(steric(xyz.astype(np.float32), radii, volume_fraction))
    if not np.isfinite(components).all():
        raise InputError(
            f"{label} is too large to fit between the walls at a volume fraction of "
            f"{volume_fraction:g}. Give a lower one, which only scales the prediction."
        )
    return components


def _kind(text: str) -> str:
    """N-H, however it is spelt: H-N, NH, HN, N-HN."""
    found = re.fullmatch(r"(CA|C'|CO|HA|HN(?=.)|[NCH])([A-Z']+)", text.strip().upper())
    atoms = text.split("-") if "-" in text or not found else found.groups()
    return "-".join(sorted((atom_name(atom).rstrip("#") for atom in atoms), key=bond_order))


def _of_kinds(rows: list[Row], wanted: str | None, path: str, flag: str) -> tuple[list[Row], str]:
    counts = Counter(row.kind for row in rows)
    if wanted is None:
        kinds = ["N-H" if "N-H" in counts else counts.most_common(1)[0][0]]
    else:
        kinds = list(counts) if wanted.lower() == "all" else list(map(_kind, wanted.split(",")))
    if absent := [kind for kind in kinds if kind not in counts]:
        raise InputError(f"{flag}: {path} has no {absent[0]} there. It has {count_kinds(rows)}.")
    note = (
        f"{path} has the bond types {count_kinds(rows)}. Only {kinds[0]} is used; {flag} picks "
        "others, or all."
    )
    return [row for row in rows if row.kind in kinds], note * (wanted is None and len(counts) > 1)


def read_couplings(
    lookup: Lookup, path: str | os.PathLike, settings: RdcData, prefix: str = ""
) -> Couplings:
    data = read(path, "rdc")
    medium, rows, warnings = pick(data, settings.medium, f"--{prefix}medium")
    rows, note = _of_kinds(rows, settings.bonds, data.path, f"--{prefix}bonds")
    matched = match(lookup, rows, settings, data.path, prefix)
    warnings += [note] * bool(note) + matched.warnings
    bonds = bonds_of(lookup, matched.nuclei, file_lengths=settings.lengths == "file")
    values = np.array([row.value for row in matched.rows])
    if not values.any():
        raise InputError(
            f"Every measured coupling in {path} is 0. For a prediction without data, use "
            "jaxsed rdc predict."
        )
    basis = basis_of(lookup.xyz, bonds)
    check_finite(basis.sum(1, keepdims=True), matched.rows, lookup.label)
    kinds = np.array([row.kind for row in matched.rows])
    pairs = np.count_nonzero(bonds.factors, axis=1) == 2
    found = conventions(matched.rows, basis, pairs, bonds.sizes, settings.scaling)
    bonds = bonds._replace(factors=bonds.factors * found.factors[:, None], sizes=found.sizes)
    warnings += found.notes
    every = (settings.bonds or "").lower() == "all"
    for kind, slope in found.misfits.items():
        warnings.append(
            f"The {kind} couplings are {slope:.2g} times the size that the others imply, which "
            "fits no known scaling."
            + f" They are left out, unless --{prefix}bonds names them."
            * every
        )
    kept = ~np.isin(kinds, list(found.misfits) if every else [])
    matched, bonds = matched.only(kept), Bonds(*(array[kept] for array in bonds))
    text = "1 Hz" + ", times their bond's size relative to N-H" * (not np.allclose(bonds.sizes, 1))
    usual = (settings.error or 1.0) * bonds.sizes
    values, errors, stated = values_and_errors(
        matched.rows, usual, bool(settings.error), text, data.path
    )
    return Couplings(
        data,
        medium,
        matched,
        bonds,
        values,
        errors,
        kinds[kept],
        found.prescaled,
        warnings + stated,
    )
