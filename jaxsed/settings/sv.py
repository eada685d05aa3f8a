"""Settings of the sedimentation velocity analysis."""

import re
from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.auc import DistributionFit
from jaxsed.settings.fields import choice, flag_name, integer, interval, number, option, subset
from jaxsed.settings.priors import GaussianPrior

FF0_LIMITS = (0.5, 20.0)
MODELS = ("cs", "bimodal", "size-shape", "ls-g", "discrete")
MOST_SPECIES, MOST_UNKNOWNS = 8, 4000

#: Usual errors of what a fit takes as known: mL/g, g/mL, cP, degrees and cm.
UNCERTAINTIES = {
    "vbar": 0.01,
    "density": 0.001,
    "viscosity_cp": 0.01,
    "celsius": 0.5,
    "meniscus_cm": 0.005,
}

_s = number(-1e6, 1e6, "S")
_ff0 = number(*FF0_LIMITS)
#: The model that each of these options belongs to.
_OWNERS = {
    "split": "bimodal",
    "ff0_fast": "bimodal",
    "ff0_range": "size-shape",
    "ff0_points": "size-shape",
    "species": "discrete",
    "n_species": "discrete",
}


def _species(value: Any) -> tuple[float, float | None]:
    parts = value.split(",") if isinstance(value, str) else value
    s, mass, *more = [*parts, None] if isinstance(parts, list | tuple) else [parts, None]
    if len(more) > 1 or _s(s) == 0:
        raise ValueError(f"{value!r} is not S or S,KDA with an s other than 0.")
    return _s(s), None if mass is None else number(0.01, 1e9, "kDa")(mass)


def _uncertainties(value: Any) -> dict[str, float]:
    """NAME=SIZE pairs between commas, or a dict."""
    if isinstance(value, str):
        pairs = re.split(r"\s*[,;]\s*(?=[A-Za-z])", value.strip())
        value = [pair.partition("=")[::2] for pair in pairs]
    short = {"viscosity": "viscosity_cp", "temperature": "celsius", "meniscus": "meniscus_cm"}
    found = {}
    for given, size in dict(value).items():
        name = choice(*UNCERTAINTIES, *short)(str(given).replace("-", "_"))
        name = str(short.get(name, name))
        found[name] = number(0, 20 * UNCERTAINTIES[name], "", f"Give {given}=SIZE.")(size)
    return found


@dataclass(frozen=True, kw_only=True)
class VelocityFit(DistributionFit):
    """Options of `jaxsed.sv.fit`. Whatever is None comes from the data."""

    model: str = option("cs", choice(*MODELS), "|".join(MODELS), "What to fit.")
    regularization: str = option(
        None,
        choice("me", "tp", "none"),
        "me|tp|none",
        "Maximum entropy or Tikhonov-Phillips. Default: me, and tp for ls-g.",
    )
    s_range: tuple[float, float] | None = option(
        None, interval(_s), "LO:HI", "An even grid over these s values. Negative s floats."
    )
    s_points: int | None = option(None, integer(3, 1000), "N", "Number of s values.")
    ff0: float | None = option(None, _ff0, "X", "Frictional ratio to start from.")
    fix: tuple[str, ...] = option(
        (),
        subset("meniscus", "ff0", "bottom", "s"),
        "meniscus,ff0,bottom,s",
        "Hold these at their starting values. s is that of discrete species.",
    )
    noise: tuple[str, ...] | None = option(
        None,
        subset("ti", "ri"),
        "ti,ri|none",
        "Time- and radius-invariant noise. A constant baseline is always fitted.",
    )
    split: float | None = option(None, _s, "S", "bimodal: the s that parts the two shapes.")
    ff0_fast: float | None = option(None, _ff0, "X", "bimodal: f/f0 beyond it, to start from.")
    ff0_range: tuple[float, float] | None = option(
        None, interval(_ff0), "LO:HI", "size-shape: an even grid over these frictional ratios."
    )
    ff0_points: int | None = option(None, integer(3, 50), "N", "size-shape: their number.")
    species: tuple[tuple[float, float | None], ...] = option(
        (), _species, "S[,KDA]", "discrete: s and mass to start from. Repeats.", repeats=True
    )
    n_species: int | None = option(
        None, integer(1, MOST_SPECIES), "N", "discrete: the number of species, found from c(s)."
    )
    uncertainty: dict[str, float] | None = option(
        None,
        _uncertainties,
        "NAME=SIZE,...",
        "The errors to carry into each peak. Default: "
        + ",".join(f"{name}={size}" for name, size in UNCERTAINTIES.items()),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.regularization:
            # Steps do not overlap, so nothing but a penalty on curvature makes them smooth.
            object.__setattr__(self, "regularization", "tp" if self.model == "ls-g" else "me")
        for name, model in _OWNERS.items():
            if getattr(self, name) not in (None, ()) and self.model != model:
                raise InputError(f"{flag_name(name)} belongs to --model {model}. Add that.")
        shaped = any(isinstance(p, GaussianPrior) and p.axis == "ff0" for p in self.prior)
        faults = {
            "--fit-bottom contradicts --fix bottom. Give one of them.": (
                self.fit_bottom and "bottom" in self.fix
            ),
            "A prior on f/f0 belongs to --model size-shape. Add that.": (
                shaped and self.model != "size-shape"
            ),
            "Discrete species take no --prior. Give their starting values with --species.": (
                self.prior and self.model == "discrete"
            ),
            "--fix s holds the species given with --species and --model discrete. Add them.": (
                "s" in self.fix and not self.species
            ),
            "--n-species differs from the number of --species. Give one of them.": (
                self.species and self.n_species not in (None, len(self.species))
            ),
            f"--species: give at most {MOST_SPECIES}.": len(self.species) > MOST_SPECIES,
            f"--s-points x --ff0-points is limited to {MOST_UNKNOWNS:,}. Give fewer.": (
                (self.s_points or 100) * (self.ff0_points or 3) > MOST_UNKNOWNS
            ),
        }
        for message, found in faults.items():
            if found:
                raise InputError(message)
