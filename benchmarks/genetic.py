"""A genetic search for an ensemble of one size, in the manner of MES, as a baseline."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_POPULATION, _PARENTS = 200, 50


def _errors(members: NDArray, data: NDArray) -> NDArray:
    """Least squares for a generation at once. Members with a negative weight are dropped."""
    kept = np.ones(members.shape[:2], bool)
    for _ in range(members.shape[1]):
        own = members * kept[..., None]
        gram = own @ own.swapaxes(1, 2) + 1e-9 * np.eye(members.shape[1])
        weights = np.linalg.solve(gram, (own @ data)[..., None])[..., 0]
        if weights.min() >= 0:
            break
        kept &= weights > 0
    fit = np.einsum("pm,pmr->pr", np.maximum(weights, 0), members)
    return np.linalg.norm(fit - data, axis=1) / np.linalg.norm(data)


def evolve(matrix: NDArray, data: NDArray, size: int, seed: int) -> Iterator[tuple[float, float]]:
    """CPU seconds so far and the lowest relative error, after each generation."""
    rng, columns, start = np.random.default_rng(seed), matrix.T.copy(), time.process_time()
    parents = rng.integers(len(columns), size=(_PARENTS, size))
    scores, shape = _errors(columns[parents], data), (_POPULATION, size)
    while True:
        children = np.where(
            rng.random(shape) < 0.5, *parents[rng.integers(len(parents), size=(2, _POPULATION))]
        )
        mutated = rng.random(shape) < 1 / size
        children = np.sort(np.where(mutated, rng.integers(len(columns), size=shape), children))
        both, first = np.unique(np.vstack([parents, children]), axis=0, return_index=True)
        scores = np.append(scores, _errors(columns[children], data))[first]
        best = np.argsort(scores)[:_PARENTS]
        parents, scores = both[best], scores[best]
        yield time.process_time() - start, float(scores[0])
