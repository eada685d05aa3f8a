"""An input of any size for each verb, with a check of the answer where the truth is known.

Each function takes a scale, where 1 is the usual size, and writes its files to the current folder.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gemmi
import numpy as np
from assays import simulated_plate
from ensemble import two_domains
from manifold import explained, rotations
from numpy.typing import NDArray
from planted import planted
from ribosome import PIXEL_A, ribosome, second_state
from scipy.spatial.distance import pdist
from timing import public_data

import jaxsed
from jaxsed.io.tables import data_frame

type Check = Callable[[Any], str]  # of the loaded result


class Work(NamedTuple):
    size: str
    inputs: tuple[str | Path, ...]
    options: dict[str, Any]
    check: Check | None = None


def _near(name: str, truth: float, get: Callable[[Any], float] | None = None) -> Check:
    return lambda result: (
        f"{name} {(get(result) if get else getattr(result, name)):.4g} ({truth:g})"
    )


def _table(name: str, /, **columns: Any) -> str:
    data_frame(columns).to_csv(name, index=False, float_format="%.6g")
    return name


def _noise(count: int, size: float) -> NDArray:
    return np.random.default_rng(count).normal(0, size, count)


def sv_simulate(scale: float) -> Work:
    scans, step = max(round(90 * scale), 25), 0.001 / min(scale, 1) ** 0.5
    options = {"species": ["3.1,0.5", "7.4,0.3"], "scans": scans, "rpm": 45_000, "ti_noise": 0.01}
    return Work(f"{scans} scans of {1.1 / step:,.0f} radii", (), options | {"radial_step": step})


def sv_fit(scale: float) -> Work:
    made = sv_simulate(scale)
    jaxsed.save(jaxsed.sv.simulate(**made.options), "scans")
    return Work(made.size, ("scans",), {}, _near("s", 4.71, lambda fit: fit.overall["s"]))


def se_simulate(scale: float) -> Work:
    options = {"species": ["83,0.35"], "scans": (scans := max(round(10 * scale), 4))}
    return Work(f"{scans} scans at each speed", (), options)


def se_fit(scale: float) -> Work:
    made = se_simulate(scale)
    jaxsed.save(jaxsed.se.simulate(**made.options), "scans")
    return Work(made.size, ("scans",), {}, _near("weight_average_kda", 83))


def sv_isotherm(scale: float) -> Work:
    total = np.geomspace(0.1, 50, count := max(round(12 * scale), 5))
    monomer = (np.sqrt(1 + 8 * total / 3) - 1) * 3 / 4 / total
    table = _table("series.csv", c=total, sw=6.4 - 2.4 * monomer + _noise(count, 0.01))
    return Work(f"{count} samples", (table,), {"s_a": 4}, _near("kd_um", 3))


def sv_reaction(scale: float) -> Work:
    loadings, scans = [0.5, 2, 8], max(round(40 * scale), 15)
    system = {"reacting_s": (4, 6.4), "mass_kda": 60, "kd_um": 3, "optics": "interference"}
    for seed, loading in enumerate(loadings):
        run = jaxsed.sv.simulate(**system, loading_um=loading, scans=scans, seed=seed)
        jaxsed.save(run, f"run{seed}")
    table = _table("series.csv", c=loadings, scans=["run0", "run1", "run2"])
    return Work(f"3 x {scans} scans", (table,), {}, _near("kd_um", 3))


def sv_design(scale: float) -> Work:
    options = {"species": ["5.2,0.8", "7.9,0.02"], "scans": (scans := round(100 * scale))}
    return Work(f"{scans} scans", (), options)


def se_design(scale: float) -> Work:
    options = {"species": ["60,0.4", "120,0.05"], "radial_step": (step := 0.002 / scale**0.6)}
    return Work(f"steps of {1e4 * step:.0f} µm", (), options)


def _protein(scale: float) -> tuple[str, NDArray, NDArray, NDArray]:
    """Ubiquitins on a lattice, as one chain. Also the residues, N and H of its amides."""
    unit = gemmi.read_structure(str(public_data("rdc-ubq/ubq-1D3Z-model-1.pdb", "ensemble")))
    chain, side = gemmi.Chain("A"), int(np.ceil((copies := max(round(4 * scale), 1)) ** (1 / 3)))
    for copy in range(copies):
        shift = gemmi.Position(*32.0 * np.array(np.unravel_index(copy, (side,) * 3)))
        for residue in unit[0][0]:
            own = chain.add_residue(residue)
            own.seqid.num += 100 * copy
            for atom in own:
                atom.pos += shift
    amides = [residue for residue in chain if "H" in residue]
    xyz = [np.array([own[name][0].pos.tolist() for own in amides]) for name in "NH"]
    numbers = np.array([own.seqid.num for own in amides])
    del unit[0][0]
    unit[0].add_chain(chain)
    unit.write_minimal_pdb("protein.pdb")
    return f"{chain.count_atom_sites():,} atoms", numbers, *xyz


def rdc_fit(scale: float) -> Work:
    size, residues, nitrogen, hydrogen = _protein(scale)
    squares = (hydrogen - nitrogen) ** 2
    values = squares @ [-6, -14, 20] / squares.sum(1) + _noise(len(residues), 0.5)
    table = _table("rdcs.csv", residue=residues, rdc=values)
    return Work(size, ("protein.pdb", table), {}, _near("da_hz", 10))


def rdc_predict(scale: float) -> Work:
    return Work(_protein(scale)[0], ("protein.pdb",), {})


def pcs_fit(scale: float) -> Work:
    size, residues, _, hydrogen = _protein(scale)
    squares = (hydrogen - hydrogen.min(0) + 2) ** 2
    values = 30 * 1e4 / (12 * np.pi) * (squares @ [-1, -1, 2]) / squares.sum(1) ** 2.5
    table = _table("shifts.csv", residue=residues, pcs=values + _noise(len(residues), 0.003))
    return Work(size, ("protein.pdb", table), {}, _near("axial", 30))


def pre_predict(scale: float) -> Work:
    return Work(_protein(scale)[0], ("protein.pdb",), {"label": "A:48", "tau_c_ns": 8})


def csp_compare(scale: float) -> Work:
    residues = np.arange(count := round(300 * scale)) + 1
    free = {"N": 120 + _noise(count, 4), "H": 8.2 + _noise(count, 0.5)[::-1]}
    bound = {"N": free["N"], "H": free["H"] + 0.05}
    tables = _table("a.csv", residue=residues, **free), _table("b.csv", residue=residues, **bound)
    return Work(f"{count:,} amides", tables, {})


def saxs_fit(scale: float) -> Work:
    size, _, nitrogen, _ = _protein(scale)
    counts, edges = np.histogram(pdist(nitrogen), 2000)
    q = np.linspace(0.005, 0.3, 500)
    curve = len(nitrogen) + 2 * np.sinc(np.outer(q, edges[1:]) / np.pi) @ counts
    table = _table("curve.csv", q=q, I=curve * (1 + _noise(500, 0.05)), error=0.05 * curve)
    return Work(size, ("protein.pdb", table), {"q_unit": "1/A"})


def ensemble_rank(scale: float) -> Work:
    matrix, data, errors = two_domains(count := round(10_000 * scale), pool=7)
    np.save("matrix.npy", matrix)
    np.savetxt("data.txt", np.column_stack([data, errors]))
    return Work(f"90 x {count:,}", ("matrix.npy", "data.txt"), {})


def ensemble_select(scale: float) -> Work:
    return ensemble_rank(scale)._replace(check=_near("chosen_size", 3))


def ensemble_reweight(scale: float) -> Work:
    return ensemble_rank(scale)._replace(check=_near("chi2_after", 1))


def ensemble_sample(scale: float) -> Work:
    options = {"linker": ["A:73:76"], "conformers": (count := round(2000 * scale)), "seed": 5}
    return Work(f"{count:,} conformers", (public_data("structures/1aar.pdb", "ensemble"),), options)


def ensemble_predict(scale: float) -> Work:
    made = ensemble_sample(scale)
    jaxsed.save(jaxsed.ensemble.sample(*made.inputs, **made.options), "pool")
    curve = public_data("saxs-lysozyme/lyzexp.dat", "ensemble")
    return Work(made.size, ("pool",), {"saxs": [str(curve)]})


def manifold_embed(scale: float) -> Work:
    points, truth = rotations(count := round(60_000 * scale), 48, 0.4)
    np.save("points.npy", points)
    check = _near("R2", 1, lambda result: explained(result.coordinates, truth))
    return Work(f"{count:,} x 48", ("points.npy",), {}, check)


def assay_dsf(scale: float) -> Work:
    truth = simulated_plate(Path("plate.csv"), wells := round(384 * scale), 0.005)

    def error(result: Any) -> float:
        return float(
            np.nanmedian(
                np.abs(np.array([own["tm"] for own in result.summary()["curves"]], float) - truth)
            )
        )

    return Work(f"{wells:,} wells", ("plate.csv",), {}, _near("median error of Tm", 0, error))


def assay_sec(scale: float) -> Work:
    volume = np.linspace(0, 24, count := round(10_000 * scale))
    signal = [40, 300] @ np.exp(-((volume - [[11], [14.2]]) ** 2) / 0.3) + _noise(count, 0.3)
    table = _table("run.csv", **{"Volume (mL)": volume, "UV 280 (mAU)": signal})
    return Work(f"{count:,} points", (table,), {})


def assay_dls(scale: float) -> Work:
    delays, count = np.geomspace(0.5, 1e5, 200), max(round(20 * scale), 1)
    curves = 1 + 0.6 * np.exp(-delays / 20) + _noise(200 * count, 0.002).reshape(count, -1)
    columns = {"Time (us)": delays} | {f"sample {n}": curve for n, curve in enumerate(curves)}
    options = {"wavelength": 633, "angle": 90, "temperature": 20}
    return Work(f"{count} correlograms", (_table("dls.csv", **columns),), options)


def assay_sequence(scale: float) -> Work:
    shape = count, _ = round(500 * scale), 350
    letters = np.random.default_rng(3).choice(list("ACDEFGHIKLMNPQRSTVWY"), shape)
    Path("proteins.fasta").write_text(
        "".join(f">p{n}\n{''.join(s)}\n" for n, s in enumerate(letters))
    )
    return Work(f"{count:,} proteins", ("proteins.fasta",), {})


def crystal(scale: float) -> Work:
    targets = max(round(100 * scale), 20)
    return Work(f"{2 * targets:,} samples", (_table("sheet.csv", **planted(targets, seed=9)),), {})


def cryoem_simulate(scale: float) -> Work:
    import mrcfile

    for name, volume in {"a.mrc": ribosome(), "b.mrc": second_state(ribosome(), 0.38)}.items():
        mrcfile.write(name, volume.astype(np.float32), voxel_size=PIXEL_A)
    options = {"count": (count := round(5000 * scale)), "snr": 0.3, "populations": "0.7,0.3"}
    return Work(f"{count:,} images", ("a.mrc", "b.mrc"), options)


def _particles(scale: float, states: int) -> Work:
    made = cryoem_simulate(scale)
    options = made.options | ({} if states == 2 else {"populations": None})
    jaxsed.cryoem.simulate(list(made.inputs[:states]), **options).save("particles")
    return Work(made.size, ("particles/particles.star",), {})


def _largest(truth: float) -> Check:
    return _near("largest state", truth, lambda result: max(result.populations))


def xfel_simulate(scale: float) -> Work:
    names = (f"adk-mdanalysis/adk_{state}.pdb" for state in ("open", "closed"))
    options = {"frames": (count := round(4000 * scale)), "populations": "0.6,0.4", "seed": 4}
    return Work(f"{count:,} frames", tuple(public_data(n, "snapshots") for n in names), options)


def _photons(scale: float, *given: str) -> Work:
    made = xfel_simulate(scale)
    jaxsed.save(jaxsed.xfel.simulate(list(made.inputs), **made.options), "photons")
    return Work(made.size, ("photons",), dict.fromkeys(given, "photons"))


WORKLOADS: dict[str, Callable[[float], Work]] = {
    "sv fit": sv_fit,
    "sv simulate": sv_simulate,
    "sv isotherm": sv_isotherm,
    "sv reaction": sv_reaction,
    "sv design": sv_design,
    "se fit": se_fit,
    "se simulate": se_simulate,
    "se design": se_design,
    "rdc fit": rdc_fit,
    "rdc predict": rdc_predict,
    "pcs fit": pcs_fit,
    "pre predict": pre_predict,
    "csp compare": csp_compare,
    "saxs fit": saxs_fit,
    "ensemble rank": ensemble_rank,
    "ensemble select": ensemble_select,
    "ensemble reweight": ensemble_reweight,
    "ensemble sample": ensemble_sample,
    "ensemble predict": ensemble_predict,
    "manifold embed": manifold_embed,
    "assay dsf": assay_dsf,
    "assay sec": assay_sec,
    "assay dls": assay_dls,
    "assay sequence": assay_sequence,
    "crystal predict": crystal,
    "crystal train": crystal,
    "cryoem simulate": cryoem_simulate,
    "cryoem sort": lambda scale: _particles(scale, 2)._replace(check=_largest(0.7)),
    "cryoem orient": lambda scale: _particles(scale, 1),
    "cryoem reconstruct": lambda scale: _particles(scale, 1),
    "xfel simulate": xfel_simulate,
    "xfel sort": lambda scale: _photons(scale)._replace(check=_largest(0.6)),
    "xfel orient": lambda scale: _photons(scale, "labels"),
    "xfel reconstruct": lambda scale: _photons(scale, "orientations"),
}
