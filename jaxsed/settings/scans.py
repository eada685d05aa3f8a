"""Which scans of an ultracentrifuge run to read, and how."""

from dataclasses import dataclass
from typing import Any

from jaxsed.settings.fields import Settings, choice, integer, interval, number, option, text

OPTICS = ("absorbance", "interference", "intensity", "fluorescence")
MOST_SPEEDS = 12

_rpm = number(100, 150_000, "rpm")


def speed_list(value: Any) -> tuple[float, ...]:
    """Rotor speeds, as a list or separated by commas."""
    parts = value.split(",") if isinstance(value, str) else value
    speeds = tuple(map(_rpm, [parts] if isinstance(parts, int | float) else parts))
    if not 1 <= len(speeds) <= MOST_SPEEDS:
        raise ValueError(f"give 1 to {MOST_SPEEDS} speeds, such as 10000,15000.")
    return speeds


@dataclass(frozen=True, kw_only=True)
class ScanChoice(Settings):
    """Options of `jaxsed.sv.read`."""

    run: str | None = option(
        None, text, "NAME", "Run, by its folder or Optima id, if the input holds several."
    )
    cell: int | None = option(None, integer(1, 8), "N", "Cell, if the input holds several.")
    channel: str | None = option(None, text, "LETTER", "Channel, if the input holds several.")
    optics: str | None = option(
        None, choice(*OPTICS), "|".join(OPTICS), "Detector, if the input holds several."
    )
    wavelength: float | None = option(
        None, number(100, 1100, "nm"), "NM", "Wavelength, if the input holds several."
    )
    rpm: float | None = option(None, _rpm, "RPM", "Rotor speed, if the input holds several.")
    scan_range: tuple[int, int] | None = option(
        None,
        interval(integer(0, 10**6), closed=True),
        "LO:HI",
        "First and last scan to use, by the numbers in the file names.",
    )
    stride: int = option(1, integer(1, 10**4), "N", "Use every Nth scan.")
    time_factor: float = option(
        1.0, number(0.5, 2), "X", "Multiply the time stamps, to correct a slow clock."
    )
    sector: str | None = option(
        None,
        choice("sample", "reference"),
        "sample|reference",
        "Fit one sector of intensity scans as pseudo-absorbance.",
    )


@dataclass(frozen=True, kw_only=True)
class EquilibriumChoice(ScanChoice):
    """Options of `jaxsed.se.read`."""

    wavelength: float | None = option(
        None, number(100, 1100, "nm"), "NM", "Wavelength. Default: the one with the best signal."
    )
    rpm: float | None = option(None, _rpm, "RPM", "Use this rotor speed alone.")
    speeds: tuple[float, ...] | None = option(
        None, speed_list, "RPM,RPM", "Use these rotor speeds. Default: all."
    )
