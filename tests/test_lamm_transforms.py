"""The Lamm kernel under JAX's transformations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxsed.kernels import lamm_profiles, lamm_table, sample_lamm

# Compiling is nearly all of these tests' time, and their arrays are tiny.
QUICK = {"xla_backend_optimization_level": 0}

POINT = dict(
    s_svedberg=np.array([0.0, 0.5, 4.3, 30.0, -5.0]),
    d_cm2_s=np.array([1e-6, 2e-6, 6e-7, 2e-7, 6e-7]),
    rpm=np.array(50_000.0),
    meniscus_cm=np.array(6.0),
    bottom_cm=np.array(7.2),
    ramp_s=np.array(150.0),
    times_s=np.array([0.0, 90.0, 400.0, 2000.0, 9000.0, 30_000.0]),
    radii_cm=np.r_[6.0, 6.003, np.linspace(6.02, 7.18, 59), 7.197, 7.2],
)
STEPS = dict(
    s_svedberg=1e-4,
    d_cm2_s=1e-11,
    rpm=0.1,
    meniscus_cm=1e-7,
    bottom_cm=1e-7,
    ramp_s=1e-2,
    times_s=1e-2 * (POINT["times_s"] > 0),
    radii_cm=1e-7,
)
RAMPS = [150.0, 0.0]


def profiles(point):
    return lamm_profiles(**point)


def quick(function):
    return jax.jit(function, compiler_options=QUICK)


@quick
def forward(point, tangent):
    return jax.jvp(profiles, (point,), (tangent,))


@quick
def reverse(point, cotangent):
    return jax.vjp(profiles, point)[1](cotangent)[0]


def value(point):
    return np.asarray(forward(point, point)[0])


def slope(point, name, step):
    tangent = {key: np.zeros_like(x) + (step if key == name else 0) for key, x in point.items()}
    return np.asarray(forward(point, tangent)[1])


def assert_slopes_agree(actual, expected, c, tolerance):
    """Each species is judged against its own largest slope, with the pellet scaled down."""
    actual, expected = actual / np.maximum(1, c), expected / np.maximum(1, c)
    error, size = (np.abs(x).max(axis=(1, 2)) for x in (actual - expected, expected))
    assert (error <= tolerance * size + 1e-12).all(), error / size


@pytest.mark.parametrize("ramp", RAMPS)
@pytest.mark.parametrize("name", POINT)
def test_forward_mode_matches_differences(name, ramp):
    point, step = POINT | dict(ramp_s=np.array(ramp)), STEPS[name]

    def moved(steps):
        return value(point | {name: np.asarray(point[name] + steps * step)})

    if name == "ramp_s" and ramp == 0:
        expected = 2 * moved(1) - 1.5 * moved(0) - 0.5 * moved(2)
    else:
        expected = (moved(1) - moved(-1)) / 2
    assert_slopes_agree(slope(point, name, step), expected, value(point), 1e-4)


@pytest.mark.parametrize("ramp", RAMPS)
def test_reverse_mode_matches_forward_mode(ramp):
    point, rng = POINT | dict(ramp_s=np.array(ramp)), np.random.default_rng(0)
    c = value(point)
    weights = rng.normal(size=c.shape) / np.maximum(1, c)
    for name, gradient in reverse(point, weights).items():
        direction = rng.normal(size=gradient.shape)
        expected = np.sum(weights * slope(point, name, direction))
        assert_allclose(np.sum(gradient * direction), expected, rtol=1e-6, err_msg=name)


def test_a_brief_ramp_delays_the_run_by_two_thirds():
    point = POINT | dict(ramp_s=np.array(0.0))
    delayed = slope(point, "times_s", -2 / 3)
    assert_slopes_agree(slope(point, "ramp_s", 1.0), delayed, value(point), 1e-6)


def test_slope_at_zero_s_is_the_linear_response():
    """Early on, each wall acts as a constant flux into a half-space."""
    point = POINT | dict(ramp_s=np.array(0.0))
    drift = 1e-13 * (point["rpm"] * np.pi / 30) ** 2 * np.array([-6.0, 7.2])
    expected = 2 * drift * np.sqrt(point["times_s"][1] / (np.pi * point["d_cm2_s"][0]))
    assert_allclose(slope(point, "s_svedberg", 1.0)[0, 1, [0, -1]], expected, rtol=5e-3)


def test_gradients_are_finite_without_diffusion():
    point = POINT | dict(d_cm2_s=np.zeros(5))
    gradients = reverse(point, np.ones_like(value(point)))
    assert all(np.isfinite(gradient).all() for gradient in gradients.values())


def test_vmap_over_every_argument():
    points = [POINT, {name: np.asarray(x * 1.01) for name, x in POINT.items()}]
    batched = quick(jax.vmap(profiles))(jax.tree.map(lambda *x: np.stack(x), *points))
    assert_allclose(batched, [value(point) for point in points], rtol=1e-7, atol=1e-7)


def test_reverse_mode_keeps_few_copies_of_the_output():
    run = dict(rpm=5e4, meniscus_cm=6.0, bottom_cm=7.2)
    table = jax.eval_shape(lambda: lamm_table(np.ones(100), 1e-6, **run))

    def loss(table, times, radii):
        return jnp.sum(sample_lamm(table, times_s=times, radii_cm=radii) ** 2)

    program = quick(jax.grad(loss)).lower(table, np.ones(100), np.ones(1000)).compile()
    assert program.memory_analysis().temp_size_in_bytes < 4 * 8 * 100 * 100 * 1000


@pytest.mark.parametrize("function", [profiles, jax.grad(lambda point: profiles(point).sum())])
def test_lowers_for_cuda(function):
    text = jax.jit(function).trace(POINT).lower(lowering_platforms=("cuda",)).as_text()
    assert "callback" not in text
