"""Error bars and detection limits, on a small linear problem that can be repeated often."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from jaxsed import solvers, sv
from jaxsed.auc.analysis import analyse
from jaxsed.auc.axis import Axis
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.points import Points
from jaxsed.auc.resampling import Experiment, square_root
from jaxsed.auc.residuals import noise_inflation
from jaxsed.settings.auc import DistributionFit

GRID, X = np.linspace(1, 10, 32), np.linspace(-2, 13, 400)


def blurred(s):
    return np.exp(-(((X - np.array(s)[:, None]) / 1.5) ** 2))


KERNEL = blurred(GRID)


def analysed(amounts, seed, **options):
    data = amounts @ blurred([3.1, 7.45]) + np.random.default_rng(seed).normal(0, 0.005, len(X))
    inversion = Inversion(
        axis=Axis("s", "S", GRID, 1 + 0 * GRID),
        joint=solvers.normal_equations(KERNEL, data),
        best=optimize.nnls(KERNEL.T, data, maxiter=10_000)[0],
        degrees_of_freedom=len(X),
    )
    return analyse(inversion, DistributionFit(**options)).values


@given(st.integers(0, 10**6), st.sampled_from([1e-4, 1e-2, 3]))
def test_batched_fits_match_scipy(seed, noise):
    rng = np.random.default_rng(seed)
    data = rng.exponential(1, 32) ** 4 @ KERNEL + rng.normal(0, noise, len(X))
    free = rng.random(32) < 0.8
    short = Experiment(*square_root(KERNEL @ KERNEL.T, KERNEL @ data), free, tolerance=0)
    found = short.fit_one(short.data, rng.random(32) * (rng.random(32) < 0.2))
    _, norm = optimize.nnls(KERNEL[free].T, data, maxiter=10_000)
    assert found.converged
    assert not found.x[~free].any()
    chi2 = np.sum((found.x @ KERNEL - data) ** 2)
    assert chi2 == pytest.approx(norm**2, abs=1e-9 * data @ data)


def test_batched_fits_lower_for_cuda():
    def solve(data):
        start = {"index": np.arange(8), "start": np.zeros(8)}
        return solvers.sparse_nnls(KERNEL, data, gram=KERNEL @ KERNEL.T, free=GRID > 0, **start)

    lowered = jax.jit(jax.vmap(solve)).trace(KERNEL).lower(lowering_platforms=("cuda",))
    assert "while" in lowered.as_text()


def test_intervals_cover_the_truth():
    truth = [(0, "s", 3.1), (0, "fraction", 0.95), (-1, "s", 7.45), (-1, "fraction", 0.05)]
    covered = []
    for seed in range(100):
        peaks = [p for p in analysed([0.95, 0.05], seed)["peak_rows"] if p["fraction"] > 0.02]
        ends = [
            [peaks[k][name + end] for end in ("_ci_low", "", "_ci_high")] for k, name, _ in truth
        ]
        assert np.all(np.diff(ends) >= 0)
        covered.append([low <= t[2] <= high for (low, _, high), t in zip(ends, truth, strict=True)])
    assert np.min(np.mean(covered, axis=0)) >= 0.9
    assert np.mean(covered) <= 0.99


def test_a_trace_at_the_detection_limit_is_found_and_a_blank_is_not():
    def rows(trace, seeds):
        return [analysed([1, trace], seed, integrate=["6:9"])["range_rows"][0] for seed in seeds]

    blank = rows(0, range(30))
    limit = np.median([row["detection_limit"] for row in blank])
    assert sum(row["detected"] for row in blank) <= 4
    assert sum(row["detected"] for row in rows(limit, range(30, 60))) >= 25
    assert sum(row["detected"] for row in rows(limit / 3, range(30, 60))) <= 20


def test_correlated_residuals_widen_the_intervals():
    rng = np.random.default_rng(0)
    points = Points(np.repeat(range(40), 800), np.tile(np.linspace(6, 7, 800), 40), np.zeros(0))
    assert noise_inflation(points, rng.standard_normal(32_000)) == 1
    assert noise_inflation(points, np.repeat(rng.standard_normal(4000), 8)) == pytest.approx(
        np.sqrt(8), rel=0.2
    )


def test_a_fit_has_intervals_by_default_and_a_seed_fixes_them():
    scans = sv.simulate(scans=30)
    first, again, other = (sv.fit(scans, seed=seed).peaks for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.s_ci_low.equals(other.s_ci_low)
    assert np.all(first.fraction_ci_high - first.fraction_ci_low < 0.01)
    assert first.s_ci_low[0] < 4.3 < first.s_ci_high[0]
    assert sv.fit(scans, resamples=0).peak_rows[0]["s_ci_low"] is None
