"""The best ensembles of each size: from the beam, from every pair, and from swaps of one member."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, in_blocks, on_cpu, pad, whole_blocks
from jaxsed._core.progress import Progress
from jaxsed._core.sharding import spread
from jaxsed._core.shrinking import shrunk
from jaxsed.ensemble import beam
from jaxsed.ensemble.beam import Beam, Compressed, distinct
from jaxsed.ensemble.system import System
from jaxsed.ensemble.triples import closing_triples
from jaxsed.settings.ensemble import Selection
from jaxsed.solvers import pursuit

#: So many of the best ensembles have members swapped, for so many rounds at most.
_SWAPPED, _ROUNDS = 16, 6
#: All pairs are tried if conformers^2 x (rows + 20) is at most this.
_CHEAP = 1e11
#: Triples are hashed if chi2 is still this many times the floor; so many columns in all, at most.
_ROOM, _MOST_HASHED = 4, 2 * 10**8
#: No fewer and no more candidates than these are ranked on the whole system.
_FEWEST_RANKED, _MOST_RANKED = 500, 20_000


class Found(NamedTuple):
    """Ensembles of one size, the best first, fitted to the whole system in double precision."""

    supports: NDArray
    weights: NDArray
    chi2: NDArray
    optimal: bool


def nonnegative_floor(system: System) -> tuple[NDArray, float]:
    """The NNLS weights and their chi2. Only columns that pull on the residual are solved for."""
    from scipy.optimize import nnls

    data, weights = system.data, np.zeros(system.size)
    active, residual, pull = np.zeros(0, int), data, np.zeros(system.size)
    for _ in range(1000):
        for where, block in system.blocks():
            pull[where] = block @ residual / (np.sqrt(np.einsum("ij,ij->i", block, block)) + 1e-300)
        count = min(system.size, max(2**21 // len(data), 2 * len(data)))
        strongest = np.argpartition(-pull, count - 1)[:count]
        if pull.max() <= 1e-11 * np.linalg.norm(data):
            break
        trial = np.union1d(active, strongest)
        columns = system.columns(trial)
        lengths = np.linalg.norm(columns, axis=1) + 1e-300
        x = nnls((columns / lengths[:, None]).T, data, maxiter=30 * len(trial) + 1000)[0] / lengths
        before, residual, active = residual @ residual, data - x @ columns, trial[x > 0]
        weights[:] = 0
        weights[trial] = x
        if count == system.size or residual @ residual >= before * (1 - 1e-12):
            break
    return weights, float(residual @ residual)


def _extended(
    supports: NDArray, columns: NDArray, slabs: list[Any], data: NDArray, keep: int = 4
) -> NDArray:
    """Each support with each of the few columns that suit it best. ``slabs`` hold all columns."""
    found, extended_chi2 = [], spread(pursuit.extended_chi2, 0)
    for block in in_blocks(supports, 16):
        members = jax.device_put(columns[block])
        scores, places, width = [], [], len(columns) // len(slabs)
        for first in range(0, len(slabs), 16):
            own = slabs[first : first + 16]
            chi2 = np.hstack([extended_chi2(members, data, slab) for slab in own])
            best = np.argpartition(chi2, keep, axis=1)[:, :keep]
            scores.append(np.take_along_axis(chi2, best, 1))
            places.append(best + first * width)
        order = np.argsort(np.hstack(scores), axis=1)[:, :keep]
        chi2, best = (np.take_along_axis(np.hstack(own), order, 1) for own in (scores, places))
        grown = np.column_stack([np.repeat(block, keep, axis=0), best.ravel()])
        found.append(grown[np.isfinite(chi2).ravel()])
    return np.vstack(found)


def _grown(supports: NDArray, problem: Compressed) -> NDArray:
    return _extended(supports, problem.columns, problem.slabs, problem.data)


def _swapped(seeds: NDArray, problem: Compressed) -> NDArray:
    """The seeds, and what replacing one member at a time makes of the best of them."""
    size, tried = seeds.shape[1], set()
    for _ in range(_ROUNDS):
        best = beam.fit(distinct(seeds), problem.columns.__getitem__, problem.data)
        rests = {
            (*support[:k], *support[k + 1 :])
            for support in best.supports[:_SWAPPED].tolist()
            for k in range(size)
        }
        if not (fresh := sorted(rests - tried)):
            break
        tried |= rests
        seeds = np.vstack([best.supports[:_FEWEST_RANKED], _grown(np.array(fresh), problem)])
    return seeds


def _unit(columns: NDArray) -> NDArray:
    return columns / (np.linalg.norm(columns, axis=-1, keepdims=True) + 1e-300)


def _every_pair(system: System, problem: Compressed, margin: float) -> NDArray | None:
    """Pairs among which the best of all is sure to be, or None if that costs too much."""
    basis = problem.basis if problem.loss < 1e-11 else np.eye(len(system.data))
    if system.size**2 * (basis.shape[1] + 20) > _CHEAP * (1 if on_cpu() else 100):
        return None
    basis, step = pad(basis.T, bucket(basis.shape[1], 12)).T, shrunk(512 if on_cpu() else 8192)
    columns, data = (
        np.vstack([_unit(block @ basis) for _, block in system.blocks()]),
        system.data @ basis,
    )
    columns = pad(columns, whole_blocks(len(columns), step))
    tiles = jax.device_put(list(columns.reshape(-1, step, len(data))))
    pair_gains = spread(pursuit.best_pair_gains, 0)
    gains = np.concatenate(
        [
            np.max([pair_gains(tile, other, data) for other in tiles[k:]], axis=0)
            for k, tile in enumerate(tiles)
        ]
    )
    firsts, chi2 = np.argsort(-gains, kind="stable"), system.data @ system.data - gains
    close = np.count_nonzero(chi2 <= (1 + margin) * chi2.min())
    return _extended(firsts[: np.clip(close, 16, 256), None], columns, tiles, data, keep=64)


def _ranked(supports: NDArray, system: System, optimal: bool) -> Found:
    used, inverse = np.unique(distinct(supports), return_inverse=True)
    columns, rows = system.columns(np.append(used, 0)), bucket(len(system.data), 32)
    lengths, units = np.linalg.norm(columns, axis=1), pad(_unit(columns).T, rows).T.copy()
    best = beam.fit(
        inverse.reshape(-1, supports.shape[1]), units.__getitem__, pad(system.data, rows)
    )
    return Found(used[best.supports], best.weights / lengths[best.supports], best.chi2, optimal)


def _contenders(found: Beam, problem: Compressed, system: System, settings: Selection) -> NDArray:
    """Those of the beam that could be within the margin, once compression is undone."""
    if settings.precondition or not len(found.chi2):
        return found.supports[:_MOST_RANKED]
    whole = found.chi2[0] + max(system.data @ system.data - problem.data @ problem.data, 0)
    error = (problem.loss + 1e-7) * found.weights[0].sum()
    limit = found.chi2[0] + settings.margin * whole + 4 * error * (np.sqrt(whole) + error)
    return found.supports[
        : np.clip(np.searchsorted(found.chi2, limit), _FEWEST_RANKED, _MOST_RANKED)
    ]


def search(
    system: System,
    problem: Compressed,
    floor: tuple[NDArray, float],
    settings: Selection,
    progress: Progress,
    exhaustive: bool,
) -> Iterator[Found]:
    """One size after another, for as long as chi2 falls."""
    current, previous, total = beam.start(problem), None, system.data @ system.data
    lowest, negligible = total, 1e-14 * total
    for size in range(1, min(settings.max_size, system.size, len(system.data)) + 1):
        progress(f"Searching ensembles of {size}")
        if len(current.chi2):
            current = beam.grow(current, problem, settings.beam)
        seeds = np.zeros((0, size), int)
        if len(current.chi2):
            seeds = _contenders(current, problem, system, settings)
        more, optimal = [], size == 1
        if size == 1:
            more.append(np.argsort(problem.single_chi2, kind="stable")[:_FEWEST_RANKED, None])
        elif previous is not None and not settings.plain:
            pairs = (
                _every_pair(system, problem, settings.margin) if exhaustive and size == 2 else None
            )
            if pairs is not None:
                more, optimal = [pairs], True
            if np.count_nonzero(floor[0]) == size:
                more.append(np.flatnonzero(floor[0])[None])
            grown = _grown(previous.supports[:_SWAPPED], problem)
            more.append(_swapped(np.vstack([seeds[:_SWAPPED], grown, *more]), problem))
        found = _ranked(np.vstack([seeds, *more]), system, optimal)
        room = found.chi2.min(initial=np.inf) > _ROOM * floor[1] + 1e-10 * total
        if size == 3 and room and exhaustive and not settings.plain:
            count = min(settings.beam // 16, _MOST_HASHED // system.size)
            triples = closing_triples(problem, np.argsort(problem.single_chi2)[:count])
            triples = _swapped(np.vstack([found.supports[:_SWAPPED], triples]), problem)
            found = _ranked(np.vstack([found.supports, triples]), system, optimal)
        if not len(found.chi2) or found.chi2[0] > lowest * (1 - 1e-9) - negligible:
            return
        previous, lowest = found, found.chi2[0]
        at_floor = lowest <= floor[1] * (1 + 1e-9) + negligible
        yield found._replace(optimal=optimal or bool(at_floor))
        if at_floor:
            return
