"""Small analyses whose answers must not depend on the device, or on how many there are.

python tests/answers.py OUT.npz [CASE ...]

The test of sharding compares four simulated devices with one, and benchmarks/gpu_node.py compares
a GPU with the CPU.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
from data.write import RESIDUES, helix, table

import jaxsed


def lamm():
    run = {"rpm": 50_000, "meniscus_cm": 6.0, "bottom_cm": 7.2, "ramp_s": 150.0}
    run |= {"times_s": np.linspace(100, 9000, 7), "radii_cm": np.linspace(6.0, 7.15, 40)}
    s, d = np.array([0.5, 4.3, -9.0, 40.0]), np.array([2e-6, 6e-7, 3e-7, 1e-7])
    profiles, change = jax.jvp(lambda s: jaxsed.kernels.lamm_profiles(s, d, **run), [s], [s])
    return {"profiles": profiles, "derivative": change}


def velocity():
    scans = jaxsed.sv.simulate(species=[(4.3, 0.8), (6.6, 0.15)], ti_noise=0.01, scans=40)
    fit = jaxsed.sv.fit(scans)
    main = max(fit.peak_rows, key=lambda row: row["fraction"])
    return {"rmsd": fit.rmsd, "meniscus": fit.meniscus_cm, "ff0": fit.ff0, "s": main["s"]}


def equilibrium():
    fit = jaxsed.se.fit(jaxsed.se.simulate(ideal=True))
    return {"rmsd": fit.rmsd, "mass": fit.weight_average_kda}


def embedding():
    """A strip that is longer than it is wide has no equal eigenvalues, so its modes are unique."""
    rng = np.random.default_rng(0)
    sheet = rng.random((1501, 2)) * [3.3, 1]
    found = jaxsed.manifold.nearest_neighbors(sheet @ rng.normal(size=(2, 12)), 10, recall=1)
    fit = jaxsed.manifold.diffusion_map(found, n_components=3)
    return {
        "distances": found.distances,
        "gaps": 1 - fit.eigenvalues,
        "coordinates": np.abs(fit.coordinates),
    }


def pool():
    """Nineteen conformers, which no number of devices divides."""
    rng, lines = np.random.default_rng(0), []
    for model in range(19):
        lines.append(f"MODEL     {model + 1:4}")
        for line in helix().splitlines():
            xyz = np.array(line[30:54].split(), float) * [1, 1, 1 + model / 90]
            moved = "{:8.3f}{:8.3f}{:8.3f}".format(*xyz + rng.normal(0, 0.03, 3))
            lines.append(line[:30] + moved + line[54:])
        lines.append("ENDMDL")
    Path("pool.pdb").write_text("\n".join(lines) + "\n")
    rdcs = table("couplings.txt", [(n, round(9 * np.sin(n), 2), 1.0) for n in RESIDUES])
    predicted = jaxsed.ensemble.predict("pool.pdb", rdc=rdcs, rdc_sign="keep")
    q = np.linspace(0.02, 0.5, 25)
    return {"rdc": predicted.matrix, "saxs": jaxsed.saxs.profiles("pool.pdb", q, c2=1.0)}


def _planted():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(24, 700))
    data = matrix[:, [5, 311]] @ [0.6, 0.4] + rng.normal(0, 0.01, 24)
    return matrix, data, np.full(24, 0.01)


def selection():
    fit = jaxsed.ensemble.select(*_planted(), max_size=2, beam=600)
    return {
        "columns": np.concatenate([sorted(row["columns"]) for row in fit.best]),
        "chi2": [row["chi2"] for row in fit.best],
    }


def reweighting():
    fit = jaxsed.ensemble.reweight(*_planted(), theta=1000)
    return {"weights": fit.weights, "chi2": fit.chi2_after}


#: Each case, and the difference allowed as a share of an answer's largest value. Rounding can
#: tip a velocity fit's choice of radii.
CASES = {
    "lamm": (lamm, 1e-7),
    "velocity": (velocity, 1e-3),
    "equilibrium": (equilibrium, 1e-4),
    "embedding": (embedding, 1e-3),
    "pool": (pool, 1e-4),
    "selection": (selection, 1e-8),
    "reweighting": (reweighting, 1e-6),
}


def compute(cases):
    found = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for case in cases:
            try:
                found |= {f"{case} {name}": np.array(v) for name, v in CASES[case][0]().items()}
            except ModuleNotFoundError as error:
                print(f"{case} is left out, for want of {error.name}", file=sys.stderr)
    return found


def differences(found, expected):
    """For each answer: its largest difference as a share of its largest value, and the limit."""
    assert sorted(found) == sorted(expected)
    return {
        name: (np.abs(found[name] - own).max() / np.abs(own).max(), CASES[name.split()[0]][1])
        for name, own in expected.items()
    }


if __name__ == "__main__":
    np.savez(sys.argv[1], **compute(sys.argv[2:] or CASES))
