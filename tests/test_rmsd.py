"""Superposed RMSD and clusters, against SciPy's superposition."""

import jax
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from jaxsed.ensemble import clusters
from jaxsed.io.atoms import Atoms
from jaxsed.kernels import rmsd_matrix, superposed_rmsd

RNG = np.random.default_rng(0)
BASE = RNG.normal(0, 8, (20, 3))


def kabsch(one, two):
    one, two = one - one.mean(0), two - two.mean(0)
    u, _, vt = np.linalg.svd(one.T @ two)
    u[:, -1] *= np.sign(np.linalg.det(u @ vt))
    return np.sqrt(((one @ u @ vt - two) ** 2).sum(1).mean())


def scattered(xyz):
    turns = Rotation.random(len(xyz), random_state=1).as_matrix()
    return xyz @ turns + np.random.default_rng(2).normal(0, 50, (len(xyz), 1, 3))


def test_rmsd_of_ordinary_and_degenerate_shapes():
    shapes = [BASE, BASE, -BASE, BASE * [1, 1, 0], BASE * [1, 0, 0], BASE * [2, 0, 0], 0 * BASE]
    xyz = scattered(np.array([*shapes, BASE + RNG.normal(0, 0.01, BASE.shape)]))
    expected = np.array([[kabsch(one, two) for two in xyz] for one in xyz])
    # A straight molecule makes a double root, which halves the digits.
    tolerance = np.where(np.isin(range(8), [4, 5]), 3e-3, 1e-6)
    tolerance = np.maximum(tolerance, tolerance[:, None])
    assert (np.abs(rmsd_matrix(xyz, xyz) - expected) < tolerance).all()
    assert (np.abs(superposed_rmsd(xyz, xyz[0]) - expected[0]) < tolerance[0]).all()


def test_gradient_and_lowering():
    other, way = BASE + RNG.normal(0, 1, BASE.shape), RNG.normal(0, 1, BASE.shape)
    gradient = jax.jit(jax.grad(superposed_rmsd))
    slope = (kabsch(BASE + 1e-5 * way, other) - kabsch(BASE - 1e-5 * way, other)) / 2e-5
    assert np.sum(gradient(BASE, other) * way) == pytest.approx(slope, rel=1e-6)
    assert np.isfinite(gradient(BASE, BASE)).all()
    rmsd_matrix.trace(BASE[None], BASE[None]).lower(lowering_platforms=("cuda",))


@pytest.mark.parametrize("limit", [4096, 10])
def test_planted_clusters(monkeypatch, limit):
    monkeypatch.setattr(clusters, "HIERARCHICAL_LIMIT", limit)
    planted = np.r_[0, 1, 0, 2, RNG.integers(3, size=26)]
    xyz = (BASE + RNG.normal(0, 3, (3, 20, 3)))[planted] + RNG.normal(0, 0.3, (30, 20, 3))
    same = {"chain": "A", "insertion": "", "residue_name": "GLY", "name": "CA", "element": "C"}
    columns = {name: np.full(20, value) for name, value in (same | {"hetero": False}).items()}
    atoms = Atoms(residue=np.arange(20), **columns)
    assert clusters.cluster(scattered(xyz), atoms, 2.0).tolist() == planted.tolist()


def test_leaders_equal_a_plain_search(monkeypatch):
    monkeypatch.setattr(clusters, "_BLOCK", 16)
    xyz = scattered(BASE + np.tensordot(RNG.normal(size=(150, 3)), RNG.normal(size=(3, 20, 3)), 1))
    leaders, expected = [], []
    for k, one in enumerate(xyz):
        expected.append(next((j for j in leaders if kabsch(one, xyz[j]) <= 1.5), k))
        leaders += [k] * (expected[-1] == k)
    assert 20 < len(leaders) < 100
    assert clusters.follow_leaders(xyz, 1.5).tolist() == expected
    cut = [j if j in leaders[:20] else -1 for j in expected]
    assert clusters.follow_leaders(xyz, 1.5, 20).tolist() == cut
