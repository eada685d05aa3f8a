"""Rapidly-exploring random trees in torsion space, grown many branches at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu
from jaxsed._core.progress import Progress
from jaxsed.kernels.torsions import nearest_turns

#: A branch starts at the nearest of this many nodes, drawn afresh in each round.
_SEARCHED = 512
#: Trees need at least this share of random conformations to be free of clashes.
_OPEN = 0.005
#: A walker tries this many moves for each torsion before its conformations count.
_SWEEPS = 8
#: The search ends once it has made this many trials for each node, after a first allowance.
_PATIENCE, _ALLOWANCE = 200, 100_000
_nearest = jax.jit(nearest_turns)


class Tree(NamedTuple):
    #: [node, torsion], in radians from the start
    turns: NDArray
    trials: int
    #: trees or walk
    method: str


def wrapped(angles: NDArray) -> NDArray:
    return ((angles + np.pi) % (2 * np.pi) - np.pi).astype(np.float32)


def _branches(nodes: NDArray, count: int, step: float, rng: np.random.Generator) -> list[NDArray]:
    """The starts, targets and first strides of new branches.

    One in sixteen is its target alone: the root of a new tree, so that a start which is locked or
    clashes does not end the search. A few leave the start in short strides, which find the
    conformations that keep its contacts.
    """
    torsions = nodes.shape[1]
    targets = rng.uniform(-np.pi, np.pi, (count, torsions)).astype(np.float32)
    few = len(nodes) <= _SEARCHED
    drawn = np.arange(_SEARCHED) % len(nodes) if few else rng.integers(len(nodes), size=_SEARCHED)
    starts = nodes[drawn[np.asarray(_nearest(targets, nodes[drawn]))]]
    lot = rng.random((count, 1))
    root, home = lot < 1 / 16, lot > 63 / 64
    starts = np.where(home, 0, starts)
    strides = step * 2 ** -(rng.random((count, 1)) * np.where(home, 6, 2))
    return [np.where(root, targets, starts), targets, strides]


def _tell(progress: Progress, size: int, added: int, count: int) -> None:
    if 4 * size // count > 4 * (size - added) // count:
        progress(f"Found {size:,} of {count:,} clash-free conformations")


def _walk(
    depth: Callable[[NDArray], NDArray],
    torsions: int,
    count: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Tree:
    """Walkers that turn one torsion at a time, and never deepen a clash.

    Where nearly every random conformation clashes, as in a long chain, trees find no new roots,
    and their branches are too short to forget the start. Most walkers therefore set out from
    random angles, and shed their clashes. Those that stay entangled become copies of the others.
    """
    width = 32 * int(np.clip(count // 3200, 1, 8))
    places = wrapped(rng.uniform(-np.pi, np.pi, (width, torsions)))
    places[: width // 16] = 0
    depths, moved, walkers = depth(places), np.zeros(width, bool), np.arange(width)
    nodes, size, moves = [places[:0]], 0, 0
    settling, pause = _SWEEPS * torsions, -(-torsions // 8)
    progress(f"Few random conformations are free of clashes, so {width} walkers search")
    while size < count and width * (moves - settling) < _ALLOWANCE // 4 + _PATIENCE * pause * size:
        tried = places.copy()
        reach = np.where(rng.random(width) < 0.75, 1, 2 ** -rng.uniform(2, 7, width))
        tried[walkers, rng.integers(torsions, size=width)] += reach * rng.uniform(
            -np.pi, np.pi, width
        )
        found = depth(tried)
        better, moves = found <= depths, moves + 1
        places[better], depths[better] = wrapped(tried[better]), found[better]
        moved |= better
        if moves == settling and len(free := np.flatnonzero(depths == 0)):
            places[depths > 0], depths[:] = places[rng.choice(free, width - len(free))], 0
        if moves >= settling and moves % pause == 0:
            nodes.append(places[moved & (depths == 0)][: count - size])
            size, moved = size + len(nodes[-1]), np.zeros(width, bool)
            _tell(progress, size, len(nodes[-1]), count)
    return Tree(np.vstack(nodes), width * moves, "walk")


def grow(
    depth: Callable[[NDArray], NDArray],
    torsions: int,
    count: int,
    step: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Tree:
    """Up to ``count`` clash-free nodes, where ``depth`` is 0, besides the start at the origin.

    Each branch leaves the node nearest to a random target, and steps toward the target until it
    arrives or clashes. Nodes at the edge of the tree are nearest to the most targets, which
    drives the tree outward.
    """
    probes = depth(rng.uniform(-np.pi, np.pi, (1024, torsions)))
    if np.mean(probes == 0) < _OPEN:
        return _walk(depth, torsions, count, rng, progress)
    nodes = np.zeros((count + 1, torsions), np.float32)
    size, trials = 1, 0
    width = 1024 if on_cpu() else 4096
    step *= np.sqrt(torsions)
    waiting: list[Any] = [nodes[:0], nodes[:0], np.empty((0, 1))]
    while size <= count and trials < _ALLOWANCE + _PATIENCE * (size - 1):
        # While the tree is small, few branches grow at once, so that each sees the others' nodes.
        active = 256 * int(np.clip(max(size // 1024, trials // 4096), 1, width // 256))
        if len(waiting[0]) < active:
            fresh = _branches(nodes[:size], width, step, rng)
            waiting = [np.vstack([a, b[:active]]) for a, b in zip(waiting, fresh, strict=True)]
        tips, targets, strides = (array[:active] for array in waiting)
        way: NDArray = wrapped(targets - tips)
        remaining: NDArray = np.linalg.norm(way, axis=1, keepdims=True)
        tips = wrapped(tips + way * np.minimum(strides / np.maximum(remaining, 1e-9), 1))
        free: NDArray = depth(tips) == 0
        added: NDArray = tips[free][: count + 1 - size]
        nodes[size : size + len(added)] = added
        size, trials = size + len(added), trials + len(tips)
        going = free & (remaining > strides)[:, 0]
        grown = (tips, targets, np.minimum(2 * strides, step))
        waiting = [np.vstack([a[going], b[active:]]) for a, b in zip(grown, waiting, strict=True)]
        _tell(progress, size - 1, len(added), count)
    return Tree(nodes[1:size], trials, "trees")
