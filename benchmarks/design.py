"""Does a designed run beat a conventional one as forecast? python benchmarks/design.py [sv] [se]

Each run is simulated with fresh noise and the artefacts of real scans, and analysed by the
product's own fit, which knows nothing of the forecast. --plain is quicker.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.optimize import least_squares
from timing import timed

from jaxsed import kernels, se, sv
from jaxsed.auc.noise import Offsets
from jaxsed.auc.points import Points

MIXTURE = [(4.3, 0.8), (6.6, 0.016)]


def dimer_fractions(simulation: dict[str, Any], seeds: range) -> list[float]:
    def scans(seed: int) -> sv.Scans:
        return sv.simulate(**simulation, ti_noise=0.01, seed=seed)

    # The fits start away from the truth, or stopping early would flatter them.
    model = {"model": "discrete", "species": [4.25, 6.8], "noise": "ti", "resamples": 0}
    # One hands-off fit chooses the radii, which spares the others their survey.
    first = sv.fit(scans(seeds[0]), **model)
    quick = {"fit_range": first.fit_range_cm, "s_range": (4.3, 6.6), "s_points": 3}
    return [sv.fit(scans(seed), **model, **quick).peak_rows[-1]["fraction"] for seed in seeds]


def plain_fraction(scans: sv.Scans, meniscus: float) -> float:
    """By SciPy's least squares, in each s and f/f0 and the meniscus."""
    lattice = np.round(np.arange(meniscus + 0.02, 7.1505, 0.001), 3)
    points = Points.of(scans).within(lattice[0], lattice[-1])
    place, offsets = np.searchsorted(lattice, points.radius - 1e-6), Offsets(points, ("ti",))
    data = offsets.remove(points.signal)
    run = {"rpm": scans.rpm, "ramp_s": scans.rpm / 280, "bottom_cm": 7.2, "times_s": scans.seconds}

    def solved(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d = kernels.diffusion_cm2_s(x[:2], x[2:4], vbar=0.73, solvent=kernels.water(20))
        c = np.asarray(kernels.lamm_profiles(x[:2], d, meniscus_cm=x[4], radii_cm=lattice, **run))
        basis = np.array([offsets.remove(own[points.scan, place]) for own in c])
        signals = np.linalg.solve(basis @ basis.T, basis @ data)
        return signals @ basis - data, signals

    start = [4.25, 6.8, 1.35, 1.35, meniscus + 0.001]
    best = least_squares(lambda x: solved(x)[0], start, x_scale="jac", ftol=1e-6, diff_step=1e-6)
    signals = solved(best.x)[1]
    return signals[1] / signals.sum()


def plain_fractions(simulation: dict[str, Any], seeds: range) -> list[float]:
    runs = (sv.simulate(**simulation, ti_noise=0.01, seed=seed) for seed in seeds)
    return [plain_fraction(scans, simulation["meniscus"]) for scans in runs]


def masses(simulation: dict[str, Any], seeds: range) -> list[float]:
    runs = (se.simulate(**simulation, seed=seed) for seed in seeds)
    return [se.fit(scans, model="single").weight_average_kda for scans in runs]


def compare(design: Callable[[], Any], measure: Callable[..., list[float]], runs: int) -> None:
    found, first = timed(design)
    print(f"{found}\n  first {first}\n  later {timed(design)[1]}\n  truth {found.value:.5g}")
    spreads = []
    for k, (name, run) in enumerate({"designed": vars(found), "usual": found.conventional}.items()):
        values = np.array(measure(run["simulation"], range(k * runs, (k + 1) * runs)))
        spreads.append(values.std(ddof=1))
        print(
            f"  {name:<9} {run['rpm']} rpm, {run['column_cm']} cm, {run['hours']} h: mean "
            f"{values.mean():.5g}, sd {spreads[-1]:.3g}, forecast {run['error']:.3g}",
            flush=True,
        )
    gain, spread = spreads[1] / spreads[0], stats.f.ppf(0.975, runs - 1, runs - 1) ** 0.5
    print(f"  gain {gain:.2f} (95%: {gain / spread:.2f} to {gain * spread:.2f})", end="")
    print(f", forecast {found.gain:.2f}, from {runs} runs of each", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["sv", "se"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--plain", action="store_true", help="fit velocity runs with SciPy")
    options = parser.parse_args()
    if "sv" in options.kinds:
        measure = plain_fractions if options.plain else dimer_fractions
        compare(lambda: sv.design(species=MIXTURE), measure, options.runs)
    if "se" in options.kinds:
        compare(lambda: se.design(species=[(50, 0.4)]), masses, options.runs)


if __name__ == "__main__":
    main()
