"""Speed of pools: python benchmarks/pools.py [--conformers N] [--only sample,read,cluster,predict]

The pool is K48-linked di-ubiquitin from PDB entry 1AAR. Files of 20,000 conformers take 2 GB.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import gemmi
import numpy as np
from timing import command_line, public_data, timed

import jaxsed
from jaxsed.ensemble import clusters
from jaxsed.io.atoms import Pool
from jaxsed.io.structures import format_models, open_pool
from jaxsed.io.structures.writing import stream_models

PARTS = ("sample", "read", "cluster", "predict")


def stream(source: Path) -> int:
    return sum(len(block) for block in open_pool(source).blocks(128))


def with_gemmi(paths: list[Path]) -> list[np.ndarray]:
    """The usual way to coordinates, which neither matches atoms nor takes checksums."""
    models = (gemmi.read_structure(str(path))[0] for path in paths)
    return [np.array([each.atom.pos.tolist() for each in model.all()]) for model in models]


def reading(pool: Pool, scratch: Path) -> None:
    whole, folder = scratch / "pool.pdb", scratch / "files"
    conformers = itertools.chain.from_iterable(pool.blocks(128))
    with whole.open("w") as file:
        pieces = stream_models(pool.atoms, conformers, -999, 999)[1]
        print(f"Write one PDB file: {timed(lambda: file.writelines(pieces))[1]}")
    print(f"Read it: {timed(lambda: stream(whole))[1]}")
    whole.unlink()
    folder.mkdir()
    some = pool.take(np.arange(min(len(pool), 1000)))
    paths = [folder / f"model{k}.pdb" for k in range(len(some))]
    for path, xyz in zip(paths, some, strict=True):
        path.write_text(format_models(pool.atoms, xyz)[1])
    print(f"Read a folder of {len(paths):,} files: {timed(lambda: stream(folder))[1]}")
    print(f"  with gemmi: {timed(lambda: with_gemmi(paths))[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conformers", type=int, default=20_000)
    parser.add_argument("--only", default=",".join(PARTS))
    arguments = parser.parse_args()
    parts, count = arguments.only.split(","), arguments.conformers
    start = public_data("structures/1aar.pdb", "ensemble")

    result, seconds = timed(lambda: jaxsed.ensemble.sample(start, conformers=count))
    print(f"{result}\n  {result.n_trials:,} trials, {result.rounds}\nPython, first call: {seconds}")
    pool = result.pool()
    if "sample" in parts:
        seconds = timed(lambda: jaxsed.ensemble.sample(start, conformers=count, seed=1))[1]
        print(f"Python, again: {seconds}")
        command_line("ensemble sample", "ensemble", "sample", start, "--conformers", count, runs=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = jaxsed.save(result, Path(scratch, "pool"))
        if "read" in parts:
            print(f"Rebuild from torsions: {timed(lambda: stream(folder))[1]}")
            reading(pool, Path(scratch))
        if "cluster" in parts:
            xyz = pool.take(np.arange(min(len(pool), 2000)))
            seconds = timed(lambda: clusters.cluster(xyz, pool.atoms, 4.0))[1]
            print(f"Cluster {len(xyz):,} conformers hierarchically: {seconds}")
        if "predict" in parts:
            couplings = public_data("rdc-altens-k63/RDC_D_K63.txt", "ensemble")
            data = ("--rdc", couplings, "--rdc-chain", "A")
            command_line("ensemble predict --rdc", "ensemble", "predict", folder, *data, runs=2)


if __name__ == "__main__":
    main()
