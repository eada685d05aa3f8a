"""Speed of the XFEL commands: python benchmarks/xfel.py [simulation] [sorting] [commands] [million]

It needs the public data in JAXSED_REFERENCE_DIR. ``million`` writes 3 GB to a temporary folder.
"""

import dataclasses
import sys
import tempfile
from pathlib import Path
from unittest import mock

import xfel_baseline as baseline
from timing import command_line, timed, warm
from xfel_paper import accuracy, adk, two_states

import jaxsed
from jaxsed import xfel
from jaxsed.xfel import steps


def simulation() -> None:
    """Amplitudes, slices and shot noise, without the file."""
    for frames in (2000, 50_000):
        truth = dataclasses.replace(two_states(frames=frames), renderer=None)
        ours = warm(lambda truth=truth: sum(block.sum() for block in truth.blocks()), 3)
        total, theirs = timed(lambda truth=truth: sum(b.sum() for b in baseline.simulate(truth)))
        print(f"{frames:,} frames: jaxsed {ours}; NumPy {theirs}; x{theirs.cpu / ours.cpu:.1f}")
        print(
            f"  photons a frame: NumPy {total / frames:.0f}, planned {truth.photons_per_frame:.0f}"
        )


def sorting() -> None:
    truth = two_states(frames=4000)
    photons = xfel.read(truth)
    first, ours = (timed(lambda: xfel.sort(photons)) for _ in range(2))
    with mock.patch.multiple(steps, **baseline.STEPS):
        theirs = timed(lambda: xfel.sort(photons))
    for name, (found, seconds) in {"first": first, "again": ours, "NumPy": theirs}.items():
        print(f"sort 4,000 frames, {name}: {seconds}, {accuracy(found, truth):.2%} right")
    print(f"  x{theirs[1].cpu / ours[1].cpu:.1f}")


def commands() -> None:
    structures = adk("adk_open.pdb", "adk_closed.pdb")
    command_line("simulate 2,000 frames", "xfel", "simulate", *structures, runs=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = jaxsed.save(two_states(), Path(scratch, "two"))
        command_line("sort them", "xfel", "sort", folder, runs=2)
        command_line("orient them", "xfel", "orient", folder, "--labels", folder, runs=2)
        command_line("reconstruct", "xfel", "reconstruct", folder, "--orientations", folder, runs=2)


def million() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        made, sorted_ = Path(scratch, "million"), Path(scratch, "sorted")
        simulate = ["simulate", *adk("adk_open.pdb", "adk_closed.pdb"), "--frames", 10**6]
        command_line("simulate 1,000,000 frames", "xfel", *simulate, runs=1, output=made)
        command_line("sort them", "xfel", "sort", made, runs=1, output=sorted_)
        print(f"  {accuracy(jaxsed.load(sorted_), jaxsed.load(made)):.3%} right")
        command_line("reconstruct", "xfel", "reconstruct", made, "--orientations", made, runs=1)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("simulation", "sorting", "commands"):
        {f.__name__: f for f in (simulation, sorting, commands, million)}[name]()
