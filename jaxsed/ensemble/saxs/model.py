"""The scattering of conformers, computed in blocks whose shapes let programs be reused."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, on_cpu, pad, whole_blocks
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed._core.sharding import device_count, spread
from jaxsed._core.shrinking import shrunk
from jaxsed.ensemble.saxs.groups import assign
from jaxsed.io.atoms import Atoms, Pool
from jaxsed.kernels import debye
from jaxsed.kernels.surface import exposed_fraction

#: The greatest distance between two atoms, in A.
MOST_REACH = 4096
#: Values of q in one call.
_Q_BLOCK = 256
#: A lone structure of up to this many atoms takes less time than compiling does, so it is padded.
_PADDED_ATOMS = 4096


def _in_threads(function: Callable[[NDArray], NDArray], blocks: Iterable) -> Iterator[NDArray]:
    """In order, with a block on each core: the loops of one block are too short to share."""
    workers = min(os.cpu_count() or 1, 16) if on_cpu() else 2
    with ThreadPoolExecutor(workers) as executor:
        pending: deque[Future] = deque()
        for number, block in enumerate(blocks):
            pending.append(executor.submit(function, block))
            # The first block compiles for all.
            if number == 0 or len(pending) > workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _profiles(points: NDArray, hydration: NDArray | None, **fixed: Any) -> Any:
    return debye.debye_profile(points, hydration=hydration, **fixed)


def partials_at(distributions: NDArray, q: NDArray) -> NDArray:
    """[conformer, 6, q]: the partial profiles of `Scatterer.distributions`."""
    blocks = pad(q, whole_blocks(len(q), _Q_BLOCK)).reshape(-1, _Q_BLOCK)
    rows = [np.hstack([debye.debye_transform(own, b) for b in blocks]) for own in distributions]
    return debye.PARTIALS @ np.array(rows)[..., : len(q)]


class Scatterer:
    """A molecule's scattering groups, ready for ``count`` conformers."""

    def __init__(self, atoms: Atoms, label: str, count: int = 1) -> None:
        self.label, self.groups = label, assign(atoms, label)
        self.mean_radius = float(self.groups.radii.mean())
        size = len(self.groups.kept)
        self._size = bucket(size, 1024) if size * size * count <= _PADDED_ATOMS**2 else size
        self._electrons, self._volumes, self._radii = (
            pad(values, self._size)
            for values in (self.groups.electrons, self.groups.volumes, self.groups.radii)
        )
        #: conformers in one call
        self.block = (
            shrunk(int(np.clip(2**15 // size, 1, 16))) * device_count() if count > 16 else 1
        )

    def _placed(self, xyz: NDArray) -> tuple[NDArray, float]:
        """One whole block of the groups' positions, and a bound on the distances between them."""
        points = xyz[:, self.groups.kept].astype(float)
        points -= points.mean(axis=1, keepdims=True)
        across = 2 * np.sqrt(np.einsum("cai,cai->ca", points, points).max())
        if not across <= MOST_REACH:
            raise InputError(
                f"{self.label} is {across:,.0f} A across, over the limit of {MOST_REACH:,} A. "
                "Check its coordinates, and remove atoms that have only a placeholder position."
            )
        points = np.pad(points, ((0, 0), (0, self._size - points.shape[1]), (0, 0)))
        return pad(points, self.block, repeat=True), 2 ** np.ceil(np.log2(max(across, 128))) + 1

    def radius_of_gyration(self, xyz: NDArray) -> NDArray:
        """Of the groups' positions, unweighted."""
        return np.sqrt(xyz[..., self.groups.kept, :].var(axis=-2).sum(axis=-1))

    def distributions(self, xyz: NDArray) -> NDArray:
        """[conformer, 6, bin], from which `partials_at` gives the partial profiles at any q."""

        def compute(block: NDArray) -> NDArray:
            points, reach = self._placed(block)
            exposed = spread(exposed_fraction, 0)(points, self._radii)
            weights = debye.partial_weights(self._electrons, self._volumes, exposed)
            sums = spread(debye.pair_distribution, 0, 1)(points, weights, reach=reach)
            return np.asarray(sums)[: len(block)]

        blocks = (xyz[k : k + self.block] for k in range(0, len(xyz), self.block))
        found = list(_in_threads(compute, blocks))
        bins = max(part.shape[-1] for part in found)
        return np.concatenate([pad(part.T, bins).T for part in found])

    def profiles(
        self, blocks: Iterable[NDArray], q: NDArray, c1: float, c2: float
    ) -> Iterator[NDArray]:
        """[conformer, q] for each block of at most `block` conformers."""
        padded = pad(q, bucket(len(q), _Q_BLOCK // 2))
        factor = None if c1 == 1 else debye.solvent_factor(padded, c1, self.mean_radius)

        def compute(block: NDArray) -> NDArray:
            points, reach = self._placed(block)
            water = (
                c2 * np.asarray(spread(exposed_fraction, 0)(points, self._radii)) if c2 else None
            )
            fixed = {"electrons": self._electrons, "volumes": self._volumes, "factor": factor}
            found = spread(_profiles, 0, 1)(points, water, q=padded, reach=reach, **fixed)
            return np.asarray(found)[: len(block), : len(q)]

        return _in_threads(compute, blocks)

    def matrix(self, pool: Pool, q: NDArray, c1: float, c2: float, progress: Progress) -> NDArray:
        """[q, conformer] of a whole pool, which is read block by block."""
        matrix, done = np.empty((len(q), len(pool))), 0
        for number, found in enumerate(self.profiles(pool.blocks(self.block), q, c1, c2)):
            if number % 64 == 0:
                progress(f"SAXS profiles: {done:,} of {len(pool):,}")
            matrix[:, done : done + len(found)] = found.T
            done += len(found)
        return matrix
