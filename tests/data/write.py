"""Write a small result of each kind that the current format lacks: python tests/data/write.py

Every input is simulated. Files that exist are never replaced, since they stand for a release.
"""

import os
import tempfile
from pathlib import Path

import numpy as np

import jaxsed
from jaxsed import ensemble, se, sv
from jaxsed.io import store

FOLDER = Path(__file__).resolve().parent / f"format-{store.FORMAT_VERSION}"
#: Radius (A), angle (degrees) and height (A) of each atom of a residue in an alpha helix.
HELIX = {
    "N": (1.56, -26.8, -0.87),
    "CA": (2.28, 0, 0),
    "C": (1.68, 26.8, 1.07),
    "O": (1.92, 20.6, 2.27),
    "CB": (3.3, 17.9, -0.85),
}
RESIDUES = range(2, 15)


def helix() -> str:
    lines = []
    for residue in range(1, 15):
        for name, (radius, angle, height) in HELIX.items():
            turn = np.radians(100 * residue + angle)
            x, y, z = radius * np.cos(turn), radius * np.sin(turn), 1.5 * residue + height
            start = f"ATOM  {len(lines) + 1:5}  {name:<3} ALA A{residue:4}    "
            lines.append(f"{start}{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           {name[0]}\n")
    return "".join(lines)


def table(name, rows):
    Path(name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return name


def results():
    coarse = {"radial_step": 0.02, "ideal": True}
    column = {"meniscus": 6.1, "bottom": 7.2, "fit_range": (6.12, 7.1), "noise": "none"}
    yield sv.fit(
        sv.simulate(scans=6, **coarse), s_range=(2, 9), s_points=16, prior="delta", **column
    )
    yield sv.isotherm({"c (uM)": [0.2, 1, 3, 10, 30], "sw": [5.4, 6.15, 6.7, 7.2, 7.5]}, s_a=5)
    yield se.fit(se.simulate(scans=1, radial_step=0.005, ideal=True), mass_points=16)

    structure = Path("helix.pdb")
    structure.write_text(helix())
    pool = ensemble.sample(structure, linker="7:8", conformers=4)
    yield pool
    couplings = jaxsed.rdc.steric_matrix(pool.pool(), [("A", n) for n in RESIDUES])[:, 0].round(2)
    rdcs = table("couplings.txt", [(n, d, 1.0) for n, d in zip(RESIDUES, couplings, strict=True)])
    yield jaxsed.rdc.fit(structure, rdcs)
    yield jaxsed.rdc.predict(structure)
    shifts = [(n, "H", round(np.cos(1.745 * n) / n + 3 / n, 3), 0.01) for n in RESIDUES]
    yield jaxsed.pcs.fit(structure, table("shifts.npc", shifts))
    yield jaxsed.pre.predict(structure, label=2, tau_c_ns=2, field_mhz=600, r2=10)
    peaks = [[(f"A{n}N-H", 110 + n, 8 + change * n) for n in RESIDUES] for change in (0, 0.01)]
    yield jaxsed.csp.compare(table("free.list", peaks[0]), table("bound.list", peaks[1]))
    q = np.linspace(0.02, 0.5, 25)
    curve = jaxsed.saxs.profiles(structure, q)[:, 0]
    yield jaxsed.saxs.fit(structure, table("curve.dat", np.column_stack([q, curve, curve / 50])))
    predicted = ensemble.predict(pool, rdc=rdcs, rdc_sign="keep")
    yield predicted
    yield ensemble.rank(predicted)
    yield ensemble.select(predicted, pool=pool)
    yield ensemble.reweight(predicted, theta=1)


def experiments():
    run = {"rpm_range": (50_000, 50_000), "column_range": (1.2, 1.2), "hours_range": (3, 4)}
    yield sv.design(species=[(4.3, 0.8), (6.6, 0.02)], **run)
    yield se.design(species=[(50, 0.4)], speeds=2)
    dimer = {"reacting_s": (5, 8), "kd_um": 2, "scans": 8, "radial_step": 0.02, "ideal": True}
    series = [sv.simulate(**dimer, loading_um=c, seed=c) for c in (2, 8)]
    yield sv.reaction(series, loading_um=[2, 8], s_a=5)


def crystallization():
    chain = "MAHHHHHH" + "GSEPKSQPSE" * 2 + "LIVEAWKRFG" * 3
    yield jaxsed.assays.sequence({"construct": chain}, per_residue=True)
    yield jaxsed.crystal.predict({"name": ["a", "b"], "MW": [25, 50], "R30": [0.05, None]})
    rows = [{"target": n // 2, "MW": 20 + 2 * n, "R30": n % 3 / 10} for n in range(16)]
    yield jaxsed.crystal.train([row | {"DS": 5 * (row["MW"] < 36)} for row in rows], folds=3)


def instruments():
    t, volume, delays = np.arange(25.0, 75), np.arange(8, 18, 0.1), np.geomspace(1, 1e5, 40)
    melts = [(each, *1 / (1 + np.exp((np.array([50, 52]) - each) / 2))) for each in t]
    yield jaxsed.assays.dsf(table("melts.txt", [("Temperature", "A1", "A2"), *melts]))
    trace = 90 * np.exp(-3 * (volume - 14) ** 2) + 20 * np.exp(-3 * (volume - 12) ** 2)
    yield jaxsed.assays.sec(table("run.txt", [("ml", "mAU"), *zip(volume, trace, strict=True)]))
    rows = [("Delay(us)", "protein"), *zip(delays, 1 + np.exp(-delays / 40), strict=True)]
    yield jaxsed.assays.dls(table("correlogram.txt", rows), wavelength=830, angle=90)


def embeddings():
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 60)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.05, (60, 2))
    yield jaxsed.manifold.diffusion_map(np.vstack([ring, ring[:30] + 9]), n_components=3)
    yield jaxsed.manifold.isomap(ring, n_components=2)
    yield jaxsed.manifold.gtm(ring, latent="circle", nodes=24)


def diffraction():
    Path("rod.pdb").write_text(helix())
    made = jaxsed.xfel.simulate("rod.pdb", frames=120, shape=13, distance=9, beamstop=1)
    yield made
    yield jaxsed.xfel.sort(made)
    yield jaxsed.xfel.orient(made, states=1)
    yield jaxsed.xfel.reconstruct(made, orientations=made, starts=4)


def batches():
    volume = np.arange(8, 18, 0.1)
    for n, centre in enumerate([14, 14.1, 13.9, 14, 14.05, 11]):
        trace = 90 * np.exp(-3 * (volume - centre) ** 2)
        table(f"column{n}.txt", [("ml", "mAU"), *zip(volume, trace, strict=True)])
    job = {"command": "assay sec", "inputs": ["column*.txt"]}
    yield jaxsed.batch.run([job], "jobs", workers=0, no_reports=True)


def particles():
    axis, random = np.arange(16) - 8, np.random.default_rng(0)
    bells = np.exp(-((random.uniform(-3.5, 3.5, (3, 8, 1)) - axis) ** 2) / 2)
    states = [np.einsum("az,ay,ax->zyx", *bells[:, first:]) for first in (0, 1)]
    star = jaxsed.cryoem.simulate(states, count=300, snr=5, pixel_size=8).save("particles")
    yield jaxsed.cryoem.reconstruct(star, box=12)
    yield jaxsed.cryoem.sort(star, box=12)
    yield jaxsed.cryoem.orient(star, box=12, samples=4000)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for result in (
            *results(),
            *batches(),
            *diffraction(),
            *particles(),
            *embeddings(),
            *instruments(),
            *crystallization(),
            *experiments(),
        ):
            file = FOLDER / f"{result.kind.replace(' ', '-')}.h5"
            if not file.exists():
                file.write_bytes((jaxsed.save(result, file.stem) / store.FILE_NAME).read_bytes())
        os.chdir(FOLDER)
