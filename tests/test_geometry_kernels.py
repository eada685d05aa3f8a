"""Rotations, trilinear gridding and MRC files, which cryo-EM and XFEL share."""

import jax
import mrcfile
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from jaxsed import InputError
from jaxsed.io import mrc
from jaxsed.io.particles.particles import euler_degrees
from jaxsed.kernels import gridding, rotations

TURNS = Rotation.concatenate(
    [Rotation.random(30, random_state=0), Rotation.from_euler("ZYZ", [[1, 0, 0], [1, np.pi, 0]])]
)


def test_conversions_agree_with_scipy():
    matrices, quaternions = TURNS.as_matrix(), TURNS.as_quat(scalar_first=True)

    @jax.jit
    def convert(matrices, quaternions, vectors):
        return [
            rotations.quaternion_to_matrix(3 * quaternions),
            rotations.vector_to_matrix(vectors),
            rotations.nearest_rotation(matrices * np.array([1, 2, 3])),
            rotations.euler_to_matrix(euler_degrees(TURNS.as_matrix())),
        ]

    found = convert(matrices, quaternions, TURNS.as_rotvec())
    np.testing.assert_allclose(found, [matrices] * 4, atol=1e-12)


def test_the_grid_leaves_no_holes():
    grid = np.asarray(jax.jit(rotations.uniform_quaternions, static_argnums=0)(4000))
    probes = Rotation.random(2000, random_state=1).as_quat(scalar_first=True)
    assert 2 * np.arccos(np.abs(probes @ grid.T).max(1).min()) < (8 * np.pi**2 / 4000) ** (1 / 3)


def test_sampling_is_trilinear_and_spreading_is_its_adjoint():
    rng = np.random.default_rng(0)
    volume, points = rng.normal(size=(4, 5, 6, 2, 2)) @ [1, 1j], rng.uniform(-2, 7, (20, 10, 3))
    found = jax.jit(gridding.sample)(volume, points)
    expected = map_coordinates(volume[..., 1], points.T, order=1, mode="grid-constant").T
    np.testing.assert_allclose(found[..., 1], expected, atol=1e-12)
    values = rng.normal(size=(20, 10, 2, 2)) @ [1, 1j]
    spread = jax.jit(gridding.spread, static_argnums=2)
    assert np.vdot(found, values) == pytest.approx(
        np.vdot(volume, spread(values, points, (4, 5, 6)))
    )
    spread.trace(values, points, (4, 5, 6)).lower(lowering_platforms=("cuda",))


def test_maps_pass_both_ways_between_us_and_mrcfile(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 4, 5)).astype("f4")
    with (tmp_path / "ours.mrc").open("wb") as stream:
        mrc.write_map(stream, values, 1.5)
    assert mrcfile.validate(tmp_path / "ours.mrc")
    np.testing.assert_array_equal(mrcfile.read(tmp_path / "ours.mrc"), values)
    with mrcfile.new(tmp_path / "theirs.mrc", values.T.astype(">f4", order="C")) as file:
        file.header.mapc, file.header.maps, file.voxel_size = 3, 1, 2.0
    found = mrc.read_map(tmp_path / "theirs.mrc")
    np.testing.assert_array_equal(found.values, values)
    assert found.voxel_size == 2
    (tmp_path / "cut.mrc").write_bytes((tmp_path / "ours.mrc").read_bytes()[:-4])
    with pytest.raises(InputError, match="truncated"):
        mrc.read_map(tmp_path / "cut.mrc")
