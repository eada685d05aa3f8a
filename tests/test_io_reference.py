"""The readers on public instrument files."""

import dataclasses

import numpy as np
import pytest

from jaxsed.io.fringes import repair_jumps
from jaxsed.io.runs import describe, read


@pytest.fixture(scope="module")
def bsa(reference):
    return read(reference("data/auc/sedfit-bsa-if"))


def test_bsa_keeps_every_point_and_value(reference, bsa):
    assert (len(bsa), bsa.unit, bsa.rpm, bsa.warnings) == (129, "fringes", 50000, ())
    assert (bsa[0].seconds, bsa[0].omega2t, bsa[0].cell) == (190, 1.9906e9, 4)
    for scan in bsa:
        rows = np.loadtxt(reference("data/auc/sedfit-bsa-if") / scan.name, skiprows=2)
        np.testing.assert_array_equal(np.column_stack([scan.radii_cm, scan.signal]), rows)
    assert sum(np.sum((s.radii_cm >= 6.2397) & (s.radii_cm <= 7.1658)) for s in bsa) == 167_442


@pytest.mark.parametrize("radius_cm", [6.3, 6.5, 7.1])
def test_a_jump_added_to_bsa_is_repaired(bsa, radius_cm):
    scans, scan = list(bsa), bsa[20]
    scans[20] = dataclasses.replace(scan, signal=scan.signal - (scan.radii_cm > radius_cm))
    repaired, count = repair_jumps(scans, 20)
    assert count == 1
    np.testing.assert_allclose(repaired.signal, scan.signal, atol=1e-12)


def test_openauc_demo(reference):
    scans = read(reference("data/auc/ultrascan-demo1-auc"), wavelength=259)
    assert (len(scans), scans.rpm, scans[0].seconds, scans.n_points) == (20, 42000, 2988, 18_364)
    upper = scans[0].radii_cm < 6.3
    assert scans[0].radii_cm[np.argmax(scans[0].signal[upper])] == pytest.approx(6.02, abs=0.003)


def test_equilibrium_folder_sorts_into_its_series(reference):
    folder = reference("data/auc/sedphat-dna-protein-se")
    groups = describe(folder)["groups"]
    assert [(g["cell"], g["wavelength_nm"], g["rpm"], g["count"]) for g in groups] == [
        (cell, nm, rpm, count)
        for cell in (1, 2)
        for nm in (230, 260, 280)
        for rpm, count in ((16000, 12), (24000, 9), (30000, 9))
    ]
    scans = read(folder, cell=2, wavelength=230, rpm=30000)
    assert max(scan.signal.max() for scan in scans) < 4


def test_six_channel_cells_lose_their_dark_readings(reference):
    scans = read(reference("data/auc/sedphat-6channel-se"), cell=3, rpm=9000)
    assert (scans.label, scans.n_points) == ("1TET", 2640)
    assert scans.warnings == ("Dropped 26 readings with no light in 7 scans.",)


def test_old_file_names(reference):
    scans = read(reference("data/auc/sedfit-xf0011-oldformat"))
    assert [scan.number for scan in scans] == [6, 11, 16, 21, 26, 31, 36, 40]
    assert (scans[1].seconds, scans[1].signal[0], scans.n_points) == (3300, -0.403715, 7000)
