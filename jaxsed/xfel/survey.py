"""What every analysis starts from: the frames and pixels to use, the background and the size."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.io.photons import Detector, Photons
from jaxsed.io.photons.detector import BAD, GOOD
from jaxsed.io.result import provenance
from jaxsed.settings.xfel import XfelOrient
from jaxsed.xfel import screening
from jaxsed.xfel.cells import Cells, Profile, make_cells, radial_profile
from jaxsed.xfel.results import BLANK, KEPT, OUTLYING, UNREADABLE
from jaxsed.xfel.speckles import estimate_diameter
from jaxsed.xfel.symmetry import asymmetry

_SAMPLE, _SAMPLE_VALUES = 2048, 3 * 10**7


def evenly(indices: NDArray, most: int) -> NDArray:
    """Up to ``most`` of them, spread over the run but in step with no period of it."""
    if len(indices) <= most:
        return indices
    edges = np.arange(most + 1) * len(indices) // most
    return indices[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


@dataclasses.dataclass(frozen=True)
class Survey:
    photons: Photons
    settings: XfelOrient
    detector: Detector  # with the pixels that were found to be bad
    set_aside: NDArray  # why, for each frame
    totals: NDArray  # photons on good pixels
    mean: NDArray  # pattern. Both are less the background.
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
                pixels = frames.indices[lost]
                filled = level * self.mean[pixels] + self.profile.background[pixels]
                frames.data[lost] = np.rint(filled).clip(0)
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
            "background_per_frame": float(self.profile.background[good].sum()),
            "photons_per_shannon_pixel": detector.per_shannon_pixel(mean, self.diameter),
            "wavelength": detector.wavelength,
            "edge_resolution": detector.angstroms(1 / detector.edge),
            "diameter": detector.angstroms(self.diameter),
            "shannon_degrees": float(np.degrees(1 / (detector.edge * self.diameter))),
            "set_aside": set_aside,
            "photons": self.totals,
        }


def _sample(photons: Photons, frames: NDArray, totals: NDArray) -> tuple[sparse.csr_array, NDArray]:
    """Some of the frames, and their mean, in which none counts for more than a typical one."""
    values = np.clip(np.median(totals[frames]), 1, photons.shape[1])
    chosen = evenly(frames, int(np.clip(_SAMPLE_VALUES / values, 16, _SAMPLE)))
    sample = sparse.csr_array(sparse.vstack([own for _, own in photons.blocks(chosen)]))
    sample.data = np.nan_to_num(sample.data)
    weights = np.minimum(1, np.median(totals[chosen]) / totals[chosen])
    return sample, weights @ sample / weights.mean()


def _background(photons: Photons, scan: screening.Scan) -> tuple[NDArray, float]:
    """Each pixel's mean photons without a particle, and the count below which a frame has none.

    Unless they are given, they are those of a peak of dim frames in which no speckles change.
    """
    detector, totals = photons.detector, scan.sums.sum(1)
    if photons.background is not None:
        return photons.background, 0.0
    frames, end = screening.dim_peak(scan)
    if len(frames) and totals[frames].mean() > 0.005 * np.median(totals[totals >= end]):
        sample, sums = _sample(photons, frames, totals)
        mean, good = sums / (len(sample.indptr) - 1), detector.mask == GOOD
        if not estimate_diameter(detector, good, radial_profile(detector, good, mean), sample):
            return mean, end
    return np.zeros(len(detector)), 0.0


def survey(photons: Photons, settings: XfelOrient, fewest: int, progress: Progress) -> Survey:
    detector, warnings = photons.detector, []
    if detector.wavelength is None and (settings.diameter or settings.resolution):
        raise InputError("--diameter and --resolution are in angstroms, and need --wavelength.")
    scan = screening.scan(photons, progress)
    background, blank = _background(photons, scan)
    set_aside, totals = screening.screen(scan, background, settings.min_photons, blank)
    if len(kept := np.flatnonzero(set_aside == KEPT)) < fewest:
        raise InputError(
            f"{photons.label} has {len(kept)} usable frames of {len(photons):,}, and this analysis "
            f"needs at least {fewest}. Give more frames, or check --min-photons and the mask."
        )
    sample, sums = _sample(photons, kept, totals)
    lost, sampled = scan.failures > 0.01 * len(photons), (len(sample.indptr) - 1)
    hot = screening.faulty_pixels(detector.masked(BAD * lost), sums)
    for found, cause in ((lost, "are often not finite, or flagged"), (hot, "are hot or dead")):
        warnings += [f"{found.sum():,} pixel(s) {cause}, and were masked."] * bool(found.any())
    if (hot & (detector.mask == GOOD)).any() and sums[hot].sum() > 0.01 * sums.sum():
        again = survey(photons.masked(BAD * (lost | hot)), settings, fewest, progress)
        return dataclasses.replace(again, warnings=warnings + again.warnings)
    detector = detector.masked(BAD * (lost | hot))
    mean = sums / sampled - background
    profile = radial_profile(detector, detector.mask != BAD, mean, background)
    if settings.diameter:
        diameter = settings.diameter / (detector.wavelength or 1)
    elif not (diameter := estimate_diameter(detector, detector.mask == GOOD, profile, sample)):
        warnings.append("The frames show no changing speckles, so the particle's size is unknown.")
        diameter = 7 / detector.edge
    found = Survey(
        photons, settings, detector, set_aside, totals, mean, profile, diameter, warnings
    )
    if sampled >= 100:
        warnings += asymmetry(found.cells(2, 8), sample, detector)
    return found
