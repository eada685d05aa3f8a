"""One pass over all frames: which of them and which pixels to use, and the particle's size."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.io.photons import Detector, Photons
from jaxsed.io.photons.detector import BAD, GOOD
from jaxsed.io.result import provenance
from jaxsed.settings.xfel import XfelOrient
from jaxsed.xfel.cells import Cells, Profile, make_cells, radial_profile
from jaxsed.xfel.results import BLANK, KEPT, OUTLYING, UNREADABLE
from jaxsed.xfel.speckles import estimate_diameter

_SHELLS, _SAMPLE, _SAMPLE_VALUES = 8, 2048, 3 * 10**7


def evenly(indices: NDArray, most: int) -> NDArray:
    """Up to ``most`` of them, spread over the run but in step with no period of it."""
    if len(indices) <= most:
        return indices
    edges = np.arange(most + 1) * len(indices) // most
    return indices[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def robust_spread(values: NDArray) -> tuple[NDArray, NDArray]:
    """The median along the first axis, and the standard deviation that its deviations imply."""
    middle = np.median(values, 0)
    return middle, 1.4826 * np.median(np.abs(values - middle), 0)


@dataclasses.dataclass(frozen=True)
class Survey:
    photons: Photons
    settings: XfelOrient
    detector: Detector  # with the pixels that were found to be bad
    set_aside: NDArray  # why, for each frame
    totals: NDArray  # photons on good pixels
    mean: NDArray  # pattern
    profile: Profile
    diameter: float  # in wavelengths
    warnings: list[str]

    @property
    def kept(self) -> NDArray:
        return np.flatnonzero(self.set_aside == KEPT)

    def cells(self, oversampling: float, speckles: float, worst: int = GOOD) -> Cells:
        """Out to the resolution asked for or else to so many speckles, if the detector has them."""
        used, wanted = self.detector.mask <= worst, self.settings.resolution
        radii = self.detector.radii[used]
        reach = max(speckles / self.diameter, radii.min() + speckles / 2 / self.diameter)
        reach = min((self.detector.wavelength or 0) / wanted if wanted else reach, radii.max())
        if np.sum(radii <= reach) < 12:
            raise InputError("--resolution leaves almost no pixels. Ask for a finer one.")
        if reach * self.diameter > 40:
            raise InputError(
                f"The pixels reach {reach * self.diameter:.0f} speckles from the beam, over the "
                "limit of 40. Check --diameter, or ask for a coarser --resolution."
            )
        return make_cells(
            self.detector, used, self.profile, 1 / (oversampling * self.diameter), reach
        )

    def blocks(self, indices: NDArray, cells: Cells) -> Iterator[tuple[NDArray, NDArray]]:
        """Ascending frames as [frame, cell] counts. A stray unreadable pixel gets its mean."""
        for own, frames in self.photons.blocks(indices):
            if len(lost := np.flatnonzero(np.isnan(frames.data))):
                rows = np.searchsorted(frames.indptr, lost, "right") - 1
                level = self.totals[own[rows]] / self.mean[self.detector.mask == GOOD].sum()
                frames.data[lost] = np.rint(level * self.mean[frames.indices[lost]])
            yield own, cells.gather(frames)

    def counts(self, indices: NDArray, cells: Cells) -> NDArray:
        return np.concatenate([counts for _, counts in self.blocks(indices, cells)])

    def fields(
        self, set_aside: NDArray, failures: list[str], warnings: list[str]
    ) -> dict[str, Any]:
        """Those of every `FramesResult`."""
        photons, detector = self.photons, self.detector
        reasons, good = np.bincount(set_aside, minlength=4).tolist(), detector.mask == GOOD
        level = self.totals[set_aside == KEPT].mean(dtype=float) if reasons[KEPT] else 0.0
        mean = self.mean * level / self.mean[good].sum()
        return provenance(
            label=photons.label,
            settings={"reading": vars(photons.options), "analysis": vars(self.settings)},
            checksums=photons.checksums,
            failures=failures,
            warnings=list(dict.fromkeys([*photons.warnings, *self.warnings, *warnings])),
        ) | {
            "frames_checksum": photons.checksum,
            "n_frames": len(photons),
            "n_blank": reasons[BLANK],
            "n_outlying": reasons[OUTLYING],
            "n_unreadable": reasons[UNREADABLE],
            "n_bad_pixels": int(np.sum(detector.mask == BAD)),
            "photons_per_frame": float(level),
            "photons_per_shannon_pixel": detector.per_shannon_pixel(mean, self.diameter),
            "wavelength": detector.wavelength,
            "edge_resolution": detector.angstroms(1 / detector.edge),
            "diameter": detector.angstroms(self.diameter),
            "shannon_degrees": float(np.degrees(1 / (detector.edge * self.diameter))),
            "set_aside": set_aside,
            "photons": self.totals,
        }


def _scan(photons: Photons, progress: Progress) -> tuple[NDArray, NDArray, NDArray]:
    """[frame, shell] photons, whether each frame is unreadable, and each pixel's failures."""
    detector, count = photons.detector, len(photons)
    good, usable = np.flatnonzero(detector.mask == GOOD), detector.mask != BAD
    roots = np.sqrt(detector.radii[good])
    shells = np.zeros((len(detector), _SHELLS), np.float32)
    shells[
        good, ((roots - roots.min()) / (np.ptp(roots) * 1.001 + 1e-12) * _SHELLS).astype(int)
    ] = 1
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
    return sums, unreadable, failures


def _screen(sums: NDArray, unreadable: NDArray, least: float | None) -> NDArray:
    """Blank frames, and those whose photons fall at other radii than those of most."""
    totals = sums.sum(1)
    ordered = np.sort(totals)
    # Half of all photons lie in frames brighter than a typical hit, however many are blank.
    typical = ordered[
        np.searchsorted(np.cumsum(ordered, dtype=float), ordered.sum(dtype=float) / 2)
    ]
    least = least or max(5.0, min(typical, np.quantile(ordered, 0.98)) / 20)
    reasons = np.where(unreadable, UNREADABLE, np.where(totals < least, BLANK, KEPT)).astype(
        np.int8
    )
    if len(hits := np.flatnonzero(reasons == KEPT)) >= 20:
        shapes = np.sqrt(sums[hits] / totals[hits, None])
        middle, spread = robust_spread(shapes)
        variance = spread**2 + (middle / 10) ** 2 + 1 / (4 * totals[hits, None])
        reasons[hits[np.mean((shapes - middle) ** 2 / variance, 1) > 20]] = OUTLYING
    return reasons


def _faulty(detector: Detector, sums: NDArray) -> NDArray:
    """Pixels far brighter than their neighbours, or dark where those are bright."""
    used = np.flatnonzero(detector.mask != BAD)
    points, levels = detector.scattering[used], sums[used] / detector.correction[used]
    around = levels[np.asarray(KDTree(points).query(points, 9)[1])[:, 1:]]
    # The second brightest and the fourth darkest, so that whole lines of pixels are found.
    low, high = (np.sort(around, 1)[:, rank] * detector.correction[used] for rank in (3, -3))
    faulty = np.zeros(len(detector), bool)
    faulty[used] = (sums[used] > 4 * high + 30) | ((sums[used] == 0) & (low > 30))
    return faulty


def _anisotropy(cells: Cells, frames: sparse.csr_array) -> float:
    """The rms relative departure of the mean pattern from its profile, by two halves' product."""
    counts, shares = cells.gather(frames)[:, : cells.count], cells.baseline[: cells.count]
    first, second = (
        own.sum(0) / own.sum() * shares.sum() / shares - 1 for own in (counts[::2], counts[1::2])
    )
    return float(np.sqrt(max(np.average(first * second, weights=np.sqrt(shares)), 0)))


def survey(photons: Photons, settings: XfelOrient, fewest: int, progress: Progress) -> Survey:
    detector, warnings = photons.detector, []
    if detector.wavelength is None and (settings.diameter or settings.resolution):
        raise InputError("--diameter and --resolution are in angstroms, and need --wavelength.")
    sums, unreadable, failures = _scan(photons, progress)
    set_aside, totals = _screen(sums, unreadable, settings.min_photons), sums.sum(1)
    if len(kept := np.flatnonzero(set_aside == KEPT)) < fewest:
        raise InputError(
            f"{photons.label} has {len(kept)} usable frames of {len(photons):,}, and this analysis "
            f"needs at least {fewest}. Give more frames, or check --min-photons and the mask."
        )
    values = min(float(np.median(totals[kept])), len(detector))
    chosen = evenly(kept, int(np.clip(_SAMPLE_VALUES / values, 16, _SAMPLE)))
    sample = sparse.csr_array(sparse.vstack([frames for _, frames in photons.blocks(chosen)]))
    sample.data = np.nan_to_num(sample.data)
    # No frame counts for more than a typical one.
    mean = np.minimum(1, np.median(totals[chosen]) / totals[chosen]) @ sample
    lost = failures > 0.01 * len(photons)
    hot = _faulty(detector.masked(BAD * lost), mean)
    for found, cause in ((lost, "are often not finite, or flagged"), (hot, "are hot or dead")):
        warnings += [f"{found.sum():,} pixel(s) {cause}, and were masked."] * bool(found.any())
    if (hot & (detector.mask == GOOD)).any() and mean[hot].sum() > 0.01 * mean.sum():
        again = survey(photons.masked(BAD * (lost | hot)), settings, fewest, progress)
        return dataclasses.replace(again, warnings=warnings + again.warnings)
    detector = detector.masked(BAD * (lost | hot))
    profile = radial_profile(detector, detector.mask != BAD, mean / len(chosen))
    if settings.diameter:
        diameter = settings.diameter / (detector.wavelength or 1)
    elif not (diameter := estimate_diameter(detector, detector.mask == GOOD, profile, sample)):
        warnings.append("The frames show no changing speckles, so the particle's size is unknown.")
        diameter = 7 / detector.edge
    found = Survey(
        photons, settings, detector, set_aside, totals, mean, profile, diameter, warnings
    )
    if len(chosen) >= 100 and (uneven := _anisotropy(found.cells(2, 8), sample)) > 0.1:
        warnings.append(
            f"The mean pattern departs from circular symmetry by {uneven:.0%}. Check the beam's "
            "centre, the mask and the background; or else the particles prefer some orientations."
        )
    return found
