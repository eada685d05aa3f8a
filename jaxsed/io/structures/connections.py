"""The bonds that a file states in LINK and SSBOND records, or in its struct_conn table."""

import os
from pathlib import Path

import numpy as np

from jaxsed.io.atoms import Atoms
from jaxsed.io.text import opened

#: Such records come before the atoms, but mmCIF can only be parsed whole.
_MOST_BYTES = 2**26


def stated_bonds(path: str | os.PathLike, atoms: Atoms) -> list[tuple[int, int]]:
    """Pairs of ``atoms``. A file that gemmi cannot read as a whole states none."""
    import gemmi

    if not Path(path).is_file():
        return []
    with opened(path) as stream:
        raw = stream.read(_MOST_BYTES)
    try:
        connections = gemmi.read_structure_string(raw, format=gemmi.CoorFormat.Detect).connections
    except (RuntimeError, ValueError):
        return []

    def find(end: gemmi.AtomAddress) -> list[int]:
        place = end.res_id.seqid
        same = (atoms.chain == end.chain_name) & (atoms.residue == place.num)
        same &= (atoms.insertion == place.icode.strip()) & (atoms.name == end.atom_name)
        return np.flatnonzero(same).tolist()

    covalent = (gemmi.ConnectionType.Covale, gemmi.ConnectionType.Disulf)
    return [
        (one, two)
        for link in connections
        if link.type in covalent and link.asu != gemmi.Asu.Different
        for one in find(link.partner1)
        for two in find(link.partner2)
    ]
