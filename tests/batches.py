"""What the tests of batches share. Chromatograms make the quickest jobs, since they need no JAX."""

import csv
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import jaxsed
from jaxsed.io.folder import entries, foreign


def write_trace(path, centre=14.0):
    volume = np.arange(8, 18, 0.1)
    signal = 90 * np.exp(-3 * (volume - centre) ** 2) + np.random.default_rng(0).normal(0, 0.1, 100)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack([volume, signal]), "%.4f", header="ml mAU", comments="")


def write_traces(folder, count):
    """Returns a batch file with a job for each."""
    for number in range(count):
        write_trace(folder / "traces" / f"t{number:02d}.txt", 14 + number / 100)
    (folder / "jobs.toml").write_text('[[job]]\ncommand = "assay sec"\ninputs = ["traces/*.txt"]\n')
    return folder / "jobs.toml"


def quickly(jobs, folder, **options):
    return jaxsed.batch.run(jobs, folder, **{"workers": 0, "no_reports": True} | options)


def counts(result):
    return result.done, result.skipped, result.failed


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def whole_results(folder):
    """The bytes of each published result, every one of which must be complete and undamaged."""
    found = {}
    for place in folder.glob("t*"):
        listed = json.loads((place / ".jaxsed.json").read_bytes())["files"]
        assert entries(place) == {*listed, ".jaxsed.json"} and not foreign(place, entries(place))
        found[place.name] = (place / "result.h5").read_bytes()
    for file in folder.rglob("result.h5"):
        jaxsed.load(file)
    return found


@contextmanager
def started(*arguments, **options):
    """A module in a process of its own, which is gone afterwards."""
    command = [sys.executable, "-m", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()
