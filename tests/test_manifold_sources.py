"""Snapshots from files, their compression, and the embed command."""

import json

import h5py
import numpy as np
import pytest

import jaxsed
from jaxsed import InputError, manifold

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(300, 3)) @ RANDOM.normal(size=(3, 6))


class Lazy:
    """Notes the most rows that were ever asked for."""

    def __init__(self, array):
        self.array, self.shape, self.most = array, array.shape, 0

    def __getitem__(self, rows):
        self.most = max(self.most, len(self.array[rows]))
        return self.array[rows]


@pytest.mark.parametrize("features", [40, 3000])
def test_streamed_pca_equals_the_svd(features):
    random = np.random.default_rng(1)
    signal = random.normal(size=(2000, 5)) * [9, 7, 5, 3, 2] @ random.normal(size=(5, features))
    data = 1e6 + signal + random.normal(size=signal.shape)
    found = manifold.compress(data, 5)
    centred = data - data.mean(0)
    small = centred.T @ centred if features < 2000 else centred @ centred.T
    np.testing.assert_allclose(found.variances, np.linalg.eigvalsh(small)[:-6:-1] / 2000, rtol=1e-4)
    np.testing.assert_allclose(found.scores, centred @ found.basis, atol=0.01)
    np.testing.assert_allclose(found.scores.var(0), found.variances, rtol=1e-3)
    np.testing.assert_allclose(found.project(data[:7]), found.scores[:7], atol=0.01)
    assert found.total_variance == pytest.approx(centred.var(0).sum(), rel=1e-4)


def test_snapshots_beyond_the_memory_are_compressed_as_they_stream():
    wide = POINTS @ RANDOM.normal(size=(6, 2500))
    result = manifold.diffusion_map(source := Lazy(wide.reshape(-1, 50, 50)), memory=0.001)
    assert source.most < len(wide) / 4
    assert result.summary()["pca_components"] == 256
    np.testing.assert_allclose(result.eigenvalues, manifold.embed(wide).eigenvalues, atol=1e-5)
    np.testing.assert_allclose(result.extend(wide[:9]), result.coordinates[:9], atol=1e-6)


def test_every_format_gives_the_arrays_result(run, tmp_path):
    np.save("stack.npy", POINTS.reshape(-1, 2, 3))
    with h5py.File("stack.h5", "w") as file:
        file.create_dataset("run/frames", data=POINTS.reshape(-1, 2, 3), compression="gzip")
        file["run/times"] = np.arange(300)
    rows = "".join(";".join(map(str, row)).replace(".", ",") + "\r\n" for row in POINTS)
    (tmp_path / "table.csv").write_text("My points\r\n\r\na;b;c;d;e;f\r\n" + rows, "utf-16")
    expected = manifold.diffusion_map(POINTS)
    for name in ("stack.npy", "stack.h5", "table.csv"):
        np.testing.assert_allclose(manifold.embed(name).eigenvalues, expected.eigenvalues)
        assert jaxsed.info(name)["count"] == 300
    status, out, _ = run("manifold", "embed", "stack.h5", "-o", "out", "--json")
    assert status == 0
    assert json.loads(out)["eigenvalues"] == pytest.approx(expected.eigenvalues)
    with h5py.File("out/result.h5") as file:
        np.testing.assert_allclose(file["coordinates"], expected.coordinates)
    table = np.loadtxt("out/coordinates.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(table[:, 2:], expected.coordinates, rtol=1e-6)


def test_bad_input_is_refused_with_its_cause(run, tmp_path):
    np.save("good.npy", POINTS)
    np.save("nan.npy", np.where(np.arange(300)[:, None] == 203, np.nan, POINTS))
    np.save("objects.npy", np.array([[{}]] * 5), allow_pickle=True)
    np.save("same.npy", np.ones((40, 3)))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:900])
    with h5py.File("two.h5", "w") as file:
        file["a"], file["b"] = POINTS, POINTS
        file.create_dataset("huge", (10**7, 10**6), "f4", chunks=(1, 100))
    for arguments, cause in [
        (["nan.npy"], "row 203"),
        (["good.npy", "--neighbors", 300], "only 299 other points"),
        (["good.npy", "--components", 300], "cannot give 300"),
        (["good.npy", "--width", 1e-4], "no neighbour"),
        (["good.npy", "--width", "wide"], "not a width"),
        (["same.npy"], "distinct"),
        (["objects.npy"], "Cannot read"),
        (["cut.npy"], "Cannot read"),
        (["absent.npy"], "No such file"),
        (["two.h5"], "--dataset"),
        (["two.h5", "--dataset", "huge"], "never filled"),
    ]:
        status, _, message = run("manifold", "embed", *arguments, "-o", "out")
        assert (status, cause in message) == (2, True), message
    assert not (tmp_path / "out").exists()
    with pytest.raises(InputError, match="real numbers"):
        manifold.embed(POINTS * 1j)
