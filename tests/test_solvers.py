import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from jaxsed import solvers

GRID = np.linspace(0, 1, 40)
POSITIONS = np.linspace(-0.2, 1.2, 300)
FLAT = np.ones(len(GRID))
PENALTIES = {
    "entropy": solvers.Entropy,
    "tikhonov": lambda prior: solvers.Tikhonov(prior, solvers.curvature(GRID)),
}
both = pytest.mark.parametrize("penalty", PENALTIES.values(), ids=PENALTIES)


def blur(width):
    return jnp.exp(-(((POSITIONS - GRID[:, None]) / width) ** 2))


def blurred_spikes(seed=0, width=0.1, noise=0.01):
    rng = np.random.default_rng(seed)
    truth = np.zeros(len(GRID))
    truth[rng.choice(len(GRID), 3)] = rng.uniform(0.1, 1, 3)
    kernel = np.asarray(blur(width))
    return kernel, truth @ kernel + noise * rng.standard_normal(len(POSITIONS))


@given(
    st.integers(0, 10**6), st.floats(0.02, 0.5), st.sampled_from([0, 1e-4, 1e-2, 3]),
    st.integers(-8, 8),
)  # fmt: skip
def test_nnls_matches_scipy(seed, width, noise, decades):
    kernel, data = blurred_spikes(seed, width, noise)
    data *= 10.0**decades
    result = solvers.nnls(solvers.normal_equations(kernel, data))
    _, norm = optimize.nnls(kernel.T, data, maxiter=10_000)
    assert result.converged
    assert result.x.min() >= 0
    assert np.sum((result.x @ kernel - data) ** 2) == pytest.approx(
        norm**2, abs=1e-12 * data @ data
    )


@both
@given(st.integers(0, 10**6), st.floats(0.02, 0.5), st.sampled_from([1e-3, 1e-2, 0.1]))
def test_alpha_raises_chi2_by_the_ratio(penalty, seed, width, noise):
    problem = solvers.normal_equations(*blurred_spikes(seed, width, noise))
    result = solvers.regularize(problem, penalty(FLAT), chi2_ratio=1.02)
    assert result.converged
    assert result.chi2 / result.best_chi2 == pytest.approx(1.02, abs=1e-5)


def test_f_ratio_is_the_f_quantile():
    assert stats.f.cdf(solvers.f_ratio(0.95, 5000), 5000, 5000) == pytest.approx(0.95)


def test_tikhonov_matches_stacked_nnls():
    kernel, data = blurred_spikes()
    prior = 1 + 5 * np.exp(-(((GRID - 0.5) / 0.1) ** 2))
    roughness, alpha = solvers.curvature(GRID), 1e-5
    stacked = np.vstack([kernel.T, np.sqrt(alpha) * roughness / prior])
    expected, _ = optimize.nnls(stacked, np.pad(data, (0, len(roughness))))
    problem = solvers.normal_equations(kernel, data)
    result = solvers.penalized(problem, solvers.Tikhonov(prior, roughness), alpha)
    np.testing.assert_allclose(result.x, expected, atol=1e-7)


def test_entropy_matches_its_dual():
    kernel, data = blurred_spikes()
    prior, alpha = 0.05 + 0.1 * GRID, 0.05

    def dual(residual):
        x = prior * np.exp(2 * kernel @ residual / alpha)
        value = residual @ (residual - 2 * data) + alpha * x.sum()
        return value, 2 * (residual - data + x @ kernel)

    with np.errstate(over="ignore", invalid="ignore"):
        residual = optimize.minimize(dual, 0 * data, jac=True, method="BFGS", tol=1e-10).x
    problem = solvers.normal_equations(kernel, data)
    result = solvers.penalized(problem, solvers.Entropy(prior), alpha)
    np.testing.assert_allclose(result.x, prior * np.exp(2 * kernel @ residual / alpha), atol=1e-5)


def test_curvature_integrates_on_an_uneven_grid():
    grid = np.geomspace(1, 3, 400)
    assert np.sum((solvers.curvature(grid) @ grid**2) ** 2) == pytest.approx(4 * 2, rel=0.01)


@both
def test_solution_scales_with_the_data_and_not_with_the_prior(penalty):
    kernel, data = blurred_spikes()
    plain, scaled = (
        solvers.regularize(
            solvers.normal_equations(kernel, a * data), penalty(b * FLAT), chi2_ratio=1.05
        )
        for a, b in ((1, 1), (3000, 0.01))
    )
    np.testing.assert_allclose(scaled.x / 3000, plain.x, atol=1e-6)


@both
def test_a_prior_that_fits_is_returned(penalty):
    prior = 0.01 + np.exp(-(((GRID - 0.4) / 0.05) ** 2))
    kernel = np.asarray(blur(0.2))
    data = 7 * prior @ kernel + 0.01 * np.random.default_rng(1).standard_normal(len(POSITIONS))
    result = solvers.regularize(
        solvers.normal_equations(kernel, data), penalty(prior), chi2_ratio=1.2
    )
    assert result.converged
    np.testing.assert_allclose(result.x, 7 * prior, rtol=0.01)


@both
def test_zero_prior_holds_an_unknown_at_zero(penalty):
    problem = solvers.normal_equations(*blurred_spikes())
    result = solvers.regularize(problem, penalty(1.0 * (GRID < 0.7)), chi2_ratio=1.01)
    assert result.converged
    assert not result.x[GRID >= 0.7].any()


@both
@pytest.mark.parametrize("sign", [0, -1])
def test_data_without_positive_signal_give_zero(penalty, sign):
    kernel, data = blurred_spikes(noise=0)
    problem = solvers.normal_equations(kernel, sign * data)
    result = solvers.regularize(problem, penalty(FLAT), chi2_ratio=1.01)
    assert result.converged
    assert np.abs(result.x).max() < 1e-3


def test_failure_is_a_status_per_item():
    kernel, data = blurred_spikes()
    solve = jax.vmap(lambda y: solvers.nnls(solvers.normal_equations(kernel, y)))
    assert solve(np.stack([data, data * np.nan])).converged.tolist() == [True, False]


SOLVES = {
    "nnls": solvers.nnls,
    **{
        name: lambda problem, make=make: solvers.regularize(problem, make(FLAT), chi2_ratio=1.05)
        for name, make in PENALTIES.items()
    },
}


@pytest.mark.parametrize("solve", SOLVES.values(), ids=SOLVES)
def test_gradient_through_the_solve(solve):
    _, data = blurred_spikes()

    def spread(width):
        return solve(solvers.normal_equations(blur(width), data)).x @ GRID**2

    difference = (spread(0.0901) - spread(0.0899)) / 0.0002
    assert float(jax.grad(spread)(0.09)) == pytest.approx(float(difference), rel=1e-3)
    jax.jit(spread).trace(0.09).lower(lowering_platforms=("cuda",))


@pytest.mark.parametrize("limit", [1.0, 0.002])
def test_gauss_newton_step_solves_the_linearised_problem(limit):
    _, data = blurred_spikes(noise=1e-3)

    def best(width):
        return solvers.nnls(solvers.normal_equations(blur(width), data))

    kernel, change = jax.jvp(blur, (0.105,), (1.0,))
    x = best(0.105).x
    columns = np.vstack([kernel, x @ change])
    step = solvers.gauss_newton_step(
        solvers.normal_equations(columns, data),
        x,
        free=FLAT > 0,
        low=np.array([-limit]),
        high=np.array([limit]),
        damping=np.zeros(1),
    )
    bounds = np.append(0 * GRID, -limit), np.append(np.inf * FLAT, limit)
    expected = optimize.lsq_linear(columns.T, data, bounds, method="bvls", tol=1e-14)
    assert float(step.change[0]) == pytest.approx(expected.x[-1], rel=1e-5)
    assert float(step.chi2) == pytest.approx(2 * expected.cost, rel=1e-6)
    gradient = jax.grad(lambda width: best(width).chi2)(0.105)
    assert float(step.gradient[0]) == pytest.approx(float(gradient), rel=1e-5)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="does not fit"):
        solvers.normal_equations(np.ones((3, 5)), np.ones(4))
