"""Simulated equilibrium scans, with the approach to equilibrium and the artefacts of real ones."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.conditions import Conditions, conditions
from jaxsed.auc.detector import Detector, wander
from jaxsed.io.grouping import SpeedSeries
from jaxsed.io.scans import Scan, Scans
from jaxsed.se import physics
from jaxsed.settings.se import EquilibriumSimulation

_STRETCH_CM_PER_RPM2 = 0.008 / (30_000**2 - 16_000**2)
#: How far in each column of a six-channel cell lies, cm, and its share of the loading.
_CHANNELS = ((1.0, 0.3), (0.5, 0.6), (0.0, 1.0))
_RIB_CM = 0.12


class _Run:
    """The speeds of a simulation, and where the cell lies and for how long at each."""

    def __init__(self, settings: EquilibriumSimulation, sample: Conditions) -> None:
        self.settings, self.sample = settings, sample
        self.masses, self.signals = np.transpose(settings.species)
        self.column = (settings.bottom - settings.length_cm, settings.bottom)
        self.rpm = np.array(settings.rpm or self._suitable_speeds())
        squares = self.rpm**2 - self.rpm.min() ** 2
        usual = 0.0 if settings.ideal else _STRETCH_CM_PER_RPM2
        given = (settings.stretch or 0.0) / max(squares.max(), 1.0)
        self.shifts = squares * (usual if settings.stretch is None else given)
        self.pace_s = [
            physics.relaxation_s(sample, self.masses, settings.ff0, self.column, rpm)
            for rpm in self.rpm
        ]
        enough = max(24, float(np.ceil(12 * np.max(self.pace_s) / 3600)))
        self.hold_s = 3600 * (settings.hours or enough)
        self.times_s = self.hold_s * np.arange(1, settings.scans + 1) / settings.scans

    def _suitable_speeds(self) -> NDArray:
        mass = np.average(self.masses, weights=self.signals + 1e-300)
        speeds = physics.usual_speeds(self.sample, float(mass), self.column)
        return np.unique(np.clip(np.round(speeds, -2), 1000, 60_000))

    def solution(self, radii: NDArray, inward_cm: float) -> Iterator[NDArray]:
        """[scan, radius] for each speed. Each species relaxes with its slowest time constant."""
        shares = np.ones((len(self.masses), 1))  # of the start and of each equilibrium so far
        for step, shift in enumerate(self.shifts):
            meniscus, bottom = (end + shift - inward_cm for end in self.column)
            inside = np.clip(radii, meniscus, bottom)
            states = [np.ones((len(self.masses), len(radii)))] + [
                physics.Layout(self.sample, [inside], [rpm]).profiles(
                    self.masses, [(meniscus, bottom)]
                )
                for rpm in self.rpm[: step + 1]
            ]
            left = np.exp(-self.times_s[:, None] / self.pace_s[step])[..., None]
            mixes = np.concatenate([left * shares, 1 - left], axis=-1)
            shares = mixes[-1]
            yield np.einsum("tms,m,smr->tr", mixes, self.signals, states, optimize=True)


def _signals(run: _Run, detector: Detector, radii: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """For each speed, the signal of every scan and the radii that lie in a solution."""
    channels = _CHANNELS if run.settings.six_channel else _CHANNELS[-1:]
    solutions = zip(*(run.solution(radii, inward) for inward, _ in channels), strict=True)
    for shift, columns in zip(run.shifts, solutions, strict=True):
        signal, wet = np.zeros((len(run.times_s), len(radii))), np.zeros(len(radii), bool)
        for (inward, share), column in zip(channels, columns, strict=True):
            meniscus, bottom = (end + shift - inward for end in run.column)
            inside = (radii >= meniscus - 1e-9) & (radii <= bottom + 1e-9)
            loading = share * run.signals.sum()
            signal += share * column * inside + detector.spike(radii, meniscus, loading)
            # Beyond the bottom, the centrepiece lets through little and uneven light.
            shadow = (radii > bottom + 1e-9) & (radii < bottom + _RIB_CM)
            height = detector.spike(np.zeros(1), 0.0, loading)
            signal += shadow * height * (1 + 0.5 * np.cos((radii - bottom) / 0.004))
            wet |= inside
        yield signal, wet


def simulate(**options: Any) -> Scans:
    """Scans of ideal species at several speeds. The options are of `EquilibriumSimulation`."""
    settings = EquilibriumSimulation(**options)
    run = _Run(settings, conditions(settings, settings.celsius))
    detector = Detector(settings.optics, settings.radial_step, settings.ideal)
    rng = np.random.default_rng(settings.seed)
    air, beyond = (0.0, 0.0) if settings.ideal else (0.08, 0.03)
    first = run.column[0] - air - (_CHANNELS[0][0] if settings.six_channel else 0.0)
    radii = detector.radii(first, run.column[1] + run.shifts.max() + beyond)
    baseline = settings.baseline + settings.ti_noise * wander(len(radii), rng)

    scans, omega2 = [], (run.rpm * np.pi / 30) ** 2
    for step, (signals, wet) in enumerate(_signals(run, detector, radii)):
        signals += baseline + rng.normal(0, settings.ri_noise, (len(signals), 1))
        signals += rng.normal(0, settings.noise, signals.shape)
        for seconds, signal in zip(run.times_s, signals, strict=True):
            kept = wet if settings.ideal else detector.recorded(signal, rng)
            scans.append(
                Scan(
                    name=f"scan {len(scans) + 1}",
                    number=len(scans) + 1,
                    optics=settings.optics,
                    cell=1,
                    label="Simulated by jaxsed",
                    celsius=settings.celsius,
                    rpm=float(run.rpm[step]),
                    seconds=float(round(step * run.hold_s + seconds)),
                    omega2t=float(omega2[:step].sum() * run.hold_s + omega2[step] * seconds),
                    wavelength_nm=detector.wavelength_nm,
                    radii_cm=radii[kept],
                    signal=signal[kept],
                )
            )
    choice = {"simulation": dataclasses.asdict(settings)}
    whole = Scans(scans=tuple(scans), signal_type=settings.optics, choice=dict(choice))
    return SpeedSeries(**vars(whole), parts=(whole,))
