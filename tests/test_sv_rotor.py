from dataclasses import replace

import numpy as np
import pytest

from jaxsed.io.scans import Scan, Scans
from jaxsed.sv.rotor import Rotor, read_rotor


def recorded(rpm, ramp, delay=0):
    """Headers as an instrument rounds them, at a nominal 50,000 rpm."""
    rotor = Rotor(rpm, ramp, 400.3 + 180.4 * np.arange(60))
    common = {"name": "", "optics": "absorbance", "cell": 1, "celsius": 20, "wavelength_nm": 280}
    empty = {"radii_cm": np.zeros(0), "signal": np.zeros(0)}
    scans = [
        Scan(
            number=k,
            rpm=50_000,
            seconds=round(t + delay),
            omega2t=float(f"{w:.3e}"),
            **common,
            **empty,
        )
        for k, (t, w) in enumerate(zip(rotor.times_s, rotor.omega2t, strict=True))
    ]
    return rotor, Scans(scans=tuple(scans), signal_type="absorbance")


@pytest.mark.parametrize(
    ("rpm", "ramp"), [(50_000, 180), (50_040, 125), (50_000, 0), (50_000, 400)]
)
def test_speed_and_ramp_are_recovered(rpm, ramp):
    rotor, warnings = read_rotor(recorded(rpm, ramp)[1])
    assert rotor.rpm == pytest.approx(rpm, abs=3)
    assert rotor.ramp_s == pytest.approx(ramp, abs=0.6)
    assert not warnings


def test_a_long_wait_at_low_speed_keeps_omega2t():
    truth, scans = recorded(50_000, 180, delay=3600)
    rotor, warnings = read_rotor(scans)
    np.testing.assert_allclose(rotor.omega2t, truth.omega2t, rtol=2e-3)
    assert rotor.ramp_s < 200
    assert "below speed" in warnings[0]


def test_meaningless_omega2t_is_ignored_aloud():
    scans = recorded(50_000, 180)[1]
    scans = replace(scans, scans=tuple(replace(scan, omega2t=0.0) for scan in scans))
    rotor, warnings = read_rotor(scans)
    assert (rotor.rpm, round(rotor.ramp_s)) == (50_000, 179)
    assert "ignored" in warnings[0]
