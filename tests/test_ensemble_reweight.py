"""Maximum-entropy reweighting against a direct minimisation and BME's stored results."""

import jax
import numpy as np
import pytest
from scipy import optimize, special

from jaxsed import InputError, ensemble, solvers

RNG = np.random.default_rng(0)
MATRIX, PRIOR = RNG.uniform(2, 6, (12, 50)), RNG.dirichlet(np.full(50, 5))
ERRORS = RNG.uniform(0.05, 0.2, 12)
DATA = MATRIX @ RNG.dirichlet(np.full(50, 0.3)) + RNG.normal(0, ERRORS)


def direct(theta, *, side=0, scale=False, matrix=MATRIX, data=DATA, errors=ERRORS):
    def objective(at):
        weights = special.softmax(at[1:])
        residuals = (np.exp(at[0] * scale) * matrix @ weights - data) / errors
        residuals = residuals * (residuals * side >= 0)
        return residuals @ residuals / 2 + theta * special.rel_entr(weights, PRIOR).sum()

    found = optimize.minimize(objective, np.append(0, np.log(PRIOR)), jac="3-point", tol=1e-10)
    return special.softmax(found.x[1:])


@pytest.mark.parametrize(
    ("options", "same"),
    [
        ({}, {}),
        ({"bound": "upper"}, {"side": 1}),
        ({"bound": "lower"}, {"side": -1}),
        ({"fit_scale": True}, {"scale": True}),
        (
            {"power": 6, "bound": "upper"},
            {"matrix": MATRIX**-6, "data": DATA**-6, "errors": 6 * ERRORS * DATA**-7, "side": -1},
        ),
    ],
)
def test_matches_a_direct_minimisation(options, same):
    result = ensemble.reweight(MATRIX, DATA, ERRORS, theta=3, prior=7 * PRIOR, **options)
    expected = direct(3, **same)
    assert result.converged
    np.testing.assert_allclose(result.weights, expected, atol=2e-5)
    divergence = special.rel_entr(expected, PRIOR).sum()
    assert result.effective_fraction == pytest.approx(np.exp(-divergence), rel=1e-3)


@pytest.mark.parametrize("theta", [1e-4, 1e9])
def test_extreme_thetas_converge_on_data_that_no_weights_fit(theta):
    result = ensemble.reweight(MATRIX, DATA + 3 * (np.arange(12) < 2), ERRORS, theta=theta)
    assert result.converged
    assert (result.effective_fraction > 0.999) == (theta > 1)


def test_a_state_without_prior_weight_gets_none():
    prior = PRIOR * (np.arange(50) % 2)
    assert not ensemble.reweight(MATRIX, DATA, ERRORS, theta=1, prior=prior).weights[::2].any()
    with pytest.raises(InputError, match="49 weights for 50"):
        ensemble.reweight(MATRIX, DATA, ERRORS, prior=prior[1:])


@pytest.mark.parametrize("criterion", ["lcurve", "cv"])
def test_an_automatic_theta_predicts_unseen_data(criterion):
    rng = np.random.default_rng(1)
    matrix = rng.normal(0, 3, (120, 8)) @ (hidden := rng.normal(size=(8, 1000)))
    data = matrix @ special.softmax(hidden[0] - hidden[1]) + rng.normal(size=120)
    result = ensemble.reweight(matrix, data, 1, criterion=criterion, hold_out=0.5)
    (row,) = result.datasets
    assert row["chi2_held_out_before"] > 10 * 60
    assert row["chi2_held_out"] < 1.8 * 60
    assert result.effective_fraction > 0.1
    assert result.theta in [point["theta"] for point in result.curve]
    weights = result.weights
    assert set(result.significant) == set(
        np.flatnonzero(weights > weights.mean() + 2 * weights.std())
    )


def test_gradient_through_the_solve():
    def mean(shift, theta):
        scaled = (MATRIX + shift * MATRIX**2).T / ERRORS
        found = solvers.maximum_entropy(scaled, DATA / ERRORS, prior=PRIOR, theta=theta)
        return found.weights @ np.arange(50)

    at, steps = np.array([0.0, 3.0]), 1e-5 * np.eye(2)
    expected = [(mean(*at + step) - mean(*at - step)) / 2e-5 for step in steps]
    np.testing.assert_allclose(jax.grad(mean, (0, 1))(*at), expected, rtol=1e-4)
    jax.jit(mean).trace(*at).lower(lowering_platforms=("cuda",))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("couplings", (1.152455, 0.087833, 0.114012)), ("NOE", (1.153234, 0.019354, 0.358338))],
)
def test_bme_examples(reference, name, expected):
    files = (reference(f"data/ensemble/bme/{name}_{end}") for end in ("calc.dat.zip", "exp.dat"))
    result = ensemble.reweight(*files, theta=0.5)
    found = result.chi2_before, result.chi2_after, result.effective_fraction
    assert found == pytest.approx(expected, rel=1e-3)
