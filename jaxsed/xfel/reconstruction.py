"""Intensities and a density for each state."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.io.photons.detector import MERGED_ONLY
from jaxsed.manifold import shells
from jaxsed.settings.xfel import XfelReconstruct
from jaxsed.xfel import fitting, orienting
from jaxsed.xfel.cells import Cells
from jaxsed.xfel.density import phase
from jaxsed.xfel.inputs import checked_labels, checked_quaternions, earlier, prepare
from jaxsed.xfel.merging import Merged, merge
from jaxsed.xfel.results import KEPT, OUTLYING, ReconstructResult
from jaxsed.xfel.survey import Survey, survey

_OVERSAMPLING, _SPECKLES, _FEWEST_FRAMES = 2.7, 20, 20
#: Beyond so many speckles under the beam stop, the data no longer fix the particle's outline.
_MOST_HIDDEN = 2.0


class _Poses(NamedTuple):
    labels: NDArray
    quaternions: NDArray
    halves: NDArray
    set_aside: NDArray
    failures: list[str]
    warnings: list[str]
    #: the states whose orientations failed their check
    failed: list[int]


def _poses(data: Survey, given: dict[str, Any] | None, labels: Any, progress: Progress) -> _Poses:
    if given is None:
        given, labels = vars(orienting.orient_surveyed(data, labels, progress)), None
    quaternions = checked_quaternions(given["quaternions"])
    names = given.get("labels", np.zeros(len(quaternions)))
    if labels is not None:
        names, before = earlier(labels, "labels", data.photons)["labels"], names
        pairs = np.unique(np.column_stack([checked_labels(names), before]), axis=0)
        pairs = pairs[(pairs >= 0).all(1)]
        if "halves" in given and len(pairs) > len(np.unique(pairs[:, 0])):
            raise InputError(
                "The labels join frames that were oriented as different states, each in a frame "
                "of reference of its own. Orient them again with these labels."
            )
    names = checked_labels(names)
    set_aside = np.where(data.set_aside == KEPT, given.get("set_aside", KEPT), data.set_aside)
    set_aside[(set_aside == KEPT) & ((names < 0) | np.isnan(quaternions).any(1))] = OUTLYING
    random = np.random.default_rng(data.settings.seed)
    halves = given.get("halves", random.permutation(len(names)) % 2)
    names, halves = (np.where(set_aside == KEPT, each, -1) for each in (names, halves))
    failed = [state["label"] for state in given.get("states", []) if not state["converged"]]
    failures = given.get("failures", [])
    warnings = [
        text for text in given.get("warnings", []) if text not in failures and "halves" in given
    ]
    return _Poses(
        names,
        quaternions,
        halves.astype(np.int8),
        set_aside.astype(np.int8),
        list(failures),
        warnings,
        failed,
    )


def _fault(merged: Merged, cells: Cells, phased: float) -> str | None:
    """``phased`` is where the transfer function falls to 1/e, in voxels."""
    least = min(cells.radii[0] + 2 * _OVERSAMPLING, 0.8 * cells.radii[-1])
    if merged.reach < least:
        return "the intensities of its two halves disagree. Check the orientations and the geometry"
    if merged.coverage < 0.5:
        return f"its frames fill only {merged.coverage:.0%} of reciprocal space. Give more views"
    if (hidden := cells.radii[0] / _OVERSAMPLING) > _MOST_HIDDEN:
        return f"the beam stop hides {hidden:.1f} speckles, too many to phase. Check the mask"
    if phased < least:
        return (
            "phase retrievals from different starts disagree. Check --diameter, or give more frames"
        )
    return None


def _state(
    data: Survey, cells: Cells, poses: _Poses, label: int, starts: int, progress: Progress
) -> tuple[dict[str, Any], tuple[NDArray, ...], str | None]:
    frames = np.flatnonzero(poses.labels == label)
    progress(f"Merging the {len(frames):,} frames of state {label}")
    matrices = Rotation.from_quat(poses.quaternions[frames], scalar_first=True).as_matrix()
    merged = merge(data, cells, frames, matrices.astype(np.float32), poses.halves[frames])
    progress(f"Phasing state {label}")
    steps = np.arange(len(merged.curve))
    usable = 1 / (shells.resolution(steps, merged.curve, 0.143) or math.inf)
    reach = min(max(usable, cells.radii[0] + _OVERSAMPLING), cells.radii[-1])
    density = phase(merged.intensity, reach, _OVERSAMPLING, starts, data.settings.seed)
    phased = 1 / (shells.resolution(steps, density.prtf, 1 / math.e) or math.inf)
    fault = _fault(merged, cells, phased)

    def angstroms(voxels: float) -> float | None:
        return data.detector.angstroms(1 / (voxels * cells.voxel)) if voxels else None

    summary = {
        "label": label,
        "frames": len(frames),
        "converged": fault is None and label not in poses.failed,
        "resolution": angstroms(min(merged.reach, phased)),
        "half_resolution": angstroms(merged.reach),
        "prtf_resolution": angstroms(phased),
        "phasing_error": density.error,
        "coverage": merged.coverage,
    }
    return summary, (merged.intensity, merged.curve, density.values, density.prtf), fault


@shrinking
def reconstruct(
    photons: Any,
    *,
    orientations: Any = None,
    labels: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> ReconstructResult:
    """Merge each state's frames into 3-D intensities, and phase those to a density.

    ``orientations`` is a result of `orient` or `simulate`, its folder, or a file or array of
    quaternions. Without it the frames are oriented first. ``labels`` is as for `orient`. The other
    options are those of `read`, and the fields of `jaxsed.settings.xfel.XfelReconstruct`.
    """
    frames, settings = prepare(photons, XfelReconstruct, options)
    if (wavelength := frames.detector.wavelength) is None:
        raise InputError(
            f"Neither {frames.label} nor its detector records the wavelength, which sets the "
            "scale of the map. Give --wavelength in angstroms."
        )
    given = None if orientations is None else earlier(orientations, "quaternions", frames)
    if given is not None and settings.states:
        raise InputError(
            "With --orientations, the states are given by them or by --labels, not by --states."
        )
    if labels is not None:
        earlier(labels, "labels", frames)  # a mistake should cost no wait
    data = survey(frames, settings, _FEWEST_FRAMES if given else fitting.FEWEST_FRAMES, progress)
    cells = data.cells(_OVERSAMPLING, _SPECKLES, MERGED_ONLY)
    poses, states, arrays = _poses(data, given, labels, progress), [], []
    for label in orienting.populated(poses.labels, _FEWEST_FRAMES, poses.warnings):
        summary, own, fault = _state(data, cells, poses, label, settings.starts, progress)
        poses.failures.extend([f"State {label} has no reliable map: {fault}."] if fault else [])
        states.append(summary)
        arrays.append(own)
    intensities, curves, densities, transfer = map(np.array, zip(*arrays, strict=True))
    return ReconstructResult(
        **data.fields(poses.set_aside, poses.failures, poses.warnings),
        populations=orienting.populations(poses.labels),
        states=states,
        labels=poses.labels,
        quaternions=poses.quaternions,
        halves=poses.halves,
        shell_radii=np.arange(curves.shape[1]) * cells.voxel,
        half_correlation=curves,
        intensity_voxel=cells.voxel / wavelength,
        density_voxel=wavelength / (2 * cells.side() * cells.voxel),
        intensities=intensities,
        densities=densities,
        prtf=transfer,
    )
