"""The paths through concentration along which the samples lie, for drawing the isotherms."""

import numpy as np
from numpy.typing import NDArray

POINTS = 64


def paths(loading: NDArray) -> NDArray:
    """Number each dilution series or titration. A sample that is in none gets -1."""
    if loading.shape[1] == 1:
        return np.zeros(len(loading), int)
    a, b = loading.T
    path, mixed = np.full(len(a), -1), (a > 0) & (b > 0)
    logs = np.log(np.where(mixed, [a, b], 1.0))
    constants = np.array([logs[0] - logs[1], *logs])
    alike = (np.abs(constants[:, :, None] - constants[:, None, :]) < 0.03) & mixed
    candidates = alike[:, mixed].reshape(-1, len(a))
    while len(candidates):
        members = max(candidates & (path < 0), key=np.count_nonzero)
        if len(np.unique(loading[members], axis=0)) < 3:
            break
        path[members] = path.max() + 1
    return path


def along(loading: NDArray) -> NDArray:
    """[point, component]: one path, from somewhat before its first sample to past its last."""
    logs = np.log(loading)
    ends = logs[np.argsort(logs.sum(axis=1))[[0, -1]]]
    return np.exp(ends[0] + np.linspace(-0.15, 1.15, POINTS)[:, None] * (ends[1] - ends[0]))
