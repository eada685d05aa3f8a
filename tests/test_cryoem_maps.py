"""Simulating, reconstructing and orienting."""

import io
import json

import mrcfile
import numpy as np
import pytest
from blob_particles import BODY, FIELD, blobs, density, write
from scipy.spatial.transform import Rotation

import jaxsed
from jaxsed import cryoem
from jaxsed.cryoem import orienting
from jaxsed.cryoem.geometry import point_group
from jaxsed.manifold.poses import pose_errors
from jaxsed.manifold.shells import fourier_shell_correlation

FOURFOLD = np.concatenate([BODY[:8] @ turn for turn in point_group("C4")])


def test_a_simulated_set_gives_its_map_back(run, tmp_path):
    mrcfile.write("map.mrc", truth := density(blobs()), voxel_size=6)
    options = "--count", 400, "--snr", 2, "--shift", 1, "--astigmatism", 2000
    assert run("cryoem", "simulate", "map.mrc", *options, "-o", "set")[0] == 0
    assert mrcfile.validate("set/particles_000.mrcs", io.StringIO())
    status, output, _ = run("cryoem", "reconstruct", "set/particles.star", "-o", "out", "--json")
    shown, found = json.loads(output), mrcfile.read("out/map.mrc")
    assert (status, shown["half_sets"]) == (0, "table")
    assert shown["resolution"] < 16
    assert fourier_shell_correlation(found, truth)[1:9].min() > 0.98
    assert np.polyfit(truth.ravel(), found.ravel(), 1)[0] == pytest.approx(1, abs=0.05)
    # The stacks of an input are never replaced, wherever its table lies.
    table = cryoem.read("set/particles.star")
    (tmp_path / "copy.star").write_text(table.star(table.table))
    assert run("cryoem", "reconstruct", "copy.star", "-o", "set", "--overwrite")[0] == 2
    assert jaxsed.info("set/particles_000.mrcs")["count"] == 400


def test_simulated_noise_and_populations_are_as_asked():
    states = [density(blobs()), density(blobs(1))]
    options = {"count": 200, "pixel_size": 6, "populations": (3, 1)}
    noisy, clean = (cryoem.simulate(states, snr=snr, **options) for snr in (0.25, np.inf))
    images, signal = (np.concatenate(list(each.blocks())) for each in (noisy, clean))
    assert signal.var(axis=(1, 2)).mean() / np.var(images - signal) == pytest.approx(0.25, 0.02)
    assert np.bincount(noisy.labels).tolist() == [150, 50]
    assert (np.concatenate(list(noisy.blocks(50, 60))) == images[50:60]).all()


def test_large_boxes_are_cropped_and_a_point_group_adds_its_copies(tmp_path):
    star, _ = write(tmp_path, np.tile(FOURFOLD, (60, 1, 1)), boxes=(256,), snr=0.02)
    truth = density(FOURFOLD)
    plain, fourfold = (
        fourier_shell_correlation(cryoem.reconstruct(star, box=32, symmetry=name).map, truth)[2:8]
        for name in ("C1", "C4")
    )
    assert fourfold.min() > 0.9
    assert (1 - fourfold).sum() < 0.5 * (1 - plain).sum()


@pytest.mark.parametrize(
    ("name", "order", "about_z"),
    [("C7", 7, 7), ("D3", 6, 3), ("T", 12, 3), ("O", 24, 4), ("I", 60, 2), ("I3", 60, 5)],
)
def test_point_groups(name, order, about_z):
    group = point_group(name)
    assert (len(group), np.sum(group[:, 2, 2] > 1 - 1e-9)) == (order, about_z)


def test_poses_are_found_from_nothing(run, tmp_path):
    star, poses = write(tmp_path, blobs(np.zeros(600)), snr=2, shift=0)
    assert run("cryoem", "orient", star, "--samples", 9600, "-o", "out")[0] == 0
    found, written = jaxsed.load("out"), cryoem.read("out/particles.star")
    errors = pose_errors(written.poses, poses).radians
    assert np.sqrt(np.mean(errors**2)) < 0.1
    assert found.refinement_deg < np.degrees(0.25)
    assert Rotation.from_matrix(written.poses @ found.poses.mT).magnitude().max() < 1e-5
    assert found.resolution < FIELD / 10
    assert written.table.text("rlnNote")[7] == "row 7"


def test_a_symmetric_particle_exits_3(run, tmp_path, monkeypatch):
    monkeypatch.setattr(orienting, "_ATTEMPTS", 2)
    star, _ = write(tmp_path, np.tile(FOURFOLD, (600, 1, 1)), snr=2, shift=0)
    status, output, _ = run("cryoem", "orient", star, "--samples", 9600, "-o", "out", "--json")
    assert status == 3
    assert "symmetric" in json.loads(output)["failures"][0]
    assert not (tmp_path / "out" / "particles.star").exists()
