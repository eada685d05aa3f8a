"""Settings that the velocity and equilibrium analyses share."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings import priors
from jaxsed.settings.fields import (
    Settings,
    boolean,
    choice,
    integer,
    interval,
    number,
    option,
    text,
)

DEFAULT_VBAR = 0.73
_MOST_PRIORS, _MOST_RANGES = 100, 50

_radius = number(1, 20, "cm", "Give the distance from the rotor's axis in centimetres.")


@dataclass(frozen=True, kw_only=True)
class Sample(Settings):
    """The solute and its buffer. They turn s and f/f0 into D, s20,w and mass."""

    vbar: float | None = option(
        None,
        number(0.02, 2, "mL/g"),
        "ML/G",
        f"Partial specific volume. Default: {DEFAULT_VBAR}, a typical protein.",
    )
    sequence: str | None = option(
        None, text, "FASTA", "Protein sequence, as a file or as letters, to work out vbar from."
    )
    density: float | None = option(
        None,
        number(0.5, 3, "g/mL", "Water is 0.998 g/mL; divide kg/m3 by 1000."),
        "G/ML",
        "Buffer density. Default: water at the scans' temperature.",
    )
    viscosity_cp: float | None = option(
        None,
        number(0.2, 100, "cP", "If this is in poise, as in SEDFIT, multiply it by 100."),
        "CP",
        "Buffer viscosity in centipoise. Default: water at the scans' temperature.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vbar is not None and self.sequence is not None:
            raise InputError("--vbar and --sequence both set vbar. Give one of them.")


def _resamples(value: Any) -> int:
    if 0 < (count := integer(0, 10_000)(value)) < 40:
        raise ValueError(f"{count} are too few for a 95% interval. Give 40 or more, or 0.")
    return count


@dataclass(frozen=True, kw_only=True)
class DistributionFit(Sample):
    """Options of every fit of a distribution. Whatever is None comes from the data."""

    meniscus: float | None = option(None, _radius, "CM", "Meniscus to start from.")
    bottom: float | None = option(None, _radius, "CM", "Bottom of the column, held fixed.")
    fit_bottom: bool = option(False, boolean, "", "Refine the bottom even though it is given.")
    fit_range: tuple[float, float] | None = option(
        None, interval(_radius), "LO:HI", "Radii to fit, cm."
    )
    regularization: str = option(
        "me", choice("me", "tp", "none"), "me|tp|none", "Maximum entropy or Tikhonov-Phillips."
    )
    confidence: float = option(
        0.68,
        number(0.5, 0.9999, "", "Give a probability, such as 0.95."),
        "P",
        "Confidence level of the F test that limits regularisation.",
    )
    prior: tuple[priors.Prior, ...] = option(
        (),
        priors.prior,
        "PRIOR",
        "What is expected: gaussian:CENTER,WIDTH,FOLD, delta, file:PATH (two columns, or an "
        "earlier result) and, for velocity, gilbert:... or gaussian-ff0:... Repeats.",
        repeats=True,
    )
    integrate: tuple[tuple[float, float], ...] = option(
        (),
        interval(number(-1e9, 1e9)),
        "LO:HI",
        "Also integrate over this range, and give its detection limit. Repeats.",
        repeats=True,
    )
    resamples: int = option(200, _resamples, "N", "Resampled fits for error bars; 0 for none.")
    seed: int = option(0, integer(0, 2**32), "N", "Seed of the resampling.")
    keep_outliers: bool = option(False, boolean, "", "Fit spikes and wild scans too.")
    max_iterations: int = option(40, integer(1, 1000), "N", "Limit on refinement steps.")

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.fit_range or (None, None)
        order = {
            "--meniscus": self.meniscus,
            "the start of --fit-range": low,
            "the end of --fit-range": high,
            "--bottom": self.bottom,
        }
        given = [(name, radius) for name, radius in order.items() if radius is not None]
        for (inner, first), (outer, second) in pairwise(given):
            if first > second:
                raise InputError(
                    f"{inner} ({first:g} cm) lies beyond {outer} ({second:g} cm). "
                    "The fit range must lie between meniscus and bottom."
                )
        if self.prior and self.regularization == "none":
            raise InputError("--prior acts through regularisation. Use --regularization me or tp.")
        if len(self.prior) > _MOST_PRIORS or len(self.integrate) > _MOST_RANGES:
            raise InputError(f"Give at most {_MOST_PRIORS} priors and {_MOST_RANGES} ranges.")

    def record(self) -> dict[str, Any]:
        """The settings as plain values, for a result to keep."""
        return vars(self) | {"prior": [str(prior) for prior in self.prior]}
