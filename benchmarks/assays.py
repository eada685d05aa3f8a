"""Speed and accuracy of the instrument assays, beside bada and hplc-py if they are installed.

python benchmarks/assays.py [dsf] [sec] [dls] [command] [--peers PYTHON]

PYTHON is an interpreter that has both. The peers are timed on arrays that are already read, after
a small call to warm them, and jaxsed from the file on. POSIX only.
"""

import argparse
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit
from timing import command_line, public_data, timed, warm

from jaxsed import assays
from jaxsed.io.exports.chromatograms import select_trace

PLATE = "dsf-lightcycler/RocheLightCycler.txt"
RUN = "sec-chromaplot/240514_MTSL_T204A_superdex200_10_300.txt"
CORRELOGRAMS = ("dls-alv/080622_3_0027_0001.ASC", "dls-dynapro/0830_as_1_Raw.csv")

_BADA = """
from bada.processing import get_dsf_curve_features_multiple_wells as features
def analyse(rows):
    table = pd.DataFrame({"temperature": rows[1], "fluorescence": rows[2]})
    table["well_position"] = [f"{chr(65 + int(n) // 24)}{int(n) % 24 + 1}" for n in rows[0]]
    found = features(table).features
    return [float(found[w]["tm"]) if w in found else None for w in table.well_position.unique()]
analyse(data[:, data[0] < 2])
"""
_HPLC = """
from hplc.quant import Chromatogram
def analyse(rows):
    run = Chromatogram(pd.DataFrame({"time": rows[0], "signal": rows[1]}))
    run.fit_peaks(verbose=False)
    return float(np.abs(run.df["signal_corrected"] - run.unmixed_chromatograms.sum(axis=1)).sum())
analyse(data[:, ::25])
"""
_FRAME = """
import json, sys, time, numpy as np, pandas as pd
data = np.load(sys.argv[1])
{}
start = time.process_time()
answer = analyse(data)
print(json.dumps([time.process_time() - start, answer]))
"""


def peer(python: Path, program: str, data: np.ndarray) -> list:
    """Its CPU seconds and its answer."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, data)
        command = [python, "-W", "ignore", "-c", _FRAME.format(program), file.name]
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def long_form(path: Path) -> np.ndarray:
    traces = assays.read(path, "dsf").traces
    return np.hstack([[np.full(len(t.x), n), t.x, t.y] for n, t in enumerate(traces)])


def simulated_plate(path: Path, wells: int, noise: float) -> np.ndarray:
    """Dye-like curves. Returns the steepest point of each without its noise."""
    rng = np.random.default_rng(0)
    tm, tw = rng.uniform(40, 70, (wells, 1)), rng.uniform(1, 3, (wells, 1))

    def curves(t: np.ndarray) -> np.ndarray:
        return 0.2 * np.exp(-(t - 20) / 30) + expit((t - tm) / tw) * np.exp(-(t - tm) / 60)

    t, fine = np.arange(20, 85, 0.25), np.arange(20, 85, 0.005)
    table = np.vstack([t, curves(t) + rng.normal(0, noise, (wells, len(t)))]).T
    header = ",".join(["Temperature", *(f"well {n}" for n in range(wells))])
    np.savetxt(path, table, "%.6g", ",", header=header, comments="")
    return fine[np.gradient(curves(fine), axis=1).argmax(axis=1)]


def errors(found: list, truth: np.ndarray) -> str:
    off = np.abs(np.array(found, float) - truth)
    return f"median error {np.nanmedian(off):.3f} C, {np.mean(off < 1):.0%} within 1 C"


def dsf(peers: Path | None) -> None:
    path = public_data(PLATE, "assays")
    print(f"384 wells\n  first  {timed(partial(assays.dsf, path))[1]}")
    print(f"  warm   {(ours := warm(partial(assays.dsf, path)))}")
    if peers:
        seconds = peer(peers, _BADA, long_form(path))[0]
        print(f"  bada   {seconds:.2f} s CPU: {seconds / ours.cpu:.0f} times as long")
    with tempfile.TemporaryDirectory() as scratch:
        for noise in (0.002, 0.01):
            truth = simulated_plate(path := Path(scratch, "plate.csv"), 96, noise)
            found = [curve["tm"] for curve in assays.dsf(path).curves]
            print(f"96 simulated wells, noise {noise:.1%}\n  jaxsed {errors(found, truth)}")
            if peers:
                print(f"  bada   {errors(peer(peers, _BADA, long_form(path))[1], truth)}")
        simulated_plate(path, 1536, 0.002)
        print(f"1,536 simulated wells\n  warm   {warm(partial(assays.dsf, path), 3)}")


def sec(peers: Path | None) -> None:
    path = public_data(RUN, "assays")
    result, first = timed(partial(assays.sec, path))
    run = select_trace(assays.read(path, "sec"), None)
    print(f"{len(run.signal):,} points\n  first  {first}")
    print(f"  warm   {(ours := warm(partial(assays.sec, path)))}")
    whole = assays.sec(path, window=(run.position[0], run.position[-1]))
    best = next(model for model in whole.models if model["optimal"])
    print(f"  SEC_R1 {result.sec_r1:.3f}; R_abs of the whole run {best['r_abs']:.3f}")
    if peers:
        seconds, residual = peer(peers, _HPLC, np.array([run.position, run.signal]))
        print(f"  hplc-py {seconds:.2f} s CPU: {seconds / ours.cpu:.0f} times as long")
        print(f"  its R_abs {residual / (run.signal - run.signal.min()).sum():.3f}")


def dls(_: Path | None) -> None:
    for name in CORRELOGRAMS:
        analyse = partial(assays.dls, public_data(name, "assays"))
        result, first = timed(analyse)
        print(f"{result.count} correlogram(s)\n  first  {first}\n  warm   {warm(analyse, 3)}")


def command(_: Path | None) -> None:
    for name in (PLATE, RUN, CORRELOGRAMS[1]):
        command_line(f"assay {name[:3]}", "assay", name[:3], public_data(name, "assays"), runs=3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dsf, sec, dls, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--peers", type=Path, metavar="PYTHON")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.peers)
