"""Poses and maps against others, up to what snapshots cannot fix: a global rotation and the hand.

A pose ``A`` takes the particle's frame to the laboratory's, where the beam runs along z: a
snapshot samples the volume at ``A.T @ q``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

#: Half a turn about the beam. Applied to every pose, it gives the poses of the mirror image.
HALF_TURN = np.diag([-1.0, -1.0, 1.0])


class PoseErrors(NamedTuple):
    radians: NDArray  # of each snapshot
    rotation: NDArray  # ``found`` is close to ``truth @ rotation``
    mirrored: bool  # after a half turn about the beam


class Alignment(NamedTuple):
    volume: NDArray  # the moving map on the fixed one
    correlation: float
    mirrored: bool


def _closest(offsets: NDArray, rotation: NDArray) -> tuple[NDArray, NDArray]:
    """Of each snapshot's equivalent offsets, the nearest to a rotation, and its angle from it."""
    traces = np.einsum("nkij,ij->nk", offsets, rotation)
    angles = np.arccos(np.clip((traces.max(1) - 1) / 2, -1, 1))
    return offsets[np.arange(len(offsets)), traces.argmax(1)], angles


def pose_errors(
    found: NDArray, truth: NDArray, *, symmetry: NDArray | None = None, friedel: bool = False
) -> PoseErrors:
    """Angles between [snapshot, 3, 3] poses, after the global rotation and hand that fit best.

    ``symmetry`` lists the particle's rotations, in the frame of ``truth``. With ``friedel`` each
    snapshot may also be half a turn about the beam from its true pose. Outliers are ignored.
    """
    group = np.eye(3)[None] if symmetry is None else np.asarray(symmetry)
    plain, turned = (
        np.swapaxes(np.asarray(truth)[:, None] @ group, -1, -2) @ (turn @ found)[:, None]
        for turn in (np.eye(3), HALF_TURN)
    )
    fits = []
    for offsets in [np.concatenate([plain, turned], 1)] if friedel else [plain, turned]:
        few = offsets[:: max(1, len(offsets) // 500)]
        starts = few[:: max(1, len(few) // 50)].reshape(-1, 3, 3)
        rotation = min(starts, key=lambda start: np.quantile(_closest(few, start)[1], 0.3))
        for _ in range(5):
            nearest, angles = _closest(offsets, rotation)
            inliers = nearest[angles <= 2 * np.median(angles)]
            rotation = Rotation.from_matrix(inliers).mean().as_matrix()
        fits.append(PoseErrors(_closest(offsets, rotation)[1], rotation, bool(fits)))
    return min(fits, key=lambda fit: np.median(fit.radians))


def _standard(values: NDArray) -> NDArray:
    centred = values - values.mean(-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-300)


def align_maps(moving: NDArray, fixed: NDArray, *, trials: int = 3000) -> Alignment:
    """Turn, shift and if need be mirror one map onto another with the same voxel size."""
    moving, fixed = np.asarray(moving, float), np.asarray(fixed, float)
    dense = [np.maximum(each - 0.1 * each.max(), 0) for each in (moving, fixed)]
    source, target = (np.array(ndimage.center_of_mass(each)) for each in dense)
    offsets = np.indices(fixed.shape).reshape(3, -1).T - target
    squares = np.sum(offsets**2, 1)
    gyration = np.sqrt(np.average(squares, weights=dense[1].ravel()))
    inside = np.random.default_rng(0).permutation(np.flatnonzero(squares < (1.8 * gyration) ** 2))

    def placed(
        volume: NDArray, matrices: NDArray, shift: NDArray, at: NDArray, order: int = 1
    ) -> NDArray:
        points = np.moveaxis(offsets[at] @ matrices + source + shift, -1, 0)
        return ndimage.map_coordinates(volume, points, order=order)

    def refine(start: NDArray, pair: list[NDArray], at: NDArray) -> tuple[float, NDArray, NDArray]:
        wanted = _standard(pair[1].ravel()[at])

        def matrix(step: NDArray) -> NDArray:
            return start @ Rotation.from_rotvec(step[:3] / gyration).as_matrix()

        def misfit(step: NDArray) -> NDArray:
            return _standard(placed(pair[0], matrix(step), step[3:], at)) - wanted

        fit = optimize.least_squares(misfit, np.zeros(6), max_nfev=30)
        return fit.cost, matrix(fit.x), fit.x[3:]

    smooth = [ndimage.gaussian_filter(each, gyration / 8) for each in (moving, fixed)]
    turns = Rotation.random(trials, np.random.default_rng(0)).as_matrix()
    turns, few = np.concatenate([turns, -turns]), inside[:600]
    scores = _standard(placed(smooth[0], turns, np.zeros(3), few)) @ smooth[1].ravel()[few]
    rough = [refine(turn, smooth, inside[:1500]) for turn in turns[np.argsort(-scores)[:16]]]
    rough.sort(key=lambda fit: fit[0])
    fine = (refine(fit[1], [moving, fixed], inside[:20_000]) for fit in rough[:6])
    _, matrix, shift = min(fine, key=lambda fit: fit[0])
    volume = placed(moving, matrix, shift, np.arange(fixed.size), 3)
    correlation = float(_standard(volume[inside]) @ _standard(fixed.ravel()[inside]))
    return Alignment(volume.reshape(fixed.shape), correlation, bool(np.linalg.det(matrix) < 0))
