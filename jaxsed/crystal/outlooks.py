"""What a tree says of one sample, whose values may be missing or known only within bounds."""

from collections.abc import Mapping
from typing import Any

from jaxsed.crystal import trees
from jaxsed.crystal.trees import Bounds, Node
from jaxsed.io.samples.variables import SCORES, shown, variable

#: A value is near a cut within this share of the cut, and this many standard deviations.
_NEAR_SHARE, _NEAR_SPREAD = 0.1, 0.25


def _outlooks(leaves: list[Node]) -> list[str]:
    found = {leaf["outlook"] for leaf in leaves}
    return [outlook for outlook in trees.OUTLOOKS if outlook in found]


def _path(node: Node, bounds: Bounds) -> list[str]:
    """The rules that the sample meets, as far as the first that cannot be told."""
    steps = []
    while not trees.is_leaf(node):
        branch, *other = trees.open_sides(node, bounds)
        if other:
            key = node["variable"]
            state = "straddles its cut" if key in bounds else "is missing"
            return [*steps, f"{variable(key).symbol} {state}"]
        steps.append(trees.rule(node, branch))
        node = node[branch]
    return steps


def _deciding(root: Node, bounds: Bounds) -> list[str]:
    """The variables whose measurement could change the answer, the first to be asked first."""
    found = {}
    for node in trees.reachable(root, bounds):
        if not trees.is_leaf(node) and len(trees.open_sides(node, bounds)) > 1:
            answers = {(leaf["outlook"], leaf.get("score")) for leaf in trees.leaves(node, bounds)}
            if len(answers) > 1:
                found[node["variable"]] = None
    return list(found)


def _cut(node: Node, value: float | None, spread: float | None, bounds: Bounds) -> dict[str, Any]:
    row = {"variable": node["variable"], "cut": node["cut"], "value": value}
    if value is None:
        return row | {"margin": None, "margin_sd": None, "near": False, "outlooks_across": []}
    margin = value - node["cut"]
    near = min(_NEAR_SHARE * abs(node["cut"]), _NEAR_SPREAD * (spread or abs(node["cut"])))
    if node["variable"] in SCORES and value == round(value):
        near = -1  # a visual score moves in whole steps
    across = node["above" if trees.side(node, value) == "below" else "below"]
    return row | {
        "margin": margin,
        "margin_sd": margin / spread if spread else None,
        "near": abs(margin) <= near or len(trees.open_sides(node, bounds)) > 1,
        "outlooks_across": _outlooks(trees.leaves(across, bounds)),
    }


def _request(key: str, bounds: Bounds) -> str:
    entry = variable(key)
    if key not in bounds:
        return f"{entry.symbol}, from {entry.source}"
    low, high = (shown(key, end) for end in bounds[key])
    return f"{entry.symbol}, which is {low} to {high} as the window varies (give a SEC window)"


def _advice(leaves: list[Node], needed: list[str], bounds: Bounds) -> str:
    outlooks = _outlooks(leaves)
    if len(outlooks) == 1:
        return leaves[0]["advice"]
    first, *later = (_request(key, bounds) for key in needed)
    then = f" Depending on that, also {'; '.join(later)}." if later else ""
    choices = " or ".join(f"'{outlook}'" for outlook in outlooks)
    return f"The outlook could be {choices}. To decide, find {first}.{then}"


def assess(
    model: dict[str, Any], values: Mapping[str, float], ranges: Bounds | None = None
) -> dict[str, Any]:
    """``ranges`` widens the values that are known only so well."""
    root = model["root"]
    bounds = {key: (value, value) for key, value in values.items()} | dict(ranges or {})
    visited = {id(node) for node in trees.reachable(root, bounds)}
    leaves, needed = trees.leaves(root, bounds), _deciding(root, bounds)
    outlooks = _outlooks(leaves)
    scores = [leaf["score"] for leaf in leaves if leaf.get("score") is not None]
    single = leaves[0] if len(leaves) == 1 else {}
    cuts = [
        _cut(node, values.get(node["variable"]), model["spreads"].get(node["variable"]), bounds)
        | {"on_path": id(node) in visited}
        for node in trees.splits(root)
    ]
    return {
        "outlook": outlooks[0] if len(outlooks) == 1 else trees.UNDETERMINED,
        "possible_outlooks": outlooks,
        "score": single.get("score"),
        "score_sd": single.get("sd"),
        "score_range": [min(scores), max(scores)] if scores else None,
        "path": _path(root, bounds),
        "leaves": [n for n, leaf in enumerate(trees.leaves(root, {})) if id(leaf) in visited],
        "cuts": cuts,
        "needed": needed,
        "advice": _advice(leaves, needed, bounds),
    }
