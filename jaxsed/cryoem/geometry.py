"""Point groups, masks and the resampling of maps."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from jaxsed._core.errors import InputError
from jaxsed.io.mrc import read_map
from jaxsed.manifold.shells import voxel_radii

_GOLDEN = (1 + math.sqrt(5)) / 2
#: The order and axis of two rotations that generate each group, as RELION places it.
_GENERATORS = {
    "T": ((3, (0, 0, 1)), (2, (0, math.sqrt(2), 1))),
    "O": ((3, (1, 1, 1)), (4, (0, 0, 1))),
    "I1": ((5, (_GOLDEN, 0, -1)), (3, (_GOLDEN**2, 1, 0))),
    "I2": ((5, (1, 0, _GOLDEN)), (3, (0, 1, _GOLDEN**2))),
}


def _turn(order: int, axis: tuple[float, float, float]) -> NDArray:
    return Rotation.from_rotvec(np.divide(axis, math.hypot(*axis)) * math.tau / order).as_matrix()


def point_group(name: str) -> NDArray:
    """[rotation, 3, 3], with the identity first."""
    if name in ("I3", "I4"):  # I2, tilted about y until one five-fold axis or the other lies on z
        tilt = Rotation.from_euler("y", math.atan(1 / _GOLDEN) * (-1 if name == "I3" else 1))
        return tilt.as_matrix() @ point_group("I2") @ tilt.as_matrix().T
    if name[0] in "CD":
        pairs = [(int(name[1:]), (0, 0, 1))] + [(2, (1, 0, 0))] * (name[0] == "D")
    else:
        pairs = _GENERATORS["I2" if name == "I" else name]
    group, generators = [np.eye(3)], [_turn(order, axis) for order, axis in pairs]
    for member in group:
        for product in (member @ generator for generator in generators):
            if np.abs(np.array(group) - product).max(axis=(1, 2)).min() > 1e-6:
                group.append(product)
    return np.array(group)


def soft_sphere(size: int, radius: float, dimensions: int = 3) -> NDArray:
    """1 out to ``radius``, as a fraction of the box, and then a cosine edge."""
    beyond = (voxel_radii((size,) * dimensions) / size - radius) / max(0.06, 2 / size)
    return ((1 + np.cos(np.pi * np.clip(beyond, 0, 1))) / 2).astype(np.float32)


def resampled(volume: NDArray, size: int, field: float = 1.0) -> NDArray:
    """Band-limited values on ``size`` voxels that span ``field`` times the cube's own side."""
    old = len(volume)
    cycles = fft.fftfreq(old, 1 / old)
    cycles = cycles[np.abs(cycles) < min(old, size / field) / 2]
    new, own = (np.arange(size) - size // 2) * field / size, (np.arange(old) - old // 2) / old
    waves = np.exp(2j * np.pi * new[:, None] * cycles) @ np.exp(-2j * np.pi * cycles[:, None] * own)
    line = (np.real(waves) * (np.abs(new) <= 0.5)[:, None] / old).astype(np.float32)
    for _ in range(3):
        volume = np.tensordot(volume, line, (0, 1))
    return volume


def read_mask(path: str, size: int, field_a: float, group: NDArray) -> NDArray:
    """A focus mask on the sorting grid, joined with its copies under the point group.

    It shares the particles' centre. Without a voxel size it is taken to span their box.
    """
    values, voxel = read_map(path)
    if len(set(values.shape)) > 1:
        raise InputError(f"The mask {path} is {values.shape}, not a cube. Pad it to one.")
    if values.min() < -0.01 * values.max() or values.max() <= 0:
        raise InputError(f"{path} is empty or has negative values. Give a mask, from 0 to 1.")
    field = 1.0 if voxel in (None, 1) else field_a / (voxel * len(values))
    if not 0.25 <= field <= 4:
        raise InputError(
            f"The mask {path} spans {field_a / field:.0f} A, and the images {field_a:.0f} A. "
            "Correct the voxel size in its header."
        )
    coarse = resampled(values / values.max(), size, field)
    if coarse.max() < 0.2:
        raise InputError(f"The mask {path} is too small to sort on, or lies outside the box.")
    offsets = np.indices(coarse.shape).reshape(3, -1) - size // 2
    places = (turn[::-1, ::-1] @ offsets + size // 2 for turn in group)
    joined = np.max([ndimage.map_coordinates(coarse, at, order=1) for at in places], axis=0)
    return np.clip(1.25 * joined / joined.max() - 0.1, 0, 1).reshape(coarse.shape)
