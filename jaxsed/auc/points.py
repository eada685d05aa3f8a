"""The readings of a run as flat arrays, since every scan may have radii of its own."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.scans import Scans


class Points(NamedTuple):
    """Readings in order of scan, then radius."""

    scan: NDArray
    radius: NDArray
    signal: NDArray

    @classmethod
    def of(cls, scans: Scans) -> "Points":
        return cls(
            np.repeat(np.arange(len(scans)), [len(scan.signal) for scan in scans.scans]),
            np.concatenate([scan.radii_cm for scan in scans.scans]),
            np.concatenate([scan.signal for scan in scans.scans]),
        )

    @property
    def keys(self) -> NDArray:
        """A number that identifies each reading."""
        return self.scan * 10**8 + np.round(self.radius * 1e6).astype(np.int64)

    def where(self, kept: NDArray) -> "Points":
        return Points(self.scan[kept], self.radius[kept], self.signal[kept])

    def within(self, low: float, high: float) -> "Points":
        """The points between two radii, ends included."""
        return self.where((self.radius >= low - 1e-6) & (self.radius <= high + 1e-6))

    def of_scans(self, chosen: NDArray) -> "Points":
        """The points of some scans, which are numbered anew."""
        kept = self.where(np.isin(self.scan, chosen))
        return kept._replace(scan=np.searchsorted(chosen, kept.scan))

    def spread(self, count: int) -> NDArray:
        """Up to ``count`` scans, closer together early in the run where things change fast."""
        present = np.unique(self.scan)
        if len(present) <= count:
            return present
        extra = np.linspace(0, 1, count) ** 1.5 * (len(present) - count)
        return present[np.arange(count) + np.round(extra).astype(int)]


def running_median(values: NDArray, width: int) -> NDArray:
    """Along the last axis, over an odd number of neighbours. It leaves steps and slopes alone."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(width // 2, width // 2)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, width, axis=-1)
    return np.partition(windows, width // 2, axis=-1)[..., width // 2]


def scatter(values: NDArray) -> float:
    """The standard deviation of centred noise, whatever a few outliers do."""
    return 1.4826 * float(np.median(np.abs(values)))
