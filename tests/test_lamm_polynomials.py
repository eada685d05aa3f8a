"""The interpolation and special functions under the Lamm kernel."""

import jax
import numpy as np
from numpy.polynomial import chebyshev
from numpy.testing import assert_allclose
from scipy import special

from jaxsed._core import polynomials
from jaxsed.kernels.lamm.species import _expm1_over, describe


def test_decay():
    x = np.linspace(-2, 100, 10_001)
    result = np.asarray(jax.jit(polynomials.decay)(x))
    assert_allclose(result, np.exp(-x), rtol=0, atol=1e-11)
    assert_allclose(result[x <= 18], np.exp(-x[x <= 18]), rtol=3e-6)


def test_erfc():
    x = np.linspace(-30, 30, 10_001)
    assert_allclose(jax.jit(polynomials.erfc)(x), special.erfc(x), rtol=0, atol=1e-9)


def test_expm1_over_covers_every_run_in_a_full_cell():
    x = np.linspace(-2, 2, 1001)
    assert_allclose(jax.jit(_expm1_over)(x), special.exprel(x), rtol=1e-11)
    rates = np.geomspace(1e-12, 1, 500)
    species = jax.jit(describe)(rates, 1e-6, 200.0, 5.7, 7.25)
    assert np.max(species.rate * species.knee * np.sinh(species.span) ** 2) < 2


def test_interpolants_reproduce_a_polynomial():
    nodes, x = chebyshev.chebpts2(24), np.linspace(-1, 1, 101)
    exact = chebyshev.Chebyshev(0.5 ** np.arange(24))

    @jax.jit
    def interpolate(values, x):
        powers = polynomials.power_coefficients(nodes, values)
        basis = polynomials.traced_lagrange_basis(nodes, x)
        return polynomials.evaluate_powers(powers, x), basis @ values

    on_host = polynomials.lagrange_basis(nodes, x) @ exact(nodes)
    for result in (on_host, *interpolate(exact(nodes), x)):
        assert_allclose(result, exact(x), rtol=0, atol=1e-12)
