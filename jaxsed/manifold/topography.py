"""Fitting a generative topographic mapping by expectation and maximisation."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from jaxsed._core.blocking import bucket, on_cpu, pad
from jaxsed._core.progress import Progress
from jaxsed._core.shrinking import shrunk
from jaxsed.io import checkpoints
from jaxsed.solvers import gtm

_TRIAL_STEPS, _MOST_STEPS, _MOST_LARGE_STEPS = 8, 150, 15
#: Gains of log-likelihood per snapshot and step: where to stop, and what is a failure to.
_SETTLED, _UNSETTLED = 3e-4, 0.03


class Mixture(NamedTuple):
    centers: jax.Array  # [node, feature]; log-rates, for counts
    variance: jax.Array | None  # None for counts


class Fit(NamedTuple):
    mixture: Mixture
    weights: jax.Array
    history: list[float]  # log-likelihood per snapshot, before each step

    @property
    def converged(self) -> bool:
        return self.history[-1] - self.history[-2] < _UNSETTLED


class _Kept(NamedTuple):
    """A `Fit` as a checkpoint holds it."""

    history: NDArray
    weights: NDArray
    centers: NDArray
    variance: NDArray | None = None

    @classmethod
    def of(cls, fit: Fit) -> "_Kept":
        return cls(np.array(fit.history), *jax.device_get((fit.weights, *fit.mixture)))

    def fit(self) -> Fit:
        weights, *mixture = jax.device_put(jax.tree.map(np.asarray, self[1:]))
        return Fit(Mixture(*mixture), weights, self.history.tolist())


def _scores(block: jax.Array, mixture: Mixture) -> jax.Array:
    centers = mixture.centers.astype(block.dtype)
    if mixture.variance is None:
        return gtm.poisson_scores(block, centers)
    return gtm.gaussian_scores(block, centers, mixture.variance.astype(block.dtype))


@jax.jit
def _tally(total: gtm.Tallies, block: jax.Array, count: int, mixture: Mixture) -> gtm.Tallies:
    counted = (jnp.arange(len(block)) < count).astype(block.dtype)
    return jax.tree.map(jnp.add, total, gtm.tally(block, _scores(block, mixture), counted))


@jax.jit
def _locate(block: jax.Array, mixture: Mixture, nodes: jax.Array) -> tuple[jax.Array, jax.Array]:
    chances = gtm.responsibilities(_scores(block, mixture))[0]
    return jnp.matmul(chances, nodes.astype(block.dtype), precision="highest"), chances.argmax(1)


def _blocks(points: NDArray, nodes: int) -> Iterator[tuple[NDArray, int]]:
    budget = shrunk(2 ** (19 if on_cpu() else 27)) // max(nodes, points.shape[1])
    size = bucket(min(max(budget, 256), len(points)), 64)
    for at in range(0, len(points), size):
        block = points[at : at + size]
        yield block if len(block) == size else pad(block, size), len(block)


def locate(points: NDArray, mixture: Mixture, nodes: NDArray) -> tuple[NDArray, NDArray]:
    """Each point's posterior mean of the nodes, and its likeliest node."""
    own = jnp.asarray(nodes - (middle := nodes.mean(0)))
    parts = [_locate(block, mixture, own) for block, _ in _blocks(points, len(nodes))]
    means, modes = (np.concatenate(each)[: len(points)] for each in zip(*parts, strict=True))
    return means + middle, modes.astype(np.int32)


class Trainer:
    """The steps for one set of points, which are centred unless they are counts."""

    def __init__(self, points: NDArray, basis: NDArray, counts: bool) -> None:
        self.points, self.basis, self.counts = points, jnp.asarray(basis), counts
        self.squares = np.einsum("nd,nd->n", points, points).astype(float)
        totals = points.sum(0, dtype=float)
        self.log_means = jnp.log(np.maximum(totals, 0.5) / len(points))

    def _update(self, tallies: gtm.Tallies, last: Fit | None, squares: float) -> Fit:
        history = [] if last is None else last.history
        if self.counts:
            zero = np.zeros((self.basis.shape[1], self.points.shape[1]))
            weights = jnp.asarray(zero) if last is None else last.weights
            for _ in range(1 if last else 4):
                weights = gtm.poisson_update(self.basis, tallies, weights, self.log_means)
            return Fit(Mixture(self.log_means + self.basis @ weights, None), weights, history)
        # The weights' prior is as wide as the data.
        noise = np.asarray(last.mixture.variance) if last else np.inf
        ridge = min(noise * self.points.size / self.squares.sum(), 1.0)
        weights, variance = gtm.gaussian_update(self.basis, tallies, squares, float(ridge))
        return Fit(Mixture(self.basis @ weights, variance), weights, history)

    def start(self, rows: NDArray, places: NDArray, nodes: NDArray) -> Fit:
        """As if each of these points belonged to the node nearest its place."""
        owners = KDTree(nodes).query(places)[1]
        np.add.at(sums := np.zeros((len(nodes), self.points.shape[1])), owners, self.points[rows])
        shares = np.bincount(owners, minlength=len(nodes)).astype(float)
        tallies = gtm.Tallies(*map(jnp.asarray, (shares, sums, np.float64(0))))
        return self._update(tallies, None, float(self.squares[rows].sum()))

    def improve(self, fit: Fit, steps: int, progress: Progress) -> Fit:
        return checkpoints.stage(
            "map",
            _Kept,
            lambda: (self.points, np.asarray(self.basis), steps, *_Kept.of(fit)),
            lambda: _Kept.of(self._stepped(fit, steps, progress)),
        ).fit()

    def _stepped(self, fit: Fit, steps: int, progress: Progress) -> Fit:
        shapes = (len(self.basis),), fit.mixture.centers.shape, ()
        for _ in range(steps):
            tallies = gtm.Tallies(*(jnp.asarray(np.zeros(shape)) for shape in shapes))
            for block, count in _blocks(self.points, len(self.basis)):
                tallies = _tally(tallies, block, count, fit.mixture)
            history = [*fit.history, float(tallies.log_likelihood) / len(self.points)]
            fit = self._update(tallies, fit._replace(history=history), float(self.squares.sum()))
            if len(history) > 2 and history[-1] - history[-2] < _SETTLED:
                break
            if len(history) % 20 == 0 or len(self.points) > 200_000:
                progress(f"GTM step {len(history)}")
        return fit

    def train(
        self, guesses: Iterable[tuple[NDArray, NDArray]], nodes: NDArray, progress: Progress
    ) -> Fit:
        """Try each guess of rows and their places, and follow the likeliest to its end."""
        trials = [self.improve(self.start(*own, nodes), _TRIAL_STEPS, progress) for own in guesses]
        return self.improve(max(trials, key=lambda own: own.history[-1]), _MOST_STEPS, progress)

    def finish(self, fit: Fit, progress: Progress) -> Fit:
        """Go on from the fit of a sample of these points."""
        return self.improve(fit._replace(history=[]), _MOST_LARGE_STEPS, progress)
