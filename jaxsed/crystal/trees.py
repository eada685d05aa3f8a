"""Decision trees as plain JSON, and a sample's way through one.

A model is ``{"format", "version", "name", "scale", "spreads", "root"}``. A split is
``{"variable", "cut", "tie", "below", "above"}``, where ``tie`` is the side that takes a value on
the cut. A leaf has an ``outlook``, its ``advice`` and a ``score``, which may be None.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.samples.variables import shown, variable
from jaxsed.io.text import decode, read_bytes

type Node = dict[str, Any]
#: For each variable that is known, the least and the most that it could be.
type Bounds = Mapping[str, tuple[float, float]]

FILE_NAME = "tree.json"
SIDES = ("below", "above")
OUTLOOKS = ("good", "moderate", "poor, slightly better", "poor")
UNDETERMINED = "undetermined"
_FORMAT, _VERSION = "jaxsed tree", 1
_DEEPEST = 64


def model(name: str, scale: str, spreads: dict[str, float], root: Node) -> dict[str, Any]:
    """``spreads`` are the variables' standard deviations among the training samples."""
    known = {"name": name, "scale": scale, "spreads": spreads, "root": root}
    return {"format": _FORMAT, "version": _VERSION} | known


def split(key: str, cut: float, tie: str, below: Node, above: Node) -> Node:
    return {"variable": key, "cut": cut, "tie": tie, "below": below, "above": above}


def is_leaf(node: Node) -> bool:
    return "variable" not in node


def side(node: Node, value: float) -> str:
    return node["tie"] if value == node["cut"] else SIDES[value > node["cut"]]


def open_sides(node: Node, bounds: Bounds) -> list[str]:
    ends = bounds.get(node["variable"], (-math.inf, math.inf))
    return list(dict.fromkeys(side(node, end) for end in ends))


def reachable(node: Node, bounds: Bounds) -> Iterator[Node]:
    """Every split and leaf that a sample could come to, each before its children."""
    yield node
    if not is_leaf(node):
        for branch in open_sides(node, bounds):
            yield from reachable(node[branch], bounds)


def leaves(node: Node, bounds: Bounds) -> list[Node]:
    return list(filter(is_leaf, reachable(node, bounds)))


def splits(node: Node) -> list[Node]:
    return [each for each in reachable(node, {}) if not is_leaf(each)]


def rule(node: Node, branch: str) -> str:
    """Such as ``R30 < 0.105``."""
    sign = "<>"[branch == "above"] + "=" * (branch == node["tie"])
    return f"{variable(node['variable']).symbol} {sign} {shown(node['variable'], node['cut'])}"


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _check(node: Any, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise ValueError(f"it is over {_DEEPEST} levels deep")
    if is_leaf(node):
        if node["outlook"] not in OUTLOOKS or not isinstance(node["advice"], str):
            raise ValueError("a leaf lacks its outlook or advice")
        if any(
            node.get(name) is not None and not _is_number(node[name]) for name in ("score", "sd")
        ):
            raise ValueError("a leaf's score is not a number")
        return
    if not (isinstance(node["variable"], str) and _is_number(node["cut"]) and node["tie"] in SIDES):
        raise ValueError("a split lacks its variable, cut or tie")
    for branch in SIDES:
        _check(node[branch], depth + 1)


def _no_constant(word: str) -> float:
    raise ValueError(f"it holds {word}")


def read_model(path: str | os.PathLike) -> tuple[dict[str, Any], bytes]:
    """From a tree's file or its folder. Also returns the file's bytes."""
    file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    raw = read_bytes(file, 2**20)
    text = decode(raw, str(file))
    try:
        found = json.loads(text, parse_constant=_no_constant)
        if found["format"] != _FORMAT:
            raise ValueError("another program wrote it")
        if found["version"] > _VERSION:
            raise ValueError("a newer jaxsed wrote it")
        _check(found["root"])
        if not all(map(_is_number, found["spreads"].values())):
            raise ValueError("a spread is not a number")
        return model(str(found["name"]), str(found["scale"]), found["spreads"], found["root"]), raw
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} is not a saved tree: {cause}. Give the {FILE_NAME} that crystal train wrote."
        ) from None
