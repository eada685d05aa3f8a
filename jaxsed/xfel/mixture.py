"""Volumes and poses fitted together, from a random start: a GTM on the rotations.

Frames come in batches. Each is placed in volumes merged from all the other batches, and then takes
the place of its old self in them. The likelihoods are therefore of frames that a volume has not
seen, and the volumes improve many times in each sweep.
"""

import copy
import functools
import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp, softmax

from jaxsed._core.blocking import bucket, pad, whole_blocks
from jaxsed.xfel import steps
from jaxsed.xfel.cells import Cells
from jaxsed.xfel.steps import Band, Model

BATCH = 128
#: Voxels per 1 / diameter, and the speckles from the beam to the last cell.
OVERSAMPLING, SPECKLES = 2.5, 8
_INNER_CELLS, _FEWEST_BATCHES = 320, 6
#: Rotations for cells out to 11 voxels. A grid so coarse cannot use more photons than these.
_GRID, _HOTTEST = 1536, 2000.0


@functools.cache
def _half_grid(count: int) -> Rotation:
    """Even directions, each with turns about the beam of up to 180 degrees: Friedel's half."""
    turns = round((count * math.pi / 4) ** (1 / 3))
    directions = -(-count // turns)
    turn, place = np.divmod(np.arange(count), directions)
    tilt, spiral = np.arccos(1 - (2 * place + 1) / directions), place * (math.sqrt(5) - 1) / 2
    spin = (turn + (place * math.sqrt(2)) % 1) * math.pi / turns
    return Rotation.from_euler("ZYZ", np.column_stack([math.tau * spiral, tilt, spin])).inv()


class Placed(NamedTuple):
    """Frames in each of the volumes."""

    poses: NDArray  # [volume, frame, 3, 3]
    scores: NDArray  # [volume, frame]
    #: [frame]: `Cells.excess_variance` from the best volume, and from the baseline
    misfit: NDArray
    variance: NDArray
    #: [frame]: the standard error of either
    error: NDArray
    #: [frame, volume]: the blend of the volumes' slices that is nearest the frame
    blend: NDArray
    #: [frame, volume, volume]: chi-square between the slices, per photon
    gaps: NDArray


class Mixture:
    def __init__(self, counts: NDArray, cells: Cells, random: np.random.Generator) -> None:
        self.cells, self.random, self.count = cells, random, len(counts)
        batches = max(_FEWEST_BATCHES, -(-len(counts) // BATCH))
        self._rows = np.array_split(random.permutation(len(counts)), batches)
        self._padded = [pad(rows, BATCH, repeat=True) for rows in self._rows]
        self.counts = counts
        self._batches = [jnp.asarray(pad(counts[rows], BATCH)) for rows in self._rows]
        self._inner = min(len(cells.q), max(_INNER_CELLS, whole_blocks(cells.count // 5, 64)))
        self.band = Band(jnp.asarray(cells.q), jnp.asarray(cells.baseline))
        self.inner = Band(*(jnp.asarray(a[: self._inner]) for a in (cells.q, cells.baseline)))
        reach = cells.radii[: self._inner].max()
        self._grid_size = min(bucket(int(_GRID * (reach / 12) ** 3), _GRID), 32 * _GRID)
        self.poses = Rotation.random(len(counts), random).as_matrix().astype(np.float32)[None]
        #: [volume, frame]: the share of each frame, its log-likelihood, and its slice's mean
        self.weights = np.ones((1, len(counts)), np.float32)
        self.scores, self.levels = np.zeros_like(self.weights), np.ones_like(self.weights)
        self._sums: NDArray = np.empty(0)
        self._totals: NDArray = np.empty(0)
        self._fine = False  # whether the sums are those of all cells

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def evidence(self) -> float:
        """The mean log-likelihood of a frame, over that of the baseline."""
        return float(np.asarray(logsumexp(self.scores, 0, self.weights.mean(1)[:, None])).mean())

    def grid(self, finer: int = 1) -> NDArray:
        """Turned at random each time, so that no volume learns it."""
        turned = _half_grid(finer * self._grid_size).as_quat(scalar_first=True)
        w, x, y, z = Rotation.random(None, self.random).as_quat(scalar_first=True)
        product = np.array([[w, x, y, z], [-x, w, -z, y], [-y, z, w, -x], [-z, -y, x, w]])
        return (turned @ product).astype(np.float32)

    def _deposit(self, volume: int, batch: int, counts: object, band: Band) -> NDArray:
        rows = self._padded[batch]  # the padding has no photons, and so adds nothing
        poses, weights, levels = (a[volume, rows] for a in (self.poses, self.weights, self.levels))
        side = self.cells.side(len(band.q))
        return np.asarray(steps.deposit(counts, poses, weights, levels, band, side=side))

    def _merge(self, batches: list, band: Band) -> None:
        each = [
            [self._deposit(v, *batch, band) for batch in enumerate(batches)]
            for v in range(len(self))
        ]
        self._sums = np.array(each)
        self._totals, self._fine = self._sums.sum(1), band is self.band

    def _replace(self, batch: int, counts: object, band: Band) -> None:
        rows = self._rows[batch]
        priors = np.log(self.weights.mean(1, keepdims=True) + 1e-9)
        self.weights[:, rows] = softmax(self.scores[:, rows] + priors, 0)
        for volume in range(len(self)):
            new = self._deposit(volume, batch, counts, band)
            self._totals[volume] += new - self._sums[volume, batch]
            self._sums[volume, batch] = new

    def sums(self, volume: int) -> NDArray:
        """Of all frames and cells."""
        self._merge_all_cells()
        return self._totals[volume]

    def _merge_all_cells(self) -> None:
        if not self._fine:
            self._merge(self._batches, self.band)

    def model(self, volume: int, without: int | None = None) -> Model:
        own = 0 if without is None else self._sums[volume, without]
        return steps.estimate(self._totals[volume] - own)

    def anneal(self, coolest: float, sweeps: int) -> None:
        """Draw poses from a coarse grid by the inner cells, counting ever more of their photons.

        Up to twice as many sweeps follow, while they help.
        """
        batches = [jnp.asarray(np.asarray(batch)[:, : self._inner]) for batch in self._batches]
        typical = min(_HOTTEST, float(np.median(self.counts[:, : self._inner].sum(1))) * 1.5)
        heats = np.geomspace(min(coolest, typical), typical, sweeps)
        self.levels[:], history = 1, []
        self._merge(batches, self.inner)
        for heat in np.pad(heats, (0, 2 * sweeps), "edge").astype(np.float32):
            for batch, (rows, counts) in enumerate(zip(self._rows, batches, strict=True)):
                grid = self.grid()
                for volume in range(len(self)):
                    shares = self.random.random((2, BATCH), np.float32)
                    model = self.model(volume, batch)
                    drawn = steps.draw(model.volume, grid, counts, self.inner, heat, shares)
                    for stored, new in zip((self.poses, self.scores), drawn, strict=True):
                        stored[volume, rows] = np.asarray(new)[: len(rows)]
                self._replace(batch, counts, self.inner)
            history.append(self.evidence)
            if len(history) >= sweeps + 2 and history[-1] < 1.005 * history[-3]:
                break

    def refine(self, searches: tuple[bool, ...]) -> None:
        """Sweeps with all cells, each from the last poses, or with a search of the grid too."""
        self._merge_all_cells()
        for searching in searches:
            for batch, (rows, counts) in enumerate(zip(self._rows, self._batches, strict=True)):
                for volume in range(len(self)):
                    last = self.poses[volume, self._padded[batch]]
                    found = self._fit(self.model(volume, batch), last, counts, searching)
                    for stored, new in zip(
                        (self.poses, self.scores, self.levels), found, strict=True
                    ):
                        stored[volume, rows] = np.asarray(new)[: len(rows)]
                self._replace(batch, counts, self.band)

    def _fit(self, model: Model, poses: NDArray, counts: object, searching: bool) -> tuple:
        if searching:
            starts = steps.search(model, self.grid(2), poses, counts, self.inner, self.band)
        else:
            starts = steps.better_twin(model, poses, counts, self.band)
        return steps.polish(model, starts, counts, self.band)

    def _placed(
        self, models: list[Model], poses: NDArray, scores: NDArray, counts: NDArray
    ) -> Placed:
        size = len(counts)
        volumes = [model.volume for model in models]
        padded = (pad(each, BATCH) for each in (counts, self.cells.shot_variance(counts)))
        compared = steps.compare(volumes, poses, scores, *padded, self.band)
        spread = self.cells.excess_variance(counts)
        misfit, blend, gaps = (np.asarray(each)[:size] for each in compared)
        return Placed(poses[:, :size], scores[:, :size], misfit, *spread, blend, gaps)

    def placed(self) -> Placed:
        """Its own frames, each in volumes that leave it out."""
        parts = []
        for batch, (rows, padded) in enumerate(zip(self._rows, self._padded, strict=True)):
            models = [self.model(volume, batch) for volume in range(len(self))]
            parts.append(
                self._placed(
                    models, self.poses[:, padded], self.scores[:, padded], self.counts[rows]
                )
            )
        return _joined(parts, np.argsort(np.concatenate(self._rows)))

    def place(self, counts: NDArray) -> Placed:
        """Other frames, which change nothing."""
        models, parts = [self.model(volume) for volume in range(len(self))], []
        unknown = np.tile(np.eye(3, dtype=np.float32), (BATCH, 1, 1))
        for start in range(0, len(counts), BATCH):
            batch = jnp.asarray(pad(own := counts[start : start + BATCH], BATCH))
            found = [self._fit(model, unknown, batch, True) for model in models]
            poses, scores = (np.array([each[k] for each in found]) for k in range(2))
            parts.append(self._placed(models, poses, scores, own))
        return _joined(parts, slice(None))

    def divided(self) -> "Mixture":
        """With the worst volume split in two, along its residuals' leading radial mode."""
        misfit = np.clip(self.placed().misfit, -1, 1)
        worst = int(np.argmax(self.weights @ misfit))
        weights, volume = self.weights[worst], self.model(worst).volume
        rings = np.rint(np.linalg.norm(self.cells.q, axis=1) / 1.5).astype(int)
        summing = np.eye(rings.max() + 1, dtype=np.float32)[rings]
        residuals = np.empty((self.count, summing.shape[1]))
        for rows, padded in zip(self._rows, self._padded, strict=True):
            poses = self.poses[worst, padded]
            shares = np.asarray(steps.shares(volume, poses, self.band))[: len(rows)] @ summing
            expected = shares * self.counts[rows].sum(1, keepdims=True).clip(1)
            residuals[rows] = (self.counts[rows] @ summing - expected) / np.sqrt(expected + 1)
        residuals -= np.average(residuals, 0, weights)
        upper = np.linalg.svd(residuals * weights[:, None], full_matrices=False)[0][:, 0] > 0
        child = self.of([*range(len(self)), worst])
        child.weights[worst] *= ~upper
        child.weights[-1] *= upper
        return child

    def of(self, volumes: list[int]) -> "Mixture":
        """A copy with these volumes, which has yet to merge them."""
        other = copy.copy(self)
        for name in ("poses", "weights", "scores", "levels"):
            setattr(other, name, getattr(self, name)[volumes])
        other._fine = False
        return other


def _joined(parts: list[Placed], order: NDArray | slice) -> Placed:
    columns = list(zip(*parts, strict=True))
    by_volume = [np.concatenate(column, 1)[:, order] for column in columns[:2]]
    return Placed(*by_volume, *(np.concatenate(column)[order] for column in columns[2:]))
