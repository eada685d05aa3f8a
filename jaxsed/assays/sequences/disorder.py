"""Disorder of each residue, from the two networks in weights.npz.

``disorder`` learnt experimental labels. ``rem465`` learnt where DisEMBL puts its REM465 regions,
and so gives stretches on the scale of the HyXG-1 tree. CREDITS.md names the data.
"""

import functools
from collections.abc import Sequence
from importlib import resources

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad, whole_blocks
from jaxsed.kernels.disorder import Network, residue_logits, tokenize

WEIGHTS = resources.files("jaxsed.assays.sequences") / "weights.npz"
#: As in DisEMBL's output, no stretch is shorter than this, and no gap between two is narrower.
_SHORTEST, _NARROWEST_GAP = 8, 4


@functools.cache
def network(name: str) -> Network:
    with WEIGHTS.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        return Network(*jax.device_put([arrays[f"{name}_{part}"] for part in Network._fields]))


@jax.jit
def _probabilities(network: Network, tokens: jax.Array) -> jax.Array:
    return jax.nn.sigmoid(residue_logits(network, tokens))


def scores(network: Network, sequences: Sequence[str]) -> list[NDArray]:
    """A probability for each residue. Blocks have one size, so any input reuses one program."""
    reach, block = network.reach, 2048 if on_cpu() else 65536
    tokens, starts = tokenize(sequences, reach)
    inner = whole_blocks(len(tokens) - 2 * reach, block)
    tokens = pad(tokens, inner + 2 * reach)
    parts = [
        _probabilities(network, tokens[start : start + block + 2 * reach])
        for start in range(0, inner, block)
    ]
    joined = np.concatenate(parts)
    return [
        joined[start : start + len(letters)]
        for start, letters in zip(starts - reach, sequences, strict=True)
    ]


def stretches(score: NDArray) -> list[list[int]]:
    """The first and last residue of each stretch that scores over a half, counting from 1."""
    inside = np.concatenate([[False], score > 0.5, [False]])
    found: list[list[int]] = []
    for start, stop in np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2).tolist():
        if found and start - found[-1][1] < _NARROWEST_GAP:
            found[-1][1] = stop
        else:
            found.append([start + 1, stop])
    return [[first, last] for first, last in found if last - first + 1 >= _SHORTEST]


def longest(found: list[list[int]]) -> int:
    return max((last - first + 1 for first, last in found), default=0)
