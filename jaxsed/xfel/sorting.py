"""Conformations from randomly oriented patterns.

Volumes are added while they predict unseen frames better. Each frame is then a blend of its best
slices through them, and the volumes stand in a space in which distance is chi-square per photon.
That gives a coordinate that neither the frame's orientation nor its fluence moves.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.manifold.states import find_states
from jaxsed.settings.xfel import XfelSort
from jaxsed.xfel import fitting
from jaxsed.xfel.inputs import prepare
from jaxsed.xfel.mixture import OVERSAMPLING, SPECKLES, Mixture
from jaxsed.xfel.results import KEPT, OUTLYING, SortResult
from jaxsed.xfel.screening import robust_spread
from jaxsed.xfel.survey import Survey, survey

_TRAINING_PHOTONS = 5e6
#: Volumes along a continuum, and in all.
_ENOUGH, _MOST = 4, 8
#: A split gets rounds of two sweeps while they help.
_MOST_ROUNDS, _FEW_FRAMES = 4, 800
#: A frame's log-likelihood over the baseline, below which its pose is mostly chance.
_LEAST_EVIDENCE = 20
#: In standard deviations. Nearer than this, about one label in a hundred or more is wrong.
_WELL_APART = 6


def _distinct(mixture: Mixture) -> bool:
    """Whether each volume has frames of its own, which fit it clearly better than any other.

    It must also explain them. Double hits, which share no volume, would gather in a smooth one.
    """
    ordered, best = np.sort(mixture.scores, 0), mixture.weights.argmax(0)
    for volume in range(len(mixture)):
        own = ordered[:, best == volume]
        if own.shape[1] < max(20, 0.015 * mixture.count):
            return False
        if np.median(own[-1] - own[-2]) < 2 + 0.03 * np.median(own[-1]):
            return False
    placed = mixture.placed()
    shares = [
        1 - np.median(placed.misfit[best == v]) / max(np.median(placed.variance[best == v]), 1e-9)
        for v in range(len(mixture))
    ]
    return bool(min(shares) > max(shares) / 2)


def _split_by_brightness(mixture: Mixture) -> bool:
    """Whether volumes of one state hold its dim and its bright frames, as over a background."""
    labels, totals = _groups(mixture)[0][mixture.weights.argmax(0)], mixture.counts.sum(1).clip(1)
    return any(_follows_brightness(own, totals, labels) for own in mixture.weights)


def _with_another_volume(mixture: Mixture, forced: bool) -> Mixture:
    """The better of two fits of a split.

    Poses drawn afresh on the coarse grid let unlike volumes part quickly, but erase a difference
    that only the outer cells show. The parent's poses keep it.
    """
    near = mixture.divided()
    afresh = near.of(list(range(len(near))))
    afresh.anneal(300, 6)
    afresh.refine((False, True))
    near.refine((False, False))
    child = max(afresh, near, key=lambda fit: fit.evidence)
    if forced or _better(child.evidence, mixture.evidence) or _distinct(child):
        # With few frames a small state's volume improves slowly, and a round costs little.
        least_gain = 1.005 if child.count < _FEW_FRAMES else 1.02
        for _ in range(_MOST_ROUNDS):
            before = child.evidence
            child.refine((False, True))
            if child.evidence < least_gain * before:
                break
    return child


def _better(evidence: float, than: float) -> bool:
    return evidence > 1.005 * than + 0.3


def _grow(
    mixture: Mixture, wanted: int | None, progress: Progress
) -> tuple[Mixture, Mixture, list[dict]]:
    """The last fit, of ``wanted`` volumes or more, and the last one that the data support."""

    def record(fit: Mixture, supported: bool) -> dict[str, Any]:
        return {"volumes": len(fit), "log_likelihood": fit.evidence, "supported": supported}

    fits, shown = [record(mixture, True)], mixture
    while wanted != 1 and len(mixture) < _MOST:
        forced = len(mixture) < (wanted or 0)
        if not forced and len(mixture) >= _ENOUGH and len(set(_groups(mixture)[0])) < len(mixture):
            break
        progress(f"Fitting {len(mixture) + 1} volumes")
        child = _with_another_volume(mixture, forced)
        best = max(fit["log_likelihood"] for fit in fits)
        supported = _better(child.evidence, best) and _distinct(child)
        if supported and child.evidence < 1.03 * best:
            supported = not _split_by_brightness(child)
        fits.append(record(child, bool(supported)))
        if not (forced or supported):
            break
        mixture, shown = child, child if supported else shown
    return mixture, shown, fits


def _positions(gaps: NDArray) -> NDArray:
    """[volume, coordinate] by classical scaling of typical squared distances."""
    centring = np.eye(len(gaps[0])) - 1 / len(gaps[0])
    values, vectors = np.linalg.eigh(-centring @ np.median(gaps, 0) @ centring / 2)
    count = int(np.clip(len(values) - 1, 1, 3))
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :count]


def _groups(mixture: Mixture) -> tuple[NDArray, NDArray]:
    """Each volume's state and position. Volumes share a state if frames lie between them."""
    placed = mixture.placed()
    positions, best = _positions(placed.gaps), mixture.weights.argmax(0)
    if len(mixture) == 1:
        return np.zeros(1, int), positions
    # The valley between two states would be this deep, were their spread twice the shot noise.
    gaps = np.median(placed.gaps, 0)[np.triu_indices(len(mixture), 1)]
    depth = 4 * np.exp(-gaps.max() * np.median(mixture.counts.sum(1)) / 32)
    found = find_states(
        placed.blend @ positions, varies=True, valley=float(np.clip(depth, 0.1, 0.8))
    )
    votes = [
        np.bincount(found.labels[best == v], minlength=1).argmax() for v in range(len(mixture))
    ]
    return np.unique(votes, return_inverse=True)[1], positions


def _separation(coordinates: NDArray, labels: NDArray) -> float | None:
    """Of the two closest states, in robust standard deviations along the line between them."""
    states = [coordinates[labels == label] for label in np.unique(labels)]
    found = []
    for place, first in enumerate(states):
        for second in states[:place]:
            line = np.median(first, 0) - np.median(second, 0)
            spreads = [robust_spread(each @ line)[1] for each in (first, second)]
            found.append(float(line @ line / max(np.sqrt(np.mean(np.square(spreads))), 1e-30)))
    return min(found, default=None)


def _follows_brightness(coordinate: NDArray, totals: NDArray, labels: NDArray) -> bool:
    """Within a state whose photons vary by more than a change of shape would explain."""
    for own in (labels == label for label in np.flatnonzero(np.bincount(labels) >= 50)):
        (spread, both), (_, varied) = np.cov(coordinate[own], np.log(totals[own]))
        if varied > 0.15**2 and spread > 1e-9 and both**2 > spread * varied / 4:
            return True
    return False


def _by_likelihood(data: Survey, progress: Progress) -> SortResult:
    wanted, random = data.settings.states, np.random.default_rng(data.settings.seed)
    cells = data.cells(OVERSAMPLING, SPECKLES)
    trained, counts = fitting.training_frames(data, data.kept, cells, _TRAINING_PHOTONS)
    progress(f"Fitting one volume to {len(trained):,} frames")
    mixture, shown, fits = _grow(fitting.fit_one(counts, cells, random), wanted, progress)
    groups, positions = _groups(mixture)
    pieces = (groups if shown is mixture else _groups(shown)[0]).max() + 1
    kind = "one" if len(shown) == 1 else "discrete" if pieces == len(shown) else "continuum"
    set_aside, priors = data.set_aside.copy(), np.log(mixture.weights.mean(1) + 1e-9)
    coordinates = np.full((len(set_aside), positions.shape[1]), np.nan, np.float32)
    volumes, explained = np.zeros(len(set_aside), int), None
    for frames, placed, outlying in fitting.place_all(data, mixture, trained, data.kept, progress):
        explained = fitting.explained(placed) if explained is None else explained
        coordinates[frames] = placed.blend @ positions
        volumes[frames] = np.argmax(placed.scores + priors[:, None], 0)
        set_aside[frames[outlying]] = OUTLYING
    kept, warnings, failures = set_aside == KEPT, [], []
    coordinates[~kept] = np.nan
    coordinates -= coordinates[kept].mean(0)
    labels = groups[volumes[kept]]
    if wanted and wanted != groups.max() + 1:
        labels = volumes[kept]
        if wanted != len(mixture):
            labels = find_states(coordinates[kept], states=wanted).labels
    if wanted and wanted > 1 and (kind != "discrete" or wanted != pieces):
        seen = {"one": "one state", "continuum": "a continuum"}.get(kind, f"{pieces} states")
        mismatch = f"{wanted} states were asked for, and the data show {seen}."
        if kind != "continuum" and wanted > pieces:
            failures.append(
                f"{mismatch} The labels beyond that mean nothing. Leave out --states, or give "
                "more or brighter frames."
            )
        else:
            warnings.append(mismatch)
    if kind != "one" and _follows_brightness(coordinates[kept, 0], data.totals[kept], labels):
        warnings.append(
            "The coordinate follows the frames' brightness, as it would over a background that is "
            "not allowed for. Give --background, or leave the blank frames in."
        )
    if (explained or 0) < fitting.LEAST_EXPLAINED:
        failures.append(
            f"The volumes explain only {explained:.0%} of the speckles' variance, so the labels "
            "mean little. Check the geometry, give more or brighter frames, or for a sample of "
            "unlike particles use --method diffusion."
        )
    elif kind == "one" and wanted != 1 and mixture.evidence < _LEAST_EVIDENCE:
        failures.append(
            "The frames are too dim, or too few, to be oriented, so other states could not have "
            "been found. Give more or brighter frames."
        )
    found = {"heterogeneity": kind, "fits": fits, "explained": explained, "eigenvalues": []}
    return sort_result(
        data.fields(set_aside, failures, warnings) | found, labels, coordinates, wanted
    )


def sort_result(
    fields: dict[str, Any], labels: NDArray, coordinates: NDArray, states: int | None
) -> SortResult:
    """``labels`` are those of the kept frames. They are renumbered along the first coordinate."""
    kept = fields["set_aside"] == KEPT
    labels = np.unique(labels, return_inverse=True)[1]
    centres = np.bincount(labels, coordinates[kept, 0]) / np.bincount(labels)
    every = np.full(len(kept), -1, np.int32)
    every[kept] = np.argsort(np.argsort(centres))[labels]
    separation = _separation(coordinates[kept], labels)
    if fields["heterogeneity"] == "discrete" and separation and separation < _WELL_APART:
        fields["warnings"].append(
            f"Two states are only {separation:.1f} standard deviations apart, so some labels are "
            "wrong. Brighter frames would part them."
        )
    return SortResult(
        **fields,
        method=fields["settings"]["analysis"].get("method", "likelihood"),
        populations=(np.bincount(every[kept], minlength=states or 1) / kept.sum()).tolist(),
        separation=separation,
        labels=every,
        coordinates=coordinates,
    )


def sort_surveyed(data: Survey, progress: Progress) -> SortResult:
    if (method := getattr(data.settings, "method", "likelihood")) == "likelihood":
        return _by_likelihood(data, progress)
    from jaxsed.xfel.embedding import embed

    return sort_result(*embed(data, method, progress), data.settings.states)


@shrinking
def sort(photons: Any, *, progress: Progress = silent, **options: Any) -> SortResult:
    """Label each frame with its state, and give it a conformational coordinate.

    ``photons`` is anything that `read` takes. The options are those of `read`, and the fields of
    `jaxsed.settings.xfel.XfelSort`.
    """
    frames, settings = prepare(photons, XfelSort, options)
    fewest = fitting.FEWEST_FRAMES if settings.method == "likelihood" else 30
    return sort_surveyed(survey(frames, settings, fewest, progress), progress)
