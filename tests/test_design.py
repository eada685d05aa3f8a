"""Designed experiments, against least squares on every reading and against simulated runs."""

import json

import jax
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import erfc

import jaxsed
from jaxsed import InputError, kernels, se, sv
from jaxsed.auc import planning
from jaxsed.sv import designing


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 1)])
def test_information_is_that_of_a_fit_with_explicit_offsets(offsets):
    random = np.random.default_rng(0)
    slopes, weights = random.normal(size=(2, 4, 5)), random.uniform(0.1, 2, (4, 5))
    kinds = np.tile(np.eye(5), 4), np.repeat(np.eye(4), 5, axis=1), np.ones((1, 20))
    rows = np.vstack(
        [slopes.reshape(2, -1), *(k * on for k, on in zip(kinds, offsets, strict=True))]
    )
    expected = np.linalg.pinv(rows * weights.ravel() @ rows.T, 1e-10)[:2, :2]
    found = jax.jit(planning.information)(slopes, weights, np.array(offsets, float))
    np.testing.assert_allclose(np.linalg.inv(found), expected, rtol=1e-5)


@pytest.fixture
def faxen(monkeypatch):
    """A closed form in place of the Lamm solver, whose own gradients are tested elsewhere."""

    def profiles(s, d, *, rpm, meniscus_cm, bottom_cm, ramp_s, times_s, radii_cm, xp=jax.numpy):
        travel = 1e-13 * s[:, None, None] * (rpm * np.pi / 30) ** 2 * times_s[:, None]
        ahead = (meniscus_cm * xp.exp(travel) - radii_cm) / xp.sqrt(4 * d[:, None] * times_s)[
            ..., None
        ]
        return xp.exp(-2 * travel) * (erfc if xp is np else jax.lax.erfc)(ahead) / 2

    plain = designing._forecast.__wrapped__
    monkeypatch.setattr(kernels, "lamm_profiles", profiles)
    monkeypatch.setattr(designing, "_forecast", jax.jit(lambda *given: plain(*given)))
    return profiles


def test_velocity_forecast_is_the_error_of_a_fit_of_every_reading(faxen):
    plan = sv.design(species=[(4.3, 0.8), (6.6, 0.016)], rpm_range=(3000, 50_000))
    assert plan.gain > 1.05 and plan.rpm <= 50_000 and 0.5 < plan.hours < 16
    assert plan.error <= 1.005 * plan.frame("curves").error.min()

    run = plan.simulation
    times = run["rpm"] / 280 + run["interval"] * np.arange(1, run["scans"] + 1)
    points = {"times_s": times, "radii_cm": np.arange(run["meniscus"] + 0.02, 7.15, 0.003)}

    def scans(x):
        d = kernels.diffusion_cm2_s(x[2:4], x[4:6], vbar=0.73, solvent=kernels.water(20))
        cell = {"rpm": run["rpm"], "meniscus_cm": x[6], "bottom_cm": 7.2, "ramp_s": 0}
        c = np.tensordot(
            x[0] * np.array([1 - x[1], x[1]]), faxen(x[2:4], d, **cell, **points, xp=np), 1
        )
        return (c - c.mean(axis=0)).ravel()

    slopes = approx_fprime([0.816, 0.016 / 0.816, 4.3, 6.6, 1.3, 1.3, run["meniscus"]], scans)
    errors = 0.005 * np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes)))
    assert plan.error == pytest.approx(errors[1], rel=0.04)
    found = plan.errors.query("quantity == 's'").error
    np.testing.assert_allclose(found, errors[2:4], rtol=0.06)


def test_equilibrium_design_settles_in_time_and_scatters_as_forecast(run):
    status, output, _ = run("se", "design", "--species", "50,0.4", "--max-hours", 72, "--json")
    plan = jaxsed.load("se-design")
    assert status == 0 and json.loads(output)["rpm"] == plan.rpm
    assert plan.hours <= 72.3 and plan.gain > 1.2
    fits = [se.fit(se.simulate(**plan.simulation, seed=k), model="single") for k in range(30)]
    assert {row["equilibrium"] for row in fits[0].speeds} == {"reached"}
    masses = [fit.weight_average_kda for fit in fits]
    assert np.sqrt(np.mean((np.array(masses) - 50) ** 2)) == pytest.approx(plan.error, rel=0.35)


def test_a_long_column_is_spun_fast_enough_to_settle():
    plan = se.design(species=[(50, 0.4)], column_range=(0.6, 0.6), max_hours=30)
    assert plan.column_cm == 0.6 and plan.hours <= 30.3


def test_a_hopeless_target_fails_and_an_impossible_time_is_refused():
    assert not se.design(species=[(50, 1e-4)]).converged
    with pytest.raises(InputError, match="--max-hours"):
        se.design(species=[(50, 0.4)], max_hours=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--species"),
        ({"species": [(4, 1)], "target": "fraction"}, "second"),
        ({"species": [(4, 1), (6, 0)]}, "signal above 0"),
        ({"species": [(4, 1), (4, 1)]}, "one size"),
        ({"species": [(4, 1)], "target_species": 1}, "counts from 0"),
        ({"species": [(4, 1)], "target": "s", "fix": "s"}, "known"),
        ({"species": [(-4, 1)]}, "floats"),
        ({"species": [(4, 1)], "hours_range": (0.1, 0.1)}, "too short"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        sv.design(**options)
