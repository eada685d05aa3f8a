"""Settings of the sedimentation velocity simulator."""

from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import boolean, choice, integer, number, option
from jaxsed.settings.sv import FF0_LIMITS, Sample

_s = number(-1e6, 1e6, "S")
_ff0 = number(*FF0_LIMITS)


def _species(value: Any) -> tuple[float, float, float]:
    parts = value.split(",") if isinstance(value, str) else list(value)
    if len(parts) not in (2, 3):
        raise ValueError(f"{value!r} is not S,SIGNAL or S,SIGNAL,FF0.")
    s, signal, ff0 = [*parts, 1.3][:3]
    if _s(s) == 0:
        raise ValueError("a species needs an s other than 0.")
    return _s(s), number(0, 1e6)(signal), _ff0(ff0)


_deviation = number(0, 1e6)


@dataclass(frozen=True, kw_only=True)
class VelocitySimulation(Sample):
    """Options of `jaxsed.sv.simulate`. The defaults resemble serum albumin with some dimer."""

    species: tuple[tuple[float, float, float], ...] = option(
        ((4.3, 0.8, 1.3), (6.6, 0.15, 1.3)),
        _species,
        "S,SIGNAL[,FF0]",
        "A species: experimental s, loading signal and f/f0 (default 1.3). Repeats.",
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
        None, number(0.0005, 0.05, "cm"), "CM", "Default: the detector's usual step."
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
        if not 1 <= len(self.species) <= 1000:
            raise InputError("--species: give 1 to 1000 species.")
