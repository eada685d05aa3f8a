import json

import mrcfile
import numpy as np
import pytest
from blob_particles import FIELD, blobs, density, write
from scipy import stats

import jaxsed
from jaxsed import cryoem

COUNT = 1024
RANDOM = np.random.default_rng(1).random((2, COUNT))
ARM, TAIL = RANDOM[0] < 0.25, RANDOM[1] < 0.5


def right(labels, truth):
    return max(np.mean(labels == truth), np.mean(labels != truth))


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_unequal_states_of_a_dark_set_with_two_optics_groups(run, tmp_path):
    star, _ = write(tmp_path, blobs(ARM), boxes=(32, 40), sign=-1)
    status, output, _ = run("cryoem", "sort", star, "-o", "out", "--json")
    shown, found = json.loads(output), jaxsed.load("out")
    assert (status, shown["heterogeneity"], shown["contrast_inverted"]) == (0, "discrete", True)
    assert sorted(shown["populations"]) == pytest.approx([ARM.mean(), 1 - ARM.mean()], abs=0.01)
    assert right(found.labels, ARM) > 0.99
    moved, table = np.argmin(found.populations), cryoem.read(star).table
    change = found.maps[moved] - found.maps[1 - moved]
    assert correlation(change, density(blobs(1)) - density(blobs(0))) > 0.7
    for state in (0, 1):
        own = cryoem.read(f"out/state_{state}.star")
        assert own.table.tags == table.tags
        assert (own.table.cells == table.cells[found.labels == state]).all()
        assert own.images(slice(1)).any()
        with mrcfile.open(f"out/state_{state}.mrc") as file:
            assert file.voxel_size.x == FIELD / 32
            assert (file.data == found.maps[state]).all()


def test_one_state_is_one_state(tmp_path):
    found = cryoem.sort(write(tmp_path, blobs(np.zeros(COUNT)), snr=5)[0])
    assert (found.heterogeneity, found.populations, found.converged) == ("one", [1], True)


def test_a_rare_state_is_found_in_noise(tmp_path):
    rare = np.random.default_rng(2).random(2 * COUNT) < 0.05
    places = blobs(np.zeros(len(rare)))
    places[rare, 5:15, 0] += 5
    found = cryoem.sort(write(tmp_path, places, snr=0.6)[0])
    assert found.heterogeneity == "discrete"
    assert min(found.populations) == pytest.approx(rare.mean(), abs=0.01)
    assert right(found.labels, rare) > 0.98


def test_a_series_is_ordered(tmp_path):
    found = cryoem.sort(write(tmp_path, blobs(0.6 * RANDOM[0]))[0])
    assert found.heterogeneity == "continuum"
    assert abs(stats.spearmanr(found.coordinates[:, 0], RANDOM[0]).statistic) > 0.9
    assert {"step_0.mrc", "step_4.star", "state_0.star"} <= set(found.files())


def test_a_mask_picks_the_weaker_of_two_changes(tmp_path):
    star, _ = write(tmp_path, blobs(RANDOM[0] < 0.5, TAIL))
    mask = np.zeros((48, 48, 48), "f4")
    mask[6:18, 16:34, 16:32] = 1
    mrcfile.write(tmp_path / "mask.mrc", mask, voxel_size=FIELD / 48)
    found = cryoem.sort(star, mask=tmp_path / "mask.mrc", components=1)
    assert found.n_states == 2
    assert right(found.labels, TAIL) > 0.98


def test_the_papers_kernel_sorts_clean_images(tmp_path):
    star, _ = write(tmp_path, blobs(2 * TAIL - 0.5, 2 * TAIL - 0.5), snr=20)
    found = cryoem.sort(star, method="angular", states=2)
    assert right(found.labels, TAIL) > 0.97


def test_poses_of_other_images_fail(tmp_path):
    star, _ = write(tmp_path, blobs(np.zeros(256)), snr=0.3)
    for stack in (tmp_path / "Extract").iterdir():
        noise = np.random.default_rng(len(stack.read_bytes()) + ord(stack.stem[-1]))
        mrcfile.write(stack, noise.normal(size=(128, 32, 32)).astype("f4"), overwrite=True)
    found = cryoem.sort(star)
    assert not found.converged
    assert "do not agree" in found.failures[0]
