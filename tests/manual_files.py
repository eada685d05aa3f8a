"""Small stand-ins for the files and variables that the manual's examples name."""

import shutil
import tarfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import blob_particles
import h5py
import mrcfile
import numpy as np
import pandas as pd
from scipy.special import expit

import jaxsed
from jaxsed import se, sv

COARSE = {"scans": 16, "radial_step": 0.004}
PAIR = {"reacting_s": (2.5, 3.5, 5), "mass_kda": (25, 40), "kd_um": 3, "optics": "interference"}
PUBLIC = {
    "1aar.pdb start.pdb": "ensemble/structures/1aar.pdb",
    "1d3z.pdb": "ensemble/rdc-ubq/ubq-1D3Z-model-1.pdb",
    "bicelles.tab distal.txt proximal.txt": "ensemble/rdc-altens-k63/RDC_D_K63.txt",
    "6lyz.pdb": "ensemble/saxs-lysozyme/6lyz.pdb",
    "curve.dat lysozyme.dat": "ensemble/saxs-lysozyme/lyzexp.dat",
    "1nti.pdb": "ensemble/pre-acbp/1nti.pdb",
    "ratios.dat": "ensemble/pre-acbp/PRE_1nti_2-17.dat",
    "curves.csv": "assays/dls-raynals-eupl/test.csv",
    "run.txt": "assays/sec-chromaplot/240514_MTSL_T204A_superdex200_10_300.txt",
    "constructs.fasta protein.fasta": "assays/disorder-disembl/secy.faa",
    "open.pdb": "snapshots/adk-mdanalysis/adk_open.pdb",
    "closed.pdb": "snapshots/adk-mdanalysis/adk_closed.pdb",
    "photons.emc": "snapshots/dragonfly-sim/photons.emc",
    "det.dat": "snapshots/dragonfly-sim/det.dat",
}


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def in_cell(scans, cell):
    return replace(scans, scans=tuple(replace(scan, cell=cell) for scan in scans))


@cache
def velocity():
    return sv.simulate(species=[(4.5, 0.6), (7.2, 0.2)], meniscus=6.23, **COARSE)


@cache
def mixture(loading):
    return sv.simulate(**PAIR, **COARSE, loading_um=(loading, loading), seed=loading)


@cache
def fitted(loading=None):
    return sv.fit(mixture(loading) if loading else velocity())


def linear():
    matrix = np.abs(normal(20, 60))
    return matrix, matrix[:, :2] @ [0.7, 0.3] + 0.02 * normal(20), np.full(20, 0.02)


def cells(path, *runs):
    """Runs as the cells of one folder, counted from 1."""
    scans = tuple(scan for n, run in enumerate(runs, 1) for scan in in_cell(run, n))
    jaxsed.save(replace(runs[0], scans=scans), path)


def archive(path):
    cells(Path("packed"), velocity())
    with tarfile.open(path, "w:gz") as packed:
        packed.add("packed")


def plate(path):
    celsius = np.arange(25, 80, 0.5)
    wells = {f"A{n}": 100 * expit((celsius - 48 - n) / 2) + 10 for n in (1, 2, 3)}
    pd.DataFrame({"Temperature": celsius, **wells}).to_csv(path, index=False)


def sheet(path):
    mass, ratio = 4e4 + 1e4 * normal(40), np.abs(0.1 * normal(41)[1:])
    columns = {"MW": mass.round(), "R30": ratio.round(3), "DS": np.where(mass < 4e4, 5, 1)}
    pd.DataFrame({"name": [f"s{n}" for n in range(40)], **columns}).to_csv(path, index=False)


def particles(path):
    places = blob_particles.blobs(arm=np.arange(400) % 2)
    shutil.copy(blob_particles.write(path.parent, places)[0], path)


def volume(arm):
    density = blob_particles.density(blob_particles.blobs(arm))
    return lambda path: mrcfile.write(path, density, voxel_size=6)


def text(content):
    return lambda path: path.write_text(content)


def frames(path):
    with h5py.File(path, "w") as file:
        file["frames"], file["other"] = normal(200, 3), normal(5, 5)


def bme(kind, observed):
    matrix, data, _ = linear()
    rows = enumerate(zip(data + 1, np.full(20, 0.1), strict=True) if observed else matrix.T + 1)
    lines = [f"r{n} " + " ".join(f"{value:.4f}" for value in row) for n, row in rows]
    return text("\n".join([f"# DATA={kind}"] * observed + lines))


def makers(reference):
    """By name, a function that writes the file."""
    made = {
        name: lambda path, source=source: shutil.copy(reference(f"data/{source}"), path)
        for names, source in PUBLIC.items()
        for name in names.split()
    }

    def pool(path):
        start = reference(f"data/{PUBLIC['1aar.pdb start.pdb']}")
        jaxsed.save(jaxsed.ensemble.sample(start, linker="A:73:76", conformers=40), path)

    def constructs(path):
        letters = np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVWY"), (40, 90))
        path.write_text("".join(f">p{n}_{n % 4}\n{''.join(s)}\n" for n, s in enumerate(letters)))

    def raw_frames(path):
        pair = [reference(f"data/{PUBLIC[name]}") for name in ("open.pdb", "closed.pdb")]
        made = jaxsed.save(jaxsed.xfel.simulate(pair, frames=400, format="cxi"), "simulated")
        with h5py.File(shutil.copy(made / "photons.cxi", path), "a") as file:
            detector = file["entry_1/instrument_1/detector_1"]
            detector["data"][:] = 130 * detector["data"][:]

    def equilibrium(path):
        cells(path, *[se.simulate(species=[(30, 0.2), (50, 0.2)], scans=4)] * 2)

    return made | {
        "run42": lambda path: jaxsed.save(in_cell(velocity(), 2), path),
        "archive": lambda path: [cells(path / name, velocity()) for name in ("run41", "run42")],
        "mix": lambda path: jaxsed.save(velocity(), path),
        "RunId1991-all.tar.gz": archive,
        "run7": equilibrium,
        "run9": lambda path: cells(path, *map(mixture, (1, 3, 10))),
        "protein-a-cs": lambda path: jaxsed.save(fitted(), path),
        "protein-b.dat": text("6 0\n7 1\n7.4 1\n8 0\n"),
        **{f"fit-{c}": lambda path, c=c: jaxsed.save(fitted(c), path) for c in (1, 3, 10, 30)},
        "pool": pool,
        "rdcs.tbl": text("chain residue rdc\n" + "".join(f"A {n} {n % 7}\n" for n in range(2, 18))),
        "A.txt": lambda path: np.savetxt(path, linear()[0]),
        "y.txt": lambda path: np.savetxt(path, np.column_stack(linear()[1:])),
        "calc.dat": bme("JCOUPLINGS", False),
        "exp.dat": bme("JCOUPLINGS", True),
        "noe_calc.dat": bme("NOE", False),
        "noe_exp.dat": bme("NOE", True),
        "points.npy": lambda path: np.save(path, normal(200, 3)),
        "run.h5": frames,
        "plate.csv": plate,
        "map.csv": text("Well,Sample\nA1,apo\nA2,apo\nA3,bound\n"),
        "samples.xlsx": sheet,
        "outcomes.csv": sheet,
        "trainval_sequence.fasta": constructs,
        "trainval_label.txt": text("".join(f">p{n}_{n % 4}\n{n // 20}\n" for n in range(40))),
        "run.cxi": raw_frames,
        "open.mrc": volume(0),
        "closed.mrc": volume(1),
        "head.mrc": lambda path: mrcfile.write(path, np.ones((32,) * 3, "f4"), voxel_size=6),
        "Refine3D/job012/run_data.star": particles,
    }


VARIABLES = {
    "jaxsed": lambda: jaxsed,
    "numpy": lambda: np,
    "scans": velocity,
    "mixture": velocity,
    "earlier_fit": fitted,
    "fit": lambda: sv.fit(velocity(), model="size-shape", s_points=30, ff0_points=5),
    "runs": lambda: [mixture(c) for c in (1, 3, 10, 30)],
    **{f"scans_{c}": lambda c=c: mixture(c) for c in (1, 3, 10)},
    **{name: lambda n=n: linear()[n] for n, name in enumerate(("matrix", "data", "errors"))},
    "volume": lambda: blob_particles.density(blob_particles.blobs()),
    "poses": lambda: np.eye(3)[None],
    "shifts": lambda: np.zeros((1, 2)),
}
