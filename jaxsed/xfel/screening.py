"""One pass over all frames: which are blank, outlying or unreadable, and which pixels are bad."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.io.photons import Detector, Photons
from jaxsed.io.photons.detector import BAD, GOOD
from jaxsed.xfel.results import BLANK, KEPT, OUTLYING, UNREADABLE

_SHELLS, _FEWEST_BLANKS = 8, 20


def robust_spread(values: NDArray) -> tuple[NDArray, NDArray]:
    """The median along the first axis, and the standard deviation that its deviations imply."""
    middle = np.median(values, 0)
    return middle, 1.4826 * np.median(np.abs(values - middle), 0)


class Scan(NamedTuple):
    shells: NDArray  # [pixel, shell]: 1 where a good pixel lies
    sums: NDArray  # [frame, shell] photons
    unreadable: NDArray  # [frame]
    failures: NDArray  # [pixel]: in how many readable frames it had no value


def scan(photons: Photons, progress: Progress) -> Scan:
    detector, count = photons.detector, len(photons)
    good, usable = np.flatnonzero(detector.mask == GOOD), detector.mask != BAD
    roots = np.sqrt(detector.radii[good])
    places = (roots - roots.min()) / (np.ptp(roots) * 1.001 + 1e-12)
    shells = np.zeros((len(detector), _SHELLS), np.float32)
    shells[good, (places * _SHELLS).astype(int)] = 1
    sums, unreadable = np.zeros((count, _SHELLS), np.float32), np.zeros(count, bool)
    failures = np.zeros(len(detector), np.int64)
    for number, (own, frames) in enumerate(photons.blocks(np.arange(count))):
        if number % 50 == 0:
            progress(f"Counting photons: frame {own[0]:,} of {count:,}")
        odd = np.flatnonzero((frames.data != np.rint(frames.data)) | (frames.data < 0))
        lost, frames.data[odd], found = frames.indices[odd], 0, frames.data[odd]
        if len(raw := found[usable[lost] & ~np.isnan(found)]):
            raise InputError(
                f"{photons.label} holds values such as {raw[0]:.4g}, which are not counts of "
                "photons. Give --adu-per-photon, and --background if there is an offset."
            )
        rows = np.searchsorted(frames.indptr, odd[usable[lost]], "right") - 1
        unreadable[own] = np.bincount(rows, minlength=len(own)) > 0.25 * usable.sum()
        np.add.at(failures, lost[usable[lost]][~unreadable[own[rows]]], 1)
        sums[own] = frames @ shells
    return Scan(shells, sums, unreadable, failures)


def dim_peak(found: Scan) -> tuple[NDArray, float]:
    """The frames of a narrow peak at the dim end of the counts, if any, and where it ends.

    Shots that missed the particle make one. Frames with no photons at all had no beam.
    """
    totals = np.where(found.unreadable, 0, found.sums.sum(1))
    ordered, size = np.sort(totals[totals > 0]), _FEWEST_BLANKS
    while size <= len(ordered) - _FEWEST_BLANKS:
        middle, spread = robust_spread(ordered[:size])
        end = float(middle + 5 * max(spread, np.sqrt(middle)))
        if (within := int(np.searchsorted(ordered, end))) > size:
            size = within
        elif within >= _FEWEST_BLANKS and end < ordered[-_FEWEST_BLANKS] / 2:
            return np.flatnonzero((totals > 0) & (totals < end)), end
        else:
            size *= 2
    return np.zeros(0, int), 0.0


def screen(
    found: Scan, background: NDArray, least: float | None, blank: float
) -> tuple[NDArray, NDArray]:
    """Why each frame is set aside, and its photons above the background.

    A frame is blank if those are fewer than ``least``, or by default if they are few or it has
    fewer than ``blank`` in all. It is outlying if they fall at other radii than in most.
    """
    floor = background @ found.shells
    totals = (found.sums.sum(1) - floor.sum()).clip(0)
    ordered = np.sort(totals)
    # Half of all photons lie in frames brighter than a typical hit, however many are blank.
    running = np.cumsum(ordered, dtype=float)
    typical = min(ordered[np.searchsorted(running, running[-1] / 2)], np.quantile(ordered, 0.98))
    level = float(floor.sum())
    least = least or max(5.0, float(typical) / 20, blank - level, 5 * level**0.5)
    reasons = np.where(found.unreadable, UNREADABLE, np.where(totals < least, BLANK, KEPT))
    if len(hits := np.flatnonzero(reasons == KEPT)) >= 20:
        shapes = np.sqrt((found.sums[hits] - floor).clip(0) / totals[hits, None])
        middle, spread = robust_spread(shapes)
        noise = 1 + floor / (1 + middle**2 * totals[hits, None])
        variance = spread**2 + (middle / 10) ** 2 + noise / (4 * totals[hits, None])
        reasons[hits[np.mean((shapes - middle) ** 2 / variance, 1) > 20]] = OUTLYING
    return reasons.astype(np.int8), totals.astype(np.float32)


def faulty_pixels(detector: Detector, sums: NDArray) -> NDArray:
    """Pixels far brighter than their neighbours, or dark where those are bright."""
    used = np.flatnonzero(detector.mask != BAD)
    points, levels = detector.scattering[used], sums[used] / detector.correction[used]
    around = levels[np.asarray(KDTree(points).query(points, 9)[1])[:, 1:]]
    # The second brightest and the fourth darkest, so that whole lines of pixels are found.
    low, high = (np.sort(around, 1)[:, rank] * detector.correction[used] for rank in (3, -3))
    faulty = np.zeros(len(detector), bool)
    faulty[used] = (sums[used] > 4 * high + 30) | ((sums[used] == 0) & (low > 30))
    return faulty
