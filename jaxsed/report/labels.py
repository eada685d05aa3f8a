"""Labels on the peaks of a curve, placed clear of each other."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

_SIZE = 8  # points, as are all lengths here
_LETTER, _LINE, _GAP = 0.66 * _SIZE, 1.25 * _SIZE, 3.0


def label_peaks(axes: Axes, curve: NDArray, labels: Iterable[tuple[float, float, str]]) -> None:
    """Each of x, y and text takes the nearest free place, in turn. The axes have their limits.

    ``curve`` is rows of x and y that no label should hide. One that has moved gets a line.
    """
    origin, size = axes.bbox.min, np.array(axes.bbox.size) * 72 / axes.figure.dpi

    def points(data: NDArray | tuple[float, float]) -> NDArray:
        return (axes.transData.transform(data) - origin) * 72 / axes.figure.dpi

    x, y = points(curve).T
    dense = np.union1d(x, np.arange(0, size[0]))
    under = np.interp(dense, x, y)
    moves = np.stack(np.meshgrid(np.arange(-120, 121, 4), np.arange(-24, 161, 4)), -1)
    moves = moves.reshape(-1, 2)
    moves = moves[np.argsort(np.hypot(moves[:, 0], moves[:, 1]), kind="stable")]
    taken: list[tuple[NDArray, NDArray]] = []
    for *summit, text in labels:
        lines, at = text.split("\n"), (summit[0], summit[1])
        box = np.array([_LETTER * max(map(len, lines)), _LINE * len(lines)])
        lows = points(at) + moves + (-box[0] / 2, _GAP)
        highs = lows + box
        faults = 4 * ((lows < 0) | (highs > size)).any(axis=1)
        for low, high in taken:
            faults += 2 * ((lows < high + _GAP) & (highs > low - _GAP)).all(axis=1)
        free = np.flatnonzero(faults == faults.min())
        clear = (
            n
            for n in free
            if under[(dense >= lows[n, 0]) & (dense <= highs[n, 0])].max(initial=0) <= lows[n, 1]
        )
        best = next(clear, free[0])
        taken.append((lows[best], highs[best]))
        (right, up), line = moves[best].tolist(), {"arrowstyle": "-", "color": "0.5", "lw": 0.5}
        axes.annotate(
            text,
            at,
            xytext=(right, up + _GAP),
            textcoords="offset points",
            ha="center",
            va="bottom",
            fontsize=_SIZE,
            bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.5},
            arrowprops=line | {"shrinkA": 0, "shrinkB": 1} if np.hypot(right, up) > 8 else None,
        )
