"""Speed of selection and reweighting, beside the SES program and BME if they are given.

python benchmarks/ensemble.py [select] [reweight] [million] [--ses "java -jar JAR"] [--bme COMMAND]

The pool is synthetic: 90 couplings of two rigid domains at random orientations, which has rank 10.
The data mix three conformers (0.6, 0.25, 0.15), with noise of 1 Hz.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from timing import command_line, reported_seconds, timed, warm

from jaxsed import ensemble

THETAS = (1000, 100, 10, 1)


def two_domains(count: int, pool: int = 0) -> tuple[NDArray, NDArray, NDArray]:
    """Each domain adds its own tensor to the alignment, and so does the line between them."""
    rng = np.random.default_rng(0)
    bonds = Rotation.random(90, rng).apply([0, 0, 1]).reshape(2, 45, 3)
    turn = Rotation.random(count, np.random.default_rng(pool + 1)).as_matrix()
    own, axis = np.diag([-2.0, -4, 6]), np.array([0.6, 0, 0.8]) + turn[:, :, 0]
    line = 6 * axis[:, :, None] * axis[:, None]
    tensor = own + turn @ own @ turn.swapaxes(1, 2) + line
    tensor -= np.trace(tensor, axis1=1, axis2=2)[:, None, None] * np.eye(3) / 3
    frames = tensor, turn.swapaxes(1, 2) @ tensor @ turn
    outer = (bonds[..., None] * bonds[:, :, None]).reshape(2, 45, 9)
    matrix = np.vstack([2 * b @ t.reshape(-1, 9).T for b, t in zip(outer, frames, strict=True)])
    data = matrix[:, rng.choice(count, 3, replace=False)] @ [0.6, 0.25, 0.15] + rng.normal(size=90)
    return matrix, data, np.ones(90)


def saved(folder: str, problem: tuple[NDArray, ...], suffix: str) -> tuple[Path, Path]:
    matrix, data = Path(folder, "A" + suffix), Path(folder, "y.txt")
    (np.save if suffix == ".npy" else np.savetxt)(matrix, problem[0])
    np.savetxt(data, np.column_stack(problem[1:]))
    return matrix, data


def run_ses(command: str, matrix: Path, data: Path) -> tuple[dict[int, float], float, float]:
    """Its best chi2 for each size, its CPU seconds and its peak memory in GB. POSIX only."""
    options = ["-matrix", matrix, "-data", data, "-out", "ses", "-l0max", "6", "-K", "100000"]
    quiet = subprocess.DEVNULL
    (matrix.parent / "ses").mkdir()
    process = subprocess.Popen([*shlex.split(command), *options], cwd=matrix.parent, stdout=quiet)
    usage, best = os.wait4(process.pid, 0)[2], {}
    for line in next(matrix.parent.glob("ses*/*solutions.dat")).read_text().splitlines()[2:]:
        size, _, chi2 = line.split()[:3]
        best[int(size)] = min(float(chi2), best.get(int(size), np.inf))
    return best, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def select(arguments: argparse.Namespace, folder: str) -> None:
    problem = two_domains(20_000)
    files = saved(folder, problem, ".txt")
    command_line("select, 90 x 20,000 from text, command", "ensemble", "select", *files)
    result, cold = timed(run := partial(ensemble.select, *problem))
    ours = warm(run, 3)
    print(f"select, Python\n  cold  {cold}\n  warm  {ours}")
    print("  chi2 ", *(f"{row['chi2']:.4f}" for row in result.best), flush=True)
    if arguments.ses:
        best, cpu, memory = run_ses(arguments.ses, *files)
        print("  SES  ", *(f"{chi2:.4f}" for chi2 in best.values()))
        print(f"  SES   {cpu:.1f} s CPU, {memory:.2f} GB; ratio {cpu / ours.cpu:.1f}", flush=True)
    noisy = problem[0] + np.random.default_rng(1).normal(0, 3, problem[0].shape)
    ensemble.select(noisy, *problem[1:], beam=1000)
    print(f"select at full rank\n  warm  {timed(partial(ensemble.select, noisy, *problem[1:]))[1]}")


def reweight(arguments: argparse.Namespace, folder: str) -> None:
    problem = two_domains(20_000)

    def run() -> list:
        return [ensemble.reweight(*problem, theta=theta) for theta in THETAS]

    results, cold = timed(run)
    ours = warm(run, 5)
    print(f"reweight at four thetas, Python\n  cold  {cold}\n  warm  {ours}")
    print("  chi2 ", *(f"{result.chi2_after:.5f}" for result in results), flush=True)
    files = saved(folder, problem, ".npy")
    if arguments.bme:
        theirs = reported_seconds(f"{arguments.bme} {shlex.join(map(str, files))}")
        print(f"  BME   {theirs:.2f} s CPU; ratio {theirs / ours.cpu:.1f}")
    command_line("reweight with the L-curve, command", "ensemble", "reweight", *files)


def million(_: argparse.Namespace, folder: str) -> None:
    _, *data = two_domains(20_000)
    # Written piece by piece, since a child's peak memory counts that of its parent.
    with Path(folder, "million.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": True, "shape": (90, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
        for pool in range(50):
            file.write(two_domains(20_000, pool)[0].astype("<f4").tobytes("F"))
    np.savetxt(f"{folder}/y.txt", np.column_stack(data))
    files = f"{folder}/million.npy", f"{folder}/y.txt"
    command_line("select, 90 x 1,000,000, command", "ensemble", "select", *files, runs=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=["million", "select", "reweight"])
    parser.add_argument("--ses", help="the command that starts the SES program")
    parser.add_argument(
        "--bme",
        help="a program that reweights MATRIX.npy DATA at the four thetas, and prints its CPU "
        "seconds as its last line",
    )
    arguments = parser.parse_args()
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    for name in arguments.studies:
        with tempfile.TemporaryDirectory() as folder:
            {"select": select, "reweight": reweight, "million": million}[name](arguments, folder)


if __name__ == "__main__":
    main()
