"""Fits of profiles that are written out here, without the kernel or the simulator."""

import dataclasses
from functools import partial

import numpy as np
import pytest

from jaxsed import InputError, se
from jaxsed.io.scans import Scan, Scans

MENISCUS, BOTTOM = 6.8, 7.15
SPEEDS = (10_000, 14_000, 20_000)
PAPER = {
    "species": [(30, 0.2), (50, 0.15), (80, 0.15)],
    "rpm": (10_000, 12_000, 15_000, 20_000),
    "meniscus": 6.75,
    "bottom": 7.18,
    "noise": 0.01,
    "radial_step": 0.001,
    "scans": 1,
    "ideal": True,
}
quick = partial(se.fit, resamples=0)


def written(species=((45, 0.4),), speeds=SPEEDS, span=(6.8, 7.15, 0.002), noise=0.005, seed=0):
    rng, radii = np.random.default_rng(seed), np.arange(span[0], span[1] + 1e-9, span[2]).round(4)
    scans = []
    for day, rpm in enumerate(speeds, 2):
        omega2, signal = (rpm * np.pi / 30) ** 2, np.zeros(len(radii))
        for kda, loading in species:
            k = 1e3 * kda * (1 - 0.73 * 0.9982) * omega2 / (2 * 8.31446e7 * 293.15)
            rise = k * (BOTTOM**2 - MENISCUS**2)
            signal += loading * rise * np.exp(k * (radii**2 - MENISCUS**2)) / np.expm1(rise)
        signal = signal * (radii >= MENISCUS) + 0.02 + rng.normal(0, noise, len(radii))
        when = {"rpm": rpm, "seconds": 86_400.0 * day, "omega2t": 86_400.0 * day * omega2}
        head = {"name": "scan", "number": day, "optics": "absorbance", "cell": 1, "celsius": 20.0}
        scans.append(Scan(**when, **head, wavelength_nm=280, radii_cm=radii, signal=signal))
    return Scans(scans=tuple(scans), signal_type="absorbance")


def altered(scans, change, signal_type="absorbance"):
    """``change`` gives the new signal from a scan's index and the scan."""
    new = [dataclasses.replace(s, signal=change(index, s)) for index, s in enumerate(scans)]
    return Scans(scans=tuple(new), signal_type=signal_type)


def says(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.mark.parametrize(
    "span",
    [(6.8, 7.15, 0.002), (6.84, 7.11, 0.002), (6.0, 7.15, 0.002), (6.8, 7.15, 0.01)],
    ids=["whole column", "inside it", "with bare air", "sparse"],
)
def test_one_species_with_no_option(span):
    result = se.fit(written(span=span))
    assert result.converged
    assert result.weight_average_kda == pytest.approx(45, rel=0.025)
    assert [peak["molar_mass_kda"] for peak in result.peak_rows] == pytest.approx([45], rel=0.04)
    assert result.bottom_cm == pytest.approx(BOTTOM, abs=0.005)
    assert result.rmsd == pytest.approx(0.005, rel=0.15)
    assert quick(written(span=span), model="single").baseline == pytest.approx(0.02, abs=0.003)
    assert result.single_species["adequate"] and result.mass_conserved and not result.noise


def test_exact_data_give_the_exact_answer():
    result = se.fit(written(noise=0), meniscus=MENISCUS, bottom=BOTTOM)
    assert result.converged
    assert result.weight_average_kda == pytest.approx(45, rel=1e-4)
    assert np.trapezoid(result.c, result.molar_mass_kda) == pytest.approx(0.4, rel=2e-3)


def test_a_single_speed_and_a_known_baseline():
    fitted, held = (quick(written(speeds=[15_000]), baseline=level) for level in (None, 0.02))
    assert fitted.weight_average_kda == pytest.approx(45, rel=0.03)
    assert held.weight_average_kda == pytest.approx(45, rel=0.01)
    assert held.baseline == pytest.approx(0.02, abs=1e-12)
    assert says(fitted, "do not show the bottom") and says(fitted, "no earlier scan")


def test_the_interval_of_one_mass_covers_it():
    fits = [se.fit(written(seed=seed), model="single") for seed in range(60)]
    masses, lows, highs = np.transpose([list(fit.single_species.values())[:3] for fit in fits])
    assert np.mean((lows < 45) & (highs > 45)) >= 0.88
    assert np.mean(highs - lows) / (2 * 1.96) == pytest.approx(masses.std(), rel=0.25)
    assert np.trapezoid(fits[0].c, fits[0].molar_mass_kda) == pytest.approx(0.4, rel=0.02)


def test_a_mixture_is_resolved_and_is_not_one_species():
    scans = written([(20, 0.3), (200, 0.1)], (6000, 10_000, 18_000))
    result = se.fit(scans, meniscus=MENISCUS, bottom=BOTTOM)
    assert result.weight_average_kda_ci_low < 65 < result.weight_average_kda_ci_high
    assert list(result.peaks.molar_mass_kda) == pytest.approx([20, 200], rel=0.12)
    assert list(result.peaks.fraction) == pytest.approx([0.75, 0.25], abs=0.04)
    assert says(se.fit(scans, model="single"), "One species does not describe")


@pytest.mark.parametrize("method", ["me", "tp"])
def test_two_known_species_bring_out_the_third(method):
    geometry = {"meniscus": 6.75, "bottom": 7.18, "fit_range": (6.75, 7.18)}
    prior = se.GaussianPrior([30, 50], width=1)
    result = quick(
        se.simulate(**PAPER), prior=prior, regularization=method, confidence=0.7, **geometry
    )
    heavy = result.molar_mass_kda > 60
    assert result.molar_mass_kda[heavy][result.c[heavy].argmax()] == pytest.approx(80, abs=4)
    assert result.c_flat[heavy].argmax() == 0
    assert result.weight_average_kda == pytest.approx(51, abs=1)
    assert not result.prior_conflict


def test_a_wrong_prior_conflicts_and_leaves_the_average_alone():
    right, wrong = (quick(written(), prior=f"gaussian:{at},1,100") for at in (45, 150))
    assert (right.prior_conflict, wrong.prior_conflict) == (False, True)
    assert right.weight_average_kda == wrong.weight_average_kda


def test_fringe_offsets_and_a_fixed_pattern_are_fitted():
    def optics(index, scan):
        return scan.signal + index - 3.3 + 0.03 * np.sin(scan.radii_cm / 0.012)

    result = quick(altered(written(span=(6.8, 7.15, 0.0007)), optics, "interference"))
    assert set(result.noise) == {"ti", "ri"}
    assert result.weight_average_kda == pytest.approx(45, rel=0.02)


def test_lost_signal_relaxes_mass_conservation():
    scans = altered(written(), lambda index, s: 0.02 + (s.signal - 0.02) * (1, 0.7, 1)[index])
    result = quick(scans)
    assert [row["loading"] for row in result.speeds] == pytest.approx([1, 0.7, 1], abs=0.03)
    assert result.weight_average_kda == pytest.approx(45, rel=0.02)
    assert says(result, "mass conservation was relaxed")
    assert quick(scans, loading="conserved", noise="none").rmsd > 3 * result.rmsd


def test_a_spike_is_left_out():
    result = quick(
        altered(written(), lambda index, s: s.signal + (s.radii_cm == 7.0) * (index == 1))
    )
    assert says(result, "spikes: 1") and result.rmsd < 0.006


@pytest.mark.parametrize(
    ("species", "options", "words"),
    [
        ((45, 0.0), {}, "No equilibrium gradient"),
        ((45, 0.4), {"mass_range": (1, 10)}, "masses that the grid lacks"),
        ((45, 0.4), {"mass_range": (1, 10), "model": "single"}, "masses that the grid lacks"),
    ],
)
def test_a_meaningless_fit_fails(species, options, words):
    result = quick(written([species]), **options)
    assert not result.converged
    assert words in " ".join(result.failures)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fit_range": (6.0, 6.2)}, "has 0 readings"),
        ({"meniscus": 7.3}, "leave no solution"),
        ({"vbar": 1.2}, "make the sample float"),
        ({"column": 1}, "--column 1 is not there"),
        ({"prior": "gaussian:300,2,100", "mass_range": (10, 100)}, "outside the grid"),
        ({"prior": "gaussian-ff0:1.3,0.1"}, "does not depend on f/f0"),
        ({"prior": "delta", "model": "single"}, "--prior is for"),
        ({"baseline": 0, "noise": "ri"}, "Give one of them"),
    ],
)
def test_bad_options_are_explained(options, words):
    with pytest.raises(InputError, match=words):
        se.fit(written(), **options)


@pytest.mark.parametrize("loading", [0.02, 0.08])
def test_air_is_left_out_where_no_scan_shows_the_meniscus(loading):
    scans = written([(45, loading)], span=(6.72, 7.15, 0.001))
    pattern = np.cumsum(np.random.default_rng(1).normal(0, 0.001, len(scans[0].signal)))
    found = quick(altered(scans, lambda k, scan: scan.signal + pattern + k / 50, "interference"))
    assert MENISCUS < found.fit_range_cm[0] < MENISCUS + 0.04
    assert found.weight_average_kda_ci_low < 45 < found.weight_average_kda_ci_high


@pytest.mark.parametrize("species", [[(45, 0.03)], [(150, 0.3)], [(60, 0.1), (200, 0.1)]])
def test_a_weak_or_depleted_solution_is_not_taken_for_air(species):
    assert quick(written(species)).fit_range_cm[0] < MENISCUS + 0.02


def test_a_profile_that_only_the_pattern_makes_room_for_fails():
    faint = se.simulate(species=[(50, 0.02)], optics="interference", ti_noise=0.005, seed=0)
    assert "pattern cancels it" in quick(faint).failures[0]
