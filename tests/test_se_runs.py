"""Whole runs: artefacts, six channels, the approach to equilibrium, files and commands."""

import dataclasses
import json
import sys
from functools import partial

import numpy as np
import pytest

import jaxsed
from jaxsed import InputError, kernels, se, sv
from jaxsed.auc.conditions import conditions
from jaxsed.auc.experiment import require_velocity
from jaxsed.cli import main
from jaxsed.settings.auc import Sample

quick = partial(se.fit, resamples=0)
BUFFER = {"vbar": 0.743, "density": 1.00379}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optics": "interference", "ri_noise": 1, "ti_noise": 0.02},
        {"species": [(50, 2.5)]},
        {"rpm": (20_000, 10_000, 15_000)},
    ],
    ids=["absorbance", "interference", "dark near the bottom", "speeds out of order"],
)
def test_geometry_and_stretch_come_from_the_scans(options):
    result = quick(se.simulate(stretch=0.008, **options))
    assert result.weight_average_kda == pytest.approx(50, rel=0.015)
    assert [row["equilibrium"] for row in result.speeds] == ["reached"] * 3
    assert (result.meniscus_cm, result.bottom_cm) == pytest.approx((6.75, 7.15), abs=0.003)
    assert result.speeds[-1]["bottom_cm"] - result.bottom_cm == pytest.approx(0.008, abs=0.0015)


def test_a_floating_sample():
    buffer = {"vbar": 1.05, "density": 1.2}
    assert quick(se.simulate(**buffer), **buffer).weight_average_kda == pytest.approx(50, rel=0.02)


def test_each_of_six_channels_is_fitted_on_its_own():
    scans = se.simulate(six_channel=True)
    best = quick(scans)
    assert (best.column, best.n_columns) == (2, 3)
    assert [row["signal"] for row in best.candidates] == pytest.approx([0.12, 0.24, 0.4], rel=0.05)
    assert any("--column picks another" in warning for warning in best.warnings)
    for choice in ({"column": 1}, {"fit_range": (6.45, 6.62)}):
        assert quick(scans, **choice).meniscus_cm == pytest.approx(6.4, abs=0.002)
    with pytest.raises(InputError, match="across a rib"):
        quick(scans, fit_range=(6.45, 7.1))


def lamm_run(hours):
    """A 3 mm column on its way to equilibrium, from the Lamm equation."""
    sample, radii = conditions(Sample(), 20.0), np.linspace(6.85, 7.15, 151)
    times = 3600 * hours * np.arange(1, 9) / 8
    run = {"rpm": 12_000.0, "meniscus_cm": 6.85, "bottom_cm": 7.15}
    s = np.array([3.5])
    profiles = kernels.lamm_profiles(
        s, sample.diffusion(s, 1.3), times_s=times, radii_cm=radii, **run
    )
    signals = 0.5 * np.asarray(profiles[0]) + np.random.default_rng(0).normal(0, 0.004, (8, 151))
    scans = se.simulate(rpm=12_000, scans=8, hours=hours).parts[0]
    new = [
        dataclasses.replace(scan, radii_cm=radii, signal=signal)
        for scan, signal in zip(scans, signals, strict=True)
    ]
    return dataclasses.replace(scans, scans=tuple(new)), sample.molar_mass_kda(s, 1.3)[0]


def test_equilibrium_is_tested_against_the_lamm_equation():
    (early, _), (late, mass) = lamm_run(8), lamm_run(40)
    unsettled, settled = quick(early), quick(late)
    assert "No speed has reached equilibrium" in unsettled.failures[0]
    to_come = np.ptp(late[-1].signal[[10, -10]]) / np.ptp(early[-1].signal[[10, -10]]) - 1
    assert unsettled.speeds[0]["remaining"] == pytest.approx(to_come, rel=0.4)
    assert settled.converged and settled.speeds[0]["equilibrium"] == "reached"
    assert settled.weight_average_kda == pytest.approx(mass, rel=0.03)


def test_a_speed_far_from_equilibrium_is_left_out():
    scans = se.simulate(hours=14)
    result = quick(scans)
    assert [row["used"] for row in result.speeds] == [False, True, True]
    assert "has not reached equilibrium" in result.warnings[0]
    assert quick(scans, keep_unsettled=True).n_scans == 3


@pytest.mark.parametrize(
    "options",
    [{}, {"species": [(0.3, 0.5)]}, {"interval": 3600}, {"optics": "interference", "ri_noise": 1}],
    ids=["usual", "slow peptide", "overnight", "interference"],
)
def test_velocity_runs_are_told_from_equilibrium(options):
    scans = sv.simulate(scans=20, **options)
    for part in (scans, dataclasses.replace(scans, scans=scans.scans[10:])):
        require_velocity(part)
    with pytest.raises(InputError, match="Use jaxsed sv fit"):
        se.fit(scans)


@pytest.mark.parametrize("options", [{}, {"rpm": 15_000}, {"rpm": 15_000, "six_channel": True}])
def test_equilibrium_runs_are_told_from_velocity(options):
    with pytest.raises(InputError, match="Use jaxsed se fit"):
        sv.fit(se.simulate(**options))


def test_commands_write_what_python_gives(monkeypatch, capsys, tmp_path):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["jaxsed", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    assert run("se simulate --species 120,0.3 --rpm 6000,9000,12000 -o run")[0] == 0
    status, out, _ = run("se fit run --speeds 6000,12000 --prior gaussian:120,5,100 --json")
    twin = se.fit(se.read("run", speeds=(6000, 12_000)), prior=se.GaussianPrior(120, 5))
    assert status == 0
    assert json.loads(out) == twin.summary() | {"output": "run-cm"}
    assert twin.weight_average_kda == pytest.approx(120, rel=0.02)
    assert jaxsed.load("run-cm").summary() == twin.summary()
    assert "with a flat prior" in (tmp_path / "run-cm/distribution.svg").read_text()
    table = np.genfromtxt("run-cm/fit.csv", delimiter=",", names=True)
    assert np.sqrt(np.mean((table["data"] - table["fit"]) ** 2)) == pytest.approx(twin.rmsd)

    status, out, _ = run("se fit run --model single --mass-range 1:10")
    assert status == 3 and "FAILED" in out
    status, _, message = run("sv fit run")
    assert status == 2 and "jaxsed se fit" in message


def test_a_label_stays_text():
    result = dataclasses.replace(quick(se.simulate()), warnings=["<script>"])
    assert "&lt;script&gt;" in result._repr_html_()
    assert len(result.plot().axes) == 3


def test_speeds_in_folders_of_their_own_are_one_run(tmp_path):
    scans = se.simulate(scans=2).parts[0]
    for step in range(3):
        part = dataclasses.replace(scans, scans=scans.scans[2 * step : 2 * step + 2])
        jaxsed.save(part, tmp_path / f"speed{step}")
    assert [row["scan"] for row in quick(se.read(tmp_path)).speeds] == [2, 4, 6]


@pytest.mark.parametrize("wavelength", [None, 230, 260, 280])
@pytest.mark.parametrize(("cell", "kda", "within"), [(1, 24, 1.5), (2, 9.2, 0.6)])
def test_dna_and_protein_agree_with_sedphat(reference, cell, kda, within, wavelength):
    folder = reference("data/auc/sedphat-dna-protein-se")
    result = quick(se.read(folder, cell=cell, wavelength=wavelength), **BUFFER)
    assert result.converged
    assert result.weight_average_kda == pytest.approx(kda, abs=within)
    assert result.meniscus_cm == pytest.approx({1: 6.688, 2: 6.699}[cell], abs=0.003)
    assert [row["equilibrium"] for row in result.speeds] == ["reached"] * 3


@pytest.mark.parametrize(("cell", "menisci"), [(1, (5.9, 6.405, 6.9)), (3, (5.88, 6.39, 6.88))])
def test_real_six_channel_cells(reference, cell, menisci):
    scans = se.read(reference("data/auc/sedphat-6channel-se"), cell=cell)
    for column, meniscus in enumerate(menisci):
        result = quick(scans, column=column)
        assert result.converged and result.rmsd < 0.01
        assert result.meniscus_cm == pytest.approx(meniscus, abs=0.006)


def test_real_runs_are_refused_by_the_other_command(reference):
    with pytest.raises(InputError, match="Use jaxsed sv fit"):
        se.fit(se.read(reference("data/auc/sedfit-bsa-if")))
    folder = reference("data/auc/sedphat-dna-protein-se")
    with pytest.raises(InputError, match="Use jaxsed se fit"):
        sv.fit(sv.read(folder, cell=1, wavelength=280, rpm=16_000))
