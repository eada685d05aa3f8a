import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import simpson

from jaxsed.kernels import (
    equilibrium_um,
    gilbert_boundaries,
    lamm_profiles,
    reacting_cells,
    reacting_profiles,
)
from jaxsed.kernels.mass_action import stoichiometry
from jaxsed.kernels.reacting.profiles import _profiles

BASELINE = Path(__file__).parents[1] / "benchmarks" / "reacting_baseline.py"
converged_profiles = runpy.run_path(str(BASELINE))["converged_profiles"]

RADII = np.linspace(6.2, 7.2, 2001)
COLUMN = RADII < 7.1
RUN = dict(
    rpm=50_000.0,
    meniscus_cm=6.2,
    bottom_cm=7.2,
    ramp_s=180.0,
    times_s=np.geomspace(100, 16_000, 12),
    radii_cm=RADII,
)
PAIR = dict(
    s_svedberg=np.array([2.5, 3.5, 5.0]),
    d_cm2_s=np.array([9.0e-7, 7.9e-7, 6.9e-7]),
    loading_um=np.array([6.0, 4.0]),
    kd_um=3.0,
)
DIMER = dict(
    s_svedberg=np.array([4.0, 6.3]),
    d_cm2_s=np.array([6.5e-7, 5.1e-7]),
    loading_um=np.array([6.0]),
    kd_um=2.0,
)
both = pytest.mark.parametrize("system", [PAIR, DIMER], ids=["A+B", "dimer"])


def solve(system, **changes):
    return np.asarray(reacting_profiles(**{"cells": 256} | RUN | system | changes))


def unreacting(s, d):
    """Always for three species, so that it compiles once."""
    return np.asarray(lamm_profiles(np.resize(s, 3), np.resize(d, 3), **RUN))[: len(s)]


def error(found, expected):
    """As a share of the largest loading, away from the pellet."""
    return np.abs(found - expected)[..., COLUMN].max() / 6


@both
@pytest.mark.parametrize("rates", [{}, {"koff_per_s": 1e-3}, {"kd_um": 0.002, "koff_per_s": 0.1}])
def test_agrees_with_a_plain_solver(system, rates):
    exact, found = converged_profiles(**RUN | system | rates, cells=500), solve(system, **rates)
    assert error(found, exact) < 1e-4
    assert (np.abs(found - exact) / np.maximum(6, exact.max(axis=0))).max() < 5e-3


def test_the_error_falls_with_the_square_of_the_cells():
    exact = converged_profiles(**RUN | PAIR, cells=500)
    assert error(solve(PAIR, cells=64), exact) > 14 * error(solve(PAIR), exact)


@both
@pytest.mark.parametrize("koff", [np.inf, 1e-3, 0.0])
def test_each_component_is_conserved(system, koff):
    radii = 7.2 - np.linspace(1, 0, len(RADII)) ** 3
    species = simpson(solve(system, koff_per_s=koff, radii_cm=radii) * radii, x=radii)
    totals = stoichiometry(len(species) - 1) @ species / ((7.2**2 - 6.2**2) / 2)
    np.testing.assert_allclose(totals / system["loading_um"][:, None], 1, atol=1e-7)


@both
@pytest.mark.parametrize(("koff", "sign"), [(0.0, 1), (1e-10, 1), (0.0, -1)])
def test_slow_rates_leave_the_species_independent(system, koff, sign):
    s = sign * system["s_svedberg"]
    start = equilibrium_um(system["loading_um"], kd_um=system["kd_um"])
    apart = start[:, None, None] * unreacting(s, system["d_cm2_s"])
    found = solve(system, s_svedberg=s, koff_per_s=koff)
    assert error(found[..., ::sign], apart[..., ::sign]) < 1e-4


@both
def test_fast_rates_approach_the_instantaneous_limit(system):
    instant = solve(system)
    gaps = [error(solve(system, koff_per_s=koff), instant) for koff in (1e-2, 1, 1e2, 1e12)]
    assert gaps[0] > 1e-3 and gaps[0] > 10 * gaps[1] > 100 * gaps[2] and gaps[3] < 1e-10
    np.testing.assert_allclose(
        instant[0] * instant[-2], system["kd_um"] * instant[-1], atol=0.01 * 6, rtol=1e-3
    )


@both
def test_little_diffusion_approaches_gilbert_and_jenkins(system):
    """Far from the axis the cell is straight and the field uniform, as the theory takes them."""
    s, loading = system["s_svedberg"], system["loading_um"]
    speeds = np.linspace(0, 8, len(RADII))
    field = 1e-13 * (5000 * np.pi / 30) ** 2 * 1e4
    time = 0.1 / field
    far = dict(rpm=5000.0, meniscus_cm=1e4, bottom_cm=1e4 + 1, ramp_s=0.0, cells=768)
    far |= dict(times_s=np.full(12, time), radii_cm=1e4 + 0.1 * speeds)
    theory = gilbert_boundaries(s, loading, kd_um=system["kd_um"], slices=2000)
    expected = np.interp(speeds, theory.s, np.cumsum(theory.signal), left=0)
    expected += theory.undisturbed_signal * (speeds > theory.undisturbed_s)
    for blur in (0.6, 0.2, 0.06):  # sqrt(2 D t), in Svedberg
        found = solve(system, **far, d_cm2_s=np.full(len(s), (0.1 * blur) ** 2 / (2 * time)))
        total = stoichiometry(len(loading)).sum(axis=0) @ found[:, 0]
        gap = np.abs(total - expected).mean() * 8 / loading.sum()
        assert gap < np.sqrt(2 / np.pi) * blur  # what diffusion does to a plain step


@both
def test_a_long_run_ends_at_sedimentation_equilibrium(system):
    ratios = system["s_svedberg"][:-1] / system["d_cm2_s"][:-1]
    ratios = np.append(ratios, ratios[0] + ratios[-1])
    run = dict(rpm=6000.0, d_cm2_s=system["s_svedberg"] / ratios, times_s=np.full(12, 3e7))
    found = solve(system, **run, koff_per_s=1e-4)[:, 0]
    rise = 1e-13 * ratios[:, None] * (6000 * np.pi / 30) ** 2 * (RADII**2 - 7.2**2) / 2
    np.testing.assert_allclose(found / found[:, -1:], np.exp(rise), atol=1e-4)


@pytest.mark.parametrize(("system", "koff"), [(PAIR, 1e-3), (PAIR, np.inf), (DIMER, 1e-3)])
def test_gradients_agree_with_finite_differences(system, koff):
    radii = np.linspace(6.25, 7.05, 40)
    point = jax.tree.map(np.float64, RUN | system | {"koff_per_s": koff, "radii_cm": radii})
    gradient = loss_gradient(point)
    rng = np.random.default_rng(0)
    for name, value in point.items():
        if not np.isfinite(value).all():
            assert gradient[name] == 0
            continue
        step = 1e-6 * value * rng.uniform(0.5, 1, value.shape)
        change = loss(point | {name: value + step}) - loss(point | {name: value - step})
        np.testing.assert_allclose((gradient[name] * step).sum(), change / 2, 1e-4, err_msg=name)


def _loss(point):
    found = reacting_profiles(**point, cells=96)
    return (jnp.cos(jnp.arange(found.size) / 300).reshape(found.shape) * found**2).sum()


QUICK_TO_COMPILE = {"xla_backend_optimization_level": 0}
loss, loss_gradient = (
    jax.jit(function, compiler_options=QUICK_TO_COMPILE) for function in (_loss, jax.grad(_loss))
)


def test_vmap_gives_what_a_loop_gives():
    kd, koff = jnp.array([0.5, 8.0]), jnp.array([jnp.inf, 1e-3])

    def one(kd, koff):
        return reacting_profiles(**RUN | DIMER | {"kd_um": kd}, koff_per_s=koff, cells=256)

    looped = [one(*pair) for pair in zip(kd, koff, strict=True)]
    np.testing.assert_allclose(jax.vmap(one)(kd, koff), looped, rtol=1e-8, atol=1e-8)


def test_lowers_for_cuda_without_callbacks():
    point = jax.tree.map(np.float64, RUN | PAIR | {"koff_per_s": 1e-3})
    for function in (loss, loss_gradient):
        text = function.trace(point).lower(lowering_platforms=("cuda",)).as_text()
        assert "stablehlo.while" in text and "callback" not in text


def test_other_physical_values_compile_nothing():
    solve(PAIR)
    before = _profiles._cache_size()
    solve(PAIR, kd_um=1, koff_per_s=0.1, rpm=40_000, meniscus_cm=6, loading_um=[1, 0], ramp_s=0)
    assert _profiles._cache_size() == before


def test_an_absent_partner_and_a_rotor_at_rest():
    alone = solve(PAIR, loading_um=[6.0, 0.0])
    assert error(alone[0], 6 * unreacting([2.5], [9e-7])[0]) < 1e-4
    assert not alone[1:].any()
    start = equilibrium_um(PAIR["loading_um"], kd_um=3.0)[:, None, None]
    assert error(solve(PAIR, rpm=0.0), start) < 1e-9


@pytest.mark.parametrize(
    "change",
    [
        {"kd_um": 0.0},
        {"koff_per_s": -1.0},
        {"loading_um": [-1.0, 1.0]},
        {"d_cm2_s": [1e-7, -1e-7, 1e-7]},
        {"s_svedberg": [2.0, -3.0, 1.0]},
        {"bottom_cm": 6.0},
    ],
)
def test_impossible_input_gives_nan(change):
    assert np.isnan(solve(PAIR, **change)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"s_svedberg": [2.0, 3.0]}, "3 entries"),
        ({"loading_um": [1.0, 1.0, 1.0]}, "one or two components"),
        ({"kd_um": np.ones(2)}, "vmap"),
        ({"cells": 8}, "at least 64"),
    ],
)
def test_wrong_shapes_raise(change, message):
    with pytest.raises(ValueError, match=message):
        solve(PAIR, **change)


def test_steeper_runs_ask_for_more_cells():
    cell = dict(rpm=50_000, meniscus_cm=6.2, bottom_cm=7.2)
    assert reacting_cells([2.5, 5], [9e-7, 7e-7], **cell) == 256
    assert reacting_cells([15, 24], [2.7e-7, 2.15e-7], **cell) == 576
