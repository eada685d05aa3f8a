"""From coordinates to states: one, several that a valley separates, or a continuum."""

import warnings
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_STATES = 8
#: Two states are apart if the density between them falls to this share of the lower peak, as it
#: does for equal Gaussians 3.3 standard deviations apart.
_VALLEY = 0.5
_SAMPLE = 10_000


class States(NamedTuple):
    kind: str  # "one", "discrete" or "continuum"
    labels: NDArray  # int32, numbered along the first coordinate
    populations: NDArray
    #: of the two closest states, in standard deviations; None for one state
    separation: float | None


def _mixture(points: NDArray, count: int, seed: int, shape: str = "tied") -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(count, covariance_type=shape, n_init=2, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(points)


def _line(first: NDArray, second: NDArray) -> tuple[NDArray, float]:
    """Fisher's direction between two groups, in units of their spread, and their distance."""
    gap = second.mean(0) - first.mean(0)
    spread = sum(np.atleast_2d(np.cov(each.T, bias=True)) for each in (first, second)) / 2
    direction = np.linalg.solve(spread + 1e-9 * np.eye(len(gap)), gap)
    distance = float(np.sqrt(gap @ direction))
    return direction / max(distance, 1e-30), distance


def _counts(first: NDArray, second: NDArray) -> tuple[NDArray, float]:
    """Counts in windows on the way from one group to the other, and a window's width."""
    direction, distance = _line(first, second)
    along = np.sort(np.concatenate([first, second]) @ direction)
    stops = first.mean(0) @ direction + np.linspace(0, distance, 21)
    width = max(0.3, distance / 20)
    return np.searchsorted(along, stops + width) - np.searchsorted(along, stops - width), width


def _dips(counts: NDArray, valley: float) -> bool:
    """Whether they fall between two peaks by more than chance would."""
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool(np.any((counts < valley * peaks) & (peaks - counts > 3 * np.sqrt(peaks + counts))))


def _modes(points: NDArray, model: Any, valley: float) -> NDArray:
    """For each component of a mixture, the group of components that no valley separates.

    Components join across their highest passes first, and a pass is judged against the peaks of
    whole groups. A few stragglers between two states therefore join one, and do not link them.
    """
    labels = model.predict(points)
    sizes = np.bincount(labels, minlength=model.n_components)
    large = np.flatnonzero(sizes >= min(sizes.max(), max(10, 0.005 * len(points))))
    gaps = np.linalg.norm(model.means_[:, None] - model.means_[large], axis=-1)
    group = large[gaps.argmin(1)]
    ways = [(p, *_counts(*(points[labels == k] for k in p))) for p in combinations(large, 2)]
    heights = np.zeros(len(group))
    for pair, counts, width in ways:
        np.maximum.at(heights, list(pair), counts[[0, -1]] / width)
    for pair, counts, width in sorted(ways, key=lambda way: -way[1].min() / way[2]):
        one, other = (group == group[k] for k in pair)
        ends = [width * heights[members].max() for members in (one, other)]
        if not _dips(np.concatenate([ends[:1], counts, ends[1:]]), valley):
            group[other] = group[pair[0]]
    return group


def find_states(
    coordinates: NDArray,
    *,
    states: int | None = None,
    varies: bool | None = None,
    valley: float = _VALLEY,
    seed: int = 0,
) -> States:
    """Label snapshots by their coordinates, [snapshot] or [snapshot, coordinate].

    Noise alone spreads coordinates too, so the caller's own test says whether the sample
    ``varies``. Without one, it does if a single Gaussian is not the best mixture. A continuum has
    one label, unless a number of ``states`` is asked for: that many are then returned, and
    ``kind`` still says what the data show. Between states, the density falls to a ``valley`` of
    that share of the lower peak.
    """
    points = np.asarray(coordinates, float).reshape(len(coordinates), -1)
    points = (points - points.mean(0)) / max(points.std(0).max(), 1e-300)
    sample = points[np.random.default_rng(seed).permutation(len(points))[:_SAMPLE]]
    labels, kind = np.zeros(len(points), int), "continuum" if varies else "one"
    if varies is not False and len(sample) >= 20:
        counts = range(1, min(MOST_STATES, len(sample) // 10) + 1)
        best = min((_mixture(sample, n, seed) for n in counts), key=lambda fit: fit.bic(sample))
        labels = _modes(sample, best, valley)[best.predict(points)]
        if len(np.unique(labels)) > 1:
            kind = "discrete"
        elif best.n_components > 1:
            kind = "continuum"
    if states is not None and len(np.unique(labels)) != states:
        labels = _mixture(sample, states, seed).predict(points)
    names, labels = np.unique(labels, return_inverse=True)
    centres = np.bincount(labels, points[:, 0]) / np.bincount(labels)
    labels = np.argsort(np.argsort(centres))[labels].astype(np.int32)
    pairs = combinations((points[labels == label] for label in range(len(names))), 2)
    separation = min((_line(*pair)[1] for pair in pairs), default=None)
    populations = np.bincount(labels, minlength=states or 1) / len(labels)
    return States(kind, labels, populations, separation)
