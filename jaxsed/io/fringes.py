"""Repairs whole-fringe jumps, which arise where the instrument loses count of the fringes."""

import dataclasses

import numpy as np

from jaxsed.io.scans import Scan

_FLANK = 4  # steps on each side that must be calm
_CALM = 0.2  # fringes from one point to the next
_NEIGHBOURS = 4


def repair_jumps(scans: list[Scan], index: int) -> tuple[Scan, int]:
    """One scan without its unambiguous jumps, and their number.

    A jump is a single step of a whole number of fringes in a calm stretch, where most of the
    nearest scans are calm too. The meniscus, the bottom and a steep boundary are not calm.
    """
    scan = scans[index]
    steps = np.diff(scan.signal)
    suspects = np.flatnonzero(np.abs(steps) > 1 - 2 * _CALM)
    if not len(suspects):
        return scan, 0
    first = max(0, min(index - _NEIGHBOURS // 2, len(scans) - _NEIGHBOURS - 1))
    others = scans[first:index] + scans[index + 1 : first + _NEIGHBOURS + 1]
    jumps = np.zeros(len(scan.signal))
    for at in suspects[(suspects >= _FLANK) & (suspects < len(steps) - _FLANK)].tolist():
        flanks = np.delete(steps[at - _FLANK : at + _FLANK + 1], _FLANK)
        if np.abs(flanks).max() >= _CALM:
            continue
        excess = steps[at] - flanks.mean()
        stretch = scan.radii_cm[at - _FLANK : at + _FLANK + 2]
        calm = sum(_is_calm(other, stretch[0], stretch[-1]) for other in others)
        # Across a gap left by dropped points, the signal may really have risen that far.
        spacings = np.diff(stretch)
        adjacent = spacings[_FLANK] < 3 * np.median(spacings)
        if adjacent and abs(excess - round(excess)) < _CALM and 2 * calm > len(others):
            jumps[at + 1] = round(excess)
    repaired = dataclasses.replace(scan, signal=scan.signal - np.cumsum(jumps))
    return repaired, int(np.count_nonzero(jumps))


def _is_calm(scan: Scan, low_cm: float, high_cm: float) -> bool:
    signal = scan.signal[(scan.radii_cm >= low_cm) & (scan.radii_cm <= high_cm)]
    return len(signal) > _FLANK and bool(np.abs(np.diff(signal)).max() < _CALM)
