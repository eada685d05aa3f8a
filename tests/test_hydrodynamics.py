"""Hydrodynamic relations, against tabulated water and Stokes's sphere."""

import jax
import numpy as np
import pytest
from pytest import approx

from jaxsed.kernels import Solvent, diffusion_cm2_s, molar_mass_kda, standard_s, water

BUFFER = Solvent(density_g_ml=1.05, viscosity_cp=1.6, kelvin=283.15)


@pytest.mark.parametrize(
    ("celsius", "density", "viscosity"),
    [
        (0, 0.99984, 1.792),
        (4, 0.99997, 1.567),
        (10, 0.99970, 1.306),
        (20, 0.99821, 1.002),
        (25, 0.99705, 0.890),
        (40, 0.99222, 0.653),
    ],
)
def test_water(celsius, density, viscosity):
    solvent = water(celsius)
    assert solvent.density_g_ml == approx(density, abs=1e-5)
    assert solvent.viscosity_cp == approx(viscosity, rel=2e-3)
    assert solvent.kelvin == approx(celsius + 273.15)


def particle(kda, ff0, vbar, solvent):
    """s and D from Stokes's law and Einstein's relation, in CGS units."""
    grams = 1000 * kda / 6.02214076e23
    radius = (3 * grams * vbar / (4 * np.pi)) ** (1 / 3)
    friction = ff0 * 6 * np.pi * solvent.viscosity_cp / 100 * radius
    buoyant = grams * (1 - vbar * solvent.density_g_ml)
    return 1e13 * buoyant / friction, 1.380649e-16 * solvent.kelvin / friction


@pytest.mark.parametrize(
    ("kda", "ff0", "vbar"), [(1.5, 1.0, 0.70), (150, 1.5, 0.73), (2500, 1.1, 0.97)]
)
def test_relations_recover_a_particle(kda, ff0, vbar):
    s, d = particle(kda, ff0, vbar, BUFFER)
    assert diffusion_cm2_s(s, ff0, vbar=vbar, solvent=BUFFER) == approx(d, rel=1e-9, abs=0)
    assert molar_mass_kda(s, d, vbar=vbar, solvent=BUFFER) == approx(kda)
    in_water, _ = particle(kda, ff0, vbar, water(20.0))
    assert standard_s(s, vbar=vbar, solvent=BUFFER) == approx(in_water)


def test_s20w_can_take_another_vbar():
    same = standard_s(4.0, vbar=0.72, solvent=BUFFER)
    other = standard_s(4.0, vbar=0.72, solvent=BUFFER, vbar20=0.73)
    assert other / same == approx((1 - 0.73 * 0.99821) / (1 - 0.72 * 0.99821))


def test_serum_albumin():
    mass = molar_mass_kda(4.31, 5.94e-7, vbar=0.734, solvent=water(20.0))
    assert mass == approx(66.4, rel=0.01)


def test_diffusion_is_differentiable():
    def log_d(s, ff0):
        return jax.numpy.log(diffusion_cm2_s(s, ff0, vbar=0.73, solvent=BUFFER))

    assert jax.jit(jax.grad(log_d, (0, 1)))(4.0, 1.25) == approx((-0.5 / 4.0, -1.5 / 1.25))
