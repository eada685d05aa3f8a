"""Timing helpers that the benchmarks share."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import jax


class Seconds(NamedTuple):
    cpu: float  # of the whole process, summed over its threads
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.3f} s CPU, {self.wall:.3f} s wall"


def timed[Result](function: Callable[[], Result]) -> tuple[Result, Seconds]:
    """Call once, and wait for any arrays that JAX is still computing."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = jax.block_until_ready(function())
    return result, Seconds(time.process_time() - cpu, time.perf_counter() - wall)


def median(times: Iterable[Seconds]) -> Seconds:
    return Seconds(*map(statistics.median, zip(*times, strict=True)))


def warm(function: Callable[[], object], repeats: int = 7) -> Seconds:
    """The median time of a function that has been called before."""
    return median(timed(function)[1] for _ in range(repeats))


def reported_seconds(command: str) -> float:
    """Run a program that times itself, and read the seconds from its last line of output."""
    run = subprocess.run(shlex.split(command), capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(f"{command} exited with status {run.returncode}\n{run.stderr}")
    try:
        return float(run.stdout.strip().splitlines()[-1])
    except (IndexError, ValueError):
        raise SystemExit(f"{command} did not print a number as its last line") from None


def public_data(name: str, field: str = "auc") -> Path:
    folder = os.environ.get("JAXSED_REFERENCE_DIR")
    if not folder:
        raise SystemExit("Set JAXSED_REFERENCE_DIR to the folder that holds the public data.")
    return Path(folder, "data", field, name)


class Run(NamedTuple):
    seconds: Seconds
    peak_gb: float
    status: int
    output: str


#: A child's peak memory starts at its parent's, so a small process stands between.
_SPAWNER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss, status)
"""


def measured(
    command: list[str], environment: dict[str, str] | None = None, accepted: tuple[int, ...] = (0,)
) -> Run:
    """Run a program, which must exit with an accepted status. POSIX only."""
    spawner, variables = [sys.executable, "-S", "-c", _SPAWNER], os.environ | (environment or {})
    run = subprocess.run(
        spawner + command, env=variables, capture_output=True, text=True, check=True
    )
    output, cpu, wall, peak, status = run.stdout.rsplit(" ", 4)
    if (code := os.waitstatus_to_exitcode(int(status))) not in accepted:
        raise SystemExit(f"{shlex.join(command)} failed:\n{run.stderr[-2000:]}")
    return Run(Seconds(float(cpu), float(wall)), int(peak) / 1e6, code, output)


def command_line(name: str, *arguments: object, runs: int = 4, output: Path | None = None) -> None:
    """Time a jaxsed command with an empty compilation cache, then again. POSIX only."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "jaxsed", *map(str, arguments)]
        command += ["-o", str(output or f"{scratch}/out"), "--overwrite"]
        environment = {"JAX_COMPILATION_CACHE_DIR": f"{scratch}/cache"}
        times, peaks, *_ = zip(*(measured(command, environment) for _ in range(runs)), strict=True)
    print(f"{name}\n  first  {times[0]}" + (f"\n  later  {median(times[1:])}" if runs > 1 else ""))
    print(f"  peak   {max(peaks):.2f} GB", flush=True)
