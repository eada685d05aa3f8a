"""From the ensembles of each size to the corner of the L-curve, error bars and alternatives."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.ensemble.results import Row
from jaxsed.ensemble.search import Found
from jaxsed.ensemble.system import System
from jaxsed.io.atoms import Pool

#: Of the alternatives, so many are clustered, with so many conformers among them, and listed.
_MOST_COMPARED, _MOST_CONFORMERS, _MOST_LISTED = 5000, 1500, 100


def corner(chi2: list[float], points: int, rank: int, conformers: int) -> int:
    """The size past which log chi2 falls no faster than picking a conformer to suit noise does.

    Such a pick gains at most 2 log(conformers) variances, and no more than the directions that
    are still unused can hold.
    """
    if not chi2:
        return 0
    sizes = np.arange(1, len(chi2))
    unused = np.maximum(rank - sizes, 2)
    chance = np.minimum(unused + 1.5 * np.sqrt(2 * unused), 2 * np.log(conformers) + 2)
    gains = -np.maximum(points - sizes - 1, 1) * np.diff(np.log(np.add(chi2, 1e-300)))
    return 1 + int(np.argmax(np.cumsum(np.append(0, gains - chance))))


def describe(found: Found, system: System, claim: bool) -> Row:
    """The best ensemble of a size. Its errors hold for these members, and grow with the misfit."""
    order = np.argsort(-found.weights[0], kind="stable")
    support, weights, chi2 = found.supports[0][order], found.weights[0][order], found.chi2[0]
    response = np.linalg.pinv(system.columns(support).T * weights) * weights[:, None]
    response *= np.sqrt(max(chi2 / max(len(system.data) - len(support), 1), 1))
    shares = weights / weights.sum()
    moved = (response - np.outer(shares, response.sum(axis=0))) / weights.sum()
    return {
        "size": len(support),
        "columns": support.tolist(),
        "weights": weights.tolist(),
        "chi2": float(chi2),
        "populations": shares.tolist(),
        "weight_errors": np.linalg.norm(response, axis=1).tolist(),
        "population_errors": np.linalg.norm(moved, axis=1).tolist(),
        "relative_error": float(np.sqrt(chi2 / (system.data @ system.data))),
        "proven_optimal": found.optimal and claim,
    }


def _clustered(supports: NDArray, pool: Pool, cutoff: float) -> NDArray:
    """Each member's cluster, for as many of the leading supports as can be compared."""
    from jaxsed.ensemble.clusters import cluster

    firsts = np.sort(np.unique(supports, return_index=True)[1])
    if len(firsts) > _MOST_CONFORMERS:
        supports = supports[: firsts[_MOST_CONFORMERS] // supports.shape[1]]
    conformers, inverse = np.unique(supports, return_inverse=True)
    return cluster(pool.take(conformers), pool.atoms, cutoff)[inverse].reshape(supports.shape)


def alternatives(
    found: Found, margin: float, pool: Pool | None, cutoff: float
) -> tuple[int, list[Row]]:
    """How many ensembles are within the margin, and the best of each set of clusters."""
    count = int(np.searchsorted(found.chi2, (1 + margin) * found.chi2[0], side="right"))
    supports = found.supports[: min(count, _MOST_COMPARED)]
    labels = supports if pool is None else _clustered(supports, pool, cutoff)
    shares = found.weights / found.weights.sum(axis=1, keepdims=True)
    groups: dict[tuple[int, ...], list[tuple[int, NDArray]]] = {}
    for row, own in enumerate(labels):
        order = np.lexsort((-shares[row], own))
        groups.setdefault(tuple(own[order]), []).append((row, order))
    rows = []
    for members in list(groups.values())[:_MOST_LISTED]:
        best, order = members[0]
        spread = np.array([shares[row][own] for row, own in members])
        by_share = np.argsort(-spread[0], kind="stable")
        spread = spread[:, by_share]
        rows.append(
            {
                "columns": supports[best][order][by_share].tolist(),
                "populations": spread[0].tolist(),
                "chi2": float(found.chi2[best]),
                "count": len(members),
                "population_means": spread.mean(axis=0).tolist(),
                "population_sds": spread.std(axis=0).tolist(),
            }
        )
    return count, rows
