"""The solution columns of an equilibrium cell, judged from the look of the scans.

A column is a long, smooth stretch with a gradient. Menisci, bottoms and ribs bend the signal more
sharply than any Boltzmann profile that the optics could follow.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.points import running_median, scatter
from jaxsed.io.scans import Scan

STEP_CM = 0.002  # of the grid on which scans are looked at
_LAG = 3  # cells
_SHORTEST_CM = 0.04
_WIDEST_SCRATCH_CM, _WIDEST_SHELF_CM = 0.05, 0.12
#: Multi-channel centrepieces have a column of limited length every so often.
_CHANNEL_PITCH_CM, _LONGEST_CHANNEL_CM = 0.5, 0.36


class Stretch(NamedTuple):
    """Radii between which every scan is smooth, and whether an artefact bounds each end."""

    start: float
    end: float
    start_seen: bool
    end_seen: bool
    #: the meniscus, if a fit has found it
    meniscus: float | None = None

    @property
    def length(self) -> float:
        return self.end - self.start


def _row_medians(rows: NDArray) -> NDArray:
    """Of what is not NaN. `np.nanmedian` is slow on small arrays, and warns of an empty row."""
    ordered = np.sort(np.column_stack([rows, np.full(len(rows), np.nan)]))
    counts = np.isfinite(rows).sum(axis=1, keepdims=True)
    return np.take_along_axis(ordered, (counts - [1, 0]) // 2, axis=1).mean(axis=1)


class Picture:
    """Scans on one grid, NaN where they have no readings. It serves to look, never to fit."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        first = min(scan.radii_cm[0] for scan in scans)
        last = max(scan.radii_cm[-1] for scan in scans)
        self.radii = np.linspace(first, last, max(round((last - first) / STEP_CM), 1) + 1)
        self.rows = np.array([self._row(scan) for scan in scans])
        self.noise = np.array(list(map(self._noise, self.rows, scans)))

    def _row(self, scan: Scan) -> NDArray:
        radii = scan.radii_cm
        row = np.interp(self.radii, radii, scan.signal, np.nan, np.nan)
        steps = np.diff(radii, prepend=radii[0])
        across = steps[np.searchsorted(radii, self.radii).clip(max=len(radii) - 1)]
        return np.where(across > max(0.025, 3 * np.median(steps)), np.nan, row)

    @staticmethod
    def _noise(row: NDArray, scan: Scan) -> float:
        """Of one cell. Cells between sparse readings are alike, and count as noisier for it."""
        sparse = np.ptp(scan.radii_cm) / len(scan.radii_cm) / (2 * STEP_CM)
        bends = row[2 * _LAG :] - 2 * row[_LAG:-_LAG] + row[: -2 * _LAG]
        if sparse > 1:
            bends = np.diff(scan.signal, 2) * np.sqrt(sparse)
        # Simulated air is at times exactly flat, and a simulated solution free of noise.
        bends = bends[np.abs(bends) > 0]
        if not len(bends):
            return 1e-12
        return max(
            scatter(bends) / np.sqrt(6), 1e-3 * float(np.ptp(np.nanquantile(row, [0.1, 0.9])))
        )

    @property
    def whole(self) -> Stretch:
        return Stretch(float(self.radii[0]), float(self.radii[-1]), False, False)

    def within(self, start: float, end: float) -> NDArray:
        return (self.radii >= start - 1e-9) & (self.radii <= end + 1e-9)

    def rough(self) -> NDArray:
        """[scan, radius]: where the signal bends more than noise and its own slope explain."""
        padded = np.pad(self.rows, [(0, 0), (_LAG, _LAG)], constant_values=np.nan)
        inner, outer = padded[:, : -2 * _LAG], padded[:, 2 * _LAG :]
        allowed = 15 * self.noise[:, None] + 0.35 * np.abs(outer - inner)
        present = ~np.isnan(self.rows)
        between = (present.cumsum(1) > 0) & (present[:, ::-1].cumsum(1)[:, ::-1] > 0)
        return (np.abs(inner + outer - 2 * self.rows) > allowed) | (between & ~present)

    def levels(self, start: float, end: float, count: int) -> tuple[NDArray, NDArray]:
        """[scan, part]: the median signal of equal parts of a stretch; and its noise by scan."""
        parts = np.array_split(self.rows[:, self.within(start, end)], count, axis=1)
        cells = max(parts[-1].shape[1], 1)
        return np.column_stack([*map(_row_medians, parts)]), self.noise * 1.6 / np.sqrt(cells)

    def gradient(self, stretch: Stretch) -> float:
        """The largest rise or fall along a stretch, in units of its noise."""
        levels, noise = self.levels(stretch.start, stretch.end, 5)
        rises = np.fmax.reduce(levels, axis=1) - np.fmin.reduce(levels, axis=1)
        return float(np.fmax.reduce(rises / noise, initial=0.0))

    def change(self, stretch: Stretch) -> float:
        """How much the scans differ in shape along a stretch, in units of the noise."""
        levels, noise = self.levels(stretch.start, stretch.end, 5)
        apart = levels[:, None] - levels
        spread = np.fmax.reduce(apart, axis=-1) - np.fmin.reduce(apart, axis=-1)
        return float(np.fmax.reduce(spread / np.hypot(noise, noise[:, None]), None, initial=0.0))


def _runs(marked: NDArray, closing: int) -> list[tuple[int, int]]:
    """First and last index of each run of marks, with gaps up to ``closing`` filled."""
    at = np.flatnonzero(marked)
    parts = np.split(at, np.flatnonzero(np.diff(at) > closing + 1) + 1)
    return [(int(part[0]), int(part[-1])) for part in parts if len(part)]


def _smooth_stretches(picture: Picture) -> list[Stretch]:
    """What lies between the artefacts that most scans show."""
    rough, radii = picture.rough(), picture.radii
    breaks = []
    for first, last in _runs(rough.sum(axis=0) > 0, round(0.016 / STEP_CM)):
        present = ~np.isnan(picture.rows[:, first])
        votes = rough[:, first : last + 1].any(axis=1)
        if 2 * votes.sum() > (present | votes).sum():
            breaks.append((first, last))
    edges = [(0, -1), *breaks, (len(radii), 0)]
    return [
        Stretch(float(radii[before + 1]), float(radii[after - 1]), before >= 0, after < len(radii))
        for (_, before), (after, _) in pairwise(edges)
        if (after - before - 2) * STEP_CM >= _SHORTEST_CM / 2
    ]


def _is_scratch(picture: Picture, inner: Stretch, outer: Stretch) -> bool:
    """Whether the solution's gradient goes on across the artefact between two stretches."""
    if outer.start - inner.end > _WIDEST_SCRATCH_CM or not _strength(picture, inner) > 6:
        return False
    middle, reach = (inner.end + outer.start) / 2, 0.03
    sides = [
        picture.within(max(inner.start, inner.end - reach), inner.end),
        picture.within(outer.start, min(outer.end, outer.start + reach)),
    ]
    for row, noise in zip(picture.rows, picture.noise, strict=True):
        if not np.isnan(row[sides[0] | sides[1]]).any():
            lines = [np.polyfit(picture.radii[side] - middle, row[side], 1) for side in sides]
            (slope, level), (next_slope, next_level) = lines
            if abs(next_level - level) > 6 * noise + 0.3 * reach * abs(slope + next_slope):
                return False
    return True


def _strength(picture: Picture, stretch: Stretch) -> float:
    """Air has a fixed pattern, so with several speeds it is their difference that tells."""
    if len(picture.rows) == 1:
        return picture.gradient(stretch)
    return min(picture.gradient(stretch), 3 * picture.change(stretch))


def _levels_off(picture: Picture, stretch: Stretch) -> bool:
    """Whether every scan is concave, which no sum of Boltzmann profiles is."""
    inner, middle, outer = picture.levels(stretch.start, stretch.end, 3)[0].T
    return bool(np.all(2 * middle - inner - outer > 0.3 * np.abs(outer - inner)))


def _without_air(picture: Picture, stretch: Stretch) -> Stretch:
    """Cut a stretch at a meniscus that shows only as a small step up from flat air."""
    inside, cells = picture.within(stretch.start, stretch.end), round(0.03 / STEP_CM)
    rows, radii = picture.rows[:, inside], picture.radii[inside]
    if stretch.start_seen or len(radii) < 6 * cells:
        return stretch
    means = np.lib.stride_tricks.sliding_window_view(running_median(rows, 3), cells, 1).mean(-1)
    windows = [means[:, k * cells : means.shape[1] - (3 - k) * cells] for k in range(4)]
    before, step, after = np.diff(windows, axis=0)
    excess = (step - np.maximum(np.abs(before), np.abs(after))) / picture.noise[:, None]
    score = np.fmax.reduce(excess, axis=0, initial=0.0)
    if score.max() < 3.5:
        return stretch
    meniscus = float(radii[np.argmax(score) + 2 * cells])
    air = stretch._replace(end=meniscus - 0.006)
    solution = stretch._replace(start=meniscus + 0.006, start_seen=True)
    return solution if picture.gradient(air) < max(8, picture.gradient(solution) / 20) else stretch


def _without_shelf(picture: Picture, stretch: Stretch) -> Stretch:
    """Cut a stretch at a bottom that shows only in that the signal stops rising."""
    inside, cells = picture.within(stretch.start, stretch.end), round(0.01 / STEP_CM)
    if stretch.length < 2 * _SHORTEST_CM:
        return stretch
    rows, radii = picture.rows[:, inside], picture.radii[inside]
    means = np.lib.stride_tricks.sliding_window_view(rows, cells, 1).mean(-1)
    ends = []
    for slopes, noise in zip(means[:, cells:] - means[:, :-cells], picture.noise, strict=True):
        top = int(np.argmax(np.nan_to_num(slopes)))
        after = slopes[top + 2 * cells - 2 :]
        if (
            top >= 2 * cells
            and 0 < len(after) * STEP_CM < _WIDEST_SHELF_CM
            and slopes[top] > 4 * noise
            and slopes[top - 2 * cells] > 0.3 * slopes[top]
            and np.median(after) < 0.2 * slopes[top] - 2 * noise / np.sqrt(len(after))
        ):
            ends.append(radii[top + 2 * cells - 2])
    if not ends or 2 * len(ends) < len(rows):
        return stretch
    return stretch._replace(end=float(np.median(ends)) - 0.006, end_seen=True)


def find_columns(picture: Picture) -> list[Stretch]:
    """The columns in a picture of one scan for each speed, from the innermost."""
    stretches: list[Stretch] = []
    for stretch in _smooth_stretches(picture):
        if stretches and _is_scratch(picture, stretches[-1], stretch):
            stretches[-1] = stretches[-1]._replace(end=stretch.end, end_seen=stretch.end_seen)
        else:
            stretches.append(stretch)
    strengths = {s: _strength(picture, s) for s in stretches if s.length >= _SHORTEST_CM}
    if not strengths:
        return []

    def merit(stretch: Stretch) -> float:
        """The edge of a shadow is steep but short, and levels off. Air lies before a column."""
        is_air = any(
            0 < other.start - stretch.end < 0.1 and other.length > 0.12 and strengths[other] > 10
            for other in strengths
        )
        doubts = is_air + _levels_off(picture, stretch)
        return strengths[stretch] * min(stretch.length, 0.15) ** 3 / 30**doubts

    main = max(strengths, key=merit)

    def is_channel(stretch: Stretch) -> bool:
        places = (main.end - stretch.end) / _CHANNEL_PITCH_CM
        return stretch == main or (
            abs(places - round(places)) < 0.12
            and round(places) != 0
            and max(main.length, stretch.length) < _LONGEST_CHANNEL_CM
            and stretch.length > main.length / 3
            and strengths[stretch] > max(6, strengths[main] / 50)
        )

    return [
        _without_air(picture, _without_shelf(picture, s)) for s in filter(is_channel, strengths)
    ]
