"""Simulated velocity scans, with the noise and artefacts of real ones."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.auc.conditions import Conditions, conditions
from jaxsed.auc.detector import Detector, wander
from jaxsed.io.cleaning import CEILING_OD
from jaxsed.io.scans import Scan, Scans
from jaxsed.settings.simulation import VelocitySimulation
from jaxsed.sv.model import Model, mixture
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.reacting import Reaction
from jaxsed.sv.rotor import USUAL_RPM_PER_S, Rotor


def require_buoyancy(s: NDArray, sample: Conditions) -> None:
    if (s * sample.buoyancy < 0).any():
        raise InputError(
            "s must be positive for a sample that sinks, and negative for one that floats "
            "(vbar x density above 1). Check each s, --vbar and --density."
        )


def _rotor(settings: VelocitySimulation, slowest: float) -> Rotor:
    ramp = settings.rpm / USUAL_RPM_PER_S if settings.ramp is None else settings.ramp
    rotor = Rotor(settings.rpm, ramp, np.zeros(0))
    crossing = np.log(settings.bottom / settings.meniscus) / (1e-13 * slowest * rotor.omega2)
    interval = settings.interval or max(min(crossing, 86_400) / settings.scans, 1)
    return rotor._replace(times_s=np.round(ramp + interval * np.arange(1, settings.scans + 1)))


def _inert(settings: VelocitySimulation, model: Model, radii: NDArray) -> NDArray:
    s, signal, ff0 = np.transpose(settings.species)
    tables = model.tables(s, Parameters(settings.meniscus, settings.bottom, ff0))
    tiles = [mixture(tile, signal) for tile in model.profiles(tables, radii)]
    return np.vstack(tiles)[: settings.scans]


def _solution(
    settings: VelocitySimulation, sample: Conditions, radii: NDArray
) -> tuple[Rotor, NDArray, float]:
    """The rotor, the signal [scan, radius] of everything in the cell, and that at the start."""
    s = np.array([*(s for s, _, _ in settings.species), *settings.reacting_s])
    require_buoyancy(s, sample)
    rotor = _rotor(settings, np.abs(s).min())
    signals = np.zeros((settings.scans, len(radii)))
    loading = sum(signal for _, signal, _ in settings.species)
    if settings.reacting_s:
        reaction = Reaction(settings, sample)
        loading += reaction.loading_signal
        if settings.optics == "absorbance" and not settings.ideal and loading >= CEILING_OD:
            raise InputError(
                f"The cell holds {loading:.3g} OD, and the detector ends at {CEILING_OD:g} OD. "
                "Lower --signal-per-um, as another wavelength would, or use --optics interference."
            )
        signals += reaction.signals(rotor, radii)
    if settings.species:
        signals += _inert(settings, Model(rotor, sample), radii)
    return rotor, signals * (radii >= settings.meniscus), loading


def simulate(**options: Any) -> Scans:
    """Scans of ideal species, inert or reacting. The options are those of `VelocitySimulation`."""
    settings = VelocitySimulation(**options)
    detector = Detector(settings.optics, settings.radial_step, settings.ideal)
    radii = detector.radii(settings.meniscus - 0.15, settings.bottom)
    rotor, signals, loading = _solution(settings, conditions(settings, settings.celsius), radii)

    rng = np.random.default_rng(settings.seed)
    signals += detector.spike(radii, settings.meniscus, loading)
    signals += settings.ti_noise * wander(len(radii), rng)
    signals += rng.normal(0, settings.ri_noise, (settings.scans, 1))
    signals += rng.normal(0, settings.noise, signals.shape)

    scans = []
    for index, signal in enumerate(signals):
        kept = detector.recorded(signal, rng)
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
                wavelength_nm=detector.wavelength_nm,
                radii_cm=radii[kept],
                signal=signal[kept],
            )
        )
    choice = {"simulation": dataclasses.asdict(settings)}
    return Scans(scans=tuple(scans), signal_type=settings.optics, choice=dict(choice))
