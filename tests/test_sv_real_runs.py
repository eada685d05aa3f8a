"""Public runs, against the answers that others got from them."""

import pytest

from jaxsed import sv


@pytest.fixture(scope="module")
def albumin(reference):
    return sv.read(reference("data/auc/sedfit-bsa-if"))


def peak_near(result, s):
    return min(result.peak_rows, key=lambda peak: abs(peak["s"] - s))


def test_albumin_at_the_settings_of_sedfits_tutorial(albumin):
    result = sv.fit(
        albumin,
        meniscus=6.229672,
        bottom=7.2206,
        ff0=1.230155,
        fix="meniscus,ff0",
        fit_range="6.2397:7.1658",
        s_range="0.5:11",
        s_points=100,
        noise="ti,ri",
        confidence=0.95,
        vbar=0.73,
        density=1.005,
        viscosity_cp=1.02,
    )
    dimer = peak_near(result, 6.69)
    assert result.converged
    assert result.n_points == 167_442
    assert result.rmsd <= 0.00503
    assert dimer["s"] == pytest.approx(6.69, abs=0.04)
    assert dimer["signal"] == pytest.approx(0.247, abs=0.005)
    assert dimer["s20w"] == pytest.approx(6.952, abs=0.02)
    assert dimer["molar_mass_kda"] == pytest.approx(115.5, rel=0.01)


def test_albumin_hands_off(albumin):
    result = sv.fit(albumin)
    assert result.converged
    assert max(result.peak_rows, key=lambda peak: peak["signal"])["s"] == pytest.approx(
        4.52, abs=0.03
    )
    assert result.meniscus_cm == pytest.approx(6.2297, abs=0.003)
    assert result.rmsd < 0.005


def test_openauc_run_hands_off(reference):
    result = sv.fit(sv.read(reference("data/auc/ultrascan-demo1-auc")))
    assert result.converged
    assert result.meniscus_cm == pytest.approx(6.021, abs=0.004)
    assert result.rmsd < 0.011
    assert peak_near(result, 5.1)["s"] == pytest.approx(5.1, abs=0.25)
    assert peak_near(result, 5.1)["signal"] == pytest.approx(0.45, abs=0.06)


def test_run_whose_meniscus_lies_outside_the_scans(reference):
    result = sv.fit(sv.read(reference("data/auc/sedfit-xf0011-oldformat")))
    assert result.converged
    assert 6.15 < result.meniscus_cm < 6.221
    assert result.rmsd < 0.006
