"""Speed of the XFEL analyses.

    python benchmarks/xfel.py [NAME[=FRAMES]...]

The names are those at the end. It needs the public data in JAXSED_REFERENCE_DIR. ``stream``
writes 3 GB to a temporary folder for a million frames.
"""

import dataclasses
import tempfile
from pathlib import Path
from unittest import mock

import xfel_baseline as baseline
from timing import command_line, timed, warm
from xfel_paper import accuracy, adk, run, two_states

import jaxsed
from jaxsed import xfel
from jaxsed.xfel import steps


def simulation(frames: int = 50_000) -> None:
    """Amplitudes, slices and shot noise, without the file."""
    truth = dataclasses.replace(two_states(frames=frames), renderer=None)
    ours = warm(lambda: sum(block.sum() for block in truth.blocks()), 3)
    total, theirs = timed(lambda: sum(block.sum() for block in baseline.simulate(truth)))
    print(f"  {frames:,} frames: jaxsed {ours}; NumPy {theirs}; x{theirs.cpu / ours.cpu:.1f}")
    print(f"  photons a frame: NumPy {total / frames:.0f}, planned {truth.photons_per_frame:.0f}")


def sorting(frames: int = 4000) -> None:
    truth = two_states(frames=frames)
    photons = xfel.read(truth)
    first, ours = (timed(lambda: xfel.sort(photons)) for _ in range(2))
    with mock.patch.multiple(steps, **baseline.STEPS):
        theirs = timed(lambda: xfel.sort(photons))
    for name, (found, seconds) in {"first": first, "again": ours, "NumPy": theirs}.items():
        print(f"  {frames:,} frames, {name}: {seconds}, {accuracy(found, truth):.2%} right")
    print(f"  x{theirs[1].cpu / ours[1].cpu:.1f}")


def stream(frames: int = 10**6) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        made, sorted_ = Path(scratch, "simulated"), Path(scratch, "sorted")
        simulate = ["simulate", *adk("adk_open.pdb", "adk_closed.pdb"), "--frames", frames]
        command_line(f"simulate {frames:,} frames", "xfel", *simulate, runs=1, output=made)
        command_line("sort them", "xfel", "sort", made, runs=1, output=sorted_)
        print(f"  {accuracy(jaxsed.load(sorted_), jaxsed.load(made)):.3%} right")
        command_line("reconstruct", "xfel", "reconstruct", made, "--orientations", made, runs=1)


if __name__ == "__main__":
    run(simulation, sorting, stream)
