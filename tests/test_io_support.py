"""Small scan files for the readers' tests, written without the writer under test."""

import numpy as np
import pytest

from jaxsed import InputError
from jaxsed.io.runs import read

RADII = np.round(6.0 + 0.002 * np.arange(60), 4)
SIGNAL = np.round(0.5 + 0.4 * np.tanh((RADII - 6.06) / 0.02), 5)


def scan_text(*columns, kind="R", cell=1, rpm=50000, seconds=600, nm=280, radii=RADII):
    omega2t = (rpm * np.pi / 30) ** 2 * seconds
    header = f"{kind} {cell} 20.5 {rpm} {seconds:07d} {omega2t:.4E} {nm} 1"
    rows = [
        f"{radius:9.4f}" + "".join(f" {value:13.5E}" for value in values)
        for radius, *values in zip(radii, *(columns or [SIGNAL]), strict=True)
    ]
    return "\n".join(["Sample A", header, *rows, ""])


def write_run(folder, *columns, name="{:05d}.RA1", numbers=(1, 2, 3), **header):
    """The same columns in each scan, 600 s apart."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name.format(number) for number in numbers]
    for number, path in zip(numbers, paths, strict=True):
        path.write_text(scan_text(*columns, **{"seconds": 600 * number, **header}))
    return paths


def numbers(source, **options):
    return [scan.number for scan in read(source, **options)]


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return str(caught.value)


def test_the_support_files_read_back(tmp_path):
    write_run(tmp_path)
    scans = read(tmp_path)
    assert repr(scans) == (
        "<Scans: 3 absorbance scans of cell 1, 280 nm, 50,000 rpm, 20.5 C, 600 to 1,800 s, "
        "180 points>"
    )
    assert (scans.label, scans.unit, scans.warnings) == ("Sample A", "OD", ())
    assert scans.seconds.tolist() == [600, 1200, 1800]
    np.testing.assert_array_equal(scans[2].signal, SIGNAL)
