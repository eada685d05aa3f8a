"""Every verb, through the command line and Python, cold and warm, at three sizes. POSIX only.

    python benchmarks/everything.py [VERB ...] [--scales 0.1 1 10] [--peers] [--foxs PATH ...]

A VERB is a command or its group, such as "sv fit" or assay. Each row gives wall seconds: of the
command with an empty compilation cache and with a full one, then of the first and second call in
Python with a full cache. Reading files is included, and for a command so are start-up and the
report. --peers adds the comparisons with each installed peer, or else a NumPy and SciPy baseline.
With --scales and no number, only those run. It needs the public data in JAXSED_REFERENCE_DIR.
"""

import argparse
import contextlib
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from timing import measured, median

import jaxsed
from jaxsed._core.progress import silent
from jaxsed.batch.verb import save
from jaxsed.batch.verbs import VERBS
from jaxsed.settings.fields import flag_name

if TYPE_CHECKING:
    from workloads import Work

JAXSED = [sys.executable, "-m", "jaxsed"]


def comparisons(given: argparse.Namespace) -> dict[str, list[list[str]]]:
    """The scripts that time a verb beside its peers, with their arguments."""

    def flag(name: str, value: str | None) -> list[str]:
        return [f"--{name}", value] if value else []

    def installed(*modules: str) -> bool:
        return all(map(importlib.util.find_spec, modules))

    python = given.assay_python or (sys.executable if installed("bada", "hplc") else None)
    searches = {"peers": "pynndescent", "exact": "faiss"}
    return {
        "sv fit": [["fit.py"]],
        "sv simulate": [["kernel.py", *flag("peer", given.astfem)], ["reacting.py"]],
        "se fit": [["equilibrium.py"]],
        "rdc predict": [["nmr.py"]],
        "saxs fit": [["saxs.py", "pool", *flag("foxs", given.foxs)]],
        "ensemble select": [["ensemble.py", "select", *flag("ses", given.ses)]],
        "ensemble reweight": [["ensemble.py", "reweight", *flag("bme", given.bme)]],
        "manifold embed": [["manifold.py", p] for p, name in searches.items() if installed(name)],
        "assay dsf": [["assays.py", "dsf", *flag("peers", python)]],
        "assay sec": [["assays.py", "sec", *flag("peers", python)]],
        "crystal train": [["crystal.py"]],
        "cryoem sort": [["cryoem_paper.py", "exact", "numpy", "--count", "20000"]],
        "xfel simulate": [["xfel.py", "simulation"]],
        "xfel sort": [["xfel.py", "sorting"]],
    }


def in_python(command: str, inputs: list[str], options: dict[str, Any]) -> None:
    """Call the verb's twin twice, in a process that has not yet imported JAX."""
    verb, times = VERBS[command], []
    for _ in range(2):
        start = time.perf_counter()
        made = verb.analyse(verb.read([*map(Path, inputs)], options), options, silent)
        if command in ("cryoem simulate", "xfel simulate"):  # images are made as they are written
            save(made, Path("out"), True, silent, report=False)
        times.append(time.perf_counter() - start)
    print(json.dumps(times))


def row(command: str, work: "Work") -> str:
    inputs = [*map(str, work.inputs)]
    line = [*JAXSED, *command.split(), *inputs, "-o", "out", "--overwrite"]
    for name, value in work.options.items():
        line += [f"{flag_name(name)}={v}" for v in (value if isinstance(value, list) else [value])]
    cache = {"JAX_COMPILATION_CACHE_DIR": str(Path("cache").resolve())}
    cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    first, later = (measured(line, cache, accepted=(0, 3)) for _ in range(2))
    answer = work.check(jaxsed.load("out")) if work.check else ""
    twin = [sys.executable, __file__, "--twin", json.dumps([command, inputs, work.options])]
    seconds = first.seconds.wall, later.seconds.wall, *json.loads(measured(twin, cache).output)
    peak, failed = max(first.peak_gb, later.peak_gb), " Exits 3." * bool(later.status)
    cells = [f"`{command}`", work.size, *(f"{s:.2g}" if s < 10 else f"{s:.0f}" for s in seconds)]
    return "| " + " | ".join([*cells, f"{peak:.2f}", (answer + failed).strip()]) + " |"


def main(given: argparse.Namespace) -> None:
    from workloads import WORKLOADS

    if missing := VERBS.keys() - WORKLOADS.keys():
        raise SystemExit(f"workloads.py has no input for {sorted(missing)}")
    for arguments in (["--help"], ["sv", "fit", "--help"]):
        seconds = median(measured([*JAXSED, *arguments]).seconds for _ in range(5))
        print(f"jaxsed {' '.join(arguments)}: {seconds}")
    print("\n| Command | Input | First | Later | Python | Warm | GB | Answer (truth) |")
    print("| --- " * 8 + "|", flush=True)
    chosen = [c for c in VERBS if not given.verbs or {c, c.split()[0]} & set(given.verbs)]
    for command in chosen:
        for scale in given.scales:
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                print(row(command, WORKLOADS[command](scale)), flush=True)
    failed = []
    for command in chosen if given.peers else ():
        for script, *arguments in comparisons(given).get(command, ()):
            print(f"\n{command}: {script} {' '.join(arguments)}", flush=True)
            line = [sys.executable, Path(__file__).with_name(script), *arguments]
            failed += [script] * bool(subprocess.run(line).returncode)
    if failed:
        raise SystemExit(f"These comparisons failed: {', '.join(failed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verbs", nargs="*")
    parser.add_argument("--scales", nargs="*", type=float, default=[0.1, 1, 10])
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--foxs", default=shutil.which("foxs"), metavar="PATH")
    for peer in ("astfem", "ses", "bme"):
        parser.add_argument(f"--{peer}", metavar="COMMAND")
    parser.add_argument("--assay-python", metavar="PATH", help="one that has bada and hplc-py")
    parser.add_argument("--twin", help=argparse.SUPPRESS)
    if (parsed := parser.parse_args()).twin:
        in_python(*json.loads(parsed.twin))
    else:
        main(parsed)
