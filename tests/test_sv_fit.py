"""Hands-off fits of simulated runs, whose truth is known."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import jaxsed
from jaxsed import sv
from jaxsed.auc.residuals import runs_z
from jaxsed.sv import grids

GIVEN = {
    "meniscus": 6.1,
    "bottom": 7.2,
    "ff0": 1.3,
    "fix": "meniscus,ff0",
    "fit_range": (6.12, 7.14),
    "s_range": (1, 10),
    "s_points": 90,
    "noise": "none",
}
LYSOZYME = (
    "KVFGRCELAAAMKRHGLDNYRGYSLGNWVCAAKFESNFNTQATNRNTDGSTDYGILQINSRWWCNDGRTPGSRNLCNIPCSALLSSDITASV"
    "NCAKKIVSDGNGMNAWVAWRNRCKGTDVQAWIRGCRL"
)


@pytest.fixture(scope="module")
def scans():
    return sv.simulate(scans=30)


def edited(scans, change):
    """Apply change(index, radii, signal) -> (radii, signal) to every scan."""
    pairs = (change(k, scan.radii_cm, scan.signal.copy()) for k, scan in enumerate(scans))
    new = [replace(scan, radii_cm=r, signal=y) for scan, (r, y) in zip(scans, pairs, strict=True)]
    return replace(scans, scans=tuple(new))


def assert_recovers(result, species, meniscus=6.1):
    assert result.converged
    assert result.meniscus_cm == pytest.approx(meniscus, abs=0.002)
    assert result.rmsd == pytest.approx(0.005, rel=0.04)
    major = result.peaks.query("fraction > 0.02")
    np.testing.assert_allclose(major.s, [s for s, *_ in species], rtol=0.025)
    np.testing.assert_allclose(major.signal, [signal for _, signal, *_ in species], atol=0.02)


RUNS = {
    "peptide": {"species": [(0.5, 0.6, 1.25)], "rpm": 60_000, "interval": 1200},
    "protein": {"species": [(4.3, 0.8), (6.6, 0.15)], "ti_noise": 0.02},
    "capsids": {"species": [(65, 0.3, 1.2), (100, 0.5, 1.2)], "rpm": 15_000},
    "wide": {
        "species": [(1.8, 0.4), (19, 0.3), (70, 0.2)],
        "rpm": 40_000,
        "interval": 250,
        "scans": 96,
    },
    "rod": {"species": [(5, 0.8, 2.8)], "meniscus": 6.5, "celsius": 4},
    "no artefact": {"species": [(7, 1, 1.6)], "ideal": True, "meniscus": 5.97},
    "interference": {
        "species": [(3, 2)],
        "optics": "interference",
        "ti_noise": 0.1,
        "ri_noise": 0.5,
    },
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_hands_off(run):
    result = sv.fit(sv.simulate(**{"scans": 30} | run))
    assert_recovers(result, run["species"], run.get("meniscus", 6.1))
    assert result.ff0 == pytest.approx([*run["species"][0], 1.3][2], rel=0.03)
    assert result.noise == [term for term in ("ti", "ri") if f"{term}_noise" in run]
    assert abs(result.runs_z) < 4


def test_jitter_in_absorbance_scans_is_fitted():
    assert "ri" in sv.fit(sv.simulate(scans=30, ri_noise=0.01)).noise


def test_meniscus_and_bottom_outside_the_data():
    whole = sv.simulate(species=[(12, 1)], scans=30, ideal=True)
    late = replace(whole, scans=whole.scans[8:])
    result = sv.fit(
        edited(late, lambda _, r, y: (r[(r > 6.2) & (r < 7.1)], y[(r > 6.2) & (r < 7.1)]))
    )
    assert_recovers(result, [(12, 1)])


def test_flotation_is_found_and_needs_its_buffer_for_a_mass():
    buffer = {"vbar": 0.98, "density": 1.1}
    floating = sv.simulate(species=[(-20, 0.8)], rpm=30_000, scans=30, **buffer)
    known, unknown = sv.fit(floating, **buffer), sv.fit(floating)
    assert known.peak_rows[0]["s"] == pytest.approx(-20, rel=0.005)
    assert known.ff0 == pytest.approx(1.3, rel=0.03)
    assert known.peak_rows[0]["molar_mass_kda"] > 0
    assert unknown.peak_rows[0]["s"] == pytest.approx(-20, rel=0.005)
    assert unknown.peak_rows[0]["molar_mass_kda"] is None
    assert any("buoyancy" in warning for warning in unknown.warnings)


def test_spikes_a_blank_scan_and_a_truncated_scan(scans):
    def damage(index, radii, signal):
        signal[100 + 7 * index] += 0.8 * (index % 6 == 0)
        kept = slice(150 if index == 20 else None)
        return radii[kept], signal[kept] * (index != 11)

    damaged = edited(scans, damage)
    result = sv.fit(damaged)
    assert_recovers(result, [(4.3, 0.8), (6.6, 0.15)])
    assert result.fit_range_cm[1] > 7.1
    assert "spikes: 5." in " ".join(result.warnings)
    assert set(range(1, 31)) - set(result.scan_number) == {12}
    assert sv.fit(damaged, keep_outliers=True, **GIVEN).rmsd > 0.03


def test_pile_up_at_the_end_widens_the_grid(scans, monkeypatch):
    monkeypatch.setattr(grids, "survey_grid", lambda *_: np.linspace(0.1, 1, 64))
    assert_recovers(sv.fit(scans, meniscus=6.1, fix="meniscus"), [(4.3, 0.8), (6.6, 0.15)])


def test_a_given_grid_is_kept_and_its_pile_up_named(scans):
    result = sv.fit(scans, **GIVEN | {"s_range": "1:6"})
    np.testing.assert_allclose(result.s, np.linspace(1, 6, 90))
    assert any("piles up" in warning for warning in result.warnings)


def test_given_values_are_kept_and_only_measured_points_are_fitted(scans):
    result = sv.fit(scans, **GIVEN)
    assert (result.meniscus_cm, result.bottom_cm, result.ff0, result.refined) == (6.1, 7.2, 1.3, [])
    inside = [scan.signal[(scan.radii_cm >= 6.12) & (scan.radii_cm <= 7.14)] for scan in scans]
    np.testing.assert_array_equal(result.data, np.concatenate(inside))
    assert np.sqrt(np.mean(result.residuals**2)) == pytest.approx(result.rmsd)


def test_bottom_is_refined_on_request(scans):
    result = sv.fit(scans, **GIVEN | {"bottom": 7.21}, fit_bottom=True)
    assert result.bottom_cm == pytest.approx(7.2, abs=0.001)


@pytest.mark.parametrize("regularization", ["me", "tp"])
def test_regularisation_spends_what_the_f_test_allows(scans, regularization):
    result = sv.fit(scans, **GIVEN, regularization=regularization, confidence=0.95)
    ratio = jaxsed.solvers.f_ratio(0.95, result.n_points - 1)
    assert (result.rmsd / result.unregularized_rmsd) ** 2 == pytest.approx(ratio, abs=1e-5)
    assert result.c.max() < sv.fit(scans, **GIVEN, regularization="none").c.max()


def test_result_scales_with_the_signal():
    counts = sv.simulate(scans=30, optics="fluorescence")
    small, large = sv.fit(counts), sv.fit(edited(counts, lambda _, r, y: (r, 2000 * y)))
    np.testing.assert_allclose(large.c / 2000, small.c, atol=1e-4 * small.c.max())


def test_peaks_and_ranges_are_integrals_of_the_reported_curve(scans):
    result = sv.fit(scans, **GIVEN, integrate=["4.31:6.57", (8, 9)])
    for row in (*result.peak_rows, result.range_rows[0]):
        s = np.linspace(row["s_low"], row["s_high"], 20_001)
        assert row["signal"] == pytest.approx(
            np.trapezoid(np.interp(s, result.s, result.c), s), rel=1e-6
        )
    assert result.peaks.fraction.sum() == pytest.approx(1)
    assert result.ranges.signal[1] < 0.002


def test_s20w_and_mass_do_not_depend_on_the_buffer():
    # Lysozyme: 14.3 kDa at 1.91 S in water at 20 C, which needs f/f0 = 1.17.
    buffer = {"sequence": LYSOZYME, "density": 1.05, "viscosity_cp": 2.0}
    s = 1.91 * 1.002 / 2.0 * (1 - 0.7091 * 1.05) / (1 - 0.7159 * 0.9982)
    run = sv.simulate(species=[(s, 0.8, 1.17)], celsius=4, rpm=60_000, scans=30, **buffer)
    result = sv.fit(run, **buffer)
    assert result.conditions["vbar"]["value"] == pytest.approx(0.709, abs=0.002)
    assert result.peak_rows[0]["s20w"] == pytest.approx(1.91, abs=0.02)
    assert result.peak_rows[0]["molar_mass_kda"] == pytest.approx(14.3, rel=0.05)


def test_default_buffer_is_water_at_the_scans_temperature():
    cold = sv.fit(sv.simulate(scans=30, celsius=4), **GIVEN).conditions["viscosity_cp"]
    assert cold["value"] == pytest.approx(1.567, abs=0.005)
    assert cold["origin"] == "assumed: water at 4.0 C"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"fix": "none", "meniscus": 6.02, "ff0": 3, "max_iterations": 1}, "did not converge"),
        ({"s_range": "20:40"}, "does not describe|No sedimenting"),
    ],
)
def test_a_failure_is_not_a_success(scans, options, reason):
    result = sv.fit(scans, **GIVEN | options)
    assert not result.converged
    assert any(part in " ".join(result.failures) for part in reason.split("|"))


@pytest.mark.parametrize("noise", [0.005, 0])
def test_an_empty_cell_has_no_peaks(noise):
    result = sv.fit(sv.simulate(species=[(4, 0)], scans=30, noise=noise))
    assert not result.converged
    assert result.peaks.empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"meniscus": 7.5}, "beyond the data"),
        ({"meniscus": 61}, "centimetres"),
        ({"bottom": 6.05}, "No data lie"),
        ({"fit_range": "7.3:7.4"}, "beyond the data"),
        ({"fit_range": "6.5:6.504"}, "A fit needs"),
        ({"fit_range": "6.2:7", "meniscus": 6.3}, "between meniscus and bottom"),
        ({"viscosity_cp": 0.01002}, "poise"),
        ({"density": 1005}, "kg/m3"),
        ({"vbar": 1, "density": 1}, "neither sinks nor floats"),
        ({"confidence": 95}, "probability"),
        ({"s_range": "10:1"}, "lower end first"),
        ({"s_points": 10**6}, "outside"),
        ({"ff0": float("nan")}, "not a number"),
        ({"noise": "ti,xx"}, "not one of"),
        ({"sequence": "ACGT" * 10}, "nucleic acid"),
        ({"sequence": LYSOZYME, "vbar": 0.7}, "Give one"),
    ],
)
def test_bad_settings_are_named(scans, options, message):
    with pytest.raises(jaxsed.InputError, match=message):
        sv.fit(scans, **options)


def test_another_run_compiles_nothing(scans):
    sv.fit(scans, **GIVEN | {"fix": "none"})
    other = sv.simulate(scans=41, rpm=42_000, seed=1)
    compiled = []

    def listener(event, *_, **__):
        compiled.append(event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        sv.fit(other, **GIVEN | {"fix": "none", "s_points": 85})
        assert not any(compiled)
        jax.jit(lambda x: x + 1)(1)
        assert any(compiled)
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)


def test_runs_z():
    assert runs_z(np.repeat([1, -1, 1, -1], 5)) == pytest.approx(7 / np.sqrt(90 / 19))
