"""What is fitted: the points, noise terms, grid and parameters, given or chosen so far."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.auc import outliers
from jaxsed.auc.noise import Offsets
from jaxsed.auc.points import Points
from jaxsed.auc.priors import Expected
from jaxsed.io.scans import Scans
from jaxsed.settings.sv import FF0_LIMITS, VelocityFit
from jaxsed.sv import grids
from jaxsed.sv.column import Column, find_column
from jaxsed.sv.model import Model
from jaxsed.sv.parameters import Limits, Parameters
from jaxsed.sv.reduction import Reduced
from jaxsed.sv.trial import Trial

_FEWEST_SCANS, _FEWEST_RADII = 3, 10
#: How far the meniscus may move from the peak of its artefact without strong evidence, cm.
_ANCHOR = 0.02


@dataclass
class Plan:
    settings: VelocityFit
    model: Model
    signal_type: str
    column: Column
    points: Points  # of every scan, at all radii
    spike_radii: NDArray  # of the readings left out of `points`
    at: Parameters
    fit_range: tuple[float, float]
    noise: tuple[str, ...]
    s: NDArray
    anchored: bool  # to the meniscus artefact
    #: the s whose boundaries the radial elements must resolve
    sharpest: NDArray
    dropped_scans: list[int]
    expected: list[Expected]
    #: whether the user picked the scans, so that a model should use them all
    scans_chosen: bool
    #: scans that the model does not describe, and parameters that it does not refine
    unused_scans: list[int] = field(default_factory=list)
    held: set[str] = field(default_factory=set)
    #: of the last `trial`: the scans that it holds
    scans: NDArray = field(default_factory=lambda: np.zeros(0, int))

    def trial(self, most_scans: int | None = None) -> Trial:
        """Solve for the amounts as things stand, on all scans or on a spread of them."""
        points = self.points.within(*self.fit_range)
        points = points.where(~np.isin(points.scan, self.dropped_scans + self.unused_scans))
        self.scans = points.spread(most_scans or len(self.model.rotor.times_s))
        if len(self.scans) < _FEWEST_SCANS or len(np.unique(points.radius)) < _FEWEST_RADII:
            raise InputError(
                f"Only {len(points.radius)} readings in {len(self.scans)} scans lie between "
                f"{self.fit_range[0]:.3f} and {self.fit_range[1]:.3f} cm. A fit needs "
                f"{_FEWEST_SCANS} scans of {_FEWEST_RADII} radii. Check --fit-range."
            )
        points = points.of_scans(self.scans)
        rotor = self.model.rotor
        model = replace(self.model, rotor=rotor._replace(times_s=rotor.times_s[self.scans]))
        span = points.radius.min(), points.radius.max()
        edges = grids.element_edges(model, self.at, self.sharpest, *span)
        return Trial(model, Reduced(Offsets(points, self.noise), edges), self.s, self.at)

    def drop_spikes(self, spikes: Points) -> None:
        marked = np.isin(self.points.keys, spikes.keys)
        self.points = self.points.where(~marked)
        self.spike_radii = np.append(self.spike_radii, spikes.radius)

    @property
    def limits(self) -> Limits:
        settings, column, (inner, outer) = self.settings, self.column, self.fit_range
        meniscus = min(self.points.radius.min(), self.at.meniscus) - 0.5, inner
        if self.anchored:
            meniscus = column.meniscus - _ANCHOR, min(column.meniscus + _ANCHOR, inner)
        bottom = outer, column.bottom + (0.04 if column.bottom_seen else 0.1)
        fixed = set(settings.fix) | self.held
        if settings.bottom is not None:
            bottom = outer, settings.bottom + 0.1
            fixed |= set() if settings.fit_bottom else {"bottom"}
        spans, ranges = {"meniscus": meniscus, "bottom": bottom, "ff0": FF0_LIMITS}, []
        for name, value in zip(self.at.names, self.at.vector, strict=True):
            ends = () if name in fixed else spans.get(name, (value / 100, value * 100))
            ranges.append((min((*ends, value)), max((*ends, value))))
        table: NDArray = np.array(ranges, float)
        return Limits(table[:, 0], table[:, 1])


def _check_geometry(settings: VelocityFit, points: Points) -> None:
    first, last = points.radius.min(), points.radius.max()
    low, high = settings.fit_range or (None, None)
    for name, radius, lowest, highest in (
        ("--meniscus", settings.meniscus, first - 0.6, last - 0.03),
        ("--bottom", settings.bottom, first + 0.03, last + 0.6),
        ("The start of --fit-range", low, -np.inf, last),
        ("The end of --fit-range", high, first, np.inf),
    ):
        if radius is not None and not lowest <= radius <= highest:
            raise InputError(
                f"{name} ({radius:g} cm) lies beyond the data, which run from {first:.3f} to "
                f"{last:.3f} cm. Correct it, or leave it out to have it found."
            )


def first_plan(
    scans: Scans, settings: VelocityFit, model: Model, expected: list[Expected], dropped: list[int]
) -> Plan:
    """Start from the settings, and from the look of the scans for the rest."""
    if len(scans) < _FEWEST_SCANS:
        raise InputError(
            f"A velocity fit needs at least {_FEWEST_SCANS} scans, not {len(scans)}. "
            "Give the folder of the whole run."
        )
    points = Points.of(scans)
    points = points.where(~np.isin(points.scan, dropped))
    _check_geometry(settings, points)
    spiky = np.zeros(len(points.scan), bool) if settings.keep_outliers else outliers.spikes(points)
    # The meniscus is a spike too, so only those that stand alone at their radius are hidden.
    column = find_column(points.where(~outliers.lone(points, spiky)), scans.signal_type)
    low, high = column.inner
    if settings.meniscus is not None:
        low = float(np.clip(low, settings.meniscus + 0.02, settings.meniscus + 0.15))
    if settings.bottom is not None:
        high = min(high, settings.bottom - 0.02)
    if settings.fit_range:
        low = max(settings.fit_range[0], points.radius.min())
        high = min(settings.fit_range[1], points.radius.max())
    anchored = settings.meniscus is None and column.meniscus_seen and column.meniscus < low
    at = Parameters(
        meniscus=settings.meniscus or min(column.meniscus, low - 0.002),
        bottom=settings.bottom or max(column.bottom, high + 0.002),
        ff0=settings.ff0 or 1.3,
    )
    if not at.meniscus < high <= at.bottom:
        raise InputError(
            f"No data lie between the meniscus ({at.meniscus:.3f} cm) and the bottom "
            f"({at.bottom:.3f} cm). Check --meniscus and --bottom."
        )
    if settings.s_range:
        s = np.linspace(*settings.s_range, settings.s_points or 100)
    else:
        s = grids.survey_grid(model, at, np.sign(model.conditions.buoyancy))
    noise = ("ti", "ri") if settings.noise is None else settings.noise
    sharpest = s if settings.s_range else s[np.abs(s) <= grids.crossing_s(model, at, -1)]
    return Plan(
        settings=settings,
        model=model,
        signal_type=scans.signal_type,
        column=column,
        points=points.where(~spiky),
        spike_radii=points.radius[spiky],
        at=at,
        fit_range=(low, high),
        noise=noise,
        s=s,
        anchored=anchored,
        sharpest=sharpest,
        dropped_scans=list(dropped),
        expected=expected,
        scans_chosen=bool(scans.choice.get("scan_range")),
    )
