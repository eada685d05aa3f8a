"""Which pool a file, a folder, a pattern or a list stands for."""

import glob
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io import store
from jaxsed.io.atoms import Atoms
from jaxsed.io.sources import Source, paths_of
from jaxsed.io.structures import sampled, trajectories
from jaxsed.io.structures.pools import FilePool, JoinedPool, StoredPool

_STRUCTURE = re.compile(r"[^.].*\.(pdb\d*|ent|cif|mmcif|pdbx)(\.gz)?$", re.I)


def _is_trajectory(path: Path) -> bool:
    return path.suffix.lower() in trajectories.SUFFIXES


def _natural(path: Path) -> tuple[list[Any], str]:
    """Sorts model2 before model10."""
    parts = re.split(r"([0-9]+)", str(path).lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(path)


def _members(folder: Path, moving: bool) -> list[Path]:
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
    wanted = [p for p in entries if (_is_trajectory(p) if moving else _STRUCTURE.match(p.name))]
    return sorted(wanted, key=_natural)


def pool_paths(source: Source, moving: bool = False) -> list[Path]:
    """Files keep the order in which they are named. A folder's are in natural order."""
    found: list[Path] = []
    for path in paths_of(source):
        if path.is_dir():
            members = _members(path, moving)
            kind = "trajectory" if moving else "PDB or mmCIF file"
            cause = f"holds no {kind}"
        elif path.exists():
            members, cause = [path], ""
        else:  # Windows shells hand patterns over unexpanded.
            members = sorted(map(Path, glob.glob(str(path))), key=_natural)  # noqa: PTH207
            cause = "matches no file" if set("*?") & set(str(path)) else "does not exist"
        if not members:
            raise InputError(f"{path} {cause}. Check the path.")
        found += members
    return found


def _is_result(path: Path) -> bool:
    return store.find(path) is not None


def _sampled_pool(paths: list[Path]) -> StoredPool:
    pools: list[StoredPool] = []
    for path in paths:
        if not _is_result(path):
            pools.append(FilePool(pool_paths(path)))
            continue
        kind, values = store.read(path)
        if kind != sampled.KIND:
            raise InputError(
                f"{path} holds a result of '{kind}', not a pool. Give structure files, or the "
                f"folder that '{sampled.KIND}' wrote."
            )
        folder = path.resolve() if path.is_dir() else path.resolve().parent
        pools.append(sampled.SampledPool(values, folder.name))
    return pools[0] if len(pools) == 1 else JoinedPool(pools)


def open_pool(source: Source, topology: str | os.PathLike | None = None) -> StoredPool:
    """The conformers of structure files, of trajectories, or of an ``ensemble sample`` result.

    Trajectories need a ``topology``, which may also be the one other file of a list.
    """
    given = paths_of(source)
    if any(map(_is_result, given)):
        return _sampled_pool(given)
    paths = pool_paths(given, moving=topology is not None)
    moving = [path for path in paths if _is_trajectory(path)]
    others = [path for path in paths if not _is_trajectory(path)]
    if not moving and topology is None:
        return FilePool(paths)
    if not moving:
        raise InputError(
            f"--topology goes with a trajectory ({', '.join(trajectories.SUFFIXES)}), and "
            f"{paths[0]} is not one. Leave it out."
        )
    others += [] if topology is None else paths_of(topology)
    if len(others) != 1:
        raise InputError(
            f"{moving[0]} is a trajectory, which does not name its atoms. Give one PDB, mmCIF, "
            "GRO, PSF or prmtop file with the same atoms as --topology, and no other structures."
        )
    return trajectories.TrajectoryPool(moving, others[0])


def read_structure(
    path: str | os.PathLike, model: int = 0
) -> tuple[Atoms, NDArray, list[str], dict[str, str]]:
    """One model, counting from 0: its atoms, [atom, 3] coordinates, warnings and checksums."""
    (given,) = paths_of(path)
    pool = _sampled_pool([given]) if _is_result(given) else FilePool([given], model)
    return pool.atoms, pool.take([model])[0], pool.warnings, pool.checksums


def is_pool(path: str | os.PathLike) -> bool:
    """Whether its name, or those of its files, are those of structures or trajectories."""
    path = Path(path)
    if path.is_dir():
        return bool(_members(path, moving=False))
    return _is_trajectory(path) or bool(_STRUCTURE.match(path.name))


def describe(source: Path) -> dict[str, Any]:
    """What `jaxsed info` says of structures."""
    if _is_trajectory(source):
        frames, width = trajectories.measure(source)
        return {"kind": "models", "count": frames, "atoms": width, "groups": [{"atoms": width}]}
    pool = open_pool(source)
    atoms = pool.atoms
    groups = []
    for chain in dict.fromkeys(atoms.chain.tolist()):
        own = atoms[atoms.chain == chain]
        polymer = own[~own.hetero]
        numbers = polymer.residue.tolist()
        groups.append(
            {
                "chain": chain,
                "residues": len(set(zip(numbers, polymer.insertion.tolist(), strict=True))),
                "numbers": [min(numbers), max(numbers)] if numbers else "",
                "atoms": len(own),
                "hydrogens": int(np.sum(own.element == "H")),
                "ligands": " ".join(dict.fromkeys(own.residue_name[own.hetero].tolist())),
            }
        )
    found = {"kind": "models", "count": len(pool), "atoms": len(atoms), "groups": groups}
    return found | {"warnings": pool.warnings}
