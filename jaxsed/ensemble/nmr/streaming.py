"""Feeding a pool to one compiled program, block by block."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed._core.sharding import device_count
from jaxsed._core.shrinking import shrunk
from jaxsed.ensemble.nmr.sites import Anchors, Lookup
from jaxsed.io.atoms import Pool
from jaxsed.io.nmr.rows import Row
from jaxsed.kernels.amides import amide_hydrogens


def nuclei_at(anchors: Array) -> Array:
    """[..., 3] positions from the [..., 3, 3] coordinates of `sites.Anchors`."""
    return amide_hydrogens(anchors[..., 0, :], anchors[..., 1, :], anchors[..., 2, :])


def pool_lookup(pool: Pool) -> Lookup:
    return Lookup(pool.atoms, pool.take([0])[0], pool.label)


def check_finite(matrix: NDArray, rows: list[Row], label: str) -> None:
    if not np.isfinite(matrix).all():
        row, conformer = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"Conformer {conformer} of {label} has no finite prediction for {rows[row].label}, "
            "since two of its atoms coincide. Remove that conformer, or that row."
        )


def stream(
    pool: Pool, compute: Callable[[NDArray], Any], progress: Progress, what: str
) -> Iterator[Any]:
    """The arrays that ``compute`` returns for each block, without their padding."""
    room = shrunk(2**19 if on_cpu() else 2**22) * device_count() // len(pool.atoms)
    size = 1 << min(max(room, 1).bit_length() - 1, (len(pool) - 1).bit_length())
    done, told = 0, 0
    for block in pool.blocks(size):
        count = len(block)
        results = compute(block if count == size else pad(block, size, repeat=True))
        yield jax.tree.map(lambda array, count=count: np.asarray(array)[:count], results)
        done += count
        if done - told >= max(len(pool) / 5, 2000):
            progress(f"{what}: {done:,} of {len(pool):,} conformers")
            told = done


class Nuclei(NamedTuple):
    """One position for each row. A group of protons, such as a methyl's, is put at its centre."""

    anchors: NDArray  # [row, member, 3]
    shares: NDArray  # [row, member]; 0 pads

    @classmethod
    def of(cls, nuclei: list[list[list[Anchors]]]) -> "Nuclei":
        groups = [row[0] for row in nuclei]
        sizes = np.array([len(group) for group in groups])[:, None]
        anchors = np.array([group + group[:1] * (sizes.max() - len(group)) for group in groups])
        return cls(anchors, (np.arange(sizes.max()) < sizes) / sizes)

    def positions(self, xyz: NDArray) -> NDArray:
        return np.asarray(_centres(np.take(xyz, self.anchors, axis=-2), self.shares))


@jax.jit
def _centres(anchors: Array, shares: Array) -> Array:
    return (shares[..., None] * nuclei_at(anchors.astype(float))).sum(-2)
