import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage, stats
from scipy.spatial.transform import Rotation

from jaxsed.io.photons.detector import facing_panel, from_panels
from jaxsed.kernels import diffraction, ewald
from jaxsed.solvers.phasing import retrieve_phases
from jaxsed.xfel import steps
from jaxsed.xfel.rendering import coefficients

RANDOM = np.random.default_rng(0)
XYZ, KINDS = RANDOM.normal(0, 5, (30, 3)), np.arange(30) % 2
TABLE = coefficients([6, 16]).astype(float)
TURNS = Rotation.random(3, RANDOM).as_matrix()
Q = from_panels([facing_panel((9, 9), np.eye(3)[:2], 12, None)], 3, None, None).scattering / 3


@jax.jit
def patterns(xyz, turns=TURNS):
    composition, table, q = (jnp.asarray(a, xyz.dtype) for a in (np.eye(2)[KINDS], TABLE, Q))
    return diffraction.diffraction_patterns(xyz, composition, table, turns.astype(xyz.dtype), q=q)


def test_patterns_are_the_plain_sum_over_the_turned_atoms():
    import gemmi

    elements = [gemmi.Element("CS"[kind]).it92 for kind in KINDS]
    factors = np.array([[e.calculate_sf(q @ q / 4) for e in elements] for q in Q])
    waves = np.exp(2j * np.pi * Q @ TURNS @ XYZ.T)
    wanted = np.abs(np.sum(factors * waves, -1)) ** 2
    assert patterns(XYZ) == pytest.approx(wanted, rel=1e-4)
    assert patterns(XYZ.astype(np.float32)) == pytest.approx(wanted, rel=1e-3, abs=0.05)


def test_the_gradient_by_the_atoms_is_the_finite_difference():
    def total(xyz):
        return jnp.log(patterns(xyz)).sum()

    step = RANDOM.normal(0, 1e-6, XYZ.shape)
    change = float(total(XYZ + step) - total(XYZ - step)) / 2
    assert np.vdot(jax.jit(jax.grad(total))(XYZ), step) == pytest.approx(change, rel=1e-5)


def test_interpolated_patterns_follow_the_direct_sum():
    @jax.jit
    def interpolated(groups, voxel):
        volume = diffraction.amplitude_volume(groups, TABLE, voxel, 26)
        return diffraction.interpolated_patterns(volume, TURNS, Q / voxel)

    found, wanted = interpolated((XYZ[::2], XYZ[1::2]), 1 / 150), patterns(XYZ)
    assert np.linalg.norm(np.sqrt(found) - np.sqrt(wanted)) < 0.01 * np.sqrt(wanted.sum())


@pytest.mark.parametrize("mean", [0.0, 0.02, 1.0, 9.9, 10.1, 300.0])
def test_shot_noise_is_poisson(mean):
    shares = (np.arange(20_000, dtype=np.float32) + 0.5) / 20_000
    found = jax.jit(diffraction.poisson_quantile)(shares, np.full_like(shares, mean))
    wrong = np.abs(found - stats.poisson.ppf(shares, mean))
    assert wrong.max() <= 1
    assert wrong.mean() < 1e-3


def test_the_rarest_draw_is_no_spike():
    means = np.geomspace(1e-6, 10, 20_000, dtype=np.float32)
    found = jax.jit(diffraction.poisson_quantile)(np.full_like(means, 1 - 2**-24), means)
    assert (found <= stats.poisson.isf(2**-24, means)).all()


def test_slices_are_scipys_interpolation():
    volume, q = RANDOM.random((15, 15, 15)), 35 * Q
    wanted = ndimage.map_coordinates(volume, np.moveaxis(q @ TURNS, -1, 0) + 7, order=1)
    assert jax.jit(ewald.sample_slices)(volume, TURNS, q) == pytest.approx(wanted)


def test_the_likelihood_is_poisson_at_the_best_fluence():
    baseline, contrast = RANDOM.uniform(0.5, 2, (2, 50))
    counts = RANDOM.poisson(7 * baseline * contrast)
    both = [
        stats.poisson.logpmf(counts, mean * counts.sum() / mean.sum()).sum()
        for mean in (baseline * contrast, baseline)
    ]
    found = jax.jit(ewald.log_likelihood)(counts, contrast, baseline)
    assert found == pytest.approx(both[0] - both[1])


def test_hot_functions_lower_for_cuda():
    def empty(*shape):
        return jax.ShapeDtypeStruct(shape, np.float32)

    volume, band = empty(9, 9, 9), steps.Band(empty(20, 3), empty(20))
    model, poses, counts = steps.Model(volume, [volume] * 3), empty(4, 3, 3), empty(4, 20)
    grid, support = empty(1536, 4), np.ones((8, 8, 8), bool)
    for traced in (
        patterns.trace(XYZ),
        jax.jit(steps.draw).trace(volume, grid, counts, band, empty(), empty(2, 4)),
        jax.jit(steps.search).trace(model, grid, poses, counts, band, band),
        jax.jit(steps.deposit, static_argnames="side").trace(
            counts, poses, empty(4), empty(4), band, side=9
        ),
        jax.jit(retrieve_phases).trace(
            empty(8, 8, 5), support[..., :5], support, jax.random.key(0)
        ),
    ):
        assert "callback" not in traced.lower(lowering_platforms=("cuda",)).as_text()
