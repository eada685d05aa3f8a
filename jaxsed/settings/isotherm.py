"""Settings of the fit of a concentration series."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import Settings, flag_name, interval, number, option, subset
from jaxsed.settings.reactions import check_increment, check_kd, check_s, listed

MICROMOLAR = {"pm": 1e-6, "nm": 1e-3, "um": 1.0, "mm": 1e3, "m": 1e6}
#: What is measured in each sample: the columns of a series, and their names for ``use``.
MEASURES = {"sw": "sw", "reaction_s": "reaction-s", "reaction_fraction": "amplitude"}

#: Micro and mu, also as they look once they have passed through a Western or Japanese code page.
_MICRO = re.compile("[\xc2\uff82]?[\xb5\uff75]|[\u03bc\u039c]|\xce[\xbc\u0153]|\uff8e\uff7c")

check_dilution = number(0.5, 1, "", "Give a factor, such as 0.9.")


def folded(text: str) -> str:
    """In lower case, with u for micro and no subscripts."""
    return unicodedata.normalize("NFKC", _MICRO.sub("u", text)).casefold()


def _unit(value: Any) -> str:
    if (unit := folded(str(value)).strip()) not in MICROMOLAR:
        raise ValueError(f"{value!r} is not one of pM, nM, uM, mM, M.")
    return unit


@dataclass(frozen=True, kw_only=True)
class Binding(Settings):
    """What every fit of a concentration series takes."""

    s_a: float | None = option(None, check_s, "S", "Fix the s of A, or of the monomer.")
    s_b: float | None = option(None, check_s, "S", "Fix the s of B.")
    s_ab: float | None = option(None, check_s, "S", "Fix the s of the complex or the dimer.")
    kd_um: float | None = option(None, check_kd, "UM", "Fix K_D, micromolar.")
    signal_per_um: tuple[float, ...] = ()
    unit: str | None = option(
        None, _unit, "pM|nM|uM|mM|M", "Of concentrations that state no unit. Default: uM."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("s_a", "s_b"):
            if self.s_ab and self.s_ab <= (getattr(self, name) or 0):
                raise InputError(
                    f"--s-ab must exceed {flag_name(name)}: the theory needs the complex to be "
                    "the fastest species."
                )
        if self.signal_per_um and not any(self.signal_per_um):
            raise InputError("--signal-per-um: at least one component needs a signal above 0.")


@dataclass(frozen=True, kw_only=True)
class IsothermFit(Binding):
    """Options of `jaxsed.sv.isotherm`. K_D and each s are fixed if given, and fitted if not."""

    signal_per_um: tuple[float, ...] = option(
        (),
        listed(check_increment, 2),
        "A,B",
        "Molar signals of A and B, such as extinction coefficients or, for interference, masses. "
        "Only the ratio matters. Default: from the total signals, or else from s.",
    )
    use: tuple[str, ...] = option(
        (),
        subset(*MEASURES.values()),
        ",".join(MEASURES.values()),
        "The isotherms to fit. Default: all that the series has. A slow reaction needs sw alone.",
    )
    s_range: tuple[float, float] | None = option(
        None,
        interval(number(0, 1e4, "S")),
        "LO:HI",
        "The peaks of earlier fits that count. Default: the major ones and those near them.",
    )
    dilution: float | None = option(
        None,
        check_dilution,
        "FACTOR",
        "Mean plateau concentration over the loading. Default: from the scans of earlier fits, "
        "and 1 for numbers.",
    )
