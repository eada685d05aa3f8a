"""Sorting and orienting on harder sets: python benchmarks/cryoem_cases.py [CASE ...] [--count N]

It needs the public data in JAXSED_REFERENCE_DIR.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ribosome import PIXEL_A, accuracy, moved, ribosome, second_state, template_accuracy
from scipy import stats
from timing import public_data, timed

from jaxsed import cryoem
from jaxsed.manifold import shells
from jaxsed.manifold.poses import align_maps, pose_errors

REAL = {"shift": 2, "astigmatism": 500, "contrast_spread": 0.2}


@cache
def pair(energy: float = 0.13) -> list[NDArray]:
    return [ribosome(), second_state(ribosome(), energy)]


def one() -> list[NDArray]:
    return [ribosome()]


def series() -> list[NDArray]:
    return [moved(ribosome(), degrees, lost=0) for degrees in np.linspace(0, 24, 9)]


def three() -> list[NDArray]:
    return [ribosome(), moved(ribosome(), 12), moved(ribosome(), -12, lost=0)]


def fourfold(states: Callable[[], list[NDArray]]) -> list[NDArray]:
    return [sum(np.rot90(each, n, (1, 2)) for n in range(4)) for each in states()]  # type: ignore


def kinase(*names: str) -> list[Path]:
    return [public_data(f"adk-mdanalysis/adk_{name}.pdb", "snapshots") for name in names]


def sort(folder: Path, states: Callable[[], list], symmetry: str = "C1", **options: Any) -> str:
    truth = cryoem.simulate(states(), **{"snr": 0.06, "pixel_size": PIXEL_A} | options)
    found, seconds = timed(partial(cryoem.sort, truth.save(folder), symmetry=symmetry))
    line = f"{found}, {seconds}"
    if options.get("continuous"):
        order = stats.spearmanr(found.coordinates[:, 0], truth.coordinates).statistic  # type: ignore
        return f"{line}\n  rank correlation {abs(order):.3f}"
    if len(truth.maps) > 1:
        right = accuracy(found.labels, truth.labels)
        line += f"\n  {right:.2%} right; it expected {found.expected_accuracy or np.nan:.2%}"
        line += f"; true templates {template_accuracy(truth, 4000):.2%}"
    return line


def orient(folder: Path, states: Callable[[], list], refine: bool = True, **options: Any) -> str:
    """A Shannon angle is the resolution over the diameter."""
    usual = {"snr": 0.24, "pixel_size": PIXEL_A, "no_poses": True}
    truth = cryoem.simulate(states(), **usual | options)
    found, seconds = timed(partial(cryoem.orient, truth.save(folder), no_refine=not refine))
    errors = pose_errors(found.poses, truth.poses).radians
    line = f"{found}, agreement {found.turn_agreement:.2f}, {seconds}\n"
    line += f"  errors: median {np.median(errors):.3f}, rms {np.mean(errors**2) ** 0.5:.3f} radians"
    if not found.converged:
        return line
    mean = truth.maps.mean(0)
    curve = shells.fourier_shell_correlation(align_maps(found.map, mean).volume, mean)
    reached = shells.resolution(found.frequencies, curve[: len(found.fsc)], 0.5) or np.inf
    return f"{line}; FSC with the truth 0.5 at {reached:.1f} A, of {found.diameter:.0f} A across"


CASES = {
    "equal": partial(sort, states=pair),
    "faint": partial(sort, states=partial(pair, 0.03)),
    "unequal": partial(sort, states=pair, populations=(0.8, 0.2)),
    "rare": partial(sort, states=pair, populations=(0.95, 0.05)),
    "rare-real": partial(
        sort, states=pair, populations=(0.95, 0.05), preferred=0.8, pose_error=4, **REAL
    ),
    "rarer": partial(sort, states=pair, populations=(0.98, 0.02)),
    "three": partial(sort, states=three, populations=(0.5, 0.3, 0.2)),
    "one": partial(sort, states=one),
    "one-real": partial(sort, states=one, preferred=0.8, pose_error=4, **REAL),
    "series": partial(sort, states=series, continuous=True),
    "real": partial(sort, states=pair, preferred=0.8, pose_error=4, **REAL),
    "rough-poses": partial(sort, states=pair, pose_error=np.degrees(1 / 8)),
    "fourfold": partial(sort, states=partial(fourfold, pair), symmetry="C4"),
    "kinase": partial(sort, states=partial(kinase, "open", "closed"), box=96, pixel_size=1.1),
    "orient": partial(orient, states=one),
    "orient-unrefined": partial(orient, states=one, refine=False),
    "orient-noisy": partial(orient, states=pair, snr=0.06),
    "orient-shifted": partial(orient, states=one, **REAL),
    "orient-preferred": partial(orient, states=one, preferred=0.5),
    "orient-real": partial(orient, states=one, preferred=0.5, **REAL),
    "orient-kinase": partial(orient, states=partial(kinase, "open"), pixel_size=1.6),
    "orient-twofold": partial(
        orient, states=lambda: [ribosome() + np.rot90(ribosome(), 2, (1, 2))]
    ),
    "orient-fourfold": partial(orient, states=partial(fourfold, one)),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--count", type=int, default=10_000)
    given = parser.parse_args()
    for name in given.cases or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}: {CASES[name](Path(scratch, 'set'), count=given.count)}", flush=True)
