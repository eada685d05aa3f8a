"""Speed and accuracy of SAXS profiles, beside FoXS if its path is given.

python benchmarks/saxs.py [pool] [fit] [accuracy] [large] [command] [--foxs PATH]

The pool is di-ubiquitin (1AAR, 1,203 heavy atoms) with one chain turned at random about the link.
Both programs read the same files. POSIX only.
"""

import argparse
import re
import resource
import shutil
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from timing import command_line, public_data, timed, warm

from jaxsed import saxs
from jaxsed.ensemble.saxs.model import Scatterer, partials_at
from jaxsed.io.structures import format_models, read_structure

CONFORMERS = 192
FITS = {
    "saxs-lysozyme/6lyz.pdb": "saxs-lysozyme/lyzexp.dat",
    "saxs-sasbdb/SASDJQ4.pdb": "saxs-sasbdb/SASDJQ4.dat",
    "saxs-formats/1XIB_4mer.pdb": "saxs-formats/glucose_isomerase.dat",
}


def data(name: str) -> Path:
    return public_data("").parent / "ensemble" / name


def run_foxs(program: Path, folder: Path, *arguments: object) -> tuple[str, float]:
    """Its output, and its CPU seconds."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, command = spent(), [program.resolve(), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr, spent() - start


def write_pool(folder: Path) -> list[Path]:
    atoms, xyz, _, _ = read_structure(data("structures/1aar.pdb"))
    moving = atoms.chain == "A"
    pivot = xyz[(atoms.chain == "B") & (atoms.residue == 48) & (atoms.name == "NZ")]
    paths = [folder / f"{k:03}.pdb" for k in range(CONFORMERS)]
    for path, turn in zip(paths, Rotation.random(CONFORMERS, 0).as_matrix(), strict=True):
        turned = np.where(moving[:, None], (xyz - pivot) @ turn + pivot, xyz)
        path.write_text(format_models(atoms, turned)[1])
    return paths


def pool(folder: Path, foxs: Path | None) -> None:
    paths = write_pool(folder)
    cases = {
        "with hydration, 501 q to 0.5": (np.linspace(0, 0.5, 501), 1.02, 1.0, ["-p"]),
        "c1 = 1, c2 = 0, 200 q to 1": (np.linspace(0, 1, 200), 1.0, 0.0, ["-q", 1, "-s", 200]),
    }
    for name, (q, c1, c2, flags) in cases.items():
        compute = partial(saxs.profiles, paths, q, c1=c1, c2=c2)
        cold, later = timed(compute)[1], warm(compute, 3)
        print(f"{CONFORMERS} conformers from files, {name}\n  cold  {cold}\n  warm  {later}")
        print(f"  each  {1e3 * later.cpu / CONFORMERS:.2f} ms CPU")
        if foxs:
            seconds = run_foxs(foxs, folder, *flags, *(path.name for path in paths))[1]
            print(
                f"  FoXS  {1e3 * seconds / CONFORMERS:.1f} ms CPU: {seconds / later.cpu:.1f} times"
            )
    atoms, xyz, _, _ = read_structure(paths[0])
    scatterer, q = Scatterer(atoms, "pool", CONFORMERS), np.linspace(0, 0.5, 501)
    block = np.stack([xyz] * 4 * scatterer.block)
    six = warm(lambda: partials_at(scatterer.distributions(block), q), 5)
    print(f"Six partial profiles, in memory\n  each  {1e3 * six.cpu / len(block):.2f} ms CPU")


def fit(folder: Path, foxs: Path | None) -> None:
    for structure, curve in FITS.items():
        compute = partial(saxs.fit, data(structure), data(curve))
        result, cold = timed(compute)
        print(
            f"{result.label}, {result.n_atoms:,} atoms\n  cold  {cold}\n  warm  {warm(compute, 3)}"
        )
        print(f"  chi2 {result.chi2:.5g}, c1 {result.c1:.4f}, c2 {result.c2:.3f}")
        if foxs:
            names = [Path(shutil.copy(data(name), folder)).name for name in (structure, curve)]
            text, seconds = run_foxs(foxs, folder, *names)
            values = re.findall(r"Chi\^2 = (\S+) c1 = (\S+) c2 = (\S+)", text)[-1]
            print("  FoXS  {:.3f} s CPU; chi2 {}, c1 {}, c2 {}".format(seconds, *values))


def double_sum(scatterer: Scatterer, xyz: NDArray, q: NDArray) -> NDArray:
    groups = scatterer.groups
    points, f = xyz[groups.kept].astype(float), groups.electrons - 0.334 * groups.volumes
    r = np.linalg.norm(points[:, None] - points, axis=-1)
    return np.array([f @ np.sinc(k * r / np.pi) @ f for k in q]) * np.exp(-0.23 * q**2)


def accuracy(*_: object) -> None:
    print("Largest relative difference, at c1 = 1 and c2 = 0")
    stored = {
        "1aar.q1": "structures/1aar.pdb",
        "6lyz.pdb": "saxs-lysozyme/6lyz.pdb",
        "ubq-1D3Z-model-1.pdb": "structures/1D3Z.pdb",
    }
    for name, structure in stored.items():
        q, expected, _ = np.loadtxt(data(f"foxs-reference/{name}.dat")).T
        atoms, xyz, _, _ = read_structure(data(structure))
        found = saxs.profile(data(structure), q)
        exact = double_sum(Scatterer(atoms, name), xyz, q[::20])
        print(
            f"  {Path(structure).stem}, q to {q[-1]:.2g}: {np.abs(found / expected - 1).max():.1e} "
            f"from FoXS, {np.abs(found[::20] / exact - 1).max():.1e} from the double sum"
        )


def large(*_: object) -> None:
    atoms, xyz, _, _ = read_structure(data("saxs-lysozyme/6lyz.pdb"))
    for shape in (2, 2, 3), (3, 3, 3), (4, 5, 5):
        shifts = 35.0 * np.indices(shape).reshape(3, -1).T
        scatterer = Scatterer(atoms[np.tile(np.arange(len(atoms)), len(shifts))], "copies")
        points = (xyz + shifts[:, None]).reshape(1, -1, 3)
        seconds = timed(partial(scatterer.distributions, points))[1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"Six partial profiles of {points.shape[1]:,} atoms\n  cold  {seconds}; {peak:.2f} GB"
        )


def command(*_: object) -> None:
    command_line("jaxsed saxs fit, lysozyme", "saxs", "fit", *map(data, next(iter(FITS.items()))))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pool, fit, accuracy, large, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--foxs", type=Path, help="the foxs program of IMP")
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in chosen.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), chosen.foxs)
