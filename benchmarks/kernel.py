"""Speed and accuracy of the Lamm kernel: python benchmarks/kernel.py [--peer COMMAND]

The standard case is 100 species (1-15 S, f/f0 1.3, vbar 0.73, water at 20 C) at 50,000 rpm after
a 125 s ramp, in a column from 6.0 to 7.2 cm, with 100 scans 180 s apart and 1,201 radii.
"""

import argparse
import statistics
from functools import partial
from typing import Any

import jax
import numpy as np
from scipy_baseline import converged_profiles
from timing import median, reported_seconds, timed, warm

from jaxsed.kernels import diffusion_cm2_s, lamm_profiles, water

type Case = dict[str, Any]


def case(s: np.ndarray, *, rpm: float, meniscus: float, times: np.ndarray, radii: int) -> Case:
    return {
        "s_svedberg": s,
        "d_cm2_s": diffusion_cm2_s(s, 1.3, vbar=0.73, solvent=water(20.0)),
        "rpm": rpm,
        "meniscus_cm": meniscus,
        "bottom_cm": 7.2,
        "ramp_s": rpm / 400,
        "times_s": times,
        "radii_cm": np.linspace(meniscus, 7.2, radii),
    }


STANDARD = case(
    np.linspace(1, 15, 100), rpm=5e4, meniscus=6.0, times=180.0 * np.arange(1, 101), radii=1201
)
SMALL = case(
    np.array([0.7, 3.0, 9.0]), rpm=6e4, meniscus=6.4, times=600.0 * np.arange(1, 21), radii=300
)
LARGE = case(
    np.geomspace(2, 150, 250), rpm=2e4, meniscus=5.9, times=90.0 * np.arange(1, 151), radii=1700
)


def errors(run: Case) -> tuple[float, float]:
    """The worst error of up to 12 species: away from the bottom, and relative within 0.1 cm."""
    ours, near = np.asarray(lamm_profiles(**run)), run["radii_cm"] >= run["bottom_cm"] - 0.1
    worst = []
    for k in np.unique(np.linspace(0, len(ours) - 1, 12).astype(int)):
        one = {name: run[name][k] for name in ("s_svedberg", "d_cm2_s")}
        exact = converged_profiles(**run | one, refinement=2)
        error = np.abs(ours[k] - exact)
        worst.append((error[:, ~near].max(), (error / np.maximum(1, exact))[:, near].max()))
    return tuple(np.max(worst, axis=0))


def report(name: str, function: partial) -> None:
    cold = timed(function)[1]
    print(f"{name}\n  cold  {cold}\n  warm  {warm(function)}", flush=True)


def compare(command: str, rounds: int = 5) -> None:
    """Alternate with the peer, so that both meet the same load on the machine."""
    ours, theirs = [], []
    for _ in range(rounds):
        theirs.append(reported_seconds(command))
        ours.append(warm(partial(lamm_profiles, **STANDARD), repeats=3))
    ratios = [peer / own.cpu for peer, own in zip(theirs, ours, strict=True)]
    print(f"standard case, {rounds} alternating rounds")
    print(f"  peer    {statistics.median(theirs):.3f} s CPU\n  jaxsed  {median(ours)}")
    print(f"  ratio   {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer",
        metavar="COMMAND",
        help="a program that solves the standard case and prints its CPU seconds as its last line",
    )
    peer = parser.parse_args().peer
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    for name, run in (("standard", STANDARD), ("small", SMALL), ("large", LARGE)):
        shape = " x ".join(str(len(run[key])) for key in ("s_svedberg", "times_s", "radii_cm"))
        report(f"{name} case, {shape}", partial(lamm_profiles, **run))
        print("  error {:.1e}, and {:.1e} of max(1, c) near the bottom".format(*errors(run)))
    gradient = jax.jit(jax.grad(lambda run: (lamm_profiles(**run) ** 2).sum()))
    report("standard case, gradient in every argument", partial(gradient, STANDARD))
    if peer:
        compare(peer)


if __name__ == "__main__":
    main()
