"""Reacting systems in plain SciPy: the yardstick for `reacting_profiles`.

Finite volumes in r, integrated by LSODA with a banded Jacobian. It shares no code with the kernel.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import odeint
from scipy.interpolate import CubicSpline


def _equilibrium(totals: NDArray, kd: float) -> NDArray:
    """[..., species] from [..., component], by the quadratic formula."""
    a, b = totals[..., 0], totals[..., -1]
    if totals.shape[-1] == 1:
        monomer = (np.sqrt(kd**2 + 8 * kd * np.maximum(a, 0)) - kd) / 4
        return np.stack([a - 2 * monomer**2 / kd, monomer**2 / kd], axis=-1)
    bound = 2 * a * b / (a + b + kd + np.sqrt(np.abs((a + b + kd) ** 2 - 4 * a * b)))
    return np.stack([a - bound, b - bound, bound], axis=-1)


def profiles(
    s_svedberg: ArrayLike,
    d_cm2_s: ArrayLike,
    loading_um: ArrayLike,
    *,
    kd_um: float,
    koff_per_s: float = np.inf,
    rpm: float,
    meniscus_cm: float,
    bottom_cm: float,
    ramp_s: float,
    times_s: NDArray,
    radii_cm: NDArray,
    cells: int,
    tolerance: float,
) -> NDArray:
    """[species, time, radius] on a grid that is finer towards the walls. The times must ascend."""
    loading = np.atleast_1d(np.asarray(loading_um, float))
    nodes = meniscus_cm + (bottom_cm - meniscus_cm) * np.sin(np.linspace(0, np.pi / 2, cells)) ** 2
    faces = (nodes[1:] + nodes[:-1]) / 2
    volumes = np.diff(np.r_[nodes[0], faces, nodes[-1]] ** 2)[:, None] / 2
    spreading = np.outer(faces / np.diff(nodes), d_cm2_s)
    drift = np.outer(faces**2 / 2, s_svedberg) * 1e-13 * (rpm * np.pi / 30) ** 2
    makeup = np.array([[1], [2]] if len(loading) == 1 else [[1, 0], [0, 1], [1, 1]])
    instant, flux = np.isinf(koff_per_s), np.zeros((cells + 1, len(makeup)))

    def species(state: NDArray) -> NDArray:
        """The unknowns are the totals if the reaction is instantaneous, else the species."""
        return _equilibrium(state, kd_um) if instant else state

    def slope(state: NDArray, time: float) -> NDArray:
        c = species(state.reshape(cells, -1))
        field = 1.0 if time >= ramp_s else (time / ramp_s) ** 2
        flux[1:-1] = field * drift * (c[1:] + c[:-1]) - spreading * (c[1:] - c[:-1])
        change = (flux[:-1] - flux[1:]) / volumes
        if instant:
            return (change @ makeup).ravel()
        formed = koff_per_s * (c[:, 0] * c[:, -2] / kd_um - c[:, -1])
        return (change + np.outer(formed, np.append(-makeup[-1], 1))).ravel()

    start = loading if instant else _equilibrium(loading, kd_um)
    band = 2 * len(start) - 1 if instant else len(start)
    history = odeint(
        slope,
        np.tile(start, cells),
        np.r_[0, times_s],
        ml=band,
        mu=band,
        rtol=tolerance,
        atol=tolerance * loading.max(),
        mxstep=10**6,
    )
    found = species(history[1:].reshape(len(times_s), cells, -1))
    return CubicSpline(nodes, found, axis=1)(radii_cm).transpose(2, 0, 1)


def converged_profiles(*, cells: int, **run: Any) -> NDArray:
    """Richardson extrapolation from two grids. More ``cells`` show how far it has converged."""
    coarse, fine = (
        profiles(**run, cells=count + 1, tolerance=1e-8) for count in (cells, 2 * cells)
    )
    return (4 * fine - coarse) / 3
