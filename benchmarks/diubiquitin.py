"""The study of sparse ensemble selection on K48 di-ubiquitin, from one structure to its figures.

python benchmarks/diubiquitin.py [-o DIR] [--conformers N] [--trials N] [--beams K ...]

The paper's measured couplings are not available, so all data here are simulated from the pool.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from genetic import evolve
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from timing import public_data, timed

import jaxsed
from jaxsed import ensemble
from jaxsed._core.devices import prepare_jax
from jaxsed.io.atoms import Pool

#: Ubiquitin's helix and strands, without prolines: 45 rigid amides.
RIGID = [
    *range(2, 8),
    *range(12, 18),
    *range(21, 36),
    *range(39, 46),
    49,
    50,
    *range(54, 58),
    *range(65, 70),
]
POPULATIONS = [0.6, 0.25, 0.15]


def planted(matrix: NDArray, size: int, rng: np.random.Generator) -> tuple[NDArray, set[int]]:
    columns = rng.choice(matrix.shape[1], size, replace=False)
    weights = rng.uniform(0.1, 1, size)
    return matrix[:, columns] @ weights / weights.sum(), set(columns.tolist())


def information(axes: Axes, rdc: NDArray, saxs: NDArray, q: NDArray) -> None:
    # FoXS's mean error where there is no measurement, with its 3% at most.
    errors = saxs.mean(axis=1) * np.minimum(0.19 * (q + 0.001) + 0.003, 0.03)
    result = ensemble.rank([rdc, saxs], [rdc[:, 0], saxs[:, 0]], [1.0, errors])
    for name, row, style in zip(("RDC", "SAXS"), result.datasets, ("ks-", "ro-"), strict=True):
        print(f"{name}: effective rank {row['effective_rank']}")
        axes.semilogy(
            range(1, 13), np.maximum(row["singular_values"][:12], 1e-4), style, label=name
        )
    axes.axhline(result.threshold, c="0.6", ls="--")
    axes.set(title="Fig. 4A", xlabel="Number", ylabel="Relative singular value")


def recovery(axes: Axes, rdc: NDArray, beams: list[int], trials: int) -> None:
    rng = np.random.default_rng(0)
    cases = [[planted(rdc, size, rng) for _ in range(trials)] for size in range(1, 7)]
    for number, beam in enumerate(beams):
        errors, members = np.zeros((2, 6, trials))
        for size, trial in np.ndindex(errors.shape):
            data, truth = cases[size][trial]
            best = ensemble.select(rdc, data, 1.0, max_size=size + 1, beam=beam).best[-1]
            errors[size, trial] = 100 * best["relative_error"]
            members[size, trial] = set(best["columns"]) == truth
        print(f"K = {beam:,}: worst error, %, for 1 to 6 states:", *errors.max(axis=1).round(3))
        print(f"  members found, of {trials}, for 1 to 3:", *members[:3].sum(axis=1), flush=True)
        places = np.arange(1, 7) + 0.8 * ((number + 0.5) / len(beams) - 0.5)
        spread = {"yerr": errors.std(axis=1), "label": f"K = {beam:,}"}
        axes.bar(places, errors.mean(axis=1), 0.8 / len(beams), **spread)
    axes.set(title="Fig. 4B", xlabel="Planted states", ylabel="Relative error (%)", ylim=(0, None))


def race(axes: Axes, rdc: NDArray, beams: list[int], trials: int) -> None:
    rng = np.random.default_rng(1)
    for size, marker in ((3, "o"), (5, "s")):
        ours, theirs = np.zeros((2, trials, len(beams), 2))
        for trial in range(trials):
            data, _ = planted(rdc, size, rng)
            for k, beam in enumerate(beams):
                result, seconds = timed(
                    partial(ensemble.select, rdc, data, 1.0, max_size=size, beam=beam)
                )
                ours[trial, k] = seconds.cpu, result.best[-1]["relative_error"]
            generations = evolve(rdc, data, size, trial)
            for k, budget in enumerate(np.maximum.accumulate(ours[trial, :, 0])):
                theirs[trial, k] = next(state for state in generations if state[0] >= budget)
        for name, runs, colour in (("Multi-OMP", ours, "C0"), ("genetic", theirs, "C3")):
            seconds, errors = runs.mean(axis=0).T
            shown = np.maximum(100 * errors, 1e-3)
            axes.loglog(seconds, shown, marker=marker, c=colour, label=f"{name}, {size} states")
            pairs = (f"{100 * e:.3f}% in {t:.2f} s" for t, e in zip(seconds, errors, strict=True))
            print(f"{size} states, {name}:", ", ".join(pairs), flush=True)
    axes.set(title="Fig. 4C", xlabel="CPU time (s)", ylabel="Relative error (%), from 0.001")


def with_entropy(rdc: NDArray, pool: Pool, folder: Path) -> None:
    """Three states with 1 Hz of noise, by both methods."""
    rng = np.random.default_rng(2)
    columns = rng.choice(rdc.shape[1], 3, replace=False)
    data = rdc[:, columns] @ POPULATIONS + rng.normal(size=len(rdc))
    print("planted:", *(f"{c} ({w:.0%})" for c, w in zip(columns, POPULATIONS, strict=True)))
    for name, analysis in (("select", ensemble.select), ("reweight", ensemble.reweight)):
        result = analysis(rdc, data, 1.0, pool=pool)
        print(result, "in", jaxsed.save(result, folder / name, overwrite=True))
    print(f"  {result.n_significant} significant states; the largest clusters hold", end=" ")
    print(*(f"{row['share']:.0%}" for row in result.clusters[:4]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("paper-figures"))
    parser.add_argument("--conformers", type=int, default=20_000)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 100, 10_000, 100_000])
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    prepare_jax()
    print("All data are simulated.")
    start = public_data("structures", "ensemble") / "1aar.pdb"
    sampled, seconds = timed(partial(ensemble.sample, start, conformers=arguments.conformers))
    pool, q = sampled.pool(), np.linspace(0, 1, 200)
    print(f"{len(pool):,} conformers: {seconds}", flush=True)
    amides = [(chain, residue) for chain in "AB" for residue in RIGID]
    rdc, seconds = timed(partial(jaxsed.rdc.steric_matrix, pool, amides))
    print(f"RDC matrix {rdc.shape}: {seconds}", flush=True)
    saxs, seconds = timed(partial(jaxsed.saxs.profiles, pool, q))
    print(f"SAXS matrix {saxs.shape}: {seconds}", flush=True)

    figure = Figure(figsize=(14, 4.2), layout="constrained")
    figure.suptitle("K48 di-ubiquitin, simulated data")
    panels = figure.subplots(1, 3)
    information(panels[0], rdc, saxs, q)
    recovery(panels[1], rdc, arguments.beams, arguments.trials)
    race(panels[2], rdc, arguments.beams, arguments.trials)
    for axes in panels:
        axes.legend(frameon=False, fontsize=8)
    figure.savefig(arguments.output / "diubiquitin.png", dpi=150)
    with_entropy(rdc, pool, arguments.output)


if __name__ == "__main__":
    main()
