"""Prior expectations of a distribution, as objects and as the text of ``--prior``."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import Check, choice, number, text
from jaxsed.settings.reactions import GilbertPrior

_FORMS = (
    "gaussian:CENTER,WIDTH,FOLD, gaussian-ff0:CENTER,WIDTH,FOLD, delta, file:PATH or gilbert:..."
)


def _per_peak(name: str, values: Any, check: Check, count: int | None) -> tuple[float, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    try:
        result = tuple(map(check, values)) if several else (check(values),) * (count or 1)
    except ValueError as error:
        raise InputError(f"The {name} of a Gaussian prior: {error}") from None
    if not result:
        raise InputError(f"The Gaussian prior is empty: it has no {name}.")
    if len(result) != (count or len(result)):
        raise InputError(f"A Gaussian prior needs one {name}, or one for each of its centres.")
    return result


@dataclass(frozen=True, init=False)
class GaussianPrior:
    """Peaks fold x exp(-((x - center) / width)^2) on a flat baseline of 1.

    ``width`` and ``fold`` are one number or one per centre. With ``axis="ff0"`` the peaks lie
    along the frictional ratio of a size-and-shape distribution.
    """

    peaks: tuple[tuple[float, float, float], ...]
    axis: str

    def __init__(
        self,
        centers: float | Iterable[float],
        width: float | Iterable[float],
        fold: float | Iterable[float] = 100.0,
        axis: str = "size",
    ) -> None:
        centers = _per_peak("centre", centers, number(-1e9, 1e9), None)
        widths = _per_peak("width", width, number(0, 1e9, "", "It is not negative."), len(centers))
        advice = "It is the peak's height over the flat baseline, and 10 to 1000 is usual."
        folds = _per_peak("fold", fold, number(1e-3, 1e6, "", advice), len(centers))
        along = "ff0" if choice("size", "s", "mass", "ff0")(axis) == "ff0" else "size"
        vars(self).update(peaks=tuple(zip(centers, widths, folds, strict=True)), axis=along)

    def __str__(self) -> str:
        name = "gaussian-ff0" if self.axis == "ff0" else "gaussian"
        return " ".join("{}:{:g},{:g},{:g}".format(name, *peak) for peak in self.peaks)


@dataclass(frozen=True)
class DeltaPrior:
    """Each peak of a first analysis is one species, with that peak's area and mean position."""

    def __str__(self) -> str:
        return "delta"


@dataclass(frozen=True)
class FilePrior:
    """A two-column table, or the folder of an earlier result."""

    path: str | os.PathLike

    def __str__(self) -> str:
        return f"file:{text(self.path)}"


@dataclass(frozen=True, eq=False)
class TablePrior:
    """A density that is linear between the given positions."""

    positions: Sequence[float] | Any = field(repr=False)
    density: Sequence[float] | Any = field(repr=False)
    source: str = "table"
    #: what the positions are, if that is known: s or molar_mass_kda
    quantity: str | None = None

    def __str__(self) -> str:
        return self.source


Prior = GaussianPrior | DeltaPrior | FilePrior | TablePrior | GilbertPrior


def _parse(value: str) -> Prior:
    name, _, rest = (part.strip() for part in value.partition(":"))
    name, numbers = name.lower(), rest.split(";" if ";" in rest else ",")
    if name == "delta" and not rest:
        return DeltaPrior()
    if name == "gilbert":
        return GilbertPrior.parse(value)
    if name == "file" and rest:
        return FilePrior(rest)
    if name in ("gaussian", "gaussian-ff0") and len(numbers) in (2, 3):
        parts: Any = [*numbers, 100][:3]
        return GaussianPrior(*parts, axis="ff0" if name.endswith("ff0") else "size")
    raise ValueError(f"{value!r} is not a prior. Give {_FORMS}")


def prior(value: Any) -> Prior:
    """One prior, from its text, from a path, or from an earlier result."""
    if isinstance(value, str):
        return _parse(value)
    if isinstance(value, os.PathLike):
        return FilePrior(value)
    if hasattr(value, "as_prior"):
        return value.as_prior()
    if not isinstance(value, Prior):
        raise ValueError(f"{value!r} is not a prior. Give {_FORMS}, or such an object.")
    return value
