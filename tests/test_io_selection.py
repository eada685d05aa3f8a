import json
import shutil

import pytest
from test_io_support import SIGNAL, numbers, refusal, write_run

from jaxsed.io.runs import describe, read

OPTIMA = "RunId{}-s0001-c1-s{{:04d}}-w{}-r_-n1.{}1"


@pytest.mark.parametrize(
    ("other", "line", "option"),
    [
        ({"name": "{:05d}.RA2", "cell": 2}, "--cell 2", {"cell": 2}),
        ({"name": "B{:05d}.RA1"}, "--channel B", {"channel": "b"}),
        ({"name": "{:05d}.IP1", "kind": "P"}, "--optics interference", {"optics": "interference"}),
        ({"nm": 260}, "--wavelength 260", {"wavelength": 261}),
        ({"rpm": 40000}, "--rpm 40000", {"rpm": 40000}),
        ({"name": "second_{:03d}.RA1"}, "second", {"run": "second"}),
    ],
)
def test_a_mixture_lists_the_option_that_picks_each_part(tmp_path, other, line, option):
    write_run(tmp_path)
    write_run(tmp_path, numbers=(4, 5), **other)
    message = refusal(tmp_path)
    assert f"{line}  (2 scans)" in message.replace('"', "")
    assert "(3 scans)" in message
    assert numbers(tmp_path, **option) == [4, 5]
    assert numbers(tmp_path, scan_range=(1, 3)) == [1, 2, 3]


def test_an_option_that_matches_nothing_lists_what_is_there(tmp_path):
    write_run(tmp_path)
    assert refusal(tmp_path, cell=2).endswith("--cell 2. Choose from:\n  --cell 1  (3 scans)")
    assert "--wavelength 280  (3 scans)" in refusal(tmp_path, wavelength=260)
    assert "numbered 1 to 3" in refusal(tmp_path, scan_range="7:9")
    assert "--sector is for intensity scans" in refusal(tmp_path, sector="sample")


def test_folders_are_separate_runs_even_when_their_numbers_continue(tmp_path):
    write_run(tmp_path / "run1")
    write_run(tmp_path / "run10", numbers=(4, 5))
    assert "several runs" in refusal(tmp_path)
    assert numbers(tmp_path, run="run1") == [1, 2, 3]


def test_a_copy_counts_once_and_a_rival_is_refused(tmp_path):
    shutil.copy(write_run(tmp_path)[1], tmp_path / "00002 - Copy.RA1")
    assert [scan.name for scan in read(tmp_path)] == ["00001.RA1", "00002.RA1", "00003.RA1"]
    write_run(tmp_path, SIGNAL / 2, name="{:05d} (1).RA1", numbers=(3,))
    assert "both are scan 3" in refusal(tmp_path)


def test_wandering_wavelength_and_speed_are_one_series(tmp_path):
    for number, (nm, rpm) in enumerate([(279, 49980), (281, 50000), (280, 50030)], 1):
        write_run(tmp_path, numbers=(number,), nm=nm, rpm=rpm)
    assert numbers(tmp_path) == numbers(tmp_path, wavelength=280, rpm=50000) == [1, 2, 3]


def test_scans_during_acceleration_are_skipped_but_speed_steps_are_not(tmp_path):
    write_run(tmp_path, numbers=(3, 4, 5))
    write_run(tmp_path, numbers=(1,), rpm=20000, seconds=70)
    write_run(tmp_path, numbers=(2,), rpm=41000, seconds=140)
    assert numbers(tmp_path) == [3, 4, 5]
    assert read(tmp_path).warnings == (
        "Skipped 2 scans recorded while the rotor was accelerating.",
    )
    write_run(tmp_path, numbers=(2,), rpm=41000, seconds=1500)
    assert "--rpm 41000  (1 scan)" in refusal(tmp_path)


def test_optima_pairs_wavelengths_and_runs(tmp_path):
    write_run(tmp_path, name=OPTIMA.format(7, 280, "ra"))
    write_run(tmp_path, SIGNAL, SIGNAL * 10, name=OPTIMA.format(7, 280, "ri"), kind="I")
    assert read(tmp_path)[0].signal == pytest.approx(SIGNAL)
    assert read(tmp_path, optics="intensity")[0].signal == pytest.approx(1, abs=1e-5)
    assert read(tmp_path, sector="sample").signal_type == "pseudo-absorbance"
    write_run(tmp_path, name=OPTIMA.format(7, 281, "ra"), nm=281, numbers=(1, 2))
    assert numbers(tmp_path, wavelength=281) == [1, 2]
    write_run(tmp_path, name=OPTIMA.format(8, 280, "ra"), numbers=(4,))
    assert "several runs" in refusal(tmp_path, wavelength=280)
    assert numbers(tmp_path, run="RunId8") == [4]


def test_range_then_stride_then_time_factor(tmp_path):
    write_run(tmp_path, numbers=range(3, 13))
    scans = read(tmp_path, scan_range="4:10", stride=3, time_factor=1.1)
    assert scans.seconds == pytest.approx([2640, 4620, 6600])
    assert scans.omega2t == pytest.approx(1.1 * read(tmp_path).omega2t[[1, 4, 7]])
    assert scans.choice == {"scan_range": (4, 10), "stride": 3, "time_factor": 1.1}


def test_a_clock_that_runs_backward_suggests_a_range(tmp_path):
    write_run(tmp_path)
    write_run(tmp_path, numbers=(4,), seconds=200)
    message = refusal(tmp_path, stride=2)
    assert "after scan 3 (from 1800 s to 200 s)" in message
    assert "--scan-range 1:3" in message
    assert numbers(tmp_path, scan_range="1:3") == [1, 2, 3]


def test_describe_takes_a_mixed_folder(tmp_path):
    write_run(tmp_path)
    write_run(tmp_path, name="{:05d}.IP2", kind="P", cell=2, nm=675, numbers=(5, 6))
    summary = json.loads(json.dumps(describe(tmp_path), allow_nan=False))
    assert (summary["kind"], summary["count"], len(summary["groups"])) == ("scans", 5, 2)
    assert summary["groups"][1] == {
        "run": tmp_path.as_posix(),
        "cell": 2,
        "channel": "",
        "optics": "interference",
        "wavelength_nm": 675,
        "rpm": 50000,
        "count": 2,
        "scan_range": [5, 6],
        "seconds": [3000, 3600],
        "celsius": 20.5,
        "radii_cm": [6.0, 6.118],
        "label": "Sample A",
    }
