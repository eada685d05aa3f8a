import jax
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy.integrate import quad

from jaxsed.kernels import boltzmann_profile

RUN = {"meniscus_cm": 6.8, "bottom_cm": 7.15, "rpm": 15_000.0, "kelvin": 293.15}
RADII = np.linspace(6.8, 7.15, 36)
#: Per dalton and cm^2.
XI = (15_000 * np.pi / 30) ** 2 / (2 * 8.314462618e7 * 293.15)


@pytest.mark.parametrize("mass", [-40_000.0, -150.0, 30.0, 200.0, 210.0, 12_000.0, 150_000.0])
def test_matches_the_textbook_form(mass):
    top, bottom = np.exp(mass * XI * np.array([6.8, 7.15]) ** 2)
    expected = mass * XI * (7.15**2 - 6.8**2) * np.exp(mass * XI * RADII**2) / (bottom - top)
    np.testing.assert_allclose(boltzmann_profile(mass, RADII, **RUN), expected, rtol=1e-9)


@pytest.mark.parametrize("mass", [-2e6, 0.0, 12_000.0, 2e6])
def test_the_sector_holds_what_was_loaded(mass):
    held, _ = quad(lambda r: r * float(boltzmann_profile(mass, r, **RUN)), 6.8, 7.15)
    assert held == pytest.approx((7.15**2 - 6.8**2) / 2, rel=1e-8)


@pytest.mark.parametrize("mass", [-9000.0, 0.0, 100.0, 12_000.0])
def test_derivatives_match_differences(mass):
    def profile(kda, meniscus, bottom, krpm, kelvin):
        run = dict(zip(RUN, (meniscus, bottom, 1e3 * krpm, kelvin), strict=True))
        return boltzmann_profile(1e3 * kda, RADII, **run)

    check_grads(profile, (mass / 1e3, 6.8, 7.15, 15.0, 293.15), order=1, eps=1e-5)


def test_a_huge_mass_has_finite_values_and_derivatives():
    values = jax.jvp(lambda mass: boltzmann_profile(mass, RADII, **RUN), (1e10,), (1.0,))
    assert np.isfinite(values).all()


def test_a_column_without_length_is_nan():
    assert np.isnan(boltzmann_profile(1e4, 7.0, **RUN | {"bottom_cm": 6.8}))


def test_maps_and_lowers_for_cuda():
    masses = np.array([1e3, 2e4])
    mapped = jax.jit(jax.vmap(lambda mass: boltzmann_profile(mass, RADII, **RUN)))
    np.testing.assert_allclose(mapped(masses), boltzmann_profile(masses[:, None], RADII, **RUN))
    slope = jax.jit(jax.grad(lambda masses: mapped(masses).sum()))
    assert "callback" not in slope.trace(masses).lower(lowering_platforms=("cuda",)).as_text()
