"""Adenylate kinase from end to end. One geometry and diameter let the fits share their programs."""

import json
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

import jaxsed
from jaxsed import InputError, xfel
from jaxsed._core.progress import silent
from jaxsed.io import mrc
from jaxsed.manifold import poses, shells
from jaxsed.settings.xfel import XfelOrient
from jaxsed.xfel.rendering import Renderer
from jaxsed.xfel.survey import survey

HITS, BLANKS = 500, 300
GEOMETRY = {"wavelength": 2.5, "distance": 20, "pixel_size": 0.3, "beamstop": 3, "diameter": 62}


@pytest.fixture(scope="module")
def adk(reference):
    return lambda *names: [reference(f"data/snapshots/adk-mdanalysis/adk{name}") for name in names]


@pytest.fixture(scope="module")
def truth(adk):
    pair = adk("_open.pdb", "_closed.pdb")
    return xfel.simulate(pair, frames=HITS, populations=(0.65, 0.35), jitter=0.5, format="cxi")


@pytest.fixture(scope="module")
def spoiled(truth):
    """The hits, then blanks, five streaks and an unreadable frame, all with background."""
    frames = np.pad(truth.counts().toarray(), ((0, BLANKS + 6), (0, 0))).reshape(-1, 41, 41)
    frames += np.random.default_rng(0).poisson(0.15, frames.shape)
    frames[-6:-1, 20] += 200
    frames[-1] = np.nan
    frames[:, 12, 25] += 500
    frames[3, 22, 9] = np.inf
    return frames


@pytest.fixture(scope="module")
def states(spoiled):
    return xfel.sort(spoiled, **GEOMETRY)


def test_a_saved_simulation_holds_its_frames_and_its_truth(truth, run, tmp_path):
    folder = jaxsed.save(truth, tmp_path / "made")
    frames = xfel.read(folder)[:]
    assert (frames == truth.counts().toarray()).all()
    assert frames.sum(1).mean() == pytest.approx(2000, rel=0.1)
    assert json.loads(run("info", folder, "--json")[1])["populations"] == [0.65, 0.35]
    assert (jaxsed.load(folder).quaternions == truth.quaternions).all()


def test_the_direct_sum_predicts_the_simulated_counts(truth):
    atoms, own = (truth.atom_conformers, truth.atomic_numbers, truth.xyz), truth.labels == 1
    _, patterns = next(Renderer(atoms, truth.detector, None).patterns(1, truth.quaternions[own]))
    mean = np.asarray(patterns) * truth.correction * truth.fluence[own][: len(patterns), None]
    used = (truth.mask < 2) & (mean > 0.5)
    counts = truth.counts().toarray()[own][: len(mean)]
    assert np.mean(((counts - mean) ** 2 / mean)[used]) == pytest.approx(1, abs=0.1)


def test_open_and_closed_separate_whatever_the_pulse(truth, states):
    assert (states.converged, states.heterogeneity) == (True, "discrete")
    assert max(np.mean(states.labels[:HITS] == k) for k in (truth.labels, 1 - truth.labels)) >= 0.99
    middles = []
    for own in (states.labels == 0, states.labels == 1):
        places = states.coordinates[own, 0][np.argsort(states.photons[own])]
        middles.append([np.median(half) for half in np.array_split(places, 2)])
    assert np.abs(np.diff(middles, axis=1)).max() < 0.05 * np.diff(middles, axis=0).min()


def test_states_that_differ_only_in_fine_speckles_separate(tmp_path):
    """A small particle's arm swings. Annealing alone left 26% of these frames wrong."""
    random = np.random.default_rng(0)
    lobes = [
        ([0, 0, 0], 4, 70),
        ([-12, -8, 2], 3, 35),
        ([-3, 2, -13], 2.5, 25),
        ([17, 0, 0], 3.5, 50),
    ]
    *body, arm = (random.normal(centre, width, (count, 3)) for centre, width, count in lobes)
    line = "ATOM  {0:5}  CA  GLY A{0:4}    {1:8.3f}{2:8.3f}{3:8.3f}  1.00  0.00           C\n"
    for angle in (0, 80):
        xyz = np.vstack([*body, Rotation.from_euler("z", angle, True).apply(arm)])
        atoms = (line.format(number, *atom) for number, atom in enumerate(xyz, 1))
        (tmp_path / f"{angle}.pdb").write_text("".join(atoms))
    made = xfel.simulate(sorted(tmp_path.glob("*.pdb")), frames=500, populations=(0.6, 0.4))
    found = xfel.sort(made, states=2)
    assert (found.converged, found.heterogeneity) == (True, "discrete")
    assert max(np.mean(found.labels == k) for k in (made.labels, 1 - made.labels)) >= 0.99


def test_states_that_the_data_lack_fail_the_sort(truth):
    frames = truth.counts().toarray()[truth.labels == 0][:200].reshape(-1, 41, 41)
    found = xfel.sort(frames, states=2, **GEOMETRY)
    assert (found.converged, found.heterogeneity) == (False, "one")
    assert "2 states were asked for" in found.failures[0]


def test_what_is_not_a_hit_is_set_aside_and_counted(states):
    assert states.set_aside[HITS:].tolist() == [1] * BLANKS + [2] * 5 + [3]
    assert (states.labels[HITS:] == -1).all()
    assert (states.n_blank, states.n_unreadable, states.n_bad_pixels) == (BLANKS, 1, 26)
    assert states.background_per_frame == pytest.approx(0.15 * 1231, rel=0.02)
    assert any("hot or dead" in warning for warning in states.warnings)


def test_orientations_and_density_agree_with_the_truth(truth, spoiled, states, tmp_path):
    chosen = states.labels == np.argmax(states.populations)
    found = xfel.reconstruct(spoiled, labels=chosen - 1, starts=6, **GEOMETRY)
    assert found.converged
    own = np.flatnonzero(found.labels == 0)
    pair = (Rotation.from_quat(r.quaternions[own], scalar_first=True) for r in (found, truth))
    errors = poses.pose_errors(*(each.as_matrix() for each in pair)).radians
    assert np.quantile(np.degrees(errors), 0.9) < 2 * truth.shannon_degrees
    saved = mrc.read_map(jaxsed.save(found, tmp_path / "maps") / "density-0.mrc")
    side, atoms = len(saved.values), truth.xyz[truth.atom_conformers == 0]
    waves = np.exp(-2j * np.pi * atoms.T[..., None] * np.fft.fftfreq(side, saved.voxel_size))
    spectrum = np.einsum("ax,ay,az->xyz", *waves, optimize=True)
    spectrum *= np.fft.ifftshift(np.exp(-((shells.voxel_radii(spectrum.shape) / 9) ** 2)))
    wanted = np.fft.fftshift(np.fft.ifftn(spectrum).real)
    curve = shells.fourier_shell_correlation(poses.align_maps(saved.values, wanted).volume, wanted)
    frequencies = np.arange(len(curve)) / (side * saved.voxel_size)
    assert shells.resolution(frequencies, curve, 0.5) < 1.3 * truth.edge_resolution


def test_wrong_orientations_give_a_failed_map(truth, run, tmp_path):
    np.savetxt(tmp_path / "wrong.txt", truth.quaternions[::-1])
    folder = jaxsed.save(truth, tmp_path / "made")
    options = ["--orientations", "wrong.txt", "--diameter", 62, "--starts", 6, "-o", "out"]
    assert run("xfel", "reconstruct", folder, *options)[0] == 3
    assert [path.name for path in tmp_path.glob("out/density*")] == ["density-0-FAILED.mrc"]


def test_frames_without_speckles_cannot_be_oriented(truth, run, tmp_path):
    frames = np.random.default_rng(0).poisson(truth.counts().mean(0), (120, 41 * 41))
    np.save(tmp_path / "smooth.npy", frames.reshape(-1, 41, 41))
    options = [f"--{name.replace('_', '-')}={value}" for name, value in GEOMETRY.items()]
    status, output, _ = run("xfel", "orient", "smooth.npy", "--states", 1, *options, "--json")
    assert status == 3
    assert "could not be oriented" in json.loads(output)["failures"][0]


@pytest.mark.parametrize(
    ("rows", "columns", "advice"), [(0, 0, []), (1, 0, [19, 20]), (3, 5, [17, 15])]
)
def test_a_wrong_beam_centre_is_found(truth, rows, columns, advice):
    frames = truth.counts().toarray().reshape(-1, 41, 41)
    frames = np.pad(frames[:, rows:, columns:], ((0, 0), (0, rows), (0, columns)))
    photons = xfel.read(frames, distance=20, pixel_size=0.3, center=(20, 20), beamstop=3)
    advised = " ".join(survey(photons, XfelOrient(), 1, silent).warnings).partition("--center")[2]
    assert list(map(float, re.findall(r"\d+\.\d", advised))) == pytest.approx(advice, abs=0.25)


def test_a_coordinate_orders_the_opening(adk):
    made = xfel.simulate(adk("_dims.dcd", ".psf"), conformers=12, frames=480, photons=4000)
    found = xfel.sort(made, diameter=62)
    assert abs(spearmanr(found.coordinates[:, 0], made.labels, nan_policy="omit")[0]) >= 0.9


def test_rotation_about_one_axis_gives_a_tube(adk):
    made = xfel.simulate(
        adk("_dims.dcd", ".psf"), conformers=12, frames=1500, axis="y", photons=1e5
    )
    points = xfel.sort(made, method="isomap", diameter=62).coordinates
    around = np.unwrap(np.arctan2(points[:, 1], points[:, 0]).reshape(12, 125))
    assert np.abs(around[:, -1] - around[:, 0]) == pytest.approx(2 * np.pi, rel=0.05)
    radii = np.hypot(points[:, 0], points[:, 1])
    assert radii.min() > 0.5 * np.median(radii)
    assert max(abs(spearmanr(column, made.labels)[0]) for column in points.T[2:]) > 0.8


def test_a_simulation_refuses_what_it_cannot_do(adk):
    for options, cause in [
        ({"populations": (1, 1)}, "one share for each"),
        ({"chain": "Z"}, "no chain Z"),
        ({"photons": 10, "shannon_photons": 1}, "not both"),
    ]:
        with pytest.raises(InputError, match=cause):
            xfel.simulate(adk("_open.pdb"), **options)
