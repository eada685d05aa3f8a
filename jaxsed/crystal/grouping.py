"""Which samples belong together, and so are never split between training and testing."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from jaxsed._core.errors import InputError
from jaxsed.crystal.deriving import Known
from jaxsed.io.samples.reading import Sample
from jaxsed.io.samples.values import is_missing

#: Two sequences are relatives if this share of the shorter one's words of this length is in the
#: other. That holds for truncations and tag variants, and for homologues of about 60% identity.
_WORD, _SHARED, _FEWEST_SHARED = 6, 0.04, 6


class Groups(NamedTuple):
    number: NDArray  # of each sample's group, from 0
    names: list[str]  # of each sample's group
    basis: str


def _sharing(marks: Sequence[Iterable[Hashable]]) -> sparse.csr_array:
    """[sample, sample]: how many marks the two have in common."""
    numbers: dict[Hashable, int] = {}
    own = [[numbers.setdefault(mark, len(numbers)) for mark in set(each)] for each in marks]
    columns = np.array([number for each in own for number in each], int)
    starts = np.cumsum([0, *map(len, own)])
    has = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(own), len(numbers) + 1))
    return has @ has.T


def _relatives(chains: list[str]) -> sparse.coo_array:
    shared = _sharing([[c[i : i + _WORD] for i in range(len(c) - _WORD + 1)] for c in chains])
    sizes, pairs = shared.diagonal(), shared.tocoo()
    shorter = np.minimum(sizes[pairs.row], sizes[pairs.col])
    pairs.data = pairs.data >= np.clip(_SHARED * shorter, np.minimum(shorter, _FEWEST_SHARED), None)
    pairs.eliminate_zeros()
    return pairs


def _identity(sample: Sample, known: Known) -> list[Hashable]:
    """Without a target, a repeated name, row or exact mass marks batches of one construct."""
    marks: list[Hashable] = [sample.name]
    if len(known.values) > 3:
        marks.append(tuple(sorted(known.values.items())))
    if not known.chain and known.values.get("mw", 0) % 100:
        marks.append(known.values["mw"])
    return marks


def _by_pattern(samples: list[Sample], pattern: str) -> list[str]:
    found = []
    for sample in samples:
        if not (match := re.search(pattern, sample.name)):
            raise InputError(
                f"--group-pattern matches nothing in the name {sample.name!r}. Correct either."
            )
        found.append(match[match.lastindex or 0])
    return found


def find_groups(
    samples: list[Sample], known: list[Known], column: int | None, title: str, pattern: str | None
) -> Groups:
    """By a pattern in the names, or else a column, or else what the samples are."""
    if pattern is not None:
        stated, basis = _by_pattern(samples, pattern), f"the pattern {pattern}"
    elif column is not None:
        stated, basis = [sample.text[column] for sample in samples], f"the column {title}"
        for sample, name in zip(samples, stated, strict=True):
            if is_missing(name):
                raise InputError(
                    f"{sample.where} has no {title}. Fill it in, so that samples of one target "
                    "are tested together."
                )
    else:
        links = _sharing(list(map(_identity, samples, known))) + _relatives(
            [k.chain for k in known]
        )
        index = connected_components(links, directed=False)[1]
        first = np.unique(index, return_index=True)[1]
        basis = "similar sequences" if any(k.chain for k in known) else "repeated names or masses"
        return Groups(index, [samples[row].name for row in first[index]], basis)
    folded = [" ".join(name.casefold().split()) for name in stated]
    return Groups(np.unique(folded, return_inverse=True)[1], stated, basis)


def deal(groups: NDArray, count: int, seed: int) -> NDArray:
    """Each sample's fold. Groups go, the largest first, to the fold that has fewest samples."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    folds, filled = np.empty(len(sizes), int), np.zeros(min(count, len(sizes)), int)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        folds[group] = filled.argmin()
        filled[folds[group]] += sizes[group]
    return folds[index]
