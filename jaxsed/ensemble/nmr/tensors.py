"""The tensor that best explains couplings or shifts, and its principal axes."""

import warnings
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, pad
from jaxsed._core.errors import InputError
from jaxsed.kernels.rdc import TensorFit, fit_tensor, tensor_matrix

_WORST_CONDITION = 1e6


class Solution(NamedTuple):
    matrix: NDArray
    predicted: NDArray
    q: float
    chi2: float  # per point
    condition: float
    #: of the eigenvalues, from the scatter of the residuals
    eigenvalue_errors: list[float]


as_matrix = jax.jit(tensor_matrix)


@jax.jit
def _fit(basis: Array, values: Array, weights: Array) -> tuple[TensorFit, Array, Array]:
    fit = fit_tensor(basis, values, weights)
    return fit, tensor_matrix(fit.components), tensor_matrix(jax.numpy.eye(5))


def _axes(matrix: NDArray) -> tuple[NDArray, NDArray]:
    values, vectors = np.linalg.eigh(matrix)
    order = np.argsort(np.abs(values))
    return values[order], vectors[:, order] * np.sign(np.linalg.det(vectors[:, order]))


def principal(matrix: NDArray) -> tuple[list[float], list[float]]:
    """Eigenvalues with |xx| <= |yy| <= |zz|, and ZYZ Euler angles that are all in [0, 180].

    The columns of Rz(alpha) Ry(beta) Rz(gamma) are the principal axes.
    """
    from scipy.spatial.transform import Rotation

    values, vectors = _axes(matrix)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # with the z axes parallel, gamma is set to 0
        alpha, beta, gamma = Rotation.from_matrix(vectors).as_euler("ZYZ", degrees=True)
    if alpha < 0:
        alpha, beta, gamma = alpha + 180, 180 - beta, -gamma
    return values.tolist(), [float(alpha), float(beta), float(gamma % 180)]


def solve(basis: NDArray, values: NDArray, errors: NDArray, what: str) -> Solution:
    """``what`` names the data in messages."""
    count, size = len(values), bucket(len(values), 128)
    if count <= 5:
        raise InputError(
            f"Only {count} values of {what} can be used. A tensor has 5 components, so give at "
            "least 6."
        )
    arrays = (pad(array, size) for array in (basis, values, 1 / errors))
    fit, matrix, units = jax.tree.map(np.asarray, _fit(*arrays))
    largest, *_, smallest = fit.singular_values
    if not largest < _WORST_CONDITION * smallest:
        raise InputError(
            f"The vectors of {what} point in too few directions to fix a tensor. Give more of them."
        )
    predicted = fit.predicted[:count]
    chi2 = float(np.sum(((predicted - values) / errors) ** 2))
    axes = _axes(matrix)[1]
    slopes = np.einsum("ik,cij,jk->kc", axes, units, axes)
    spread = np.sqrt(np.sum(slopes @ fit.covariance * slopes, 1) * chi2 / (count - 5))
    condition = float(largest / smallest)
    return Solution(matrix, predicted, float(fit.q), chi2 / count, condition, spread.tolist())
