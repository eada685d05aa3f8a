"""Simulated particle sets, written as RELION would hold them, with the truth beside them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed._core.blocking import device_name, pad
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.cryoem.specimens import read_states
from jaxsed.io import mrc
from jaxsed.io.folder import Content, check_target, write_folder
from jaxsed.io.particles import read_particles
from jaxsed.io.particles.particles import ANGLES, ORIGINS_A, euler_degrees
from jaxsed.io.particles.relion import CTF_LABELS
from jaxsed.io.particles.star import format_star, new_block, optics_block
from jaxsed.io.tables import format_table
from jaxsed.kernels import projection
from jaxsed.kernels.ctf import Optics
from jaxsed.settings.cryoem import ParticleSimulation

_STACK_BYTES = 2**30
_BLOCK_PIXELS = 2**18
#: Of the clusters of preferred views, in radians.
_CLUSTER_WIDTH = 0.25
_OF_THE_MICROSCOPE = ("rlnVoltage", "rlnSphericalAberration", "rlnAmplitudeContrast")

_project = jax.jit(projection.project_spectrum)
_spectrum = jax.jit(projection.map_spectrum)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Simulation:
    """The truth of a simulated set. Its images are made as they are asked for."""

    maps: NDArray  # [state, z, y, x]
    pixel_size: float
    #: each particle's place in the list of maps; between two of them in a continuous series
    coordinates: NDArray
    poses: NDArray
    listed_poses: NDArray | None  # those of particles.star
    shifts_px: NDArray
    ctf: NDArray | None  # [particle, 9]: the fields of `kernels.ctf.Optics`
    contrast: NDArray
    snr: float
    seed: int
    warnings: list[str]

    def __len__(self) -> int:
        return len(self.poses)

    def __repr__(self) -> str:
        return f"<Simulation: {len(self):,} particles of {len(self.maps)} maps>"

    @property
    def labels(self) -> NDArray:
        return np.rint(self.coordinates).astype(np.int32)

    def summary(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        shares = np.bincount(self.labels, minlength=len(self.maps)) / len(self)
        found = {"kind": "particles", "count": len(self), "populations": shares.tolist()}
        found |= {"box": self.maps.shape[-1], "pixel_size": self.pixel_size}
        return found | {"warnings": self.warnings, "device": device_name()}

    def _clean(self, rows: NDArray, spectra: list[jax.Array]) -> NDArray:
        size = self.maps.shape[-1]
        images, block = np.zeros((len(rows), size, size), np.float32), 1 + _BLOCK_PIXELS // size**2
        for state, spectrum in enumerate(spectra):
            shares = np.maximum(1 - np.abs(self.coordinates[rows] - state), 0) * self.contrast[rows]
            used = np.flatnonzero(shares)
            for own in np.split(used, range(block, len(used), block)) if len(used) else []:
                at = pad(rows[own], block, repeat=True)
                found = _project(
                    spectrum,
                    self.poses[at],
                    shifts_px=self.shifts_px[at],
                    optics=None if self.ctf is None else Optics(*self.ctf[at].T),
                    pixel_a=self.pixel_size,
                )
                images[own] += np.asarray(found)[: len(own)] * shares[own, None, None].astype("f4")
        return images

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray]:
        """The images from ``start`` to ``stop``, some at a time."""
        spectra = [_spectrum(jnp.asarray(volume)) for volume in self.maps]
        rows, step = np.arange(len(self)), 1 + 32 * _BLOCK_PIXELS // self.maps.shape[-1] ** 2
        sample = rows[:: max(1, len(self) // step)]
        sigma = float(np.sqrt(self._clean(sample, spectra).var(axis=(1, 2)).mean() / self.snr))
        stop = len(self) if stop is None else min(stop, len(self))
        for first in range(start // step * step, stop, step):
            images = self._clean(rows[first : first + step], spectra)
            if sigma:
                rng = np.random.default_rng([self.seed, first + 1])
                images += sigma * rng.standard_normal(images.shape, np.float32)
            yield images[max(start - first, 0) : stop - first]

    def _star(self, names: list[str], poses: NDArray | None, **more: Any) -> bytes:
        columns = {} if self.ctf is None else dict(zip(CTF_LABELS, self.ctf.T, strict=True))
        shared = [columns.pop(tag, np.zeros(len(self))) for tag in _OF_THE_MICROSCOPE]
        shared = shared if self.ctf is not None else np.outer([300, 2.7, 0.1], np.ones(len(self)))
        groups, group = np.unique(np.transpose(shared), axis=0, return_inverse=True)
        optics = dict(zip(_OF_THE_MICROSCOPE, groups.T, strict=True))
        optics |= {"rlnImagePixelSize": self.pixel_size, "rlnImageSize": self.maps.shape[-1]}
        if poses is not None:
            columns |= dict(zip(ANGLES, euler_degrees(poses).T, strict=True))
            columns |= dict(zip(ORIGINS_A, self.shifts_px.T * self.pixel_size, strict=True))
        columns |= {"rlnOpticsGroup": group.ravel() + 1}
        columns |= {"rlnRandomSubset": np.arange(len(self)) % 2 + 1} | more
        table = new_block("particles", len(self), rlnImageName=names, **columns)
        return format_star([optics_block(len(groups), **optics), table]).encode()

    def save(
        self, folder: str | os.PathLike, *, overwrite: bool = False, progress: Progress = silent
    ) -> Path:
        """Stream the stacks into a new folder. Returns the path of its particles.star."""
        check_target(folder, overwrite=overwrite)
        each = _STACK_BYTES // self.maps[0, 0].nbytes
        stacks = [f"particles_{n:03d}.mrcs" for n in range(-(-len(self) // each))]
        names = [f"{n % each + 1:06d}@{stacks[n // each]}" for n in range(len(self))]

        def write(stream: Any, start: int) -> None:
            progress(f"Simulating images {start:,} to {min(start + each, len(self)):,}")
            blocks = self.blocks(start, start + each)
            mrc.write_sections(stream, blocks, self.pixel_size, stack=True)

        truth = {"particle": np.arange(len(self)), "state": self.labels}
        truth |= {"coordinate": self.coordinates, "contrast": self.contrast}
        files: dict[str, Content] = {
            "particles.star": self._star(names, self.listed_poses),
            "truth.star": self._star(names, self.poses, rlnClassNumber=self.labels + 1),
            "truth.csv": format_table(truth).encode(),
        }
        for state, volume in enumerate(self.maps):
            files[f"truth_{state}.mrc"] = partial(
                mrc.write_map, values=volume, voxel_size=self.pixel_size
            )
        files |= {name: partial(write, start=n * each) for n, name in enumerate(stacks)}
        return write_folder(folder, files, overwrite=overwrite) / "particles.star"


def _drawn(settings: ParticleSimulation, rng: np.random.Generator) -> tuple[Any, NDArray, Any]:
    """Poses, shifts and CTFs."""
    if settings.poses is not None:
        given = read_particles(settings.poses)
        return given.poses, given.shifts_px, given.ctf
    count, (low, high) = settings.count, settings.defocus or (1.5, 2.5)
    poses = Rotation.random(count, rng).as_matrix()
    if len(near := np.flatnonzero(rng.random(count) < settings.preferred)):
        views = Rotation.random(3, rng).as_matrix()[rng.integers(3, size=len(near))]
        spin = Rotation.from_rotvec(rng.uniform(0, 2 * np.pi, (len(near), 1)) * [0, 0, 1])
        wobble = Rotation.from_rotvec(rng.normal(0, _CLUSTER_WIDTH, (len(near), 3)))
        poses[near] = (spin * wobble).as_matrix() @ views
    mean, gap = 1e4 * rng.uniform(low, high, count), rng.normal(0, settings.astigmatism, count)
    microscope = settings.voltage, settings.cs, settings.amplitude_contrast
    optics = Optics(mean + gap / 2, mean - gap / 2, rng.uniform(0, 180, count), *microscope)
    ctf = np.column_stack(np.broadcast_arrays(*optics)) if high else None
    return poses, rng.normal(0, settings.shift, (count, 2)), ctf


def simulate(states: Any, **options: Any) -> Simulation:
    """Particles of one or more states, in random order. `Simulation.save` writes them.

    A state is an MRC map, a [z, y, x] array, or a model of a PDB or mmCIF file. The options are
    those of `ParticleSimulation`.
    """
    settings = ParticleSimulation(**options)
    several = isinstance(states, Sequence) and not isinstance(states, str)
    several |= isinstance(states, np.ndarray) and states.ndim == 4
    maps, pixel, warnings = read_states(list(states) if several else [states], settings)
    rng = np.random.default_rng([settings.seed, 0])
    poses, shifts, ctf = _drawn(settings, rng)
    count, shares = len(poses), np.array(settings.populations or [1.0] * len(maps))
    if len(shares) != len(maps) or (settings.continuous and settings.populations):
        raise InputError(
            f"--populations needs one share for each of the {len(maps)} states, and does not go "
            "with --continuous."
        )
    if settings.continuous and len(maps) < 2:
        raise InputError("--continuous needs at least two states. Give more maps or models.")
    ranks = (rng.permutation(count) + 0.5) / count
    labels = np.searchsorted(np.cumsum(shares) / shares.sum(), ranks).astype(float)
    errors = Rotation.from_rotvec(rng.normal(0, settings.pose_error / 3**0.5, (count, 3)), True)
    return Simulation(
        maps=maps,
        pixel_size=pixel,
        coordinates=ranks * (len(maps) - 1) if settings.continuous else labels,
        poses=poses,
        listed_poses=None if settings.no_poses else errors.as_matrix() @ poses,
        shifts_px=shifts,
        ctf=ctf,
        contrast=np.exp(rng.normal(0, settings.contrast_spread, count)),
        snr=settings.snr,
        seed=settings.seed,
        warnings=warnings,
    )
