import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxsed
from jaxsed import InputError, sv
from jaxsed.cli.commands import app
from jaxsed.io import store
from jaxsed.kernels import gilbert_boundaries

S, MASSES = (3.5, 5.0, 6.5), (40.0, 70.0)
A, B = np.array([0.5, 1, 2, 4, 8, 16]), np.full(6, 2.0)
KNOWN = dict(s_a=3.5, s_b=5.0, signal_per_um=MASSES)
C = np.array([0.2, 0.5, 1, 2, 5, 10, 30])


def pair_sw(a=A, b=B, kd=1.0):
    bound = (a + b + kd - np.sqrt((a + b + kd) ** 2 - 4 * a * b)) / 2
    signals = np.array([40 * (a - bound), 70 * (b - bound), 110 * bound])
    return S @ signals / signals.sum(axis=0)


def dimer_sw(c=C, kd=2.0):
    return 8 - 3 * (np.sqrt(kd**2 + 8 * kd * c) - kd) / (4 * c)


def test_monomer_and_dimer_are_recovered_from_the_closed_form():
    fit = sv.isotherm({"c (nM)": 1000 * C, "sw": dimer_sw()})
    assert fit.converged and fit.reaction == "dimer" and fit.s_b is None
    assert (fit.kd_um, fit.s_a, fit.s_ab) == pytest.approx((2, 5, 8), rel=1e-5)
    assert fit.priors[1] == sv.GilbertPrior(kd_um=2, s_a=5, s_ab=8, a_um=0.5)
    np.testing.assert_allclose(
        fit.curve_values[0, :, 0], dimer_sw(fit.curve_loading_um[0, :, 0]), 1e-5
    )


@pytest.mark.parametrize("swapped", [False, True])
def test_boundaries_give_every_s_and_the_molar_signals(swapped):
    found = [
        gilbert_boundaries(S, own, kd_um=1, signal_per_um=MASSES) for own in zip(A, B, strict=True)
    ]
    table = pd.DataFrame(
        {
            "A": B if swapped else A,
            "B": A if swapped else B,
            "sw": pair_sw(),
            "s fast": [float(own.reaction_s) for own in found],
            "fast signal": [float(own.reaction_signal) for own in found],
            "slow signal": [float(own.undisturbed_signal) for own in found],
        }
    )
    fit, order = sv.isotherm(table), -1 if swapped else 1
    assert fit.converged and not fit.warnings and fit.degrees_of_freedom == 14
    assert (fit.kd_um, *(fit.s_a, fit.s_b)[::order], fit.s_ab) == pytest.approx((1, *S), rel=1e-5)
    assert fit.signal_per_um[::order] == pytest.approx(MASSES)


def test_intervals_are_those_of_a_grid_search():
    sw = pair_sw() + np.random.default_rng(1).normal(0, 0.02, 6)
    fit = sv.isotherm({"A": A, "B": B, "sw": sw, "error": np.full(6, 0.05)}, **KNOWN)
    kd, s_ab = np.geomspace(0.1, 10, 1500), np.linspace(6, 7.5, 1500)
    bound = (A + B + kd[:, None] - np.sqrt((A + B + kd[:, None]) ** 2 - 4 * A * B)) / 2
    share = 110 * bound / (40 * A + 70 * B)
    base = (3.5 * 40 * (A - bound) + 5 * 70 * (B - bound)) / (40 * A + 70 * B)
    chi2 = (((base + share * s_ab[:, None, None] - sw) / 0.05) ** 2).sum(axis=-1)
    inside = chi2 < chi2.min() + 1.96**2
    assert (fit.kd_um_ci_low, fit.kd_um_ci_high) == pytest.approx(kd[inside.any(0)][[0, -1]], 5e-3)
    assert (fit.s_ab_ci_low, fit.s_ab_ci_high) == pytest.approx(s_ab[inside.any(1)][[0, -1]], 5e-4)


def test_without_errors_the_scatter_sets_the_intervals():
    noise = np.random.default_rng(0).normal(0, 0.01, len(C))
    fits = [sv.isotherm({"c": C, "sw": dimer_sw() + k * noise}, s_a=5) for k in (1, 3)]
    widths = [np.log(fit.kd_um_ci_high / fit.kd_um_ci_low) for fit in fits]
    assert widths[1] == pytest.approx(3 * widths[0], rel=0.05)
    assert all(fit.kd_um_ci_low < 2 < fit.kd_um_ci_high for fit in fits)


@pytest.mark.parametrize(
    ("sw", "options", "message"),
    [
        (8 + 0.01 * (-1) ** np.arange(7), {"s_a": 5}, "K_D is not determined"),
        (dimer_sw()[::-1], {"s_a": 8}, "no association"),
        (dimer_sw(), {"s_a": 3, "s_ab": 6}, "misses the data"),
    ],
)
def test_a_series_that_cannot_give_kd_fails(sw, options, message):
    fit = sv.isotherm({"c": C, "sw": sw}, **options)
    assert not fit.converged and not fit.priors and message in " ".join(fit.failures)


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ({"c": C[:3], "sw": dimer_sw()[:3]}, {}, "3 usable values for 3 unknowns"),
        ({"c": -C, "sw": dimer_sw()}, {}, "Sample 0, a_um"),
        ({"c": 0 * C, "sw": dimer_sw()}, {}, "lacks a concentration"),
        ({"c": C, "sw": np.inf * C}, {}, "Sample 0, column 'sw'"),
        ({"c": C, "sw": C[:3]}, {}, "one entry for each sample"),
        ({"c": C, "sw": dimer_sw()}, {"s_b": 3}, "no concentration of B"),
        ({"c": C, "sw": dimer_sw()}, {"s_a": 5, "s_ab": 4}, "fastest species"),
        ({"A": A, "B": B, "fast fraction": 80 + A}, {}, "percentages"),
        ({"A": A, "B": B, "fast signal": A}, {}, "undisturbed"),
        ({"c": [1], "result": ["no-such-folder"]}, {}, "holds no result.h5"),
        ([1, 2], {"loading_um": [1, 2]}, "not a complete result"),
        (["x", "y"], {}, "loading_um"),
    ],
)
def test_bad_series_are_refused(series, options, message):
    with pytest.raises(InputError, match=message):
        sv.isotherm(series, **options)


def run(a):
    return sv.simulate(
        reacting_s=S,
        mass_kda=MASSES,
        loading_um=(a, 2),
        kd_um=1,
        optics="interference",
        scans=16,
        radial_step=0.003,
        noise=0.003,
    )


FIT = dict(meniscus=6.1, bottom=7.2, fix="meniscus", s_range=(1, 9), s_points=64, resamples=0)


@pytest.fixture(scope="module")
def fits():
    return [sv.fit(run(a), **FIT) for a in A[1:5]]


def test_from_scans_to_kd_and_back_to_the_prior(fits):
    fit = sv.isotherm(fits, loading_um=np.column_stack([A, B])[1:5], s_a=3.5, s_b=5)
    assert fit.converged and fit.samples["reaction_s"].count() >= 3
    assert fit.kd_um == pytest.approx(1, rel=0.1) and fit.s_ab == pytest.approx(6.5, rel=0.01)
    assert fit.kd_um_ci_low < 1 < fit.kd_um_ci_high
    again = sv.fit(run(A[3]), **FIT, prior=fit.priors[2])
    assert again.converged and again.c.max() > again.c_flat.max()


def test_peaks_of_both_components_are_not_read_as_a_reaction_boundary(fits):
    peak = fits[0].peak_rows[0] | {"signal": 0.3, "fraction": 1 / 3}
    peaks = [peak | {"s": s, "s20w": s} for s in S]
    results = [dataclasses.replace(fits[0], peak_rows=peaks), *fits[1:]]
    fit = sv.isotherm(results, loading_um=np.column_stack([A, B])[1:5], **KNOWN)
    assert fit.sample_rows[0]["reaction_s"] is None and "slow" in " ".join(fit.warnings)


def test_the_command_reads_folders_and_saves_a_result(fits, tmp_path):
    lines = ["A (uM);B (uM);result"]
    for a, fit in zip(A[1:5], fits, strict=True):
        (folder := tmp_path / "fits" / f"a&b {a:g}").mkdir(parents=True)
        (folder / store.FILE_NAME).write_bytes(store.encode(store.Record(fit.kind, vars(fit))))
        lines.append(f"{a:g};2;fits\\{folder.name}")
    (tmp_path / "series.csv").write_text("\n".join(lines))
    out = tmp_path / "out"
    command = ["sv", "isotherm", str(tmp_path / "series.csv"), "-o", str(out), "--json"]
    done = CliRunner().invoke(app, [*command, "--s-a", "3.5", "--s-b", "5"])
    assert done.exit_code == 0
    printed, loaded = json.loads(done.stdout), jaxsed.load(out)
    assert printed["kd_um"] == loaded.kd_um == pytest.approx(1, rel=0.1)
    assert printed["priors"] == (out / "priors.txt").read_text().split()
    assert pd.read_csv(out / "parameters.csv")["s_ab"][0] == pytest.approx(loaded.s_ab)
    assert pd.read_csv(out / "samples.csv")["a_um"].tolist() == A[1:5].tolist()
    assert "a&amp;b 1" in (out / "report.html").read_text(encoding="utf-8")
    assert jaxsed.info(out)["count"] == 4

    wrong = ["--s-a", "2", "--s-b", "3", "--s-ab", "4", "--overwrite"]
    assert CliRunner().invoke(app, [*command, *wrong]).exit_code == 3
    assert not jaxsed.load(out).converged
