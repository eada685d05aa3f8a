"""From each image's normal equations to coordinates and states, allowing for its own noise.

An image with coordinates z has sums that are normal, with mean G z and covariance G.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from jaxsed.manifold.states import find_states

#: A component is real if it spreads the images of the other half by this much more than noise
#: does, in units of the noise's variance, and if the halves' components correlate this well.
_WEAKEST, _AGREEMENT = 0.25, 0.3
#: It must also reach these shares of the consensus map's signal and of the first component.
_OF_SIGNAL, _OF_FIRST = 1e-3, 0.02
#: Two states that noise blurs together are this many times their own spread apart. An even
#: continuum that is cut in two gives 3.5.
_DISTINCT = 5.5
_SAMPLE = 20_000


class HalfScores(NamedTuple):
    rows: NDArray
    grams: NDArray
    sums: NDArray
    drifts: NDArray  # this and the next are as in `kernels.slices.Scores`
    errors: NDArray
    moves: NDArray  # of the fitted placement from the table's
    poses: NDArray


class Evidence(NamedTuple):
    coordinates: NDArray  # [image, component], the strongest first
    #: [image, component, component]; None if the method has no model of the noise
    grams: NDArray | None
    strengths: NDArray  # each component's variance over that of the noise
    agreement: NDArray  # its correlation between the halves
    real: int  # how many components are more than noise
    failures: tuple[str, ...] = ()


class Assignment(NamedTuple):
    kind: str
    labels: NDArray
    populations: NDArray
    probabilities: NDArray | None  # of each image's label
    separation: float | None


def _times(matrices: NDArray, vectors: NDArray) -> NDArray:
    return np.einsum("...ab,...b->...a", matrices, vectors)


def _focused(scores: HalfScores, count: int) -> HalfScores:
    """The first components alone, with the others, of unit variance, integrated out."""
    grams, sums = scores.grams, scores.sums
    if count == sums.shape[1]:
        return scores
    others = grams[:, count:, count:] + np.eye(sums.shape[1] - count)
    shared = np.swapaxes(np.linalg.solve(others, grams[:, count:, :count]), 1, 2)
    kept = grams[:, :count, :count] - shared @ grams[:, count:, :count]
    sums = sums[:, :count] - _times(shared, sums[:, count:])
    return scores._replace(grams=kept, sums=sums, drifts=scores.drifts[..., :count])


def _principal(scores: HalfScores) -> tuple[HalfScores, NDArray, NDArray]:
    """Centred scores, and the variances and axes of the coordinates behind them, by moments."""
    rows, grams, sums = scores[:3]
    count = sums.shape[1]
    typical = grams.mean(0) + 1e-9 * np.eye(count)
    sums = sums - grams @ np.linalg.solve(typical, sums.mean(0))
    whiten = np.linalg.inv(np.linalg.cholesky(typical)).T
    unit, spread = (whiten.T @ grams @ whiten).reshape(len(rows), -1), sums @ whiten
    products = (unit.T @ unit).reshape([count] * 4).transpose(0, 2, 1, 3).reshape(count**2, -1)
    excess = (spread.T @ spread).ravel() - unit.sum(0)
    variances, axes = np.linalg.eigh(np.linalg.lstsq(products, excess)[0].reshape(count, -1))
    return scores._replace(sums=sums), variances[::-1], whiten @ axes[:, ::-1]


def _with_moves(scores: HalfScores, axes: NDArray) -> tuple[NDArray, NDArray]:
    """What the placements add to the normal equations, for ``axes`` of unit variance.

    Part of any change looks like one of contrast, pose or shift. Where the table's poses are
    better than the consensus can make them, the moves away from them give that part back. Their
    dependence on the coordinates is regressed on the residuals' estimate, whose noise is not
    theirs, so poses that are wrong, or were refined against a consensus, add nothing.
    """
    count, width = len(scores.rows), axes.shape[1]
    unknown = np.linalg.inv(axes.T @ scores.grams @ axes + np.eye(width))
    place, moves = _times(unknown, scores.sums @ axes), scores.moves - scores.moves.mean(0)
    # The components leave out any change of the whole map's contrast, angles or position.
    whole = np.zeros((count, 6, 7))
    whole[:, :4, :4], whole[:, 4:, 4:] = np.eye(4), scores.poses[:, :2]
    drifts = scores.drifts @ axes
    terms = [_times(drifts, place)[..., None], *(whole * z[:, None, None] for z in place.T)]
    design, spread = np.concatenate(terms, axis=-1), moves.std(0) + 1e-9
    scaled = (design / spread[:, None]).reshape(6 * count, -1)
    fit = np.linalg.lstsq(scaled.T @ scaled, scaled.T @ (moves / spread).ravel())[0]
    slopes = fit[0] * drifts + whole @ fit[1:].reshape(width, 7).T
    expected = np.einsum("naa->a", scores.errors) + np.sum(slopes @ unknown * slopes, (0, 2))
    excess = np.mean((moves - design @ fit) ** 2, axis=0) - expected / count
    pulls = np.swapaxes(
        np.linalg.solve(scores.errors + np.diag(np.maximum(excess, 0)), slopes), 1, 2
    )
    return pulls @ slopes, _times(pulls, moves)


def combine(halves: list[HalfScores], overlaps: NDArray, count: int, signal: float) -> Evidence:
    """Put both halves on the same axes. ``overlaps[a, b]`` is between their sets of components."""
    scores, variances, axes = zip(*(_principal(_focused(h, count)) for h in halves), strict=True)
    strengths, total = np.minimum(*variances), sum(len(each.rows) for each in scores)
    between = [[axes[a].T @ overlaps[a, b] @ axes[b] for b in (0, 1)] for a in (0, 1)]
    norms = [np.sqrt(np.diag(between[a][a])) + 1e-30 for a in (0, 1)]
    cosines = between[0][1] / np.outer(*norms)
    chance = 4 * np.sqrt(2 * count / min(len(each.rows) for each in scores))
    floor = max(_WEAKEST, chance, _OF_SIGNAL * signal, _OF_FIRST * strengths[0])
    real = int(np.sum(strengths > floor))
    while real and np.linalg.norm(cosines[real - 1, :real]) < _AGREEMENT:
        real -= 1
    turn = np.diag(np.where(np.diag(cosines) < 0, -1.0, 1.0))
    if real:
        sizes = [np.sqrt(each[:real]) for each in variances]
        left, _, right = np.linalg.svd(cosines[:real, :real] * np.outer(*sizes))
        turn[:real, :real] = (left @ right).T
        # Both halves spread alike, however well the components of either were learnt.
        turn[:real, :real] *= sizes[1][:, None] / sizes[0]
    grams, sums = np.empty((total, count, count)), np.empty((total, count))
    for own, basis in zip(scores, (axes[0], axes[1] @ turn), strict=True):
        grams[own.rows], sums[own.rows] = basis.T @ own.grams @ basis, own.sums @ basis
        if real:
            size = np.sqrt(variances[0][:real])
            more, pull = _with_moves(own, basis[:, :real] * size)
            grams[own.rows, :real, :real] += more / np.outer(size, size)
            sums[own.rows, :real] += pull / size
    # The other components stand for nothing, and fitting them too would only add noise.
    kept = np.maximum(np.eye(count), np.outer(*[np.arange(count) < real] * 2))
    grams = grams * kept + 0.02 * np.eye(count)
    coordinates = np.linalg.solve(grams, sums[..., None])[..., 0]
    agreement = np.abs(np.diag(cosines @ turn)) / np.linalg.norm(turn, axis=0)
    return Evidence(coordinates, grams, strengths, agreement, real)


class _Mixture(NamedTuple):
    centres: NDArray
    shares: NDArray
    spread: NDArray  # the covariance within a state, beyond the noise
    likelihood: float

    def posterior(self, points: NDArray, noise: NDArray) -> tuple[NDArray, float, NDArray, NDArray]:
        """Also the log-likelihood, and the precisions and pulls that the M step needs."""
        precision, gaps = np.linalg.inv(noise + self.spread), points[:, None] - self.centres
        pulls = gaps @ precision
        logs = np.log(self.shares) - np.sum(gaps * pulls, axis=-1) / 2
        total = np.asarray(logsumexp(logs, axis=1, keepdims=True))
        likelihood = float(total.sum() + np.linalg.slogdet(precision)[1].sum() / 2)
        return np.exp(logs - total), likelihood, precision, pulls


def _deconvolve(points: NDArray, noise: NDArray, labels: NDArray) -> _Mixture:
    """Gaussian states under known noise, by EM with scoring steps for their shared spread."""
    names, width = np.unique(labels), points.shape[1]
    centres = np.array([points[labels == name].mean(0) for name in names])
    shares = np.array([np.mean(labels == name) for name in names])
    model = _Mixture(centres, shares, np.zeros((width, width)), -np.inf)
    for _ in range(100):
        weights, likelihood, precision, pulls = model.posterior(points, noise)
        if abs(likelihood - model.likelihood) < 0.01:
            break
        firmness = np.tensordot(weights, precision, (0, 0)) + 1e-9 * np.eye(width)
        pulled = pulls * weights[..., None]
        centres = model.centres + np.linalg.solve(firmness, pulled.sum(0)[..., None])[..., 0]
        slope = np.tensordot(pulled, pulls, ((0, 1), (0, 1))) - precision.sum(0)
        flat = precision.reshape(len(points), -1)
        curve = (flat.T @ flat).reshape([width] * 4).transpose(0, 2, 1, 3).reshape(width**2, -1)
        step = np.linalg.lstsq(curve, slope.ravel())[0].reshape(width, width)
        values, vectors = np.linalg.eigh(model.spread + step)
        spread = vectors * np.maximum(values, 0) @ vectors.T
        model = _Mixture(centres, np.maximum(weights.mean(0), 1e-9), spread, likelihood)
    return model


def _blurred_pair(points: NDArray, noise: NDArray) -> _Mixture | None:
    """Two states, if they explain a spread without a valley better than a continuum does."""
    one = _deconvolve(points, noise, np.zeros(len(points), int))
    two = _deconvolve(points, noise, points[:, 0] > 0)
    gap = two.centres[-1] - two.centres[0]
    distinct = (gap @ gap) ** 2 > _DISTINCT**2 * (gap @ two.spread @ gap)
    better = two.likelihood - one.likelihood > (points.shape[1] + 2) * np.log(len(points))
    return two if distinct and better and two.shares.min() > 0.02 else None


def assign(evidence: Evidence, states: int | None, seed: int) -> Assignment:
    width = max(evidence.real, 1)
    points = evidence.coordinates[:, :width]
    varies = evidence.real > 0
    kind, labels, populations, separation = find_states(
        points, states=states, varies=varies, seed=seed
    )
    if evidence.grams is None or kind == "one":
        return Assignment(kind, labels, populations, None, separation)
    noise = np.linalg.inv(evidence.grams[:, :width, :width])
    few = np.random.default_rng(seed).permutation(len(points))[:_SAMPLE]
    model = _blurred_pair(points[few], noise[few]) if kind == "continuum" else None
    kind = kind if model is None else "discrete"
    if model is None or states not in (None, 2):
        if kind == "continuum" or len(np.unique(labels[few])) < max(len(populations), 2):
            return Assignment(kind, labels, populations, None, separation)
        model = _deconvolve(points[few], noise[few], labels[few])
    weights = model.posterior(points, noise)[0][:, np.argsort(model.centres[:, 0])]
    gaps = (model.centres[:, None] - model.centres)[np.triu_indices(len(model.centres), 1)]
    precision = np.linalg.inv(np.median(noise, axis=0) + model.spread)
    separation = float(np.sqrt(np.sum(gaps @ precision * gaps, axis=1).min()))
    labels = weights.argmax(1).astype(np.int32)
    return Assignment(kind, labels, weights.mean(0), weights.max(1), separation)
