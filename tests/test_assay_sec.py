import json

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.stats import exponnorm, norm

import jaxsed
from jaxsed import assays

V = np.linspace(0, 25, 2501)
SUPERDEX = "data/assays/sec-chromaplot/240514_MTSL_T204A_superdex200_10_300.txt"


def peak(area, centre, sigma=0.35):
    return area * norm.pdf(V, centre, sigma)


@pytest.fixture
def trace(tmp_path):
    def write(signal, volume=V):
        path = tmp_path / "run.txt"
        np.savetxt(
            path, np.column_stack([volume, signal]), "%.10g", "\t", header="ml\tmAU", comments=""
        )
        return path

    return write


def test_one_gaussian_on_a_line_is_exact(trace):
    result = assays.sec(trace(peak(100, 14) + 5 - 0.3 * V))
    assert (result.sec_r1, result.sec_pp) == pytest.approx((0, 1), abs=5e-4)
    (found,) = result.peaks
    assert (found["position"], found["sigma"], found["area"]) == pytest.approx(
        (14, 0.35, 100), rel=1e-3
    )


@pytest.mark.parametrize(
    "species",
    [
        [(30, 13.1), (100, 14)],
        [(8, 8), (25, 12.6), (100, 14)],
        [(100, 14), (2, 15.5)],
        [(80, 13.3), (100, 14)],
    ],
)
def test_gaussians_and_their_purity_are_recovered(trace, species):
    path = trace(sum(peak(*each) for each in species) + 0.1 * V)
    result = assays.sec(path, pool=(13.2, 14.8), window=(5, 20))
    found = [(row["area"], row["position"]) for row in result.peaks]
    np.testing.assert_allclose(found, species, rtol=5e-3)
    pooled = [area * np.ptp(norm.cdf([13.2, 14.8], centre, 0.35)) for area, centre in species]
    assert result.sec_pp == pytest.approx(max(pooled) / sum(pooled), abs=2e-3)


def test_sec_r1_is_the_definition_whatever_the_zero_or_unit(trace):
    y = peak(100, 14) + peak(30, 11.5) + np.random.default_rng(0).normal(0, 0.02, len(V))

    def model(x, a, b, height, centre, sigma):
        return a + b * x + height * np.exp(-(((x - centre) / sigma) ** 2) / 2)

    x, inside = V[800:1801], y[800:1801]
    fit = model(x, *curve_fit(model, x, inside, [0, 0, 100, 14, 0.3])[0])
    expected = np.abs(inside - fit).sum() / (inside - inside.min()).sum()
    assert assays.sec(trace(y), window="8:18").sec_r1 == pytest.approx(expected, rel=3e-3)
    defaults = [assays.sec(trace(signal)).sec_r1 for signal in (y, y + 500, y - 40, y / 1000)]
    assert defaults == pytest.approx([defaults[0]] * 4, rel=1e-4)


def test_the_default_window_ignores_baseline_and_air(trace):
    y = peak(100, 14) + peak(30, 11.5)
    whole = assays.sec(trace(y + peak(8, 22, 0.01)))
    cropped = assays.sec(trace(y[700:1900], V[700:1900]))
    assert whole.sec_r1 == pytest.approx(cropped.sec_r1, rel=0.02)
    assert whole.window == pytest.approx([11.5 - 4.1 * 0.35, 14 + 4.1 * 0.35], abs=0.1)


def test_a_reading_per_fraction_is_enough(trace):
    result = assays.sec(trace(peak(100, 14.2, 0.5)[::100], V[::100]))
    assert result.sec_r1 < 1e-3
    assert result.peaks[0]["sigma"] == pytest.approx(0.5, rel=1e-3)


def test_a_tailing_peak_is_one_species(trace):
    result = assays.sec(trace(100 * exponnorm.pdf(V, 1.0, 14, 0.3)))
    assert len(result.peaks) > 1
    assert result.sec_pp > 0.9 > 0.7 > result.sec_pp_one_gaussian


def test_what_cannot_be_fitted(trace):
    with pytest.raises(jaxsed.InputError, match="no peak"):
        assays.sec(trace(np.random.default_rng(0).normal(size=len(V))))
    path = trace(np.minimum(peak(100, 14), 70))
    assert "saturated" in assays.sec(path).warnings[0]
    for options, cause in [
        ({"window": "40:50"}, "runs from 0 to 25 ml"),
        ({"pool": "40:50"}, "outside the run"),
        ({"fractions": "A1:A4"}, "give --pool"),
        ({"channel": "260"}, "no channel"),
    ]:
        with pytest.raises(jaxsed.InputError, match=cause):
            assays.sec(path, **options)


def test_the_superdex_run_straddles_the_cut(run, reference):
    status, out, _ = run("assay", "sec", reference(SUPERDEX), "--fractions", "5:7", "--json")
    result = json.loads(out)
    assert (status, result["straddles_cut"], result["channel"]) == (0, True, "UV")
    assert result["sec_r1_range"][1] == pytest.approx(0.54, abs=0.01)
    assert result["pool"] == pytest.approx([8.212944, 9.71403])
    assert "poor, slightly better" in result["warnings"][0]


def test_a_peak_of_the_instruments_own_table(reference):
    result = assays.sec(reference("data/assays/sec-appia/new-shim-1.txt"), channel="Detector A")
    top = np.argmax(result.readings)
    assert (result.position[top], result.readings[top]) == pytest.approx((4.439, 48.407), rel=0.02)


def test_a_gradient_run_is_called_out(reference):
    result = assays.sec(reference("data/assays/sec-chromaplot/20231213_JB6_1_69_15N_R1.asc"))
    assert "not size exclusion" in result.warnings[0]
    assert "saturated" in result.warnings[1]
