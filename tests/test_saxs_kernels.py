import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jaxsed.kernels import (
    combine_partials,
    debye,
    debye_profile,
    exposed_fraction,
    partial_profiles,
    solvent_factor,
    surface,
)

COUNT = 90
Q = np.linspace(0, 1, 21)
RNG = np.random.default_rng(0)
#: Two jittered blocks of atoms at a protein's density, far from the origin.
XYZ = 500 + 2.5 * np.indices((3, 5, 6)).reshape(3, -1).T + RNG.normal(0, 0.4, (2, COUNT, 3))
ATOMS = {"electrons": RNG.uniform(6, 10, COUNT), "volumes": RNG.uniform(3, 30, COUNT)}
EXPOSED = RNG.uniform(0, 0.5, (2, COUNT))
RADII = RNG.uniform(0.9, 2, COUNT)


def plain_profile(xyz, exposed=0.0, c1=1.0, c2=0.0, xp=np):
    g = c1**3 * np.exp(-(1.6**2) * (c1**2 - 1) * Q**2 / (4 * np.pi))
    f = ATOMS["electrons"] - g[:, None] * 0.334 * ATOMS["volumes"] + c2 * 3.50968 * exposed
    r = xp.sqrt(((xyz[:, None] - xyz) ** 2).sum(-1) + 1e-30)
    sums = xp.einsum("qi,qj,qij->q", f, f, xp.sinc(Q[:, None, None] * r / np.pi))
    return sums * np.exp(-0.23 * Q**2)


def plain_exposure(xyz, radii):
    dots = np.random.default_rng(1).normal(size=(4000, 3))
    dots /= np.linalg.norm(dots, axis=1, keepdims=True)
    reach = radii + 1.8
    gaps = (cdist(x + r * dots, xyz) - reach for x, r in zip(xyz, reach, strict=True))
    return np.array([np.mean(gap.min(axis=1) > -1e-9) for gap in gaps])


def dry(xyz):
    return debye_profile(xyz, Q, **ATOMS, reach=30)


def test_partial_profiles_give_the_double_sum_at_any_solvent():
    partials = np.asarray(partial_profiles(XYZ, Q, **ATOMS, exposed=EXPOSED, reach=30))
    for c1, c2 in [(1, 0), (1.04, 2.5), (0.99, -1.5)]:
        found = combine_partials(partials, solvent_factor(Q, c1, 1.6), c2)
        expected = [plain_profile(*own, c1, c2) for own in zip(XYZ, EXPOSED, strict=True)]
        np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_the_direct_profile_is_the_double_sum():
    factor = solvent_factor(Q, 1.04, 1.6)
    found = debye_profile(XYZ[1], Q, **ATOMS, hydration=2 * EXPOSED[1], factor=factor, reach=30)
    np.testing.assert_allclose(found, plain_profile(XYZ[1], EXPOSED[1], 1.04, 2), rtol=1e-4)


def test_large_structures_are_summed_in_groups_without_missing_a_pair():
    rng = np.random.default_rng(2)
    xyz, weights = rng.uniform(0, 40, (2500, 3)), rng.uniform(0.5, 1.5, 2500)
    sums = np.asarray(debye.pair_distribution(xyz, weights[None], reach=70))[0]
    # Linear sharing keeps both the total and the mean distance.
    assert sums.sum() == pytest.approx(weights.sum() ** 2, rel=1e-6)
    moment = sums @ np.arange(len(sums)) * debye.BIN_WIDTH
    assert moment == pytest.approx(weights @ cdist(xyz, xyz) @ weights, rel=1e-6)


def test_vmap_matches_and_a_conformer_beyond_the_reach_is_nan():
    found = jax.vmap(dry)(np.stack([XYZ[0], 10 * XYZ[1]]))
    np.testing.assert_allclose(found[0], plain_profile(XYZ[0]), rtol=1e-4)
    assert np.isnan(found[1]).all()


def test_the_gradient_is_that_of_the_double_sum():
    found = jax.jit(jax.grad(lambda xyz: dry(xyz).sum()))(XYZ[0])
    expected = jax.jit(jax.grad(lambda xyz: plain_profile(xyz, xp=jnp).sum()))(XYZ[0])
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


def test_exposure_matches_many_random_dots_and_ignores_padding():
    radii = np.where(np.arange(COUNT) < 70, RADII, 0)
    found = np.asarray(exposed_fraction(XYZ, radii))
    expected = np.array([plain_exposure(xyz[:70], radii[:70]) for xyz in XYZ])
    assert np.abs(found[:, :70] - expected).max() < 0.04
    assert found.sum() == pytest.approx(expected.sum(), rel=0.02)
    assert not found[:, 70:].any()


def test_exposure_of_two_spheres_and_of_a_crowd():
    xyz = np.zeros((2, COUNT, 3))
    xyz[:, 2:] = 100 + 0.2 * (XYZ[:, 2:] - 500)  # each of these overlaps all the others
    xyz[:, 1, 0] = 3.0, 7.5
    found = np.asarray(exposed_fraction(xyz, np.full(COUNT, 1.7)))
    np.testing.assert_allclose(found[:, :2], [[0.5 + 3 / 14] * 2, [1, 1]], atol=0.02)
    expected = plain_exposure(xyz[0, 2:], np.full(COUNT - 2, 1.7))
    assert np.abs(found[0, 2:] - expected).max() < 0.04


def test_exposure_across_tiles_is_that_of_each_part():
    copies = surface._TILE // COUNT + 2
    xyz = XYZ[0] + 32.0 * np.arange(copies)[:, None, None]
    order = np.random.default_rng(3).permutation(copies * COUNT)
    found = exposed_fraction(xyz.reshape(-1, 3)[order], np.tile(RADII, copies)[order])
    expected = np.tile(exposed_fraction(XYZ, RADII)[0], copies)[order]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_exposure_gradient_matches_differences():
    radii = np.where(np.arange(COUNT) < 85, RADII, 0)
    slope = np.asarray(jax.jit(jax.grad(lambda xyz: exposed_fraction(xyz, radii).sum()))(XYZ[0]))
    step = 0.01 * slope / np.linalg.norm(slope)
    ahead, behind = np.sum(exposed_fraction(XYZ[0] + [step, -step], radii), axis=1, dtype=float)
    assert ahead - behind == pytest.approx(2 * (slope * step).sum(), rel=0.02)
    assert ahead - behind > 1e-3


def test_the_kernels_lower_for_cuda():
    def total(xyz):
        exposed = exposed_fraction(xyz, RADII)
        return partial_profiles(xyz, Q, **ATOMS, exposed=exposed, reach=30).sum()

    text = jax.jit(total).trace(XYZ).lower(lowering_platforms=("cuda",)).as_text()
    assert "scatter" in text
    assert "callback" not in text
