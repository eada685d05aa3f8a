"""The forecast changes of each peak, against fitting again with the condition changed."""

import dataclasses

import numpy as np
import pytest

from jaxsed import InputError, sv

NAMES = ["s", "s20w", "molar_mass_kda", "fraction"]
GIVEN = {
    "s_range": (2, 9),
    "s_points": 64,
    "fit_range": (6.13, 7.1),
    "noise": "none",
    "resamples": 0,
}


@pytest.fixture(scope="module")
def scans():
    return sv.simulate(scans=16, ideal=True, noise=0.002)


def major(fit):
    return fit.peaks.query("fraction > 0.05")


def forecast(fit, parameter):
    rows = fit.sensitivities.query("parameter == @parameter").set_index("peak")
    return rows.loc[major(fit).index, NAMES].to_numpy()


def half_difference(up, down):
    return (major(up)[NAMES].to_numpy(float) - major(down)[NAMES].to_numpy(float)) / 2


@pytest.mark.parametrize("fix", ["", "ff0"])
@pytest.mark.parametrize("name", ["vbar", "density", "viscosity_cp"])
def test_conditions(scans, name, fix):
    buffer = {"vbar": 0.73, "density": 1.005, "viscosity_cp": 1.02, "ff0": 1.25, "fix": fix}
    fit = sv.fit(scans, **GIVEN, **buffer, meniscus=6.1)
    moved = ({name: buffer[name] + side * fit.uncertainties[name]} for side in (1, -1))
    expected = half_difference(*(sv.fit(scans, **GIVEN, **buffer | m, meniscus=6.1) for m in moved))
    allowed = 0.06 * np.abs(expected) + [0.004, 0.004, 0.1, 0.0005]
    assert (np.abs(forecast(fit, name) - expected) < allowed).all()


def test_temperature(scans):
    def warmed(by):
        own = tuple(dataclasses.replace(scan, celsius=20 + by) for scan in scans)
        return sv.fit(dataclasses.replace(scans, scans=own), **GIVEN, uncertainty="temperature=2")

    expected = half_difference(warmed(2), warmed(-2))
    np.testing.assert_allclose(forecast(warmed(0), "celsius"), expected, rtol=0.05, atol=0.01)


def test_meniscus(scans):
    fit, up, down = (
        sv.fit(scans, **GIVEN, meniscus=6.1 + by, fix="meniscus") for by in (0, 0.005, -0.005)
    )
    expected = half_difference(up, down)[0, :3]
    np.testing.assert_allclose(forecast(fit, "meniscus_cm")[0, :3], expected, rtol=0.2)
    assert "Meniscus +0.005" in fit._repr_html_() and "sensitivities" in fit.summary()


@pytest.mark.parametrize("text", ["vbar", "pressure=1", "vbar=-1", "meniscus=3"])
def test_bad_uncertainties(scans, text):
    with pytest.raises(InputError, match="--uncertainty"):
        sv.fit(scans, uncertainty=text)
