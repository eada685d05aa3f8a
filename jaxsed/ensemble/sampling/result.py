"""A sampled pool: one structure, and the torsion angles of each conformer."""

import itertools
import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.structures import sampled
from jaxsed.io.structures.writing import stream_models
from jaxsed.io.tables import Table


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SampleResult(Result):
    """Conformers are in the order of their scores, the best first."""

    kind: ClassVar[str] = sampled.KIND
    report: ClassVar[str] = "sample"

    n_conformers: int
    n_atoms: int
    #: of the search: trees, or walk where nearly all random conformations clash
    method: str
    #: conformations that were tried, and that were free of clashes
    n_trials: int
    n_candidates: int
    #: the ``rmsd`` and the ``clusters`` kept in each round of clustering; the last radius
    rounds: list[dict[str, Any]]
    rmsd: float
    #: how many conformers the multi-model file holds
    n_written: int
    #: radii of gyration of the heavy atoms, in angstroms
    rg_mean: float
    rg_std: float
    rg_start: float
    torsions: list[str]
    #: [conformer, torsion]
    angles_deg: NDArray
    start_angles_deg: NDArray
    #: of each conformer; scores are in kcal/mol
    score: NDArray
    score_electrostatic: NDArray
    cluster_size: NDArray
    rg: NDArray
    rmsd_to_start: NDArray
    #: of every candidate
    candidate_rg: NDArray

    atom_columns: dict[str, list]
    start_xyz: NDArray
    #: each atom's rigid group; each torsion's parent group, and its near and far atoms
    groups: NDArray
    parents: NDArray
    bonds: NDArray

    @property
    def count(self) -> int:
        return self.n_conformers

    def __repr__(self) -> str:
        return (
            f"<SampleResult {self.label}: {self.count:,} conformers, {len(self.torsions)} "
            f"torsions, Rg {self.rg_mean:.1f} +- {self.rg_std:.1f} A>"
        )

    def pool(self) -> sampled.SampledPool:
        """The conformers, which ``blocks(size)`` and ``take(indices)`` build on request."""
        return sampled.SampledPool(vars(self), self.label)

    def written(self) -> NDArray:
        """The conformers in the multi-model file, spread evenly over the ranks."""
        return np.arange(self.n_written) * self.count // max(self.n_written, 1)

    def summary(self) -> dict[str, Any]:
        return {name: v for name, v in super().summary().items() if name != "atom_columns"}

    def tables(self) -> dict[str, Table]:
        model = np.full(self.count, np.nan)
        model[self.written()] = np.arange(1, self.n_written + 1)
        names = ("score", "score_electrostatic", "cluster_size", "rg", "rmsd_to_start")
        angles = ["_".join(re.findall(r"[\w']+", name)) for name in self.torsions]
        table = {"conformer": np.arange(self.count), "model": model}
        table |= {name: getattr(self, name) for name in names}
        return {"conformers": table | dict(zip(angles, self.angles_deg.T, strict=True))}

    def files(self) -> dict[str, Any]:
        if not self.n_written:
            return super().files()
        pool, chosen = self.pool(), self.written()
        blocks = (pool.take(chosen[k : k + 128]) for k in range(0, len(chosen), 128))
        # Along the bonds, no atom is further from a fixed one than this.
        fixed = self.start_xyz[self.bonds[self.parents.argmin(), 0]]
        members = (self.start_xyz[self.groups == g] for g in range(len(self.bonds) + 1))
        reach = sum(np.linalg.norm(np.ptp(xyz, axis=0)) + 2 for xyz in members)
        suffix, pieces = stream_models(
            pool.atoms,
            itertools.chain.from_iterable(blocks),
            fixed.min() - reach,
            fixed.max() + reach,
        )
        name = "pool" if self.n_written == self.count else "pool-subset"
        return super().files() | {
            name + suffix: lambda file: file.writelines(map(str.encode, pieces))
        }
