"""Regenerate the figures of the paper on priors, and set its numbers beside ours.

python benchmarks/paper.py [-o DIR] [--seeds N] [STUDY ...]
"""

import argparse
from pathlib import Path

import numpy as np
import paper_figures
import paper_studies
from paper_studies import Fits

from jaxsed._core.devices import prepare_jax

FIGURES = {
    "equilibrium": 1,
    "similar_proteins": 2,
    "impostors": 3,
    "size_and_shape": 4,
    "trace_dimer": 5,
    "slow_complex": 6,
    "fast_complex": 7,
    "fast_dimer": 8,
}


def _third_species(fits: Fits) -> dict[str, float]:
    found = {}
    for name, fit in fits.items():
        mass, c = fit.grid[fit.grid > 60], fit.c[fit.grid > 60]
        found[f"{name}: summit above 60 kDa"] = mass[np.argmax(c)]
        found[f"{name}: mean above 60 kDa"] = np.trapezoid(mass * c, mass) / np.trapezoid(c, mass)
    return found


def _halves(fits: Fits) -> dict[str, float]:
    """Each species is half of a signal of 1."""
    found = {}
    for name, fit in fits.items():
        slow, fast = 100 * fit.ranges.signal
        error = max(abs(slow - 50), abs(fast - 50))
        found |= {f"{name}: 7 S, %": slow, f"{name}: 7.5 S, %": fast, f"{name}: error, %": error}
    return found


def _dimer(fits: Fits) -> dict[str, float]:
    return {
        f"{name}: {row['s_low']:g} to {row['s_high']:g} S, %": 100 * row["signal"]
        for name in ("flat", "prior")
        for row in fits[name].range_rows
    }


MEASURES = {
    "equilibrium": _third_species,
    "size_and_shape": _halves,
    "trace_dimer": _dimer,
    "two_shapes": _halves,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(FIGURES | MEASURES))
    parser.add_argument("-o", "--output", type=Path, default=Path("paper-figures"))
    parser.add_argument("--seeds", type=int, default=1, help="for the numbers; the manual has 20")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    prepare_jax()
    for name in arguments.studies:
        study = getattr(paper_studies, name)
        first = study(0)
        if name in FIGURES:
            path = arguments.output / f"figure-{FIGURES[name]}.png"
            getattr(paper_figures, name)(first).savefig(path, dpi=150)
            print(path, flush=True)
        if measure := MEASURES.get(name):
            rows = [measure(first), *(measure(study(seed)) for seed in range(1, arguments.seeds))]
            for key in rows[0]:
                low, median, high = np.quantile([row[key] for row in rows], [0.25, 0.5, 0.75])
                print(
                    f"  {name}, {key}: {median:.3g} (quartiles {low:.3g}, {high:.3g})", flush=True
                )


if __name__ == "__main__":
    main()
