"""Priors: how they are given, what they do to c(s), and when the data contradict them."""

from functools import partial

import numpy as np
import pytest

import jaxsed
from jaxsed import InputError, sv
from jaxsed.auc import priors
from jaxsed.auc.axis import Axis
from jaxsed.auc.peaks import Peak
from jaxsed.settings.sv import VelocityFit

GRID = np.linspace(6, 8.5, 96)
AXIS = Axis("s", "S", GRID, 0 * GRID + 0.5)
fit = partial(
    sv.fit,
    meniscus=6.1,
    bottom=7.2,
    fix="meniscus",
    fit_range=(6.12, 7.1),
    noise="none",
    s_range=(6, 8.5),
    s_points=96,
    resamples=0,
)


@pytest.fixture(scope="module")
def pair():
    return sv.simulate(species=[(7, 0.5, 1.45), (7.5, 0.5, 1.45)], scans=48)


@pytest.fixture(scope="module")
def single():
    return sv.simulate(species=[(7.5, 1, 1.45)], scans=48)


def density(*given):
    return priors.density(priors.expectations(VelocityFit(prior=given).prior, "s"), AXIS)


def test_a_gaussian_is_its_fold_over_a_baseline_of_one():
    expected = (
        1 + 100 * np.exp(-(((GRID - 7) / 0.3) ** 2)) + 10 * np.exp(-(((GRID - 8) / 0.2) ** 2))
    )
    texts = density("gaussian:7,0.3,100", "Gaussian: 8; 0,2; 10")
    np.testing.assert_allclose(texts[:-1], expected[:-1], rtol=0.03)
    np.testing.assert_allclose(density(sv.GaussianPrior([7, 8], [0.3, 0.2], [100, 10])), texts)


def test_delta_peaks_keep_area_and_mean():
    found = priors.deltas([Peak(6, 7.2, 0.3, 0.3 * 7.013), Peak(7.2, 8, 0.1, 0.1 * 7.777)])
    first, second = (peak.amounts(AXIS) for peak in found)
    assert np.count_nonzero(first) == np.count_nonzero(second) == 2
    assert first.sum() / second.sum() == pytest.approx(3)
    assert (first @ GRID / first.sum(), second @ GRID / second.sum()) == pytest.approx(
        (7.013, 7.777)
    )


@pytest.mark.parametrize(
    ("line", "head"),
    [
        ("{}\t{}\n", ""),
        ("{},{}\r\n", "s,c\r\n"),
        ("{} {}\n\n", "My prior\n\n"),
        ("{};{}\n", "s;c\n"),
    ],
)
def test_a_file_is_read_as_users_save_it(tmp_path, line, head):
    s = np.linspace(5, 9, 81).round(3)
    p = (0.01 + np.exp(-(((s - 7) / 0.3) ** 2))).round(6)
    body = "".join(map(line.format, s, p))
    (tmp_path / "p.txt").write_text(head + (body.replace(".", ",") if ";" in line else body))
    np.testing.assert_allclose(density(f"file:{tmp_path}/p.txt"), density(sv.TablePrior(s, p)))
    assert density(sv.TablePrior(s, p)).max() == pytest.approx(101, rel=0.01)


@pytest.mark.parametrize("regularization", ["me", "tp"])
def test_a_prior_resolves_what_a_flat_one_cannot(pair, regularization):
    flat = fit(pair, regularization=regularization)
    known = fit(pair, regularization=regularization, prior=sv.GaussianPrior([7, 7.5], 0.05))
    assert len(flat.peaks) == 1
    np.testing.assert_allclose(known.peaks.s, [7, 7.5], atol=0.03)
    np.testing.assert_allclose(known.peaks.fraction, 0.5, atol=0.03)
    np.testing.assert_allclose(known.c_flat, flat.c, atol=1e-6)
    assert known.prior == ["gaussian:7,0.05,100 gaussian:7.5,0.05,100"]
    assert not known.prior_conflict
    assert "prior: gaussian:7,0.05,100" in known.plot().axes[-1].get_legend_handles_labels()[1][2]


def test_delta_sharpens_one_species_and_is_refuted_by_two(single, pair):
    sharp, refuted = fit(single, prior="delta"), fit(pair, prior="delta")
    assert sharp.c.max() > 3 * sharp.c_flat.max()
    assert sharp.peak_rows[0]["s"] == pytest.approx(7.5, abs=0.01)
    assert not sharp.prior_conflict
    assert refuted.prior_conflict
    assert refuted.prior_p_value < 0.01
    assert "expects a peak at 7.25" in refuted.warnings[0]
    assert refuted.converged


@pytest.mark.parametrize(
    ("centres", "words"), [([7.25, 7.75], "100% at 7.5 S"), ([6.3, 7.5], "show nothing there")]
)
def test_two_species_are_refuted_by_one(single, centres, words):
    result = fit(single, prior=sv.GaussianPrior(centres, 0.05))
    assert result.prior_conflict
    assert words in result.prior_disagreements[0]


def test_an_unnamed_neighbour_is_no_conflict():
    scans = sv.simulate(species=[(7, 0.5, 1.45), (7.9, 0.5, 1.45)], scans=48)
    result = fit(scans, prior="gaussian:7,0.1,100", s_range=(5, 10))
    assert result.peaks.s.iloc[-1] == pytest.approx(7.9, abs=0.15)
    assert not result.prior_conflict


def test_an_earlier_result_is_a_prior_in_memory_and_on_disk(single, pair, tmp_path):
    earlier = fit(single, prior="delta")
    jaxsed.save(earlier, tmp_path / "first")
    results = [fit(pair, prior=p) for p in (earlier, f"file:{tmp_path}/first")]
    np.testing.assert_allclose(results[0].c, results[1].c)
    assert results[0].s[results[0].c_prior.argmax()] == pytest.approx(7.5, abs=0.03)
    assert list(jaxsed.load(jaxsed.save(results[0], tmp_path / "next")).prior) == results[0].prior


def test_a_gilbert_prior_is_judged_by_the_mean_of_its_boundary():
    reaction = {"reacting_s": (2.5, 3.5, 5), "mass_kda": (25, 40), "loading_um": (10, 10)}
    scans = sv.simulate(**reaction, kd_um=3, scans=32)
    right, wrong = (
        fit(scans, s_range=(1, 6), prior=f"gilbert:kd={kd},sa=2.5,sb=3.5,sab=5,a=10,b=10")
        for kd in (3, 60)
    )
    assert right.c.max() > 2 * right.c_flat.max()
    assert not right.prior_conflict
    assert "expects a boundary at 3.69" in wrong.prior_disagreements[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "gaussian:20,0.3,100"}, "outside the grid"),
        ({"prior": "gaussian:500,1,100", "s_range": None}, "outside the grid"),
        ({"prior": "gaussian:7,0.3,-5"}, "fold"),
        ({"prior": "gaussian:7,-0.3,5"}, "not negative"),
        ({"prior": "gaussian:7"}, "not a prior"),
        ({"prior": ""}, "not a prior"),
        ({"prior": "file:missing.dat"}, "missing.dat cannot be read"),
        ({"prior": sv.TablePrior([6, 7, 8], [1, -1, 1])}, "is negative"),
        ({"prior": sv.TablePrior([6, 7, 8], [0, 0, 0])}, "is empty"),
        ({"prior": sv.TablePrior([], [])}, "is empty"),
        ({"prior": sv.TablePrior([20, 30], [1, 1])}, "outside the grid"),
        ({"prior": "gaussian-ff0:1.3,0.1,10"}, "size-shape"),
        ({"prior": "delta", "regularization": "none"}, "acts through regularisation"),
    ],
)
def test_a_bad_prior_is_named(single, options, message):
    with pytest.raises(InputError, match=message):
        fit(single, **options)


@pytest.mark.parametrize("text", ["", "s\tc\n", "7\n8\n"])
def test_a_file_without_a_distribution_is_named(tmp_path, text):
    (tmp_path / "p.dat").write_text(text)
    with pytest.raises(InputError, match=r"p\.dat"):
        density(tmp_path / "p.dat")
