"""A batch of simulated velocity runs of differing sizes, against the sum of their warm fits.

python benchmarks/batch.py [--runs 200] [--device gpu] [--together N] [--workers N]

POSIX only. The batch is the real command with --no-reports, and an empty compilation cache.
Its CPU time is that of the driver and the workers together.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax.monitoring
import numpy as np
import psutil
from timing import Seconds, timed

import jaxsed
from jaxsed._core.devices import prepare_jax


def write_runs(folder: Path, count: int) -> None:
    """30 to 150 scans of 250 to 1,100 radii, of one to three species, with either detector."""
    for number in range(count):
        rng = np.random.default_rng(number)
        s = rng.uniform(2.5, 9) * np.array([1, 1.55, 2.1])[: rng.integers(1, 4)]
        fringes = rng.random() < 0.3
        scans = jaxsed.sv.simulate(
            species=[(each, 0.8 / 4**n, rng.uniform(1.2, 1.5)) for n, each in enumerate(s)],
            optics="interference" if fringes else "absorbance",
            rpm=float(rng.choice([42_000, 50_000, 60_000])),
            meniscus=float(rng.choice([5.95, 6.05, 6.15, 6.3])),
            scans=int(rng.integers(30, 151)),
            radial_step=0.001 if fringes else float(rng.choice([0.002, 0.003, 0.004])),
            ti_noise=0.01,
            ri_noise=0.02 * fringes,
            seed=number,
        )
        jaxsed.save(scans, folder / f"{number:04d}")


def batch(top: Path, arguments: list[str]) -> tuple[Seconds, dict, list[float]]:
    """Its time, its JSON, and the memory of all its processes in GB after each job."""
    command = [sys.executable, "-m", "jaxsed", "batch", "jobs.toml", "--json", "--no-reports"]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(top / "cache")}
    before, start, memory = os.times(), time.perf_counter(), []
    with (top / "printed.json").open("w+") as printed:
        driver = psutil.Popen(
            command + arguments, cwd=top, env=environment, stdout=printed, stderr=subprocess.PIPE
        )
        for line in driver.stderr:
            if line.startswith(b"["):
                with contextlib.suppress(psutil.Error):
                    memory.append(sum(p.memory_info().rss for p in (driver, *driver.children())))
        if driver.wait() not in (0, 3):
            raise SystemExit(f"The batch exited with status {driver.returncode}")
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        printed.seek(0)
        found = json.load(printed)
    return Seconds(cpu, time.perf_counter() - start), found, [size / 1e9 for size in memory]


def warm_fits(runs: list[Path]) -> tuple[Seconds, list[float]]:
    """Reading is not timed, and a fit that traced or compiled anything is done again."""
    times, rmsd, events = [], [], []
    jax.monitoring.register_event_duration_secs_listener(lambda *event, **_: events.append(event))
    for run in runs:
        scans, before = jaxsed.sv.read(run), None
        while before != len(events):
            before = len(events)
            fit, seconds = timed(lambda scans=scans: jaxsed.sv.fit(scans))
        rmsd.append(fit.rmsd)
        times.append(seconds)
    return Seconds(*np.sum(times, axis=0)), rmsd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--workers", default="1")
    parser.add_argument("--together")
    given = parser.parse_args()
    arguments = ["--device", given.device, "--workers", given.workers]
    arguments += ["--together", given.together] if given.together else []
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # this process shares the workers' GPU
    prepare_jax()
    jaxsed.use_device(given.device)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        write_runs(top / "runs", given.runs)
        (top / "jobs.toml").write_text('[[job]]\ncommand = "sv fit"\ninputs = ["runs/*"]\n')
        fits, rmsd = warm_fits(sorted((top / "runs").iterdir()))
        print(f"{given.runs} warm fits      {fits}", flush=True)
        seconds, found, memory = batch(top, arguments)
        ratios = f"{seconds.cpu / fits.cpu:.2f} x by CPU, {seconds.wall / fits.wall:.2f} x by wall"
        print(f"the batch          {seconds}: {ratios}, {given.runs / seconds.wall:.2f} fits/s")
        quarters = ", ".join(f"{max(part):.2f}" for part in np.array_split(memory, 4))
        print(f"peak memory by quarter: {quarters} GB; {found['failed']} failed")
        programs = [file.name.rpartition("-")[0] for file in (top / "cache").glob("*-cache")]
        kinds = {name.rpartition("-")[0] for name in programs}
        print(f"compilations: {len(programs)}, of {len(kinds)} functions, on {found['device']}")
        change = np.abs(np.array([row["rmsd"] for row in found["jobs"]]) / rmsd - 1).max()
        print(f"largest relative difference in rmsd from the single fits: {change:.1e}")
        print(f"resuming with nothing to do: {batch(top, arguments)[0]}")


if __name__ == "__main__":
    main()
