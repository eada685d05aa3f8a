import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_io_support import RADII, SIGNAL, refusal, write_run

from jaxsed.io.runs import read

FRINGES = {"name": "{:05d}.IP1", "kind": "P"}
INTENSITY = {"name": "{:05d}.RI1", "kind": "I"}


def changed(rows, value, signal=SIGNAL):
    signal = signal.copy()
    signal[rows] = value
    return signal


@pytest.mark.parametrize(
    ("kind", "scale", "ceiling"), [("R", 1, 4), ("R", 1, 3.2), ("F", 1e3, 4095)]
)
def test_clipped_readings_go_and_spikes_stay(tmp_path, kind, scale, ceiling):
    signal = changed(5, 2.5) * scale
    write_run(tmp_path, changed(slice(-4, None), ceiling, signal), kind=kind)
    scans = read(tmp_path)
    assert_allclose(scans[1].signal, signal[:-4])
    assert scans.warnings == (
        "Dropped 12 readings clipped at the detector's limit in scans 1, 2, 3.",
    )


@pytest.mark.parametrize(("kind", "scale"), [("P", 10), ("R", 1000), ("F", 1e5)])
def test_signals_on_other_scales_are_not_clipped(tmp_path, kind, scale):
    write_run(tmp_path, SIGNAL * scale, kind=kind)
    assert read(tmp_path).n_points == 180


def test_the_placeholder_for_no_light_is_dropped(tmp_path):
    write_run(tmp_path, changed([7, 9], 1), changed(7, 0, SIGNAL / 50))
    assert_array_equal(read(tmp_path)[0].radii_cm, np.delete(RADII, 7))


def test_radii_are_sorted_and_the_first_of_a_repeat_is_kept(tmp_path):
    write_run(tmp_path, np.r_[SIGNAL[::-1], 2, 2], radii=np.r_[RADII[::-1], 6.01, 0], numbers=(4,))
    scans = read(tmp_path)
    assert_array_equal(scans[0].radii_cm, RADII)
    assert_array_equal(scans[0].signal, SIGNAL)
    assert scans.warnings == (
        "Dropped 1 reading with an impossible radius in scan 4.",
        "Sorted the rows of scan 4 by radius.",
        "Dropped 1 reading at a repeated radius in scan 4.",
    )


def test_short_and_empty_scans_leave_the_others_whole(tmp_path):
    paths = write_run(tmp_path, numbers=range(1, 8))
    paths[0].write_text(paths[0].read_text()[:-5])
    for path, lines in ((paths[1], 12), (paths[2], 2)):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:lines]))
    write_run(tmp_path, SIGNAL * np.nan, numbers=(8,))
    scans = read(tmp_path)
    assert [len(scan.signal) for scan in scans] == [59, 10, 60, 60, 60, 60]
    assert scans.warnings == (
        "Kept the complete rows of scans 1, 2, cut off before the end.",
        "Dropped 60 readings with a missing or non-finite value in scan 8.",
        "Skipped scans 3, 8 with no usable reading.",
    )
    assert "no usable reading" in refusal(paths[2])
    assert "no usable reading" in refusal(tmp_path, scan_range="8:8")


def test_intensity_becomes_absorbance_or_pseudo_absorbance(tmp_path):
    lamp = 2000 + 30 * np.sin(40 * RADII)
    sample = changed([0, 1], [0, -3], lamp * 10**-SIGNAL)
    write_run(tmp_path, sample, lamp, **INTENSITY)
    write_run(tmp_path, sample / 2, lamp / 2, numbers=(4,), **INTENSITY)
    scans = read(tmp_path)
    assert scans.signal_type == "absorbance"
    assert scans.warnings == ("Dropped 8 readings with no light in scans 1, 2, 3, 4.",)
    assert_allclose(scans[3].signal, SIGNAL[2:], atol=1e-5)
    for sector, counts in (("sample", sample[2:]), ("reference", lamp)):
        scans = read(tmp_path, sector=sector)
        assert scans.signal_type == "pseudo-absorbance"
        assert np.ptp(scans[0].signal + np.log10(counts)) < 1e-5
        assert_allclose(scans[3].signal - scans[0].signal, np.log10(2), atol=1e-5)


def test_intensity_of_one_sector_is_pseudo_absorbance(tmp_path):
    write_run(tmp_path, 2000 * 10**-SIGNAL, 0 * SIGNAL, **INTENSITY)
    scans = read(tmp_path)
    assert scans.signal_type == "pseudo-absorbance"
    assert_allclose(scans[0].signal, SIGNAL - SIGNAL.min(), atol=2e-3)


@pytest.mark.parametrize("number", [1, 3, 5])
def test_whole_fringe_jumps_are_repaired(tmp_path, number):
    write_run(tmp_path, numbers=range(1, 6), **FRINGES)
    write_run(tmp_path, SIGNAL + (RADII > 6.03) - 2 * (RADII > 6.061), numbers=(number,), **FRINGES)
    scans = read(tmp_path)
    assert_allclose(scans[number - 1].signal, SIGNAL, atol=1e-5)
    assert scans.warnings == (f"Repaired 2 whole-fringe jumps in scan {number}.",)


@pytest.mark.parametrize(
    ("signal", "numbers"),
    [
        (SIGNAL + (RADII > 6.03), (1, 2, 3, 4, 5)),  # in every scan, like a meniscus
        (SIGNAL + 1.4 * (RADII > 6.03), (3,)),  # not a whole number
        (SIGNAL + (RADII == 6.03), (3,)),  # a spike
        (SIGNAL + 3 * np.tanh((RADII - 6.03) / 0.006), (1,)),  # a steep boundary
    ],
)
def test_ambiguous_steps_are_left(tmp_path, signal, numbers):
    write_run(tmp_path, numbers=range(1, 6), **FRINGES)
    write_run(tmp_path, signal, numbers=numbers, **FRINGES)
    scans = read(tmp_path)
    assert_allclose(scans[numbers[0] - 1].signal, signal, atol=1e-5)
    assert scans.warnings == ()
