"""A decision tree, drawn from left to right."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.crystal import trees
from jaxsed.report.style import ACCENT, INK

COLOURS = dict(zip(trees.OUTLOOKS, ("#1b7f4b", INK, "#b9770e", ACCENT), strict=True))


def _depth(node: trees.Node) -> int:
    return 0 if trees.is_leaf(node) else 1 + max(_depth(node[side]) for side in trees.SIDES)


def draw_tree(model: dict[str, Any], remarks: Sequence[str], given: Axes | None = None) -> Figure:
    """``remarks`` has a line of text for each leaf. With ``given`` axes the figure stays empty."""
    root = model["root"]
    depth = _depth(root)
    width = 1.45 * depth + 3.2
    figure = Figure(figsize=(max(width, 7), 0.3 + 0.5 * len(remarks)))
    axes = given or figure.add_axes((0.01, 0.02, 0.98, 0.96))
    rows = iter(range(len(remarks)))

    def draw(node: trees.Node, level: int) -> float:
        if trees.is_leaf(node):
            row, score = next(rows), node.get("score")
            title = node["outlook"] + ("" if score is None else f": {score:.2f}")
            colour = COLOURS[node["outlook"]]
            axes.plot([level, depth], [row, row], color="0.45", lw=1)
            axes.text(depth + 0.05, row, title, color=colour, weight="bold", fontsize=9)
            axes.text(depth + 0.05, row + 0.35, remarks[row], fontsize=8, parse_math=False)
            return row
        ends = [draw(node[side], level + 1) for side in trees.SIDES]
        across = [level + 1, level, level, level + 1]
        axes.plot(across, [ends[0], *ends, ends[1]], color="0.45", lw=1)
        for side, end in zip(trees.SIDES, ends, strict=True):
            axes.text(level + 0.05, end - 0.1, trees.rule(node, side), fontsize=8, parse_math=False)
        return sum(ends) / 2

    draw(root, 0)
    axes.set(xlim=(-0.05, max(width, 7) / 1.45), ylim=(len(remarks) - 0.4, -0.5))
    axes.set_axis_off()
    return figure
