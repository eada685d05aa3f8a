"""The quantities of a reaction, and what is known of a fast one as a prior for c(s)."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import Check, number

KD_LIMITS_UM = (1e-6, 1e6)

check_kd = number(*KD_LIMITS_UM, "uM", "Give K_D in micromolar.")
check_loading = number(0, 1e5, "uM", "Give concentrations in micromolar.")
check_s = number(0.01, 1e4, "S")
check_increment = number(0, 1e9)

_CHECKS = {
    "kd_um": check_kd,
    "s_a": check_s,
    "s_b": check_s,
    "s_ab": check_s,
    "a_um": check_loading,
    "b_um": check_loading,
    "signal_a": check_increment,
    "signal_b": check_increment,
    "fold": number(1e-6, 1e12),
}
#: The name of each field in the text form. Those of the signals and the fold may be left out.
_TEXT = ("kd", "sa", "sb", "sab", "a", "b", "ea", "eb", "fold")
_HETERODIMER: dict[str, str] = dict(zip(_CHECKS, _TEXT, strict=True))
_DIMER = {"kd_um": "kd", "s_a": "s1", "s_ab": "s2", "a_um": "c", "signal_a": "e", "fold": "fold"}
_OPTIONAL = ("signal_a", "signal_b", "fold")
_FORMS = (
    "Write gilbert:kd=3,sa=2.5,sb=3.5,sab=5,a=10,b=10 for A + B <=> AB, or "
    "gilbert:kd=3,s1=4,s2=6,c=10 for monomer and dimer, in uM and S."
)


def listed(check: Check, *counts: int) -> Check:
    """A number for each component or species: a sequence, or text with commas between them."""

    def each(value: Any) -> tuple[float, ...]:
        parts = value.split(",") if isinstance(value, str) else value
        parts = list(parts) if isinstance(parts, Iterable) else [parts]
        if len(parts) not in counts:
            wanted = " or ".join(map(str, counts))
            raise ValueError(
                f"give {wanted} numbers, not {len(parts)}. Put commas between them, and write "
                "decimals with a point."
            )
        return tuple(map(check, parts))

    return each


def usual_increments(s: Iterable[float]) -> tuple[float, ...]:
    """Relative signal per mole of components of one shape, whose mass grows as s^1.5."""
    s = tuple(s)
    return tuple((value / s[0]) ** 1.5 for value in s)


@dataclass(frozen=True, kw_only=True)
class GilbertPrior:
    """The asymptotic boundaries of A + B <=> AB or, without ``s_b`` and ``b_um``, 2 A <=> A2.

    The s values are experimental, and ``s_ab`` is the complex's or the dimer's. ``a_um`` and
    ``b_um`` are total concentrations; a dimer counts as two. Of the signals per micromolar only
    the ratio matters. ``fold`` is the prior's height over its flat baseline.
    """

    kd_um: float
    s_a: float
    s_b: float | None = None
    s_ab: float
    a_um: float
    b_um: float | None = None
    signal_a: float | None = None
    signal_b: float | None = None
    fold: float = 100.0

    def __post_init__(self) -> None:
        for field, name in self._names.items():
            if (value := getattr(self, field)) is not None:
                try:
                    object.__setattr__(self, field, _CHECKS[field](value))
                except ValueError as error:
                    raise InputError(f"The Gilbert prior's {name}: {error}") from None
            elif field not in _OPTIONAL[:2]:
                raise InputError(f"The Gilbert prior lacks {name}. {_FORMS}")
        if self.s_ab <= max(self.s[:-1]):
            raise InputError(
                f"The Gilbert prior's {self._names['s_ab']} ({self.s_ab:g} S) must exceed "
                f"{max(self.s[:-1]):g} S: the theory needs the complex to be the fastest species."
            )
        if self.s_b is not None and (self.signal_a is None) != (self.signal_b is None):
            raise InputError("The Gilbert prior needs both of ea and eb, or neither.")
        if not math.fsum(c * e for c, e in zip(self.loading_um, self.increments, strict=True)):
            raise InputError(
                "The Gilbert prior is empty. Give a concentration above 0 for a component that "
                "has a signal."
            )

    @property
    def _names(self) -> dict[str, str]:
        alone = self.s_b is None and self.b_um is None and self.signal_b is None
        return _DIMER if alone else _HETERODIMER

    @property
    def s(self) -> tuple[float, ...]:
        """Of each species, the complex last."""
        return tuple(s for s in (self.s_a, self.s_b, self.s_ab) if s is not None)

    @property
    def loading_um(self) -> tuple[float, ...]:
        return tuple(c for c in (self.a_um, self.b_um) if c is not None)

    @property
    def increments(self) -> tuple[float, ...]:
        """Signal per micromolar of each component."""
        given = tuple(e for e in (self.signal_a, self.signal_b) if e is not None)
        return given or usual_increments(self.s[:-1])

    @classmethod
    def parse(cls, text: str) -> "GilbertPrior":
        """From NAME=VALUE pairs, with or without ``gilbert:`` before them."""
        body = text.strip().lower().removeprefix("gilbert:").strip(" ,;")
        pairs: dict[str, str] = {}
        for pair in re.split(r"[,;\s]+(?=[a-z]\w*\s*=)", body):
            name, equals, value = (part.strip() for part in pair.partition("="))
            if not equals:
                raise InputError(f"The Gilbert prior {text!r} is not NAME=VALUE pairs. {_FORMS}")
            if name in pairs:
                raise InputError(f"The Gilbert prior gives {name} twice. Give it once.")
            pairs[name] = value
        names = _DIMER if {"s1", "s2"} & set(pairs) else _HETERODIMER
        if unknown := [name for name in pairs if name not in names.values()]:
            known = ", ".join(names.values())
            raise InputError(f"The Gilbert prior takes {known}, not {unknown[0]!r}. {_FORMS}")
        if missing := [n for f, n in names.items() if n not in pairs and f not in _OPTIONAL]:
            raise InputError(f"The Gilbert prior lacks {', '.join(missing)}. {_FORMS}")
        values: dict = {field: pairs[name] for field, name in names.items() if name in pairs}
        return cls(**values)

    def __str__(self) -> str:
        values = ((name, getattr(self, field)) for field, name in self._names.items())
        pairs = (
            f"{name}={value!r}".removesuffix(".0") for name, value in values if value is not None
        )
        return "gilbert:" + ",".join(pairs)
