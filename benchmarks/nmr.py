"""Time the NMR predictions of a pool beside plain NumPy, and the fits through the command line.

The pool turns one ubiquitin of 1AAR about its link to the other.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from timing import command_line, public_data, timed, warm

import jaxsed
from jaxsed.ensemble.nmr.alignment import detect_sign
from jaxsed.ensemble.nmr.prediction import predict_pcs
from jaxsed.io.structures import read_structure
from jaxsed.settings.nmr import NmrPrediction

DATA = public_data("").parent / "ensemble"
RESIDUES = [(c, n) for c in "AB" for n in range(2, 71) if n % 3 and n not in (19, 37, 38)]
RADII = {"C": 1.7, "N": 1.55, "O": 1.52, "S": 1.8}


class Turned:
    """A pool in memory."""

    def __init__(self, count: int) -> None:
        self.atoms, xyz, self.warnings, self.checksums = read_structure(
            DATA / "structures/1aar.pdb"
        )
        self.label, distal = "1AAR", self.atoms.chain == "A"
        link = xyz[self.index("C", [("A", 76)])]
        turns = Rotation.random(count, random_state=0).as_matrix()
        self.xyz = np.repeat(np.asarray(xyz, float)[None], count, 0)
        self.xyz[:, distal] = (xyz[distal] - link) @ turns + link

    def index(self, name: str, residues: list[tuple[str, int]], step: int = 0) -> list[int]:
        names = list(zip(self.atoms.chain, self.atoms.residue, self.atoms.name, strict=True))
        return [names.index((chain, number + step, name)) for chain, number in residues]

    def __len__(self) -> int:
        return len(self.xyz)

    def blocks(self, size: int) -> Iterator[NDArray]:
        return (self.xyz[start : start + size] for start in range(0, len(self), size))

    def take(self, indices: Sequence[int] | NDArray) -> NDArray:
        return self.xyz[np.asarray(indices)]


def numpy_rdcs(pool: Turned) -> NDArray:
    """One conformer at a time, with as many walls as jaxsed uses and equal weights."""

    def unit(v: NDArray) -> NDArray:
        return v / np.linalg.norm(v, axis=-1, keepdims=True)

    z, turn = (np.arange(128) + 0.5) / 128, np.arange(128) * np.pi * (3 - 5**0.5)
    normals = np.stack([(1 - z * z) ** 0.5 * np.cos(turn), (1 - z * z) ** 0.5 * np.sin(turn), z])
    radii = np.array([RADII[element] for element in pool.atoms.element])[:, None]
    c, n, ca = pool.index("C", RESIDUES, -1), pool.index("N", RESIDUES), pool.index("CA", RESIDUES)
    columns = []
    for xyz in pool.xyz:
        heights = xyz @ normals
        half = ((heights + radii).max(0) - (heights - radii).min(0)) / 2
        moment = 1.5 * (normals * (half - half.mean())) @ normals.T / 128
        bonds = unit(unit(xyz[n] - xyz[c]) + unit(xyz[n] - xyz[ca]))
        columns.append(-0.4 * 21585.2 / (400 - half.mean()) * np.sum(bonds @ moment * bonds, 1))
    return np.array(columns).T


def report(name: str, function: Callable[[], object], repeats: int = 3) -> None:
    print(f"{name}\n  first  {timed(function)[1]}\n  later  {warm(function, repeats)}", flush=True)


def count_signs() -> None:
    """How often the sign of planted data is found. Reversing the data reverses every decision."""
    pool = jaxsed.ensemble.sample(DATA / "structures/1aar.pdb", conformers=1000).pool()
    matrix, rng = jaxsed.rdc.steric_matrix(pool, RESIDUES), np.random.default_rng(1)
    distal, proximal = np.split(matrix, 2)
    for name, part in {"both domains": matrix, "distal": distal, "proximal": proximal}.items():
        outcomes = Counter(right=0, wrong=0, refused=0)
        for size in (1, 2, 3, 6) * 100:
            values = part[:, rng.choice(len(pool), size)] @ rng.dirichlet(np.ones(size))
            values += rng.normal(size=len(part))
            try:
                sign = detect_sign(part, values, np.ones(len(part)), "")[0]
                outcomes["right" if sign > 0 else "wrong"] += 1
            except jaxsed.InputError:
                outcomes["refused"] += 1
        print(f"{name}: {dict(outcomes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conformers", type=int, default=20_000)
    parser.add_argument("--signs", action="store_true", help="test the detection of signs instead")
    arguments = parser.parse_args()
    if arguments.signs:
        return count_signs()
    for group, names in (
        ("rdc", ("structures/1D3Z.pdb", "rdc-ubq/ubq-pales-rdc.dat")),
        ("pcs", ("pcs-calbindin/4icbH_mut.pdb", "pcs-calbindin/calbindin_Er_HN_PCS.npc")),
    ):
        files = [DATA / name for name in names]
        report(f"jaxsed.{group}.fit", partial(getattr(jaxsed, group).fit, *files))
        command_line(f"jaxsed {group} fit", group, "fit", *files)
    pool = Turned(arguments.conformers)
    print(f"{len(pool):,} conformers of {len(pool.atoms):,} atoms")
    report(f"{len(RESIDUES)} steric RDCs", partial(jaxsed.rdc.steric_matrix, pool, RESIDUES))
    plain, seconds = timed(partial(numpy_rdcs, pool))
    gap = np.linalg.norm(plain - jaxsed.rdc.steric_matrix(pool, RESIDUES)) / np.linalg.norm(plain)
    print(f"  NumPy  {seconds}, differing by {gap:.1%}")
    for model in ("atom", "mtsl"):
        options = {"label": "B:20", "label_model": model}
        report(f"PREs of every amide, {model}", partial(jaxsed.pre.predict, pool, **options), 1)
    settings = NmrPrediction(pcs_chain="B", pcs_residues="2:70")
    report("PCS, with the fit", partial(predict_pcs, pool, DATA / "ub2-pcs/Ub2b6.8.txt", settings))


if __name__ == "__main__":
    main()
