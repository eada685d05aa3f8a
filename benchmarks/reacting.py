"""Speed and accuracy of the reacting Lamm kernel: python benchmarks/reacting.py [--survey N]

Each case has 60 scans of 1,001 radii in a 10 mm column. The kernel and the SciPy solver each get
their cheapest grid and tolerance that keep the error below 1e-4 of the loading.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import reacting_baseline as baseline
from numpy.typing import ArrayLike, NDArray
from timing import median, timed, warm

from jaxsed.kernels import molar_mass_kda, reacting_cells, reacting_profiles, water

type Case = dict[str, Any]
TARGET = 1e-4
LADDER = [round(64 * 2 ** (step / 4)) for step in range(25)]


def case(
    s: ArrayLike, kda: ArrayLike, loading: ArrayLike, kd: float, koff: float, rpm: float = 5e4
) -> Case:
    s, ramp = np.asarray(s, float), rpm / 280
    crossing = np.log(7.2 / 6.2) / (1e-13 * s.min() * (rpm * np.pi / 30) ** 2)
    return {
        "s_svedberg": s,
        "d_cm2_s": molar_mass_kda(s, 1.0, vbar=0.73, solvent=water(20.0)) / np.asarray(kda),
        "loading_um": np.asarray(loading, float),
        "kd_um": kd,
        "koff_per_s": koff,
        "rpm": rpm,
        "meniscus_cm": 6.2,
        "bottom_cm": 7.2,
        "ramp_s": ramp,
        "times_s": ramp + crossing * np.arange(1, 61) / 60,
        "radii_cm": np.linspace(6.2, 7.2, 1001),
    }


CASES = {
    "A + B, instantaneous": case([2.5, 3.5, 5], [25, 40, 65], [3, 3], 3, np.inf),
    "A + B, k_off 1e-3/s": case([2.5, 3.5, 5], [25, 40, 65], [10, 10], 3, 1e-3),
    "dimer, instantaneous": case([5, 8], [100, 200], [5], 2, np.inf),
    "dimer, k_off 1e-3/s": case([5, 8], [100, 200], [5], 2, 1e-3),
    "40 + 660 kDa, instantaneous": case([3.5, 19, 20.5], [40, 660, 700], [5, 2], 1, np.inf),
}


def errors(found: ArrayLike, exact: NDArray, run: Case) -> tuple[float, float]:
    """Of the largest loading; and within 0.1 cm of the bottom, of the concentration if larger."""
    error, loading = np.abs(np.asarray(found) - exact), run["loading_um"].max()
    near = run["radii_cm"] > run["bottom_cm"] - 0.1
    relative = error / np.maximum(loading, exact.max(axis=0))
    return error[..., ~near].max() / loading, relative[..., near].max()


def needed_cells(run: Case) -> int:
    names = ("s_svedberg", "d_cm2_s", "rpm", "meniscus_cm", "bottom_cm")
    return reacting_cells(**{name: run[name] for name in names})


def compare(name: str, run: Case) -> None:
    exact = baseline.converged_profiles(**run, cells=3 * needed_cells(run))

    def coarsest(solver: Callable[..., Any], ladder: Iterable[int]) -> partial | None:
        calls = (partial(solver, **run, cells=cells) for cells in ladder)
        return next((call for call in calls if errors(call(), exact, run)[0] < TARGET), None)

    ours = coarsest(reacting_profiles, LADDER)
    peers = [
        coarsest(partial(baseline.profiles, tolerance=tolerance), LADDER[8:])
        for tolerance in (1e-4, 3e-5, 1e-5, 1e-6)
    ]
    assert ours is not None
    peer = min(filter(None, peers), key=lambda call: warm(call, 3).cpu)
    rounds = [(timed(ours)[1], timed(peer)[1]) for _ in range(9)]
    own, other = (median(times) for times in zip(*rounds, strict=True))
    print(name)
    for label, call, seconds in (("jaxsed", ours, own), ("SciPy ", peer, other)):
        error = errors(call(), exact, run)[0]
        print(f"  {label}  {call.keywords['cells']:4} cells, error {error:.1e}, {seconds}")
    print(f"  ratio   {other.cpu / own.cpu:.1f} CPU, {other.wall / own.wall:.1f} wall", flush=True)


def random_case(rng: np.random.Generator) -> Case:
    def between(low: float, high: float, size: int) -> NDArray:
        return np.exp(rng.uniform(np.log(low), np.log(high), size))

    count = rng.integers(1, 3)
    kda = between(5, 500, count)
    kda = np.append(kda, kda[0] + kda[-1])
    s = 0.35 * kda ** (2 / 3) / between(1.15, 1.8, count + 1)
    koff = np.inf if rng.random() < 0.4 else between(1e-6, 1, 1)[0]
    loading, kd = between(1, 30, count), between(0.001, 100, 1)[0]
    return case(s, kda, loading, kd, koff, rpm=rng.uniform(1e4, 6e4))


def survey(count: int) -> None:
    """The error over random systems of 5 to 500 kDa components, at two numbers of cells."""
    rng, found = np.random.default_rng(0), []
    for _ in range(count):
        run = random_case(rng)
        exact = baseline.converged_profiles(**run, cells=3 * needed_cells(run))
        solutions = reacting_profiles(**run), reacting_profiles(**run, cells=needed_cells(run))
        found.append([errors(solution, exact, run) for solution in solutions])
    for name, own in zip(("default", "reacting_cells"), np.swapaxes(found, 0, 1), strict=True):
        for place, values in zip(("column", "bottom"), own.T, strict=True):
            print(f"{name}, {place}: median {np.median(values):.1e}, worst {values.max():.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--survey", type=int, metavar="N", help="errors of N random systems")
    if count := parser.parse_args().survey:
        return survey(count)
    for name, run in CASES.items():
        compare(name, run)


if __name__ == "__main__":
    main()
