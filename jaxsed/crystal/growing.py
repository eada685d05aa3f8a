"""Regression trees whose size is tuned by leaving out one group at a time.

Trees grow best split first, so one fit holds the tree of every smaller size: that of k leaves is
its first 2k - 1 nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.crystal import hyxg, trees
from jaxsed.crystal.grouping import deal

#: Beyond this many groups, they are left out several at a time, in this many folds.
MOST_LEFT_OUT, _FOLDS_BEYOND = 200, 20
#: A leaf is good from the first mean on, and moderate over the second.
_LEVELS = {"diffraction score": (4.5, 3.0), "success": (2 / 3, 1 / 3)}


class Limits(NamedTuple):
    min_leaf: int
    max_leaves: int
    seed: int


class Tuned(NamedTuple):
    grown: Any  # scikit-learn's Tree
    leaves: int
    errors: NDArray  # of the samples left out, for 1, 2, ... leaves

    def predict(self, x: NDArray) -> NDArray:
        return _predictions(self.grown, x, np.array([self.leaves]))[:, 0]

    def is_split(self, node: int) -> bool:
        return 0 < self.grown.children_left[node] < 2 * self.leaves - 1

    def columns(self) -> list[int]:
        """Those that it splits on."""
        nodes = filter(self.is_split, range(self.grown.node_count))
        return sorted({int(self.grown.feature[node]) for node in nodes})


def _grow(x: NDArray, y: NDArray, limits: Limits, random: np.random.RandomState) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(
        max_leaf_nodes=limits.max_leaves, min_samples_leaf=limits.min_leaf, random_state=random
    )
    return tree.fit(x, y, check_input=False).tree_


def _predictions(grown: Any, x: NDArray, sizes: NDArray) -> NDArray:
    """[sample, size]: the mean of the last node on each sample's path that the size includes."""
    left, right = grown.children_left, grown.children_right
    parent = np.zeros(len(left) + 1, int)
    parent[left] = parent[right] = np.arange(len(left))  # leaves write to the spare last entry
    nodes = np.repeat(grown.apply(x)[:, None], len(sizes), 1)
    while (beyond := nodes >= 2 * sizes - 1).any():
        nodes = np.where(beyond, parent[nodes], nodes)
    return grown.value[nodes, 0, 0]


def tune(x: NDArray, y: NDArray, groups: NDArray, limits: Limits) -> Tuned:
    """The smallest tree whose error is within a standard error of the least. ``x`` is float32."""
    from sklearn import config_context

    random, sizes = np.random.RandomState(limits.seed), np.arange(1, limits.max_leaves + 1)
    _, groups = np.unique(groups, return_inverse=True)
    count = groups.max() + 1
    folds = groups if count <= MOST_LEFT_OUT else deal(groups, _FOLDS_BEYOND, limits.seed)
    squares = np.empty((len(y), len(sizes)))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for fold in range(folds.max() + 1):
            out = folds == fold
            grown = _grow(x[~out], y[~out], limits, random)
            squares[out] = (_predictions(grown, x[out], sizes) - y[out, None]) ** 2
        grown = _grow(x, y, limits, random)
    excess = squares - squares[:, [squares.mean(0).argmin()]]
    by_group = np.zeros((count, len(sizes)))
    np.add.at(by_group, groups, excess - excess.mean(0))
    standard_error = np.sqrt((by_group**2).sum(0) * count / (count - 1))
    leaves = int(sizes[np.argmax(excess.sum(0) <= standard_error)])
    return Tuned(grown, min(leaves, grown.n_leaves), np.sqrt(squares.mean(0)))


def _leaf(scores: NDArray, scale: str) -> trees.Node:
    mean, (good, moderate) = float(scores.mean()), _LEVELS[scale]
    outlook, advice = "poor", f"Low priority. {hyxg.CHANGES}"
    if mean > moderate:
        outlook, advice = ("good", hyxg.PERSIST) if mean >= good else ("moderate", hyxg.TRY)
    spread = float(scores.std(ddof=1)) if len(scores) > 1 else None
    return {"outlook": outlook, "advice": advice, "score": mean, "sd": spread, "n": len(scores)}


def _midway(low: float, high: float) -> float:
    """With three digits, or as many more as keep it in the middle half of the gap."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(3, 18))
    return next(cut for cut in rounded if abs(cut - middle) <= (high - low) / 4)


def export(tuned: Tuned, x: NDArray, y: NDArray, keys: list[str], scale: str) -> trees.Node:
    """As the nodes of `trees`. ``x`` is float64, as the values that a saved tree will meet."""

    def node(number: int, rows: NDArray) -> trees.Node:
        if not tuned.is_split(number):
            return _leaf(y[rows], scale)
        column = tuned.grown.feature[number]
        values = x[rows, column]
        below = values.astype(np.float32).astype(float) <= tuned.grown.threshold[number]
        return trees.split(
            keys[column],
            _midway(values[below].max(), values[~below].min()),
            "above",
            node(tuned.grown.children_left[number], rows[below]),
            node(tuned.grown.children_right[number], rows[~below]),
        )

    return node(0, np.arange(len(y)))
