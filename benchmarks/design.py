"""Does a designed run beat a conventional one as forecast? python benchmarks/design.py [sv] [se]

Each run is simulated with fresh noise and the artefacts of real scans, and analysed by the
product's own fit, which knows nothing of the forecast.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from timing import timed

from jaxsed import se, sv

MIXTURE = [(4.3, 0.8), (6.6, 0.016)]


def dimer_fractions(simulation: dict[str, Any], seeds: range) -> list[float]:
    def scans(seed: int) -> sv.Scans:
        return sv.simulate(**simulation, ti_noise=0.01, seed=seed)

    model = {"model": "discrete", "species": [4.3, 6.6], "noise": "ti", "resamples": 0}
    # One hands-off fit chooses the radii, which spares the others their survey.
    first = sv.fit(scans(seeds[0]), **model)
    quick = {"fit_range": first.fit_range_cm, "s_range": (4.3, 6.6), "s_points": 3}
    return [sv.fit(scans(seed), **model, **quick).peak_rows[-1]["fraction"] for seed in seeds]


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
    options = parser.parse_args()
    if "sv" in options.kinds:
        compare(lambda: sv.design(species=MIXTURE), dimer_fractions, options.runs)
    if "se" in options.kinds:
        compare(lambda: se.design(species=[(50, 0.4)]), masses, options.runs)


if __name__ == "__main__":
    main()
