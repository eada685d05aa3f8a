"""Rapidly-exploring random trees in torsion space, grown many branches at a time."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad
from jaxsed._core.progress import Progress
from jaxsed.kernels.torsions import nearest_turns

#: A branch starts at the nearest of this many nodes, drawn afresh in each round.
_SEARCHED = 1024
#: One step turns at most this many torsions. Turning hundreds at once nearly always clashes.
_MOVED = 16
#: The search ends once it has made this many trials for each node, after a first allowance.
_PATIENCE, _ALLOWANCE = 200, 100_000
_nearest = jax.jit(nearest_turns)


class Tree(NamedTuple):
    #: [node, torsion], in radians from the start
    turns: NDArray
    trials: int


def batched(function: Callable, atom_pairs: int, *fixed: object) -> Callable[[NDArray], NDArray]:
    """Applies a kernel to any number of conformers through one compiled program."""
    size = int(np.clip(2 ** int(np.log2(2**20 / max(atom_pairs, 1))), 1, 64)) * (
        1 if on_cpu() else 32
    )
    program = jax.jit(jax.vmap(function, (0, *[None] * len(fixed))))

    def apply(turns: NDArray) -> NDArray:
        padded = pad(turns.astype(np.float32), -(-len(turns) // size) * size)
        found = [program(padded[k : k + size], *fixed) for k in range(0, len(padded), size)]
        return np.concatenate(found)[: len(turns)]

    return apply


def wrapped(angles: NDArray) -> NDArray:
    return ((angles + np.pi) % (2 * np.pi) - np.pi).astype(np.float32)


def _branches(nodes: NDArray, count: int, step: float, rng: np.random.Generator) -> list[NDArray]:
    """The starts, targets and first strides of new branches.

    One in sixteen is its target alone: the root of a new tree, so that a start which is locked or
    clashes does not end the search. As many leave the start in short strides, which find the
    conformations that keep its contacts.
    """
    torsions = nodes.shape[1]
    targets = rng.uniform(-np.pi, np.pi, (count, torsions)).astype(np.float32)
    few = len(nodes) <= _SEARCHED
    drawn = np.arange(_SEARCHED) % len(nodes) if few else rng.integers(len(nodes), size=_SEARCHED)
    starts = nodes[drawn[np.asarray(_nearest(targets, nodes[drawn]))]]
    root, home = rng.integers(16, size=(count, 1)) == np.arange(2)[:, None, None]
    starts = np.where(home, 0, starts)
    targets = np.where(root | (rng.random(targets.shape) < _MOVED / torsions), targets, starts)
    strides = step * 2 ** -(rng.random((count, 1)) * np.where(home, 7, 2))
    return [np.where(root, targets, starts), targets, strides]


def grow(
    is_free: Callable[[NDArray], NDArray],
    torsions: int,
    count: int,
    step: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Tree:
    """Up to ``count`` clash-free nodes, without the start.

    Each branch leaves the node nearest to a random target, and steps toward the target until it
    arrives or clashes. Nodes at the edge of the tree are nearest to the most targets, which
    drives the tree outward.
    """
    nodes = np.zeros((count + 1, torsions), np.float32)
    size, trials, told = 1, 0, 0
    width = 512 if on_cpu() else 4096
    step *= np.sqrt(min(torsions, _MOVED))
    waiting = [nodes[:0], nodes[:0], np.empty((0, 1))]
    while size <= count and trials < _ALLOWANCE + _PATIENCE * (size - 1):
        # While the tree is small, few branches grow at once, so that each sees the others' nodes.
        active = 64 * int(np.clip(max(size // 256, trials // 1024), 1, width // 64))
        if len(waiting[0]) < active:
            fresh = _branches(nodes[:size], width, step, rng)
            waiting = [np.vstack([a, b[:active]]) for a, b in zip(waiting, fresh, strict=True)]
        tips, targets, strides = (array[:active] for array in waiting)
        way = wrapped(targets - tips)
        remaining = np.linalg.norm(way, axis=1, keepdims=True)
        tips = wrapped(tips + way * np.minimum(strides / np.maximum(remaining, 1e-9), 1))
        free = is_free(tips)
        added = tips[free][: count + 1 - size]
        nodes[size : size + len(added)] = added
        size, trials = size + len(added), trials + len(tips)
        going = free & (remaining > strides)[:, 0]
        grown = (tips, targets, np.minimum(2 * strides, step))
        waiting = [np.vstack([a[going], b[active:]]) for a, b in zip(grown, waiting, strict=True)]
        if 4 * size // (count + 1) > told:
            told = 4 * size // (count + 1)
            progress(f"Found {size - 1:,} of {count:,} clash-free conformations")
    return Tree(nodes[1:size], trials)
