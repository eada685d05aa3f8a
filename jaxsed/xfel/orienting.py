"""Orientations, from two halves of the frames that are fitted apart and then compared.

Neither half ever sees the other's volume, except to be turned onto it. Their agreement is
therefore a test of the fit that needs no ground truth.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed._core.blocking import pad
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.manifold import shells
from jaxsed.settings.xfel import XfelOrient
from jaxsed.xfel import fitting, steps
from jaxsed.xfel.cells import Cells
from jaxsed.xfel.inputs import checked_labels, earlier, prepare
from jaxsed.xfel.mixture import BATCH, OVERSAMPLING, SPECKLES, Mixture
from jaxsed.xfel.results import KEPT, OUTLYING, OrientResult
from jaxsed.xfel.sorting import sort_surveyed
from jaxsed.xfel.survey import Survey, survey

_TRAINING_PHOTONS, _ATTEMPTS = 2e6, 3
#: Halves must correlate at 0.5 out to so many speckles, or most of the way to the last cell.
_LEAST_SPECKLES = 4


class _Comparison(NamedTuple):
    turn: NDArray  # the second half's poses times this are in the frame of the first
    curve: NDArray
    reach: float  # in voxels: where the curve falls below 0.5
    explained: float
    coverage: float


def half_correlation(first: NDArray, second: NDArray, cells: Cells) -> tuple[NDArray, float, float]:
    """Of two `steps.Sums` by shell, where it falls to 0.5, and the share that both fill."""
    radii = shells.voxel_radii(first.shape[:3])
    inside = (radii >= cells.radii[0]) & (radii <= cells.radii[-1])
    halves = [each + each[::-1, ::-1, ::-1] for each in (first, second)]
    # A voxel that only the edge of a cell touches would be all noise.
    filled = inside.copy()
    for each in halves:
        typical = np.nan_to_num(shells.shell_means(each[..., 1], inside))
        filled &= (
            each[..., 1] > 0.1 * typical[np.minimum(np.rint(radii), len(typical) - 1).astype(int)]
        )
    ratios = [each[..., 0] / np.where(filled, each[..., 1], 1) for each in halves]
    curve = shells.shell_correlation(*ratios, where=filled, about_mean=True)
    length = shells.resolution(np.arange(len(curve)), curve, 0.5)
    return curve, 1 / length if length else 0.0, float(filled.sum() / max(inside.sum(), 1))


def _turn(first: Mixture, second: Mixture) -> NDArray:
    """Each of the second's frames, placed in the first's volume, proposes one. The best is kept."""
    own = second.poses[0, : 2 * BATCH]
    proposed = np.swapaxes(own, 1, 2) @ first.place(second.counts[: 2 * BATCH]).poses[0]
    views = pad(own[:BATCH], BATCH, repeat=True)

    def pattern(mixture_volume: object, poses: NDArray) -> NDArray:
        return np.sqrt(np.asarray(steps.shares(mixture_volume, poses, first.band)))

    volume, wanted = first.model(0).volume, pattern(second.model(0).volume, views)
    best = min(
        proposed[:32], key=lambda turn: np.sum((pattern(volume, views @ turn) - wanted) ** 2)
    )
    turns = Rotation.from_matrix(proposed)
    near = (turns * Rotation.from_matrix(best).inv()).magnitude() < 3 / first.cells.radii[-1]
    return turns[near].mean().as_matrix().astype(np.float32)


def _compare(first: Mixture, second: Mixture) -> _Comparison:
    turn = _turn(first, second)
    turned = second.of([0])
    turned.poses = turned.poses @ turn
    curve, reach, coverage = half_correlation(first.sums(0), turned.sums(0), first.cells)
    explained = min(fitting.explained(half.placed()) for half in (first, second))
    return _Comparison(turn, curve, reach, explained, coverage)


def _fault(found: _Comparison, cells: Cells) -> str | None:
    if found.explained < fitting.LEAST_EXPLAINED:
        return f"the fit explains only {found.explained:.0%} of the speckles' variance"
    if found.coverage < 0.7:
        return f"the orientations fill only {found.coverage:.0%} of reciprocal space"
    if found.reach < min(
        cells.radii[0] + (_LEAST_SPECKLES - 1) * OVERSAMPLING, 0.8 * cells.radii[-1]
    ):
        return "two halves of the frames, fitted apart, give different volumes"
    return None


def _fit_halves(
    training: list[NDArray], cells: Cells, random: np.random.Generator, progress: Progress
) -> tuple[list[Mixture], _Comparison]:
    """While the halves disagree, each starts again more slowly, and keeps its better fit."""
    halves = [fitting.fit_one(counts, cells, random) for counts in training]
    found = _compare(*halves)
    for attempt in range(1, _ATTEMPTS):
        gap = abs(halves[0].evidence - halves[1].evidence) / max(abs(halves[0].evidence), 1e-9)
        hopeless = not any(fitting.explained(half.placed()) for half in halves)
        if hopeless or (_fault(found, cells) is None and gap < 0.1):
            break
        progress("The halves disagree: fitting them again")
        again = [fitting.fit_one(counts, cells, random, 2 * attempt) for counts in training]
        halves = [
            max(pair, key=lambda fit: fit.evidence) for pair in zip(halves, again, strict=True)
        ]
        found = _compare(*halves)
    return halves, found


def state_labels(
    data: Survey, labels: Any, progress: Progress
) -> tuple[NDArray, NDArray, list[str], list[str]]:
    """Each frame's label and why it is set aside, and the failures and warnings of the sorting."""
    if labels is None and data.settings.states == 1:
        labels = np.zeros(len(data.set_aside))
    values = (
        vars(sort_surveyed(data, progress))
        if labels is None
        else earlier(labels, "labels", data.photons)
    )
    found, set_aside = checked_labels(values["labels"]), data.set_aside.copy()
    set_aside[(found < 0) & (set_aside == KEPT)] = OUTLYING
    failures = list(values.get("failures", []))
    warnings = [text for text in values.get("warnings", []) if "were asked for" in text]
    warnings = [text for text in warnings if text not in failures]
    if values.get("heterogeneity") == "continuum" and not warnings:
        warnings.append(
            "The sample has a continuum, which is averaged here. --states N divides it."
        )
    return np.where(set_aside == KEPT, found, -1), set_aside, failures, warnings


def populated(labels: NDArray, fewest: int, warnings: list[str]) -> list[int]:
    """The states with enough frames."""
    names, sizes = np.unique(labels[labels >= 0], return_counts=True)
    if not (sizes >= fewest).any():
        raise InputError(f"No state has {fewest} usable frames. Give more, or fewer states.")
    for name, size in zip(names[sizes < fewest], sizes[sizes < fewest], strict=True):
        warnings.append(f"State {name} has only {size} frames, and is left out.")
    return names[sizes >= fewest].tolist()


def populations(labels: NDArray) -> list[float]:
    return (np.bincount(labels[labels >= 0]) / np.sum(labels >= 0)).tolist()


def orient_surveyed(data: Survey, given: Any, progress: Progress) -> OrientResult:
    labels, set_aside, failures, warnings = state_labels(data, given, progress)
    cells, random = data.cells(OVERSAMPLING, SPECKLES), np.random.default_rng(data.settings.seed)
    quaternions, scores = (
        np.full((len(labels), 4), np.nan),
        np.full(len(labels), np.nan, np.float32),
    )
    halves, states, curves = np.full(len(labels), -1, np.int8), [], []
    for label in populated(labels, fitting.FEWEST_FRAMES, warnings):
        progress(f"Orienting state {label}")
        members = [
            np.sort(own)
            for own in np.array_split(random.permutation(np.flatnonzero(labels == label)), 2)
        ]
        training = [fitting.training_frames(data, own, cells, _TRAINING_PHOTONS) for own in members]
        fits, found = _fit_halves([counts for _, counts in training], cells, random, progress)
        for half, turn in enumerate((np.eye(3), found.turn)):
            blocks = fitting.place_all(data, fits[half], training[half][0], members[half], progress)
            for frames, placed, outlying in blocks:
                turned = Rotation.from_matrix(placed.poses[0] @ turn)
                quaternions[frames] = turned.as_quat(canonical=True, scalar_first=True)
                scores[frames], halves[frames] = placed.scores[0], half
                set_aside[frames[outlying]] = OUTLYING
        if fault := _fault(found, cells):
            failures.append(
                f"State {label} could not be oriented: {fault}. Check the geometry and the mask, "
                "or give more or brighter frames."
            )
        length = 1 / (found.reach * cells.voxel) if found.reach else None
        curves.append(found.curve)
        states.append(
            {
                "label": label,
                "frames": int(np.sum((labels == label) & (set_aside == KEPT))),
                "converged": fault is None,
                "resolution": data.detector.angstroms(length),
                "speckles": found.reach / OVERSAMPLING,
                "explained": found.explained,
                "coverage": found.coverage,
            }
        )
    gone = set_aside != KEPT
    labels[gone], halves[gone], quaternions[gone] = -1, -1, np.nan
    return OrientResult(
        **data.fields(set_aside, failures, warnings),
        populations=populations(labels),
        states=states,
        labels=labels,
        quaternions=quaternions,
        halves=halves,
        log_likelihood=scores,
        shell_radii=np.arange(len(curves[0])) * cells.voxel,
        half_correlation=np.array(curves),
    )


@shrinking
def orient(
    photons: Any, *, labels: Any = None, progress: Progress = silent, **options: Any
) -> OrientResult:
    """Each frame's orientation, in the frame of reference of its state.

    ``labels`` is a result of `sort`, its folder, a file or an array. Without it the frames are
    sorted first, unless ``states`` is 1. The other options are those of `read`, and the fields of
    `jaxsed.settings.xfel.XfelOrient`.
    """
    frames, settings = prepare(photons, XfelOrient, options)
    if labels is not None:
        earlier(labels, "labels", frames)  # a mistake should cost no wait
    return orient_surveyed(
        survey(frames, settings, fitting.FEWEST_FRAMES, progress), labels, progress
    )
