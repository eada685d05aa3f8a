"""Settings of the design of velocity and equilibrium experiments."""

from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.auc import Sample
from jaxsed.settings.fields import choice, integer, interval, number, option, subset
from jaxsed.settings.scans import speed_list
from jaxsed.settings.se import check_species as check_mass_and_signal
from jaxsed.settings.simulation import USUAL_FF0, check_species
from jaxsed.settings.sv import FF0_LIMITS, MOST_SPECIES

#: The least ratio of two equilibrium speeds. Closer ones would only repeat each other.
SPEED_RATIO = 1.15

_rpm = number(500, 150_000, "rpm")
_column = number(0.1, 1.5, "cm", "Give the column's length in centimetres.")
_hours = number(0.1, 2000, "h")


def _limits(default: tuple[float, float], end: Any, text: str) -> Any:
    return option(default, interval(end, closed=True), "LO:HI", text + " Equal ends hold it.")


@dataclass(frozen=True, kw_only=True)
class Design(Sample):
    """What both kinds of design ask for."""

    species: tuple[tuple[float, ...], ...] = ()
    target: str | None = None
    target_species: int | None = option(
        None,
        integer(0, MOST_SPECIES - 1),
        "N",
        "The species that --target is of, from 0 in the order given. Default: the scarcest.",
    )
    fix: tuple[str, ...] = ()
    optics: str = option(
        "absorbance",
        choice("absorbance", "interference", "fluorescence"),
        "absorbance|interference|fluorescence",
        "Detector.",
    )
    noise: float = option(0.005, number(1e-9, 1e6), "SD", "Random noise of one reading.")
    systematic: tuple[str, ...] | None = option(
        None,
        subset("ti", "ri"),
        "ti,ri|none",
        "Time- and radius-invariant noise that the analysis has to fit. Default: as is usual "
        "for the detector.",
    )
    radial_step: float | None = option(
        None, number(0.0005, 0.02, "cm"), "CM", "Between readings. Default: the detector's usual."
    )
    celsius: float = option(20.0, number(0, 60, "C"), "C", "Temperature.")
    bottom: float = option(7.2, number(7, 7.5, "cm"), "CM", "Bottom of the column.")
    rpm_range: tuple[float, float] = _limits((3000.0, 60_000.0), _rpm, "The rotor's speeds.")
    compare_column: float | None = option(
        None, _column, "CM", "The column of the conventional run."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self.species)
        if not 1 <= count <= MOST_SPECIES:
            raise InputError(f"Give 1 to {MOST_SPECIES} expected species, each with --species.")
        if not all(own[1] for own in self.species):
            raise InputError("--species: each needs a signal above 0. Give the amount you expect.")
        if len({own[0] for own in self.species}) < count:
            raise InputError("--species: two are of one size. Give them as one, with both signals.")
        if (self.target_species or 0) >= count:
            raise InputError(f"--target-species counts from 0, so give 0 to {count - 1}.")
        if self.target is None:
            object.__setattr__(self, "target", "fraction" if count > 1 else "mass")
        if self.target_species is None:
            scarcest = min(range(count), key=lambda k: self.species[k][1])
            object.__setattr__(self, "target_species", scarcest)
        if self.target == "fraction" and count == 1:
            raise InputError("--target fraction needs a second --species.")
        if self.target in self.fix or (self.target == "mass" and {"s", "ff0"} <= set(self.fix)):
            raise InputError(f"--fix takes the {self.target} as known, so it cannot be --target.")


@dataclass(frozen=True, kw_only=True)
class VelocityDesign(Design):
    """Options of `jaxsed.sv.design`."""

    species: tuple[tuple[float, ...], ...] = option(
        (),
        check_species,
        "S,SIGNAL[,FF0]",
        f"An expected species: experimental s, signal and f/f0 (default {USUAL_FF0}). Repeats.",
        repeats=True,
    )
    target: str | None = option(
        None,
        choice("fraction", "signal", "s", "mass", "average"),
        "fraction|signal|s|mass|average",
        "What to measure best; average is the weight-average s. Default: fraction, or the mass "
        "of a lone species.",
    )
    fix: tuple[str, ...] = option(
        (),
        subset("s", "ff0", "meniscus", "bottom"),
        "s,ff0,meniscus,bottom",
        "What the analysis will take as known.",
    )
    column_range: tuple[float, float] = _limits((0.3, 1.3), _column, "Column length, cm.")
    hours_range: tuple[float, float] = _limits((0.5, 16.0), _hours, "Time at speed.")
    scans: int = option(100, integer(10, 2000), "N", "The most scans to take of this cell.")
    interval: float | None = option(
        None,
        number(1, 3600, "s"),
        "SECONDS",
        "The shortest time between scans of this cell. Default: 60 for interference, else 120.",
    )
    compare_rpm: float | None = option(None, _rpm, "RPM", "The speed of the conventional run.")
    compare_hours: float | None = option(None, _hours, "HOURS", "Its time at speed.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.interval is None:
            object.__setattr__(self, "interval", 60.0 if self.optics == "interference" else 120.0)
        if 3600 * min(self.hours_range[1], self.compare_hours or 1e9) < 5 * (self.interval or 0):
            raise InputError(
                "The run is too short for 5 scans. Raise --hours-range or --compare-hours, or "
                "lower --interval."
            )


@dataclass(frozen=True, kw_only=True)
class EquilibriumDesign(Design):
    """Options of `jaxsed.se.design`."""

    species: tuple[tuple[float, ...], ...] = option(
        (),
        check_mass_and_signal,
        "KDA,SIGNAL",
        "An expected species: molar mass and loading signal. Repeats.",
        repeats=True,
    )
    target: str | None = option(
        None,
        choice("fraction", "signal", "mass", "average"),
        "fraction|signal|mass|average",
        "What to measure best; average is the weight-average mass. Default: fraction, or the "
        "mass of a lone species.",
    )
    fix: tuple[str, ...] = option(
        (),
        subset("mass", "bottom", "baseline"),
        "mass,bottom,baseline",
        "What the analysis will take as known.",
    )
    column_range: tuple[float, float] = _limits((0.15, 0.6), _column, "Column length, cm.")
    max_hours: float = option(120.0, _hours, "HOURS", "The longest run, over all speeds.")
    speeds: int = option(3, integer(1, 6), "N", "Number of speeds.")
    ff0: float = option(USUAL_FF0, number(*FF0_LIMITS), "X", "Frictional ratio; it sets the pace.")
    compare_rpm: tuple[float, ...] | None = option(
        None, speed_list, "RPM,RPM", "The speeds of the conventional run."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.rpm_range
        if high < low * SPEED_RATIO ** (self.speeds - 1):
            raise InputError(f"--rpm-range is too narrow for {self.speeds} --speeds. Widen it.")
        if self.systematic and "baseline" in self.fix:
            raise InputError("--systematic fits baselines, and --fix baseline holds one. Give one.")
        if self.speeds == 1 and "ti" in (self.systematic or ()):
            raise InputError("--systematic ti would absorb a lone speed. Raise --speeds.")
