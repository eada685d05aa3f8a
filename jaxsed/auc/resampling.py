"""Unregularised fits of many resampled data sets at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed import solvers
from jaxsed._core.blocking import bucket, in_blocks, map_items, on_host, pad, solver_size
from jaxsed.auc.inversion import Inversion

_FEWEST_SLOTS, _SPARE_SLOTS = 32, 10
#: Equilibrium profiles have fewer features than this.
_FEW_FEATURES = 16


@jax.jit
def _solve_block(rows: Any, kernel: Any, shared: dict[str, Any]) -> solvers.Solution:
    return map_items(lambda data: solvers.sparse_nnls(kernel, data, **shared), rows, 128)


class Fits(NamedTuple):
    x: NDArray
    chi2: NDArray
    converged: NDArray


def square_root(gram: NDArray, moment: NDArray) -> tuple[NDArray, NDArray]:
    """A short kernel and short data that have these normal equations, by pivoted Cholesky."""
    from scipy.linalg import lapack, solve_triangular

    norms = np.sqrt(np.maximum(np.diag(gram), 1e-10 * np.diag(gram).max() + 1e-300))
    routine: Any = lapack.get_lapack_funcs("pstrf", (gram,))
    factor, order, rank, _ = routine(gram / norms / norms[:, None], tol=1e-12, lower=True)
    order, factor = order - 1, np.tril(factor[:, :rank])
    data = solve_triangular(factor[:rank], (moment / norms)[order[:rank]], lower=True)
    return factor[np.argsort(order)] * norms[:, None], data


class Experiment:
    """A fit, reduced to one number per feature that the data can resolve.

    Independent noise in the measured points is independent noise in these numbers, so a data set
    is resampled without touching the points.
    """

    def __init__(
        self, kernel: NDArray, data: NDArray, free: NDArray, tolerance: float = 0.3
    ) -> None:
        self.kernel, self.data, self.free, self.tolerance = kernel, data, free, tolerance

    @classmethod
    def of(cls, inversion: Inversion) -> "Experiment":
        """In units of the noise. Every fit refines the parameters again, to first order."""
        n, variance = inversion.size, inversion.variance * inversion.inflation**2
        gram, moment, _ = (np.asarray(part) / variance for part in inversion.joint)
        own = gram[n:, n:] + np.diag(inversion.scales**-2.0)
        response = np.linalg.solve(own, gram[n:, :n])
        reduced = gram[:n, :n] - gram[:n, n:] @ response, moment[:n] - moment[n:] @ response
        return cls(*square_root(*reduced), inversion.free)

    @property
    def _is_smooth(self) -> bool:
        return len(self.data) < _FEW_FEATURES

    @cached_property
    def _padded(self) -> tuple[Any, Any]:
        # A grid and the same with its points halfway share a program.
        size = solver_size(max(len(self.kernel), 256))
        features = _FEW_FEATURES if self._is_smooth else bucket(len(self.data), 128)
        kernel = pad(pad(self.kernel.T, features).T, size)
        return jax.device_put((kernel, kernel @ kernel.T))

    def draw(self, amounts: NDArray, count: int, rng: np.random.Generator) -> NDArray:
        """Noisy data sets of one sample, or of ``count`` samples."""
        return amounts @ self.kernel + rng.standard_normal((count, len(self.data)))

    @on_host()
    def fit(self, data: NDArray | Sequence, start: NDArray, free: NDArray | bool = True) -> Fits:
        """One fit per row of ``data``, of the unknowns that are ``free``."""
        (kernel, gram), size = self._padded, len(self.kernel)
        rows, start = pad(np.transpose(data), kernel.shape[1]).T, pad(start, len(kernel))
        shared = {
            "tolerance": self.tolerance,
            "gram": gram,
            "free": pad(self.free & free, len(kernel)),
        }
        slots = bucket(int(np.count_nonzero(start)) + _SPARE_SLOTS, _FEWEST_SLOTS)
        slots = _FEW_FEATURES if self._is_smooth else slots
        x, chi2, todo = np.zeros((len(rows), size)), np.zeros(len(rows)), np.arange(len(rows))
        while len(todo):
            index = np.argsort(-start)[:slots]
            shared = jax.device_put(shared | {"index": index, "start": start[index]})
            blocks = [_solve_block(block, kernel, shared) for block in in_blocks(rows[todo])]
            found, misfit, converged = (
                np.concatenate(part)[: len(todo)] for part in zip(*blocks, strict=True)
            )
            x[todo], chi2[todo] = found[:, :size], misfit
            todo = todo[~converged]
            if slots >= min(kernel.shape):
                break
            slots = bucket(slots + 1, _FEWEST_SLOTS)
        return Fits(x, chi2, ~np.isin(np.arange(len(rows)), todo))

    def fit_one(self, data: NDArray, start: NDArray, free: NDArray | bool = True) -> Fits:
        return Fits(*(part[0] for part in self.fit([data], start, free)))
