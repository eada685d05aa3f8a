"""Settings of the direct fit of a reaction to the scans of a concentration series."""

from dataclasses import dataclass

from jaxsed._core.errors import InputError
from jaxsed.settings.auc import Sample
from jaxsed.settings.fields import boolean, integer, number, option
from jaxsed.settings.isotherm import Binding
from jaxsed.settings.reactions import check_increment, check_s, listed

MOST_SAMPLES = 32
_MOST_INERT = 6


@dataclass(frozen=True, kw_only=True)
class ReactionFit(Sample, Binding):
    """Options of `jaxsed.sv.reaction`. K_D, s and masses are fixed if given, and fitted if not."""

    signal_per_um: tuple[float, ...] = option(
        (),
        listed(check_increment, 2),
        "A,B",
        "Molar signals of A and B, such as extinction coefficients or, for interference, masses. "
        "Only the ratio matters. Default: fitted.",
    )
    mass_kda: tuple[float, ...] = option(
        (),
        listed(number(0.1, 1e6, "kDa"), 1, 2),
        "A,B",
        "Fix the molar mass of each component. The complex has their sum.",
    )
    koff_per_s: float | None = option(
        None, number(1e-9, 1e9, "per s"), "RATE", "Dissociation rate. Default: instantaneous."
    )
    fit_koff: bool = option(False, boolean, "", "Fit that rate too, from --koff-per-s or 0.001.")
    loading_error: float = option(
        0.05,
        number(0, 0.5, "", "Give a fraction, such as 0.05."),
        "FRACTION",
        "Standard deviation of each concentration in the table; 0 takes them as exact.",
    )
    inert: tuple[float, ...] = option(
        (),
        check_s,
        "S",
        "The s of a contaminant that does not react. Its amount is fitted. Repeats.",
        repeats=True,
    )
    max_iterations: int = option(40, integer(1, 1000), "N", "Limit on the steps of the fit.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.inert) > _MOST_INERT:
            raise InputError(f"--inert: give at most {_MOST_INERT}.")
