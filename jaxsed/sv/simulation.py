"""Simulated velocity scans, with the noise and artefacts of real ones."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.scans import Scan, Scans
from jaxsed.settings.simulation import VelocitySimulation
from jaxsed.auc.conditions import conditions
from jaxsed.sv.model import Model, Parameters, mixture
from jaxsed.sv.rotor import USUAL_RPM_PER_S, Rotor

#: Radial step (cm) and wavelength (nm) of each detector.
_DETECTORS = {
    "absorbance": (0.003, 280),
    "interference": (0.0007, 675),
    "fluorescence": (0.002, 488),
}
_LATTICE = 0.001  # cm; absorbance scans take their radii from it
_CEILING_OD = 4.0


def _rotor(settings: VelocitySimulation) -> Rotor:
    ramp = settings.rpm / USUAL_RPM_PER_S if settings.ramp is None else settings.ramp
    rotor = Rotor(settings.rpm, ramp, np.zeros(0))
    slowest = min(abs(s) for s, _, _ in settings.species)
    crossing = np.log(settings.bottom / settings.meniscus) / (1e-13 * slowest * rotor.omega2)
    interval = settings.interval or max(min(crossing, 86_400) / settings.scans, 1)
    return rotor._replace(times_s=np.round(ramp + interval * np.arange(1, settings.scans + 1)))


def _profiles(settings: VelocitySimulation, rotor: Rotor, radii: NDArray) -> NDArray:
    s, signal, ff0 = np.transpose(settings.species)
    model = Model(rotor, conditions(settings, settings.celsius))
    if (s * model.conditions.buoyancy < 0).any():
        raise InputError(
            "--species: s must be positive for a sample that sinks, and negative for one that "
            "floats (vbar x density above 1). Check --vbar and --density."
        )
    tables = model.tables(s, Parameters(settings.meniscus, settings.bottom, ff0))
    return np.vstack([mixture(tile, signal) for tile in model.profiles(tables, radii)])


def simulate(**options: Any) -> Scans:
    """Scans of a mixture of ideal species. The options are those of `VelocitySimulation`."""
    settings = VelocitySimulation(**options)
    rng, rotor = np.random.default_rng(settings.seed), _rotor(settings)
    usual_step, wavelength = _DETECTORS[settings.optics]
    step = settings.radial_step or usual_step
    real_absorbance = settings.optics == "absorbance" and not settings.ideal
    spacing = min(_LATTICE, step) if real_absorbance else step
    radii = np.round(np.arange(settings.meniscus - 0.15, settings.bottom + 1e-9, spacing), 4)

    signals = _profiles(settings, rotor, radii)[: settings.scans] * (radii >= settings.meniscus)
    if not settings.ideal:
        height = 1.5 if real_absorbance else sum(signal for _, signal, _ in settings.species) / 2
        offset = (radii - settings.meniscus) / 0.003
        signals += height * np.exp(-(offset**2)) * (np.abs(offset) < 5)
    wander = np.convolve(rng.standard_normal(len(radii) + 29), np.ones(30) / np.sqrt(30), "valid")
    signals += settings.ti_noise * wander + rng.normal(0, settings.ri_noise, (settings.scans, 1))
    signals += rng.normal(0, settings.noise, signals.shape)

    scans = []
    for index, signal in enumerate(signals):
        kept = np.ones(len(radii), bool)
        if real_absorbance:
            jittered = (np.arange(len(radii)) + rng.uniform(0, 0.7, len(radii))) * step / spacing
            kept = np.isin(np.arange(len(radii)), jittered.astype(int)) & (signal < _CEILING_OD)
        scans.append(
            Scan(
                name=f"scan {index + 1}",
                number=index + 1,
                optics=settings.optics,
                cell=1,
                label="Simulated by jaxsed",
                celsius=settings.celsius,
                rpm=settings.rpm,
                seconds=float(rotor.times_s[index]),
                omega2t=float(rotor.omega2t[index]),
                wavelength_nm=wavelength,
                radii_cm=radii[kept],
                signal=signal[kept],
            )
        )
    choice = {"simulation": dataclasses.asdict(settings)}
    return Scans(scans=tuple(scans), signal_type=settings.optics, choice=dict(choice))
