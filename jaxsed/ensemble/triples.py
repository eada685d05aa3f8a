"""Triples that fit precise data almost exactly, although none of their pairs stands out.

Once the data and one member are projected out, the other two members point opposite ways. Such
columns are found by hashing: each gets one bit for its side of each of some fixed planes.
"""

import numpy as np
from numpy.typing import NDArray

from jaxsed.ensemble.beam import Compressed

_BITS, _KEPT, _EXACT = 32, 4, 1e-5


def closing_triples(problem: Compressed, firsts: NDArray) -> NDArray:
    """For each first member, the few pairs that come closest to completing it."""
    columns, along = problem.columns[: problem.size], problem.data / np.linalg.norm(problem.data)
    across = (columns - np.outer(columns @ along, along)).astype(np.float32)
    planes = np.random.default_rng(0).standard_normal((len(along), _BITS), np.float32)
    numbers, found = np.arange(problem.size, dtype=np.uint64), [np.zeros((0, 3), int)]
    for first in firsts:
        unit = across[first] / (np.linalg.norm(across[first]) + 1e-30)
        sides = across @ (planes - np.outer(unit, unit @ planes)) > 0
        codes = np.packbits(sides.ravel()).view(np.uint32)
        # A code and its opposite share a key, so that sorting makes them neighbours.
        flipped = (codes >> 31).astype(bool)
        keys = np.sort(np.where(flipped, ~codes, codes).astype(np.uint64) << _BITS | numbers)
        order, keys = (keys & 0xFFFFFFFF).astype(int), keys >> _BITS
        near = [np.flatnonzero(keys[gap:] == keys[:-gap])[:, None] + [0, gap] for gap in (1, 2, 3)]
        pairs = order[np.vstack(near)]
        pairs = pairs[flipped[pairs[:, 0]] != flipped[pairs[:, 1]]]
        ends = across[pairs] - (across[pairs] @ unit)[..., None] * unit
        ends /= np.linalg.norm(ends, axis=-1, keepdims=True) + 1e-30
        gaps = np.linalg.norm(ends.sum(axis=1), axis=-1)
        best = pairs[np.argsort(gaps, kind="stable")[:_KEPT]]
        found.append(np.column_stack([np.full(len(best), first), best]))
        if len(best) and gaps.min() < _EXACT:
            break
    return np.vstack(found)
