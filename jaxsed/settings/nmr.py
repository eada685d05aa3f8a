"""Settings of the RDC, PCS, PRE and chemical shift analyses."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jaxsed.settings.fields import (
    Check,
    Settings,
    choice,
    integer,
    interval,
    number,
    option,
    text,
)
from jaxsed.settings.places import (
    RESIDUE,
    Domain,
    Place,
    joined,
    part_of_structure,
    place,
    position,
)


def _error(unit: str, default: str) -> Any:
    help = f"The error of rows whose own is absent or 0. Default: {default}."
    return option(None, number(1e-9, 1e6, unit), unit.upper() or "ERROR", help)


@dataclass(frozen=True)
class Matching(Settings):
    """Which rows of a file are used, and which atoms they stand for."""

    residues: tuple[int, int] | None = option(
        None,
        interval(RESIDUE, closed=True),
        "LO:HI",
        "Use only these residues, numbered as in the structure. Default: all.",
    )
    chain: str | None = option(
        None,
        text,
        "ID",
        "The structure's chain that the data belong to. Default: the one that the file names, or "
        "that its residues match.",
    )
    offset: int = option(0, RESIDUE, "N", "Add this to the data's residue numbers.")


def _medium(what: str) -> Any:
    help = f"Which {what} of the file, by its name or its place from 1. Default: the first."
    return option(None, text, "NAME", help)


def _model() -> Any:
    return option(0, integer(0, 10**9), "N", "The model of the structure file, counted from 0.")


def _volume_fraction() -> Any:
    check = number(1e-4, 0.5, advice="Give a fraction, not a percentage.")
    return option(0.05, check, "V", "Volume fraction of the steric medium.")


@dataclass(frozen=True)
class RdcData(Matching):
    medium: str | None = _medium("alignment medium")
    bonds: str | None = option(
        None,
        lambda value: value if isinstance(value, str) else ",".join(value),
        "TYPES",
        "Bond types, such as N-H,CA-HA, or all. Default: N-H, or else the commonest.",
    )
    scaling: str = option(
        "auto",
        choice("auto", "none", "nh"),
        "auto|none|nh",
        "Whether the couplings of other bond types were scaled to N-H.",
    )
    lengths: str = option(
        "fixed",
        choice("fixed", "file"),
        "fixed|file",
        "Whether N-H and C-H bonds are 1.041 and 1.117 A long, or as in the file, like PALES.",
    )
    error: float | None = _error("Hz", "1 Hz for N-H, and in proportion for other bonds")
    volume_fraction: float = _volume_fraction()


@dataclass(frozen=True)
class RdcFit(RdcData):
    model: int = _model()


@dataclass(frozen=True)
class RdcPredict(Settings):
    volume_fraction: float = _volume_fraction()
    model: int = _model()


@dataclass(frozen=True)
class RdcPool(RdcData):
    sign: str = option(
        "auto",
        choice("auto", "keep", "flip"),
        "auto|keep|flip",
        "Whether to reverse the sign of the couplings, to match the steric prediction's.",
    )


@dataclass(frozen=True)
class PcsData(Matching):
    set: str | None = _medium("data set")
    error: float | None = _error("ppm", "0.02 ppm")
    metal: Place | tuple[float, ...] | None = option(
        None,
        position,
        "SITE",
        "Hold the metal at X,Y,Z or at the atom [CHAIN:]RESIDUE[:ATOM]. Default: fit its position.",
    )


@dataclass(frozen=True)
class PcsFit(PcsData):
    model: int = _model()


@dataclass(frozen=True)
class PcsPool(PcsData):
    domain: Domain | None = option(
        None,
        part_of_structure,
        "PART",
        "The rigid part that carries the metal: CHAIN, LO:HI or CHAIN:LO:HI. Default: the rigid "
        "part with the largest shifts.",
    )
    reference: str | None = option(
        None, text, "FILE", "Fit the tensor and the metal to the shifts in this file instead."
    )


@dataclass(frozen=True)
class PreData(Matching):
    label: Place | None = option(
        None,
        place,
        "SITE",
        "Where the spin label is: [CHAIN:]RESIDUE[:ATOM]. The default atom is C-beta.",
    )
    label_model: str = option(
        "atom",
        choice("atom", "mtsl"),
        "atom|mtsl",
        "Put the electron on that atom, or spread it over the reach of an MTSL side chain.",
    )
    tau_c_ns: float | None = option(
        None,
        number(1e-4, 1e4, "ns"),
        "NS",
        "Correlation time. Default: 0.6 ns for each kDa of the structure.",
    )
    tau_i_ns: float = option(
        0.5, number(1e-4, 1e4, "ns"), "NS", "Correlation time of an MTSL label's own motion."
    )
    field_mhz: float = option(600.0, number(10, 3000, "MHz"), "MHZ", "Proton frequency.")
    r2: float = option(10.0, number(0.01, 1000, "1/s"), "RATE", "Diamagnetic proton R2, in 1/s.")
    delay_ms: float = option(10.0, number(0.1, 200, "ms"), "MS", "Total INEPT time.")
    kind: str = option(
        "auto",
        choice("auto", "ratio", "gamma2"),
        "auto|ratio|gamma2",
        "Whether the file holds intensity ratios, or rates in 1/s.",
    )
    set: str | None = _medium("data set")
    error: float | None = _error("", "0.05 for ratios, 1/s for rates")


@dataclass(frozen=True)
class PrePool(PreData):
    relative_error: float = option(
        0.1, number(0, 10), "SHARE", "No rate's error is less than this share of it."
    )


@dataclass(frozen=True)
class ShiftComparison(Settings):
    nitrogen_weight: float = option(0.2, number(0, 1), "W", "Factor on the 15N differences.")


_PARTS: dict[type[Settings], str] = {RdcPool: "rdc", PcsPool: "pcs", PrePool: "pre"}


class ForFile(NamedTuple):
    file: str  # "" for every file
    value: Any


def _for_file(check: Check) -> Check:
    def checked(value: Any) -> ForFile:
        if isinstance(value, ForFile):
            return value
        file, _, value = value.rpartition("=") if isinstance(value, str) else ("", "", value)
        return ForFile(file, check(value))

    return checked


def _prefixed(prefix: str, field: dataclasses.Field) -> tuple[str, Any, Any]:
    about = field.metadata
    default = "" if field.default is None else f" Default: {field.default}."
    help = f"{prefix.upper()}: {about['help']}{default}"
    made = option((), _for_file(about["check"]), f"[FILE=]{about['metavar']}", help, repeats=True)
    return f"{prefix}_{field.name}", tuple[ForFile, ...], made


_Fields: Any = dataclasses.make_dataclass(
    "_Fields",
    [_prefixed(name, field) for kind, name in _PARTS.items() for field in dataclasses.fields(kind)],
    bases=(Settings,),
    frozen=True,
)


@dataclass(frozen=True)
class NmrPrediction(_Fields):
    """The fields of `RdcPool`, `PcsPool` and `PrePool`, as rdc_medium, pre_label and so on.

    Each takes a value for all files of its kind, or FILE=VALUE (a dictionary in Python) for one.
    """

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, dict):
                object.__setattr__(self, name, [f"{k}={joined(v)}" for k, v in value.items()])
            elif isinstance(value, tuple) and value and not isinstance(value[0], ForFile):
                object.__setattr__(self, name, [value])  # one range or place, not several values
        super().__post_init__()

    def part[Part: Settings](self, kind: type[Part], path: str | os.PathLike) -> Part:
        """The settings of one data file. A value given for that file beats one for all."""
        file, chosen = Path(path), {}
        for field in dataclasses.fields(kind):
            given: tuple[ForFile, ...] = getattr(self, f"{_PARTS[kind]}_{field.name}")
            for name, value in sorted(given, key=lambda entry: bool(entry.file)):
                if name in ("", file.name, file.stem) or Path(name).resolve() == file.resolve():
                    chosen[field.name] = value
        return kind(**chosen)
