"""The solute's vbar and the buffer of a run, with where each value came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed._core.errors import InputError
from jaxsed.io.fasta import read_sequences
from jaxsed.settings.auc import DEFAULT_VBAR, Sample


@dataclass(frozen=True)
class Conditions:
    vbar: float
    vbar20: float
    solvent: kernels.Solvent
    #: for vbar, density, viscosity and temperature: the value and its origin, in words
    origins: dict[str, dict[str, Any]]

    @property
    def buoyancy(self) -> float:
        return self.solvent.buoyancy(self.vbar)

    def diffusion(self, s: NDArray, ff0: float | NDArray) -> NDArray:
        s = np.maximum(np.abs(s), 1e-4)
        return kernels.diffusion_cm2_s(s, ff0, vbar=self.vbar, solvent=self.solvent)

    def standard_s(self, s: NDArray) -> NDArray:
        return kernels.standard_s(s, vbar=self.vbar, vbar20=self.vbar20, solvent=self.solvent)

    def molar_mass_kda(self, s: NDArray, ff0: float | NDArray) -> NDArray:
        diffusion = self.diffusion(s, ff0)
        return kernels.molar_mass_kda(s, diffusion, vbar=self.vbar, solvent=self.solvent)


def _vbar(sample: Sample, celsius: float) -> tuple[float, float, str]:
    """At the run's temperature and at 20 C, and the origin."""
    if sample.sequence is None:
        vbar = sample.vbar or DEFAULT_VBAR
        return vbar, vbar, "given" if sample.vbar else "assumed: a typical protein"
    chains = "".join(letters for _, letters in read_sequences(sample.sequence))
    if len(chains) > 10 and set(chains) <= set("ACGTUN"):
        raise InputError(
            "--sequence looks like a nucleic acid, not a protein. Give --vbar instead."
        )
    try:
        vbar, vbar20 = (kernels.protein_vbar(chains, at) for at in (celsius, 20.0))
    except ValueError as error:
        raise InputError(f"--sequence: {error} Correct it, or give --vbar instead.") from None
    return vbar, vbar20, f"from the sequence, at {celsius:.1f} C"


def conditions(sample: Sample, celsius: float) -> Conditions:
    """Fill in what ``sample`` leaves open."""
    if not -5 <= celsius <= 80:
        raise InputError(f"The scans state a temperature of {celsius:g} C. Correct their headers.")
    water, assumed = kernels.water(celsius), f"assumed: water at {celsius:.1f} C"
    vbar, vbar20, origin = _vbar(sample, celsius)
    entries = {
        "vbar": (vbar, origin),
        "density": (sample.density, "given") if sample.density else (water.density_g_ml, assumed),
        "viscosity_cp": (
            (sample.viscosity_cp, "given") if sample.viscosity_cp else (water.viscosity_cp, assumed)
        ),
        "celsius": (celsius, "from the scans"),
    }
    vbar, density, viscosity, _ = (float(value) for value, _ in entries.values())
    if abs(1 - vbar * density) < 1e-3:
        raise InputError(
            f"With vbar {vbar:g} mL/g and density {density:g} g/mL the sample neither sinks nor "
            "floats. Check --vbar and --density."
        )
    origins = {name: {"value": float(v), "origin": origin} for name, (v, origin) in entries.items()}
    return Conditions(vbar, vbar20, kernels.Solvent(density, viscosity, water.kelvin), origins)
