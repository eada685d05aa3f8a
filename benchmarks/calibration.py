"""How often error bars, detection limits and prior_conflict are right, on simulated runs.

python benchmarks/calibration.py [coverage] [conflict] [detection] [--runs N]
"""

import argparse
from collections import Counter

import numpy as np

from jaxsed import sv
from jaxsed._core.devices import prepare_jax

#: The species (s, signal, f/f0), and the rest of the run. Every fit is hands-off.
DIMERS = {
    "albumin": ([(4.3, 0.98, 1.3), (6.6, 0.02, 1.3)], {}),
    "antibody, systematic noise": (
        [(6.5, 0.98, 1.55), (9.5, 0.02, 1.55)],
        {"rpm": 40_000, "scans": 50, "ti_noise": 0.02, "ri_noise": 0.01},
    ),
}
PAIR, SINGLE = [(7.0, 0.5, 1.45), (7.5, 0.5, 1.45)], [(7.5, 1.0, 1.45)]
PRIORS = {
    "Fig. 3B, impostor: delta": (PAIR, "delta"),
    "Fig. 3B, impostor: one Gaussian": (PAIR, sv.GaussianPrior(7.25, 0.1)),
    "Fig. 3C, impostor: either side": (SINGLE, sv.GaussianPrior([7.25, 7.75], 0.1)),
    "Fig. 3C, impostor: one too many": (SINGLE, sv.GaussianPrior([7.0, 7.5], 0.1)),
    "Fig. 3B, correct": (PAIR, sv.GaussianPrior([7.0, 7.5], 0.1)),
    "Fig. 3C, correct: delta": (SINGLE, "delta"),
    "Fig. 3C, correct: Gaussian": (SINGLE, sv.GaussianPrior(7.5, 0.1)),
}


def coverage(runs: int) -> None:
    """A species whose peak is missing counts as not covered."""
    for name, (species, run) in DIMERS.items():
        covered, widths = Counter(), {}
        for seed in range(runs):
            peaks = sv.fit(sv.simulate(species=species, seed=seed, **run)).peak_rows
            for kind, (s, fraction, _) in zip(("main", "dimer"), species, strict=True):
                peak = min(peaks, key=lambda row: abs(row["s"] - s))
                for key, truth in (("s", s), ("fraction", fraction)):
                    low, high = peak[f"{key}_ci_low"], peak[f"{key}_ci_high"]
                    covered[kind, key] += low <= truth <= high
                    widths.setdefault((kind, key), []).append(high - low)
        for (kind, key), count in covered.items():
            width = np.median(widths[kind, key])
            print(f"{name}: {kind} {key}: {count} of {runs}, width {width:.2g}", flush=True)


def conflict(runs: int) -> None:
    for name, (species, prior) in PRIORS.items():
        scans = (sv.simulate(species=species, meniscus=6.2, seed=seed) for seed in range(runs))
        count = sum(sv.fit(run, prior=prior, resamples=0).prior_conflict for run in scans)
        print(f"{name}: conflict in {count} of {runs}", flush=True)


def detection(runs: int) -> None:
    """Samples without a dimer, then with as much as the first ones gave for a limit."""

    def rows(fraction: float, seeds: range) -> list[dict]:
        species = [(7.0, 1 - fraction), (10.5, fraction)]
        scans = (sv.simulate(species=species, seed=seed) for seed in seeds)
        return [sv.fit(run, integrate=["9:13"]).range_rows[0] for run in scans]

    blank = rows(0, range(runs))
    limit = float(np.median([row["detection_limit"] for row in blank]))
    for name, found in (("none", blank), (f"{limit:.3%}", rows(limit, range(runs, 2 * runs)))):
        print(f"dimer {name}: detected in {sum(row['detected'] for row in found)} of {runs}")


def main() -> None:
    studies = {
        "coverage": (coverage, 200),
        "conflict": (conflict, 20),
        "detection": (detection, 50),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    prepare_jax()
    for study, runs in map(studies.__getitem__, arguments.studies):
        study(arguments.runs or runs)


if __name__ == "__main__":
    main()
