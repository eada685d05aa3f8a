"""The sparse eigensolver against SciPy."""

import jax
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import eigsh

from jaxsed import manifold, solvers
from jaxsed.solvers.sparse import multiply


def symmetric_walk(weights):
    scale = sparse.diags_array(weights.sum(axis=1) ** -0.5)
    return (scale @ weights @ scale).tocsr()


def test_products_with_empty_rows_and_hubs():
    random = np.random.default_rng(0)
    dense = random.random((200, 200)) * (random.random((200, 200)) < 0.3)
    dense[[0, 7]], dense[5] = 0, 1
    vectors = random.random((208, 3))
    product = multiply(manifold.sparse_rows(sparse.csr_array(dense), 208), jax.numpy.array(vectors))
    np.testing.assert_allclose(product, np.vstack([dense @ vectors[:200], np.zeros((8, 3))]))


def test_many_small_graphs_at_once():
    random, size = np.random.default_rng(0), 150
    rows, steps = np.arange(size)[:, None], np.arange(1, 4)
    matrices = []
    for _ in range(5):
        ring = np.zeros((size, size))
        ring[rows, (rows + steps) % size] = random.random((size, 3)) + 0.1
        matrices.append(symmetric_walk(sparse.csr_array(ring + ring.T)))
    batch = jax.tree.map(lambda *parts: np.stack(parts), *map(manifold.sparse_rows, matrices))
    solve = jax.jit(jax.vmap(lambda own, start: solvers.eigenpairs(own, start, count=4)))
    solve.trace(batch, starts := random.normal(size=(5, size, 8))).lower(
        lowering_platforms=("cuda",)
    )
    found = solve(batch, starts)
    assert found.converged.all()
    for matrix, values, vectors, residuals in zip(
        matrices, *map(np.asarray, found[:3]), strict=True
    ):
        np.testing.assert_allclose(
            values[:4], np.linalg.eigvalsh(matrix.toarray())[:-5:-1], atol=1e-6
        )
        real = np.linalg.norm(matrix @ vectors - vectors * values, axis=0)
        np.testing.assert_allclose(residuals, real, atol=1e-10)
    assert not solvers.eigenpairs(
        manifold.sparse_rows(matrices[0]), starts[0], count=4, max_iterations=2
    ).converged


def shapes():
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 4000)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    # Two rings that share their tiles, and that only a short bridge joins.
    inner = np.exp(2j * np.pi * np.arange(1990) / 1990).view(float).reshape(-1, 2)
    bridge = np.column_stack([np.linspace(1, 1.08, 20), np.full(20, 1e-3)])
    return {
        "ring": ring,
        "rings": np.vstack([inner, 1.08 * inner, bridge]),
        "noisy": ring @ random.normal(size=(2, 30)) + random.normal(size=(4000, 30)),
    }


@pytest.mark.parametrize("name", shapes())
def test_eigenvalues_agree_with_scipy_on_the_same_graph(name):
    result = manifold.diffusion_map(points := shapes()[name], n_components=10)
    weights = manifold.diffusion_kernel(points)
    values = eigsh(symmetric_walk(weights), 11, which="LA", ncv=60, tol=1e-10)[0][-2::-1]
    assert result.converged
    np.testing.assert_allclose(result.eigenvalues, values, atol=1e-6, rtol=0)
    np.testing.assert_allclose(1 - result.eigenvalues, 1 - values, rtol=1e-3)
    degrees, modes = weights.sum(axis=1)[:, None], result.coordinates
    np.testing.assert_allclose(modes.T @ (degrees * modes) / degrees.sum(), np.eye(10), atol=1e-4)
    assert np.std(weights @ modes / degrees - modes * result.eigenvalues) < 1e-3


def test_a_spectrum_too_crowded_for_float32():
    size = 8000
    ring = sparse.diags_array([1.0] * 4, offsets=[1, -1, size - 1, 1 - size], shape=(size, size))
    modes = manifold.walk_modes(ring.tocsr(), 3)
    assert modes.converged
    np.testing.assert_allclose(1 - modes.values[1:], 1 - np.cos(2 * np.pi / size), rtol=1e-3)
