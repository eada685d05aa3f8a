"""Patterns of conformers, by interpolation in each one's amplitudes or by the direct sum."""

import math
from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad, whole_blocks
from jaxsed.io.photons.detector import BAD, Detector
from jaxsed.kernels import diffraction, rotations
from jaxsed.xfel.truth import SimulateResult

#: Voxels of amplitude per 1 / diameter: as many as fit, within these limits.
_FINEST, _COARSEST = 5.0, 3.0
_MOST_RADIUS = 200
_KEPT_BYTES, _BLOCK_COUNTS = 2**31, 2**24
#: What a point of the direct sum costs, in multiplications of a matrix product.
_DIRECT_COST = 100

_volume = jax.jit(diffraction.amplitude_volume, static_argnames="radius")
_direct = jax.jit(diffraction.diffraction_patterns)
_interpolated = jax.jit(diffraction.interpolated_patterns)
_matrices = jax.jit(rotations.quaternion_to_matrix)


@jax.jit
def _noisy(seed: Array, batch: Array, patterns: Array, fluence: Array, correction: Array) -> Array:
    key = jax.random.fold_in(jax.random.key(seed), batch)
    return diffraction.shot_noise(key, patterns * fluence[:, None] * correction)


def choose_oversampling(detector: Detector, diameter: float, frames: float) -> float | None:
    """None where the direct sum is cheaper, for ``frames`` a conformer, or no volume would fit."""
    speckles = detector.radii[detector.mask != BAD].max() * diameter / (detector.wavelength or 1)
    oversampling = min(_FINEST, _MOST_RADIUS / speckles)
    cheaper = _DIRECT_COST * frames * len(detector) < 16 * (oversampling * speckles) ** 3
    return None if cheaper or oversampling < _COARSEST else float(oversampling)


def coefficients(atomic_numbers: NDArray) -> NDArray:
    """[element, 9]: those of the International Tables' form factors."""
    import gemmi

    tables = [gemmi.Element(int(number)).it92 for number in atomic_numbers]
    return np.array([table.get_coefs() for table in tables], np.float32)


class Renderer:
    """|F|^2 on the detector for batches of quaternions. Volumes are kept while they fit."""

    def __init__(
        self, atoms: tuple[NDArray, NDArray, NDArray], detector: Detector, voxel: float | None
    ) -> None:
        self._owners, self._numbers, self._xyz = atoms
        self._voxel, self._kept = voxel, {}
        used = detector.mask != BAD
        self.correction = jnp.asarray(detector.correction * used, jnp.float32)
        q = detector.scattering * used[:, None] / (detector.wavelength or 1) / (voxel or 1)
        self._q = jnp.asarray(q, jnp.float32)
        self._radius = whole_blocks(math.ceil(np.linalg.norm(q, axis=1).max()) + 1, 4)
        values = (2**18 if on_cpu() else 2**24) // len(detector)
        self.batch = 2 ** int(math.log2(max(values if voxel else min(values, 4), 1)))

    def _pattern_function(self, conformer: int) -> partial[Array]:
        own = slice(*np.searchsorted(self._owners, [conformer, conformer + 1]))
        elements, kinds = np.unique(self._numbers[own], return_inverse=True)
        xyz, table = self._xyz[own], coefficients(elements)
        if self._voxel is None:
            composition = np.eye(len(elements), dtype=np.float32)[kinds]
            return partial(_direct, xyz, composition, table, q=self._q)
        groups = tuple(xyz[kinds == kind] for kind in range(len(elements)))
        volume = _volume(groups, table, np.float32(self._voxel), radius=self._radius)
        return partial(_interpolated, volume, q_voxels=self._q)

    def patterns(self, conformer: int, quaternions: NDArray) -> Iterator[tuple[slice, Array]]:
        """Each batch's rows, and its patterns, of which the last are padding."""
        function = self._kept.get(conformer) or self._pattern_function(conformer)
        if self._voxel is None or 32 * self._radius**3 * len(self._kept) < _KEPT_BYTES:
            self._kept[conformer] = function
        for start in range(0, len(quaternions), self.batch):
            rows = slice(start, start + self.batch)
            batch = pad(quaternions[rows].astype(np.float32), self.batch, repeat=True)
            yield rows, function(_matrices(batch))

    def counts(
        self, seed: int, labels: NDArray, quaternions: NDArray, fluence: NDArray
    ) -> Iterator[NDArray]:
        size, number = max(self.batch, _BLOCK_COUNTS // len(self._q)), 0
        for start in range(0, len(labels), size):
            own = labels[start : start + size]
            block = np.empty((len(own), len(self._q)), np.int32)
            for conformer in np.unique(own).tolist():
                places = np.flatnonzero(own == conformer)
                for rows, patterns in self.patterns(conformer, quaternions[start + places]):
                    scale = pad(fluence[start + places[rows]].astype(np.float32), self.batch)
                    drawn = _noisy(seed, number := number + 1, patterns, scale, self.correction)
                    block[places[rows]] = np.asarray(drawn)[: len(places[rows])]
            yield block


def frames(truth: SimulateResult) -> Iterator[NDArray]:
    voxel = truth.oversampling and 1 / (truth.oversampling * truth.diameter)
    atoms = (truth.atom_conformers, truth.atomic_numbers, truth.xyz)
    renderer = truth.renderer or Renderer(atoms, truth.detector, voxel)
    return renderer.counts(truth.options["seed"], truth.labels, truth.quaternions, truth.fluence)
