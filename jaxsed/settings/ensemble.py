"""Settings of ensemble selection and reweighting."""

from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import Settings, boolean, choice, integer, number, option, text


def _array_or_path(value: Any) -> Any:
    return value


def _scales(value: Any) -> tuple[float, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    return tuple(map(number(1e-30, 1e30), parts))


@dataclass(frozen=True, kw_only=True)
class Ranking(Settings):
    """Options of `jaxsed.ensemble.rank`."""

    threshold: float = option(
        0.01, number(1e-7, 1), "X", "Singular values above this share of the largest count."
    )


@dataclass(frozen=True, kw_only=True)
class EnsembleFit(Settings):
    """What selection and reweighting share."""

    pool: Any = option(
        None,
        _array_or_path,
        "PATH",
        "The conformers, in the order of the matrix, to cluster and write the chosen ones. "
        "Default: those of a prediction.",
    )
    topology: str | None = option(None, text, "FILE", "The structure, if the pool is a trajectory.")
    test: tuple[str, ...] = option(
        (),
        text,
        "NAME",
        "Only test on this data set, by its name or its number from 0. Repeats.",
        repeats=True,
    )
    hold_out: float = option(
        0.0, number(0, 0.5), "SHARE", "Only test on this random share of each data set."
    )
    seed: int = option(0, integer(0, 2**32), "N", "Seed of the points that are held out.")
    memory: float = option(
        1.0, number(0.01, 1e4, "GB"), "GB", "For working copies of the matrix, which is streamed."
    )

    def record(self) -> dict[str, Any]:
        """The settings as plain values, for a result to keep."""
        plain = (str, int, float, bool, tuple, type(None))
        arrays = {"pool", "basis", "prior"}
        return {
            name: value
            if isinstance(value, plain) and not (name in arrays and isinstance(value, tuple))
            else text(value)[:200]
            for name, value in vars(self).items()
        }


@dataclass(frozen=True, kw_only=True)
class Selection(EnsembleFit):
    """Options of `jaxsed.ensemble.select`."""

    max_size: int = option(6, integer(1, 30), "N", "The largest ensemble to look for.")
    beam: int = option(100_000, integer(1, 2_000_000), "K", "Candidates kept at each size.")
    size: int | None = option(
        None, integer(1, 30), "N", "The size to report on. Default: the L-curve's corner."
    )
    precondition: bool = option(
        False, boolean, "", "Search with the matrix's strongest directions damped."
    )
    plain: bool = option(
        False, boolean, "", "The beam search alone, without exhaustive pairs or swaps."
    )
    basis: Any = option(
        None, _array_or_path, "FILE", "Conformers x groups: select groups instead of conformers."
    )
    scales: tuple[float, ...] = option(
        (), _scales, "X,X", "Fix the factor on each data set's matrix. Default: fit their ratios."
    )
    margin: float = option(
        0.03, number(0, 10), "SHARE", "Alternatives are within this share of the best chi2."
    )
    cluster_rmsd: float = option(8.0, number(0, 1e3, "A"), "A", "Alternatives this close are one.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size and self.size > self.max_size:
            raise InputError("--size exceeds --max-size. Raise that.")


@dataclass(frozen=True, kw_only=True)
class Reweighting(EnsembleFit):
    """Options of `jaxsed.ensemble.reweight`."""

    theta: float | None = option(
        None,
        number(1e-6, 1e12, "", "It is positive."),
        "X",
        "Minimise chi2 / 2 + theta x KL. Default: as --criterion finds.",
    )
    criterion: str = option(
        "lcurve", choice("lcurve", "cv"), "lcurve|cv", "The L-curve's corner, or cross-validation."
    )
    prior: Any = option(None, _array_or_path, "FILE", "A weight for each conformer. Default: even.")
    fit_scale: bool = option(False, boolean, "", "Fit a factor on each data set's matrix.")
    bound: str | None = option(
        None, choice("upper", "lower"), "upper|lower", "The values are bounds. BME files say so."
    )
    power: float | None = option(
        None, number(1, 12), "N", "The values are distances, averaged as r^-N. BME files say so."
    )
    cluster_rmsd: float = option(4.0, number(0, 1e3, "A"), "A", "States this close are one.")
