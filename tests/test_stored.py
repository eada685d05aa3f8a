import json
import os
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import jaxsed
from jaxsed import InputError
from jaxsed.io.folder import write_folder

LABEL = '=1+1 <script>alert("x")</script> $\\bad{$ µ'


@pytest.fixture(scope="module")
def result():
    scans = jaxsed.sv.simulate(scans=20, ti_noise=0.02)
    return replace(
        jaxsed.sv.fit(scans, integrate=["3:5"]), label=LABEL, checksums={"<b>.RA1": "00"}
    )


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return jaxsed.save(result, tmp_path_factory.mktemp("results") / "a run")


def test_a_result_comes_back_whole(result, saved):
    loaded = jaxsed.load(saved)
    for field in fields(result):
        ours, theirs = getattr(loaded, field.name), getattr(result, field.name)
        if isinstance(theirs, np.ndarray):
            np.testing.assert_array_equal(ours, theirs)
        else:
            assert ours == json.loads(json.dumps(theirs))
    assert jaxsed.info(saved)["count"] == 20


def test_tables_allow_replotting(result, saved):
    points = pd.read_csv(saved / "fit.csv")
    np.testing.assert_allclose(points.data - points.fit, result.residuals, atol=1e-7)
    np.testing.assert_allclose(
        np.loadtxt(saved / "cs.dat", delimiter="\t").T, [result.s, result.c], rtol=1e-7
    )
    peaks = pd.read_csv(saved / "peaks.csv")
    np.testing.assert_allclose(peaks.s20w, result.peaks.s20w, rtol=1e-7)
    assert set(peaks.vbar) == {0.73}
    assert pd.read_csv(saved / "ranges.csv").signal[0] == pytest.approx(0.8, abs=0.02)


def test_report_is_self_contained_and_keeps_text_as_text(result, saved):
    page = (saved / "report.html").read_text("utf-8")
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 4
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<b>" not in page
    assert "assumed: water at 20.0 C" in page
    assert "assumed: a typical protein" in result._repr_html_()
    assert len(result.plot().axes) == 4


def test_damaged_foreign_and_newer_files_are_refused(saved, tmp_path):
    whole, copy = (saved / "result.h5").read_bytes(), tmp_path / "result.h5"
    with pytest.raises(InputError, match=r"holds no result\.h5"):
        jaxsed.load(tmp_path)
    copy.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cannot be opened"):
        jaxsed.load(tmp_path)
    for name, value, message in (
        ("format_version", 99, "upgrade"),
        ("format", "x", "another program"),
    ):
        copy.write_bytes(whole)
        with h5py.File(copy, "r+") as file:
            file.attrs[name] = value
        with pytest.raises(InputError, match=message):
            jaxsed.load(tmp_path)


def test_simulated_scans_read_back(tmp_path):
    scans = jaxsed.sv.simulate(scans=4, optics="interference", ri_noise=0.1)
    again = jaxsed.sv.read(jaxsed.save(scans, tmp_path / "scans"))
    np.testing.assert_allclose(again.omega2t, scans.omega2t, rtol=1e-5)
    for ours, theirs in zip(again, scans, strict=True):
        np.testing.assert_allclose(ours.signal, theirs.signal, rtol=1e-5, atol=1e-7)


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_only_our_own_files_are_replaced_and_only_on_request(tmp_path):
    folder = write_folder(tmp_path / "new" / "out", {"a": b"1"}, overwrite=False)
    with pytest.raises(InputError, match="--overwrite"):
        write_folder(folder, {"b": b"2"}, overwrite=False)
    (folder / ".DS_Store").touch()
    write_folder(folder, {"b": b"2"}, overwrite=True)
    assert set(contents(folder)) == {"b", ".jaxsed.json"}
    assert list(folder.parent.iterdir()) == [folder]
    for name in ("notes.txt", "b"):
        (folder / name).write_text("mine")
        before = contents(tmp_path)
        with pytest.raises(InputError, match=name):
            write_folder(folder, {"c": b"3"}, overwrite=True)
        assert contents(tmp_path) == before
        (folder / name).unlink()


@pytest.mark.parametrize("step", ["write", "swap"])
def test_a_failed_write_loses_nothing_and_leaves_nothing(tmp_path, monkeypatch, step):
    folder = write_folder(tmp_path / "out", {"a": b"1"}, overwrite=False)
    before, rename = contents(tmp_path), Path.rename

    def fail(*_):
        raise OSError(28, "No space left on device")

    if step == "write":
        monkeypatch.setattr(os, "fsync", fail)
    else:
        monkeypatch.setattr(
            Path, "rename", lambda a, b: (fail if "-new-" in a.name else rename)(a, b)
        )
    with pytest.raises(InputError, match="No space"):
        write_folder(folder, {"a": b"2"}, overwrite=True)
    assert contents(tmp_path) == before
    assert list(tmp_path.iterdir()) == [folder]
