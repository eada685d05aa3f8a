"""Multi-OMP: a beam of the most promising supports, grown by one column at a time."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad, whole_blocks
from jaxsed._core.sharding import SPLIT, device_count, placed, spread
from jaxsed._core.shrinking import shrunk
from jaxsed.ensemble.system import System, check_memory, spectrum
from jaxsed.solvers import pursuit
from jaxsed.solvers.pursuit import BLOCK

#: Singular directions below this share of the strongest are dropped; above the other, damped.
_DROPPED, _DAMPED = 5e-5, 0.1
#: Slabs of columns that are screened before the candidates are thinned again.
_SLABS = 16


class Compressed:
    """The system in its leading singular directions, with unit columns in single precision."""

    def __init__(self, system: System, precondition: bool, memory_gb: float) -> None:
        values, vectors = spectrum(system.gram)
        self.singular_values = values
        self.rank = max(int(np.count_nonzero(values > _DROPPED * values[0])), 1)
        self.basis, self.size = vectors[:, : self.rank], system.size
        damping = np.minimum(_DAMPED * values[0] / (values[: self.rank] + 1e-300), 1)
        # Rows are padded so that similar problems share their compiled programs.
        projection = self.basis * (damping if precondition else 1)
        projection = pad(projection.T, max(whole_blocks(self.rank, 4), 12)).T
        self.slab = 2048 if on_cpu() else 32_768
        shape = whole_blocks(self.size, self.slab), projection.shape[1]
        check_memory(shape[0] * shape[1], 8, memory_gb)
        self.data, self.columns = system.data @ projection, np.zeros(shape, np.float32)
        #: the largest share of a column that is dropped, and each column's own chi2
        self.loss, self.single_chi2 = 0.0, np.zeros(self.size)
        for where, block in system.blocks():
            lengths, short = np.linalg.norm(block, axis=1) + 1e-300, block @ projection
            self.columns[where] = short / (np.linalg.norm(short, axis=1)[:, None] + 1e-300)
            lost = np.linalg.norm(block - block @ self.basis @ self.basis.T, axis=1) / lengths
            self.loss = max(self.loss, float(lost.max()))
            pull = np.maximum(block @ system.data, 0) / lengths
            self.single_chi2[where] = system.data @ system.data - pull**2
        self.slabs = placed(list(self.columns.reshape(-1, self.slab // BLOCK, BLOCK, shape[1])))


class Beam(NamedTuple):
    """Supports with positive weights, the best first."""

    supports: NDArray
    weights: NDArray
    residuals: NDArray
    chi2: NDArray


def distinct(supports: NDArray) -> NDArray:
    supports = np.sort(supports, axis=1)
    supports = supports[(np.diff(supports, axis=1) > 0).all(axis=1)]
    supports = supports[np.lexsort(supports.T[::-1])]
    return supports[np.diff(supports, axis=0, prepend=-1).any(axis=1)]


def fit(supports: NDArray, columns: Callable[[NDArray], NDArray], data: NDArray) -> Beam:
    """``columns`` gives the unit columns of some supports."""
    step = shrunk(512 if on_cpu() else 16_384)
    found = [
        jax.device_get(spread(pursuit.fit_supports, 0)(columns(block), data))
        for block in pad(supports, whole_blocks(len(supports) or 1, step)).reshape(
            -1, step, supports.shape[1]
        )
    ]
    weights, residuals, chi2 = (
        np.concatenate(part)[: len(supports)] for part in zip(*found, strict=True)
    )
    order = np.argsort(chi2, kind="stable")[: np.isfinite(chi2).sum()]
    return Beam(supports[order], weights[order], residuals[order], chi2[order])


class _Lowest:
    """The ``count`` lowest scores among all that are offered, with two numbers for each."""

    def __init__(self, count: int, limit: float = np.inf) -> None:
        self.count, self.limit, self._offers = count, limit, [(np.zeros(0), *np.zeros((2, 0), int))]

    def offer(self, chi2: NDArray, products: NDArray, rows: NDArray, first: NDArray | int) -> None:
        """The score of a parent and a column is what the column alone would leave of chi2."""
        needed = np.sqrt(np.maximum(chi2 - self.limit, 0)).astype(np.float32) * np.float32(0.99999)
        row, column = np.divmod(np.flatnonzero(products > needed[:, None]), products.shape[1])
        scores = chi2[row] - products[row, column].astype(float) ** 2
        self._offers.append((scores, rows[row], column + np.broadcast_to(first, len(rows))[row]))
        if sum(len(offer[0]) for offer in self._offers) > 2 * self.count:
            self.kept()

    def kept(self) -> tuple[NDArray, NDArray]:
        scores, rows, columns = map(np.concatenate, zip(*self._offers, strict=True))
        if len(scores) > self.count:
            best = np.argpartition(scores, self.count - 1)[: self.count]
            scores, rows, columns = scores[best], rows[best], columns[best]
            self.limit = scores.max()
        self._offers = [(scores, rows, columns)]
        return rows, columns


def _best_pairs(beam: Beam, problem: Compressed, width: int) -> tuple[NDArray, NDArray]:
    """The best pairs of parent and column all lie in the best pairs of parent and block."""
    count, blocks = len(beam.chi2), problem.slab // BLOCK
    step = 128 if count <= 512 else shrunk(2048 if on_cpu() else 8192) * device_count()
    residuals, found = pad(beam.residuals.astype(np.float32), count + step), _Lowest(width)
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count))
        tile = residuals[start : start + step]
        tile = tile if len(tile) % device_count() else placed(tile, SPLIT)
        for first in range(0, len(problem.slabs), _SLABS):
            slabs = problem.slabs[first : first + _SLABS]
            peaks = np.hstack([spread(pursuit.block_peaks, 0)(tile, slab) for slab in slabs])
            found.offer(beam.chi2[rows], peaks[: len(rows)], rows, first * blocks)
    parents, block = found.kept()
    best = _Lowest(width, found.limit)
    order = np.argsort(block, kind="stable")
    cuts = np.searchsorted(block[order], blocks * np.arange(1, len(problem.slabs)))
    for slab, own in zip(problem.slabs, np.split(order, cuts), strict=True):
        for start in range(0, len(own), 512):
            part = own[start : start + 512]
            rows, places = pad(parents[part], 512), pad(block[part] % blocks, 512)
            products = spread(pursuit.block_products, 0, 2)(residuals[rows], slab, places)
            products = np.asarray(products)
            rows = parents[part]
            best.offer(beam.chi2[rows], products[: len(part)], rows, BLOCK * block[part])
    return best.kept()


def start(problem: Compressed) -> Beam:
    chi2 = np.array([problem.data @ problem.data])
    return Beam(np.zeros((1, 0), int), np.zeros((1, 0)), problem.data[None], chi2)


def grow(beam: Beam, problem: Compressed, width: int) -> Beam:
    """Keep the ``width`` best pairs of parent and column, then fit each distinct one."""
    parents, columns = _best_pairs(beam, problem, width)
    supports = distinct(np.column_stack([beam.supports[parents], columns]))
    return fit(supports, problem.columns.__getitem__, problem.data)
