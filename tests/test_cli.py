import json
import shutil

import pytest

import jaxsed


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    return jaxsed.save(jaxsed.sv.simulate(scans=20), tmp_path_factory.mktemp("scans") / "run 1")


def test_simulate_fit_and_info(run, tmp_path):
    status, out, _ = run(
        "sv", "simulate", "--species", "7,1,1.5", "--scans", 20, "-o", "run", "--json"
    )
    assert (status, json.loads(out)["count"]) == (0, 20)
    assert json.loads(run("info", "run", "--json")[1])["count"] == 20

    status, out, messages = run("sv", "fit", "run", "--json", "--stride", 2, "--integrate", "6:8")
    printed = json.loads(out)
    twin = jaxsed.sv.fit(jaxsed.sv.read("run", stride=2), integrate=[(6, 8)])
    assert status == 0
    assert printed == twin.summary() | {"output": "run-cs"}
    assert printed["peaks"][0]["s"] == pytest.approx(7, abs=0.02)
    assert printed["prior_conflict"] is False
    assert "rmsd" in messages
    assert len(jaxsed.load(tmp_path / "run-cs").checksums) >= 10
    assert "assumed: a typical protein" in run("info", "run-cs")[1]
    assert "50000" in run("info", "run")[1]


def test_demo_replaces_nothing(run, tmp_path):
    (tmp_path / "jaxsed-demo").mkdir()
    status, out, _ = run("demo")
    assert status == 0
    assert "s20,w" in out
    assert jaxsed.load("jaxsed-demo-2").peak_rows[0]["s"] == pytest.approx(4.3, abs=0.03)
    assert run("demo", "-o", "jaxsed-demo-2")[0] == 2


def test_a_failed_fit_is_saved_marked_and_exits_3(run, scans, tmp_path):
    status, out, messages = run("sv", "fit", scans, "--ff0", 4, "--max-iterations", 1, "-o", "out")
    assert status == 3
    assert "FAILED" in out
    assert "did not converge" in messages
    assert not jaxsed.load("out").converged
    assert "failed its own checks" in (tmp_path / "out" / "report.html").read_text("utf-8")


def assert_refused(outcome, tmp_path, cause):
    status, out, messages = outcome
    assert (status, out) == (2, "")
    assert cause in messages
    assert [path.name for path in tmp_path.iterdir()] in ([], ["in"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--meniscus", 7.6], "beyond the data"), (["--viscosity-cp", 0.01002], "poise")],
)
def test_bad_options_exit_2(run, scans, tmp_path, options, cause):
    assert_refused(run("sv", "fit", scans, "--json", *options), tmp_path, cause)


@pytest.mark.parametrize(
    "damage", [lambda raw: bytes(range(256)) * 9, lambda raw: raw[:35]], ids=["binary", "cut"]
)
def test_a_bad_file_exits_2(run, scans, tmp_path, damage):
    file = shutil.copytree(scans, tmp_path / "in") / "00007.RA1"
    file.write_bytes(damage(file.read_bytes()))
    assert_refused(run("sv", "fit", "in"), tmp_path, "00007.RA1")


def test_no_finite_readings_exit_2(run, scans, tmp_path):
    for file in shutil.copytree(scans, tmp_path / "in").glob("*.RA1"):
        file.write_text("\n".join([*file.read_text().splitlines()[:2], "6.5 nan 0", "6.6 nan 0\n"]))
    assert_refused(run("sv", "fit", "in"), tmp_path, "finite")


def test_an_empty_folder_exits_2(run, tmp_path):
    (tmp_path / "in").mkdir()
    assert_refused(run("sv", "fit", "in"), tmp_path, "no scan")


def test_the_input_is_never_overwritten(run, scans, tmp_path):
    shutil.copytree(scans, tmp_path / "in")
    assert_refused(run("sv", "fit", "in", "-o", "in", "--overwrite"), tmp_path, "input")
    assert len(jaxsed.sv.read("in")) == 20
