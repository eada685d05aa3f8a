"""Shell correlation, states from coordinates, and poses and maps up to a rotation."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from jaxsed.manifold import poses, shells
from jaxsed.manifold.states import find_states


def test_shell_correlation_follows_the_signal_to_noise_ratio():
    signal, *noise = np.random.default_rng(0).normal(size=(3, 32, 32, 32))
    curve = shells.fourier_shell_correlation(signal + noise[0], signal + noise[1])
    assert curve[8:].mean() == pytest.approx(0.5, abs=0.02)
    raised = shells.shell_correlation(9 + noise[0], 9 + noise[1], about_mean=True)
    assert abs(raised[8:].mean()) < 0.03


def test_resolution_is_interpolated():
    at = np.array([0, 0.1, 0.2, 0.3])
    assert shells.resolution(at, np.array([np.nan, 1, 0.75, 0.25]), 0.5) == pytest.approx(4)
    assert shells.resolution(at, np.ones(4), 0.5) == pytest.approx(1 / 0.3)
    assert shells.resolution(at, np.zeros(4), 0.5) is None


def test_one_state_several_and_a_continuum_are_told_apart():
    random = np.random.default_rng(0)
    noise = random.normal(size=(1500, 2))
    truth = random.choice(3, 1500, p=[0.6, 0.3, 0.1])
    assert find_states(noise).kind == "one"
    found = find_states(noise + np.outer(truth, [7, 0]))
    assert found.kind == "discrete"
    assert np.mean(found.labels == truth) > 0.99
    assert found.separation == pytest.approx(7, rel=0.1)
    spread = find_states(noise[:, 0] + random.uniform(0, 20, 1500), states=3)
    assert (spread.kind, len(spread.populations)) == ("continuum", 3)


def test_pose_errors_ignore_the_frame_the_hand_and_outliers():
    random = np.random.default_rng(0)
    truth, frame = (Rotation.random(n, random).as_matrix() for n in (400, None))
    axes = random.normal(size=(400, 3))
    wobble = Rotation.from_rotvec(0.05 * axes / np.linalg.norm(axes, axis=1)[:, None]).as_matrix()
    found = poses.HALF_TURN @ wobble @ truth @ frame
    found[:40] = truth[40:80]
    errors = poses.pose_errors(found, truth)
    assert errors.mirrored
    np.testing.assert_allclose(errors.radians[40:], 0.05, atol=0.006)
    found[::2] = poses.HALF_TURN @ found[::2]
    assert poses.pose_errors(found, truth, friedel=True).radians[40:].max() < 0.056


def test_a_turned_mirror_image_is_aligned():
    centres = np.random.default_rng(1).normal(size=(12, 3)) * 3
    grid = np.moveaxis(np.indices((28, 28, 28)), 0, -1)[..., None, :] - 14

    def blobs(at):
        return np.exp(-np.sum((grid - at) ** 2, -1) / 5).sum(-1)

    moved = -Rotation.from_rotvec([1, 0.4, -2]).apply(centres) + 0.7
    found = poses.align_maps(blobs(moved), blobs(centres), trials=1000)
    assert found.mirrored
    assert found.correlation > 0.99
