"""Diffusion maps, Isomap and GTM on shapes whose answers are known."""

import numpy as np
import pytest
from scipy.spatial import KDTree, procrustes
from scipy.spatial.transform import Rotation
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import Isomap

import jaxsed
from jaxsed import InputError, manifold
from jaxsed.kernels import rotations

RANDOM = np.random.default_rng(0)
ANGLES = RANDOM.uniform(0, 2 * np.pi, 1000)


def ring(angles):
    return np.column_stack([np.cos(angles), np.sin(angles)])


def explained(coordinates, truth):
    design = np.column_stack([coordinates, np.ones(len(truth))])
    return 1 - np.linalg.lstsq(design, truth)[1].sum() / (len(truth) * truth.var(0).sum())


def test_the_spectra_of_the_circle_the_sphere_and_the_rotations():
    """Random sampling splits each level, so whole levels are compared."""
    turns = Rotation.random(8000, np.random.default_rng(0)).as_matrix()
    for points, levels, sizes in [
        (ring(ANGLES), [1, 4, 9], [2, 2, 2]),
        (turns[:4000, 0], [1, 3], [3, 5]),
        (turns, [1, 3], [9, 25]),
    ]:
        rates = -np.log(manifold.diffusion_map(points, n_components=sum(sizes)).eigenvalues)
        means = np.array([own.mean() for own in np.split(rates, np.cumsum(sizes)[:-1])])
        np.testing.assert_allclose(means / means[0], levels, rtol=0.05)
        np.testing.assert_allclose(rates, np.repeat(means, sizes), rtol=0.15)


def test_alpha_divides_out_the_density():
    points = ring(ANGLES + 0.7 * np.sin(ANGLES))
    fits = [
        manifold.diffusion_map(points, n_components=2, n_neighbors=200, width=0.1, alpha=alpha)
        for alpha in (0, 1)
    ]
    assert explained(fits[0].coordinates, points) < 0.97
    assert explained(fits[1].coordinates, points) > 0.998


def test_fergusons_width_follows_the_units_and_reads_the_dimension():
    points = np.hstack([ring(ANGLES), ring(ANGLES[::-1])])
    small, large = (
        manifold.diffusion_map(unit * points, n_components=4, n_neighbors=200, width="ferguson")
        for unit in (1, 1e6)
    )
    assert large.width == pytest.approx(1e6 * small.width, rel=1e-3)
    assert small.ferguson_dimension == pytest.approx(2, abs=0.15)
    assert explained(small.coordinates, points) > 0.97


@pytest.mark.parametrize("method", ["diffusion", "isomap"])
def test_components_are_embedded_one_by_one(method, tmp_path):
    parts = [ring(ANGLES[:300]) + 5, ring(ANGLES[300:])]
    order = np.random.default_rng(1).permutation(1000)
    points = np.vstack(parts)[order]
    result = manifold.embed(points, method=method, components=2)
    assert result.component_sizes == [700, 300]
    assert (result.component == (order < 300)).all()
    assert "2 components" in result.warnings[0]
    for label in (0, 1):
        own = result.component == label
        alone = manifold.embed(points[own], method=method, components=2)
        np.testing.assert_allclose(result.coordinates[own], alone.coordinates, atol=1e-3)

    placed, component = result.locate(points + 1e-3)
    assert (component == result.component).all()
    np.testing.assert_allclose(placed, result.coordinates, atol=0.05)
    assert (result.extend(points) == result.coordinates).all()
    loaded = jaxsed.load(jaxsed.save(result, tmp_path / "saved"))
    np.testing.assert_allclose(loaded.extend(points + 1e-3, points), placed, atol=1e-6)
    with pytest.raises(InputError, match="pass them too"):
        loaded.extend(points)
    with pytest.raises(InputError, match="not the points"):
        loaded.extend(points, points[::-1])


@pytest.mark.parametrize("method", ["diffusion", "isomap"])
def test_piles_of_copies_change_nothing(method):
    plain = manifold.embed(ring(ANGLES), method=method)
    piled = manifold.embed(np.repeat(ring(ANGLES), 50, axis=0), method=method)
    assert piled.n_distinct == 1000
    np.testing.assert_allclose(piled.eigenvalues, plain.eigenvalues, rtol=1e-4)
    assert (piled.coordinates[::50] == piled.coordinates[49::50]).all()
    assert explained(piled.coordinates[::50, :2], plain.coordinates[:, :2]) > 0.9999


def test_isomap_agrees_with_scikit_learn_on_the_swiss_roll():
    roll, new = np.split(make_swiss_roll(1100, noise=0.05, random_state=0)[0], [1000])
    theirs, own = (
        Isomap(n_neighbors=10).fit(roll),
        manifold.isomap(roll, n_components=2, n_neighbors=10),
    )
    signs = np.sign((own.coordinates * theirs.embedding_).sum(0))
    np.testing.assert_allclose(own.coordinates * signs, theirs.embedding_, atol=1e-3)
    np.testing.assert_allclose(own.eigenvalues, theirs.kernel_pca_.eigenvalues_, rtol=1e-5)
    np.testing.assert_allclose(own.extend(new) * signs, theirs.transform(new), atol=1e-3)
    few = manifold.isomap(roll, n_components=2, n_neighbors=10, landmarks=50)
    assert procrustes(few.coordinates, theirs.embedding_)[2] < 1e-3


def test_gtm_recovers_a_noisy_closed_curve():
    def knot(t):
        return np.column_stack([ring(t) + 2 * ring(-2 * t), np.sin(3 * t)]) * 1e5

    noisy = knot(ANGLES) + np.random.default_rng(1).normal(0, 2e4, (1000, 3))
    result = manifold.gtm(noisy, n_components=1)
    assert (result.latent, result.converged) == ("circle", True)
    assert result.noise == pytest.approx(2e4, rel=0.05)
    curve = knot(np.linspace(0, 2 * np.pi, 2000))
    assert KDTree(curve).query(result.centers)[0].max() < 2e4
    assert KDTree(result.centers).query(curve)[0].max() < 2e4
    assert explained(ring(result.coordinates[:, 0]), ring(ANGLES)) > 0.98
    assert (np.diff(result.log_likelihoods) > -1e-4).all()
    np.testing.assert_allclose(ring(result.extend(noisy)), ring(result.coordinates), atol=1e-3)
    assert manifold.gtm(noisy[ANGLES < 4], n_components=1).latent == "line"


def test_gtm_of_counts_on_a_grid_of_rotations():
    random = np.random.default_rng(0)
    truth = Rotation.random(2000, random).as_matrix().reshape(-1, 9)
    counts = random.poisson(3 * np.exp(truth @ random.normal(0, 0.4, (9, 40))))
    grid = rotations.quaternion_to_matrix(rotations.uniform_quaternions(700))
    result = manifold.gtm(counts, grid=grid, likelihood="poisson", bases=40)
    assert explained(result.coordinates, truth) > 0.9  # the grid's spacing allows 0.96
    np.testing.assert_allclose(np.linalg.det(result.coordinates.reshape(-1, 3, 3)), 1, atol=1e-5)
    assert result.centers[result.node].mean() == pytest.approx(counts.mean(), rel=0.02)
    with pytest.raises(InputError, match="not counts"):
        manifold.gtm(counts - 1, likelihood="poisson")


def test_gtm_keeps_the_callers_grid_basis_and_start():
    grid, noisy = np.linspace(0, 2 * np.pi, 256), ring(ANGLES) + RANDOM.normal(0, 0.05, (1000, 2))
    result = manifold.gtm(noisy, grid=grid, basis=np.vander(grid / 3 - 1, 8), start=ANGLES)
    assert np.median(np.abs(result.coordinates[:, 0] - ANGLES)) < 0.08


@pytest.mark.parametrize("name", ["DiffusionMap", "Isomap", "GTM"])
def test_the_estimators_work_in_a_pipeline(name):
    from sklearn.base import clone
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline

    estimator = getattr(manifold, name)(1, random_state=0)
    pipeline = clone(make_pipeline(estimator, LinearRegression()))
    pipeline.fit(ring(ANGLES[:900] / 2), ANGLES[:900])
    assert pipeline.score(ring(ANGLES[900:] / 2), ANGLES[900:]) > 0.95
    assert list(pipeline[0].get_feature_names_out()) == [f"{name.lower()}0"]
