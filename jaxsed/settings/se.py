"""Settings of the sedimentation equilibrium analysis and its simulator."""

from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.auc import DistributionFit, Sample
from jaxsed.settings.fields import boolean, choice, integer, interval, number, option, subset
from jaxsed.settings.priors import GaussianPrior
from jaxsed.settings.scans import speed_list

_mass = number(0.01, 1e6, "kDa", "Give the molar mass in kDa.")
_deviation = number(0, 1e6)


@dataclass(frozen=True, kw_only=True)
class EquilibriumFit(DistributionFit):
    """Options of `jaxsed.se.fit`. Whatever is None comes from the data."""

    meniscus: float | None = option(
        None,
        number(1, 20, "cm", "Give the distance from the rotor's axis in centimetres."),
        "CM",
        "Meniscus at the lowest speed, held fixed.",
    )
    model: str = option(
        "cm", choice("cm", "single"), "cm|single", "The distribution c(M), or one species."
    )
    mass_range: tuple[float, float] | None = option(
        None, interval(number(0, 1e6, "kDa")), "LO:HI", "An even grid over these masses, kDa."
    )
    mass_points: int | None = option(None, integer(3, 1000), "N", "Number of masses.")
    column: int | None = option(
        None,
        integer(0, 7),
        "N",
        "Solution column of a six-channel cell, from 0 for the innermost. Default: the best.",
    )
    stretch: float | None = option(
        None,
        number(0, 0.1, "cm"),
        "CM",
        "How far the cell moves from the lowest speed to the highest. Default: as the meniscus.",
    )
    fix: tuple[str, ...] = option(
        (), subset("meniscus", "bottom"), "meniscus,bottom", "Hold these where the scans show them."
    )
    noise: tuple[str, ...] | None = option(
        None,
        subset("ti", "ri"),
        "ti,ri|none",
        "A baseline for each radius (ti) or each speed (ri). Default: as the data need.",
    )
    baseline: float | None = option(
        None, number(-1e6, 1e6), "X", "Hold the baseline at this signal. Default: fit it."
    )
    loading: str | None = option(
        None,
        choice("conserved", "free"),
        "conserved|free",
        "Whether the total signal is the same at every speed. Default: unless the data refute it.",
    )
    keep_unsettled: bool = option(False, boolean, "", "Also fit speeds that are off equilibrium.")

    @property
    def chooses_noise(self) -> bool:
        """Whether it is left to the fit which baselines it needs."""
        return self.noise is None and self.baseline is None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.noise and self.baseline is not None:
            raise InputError("--noise fits baselines, and --baseline holds one. Give one of them.")
        if self.fit_bottom and "bottom" in self.fix:
            raise InputError("--fit-bottom contradicts --fix bottom. Give one of them.")
        if any(isinstance(each, GaussianPrior) and each.axis == "ff0" for each in self.prior):
            raise InputError("Equilibrium does not depend on f/f0. Leave that --prior out.")
        if self.model == "single":
            unused = {
                "--prior": self.prior,
                "--integrate": self.integrate,
                "--mass-points": self.mass_points,
            }
            for name in (name for name, value in unused.items() if value):
                raise InputError(f"{name} is for c(M). Leave it out, or leave out --model single.")


def check_species(value: Any) -> tuple[float, float]:
    parts = value.split(",") if isinstance(value, str) else list(value)
    if len(parts) != 2:
        raise ValueError(f"{value!r} is not KDA,SIGNAL.")
    return _mass(parts[0]), _deviation(parts[1])


@dataclass(frozen=True, kw_only=True)
class EquilibriumSimulation(Sample):
    """Options of `jaxsed.se.simulate`."""

    species: tuple[tuple[float, float], ...] = option(
        ((50.0, 0.4),),
        check_species,
        "KDA,SIGNAL",
        "A species: molar mass and loading signal. Repeats. Default: 50,0.4.",
        repeats=True,
    )
    rpm: tuple[float, ...] | None = option(
        None, speed_list, "RPM,RPM", "Rotor speeds, in order. Default: three that suit the mass."
    )
    optics: str = option(
        "absorbance",
        choice("absorbance", "interference", "fluorescence"),
        "absorbance|interference|fluorescence",
        "Detector.",
    )
    celsius: float = option(20.0, number(0, 60, "C"), "C", "Temperature.")
    meniscus: float | None = option(
        None,
        number(5.5, 7.5, "cm"),
        "CM",
        "Meniscus at the lowest speed. Default: a column of 0.4 cm, or 0.25 cm with six channels.",
    )
    bottom: float = option(7.15, number(5.5, 7.5, "cm"), "CM", "Bottom at the lowest speed.")
    six_channel: bool = option(
        False, boolean, "", "Add columns 0.5 and 1 cm further in, with 0.6 and 0.3 of the loading."
    )
    stretch: float | None = option(
        None,
        number(0, 0.1, "cm"),
        "CM",
        "How far the cell moves from the lowest speed to the highest. Default: a usual rotor's.",
    )
    scans: int = option(6, integer(1, 200), "N", "Scans at each speed, evenly spaced in time.")
    hours: float | None = option(
        None, number(0.1, 1e4, "h"), "HOURS", "Time at each speed. Default: enough for equilibrium."
    )
    ff0: float = option(1.3, number(0.5, 20), "X", "Frictional ratio, which sets the pace.")
    radial_step: float | None = option(
        None, number(0.0005, 0.05, "cm"), "CM", "Between readings. Default: the detector's usual."
    )
    noise: float = option(0.005, _deviation, "SD", "Random noise.")
    baseline: float = option(0.0, number(-1e6, 1e6), "X", "Constant offset.")
    ti_noise: float = option(0.0, _deviation, "SD", "Time-invariant noise.")
    ri_noise: float = option(0.0, _deviation, "SD", "Radius-invariant noise.")
    ideal: bool = option(
        False, boolean, "", "Only the solution: no air, artefacts, jitter, clipping or stretch."
    )
    seed: int = option(0, integer(0, 2**32), "N", "Seed of the noise.")

    @property
    def length_cm(self) -> float:
        """Of the solution column."""
        usual = 0.25 if self.six_channel else 0.4
        return usual if self.meniscus is None else self.bottom - self.meniscus

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.length_cm < 0.05:
            raise InputError("--bottom must lie at least 0.05 cm beyond --meniscus.")
        if self.six_channel and self.length_cm > 0.33:
            raise InputError("A six-channel cell holds columns up to 0.33 cm. Raise --meniscus.")
        if not 1 <= len(self.species) <= 1000:
            raise InputError("--species: give 1 to 1000 species.")
