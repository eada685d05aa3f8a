"""Settings of the analyses of melting curves, chromatograms and light scattering."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings import priors
from jaxsed.settings.auc import DistributionFit
from jaxsed.settings.fields import Settings, choice, integer, interval, number, option, text

#: Where HyXG-1 divides SEC_R1.
SEC_R1_CUT = 0.215
_position = number(-1e6, 1e6)


def names(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    parts = (str(part).strip() for part in (value if several else str(value).split(",")))
    if not (found := tuple(filter(None, parts))):
        raise ValueError("it names nothing.")
    return found


def _label_range(value: Any) -> tuple[str, str]:
    parts = list(names(value.split(":") if isinstance(value, str) else value))
    if len(parts) > 2:
        raise ValueError(f"{value!r} is not a range. Give FIRST:LAST, or one fraction.")
    return parts[0], parts[-1]


@dataclass(frozen=True, kw_only=True)
class Dsf(Settings):
    """Options of `jaxsed.assays.dsf`."""

    channel: str | None = option(
        None, text, "NAME", "Which signal, such as 330nm. Default: the ratio, or else the first."
    )
    wells: tuple[str, ...] | None = option(
        None, names, "A1,A2", "Wells, capillaries or samples to analyse. Default: all."
    )
    smooth: float = option(3.0, number(0.4, 20, "degrees"), "DEGREES", "Width of the smoothing.")
    temperature_range: tuple[float, float] | None = option(
        None, interval(number(-50, 200, "degrees Celsius")), "LO:HI", "Part of each curve to use."
    )
    signal: str | None = option(
        None,
        choice("dye", "intrinsic"),
        "dye|intrinsic",
        "A dye's signal rises on unfolding; any other may fall, and has no R30. "
        "Default: from the file.",
    )
    plate_map: str | None = option(
        None, text, "FILE", "Each well's sample, as a list or a grid. Replicates are averaged."
    )
    reference: str | None = option(None, text, "NAME", "Sample or well to give Tm shifts against.")


@dataclass(frozen=True, kw_only=True)
class Sec(Settings):
    """Options of `jaxsed.assays.sec`. Positions are in the file's unit of volume or time."""

    channel: str | None = option(
        None, text, "NAME", "Which trace. Default: 280 nm, or else the first detector."
    )
    window: tuple[float, float] | None = option(
        None,
        interval(_position),
        "LO:HI",
        "Part to fit, in the file's unit. Default: all peaks of 5% of the highest or more.",
    )
    pool: tuple[float, float] | None = option(
        None,
        interval(_position),
        "LO:HI",
        "What was pooled, in the file's unit. Default: the fractions across the top half of "
        "the highest peak.",
    )
    fractions: tuple[str, str] | None = option(
        None, _label_range, "FIRST:LAST", "What was pooled, by the file's fraction labels."
    )
    gaussians: int | None = option(
        None, integer(1, 12), "N", "How many Gaussians. Default: until the residual levels off."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pool and self.fractions:
            raise InputError("--pool and --fractions both say what was pooled. Give one of them.")


def _as_for_sedimentation(name: str) -> Any:
    field = DistributionFit.__dataclass_fields__[name]
    return option(field.default, **field.metadata)


@dataclass(frozen=True, kw_only=True)
class Dls(Settings):
    """Options of `jaxsed.assays.dls`. A condition that is given overrides the file's."""

    wavelength: float | None = option(
        None, number(200, 2000, "nm"), "NM", "Of the laser. Default: from the file."
    )
    angle: float | None = option(
        None, number(1, 180, "degrees"), "DEGREES", "Scattering angle. Default: from the file."
    )
    temperature: float | None = option(
        None,
        number(-20, 150, "degrees Celsius"),
        "CELSIUS",
        "Of the sample. Default: from the file, or 25.",
    )
    viscosity_cp: float | None = option(
        None, number(0.1, 1e4, "cP"), "CP", "Of the buffer. Default: from the file, or water's."
    )
    refractive_index: float | None = option(
        None, number(1, 2), "N", "Of the buffer. Default: from the file, or 1.333."
    )
    delay_unit: str | None = option(
        None, choice("s", "ms", "us", "ns"), "s|ms|us|ns", "Of the delays. Default: from the file."
    )
    delay_range: tuple[float, float] | None = option(
        None, interval(number(0, 1e12, "us")), "LO:HI", "Delays to fit, us. Default: from 1 us."
    )
    monomer_kda: float | None = option(
        None, number(0.1, 1e5, "kDa", "Divide daltons by 1000."), "KDA", "Monomer mass, for DLS_MR."
    )
    smallest_radius: float = option(
        1.0, number(0, 1e4, "nm"), "NM", "Smaller peaks are buffer, and never the dominant peak."
    )
    peaks: str | None = option(
        None,
        choice("instrument", "fit"),
        "instrument|fit",
        "Source of the paper's variables. Default: the instrument's peaks, if the file has them "
        "and no prior is given.",
    )
    radius_range: tuple[float, float] | None = option(
        None, interval(number(0.01, 1e6, "nm")), "LO:HI", "Grid of radii, nm. Default: 0.2:5000."
    )
    regularization: str = _as_for_sedimentation("regularization")
    confidence: float = _as_for_sedimentation("confidence")
    prior: tuple[priors.Prior, ...] = option(
        (),
        priors.prior,
        "PRIOR",
        "Expected radii, nm: gaussian:CENTER,WIDTH,FOLD, delta or file:PATH. Repeats.",
        repeats=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.solver()

    def solver(self) -> DistributionFit:
        """What the regularised solver of c(s) is told."""
        shared = {name: getattr(self, name) for name in ("regularization", "confidence", "prior")}
        return DistributionFit(**shared, resamples=0)
