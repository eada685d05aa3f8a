"""Everything to run on a new GPU node: python benchmarks/gpu_node.py [STEP ...]

The steps are doctor, answers (the GPU's against the CPU's), tests and benchmarks. Each runs in
processes of its own, and the exit status is 1 if any fails. With --device cpu the same steps run
without a GPU, on four simulated devices for the answers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
STEPS = ("doctor", "answers", "tests", "benchmarks")
#: Each command, and whether it needs the public data.
BENCHMARKS = {
    "batch.py --workers {workers}": False,
    "kernel.py": False,
    "ensemble.py select reweight": False,
    "manifold.py scale 240000": False,
    "fit.py": True,
}
SERIAL_BLAS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def python(*arguments: object, **environment: str) -> bool:
    print(f"\n$ python {' '.join(map(str, arguments))}", flush=True)
    # Tests and benchmarks start processes that share the GPU with them.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | environment
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment).returncode == 0


def compare_answers(platform: dict[str, str]) -> bool:
    sys.path[:0] = [str(ROOT / "tests"), str(ROOT)]
    import answers

    if platform["JAX_PLATFORMS"] == "cpu":
        platform = platform | {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    with tempfile.TemporaryDirectory() as scratch:
        here, cpu = Path(scratch, "device.npz"), Path(scratch, "cpu.npz")
        ran = python("tests/answers.py", here, **platform)
        if not (ran and python("tests/answers.py", cpu, JAX_PLATFORMS="cpu")):
            return False
        with np.load(here) as found, np.load(cpu) as expected:
            compared = answers.differences(dict(found), dict(expected))
    print(f"\n{'answer':<24} difference  allowed")
    for name, (difference, limit) in compared.items():
        verdict = "" if difference <= limit else "FAILED"
        print(f"{name:<24} {difference:10.1e}  {limit:7.0e}  {verdict}")
    return all(difference <= limit for difference, limit in compared.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(STEPS))
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu")
    given = parser.parse_args()
    if unknown := set(given.steps) - set(STEPS):
        parser.error(f"{unknown.pop()} is not one of {', '.join(STEPS)}")
    steps = given.steps or STEPS
    # Named outright, a platform that fails to start is an error and not a fall back.
    platform = {"JAX_PLATFORMS": "cuda,cpu" if given.device == "gpu" else "cpu"}
    cores = min(os.cpu_count() or 1, 8)
    workers = "4" if given.device == "gpu" else "1"
    passed = {"doctor": python("-m", "jaxsed", "doctor", "--device", given.device)}
    if not passed["doctor"]:
        raise SystemExit(1)
    if "answers" in steps:
        passed["answers"] = compare_answers(platform)
    if "tests" in steps:
        options = "-q", "-n", cores, "--durations", 25, "--continue-on-collection-errors"
        passed["tests"] = python("-m", "pytest", *options, **platform, **SERIAL_BLAS)
    for script, needs_data in BENCHMARKS.items() if "benchmarks" in steps else ():
        script = script.format(workers=workers)
        if needs_data and not os.getenv("JAXSED_REFERENCE_DIR"):
            print(f"\n{script} is left out, since JAXSED_REFERENCE_DIR is not set")
        else:
            passed[script] = python(*f"benchmarks/{script}".split(), **platform)
    print(
        "", *(f"{name:<30} {'passed' if ok else 'FAILED'}" for name, ok in passed.items()), sep="\n"
    )
    raise SystemExit(not all(passed.values()))


if __name__ == "__main__":
    main()
