import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from jaxsed import kernels

RNG = np.random.default_rng(0)
CLOUD = RNG.normal(size=(40, 3)) * [5, 7, 12]
RADII = np.full(40, 1.7)
TURN = Rotation.from_euler("ZYZ", [20, 50, 70], degrees=True).as_matrix()
TENSOR = TURN @ np.diag([2.0, 5.0, -7.0]) @ TURN.T
METAL = np.array([14.0, -3.0, 6.0])
steric = jax.jit(kernels.steric_alignment)


def plain_shifts(nuclei, metal):
    r = nuclei - metal
    return 1e4 * np.sum(r @ TENSOR * r, 1) / (4 * np.pi * np.linalg.norm(r, axis=1) ** 5)


def test_a_rod_aligns_as_its_closed_form_says():
    # Half the width of a rod is r + L |cos| / 2, and <|cos| P2> = 1/8.
    rod = np.linspace(-30, 30, 40)[:, None] * TURN[:, 2] + [100, -50, 20]
    along = -0.4 * (30 / 8) / (400 - 1.7 - 15)
    expected = TURN @ np.diag([-0.5, -0.5, 1]) @ TURN.T * along
    assert np.abs(steric(rod, RADII) - expected).max() < 0.005 * abs(along)


def test_the_mean_width_does_not_leak_into_the_steric_tensor():
    assert np.abs(steric(np.zeros((40, 3)), 30 * RADII)).max() < 1e-12
    assert np.isnan(steric(CLOUD * 100, RADII)).all()


def test_the_tensor_fit_is_weighted_least_squares_and_ignores_padding():
    units = CLOUD / np.linalg.norm(CLOUD, axis=1, keepdims=True)
    exact = np.sum(units @ TENSOR * units, 1)
    np.testing.assert_allclose(jax.jit(kernels.dipolar_couplings)(CLOUD, TENSOR), exact, atol=1e-12)
    values, weights = exact + RNG.normal(size=40), RNG.uniform(1, 3, 40) * (np.arange(40) < 30)
    fit = jax.jit(lambda *a: kernels.fit_tensor(kernels.tensor_basis(CLOUD), *a))(values, weights)
    x, y, z = units.T
    other = np.stack([x * x - z * z, y * y - z * z, x * y, x * z, y * z], 1)
    expected = other @ np.linalg.lstsq(other * weights[:, None], values * weights)[0]
    np.testing.assert_allclose(fit.predicted, expected, atol=1e-10)
    q = np.linalg.norm((expected - values)[:30]) / np.linalg.norm(values[:30])
    assert float(fit.q) == pytest.approx(q)


def test_the_metal_is_found_and_follows_the_nuclei():
    shifts = plain_shifts(CLOUD, METAL)
    np.testing.assert_allclose(jax.jit(kernels.pseudocontact_shifts)(CLOUD, METAL, TENSOR), shifts)

    def position(shift):
        return (kernels.fit_metal(METAL + 0.7, CLOUD + shift, shifts, np.ones(40)).metal,) * 2

    slopes, metal = jax.jit(jax.jacrev(position, has_aux=True))(np.zeros(3))
    np.testing.assert_allclose(metal, METAL, atol=1e-6)
    np.testing.assert_allclose(slopes, np.eye(3), atol=1e-6)


def test_a_cloud_relaxes_between_its_rigid_and_its_isotropic_limits():
    def rigid(tau_ns):
        tau = tau_ns * 1e-9
        return 1.23e16 / 15**6 * (4 * tau + 3 * tau / (1 + (2 * np.pi * 600e6 * tau) ** 2))

    points = 15 * np.vstack([np.eye(3), -np.eye(3)])
    shares = np.array([np.eye(6)[0], np.full(6, 1 / 6)])
    times = {"tau_c_ns": 5.0, "tau_t_ns": 0.3, "larmor_mhz": 600.0}
    rates = jax.jit(kernels.cloud_rates)(np.zeros((1, 3)), points, shares, **times)
    np.testing.assert_allclose(rates[:, 0], [rigid(5), rigid(0.3)], rtol=1e-6)


def label_rates(xyz):
    points, shares = kernels.label_cloud(xyz[:3], xyz[:2], np.ones(2, bool))
    times = {"tau_c_ns": 5.0, "tau_t_ns": 0.3, "larmor_mhz": 600.0}
    return jnp.log(kernels.cloud_rates(xyz[3:], points[:2], shares[:2], **times))


def amide_couplings(xyz):
    bonds = kernels.amide_hydrogens(xyz[:-2], xyz[1:-1], xyz[2:]) - xyz[1:-1]
    return kernels.dipolar_couplings(bonds, kernels.steric_alignment(xyz, RADII))


def ratios(xyz):
    rates = kernels.pre_rates(xyz[3:], kernels.beta_carbons(*xyz[:3]), tau_c_ns=2, larmor_mhz=600)
    return kernels.intensity_ratios(rates, r2_per_s=10, delay_ms=10)


@pytest.mark.parametrize(
    ("model", "step", "tolerance"),
    [(amide_couplings, 1e-6, 1e-6), (ratios, 1e-6, 1e-6), (label_rates, 1e-3, 1e-2)],
)
def test_gradients_match_differences_and_lower_for_cuda(model, step, tolerance):
    both = jax.jit(jax.vmap(jax.value_and_grad(lambda xyz: model(xyz).sum())))
    direction = np.random.default_rng(1).normal(size=CLOUD.shape)
    batch = CLOUD + step * np.array([-1, 0, 1])[:, None, None] * direction
    values, gradients = map(np.asarray, both(batch))
    difference = (values[2] - values[0]) / (2 * step)
    assert np.sum(gradients[1] * direction) == pytest.approx(difference, rel=tolerance)
    assert "callback" not in both.trace(batch).lower(lowering_platforms=("cuda",)).as_text()


def test_the_fits_lower_for_cuda():
    def fits(xyz, values):
        metal = kernels.fit_metal(METAL, xyz, values, RADII).metal
        return kernels.fit_tensor(kernels.pcs_basis(xyz, metal), values, RADII)

    lowered = jax.jit(fits).trace(CLOUD, RADII).lower(lowering_platforms=("cuda",))
    assert "callback" not in lowered.as_text()
