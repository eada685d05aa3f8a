"""Settings of the sedimentation velocity simulator."""

from dataclasses import dataclass, fields
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.auc import Sample
from jaxsed.settings.fields import boolean, choice, flag_name, integer, number, option
from jaxsed.settings.reactions import check_increment, check_kd, check_loading, listed
from jaxsed.settings.sv import FF0_LIMITS

USUAL_FF0 = 1.3
_ALBUMIN = ((4.3, 0.8, USUAL_FF0), (6.6, 0.15, USUAL_FF0))
_EXAMPLES = (
    "For A + B <=> AB give, say, --reacting-s 2.5,3.5,5 --loading-um 10,10 --kd-um 3; for "
    "monomer and dimer, --reacting-s 4,6.3 --loading-um 10 --kd-um 3."
)

_ff0 = number(*FF0_LIMITS)


def _s(value: Any) -> float:
    if (s := number(-1e6, 1e6, "S")(value)) == 0:
        raise ValueError("a species needs an s other than 0.")
    return s


def check_species(value: Any) -> tuple[float, float, float]:
    parts = value.split(",") if isinstance(value, str) else list(value)
    if len(parts) not in (2, 3):
        raise ValueError(f"{value!r} is not S,SIGNAL or S,SIGNAL,FF0.")
    s, signal, ff0 = [*parts, USUAL_FF0][:3]
    return _s(s), number(0, 1e6)(signal), _ff0(ff0)


_deviation = number(0, 1e6)


@dataclass(frozen=True, kw_only=True)
class ReactingSample(Sample):
    """A + B <=> AB, or monomer and dimer. Without ``reacting_s`` nothing reacts."""

    reacting_s: tuple[float, ...] = option(
        (), listed(_s, 2, 3), "A,B,AB", "Experimental s of A, B and AB, or of monomer and dimer."
    )
    loading_um: tuple[float, ...] = option(
        (), listed(check_loading, 1, 2), "A,B", "Total micromolar A and B, or total monomer."
    )
    kd_um: float | None = option(None, check_kd, "UM", "Dissociation constant, micromolar.")
    koff_per_s: float | None = option(
        None, number(0, 1e9, "per s"), "RATE", "Dissociation rate. Default: instantaneous."
    )
    mass_kda: tuple[float, ...] = option(
        (),
        listed(number(0.1, 1e6, "kDa"), 1, 2),
        "A,B",
        "Molar mass of each component. The complex has their sum.",
    )
    reacting_ff0: tuple[float, ...] = option(
        (),
        listed(_ff0, 1, 2),
        "A,B",
        f"f/f0 of each component, in place of its mass. Default: {USUAL_FF0}.",
    )
    signal_per_um: tuple[float, ...] = option(
        (),
        listed(check_increment, 1, 2),
        "A,B",
        "Signal of one micromolar of each component. Default: a typical protein in a 12 mm "
        "cell, or for fluorescence 1000 counts from A alone.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        own = [field.name for field in fields(ReactingSample)[len(fields(Sample)) :]]
        given = {name: v for name in own if (v := getattr(self, name)) not in (None, ())}
        missing = [name for name in ("reacting_s", "loading_um", "kd_um") if name not in given]
        if given and missing:
            raise InputError(f"A reaction needs {', '.join(map(flag_name, missing))}. {_EXAMPLES}")
        count = len(self.reacting_s) - 1
        for name in ("loading_um", "mass_kda", "reacting_ff0", "signal_per_um"):
            if name in given and len(getattr(self, name)) != count:
                wanted = ("one number, the monomer's", "two numbers, for A and B")[count - 1]
                raise InputError(
                    f"With {count + 1} values of --reacting-s, {flag_name(name)} takes {wanted}. "
                    + _EXAMPLES
                )
        if self.mass_kda and self.reacting_ff0:
            raise InputError("--mass-kda and --reacting-ff0 both set D. Give one of them.")
        if given and not any(self.loading_um):
            raise InputError("--loading-um: the cell is empty. Give a concentration above 0.")


@dataclass(frozen=True, kw_only=True)
class VelocitySimulation(ReactingSample):
    """Options of `jaxsed.sv.simulate`. The defaults resemble serum albumin with some dimer."""

    species: tuple[tuple[float, float, float], ...] = option(
        (),
        check_species,
        "S,SIGNAL[,FF0]",
        f"An inert species: experimental s, signal and f/f0 (default {USUAL_FF0}). Repeats.",
        repeats=True,
    )
    optics: str = option(
        "absorbance",
        choice("absorbance", "interference", "fluorescence"),
        "absorbance|interference|fluorescence",
        "Detector.",
    )
    rpm: float = option(50_000.0, number(500, 150_000, "rpm"), "RPM", "Rotor speed.")
    ramp: float | None = option(
        None, number(0, 900, "s"), "SECONDS", "Time to reach speed. Default: at 280 rpm/s."
    )
    celsius: float = option(20.0, number(0, 60, "C"), "C", "Temperature.")
    meniscus: float = option(6.1, number(5.5, 7.5, "cm"), "CM", "Meniscus.")
    bottom: float = option(7.2, number(5.5, 7.5, "cm"), "CM", "Bottom of the column.")
    scans: int = option(60, integer(1, 2000), "N", "Number of scans.")
    interval: float | None = option(
        None,
        number(1, 1e6, "s"),
        "SECONDS",
        "Time between scans. Default: until the slowest species has pelleted, 24 h at most.",
    )
    radial_step: float | None = option(
        None, number(0.0005, 0.05, "cm"), "CM", "Between readings. Default: the detector's usual."
    )
    noise: float = option(0.005, _deviation, "SD", "Random noise.")
    ti_noise: float = option(0.0, _deviation, "SD", "Time-invariant noise.")
    ri_noise: float = option(0.0, _deviation, "SD", "Radius-invariant noise.")
    ideal: bool = option(
        False, boolean, "", "Leave out the meniscus artefact, radial jitter and clipping."
    )
    seed: int = option(0, integer(0, 2**32), "N", "Seed of the noise.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bottom < self.meniscus + 0.05:
            raise InputError("--bottom must lie at least 0.05 cm beyond --meniscus.")
        if len(self.species) > 1000:
            raise InputError("--species: give 1 to 1000 species.")
        if not self.species and not self.reacting_s:
            object.__setattr__(self, "species", _ALBUMIN)
