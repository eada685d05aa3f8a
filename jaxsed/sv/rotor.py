"""The rotor's history, from the time stamps and the integral of omega^2 dt in the scans."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.scans import Scans

USUAL_RPM_PER_S = 280.0
_LONGEST_RAMP_S = 900.0


class Rotor(NamedTuple):
    """A linear ramp from rest, then constant speed."""

    rpm: float
    ramp_s: float
    times_s: NDArray  # of the scans, from rest

    @property
    def omega2(self) -> float:
        return (self.rpm * np.pi / 30) ** 2

    @property
    def omega2t(self) -> NDArray:
        """The integral of omega^2 dt at each scan."""
        in_ramp = np.minimum(self.times_s, self.ramp_s)
        return self.omega2 * (self.times_s - in_ramp + in_ramp**3 / (3 * self.ramp_s**2 + 1e-30))


def read_rotor(scans: Scans) -> tuple[Rotor, list[str]]:
    """Fit time = lag + omega2t / omega^2. The lag is two thirds of the ramp."""
    seconds = scans.seconds.astype(float)
    stated = Rotor(float(np.median([scan.rpm for scan in scans.scans])), 0.0, seconds)
    running = scans.omega2t / stated.omega2
    # Files round the time to a second and omega2t to four digits; the speed holds to 10 rpm.
    error = np.hypot(0.3, 1.5e-4 * seconds)
    design = np.vstack([np.column_stack([1 / error, running / error]), [0, stated.rpm / 20]])
    lag, slowness = np.linalg.lstsq(design, np.append((seconds - running) / error, 0))[0]
    misfit = np.abs(seconds - lag - (1 + slowness) * running) / error
    usual = stated.rpm / USUAL_RPM_PER_S
    if abs(slowness) > 0.02 or np.median(misfit) > 20:
        return stated._replace(ramp_s=min(usual, seconds[0])), [
            "The scans' omega^2 t entries disagree with their time stamps and speed, so they were "
            f"ignored and an acceleration of {USUAL_RPM_PER_S:g} rpm/s was assumed."
        ]
    ramp, warnings = max(1.5 * lag, 0.0), []
    if ramp > min(_LONGEST_RAMP_S, 1.1 * seconds[0] + 10):
        ramp = usual
        warnings.append(
            f"The rotor spent about {lag:.0f} s below speed, which is too long for one ramp. "
            "That time counts only through omega^2 t; diffusion during it is not modelled."
        )
    rpm = stated.rpm / np.sqrt(1 + slowness)
    return Rotor(float(rpm), float(ramp), seconds - lag + 2 / 3 * ramp), warnings
