"""The regularised distribution for a given prior."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed import solvers
from jaxsed._core.blocking import bucket, on_host, pad
from jaxsed.auc import priors
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.resampling import square_root

_LARGE = 512  # unknowns, which is well over the rank of a velocity kernel


class Answer(NamedTuple):
    amounts: NDArray
    alpha: float
    converged: bool


def _roughness(inversion: Inversion) -> NDArray:
    """Its squared norm is the integral of the squared second derivative, along each axis."""
    sizes, shapes = inversion.axis, inversion.shapes
    if shapes is None:
        return solvers.curvature(sizes.grid)
    # The axes have no common unit, so a step along one counts as much as a step along the other.
    balance = (np.median(np.diff(shapes.grid)) / np.median(np.diff(sizes.grid))) ** 2
    return np.vstack(
        [
            np.kron(np.diag(shapes.weights**0.5), solvers.curvature(sizes.grid)),
            np.kron(balance * solvers.curvature(shapes.grid), np.diag(sizes.weights**0.5)),
        ]
    )


def _prior(inversion: Inversion, expected: list[priors.Expected]) -> NDArray:
    prior = inversion.free * 1.0
    for axis in filter(None, (inversion.axis, inversion.shapes)):
        prior *= inversion.along(axis, priors.density(expected, axis) * axis.weights)
    return prior


def response(
    inversion: Inversion,
    answer: Answer,
    expected: list[priors.Expected],
    method: str,
    pushes: NDArray,
) -> NDArray:
    """The change of the amounts for each row of changes in A'y, with alpha held.

    It differentiates the optimality conditions on the host, which compiles nothing.
    """
    x = answer.amounts
    used = inversion.free & (x > 1e-7 * x.max())
    hessian = np.asarray(inversion.joint.gram)[np.ix_(*[np.flatnonzero(used)] * 2)]
    if method == "me":
        hessian += np.diag(answer.alpha / (2 * x[used]))
    elif method == "tp":
        operator = _roughness(inversion)[:, used] / _prior(inversion, expected)[used]
        hessian += answer.alpha * operator.T @ operator
    hessian += np.diag(1e-11 * np.abs(np.diag(hessian)) + 1e-300)
    changes = np.zeros(pushes.shape)
    changes[:, used] = np.linalg.solve(hessian, pushes[:, used].T).T
    return changes


@on_host()
def regularize(
    inversion: Inversion, expected: list[priors.Expected], method: str, confidence: float
) -> Answer:
    if method == "none" or not inversion.best.any():
        return Answer(inversion.best, 0.0, True)
    equations, prior = inversion.equations, _prior(inversion, expected)
    size = len(equations.moment)
    prior = jax.device_put(pad(prior, size))
    if method == "me":
        penalty = solvers.Entropy(prior)
    else:
        rows = pad(_roughness(inversion).T, size).T
        penalty = solvers.Tikhonov(prior, jax.device_put(pad(rows, max(size, len(rows)))))
    ratio = solvers.f_ratio(confidence, inversion.degrees_of_freedom)
    solve = partial(
        solvers.regularize,
        equations,
        penalty,
        chi2_ratio=ratio,
        best=pad(inversion.best, size),
    )
    found = None
    if method == "me" and size > _LARGE:
        root = square_root(*map(np.asarray, equations[:2]))[0]
        found = solve(root=pad(root.T, bucket(root.shape[1], _LARGE // 2)).T)
    # The short cut loses precision on data without noise.
    if found is None or not found.converged:
        found = solve()
    return Answer(np.asarray(found.x)[: inversion.size], float(found.alpha), bool(found.converged))
