"""The sorting study of Schwander, Fung and Ourmazd (2014), on two states of the 70S ribosome.

    python benchmarks/cryoem_paper.py exact perturbed orient angular numpy --count 200000

Each row is a command of its own, with an empty compilation cache. It needs the public data in
JAXSED_REFERENCE_DIR, and 17 kB of temporary space for each image.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ribosome import PIXEL_A, accuracy, ribosome, second_state, template_accuracy
from sklearn.linear_model import LogisticRegression
from timing import measured

import jaxsed
from jaxsed.manifold.poses import pose_errors

#: The paper's Shannon angle: its cutoff of 0.08 radians is two of them.
SHANNON = 0.04
ROWS = {
    "exact": "the default method, with the true poses",
    "perturbed": "with poses that are one Shannon angle off",
    "orient": "with poses that 'cryoem orient' finds",
    "angular": "the paper's method, with the true poses",
    "numpy": "the default method in NumPy, with the true poses",
}


def run(name: str, folder: Path, *arguments: object, again: bool = False) -> Any:
    program = [Path(__file__).with_name("cryoem_baseline.py")] * (name == "numpy")
    command = [sys.executable, *(program or ["-m", "jaxsed"]), "cryoem", *arguments]
    command += ["-o", folder / name, "--overwrite"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        runs = []
        for _ in range(1 + again):
            for stack in (folder / "set").rglob("*.mrcs"):
                stack.read_bytes()  # so that every run finds them in the system's file cache
            runs.append(measured(list(map(str, command)), environment, (0, 3)))
    print(f"{name}: {(result := jaxsed.load(folder / name))}")
    for title, each in zip(("first", "later"), runs, strict=False):
        print(f"  {title} {each.seconds}, {each.peak_gb:.2f} GB", flush=True)
    return result


def best_cut(coordinates: np.ndarray, labels: np.ndarray) -> float:
    """As in the paper's Figure 7: a line through two coordinates, drawn with the true labels."""
    plane = coordinates[:, :2]
    return float(LogisticRegression(C=1e4).fit(plane, labels).score(plane, labels))


def study(folder: Path, rows: list[str], energy: float, again: bool, **options: Any) -> None:
    states = [volume := ribosome(), second_state(volume, energy)]
    truth = jaxsed.cryoem.simulate(
        states, pixel_size=PIXEL_A, pose_error=np.degrees(SHANNON), **options
    )
    listed = folder / "set" / "particles.star"
    if not listed.exists():
        truth.save(listed.parent)
    if "exact" in rows:
        print(f"true templates: {template_accuracy(truth):.3%} right, of at most 20,000")
    for row in rows:
        table = listed if row == "perturbed" else listed.with_name("truth.star")
        if row == "orient":
            errors = pose_errors(run("poses", folder, "orient", table).poses, truth.poses).radians
            median, rms = np.median(errors), np.sqrt(np.mean(errors**2))
            print(f"  errors: median {median:.4f}, rms {rms:.4f} radians", flush=True)
            table = next((folder / "poses").glob("*particles.star"))
        method = "angular" if row == "angular" else "residual"
        forced = ["--states", 2] * (row == "angular")
        found = run(row, folder, "sort", table, "--method", method, *forced, again=again)
        print(f"  {accuracy(found.labels, truth.labels):.4%} right", flush=True)
        if row == "angular":
            print(f"  {best_cut(found.coordinates, truth.labels):.4%} by the best line")


if __name__ == "__main__":
    layout = argparse.RawDescriptionHelpFormatter
    listing = "\n".join(f"{name}: {meaning}" for name, meaning in ROWS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=layout)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--count", type=int, default=200_000)
    parser.add_argument("--energy", type=float, default=0.38, help="of the states' difference")
    parser.add_argument("--snr", type=float, default=0.06)
    parser.add_argument("--defocus", default="1.5:2.5", help="microns")
    parser.add_argument("--again", action="store_true", help="sort with the full cache too")
    parser.add_argument("--keep", type=Path, help="a folder that keeps this set for further rows")
    given = vars(parser.parse_args())
    print(given, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        study(given.pop("keep") or Path(scratch), **given)
