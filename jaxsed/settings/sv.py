"""Settings of the sedimentation velocity analysis and its simulator."""

from dataclasses import dataclass

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import (
    Settings,
    boolean,
    choice,
    integer,
    interval,
    number,
    option,
    subset,
    text,
)

DEFAULT_VBAR = 0.73
FF0_LIMITS = (0.5, 20.0)

_radius = number(1, 20, "cm", "Give the distance from the rotor's axis in centimetres.")
_s = number(-1e6, 1e6, "S")
_ff0 = number(*FF0_LIMITS)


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


@dataclass(frozen=True, kw_only=True)
class VelocityFit(Sample):
    """Options of `jaxsed.sv.fit`. Whatever is None comes from the data."""

    meniscus: float | None = option(None, _radius, "CM", "Meniscus to start from.")
    bottom: float | None = option(None, _radius, "CM", "Bottom of the column, held fixed.")
    fit_bottom: bool = option(False, boolean, "", "Refine the bottom even though it is given.")
    fit_range: tuple[float, float] | None = option(
        None, interval(_radius), "LO:HI", "Radii to fit, cm."
    )
    s_range: tuple[float, float] | None = option(
        None, interval(_s), "LO:HI", "An even grid over these s values. Negative s floats."
    )
    s_points: int | None = option(None, integer(3, 1000), "N", "Number of s values.")
    ff0: float | None = option(None, _ff0, "X", "Frictional ratio to start from.")
    fix: tuple[str, ...] = option(
        (),
        subset("meniscus", "ff0", "bottom"),
        "meniscus,ff0,bottom",
        "Hold these at their starting values.",
    )
    noise: tuple[str, ...] | None = option(
        None,
        subset("ti", "ri"),
        "ti,ri|none",
        "Time- and radius-invariant noise. A constant baseline is always fitted.",
    )
    model: str = option("cs", choice("cs"), "cs", "The distribution to fit.")
    regularization: str = option(
        "me", choice("me", "tp", "none"), "me|tp|none", "Maximum entropy or Tikhonov-Phillips."
    )
    confidence: float = option(
        0.68,
        number(0.5, 0.9999, "", "Give a probability, such as 0.95."),
        "P",
        "Confidence level of the F test that limits regularisation.",
    )
    integrate: tuple[tuple[float, float], ...] = option(
        (), interval(_s), "LO:HI", "Also integrate c(s) over this range. Repeats.", repeats=True
    )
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
        for (inner, first), (outer, second) in zip(given, given[1:], strict=False):  # noqa: RUF007
            if first > second:
                raise InputError(
                    f"{inner} ({first:g} cm) lies beyond {outer} ({second:g} cm). "
                    "The fit range must lie between meniscus and bottom."
                )
        if self.fit_bottom and "bottom" in self.fix:
            raise InputError("--fit-bottom contradicts --fix bottom. Give one of them.")
