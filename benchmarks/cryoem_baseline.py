"""The jaxsed command with NumPy in the default sorter: python benchmarks/cryoem_baseline.py ...

Every step that is taken for each image is replaced by vectorised, single-precision NumPy on the
same blocks, so the method, its schedule and its answer are the same. The few steps on whole maps
stay in JAX.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.spatial.transform import Rotation

from jaxsed.cli import main
from jaxsed.cryoem import maps, spectra
from jaxsed.kernels import slices
from jaxsed.kernels.projection import OVERSAMPLING

RIDGE = np.diag(np.float32(slices.NUISANCE_WIDTHS) ** -2)


def waves(turn: NDArray) -> NDArray:
    """Faster than a complex exponential, which NumPy does not vectorise."""
    found = np.empty(turn.shape, np.complex64)
    found.real, found.imag = np.cos(turn), np.sin(turn)
    return found


def joined(images: NDArray) -> NDArray:
    return np.ascontiguousarray(np.swapaxes(images, 1, 2)).view(np.complex64)[..., 0]


def parts(values: NDArray) -> NDArray:
    return np.swapaxes(values[..., None].view(np.float32), 1, 2)


def transfer_function(ctf: NDArray, x: NDArray, y: NDArray) -> NDArray:
    u, v, angle, kv, cs, amplitude, phase, b_factor, scale = ctf.T[..., None]
    wavelength, square = 12.2643247 / np.sqrt(1e3 * kv * (1 + 0.978466e-3 * kv)), x * x + y * y
    defocus = (u + v) / 2 + (u - v) / 2 * np.cos(2 * (np.arctan2(y, x) - np.radians(angle)))
    turn = np.pi * wavelength * square * (defocus - 0.5e7 * cs * wavelength**2 * square)
    envelope = scale * np.exp(-b_factor / 4 * square)
    return envelope * np.sin(turn + np.radians(phase) + np.arcsin(amplitude))


def transform(images: NDArray, ctf: NDArray, extras: NDArray, *geometry: NDArray) -> tuple:
    """For images of one pixel size that are neither phase-flipped nor premultiplied."""
    _, pixels, center, field_a = geometry
    size, (x, y) = images.shape[-1], pixels.astype(int).T
    at = np.arange(size) - center
    background = images[:, at[:, None] ** 2 + at**2 >= (size / 2) ** 2].mean(1)
    rows = fft.rfft(images - background[:, None, None])[..., : x.max() + 1]
    found = fft.fft(rows, axis=1)[:, y, x] * extras[:, 2:3]
    found *= waves(2 * np.pi * (center / size - extras[:, :2]) @ pixels.T)
    transfer = transfer_function(ctf, *(pixels / field_a).T) * (extras[:, 2:3] != 0)
    return parts(np.ascontiguousarray(found)), transfer


class Voxels:
    """The nearest voxel of each pixel, in the half of the spectrum that is kept."""

    def __init__(self, grid: NDArray, poses: NDArray, pixels: NDArray) -> None:
        points = np.swapaxes(poses[:, :2, ::-1], 1, 2) @ (OVERSAMPLING * pixels.T)
        self.signs = np.copysign(np.float32(1), points[:, 2])
        self.points = points * self.signs[:, None]
        z, y, x = np.moveaxis(np.rint(self.points).astype(np.int32), 1, 0)
        wide, _, half = grid.shape[:3]
        self.index = ((z + wide // 2) * wide + y + wide // 2) * half + x

    def gather(self, grid: NDArray, transfer: NDArray) -> NDArray:
        """[image, map, part, pixel]"""
        rows = np.asarray(grid).reshape(-1, grid.shape[-1]).take(self.index, axis=0)
        found = rows.reshape(*self.index.shape, 2, -1).transpose(0, 3, 2, 1)
        return np.multiply(found, self.gains(transfer)[:, None], order="C")

    def gains(self, transfer: NDArray) -> NDArray:
        return np.stack([transfer, transfer * self.signs], axis=1)

    def scatter(self, sums: NDArray, values: NDArray) -> NDArray:
        """A sparse product is several times faster than `numpy.add.at` or `numpy.bincount`."""
        sums, count = np.require(sums, requirements="W"), self.index.size
        entries = np.ones(count, "f4"), self.index.ravel(), np.arange(count + 1, dtype="i4")
        matrix = sparse.csc_array(entries, (sums[..., 0].size, count))
        sums += (matrix @ values.reshape(count, -1)).reshape(sums.shape)
        return sums

    def back_project(self, sums: NDArray, images: NDArray, transfer: NDArray) -> NDArray:
        real, imaginary = np.moveaxis(images * self.gains(transfer), 1, 0)
        return self.scatter(sums, np.stack([real, imaginary, transfer**2], axis=-1))

    def nuisances(self, consensus: NDArray, transfer: NDArray, pixels: NDArray) -> NDArray:
        value, dz, dy, dx = np.moveaxis(self.gather(consensus, transfer), 1, 0)
        z, y, x = np.moveaxis(self.points[:, :, None], 1, 0)
        model = value + (z - np.rint(z)) * dz + (y - np.rint(y)) * dy + (x - np.rint(x)) * dx
        turned = 2 * np.pi * np.stack([-model[:, 1], model[:, 0]], axis=1)
        angles = [y * dz - z * dy, z * dx - x * dz, x * dy - y * dx]
        return np.stack([model, *angles, turned * pixels[:, 0], turned * pixels[:, 1]], axis=1)


def gram(*vectors: NDArray) -> NDArray:
    flat = np.concatenate([each.reshape(*each.shape[:2], -1) for each in vectors], axis=1)
    return flat @ np.swapaxes(flat, 1, 2)


def insert(sums: NDArray, images: NDArray, ctf: NDArray, *rest: NDArray) -> tuple:
    return Voxels(sums, *rest[:2]).back_project(sums, images, ctf), np.sum(ctf**2, axis=0)


def align_slices(
    sums: NDArray, consensus: NDArray, images: NDArray, ctf: NDArray, *rest: NDArray
) -> slices.Aligned:
    (poses, shifts, contrast, weights), pixels, whitening = rest
    at, scale = Voxels(consensus, poses, pixels), whitening * weights[:, None]
    transfer = ctf * scale * contrast[:, None]
    basis = at.nuisances(consensus, transfer, pixels)
    misfit = parts(joined(images) * scale * waves(-2 * np.pi * shifts @ pixels.T)) - basis[:, 0]
    normal = gram(basis, misfit[:, None])
    step = np.linalg.solve(normal[:, :6, :6] + RIDGE, normal[:, :6, 6:])[..., 0]
    explained = step[:, None] @ basis.reshape(len(basis), 6, -1)
    residuals = misfit - explained.reshape(misfit.shape)
    moved = slices.Placement(
        poses @ Rotation.from_rotvec(-step[:, 1:4]).as_matrix().astype("f4"),
        shifts + step[:, 4:],
        np.clip(contrast * (1 + step[:, 0]), 0.1, 10),
        weights / np.maximum(np.sqrt(np.mean(residuals**2, axis=(1, 2))), 0.5),
    )
    gains, sums = np.sum(step * normal[:, :6, 6], 1), at.back_project(sums, residuals, transfer)
    return slices.Aligned(moved, residuals, transfer, gains, sums)


def vary_slices(
    sums: NDArray, components: NDArray, residuals: NDArray, transfer: NDArray, *rest: NDArray
) -> tuple:
    at, count = Voxels(components, *rest), components.shape[-1] // 2
    normal = gram(at.gather(components, transfer), residuals[:, None])
    spread = np.linalg.inv(normal[:, :count, :count] + np.eye(count, dtype="f4"))
    place = (spread @ normal[:, :count, count:])[..., 0]
    weighted = np.swapaxes(residuals * at.gains(transfer), 1, 2).reshape(len(place), -1, 1)
    moments = np.stack([place.T @ place, spread[transfer.any(axis=1)].sum(0)])
    return at.scatter(sums, weighted @ place[:, None]), moments


def score_slices(
    consensus: NDArray, components: NDArray, residuals: NDArray, transfer: NDArray, *rest: NDArray
) -> slices.Scores:
    at = Voxels(components, *rest)
    basis = at.nuisances(consensus, transfer, rest[1])
    normal = gram(basis, at.gather(components, transfer), residuals[:, None])
    errors = np.linalg.inv(normal[:, :6, :6] + RIDGE)
    drifts = errors @ normal[:, :6, 6:-1]
    own = normal[:, 6:-1, 6:-1] - normal[:, 6:-1, :6] @ drifts
    return slices.Scores(own, normal[:, 6:-1, -1], drifts, errors)


#: Each step by its module and name.
STEPS = {(slices, step.__name__): step for step in (align_slices, vary_slices, score_slices)}
STEPS |= {(spectra, "transform"): transform, (maps, "insert"): insert}

if __name__ == "__main__":
    for (module, name), step in STEPS.items():
        setattr(module, name, step)
    main()
