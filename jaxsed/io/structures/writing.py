"""Multi-model structure files."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.atoms import Atoms

_PDB_RANGE = (-999.999, 9999.999)
_CIF_TAGS = (
    "group_PDB type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id "
    "pdbx_PDB_ins_code auth_seq_id auth_asym_id occupancy B_iso_or_equiv id Cartn_x Cartn_y "
    "Cartn_z pdbx_PDB_model_num"
)


def _rows(atoms: Atoms) -> Iterator[tuple]:
    kinds = np.where(atoms.hetero, "HETATM", "ATOM")
    names = (atoms.name, atoms.residue_name, atoms.chain, atoms.residue, atoms.insertion)
    return zip(*(column.tolist() for column in (kinds, *names, atoms.element)), strict=True)


def _fits_pdb(atoms: Atoms, low: float, high: float) -> bool:
    widths = ((atoms.chain, 1), (atoms.residue_name, 4), (atoms.name, 4), (atoms.insertion, 1))
    return (
        all(np.strings.str_len(column).max() <= width for column, width in widths)
        and len(atoms) < 100_000
        and -1000 < atoms.residue.min() <= atoms.residue.max() < 10_000
        and _PDB_RANGE[0] <= low <= high <= _PDB_RANGE[1]
    )


def _pdb_models(atoms: Atoms, conformers: Iterable[NDArray]) -> Iterator[str]:
    lines = []
    ends = ~atoms.hetero & np.r_[(atoms.chain[1:] != atoms.chain[:-1]) | atoms.hetero[1:], True]
    for index, (kind, name, residue, chain, number, code, element) in enumerate(_rows(atoms)):
        name = f" {name}" if len(name) < 4 and len(element) == 1 else name
        start = f"{kind:<6}{index + 1:5} {name:<4} {residue.rjust(3):<4}{chain:1}{number:4}{code:1}"
        lines.append(
            f"{start.replace('%', '%%')}   %8.3f%8.3f%8.3f  1.00  0.00{element.upper():>12}  \n"
            + "TER\n" * int(ends[index])
        )
    template = "".join(lines)
    for model, xyz in enumerate(conformers, 1):
        yield f"MODEL {model:8}\n{template % tuple(xyz.ravel().tolist())}ENDMDL\n"
    yield "END\n"


def _cif_models(atoms: Atoms, conformers: Iterable[NDArray]) -> Iterator[str]:
    import gemmi

    lines, quote = [], gemmi.cif.quote
    for kind, name, residue, chain, number, code, element in _rows(atoms):
        chain = quote(chain) if chain else "."
        start = f"{kind} {element.upper()} {quote(name)} . {quote(residue)} {chain} {number} "
        start += f"{quote(code) if code else '?'} {number} {chain} 1 0"
        lines.append(start.replace("%", "%%") + " %d %.3f %.3f %.3f %d\n")
    template = "".join(lines)
    yield "data_models\nloop_\n" + "".join(f"_atom_site.{tag}\n" for tag in _CIF_TAGS.split())
    for model, xyz in enumerate(conformers):
        serials = model * len(atoms) + np.arange(1, len(atoms) + 1)
        values = np.column_stack([serials, xyz, np.full(len(atoms), model + 1)])
        yield template % tuple(values.ravel().tolist())


def stream_models(
    atoms: Atoms, conformers: Iterable[NDArray], low: float, high: float
) -> tuple[str, Iterator[str]]:
    """A suffix, and the file piece by piece. No coordinate may lie outside low to high."""
    if _fits_pdb(atoms, low, high):
        return ".pdb", _pdb_models(atoms, conformers)
    return ".cif", _cif_models(atoms, conformers)


def format_models(atoms: Atoms, xyz: NDArray) -> tuple[str, str]:
    """The suffix and text of a multi-model file: ".pdb", or ".cif" for what PDB cannot hold."""
    xyz = np.reshape(xyz, (-1, len(atoms), 3))
    suffix, pieces = stream_models(atoms, xyz, xyz.min(initial=0), xyz.max(initial=0))
    return suffix, "".join(pieces)
