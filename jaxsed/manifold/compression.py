"""Principal components of snapshots that are only ever read in blocks."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrunk
from jaxsed.io import checkpoints
from jaxsed.io.snapshots import Snapshots
from jaxsed.manifold.points import Frame, as_source, framed

_MOST_PASSES, _SETTLED = 8, 2e-3


class Compression(NamedTuple):
    scores: NDArray  # [snapshot, component], float32
    basis: NDArray  # [feature, component], orthonormal
    mean: NDArray
    variances: NDArray  # of the scores, descending
    total_variance: float

    def project(self, rows: Any) -> NDArray:
        """The scores of other snapshots."""
        return _scores(as_source(rows), self.mean, self.basis)


def _blocks(source: Snapshots, frame: Frame) -> Iterator[NDArray]:
    """Framed rows, all of one shape: zeros fill the last block."""
    size = min(max(shrunk(2 ** (22 if on_cpu() else 26)) // source.shape[1], 16), len(source))
    for at in range(0, len(source), size):
        block = framed(source, frame, at, at + size)
        yield block if len(block) == size else pad(block, size)


@jax.jit
def _moments(block: jax.Array, basis: jax.Array | None) -> tuple[jax.Array, ...]:
    scores = block if basis is None else jnp.matmul(block, basis, precision="highest")
    second = jnp.matmul(scores.T, block, precision="highest").T
    return block.sum(0), (block * block).sum(0), second


def _covariance(source: Snapshots, frame: Frame, basis: NDArray | None) -> tuple[Any, float, Any]:
    """One pass: the mean, the total variance, and the covariance times ``basis``."""
    own = None if basis is None else jnp.asarray(basis, jnp.float32)
    sums: Any = (0.0, 0.0, 0.0)
    for block in _blocks(source, frame):
        parts = _moments(block, own)
        sums = [total + np.asarray(part, float) for total, part in zip(sums, parts, strict=True)]
    mean, squares, second = (total / len(source) for total in sums)
    product = second - np.outer(mean, mean if basis is None else mean @ basis)
    return mean, float((squares - mean**2).sum()), product


def _scores(source: Snapshots, mean: NDArray, basis: NDArray) -> NDArray:
    frame, own = Frame(mean, Frame.around(source).unit), jnp.asarray(basis, jnp.float32)
    parts = [np.asarray(jnp.matmul(b, own, precision="highest")) for b in _blocks(source, frame)]
    return np.concatenate(parts, dtype=np.float32)[: len(source)] * np.float32(frame.unit)


def compress(
    source: Any, n_components: int, *, seed: int = 0, progress: Progress = silent
) -> Compression:
    """Streamed PCA. It holds the scores and one block, and reads the source 2 to 9 times.

    Narrow snapshots get their exact covariance. Wide ones get subspace iteration, until a pass
    adds under 0.2% to the variance that is kept.
    """
    source = as_source(source)

    def inputs() -> Iterator[Any]:
        yield int(n_components), int(seed)
        step = max(2**22 // source.shape[1], 1)
        yield from (source[at : at + step] for at in range(0, len(source), step))

    work = partial(_compress, source, n_components, seed, progress)
    return checkpoints.stage("components", Compression, inputs, work)


def _compress(source: Snapshots, n_components: int, seed: int, progress: Progress) -> Compression:
    features, frame = source.shape[1], Frame.around(source)
    if not 1 <= n_components <= min(source.shape):
        raise InputError(
            f"{source.name} has {len(source)} snapshots of {features} values, which cannot give "
            f"{n_components} principal components."
        )
    width = n_components + max(n_components // 4, 16)

    def leading(matrix: NDArray) -> tuple[NDArray, NDArray]:
        variances, axes = np.linalg.eigh(matrix)
        return variances[::-1][:n_components], axes[:, ::-1][:, :n_components]

    if features <= max(min(8 * width, 4096), width):
        progress("Principal components")
        mean, total, product = _covariance(source, frame, None)
        variances, axes = leading(product)
    else:
        product, kept = np.random.default_rng(seed).standard_normal((features, width)), [0.0]
        while True:
            progress(f"Principal components: pass {len(kept)}")
            basis = np.linalg.qr(product)[0]
            mean, total, product = _covariance(source, frame, basis)
            variances, axes = leading(basis.T @ product)
            kept.append(variances.sum())
            if len(kept) > _MOST_PASSES or kept[-1] - kept[-2] <= _SETTLED * kept[-1]:
                break
        axes = basis @ axes
    axes = (axes * np.sign(axes[np.abs(axes).argmax(0), range(n_components)])).astype(np.float32)
    mean, scale = frame.origin + frame.unit * mean, frame.unit**2
    variances = np.maximum(variances, 0) * scale
    return Compression(_scores(source, mean, axes), axes, mean, variances, total * scale)
