import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit

import jaxsed
from jaxsed import assays
from jaxsed.assays.melting.two_state import POINTS, fit_scaled
from jaxsed.kernels import melt_curve

T = np.arange(20, 90.01, 0.2)


def step(tm, tw=2.0, t=T):
    return expit((t - tm) / tw)


@pytest.fixture
def plate(tmp_path):
    def write(t=T, **wells):
        path = tmp_path / "plate.csv"
        header = ",".join(["Temperature", *wells])
        table = np.column_stack([t, *wells.values()])
        np.savetxt(path, table, "%.10g", ",", header=header, comments="")
        return path

    return write


@pytest.mark.parametrize("spacing", [0.02, 0.2, 0.5, 1.0])
@pytest.mark.parametrize(("tm", "tw"), [(55.37, 2.0), (38.0, 3.0), (71.5, 1.0)])
def test_a_sigmoid_gives_its_exact_variables(plate, spacing, tm, tw):
    t = np.arange(20, 95.01, spacing)
    (curve,) = assays.dsf(plate(t, A1=300 + 5000 * step(tm, tw, t))).curves
    lowest = step(tm, tw, 20)
    assert curve["tm"] == pytest.approx(tm, abs=0.02)
    assert curve["tw"] == pytest.approx(tw, rel=0.01)
    assert curve["r30"] == pytest.approx((step(tm, tw, 30) - lowest) / (0.5 - lowest), abs=1e-3)
    assert curve["rmt"] == pytest.approx(0, abs=0.015)
    assert (curve["tm_fit"], curve["tw_fit"]) == pytest.approx((tm, tw), abs=2e-3)
    assert curve["flags"] == []


def test_minor_transitions_and_a_bright_start(plate):
    bright = 0.3 * (1 - step(40, 1.0)) + step(65)
    falling = 1 - T / 100 + 0.1 * step(55, 1.0)
    path = plate(
        A1=0.25 * step(38, 1.0) + 0.75 * step(62),
        A2=0.7 * step(45) + 0.3 * step(75),
        A3=bright,
        A4=falling,
    )
    early, late, start, slope = assays.dsf(path).curves
    assert (early["tm"], late["tm"]) == pytest.approx((62, 45), abs=0.02)
    assert (early["rmt"], late["rmt"]) == pytest.approx((0.25, 0.3), abs=0.005)
    assert "several transitions" in early["flags"]
    assert start["r30"] == pytest.approx((0.3 - bright.min()) / (0.5 - bright.min()), abs=2e-3)
    assert slope["r30"] == pytest.approx((0.7 - 0.2) / (0.5 - 0.2), abs=0.01)
    assert slope["rmt"] > 0.8


def test_r30_needs_a_dye_and_30_degrees(plate):
    late = assays.dsf(plate(T[60:], A1=step(55)[60:]))
    assert late.curves[0]["r30"] is None
    assert "R30 is missing" in late.warnings[0]
    path = plate(**{"Ratio 350/330": 1.2 - 0.001 * T - 0.3 * step(48)})
    (curve,) = assays.dsf(path).curves
    assert curve["r30"] is None
    assert (curve["tm"], curve["tw"], curve["tm_fit"]) == pytest.approx((48, 2, 48), abs=0.02)


def test_bad_wells_are_flagged_and_sink_nothing(plate):
    rng, good = np.random.default_rng(0), 100 + 1000 * step(55)
    spiked, gappy = good.copy(), good.copy()
    spiked[60] += 3000
    gappy[::7] = np.nan
    wells = {
        "A1": (good, 55, []),
        "A2": (0 * T, None, ["flat"]),
        "A3": (100 + rng.normal(size=len(T)), None, ["flat"]),
        "A4": (np.nan * T, None, ["unreadable"]),
        "A5": (1000 - 5 * T + rng.normal(size=len(T)), None, ["no transition"]),
        "A6": (np.minimum(good, 1020), 55, ["saturated"]),
        "A7": (np.minimum(good, 400), None, ["saturated", "no transition"]),
        "A8": (spiked, 55, ["spikes"]),
        "A9": (gappy, 55, []),
        "A10": (good.round(), 55, []),
        "A11": (100 + 1000 * step(95), None, ["no transition"]),
        "A12": (1e-3 * good, 55, ["faint"]),
    }
    result = assays.dsf(plate(**{name: well[0] for name, well in wells.items()}))
    for curve, (_, tm, flags) in zip(result.curves, wells.values(), strict=True):
        assert (curve["tm"], curve["flags"]) == (tm and pytest.approx(tm, abs=0.1), flags)
    assert result.mean["n"] == 4


def test_the_error_of_tm_covers_the_truth(plate):
    rng = np.random.default_rng(1)
    clean = (0.1 - 0.002 * (T - 55)) * (1 - step(55)) + (1 - 0.01 * (T - 55)) * step(55)
    noisy = {f"W{n}": clean + 0.01 * rng.normal(size=len(T)) for n in range(96)}
    curves = assays.dsf(plate(**noisy)).curves
    scores = [(curve["tm_fit"] - 55) / curve["tm_fit_error"] for curve in curves]
    assert abs(np.mean(scores)) < 0.3
    assert 0.75 < np.std(scores) < 1.25


def test_the_batched_fit_agrees_with_scipy_and_lowers_for_cuda():
    x = np.linspace(-6, 6, POINTS)

    def model(x, tm, log_tw, a, b, c, d):
        share = expit((x - tm) / math.exp(log_tw))
        return (1 - share) * (a + b * (x - tm)) + share * (c + d * (x - tm))

    y = model(x, 0.4, 0.1, 0.05, -0.01, 1, -0.03) + np.random.default_rng(2).normal(0, 0.01, POINTS)
    expected, covariance = curve_fit(model, x, y, [0, 0, 0, 0, 1, 0], absolute_sigma=True)
    batch = [np.tile(each, (16, 1)) for each in (x, y, 1 + 0 * x)]
    found, _, variance, sound = fit_scaled(*batch)
    assert sound.all()
    np.testing.assert_allclose(found[0], expected, atol=1e-5)
    assert variance[0] == pytest.approx(covariance[0, 0], rel=1e-3)
    fit_scaled.trace(*batch).lower(lowering_platforms=("cuda",))
    lines = {"folded": jnp.zeros(2), "unfolded": jnp.array([1.0, 0])}
    slope = jax.grad(lambda tm: melt_curve(jnp.array([50.0]), tm=tm, tw=2.0, **lines)[0])(50.0)
    assert slope == pytest.approx(-1 / 8)


@pytest.mark.parametrize(
    "layout",
    [
        "Well,Sample\nA01,apo\na2,apo\nB1,=ligand $x\nB2,=ligand $x\n",
        "My plate\n\n;1;2\nA;apo;apo\nB;=ligand $x;=ligand $x\n",
    ],
)
def test_replicates_and_shifts(plate, tmp_path, layout):
    (tmp_path / "map.csv").write_text(layout)
    path = plate(A1=step(50), A2=step(51), B1=step(55), B2=step(57), C1=step(40))
    result = assays.dsf(path, plate_map=tmp_path / "map.csv", reference="APO")
    apo, bound = result.groups
    assert (apo["n"], apo["tm"], bound["tm_sd"]) == pytest.approx((2, 50.5, 2**0.5), abs=0.01)
    assert (bound["delta_tm"], bound["delta_tm_error"]) == pytest.approx((5.5, 1.118), abs=0.01)
    assert result.curves[-1]["delta_tm"] == pytest.approx(-10.5, abs=0.01)
    assert "'=ligand" in result.files()["groups.csv"]
    with pytest.raises(jaxsed.InputError, match="no well or sample is called 'H9'"):
        assays.dsf(path, reference="H9")


def test_the_command(run, plate):
    path = plate(A1=step(50), A2=0 * T, B1=step(60))
    status, out, _ = run("assay", "dsf", path, "--wells", "a01,A2", "--json", "-o", "out")
    assert status == 0
    assert [curve["tm"] for curve in json.loads(out)["curves"]] == [pytest.approx(50), None]
    assert jaxsed.load("out").curves == json.loads(out)["curves"]
    assert jaxsed.info(path)["count"] == 3
    status, _, message = run("assay", "sec", path)
    assert status == 2
    assert "holds melting curves" in message


def test_the_inflection_points_of_a_prometheus(reference):
    path = reference("data/assays/dsf-prometheus/20220409xNTF2YYxPROCESSEDx330nm.xlsx")
    result = assays.dsf(path, channel="330")
    stored = [41.07, 41.20, 36.82, 36.68, 41.39, 41.34, 54.70, 54.51]
    assert [curve["tm"] for curve in result.curves[:8]] == pytest.approx(stored, abs=1)
    assert (result.channel, len(result.groups), result.mean["r30"]) == ("330nm", 5, None)


def test_an_opticon_plate(reference):
    curves = assays.dsf(reference("data/assays/dsf-opticon/Biorad_input.csv")).curves
    assert sum(curve["r30"] is not None and curve["r30"] < 0.105 for curve in curves) == 23
    assert "saturated" in curves[0]["flags"]
