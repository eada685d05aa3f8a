"""Relations among s, D, molar mass and shape.

They use arithmetic alone, so they serve floats, NumPy arrays and traced arrays alike.
"""

import math
from typing import Any, NamedTuple

_BOLTZMANN = 1.380649e-16  # erg/K
_AVOGADRO = 6.02214076e23


class Solvent(NamedTuple):
    density_g_ml: Any
    viscosity_cp: Any
    kelvin: Any

    def buoyancy(self, vbar: Any) -> Any:
        return 1 - vbar * self.density_g_ml


def water(celsius: Any) -> Solvent:
    """Pure water between 0 and 60 C, with Kell's density and Kestin's viscosity."""
    t = celsius
    series = 105.56302e-9 - 280.54253e-12 * t
    series = 16.945176 + t * (-7.9870401e-3 + t * (-46.170461e-6 + t * series))
    density = (999.83952 + t * series) / (1 + 16.879850e-3 * t) / 1000
    u = 20 - t
    exponent = u / (t + 96) * (1.2378 + u * (-1.303e-3 + u * (3.06e-6 + u * 2.55e-8)))
    return Solvent(density, 1.002 * 10**exponent, celsius + 273.15)


def diffusion_cm2_s(s_svedberg: Any, ff0: Any, *, vbar: Any, solvent: Solvent) -> Any:
    """D of a particle with this experimental s and frictional ratio.

    An s of 0 counts as 1e-6 S, so that a grid may include it and still have finite gradients.
    """
    friction = solvent.viscosity_cp / 100 * ff0
    size = abs(solvent.buoyancy(vbar) / (vbar * 1e-13)) ** 0.5 * (s_svedberg**2 + 1e-12) ** -0.25
    return math.sqrt(2) / (18 * math.pi) * _BOLTZMANN * solvent.kelvin * friction**-1.5 * size


def molar_mass_kda(s_svedberg: Any, d_cm2_s: Any, *, vbar: Any, solvent: Solvent) -> Any:
    """The Svedberg equation."""
    thermal = _BOLTZMANN * _AVOGADRO * solvent.kelvin
    return 1e-16 * s_svedberg * thermal / (d_cm2_s * solvent.buoyancy(vbar))


def stokes_radius_nm(d_cm2_s: Any, *, solvent: Solvent) -> Any:
    """The radius of the sphere that diffuses as fast."""
    return 1e9 * _BOLTZMANN * solvent.kelvin / (6 * math.pi * solvent.viscosity_cp * d_cm2_s)


def standard_s(s_svedberg: Any, *, vbar: Any, solvent: Solvent, vbar20: Any = None) -> Any:
    """s20,w: the sedimentation coefficient that the particle would have in water at 20 C.

    ``vbar20`` is the partial specific volume there, if it differs from ``vbar``.
    """
    standard, vbar20 = water(20.0), vbar if vbar20 is None else vbar20
    drag = solvent.viscosity_cp / standard.viscosity_cp
    return s_svedberg * drag * standard.buoyancy(vbar20) / solvent.buoyancy(vbar)
