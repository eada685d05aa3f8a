"""Neighbour search against plain float64 distances."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from jaxsed import InputError, manifold
from jaxsed._core.blocking import pad
from jaxsed.manifold import neighbors, probing, tiling
from jaxsed.solvers import neighbors as solver

K = 12


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(neighbors, "_SMALL", 0)


def curved(count, noise, seed=0):
    random, waves = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(3, 16))
    clean = np.cos(random.uniform(-2, 2, (count, 3)) @ waves + np.arange(16))
    return clean + noise * random.normal(size=clean.shape)


def truth(points):
    lengths, rows = KDTree(points).query(points, K + 1)
    return lengths[:, 1:] ** 2, rows[:, 1:]


def recall(found, rows):
    return (found[:, :, None] == rows[:, None]).any(2).mean()


@pytest.mark.parametrize("noise", [0, 0.1, 3])
def test_the_exact_search_is_exact(noise):
    points = curved(10_000, noise)
    found, (squared, rows) = manifold.nearest_neighbors(points, K, recall=1), truth(points)
    np.testing.assert_allclose(found.distances, squared, rtol=1e-4, atol=3e-6)
    assert recall(found.indices, rows) > 0.9999


@pytest.mark.parametrize("on_cpu", [True, False])
def test_screening_keeps_just_the_tiles_that_hold_a_neighbour(on_cpu, monkeypatch):
    monkeypatch.setattr(solver, "on_cpu", lambda: on_cpu)
    solver.close_tiles.clear_cache()
    points = curved(10_000, 0.7)
    squared, rows = truth(points)
    data = tiling.tile(points.astype("f4"), tiling.partition(points, np.random.default_rng(0)))
    plan = probing.exact_tiles(data, data, np.sqrt(squared[:, -1]))
    probes, counts = plan(data.tiles, pad(data.members + 1, len(data.tiles.bias)) - 1)
    owners, needed = probing._owners(data), np.eye(len(data.members), dtype=bool)
    needed[owners[:, None], owners[rows]] = needed[owners[rows], owners[:, None]] = True
    for tile, row in enumerate(needed):
        assert set(np.flatnonzero(row)) <= set(probes[tile, : counts[tile]])
    assert counts[: len(needed)].sum() <= 1.01 * needed.sum() < 0.8 * needed.size
    arguments = data.tiles.offsets, data.tiles.bias
    solver.close_tiles.trace(*arguments).lower(lowering_platforms=("cuda",))


@pytest.mark.parametrize(("noise", "aim"), [(0.1, 0.8), (0.1, 0.99), (0.7, 0.95)])
def test_the_recall_asked_for_is_reached_and_reported(noise, aim):
    points = curved(10_000, noise)
    found = manifold.nearest_neighbors(points, K, recall=aim)
    real = recall(found.indices, truth(points)[1])
    assert aim <= real < 1
    assert found.recall == pytest.approx(real, abs=0.02)
    assert sorted(found.order) == list(range(len(points)))


def test_small_clusters_are_not_joined_by_missed_neighbours():
    random, labels = np.random.default_rng(0), np.arange(10_000) % 500
    points = 8 * random.normal(size=(500, 16))[labels] + random.normal(size=(10_000, 16))
    assert (labels[manifold.nearest_neighbors(points, K).indices] == labels[:, None]).all()


@pytest.mark.parametrize(("offset", "unit"), [(1e8, 1), (0, 1e-25), (0, 1e25)])
def test_units_and_origin_do_not_matter(offset, unit):
    points = curved(10_000, 0.1)
    found = manifold.nearest_neighbors(offset + unit * points, K, recall=1)
    np.testing.assert_allclose(found.distances / unit**2, truth(points)[0], rtol=1e-4)


def test_clusters_far_apart_keep_their_short_distances():
    points = (curved(10_000, 0) + 300 * (np.arange(10_000) % 3)[:, None]).astype(np.float32)
    found = manifold.nearest_neighbors(points, K, recall=1)
    np.testing.assert_allclose(found.distances, truth(points)[0], rtol=1e-3, atol=2e-5)


def test_queries_and_a_radius():
    points, queries = curved(10_000, 0.1), curved(700, 0.1, seed=1)
    found = manifold.nearest_neighbors(points, K + 1, queries=queries, recall=1, radius=0.6)
    lengths, rows = KDTree(points).query(queries, K + 1, distance_upper_bound=0.6)
    assert 0.05 < np.isinf(lengths).mean() < 0.95
    assert (found.indices == np.where(np.isinf(lengths), -1, rows)).mean() > 0.999


def test_a_point_among_its_copies_is_not_its_own_neighbour():
    found = manifold.nearest_neighbors(np.repeat(curved(500, 0.1), 20, axis=0), K)
    rows = np.arange(10_000)[:, None]
    assert (found.indices != rows).all()
    assert (found.indices // 20 == rows // 20).all()


@pytest.mark.parametrize("radius", [0.12, None])
def test_another_distance_among_nearby_points(radius):
    random = np.random.default_rng(0)
    places, images, groups = random.random((600, 2)), random.random((600, 5)), np.arange(600) % 2

    def distance(a, b):
        blocks = jnp.abs(a[0][:, None] - b[0]).sum(2) ** 2
        return jnp.where(a[1][:, None] == b[1], blocks, jnp.inf)

    found = manifold.nearest_neighbors(
        places, K, radius=radius, distance=distance, items=(images, groups)
    )
    squared = cdist(images, images, "cityblock") ** 2
    squared[(cdist(places, places) > (radius or 9)) | (groups[:, None] != groups)] = np.inf
    np.fill_diagonal(squared, np.inf)
    expected = np.sort(squared)[:, :K]
    np.testing.assert_allclose(found.distances, expected, rtol=1e-6)
    assert (found.indices == np.where(np.isinf(expected), -1, squared.argsort()[:, :K])).all()
    assert manifold.diffusion_map(found, n_components=2).component_sizes[1] > 250


def test_a_distance_that_gives_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        manifold.nearest_neighbors(np.eye(9), 2, distance=lambda a, b: jnp.sqrt(a @ b.T - 1))


def test_the_batched_search_of_a_gpu_agrees_and_lowers(monkeypatch):
    points = curved(900, 0.1).astype(np.float32)
    own = tiling.tile(points, tiling.partition(points, np.random.default_rng(0)))
    probes = np.tile(np.arange(16, dtype=np.int32), (4, 1))
    arguments = own.tiles, points[:256].reshape(4, 64, -1), probes, np.array([16, 16, 16, 0])
    monkeypatch.setattr(solver, "on_cpu", lambda: False)
    search = jax.jit(lambda *given: solver.search_tiles.__wrapped__(*given, k=K + 1))
    search.trace(*arguments).lower(lowering_platforms=("cuda",))
    rows = own.members.ravel()[search(*arguments).slots[:3]].reshape(192, -1)
    assert (rows[:, 1:] == truth(points)[1][:192]).all()
