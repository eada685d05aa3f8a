"""Speed of cryo-EM sorting beside NumPy: python benchmarks/cryoem.py [--count N]

It needs the public data in JAXSED_REFERENCE_DIR. cryoem_paper.py times the full sizes.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cryoem_baseline import STEPS
from ribosome import PIXEL_A, accuracy, ribosome, second_state
from timing import timed

import jaxsed


def clocked(step: Callable, name: str, spent: Counter, *arguments: Any) -> Any:
    found, seconds = timed(lambda: step(*arguments))
    spent[name] += seconds.cpu
    return found


def sorting(star: Path, truth: Any) -> None:
    """The default method in Python, with the CPU time of the steps that NumPy can replace."""
    own = {key: getattr(*key) for key in STEPS}
    for title, steps in {"first": own, "NumPy": STEPS, "again": own}.items():
        spent = Counter()
        for (module, name), step in steps.items():
            setattr(module, name, partial(clocked, step, name, spent))
        found, seconds = timed(lambda: jaxsed.cryoem.sort(star))
        print(f"{title}: {seconds}, {accuracy(found.labels, truth.labels):.2%} right")
        each = ", ".join(f"{name} {cpu:.2f}" for name, cpu in spent.items())
        print(f"  steps {spent.total():.2f} s CPU: {each}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--box", type=int, default=65)
    given = parser.parse_args()
    states = [volume := ribosome(), second_state(volume, 0.13)]
    made = jaxsed.cryoem.simulate(
        states, count=given.count, box=given.box, snr=0.06, pixel_size=PIXEL_A
    )
    with tempfile.TemporaryDirectory() as scratch:
        table, taken = timed(lambda: made.save(Path(scratch, "set")))
        print(f"simulate {given.count:,} images of {given.box} px: {taken}", flush=True)
        sorting(table, made)
