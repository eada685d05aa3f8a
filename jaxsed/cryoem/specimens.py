"""The maps that a simulation projects, from MRC files, arrays or atomic models."""

import os
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.cryoem.geometry import resampled
from jaxsed.io import mrc
from jaxsed.io.structures import open_pool
from jaxsed.kernels.projection import OVERSAMPLING, atoms_to_map
from jaxsed.settings.cryoem import LARGEST_MAP, ParticleSimulation

#: The share of the box that a model spans, unless a pixel size is given.
_FILL = 0.7
_SPECTRA_BYTES = 4 * 2**30
_to_map = jax.jit(atoms_to_map, static_argnames="size")


def _is_model(state: Any) -> bool:
    return isinstance(state, str | os.PathLike) and not mrc.is_mrc(Path(state))


def _check_memory(count: int, box: int) -> None:
    if count * 8 * (OVERSAMPLING * box) ** 3 > _SPECTRA_BYTES:
        raise InputError(
            f"{count:,} states of {box} voxels a side need over {_SPECTRA_BYTES // 2**30} GiB. "
            "Give fewer states, or a smaller --box."
        )


def _of_models(paths: list[Any], settings: ParticleSimulation) -> tuple[NDArray, float, list[str]]:
    """Each atom is a Gaussian, weighted by its forward scattering of electrons."""
    import gemmi

    pools, box = [open_pool(path) for path in paths], settings.box or 64
    _check_memory(sum(map(len, pools)), box)
    models = []
    for pool in pools:
        forms = {name: gemmi.Element(name).c4322 for name in set(pool.atoms.element.tolist())}
        amplitudes = {name: sum(form.a) if form else 0.0 for name, form in forms.items()}
        weights = np.array([amplitudes[name] for name in pool.atoms.element], np.float32)
        if not weights.any():
            raise InputError(f"{pool.label} has no atoms of known elements. Add the elements.")
        for xyz in pool.take(np.arange(len(pool))):
            models.append(((xyz - np.average(xyz, 0, weights)).astype(np.float32), weights))
    reach = max(float(np.linalg.norm(xyz, axis=1).max()) for xyz, _ in models)
    pixel = settings.pixel_size or max(round(2 * reach / _FILL / box, 2), 0.5)
    if 2 * reach > box * pixel:
        raise InputError(
            f"The model is {2 * reach:.0f} A across, and the box {box * pixel:.0f} A. Give a "
            "larger --box or --pixel-size."
        )
    sigma = max(1.0, 0.6 * pixel)
    maps = [_to_map(*model, size=box, pixel_a=pixel, sigma_a=sigma) for model in models]
    return np.array(maps, np.float32), pixel, [note for pool in pools for note in pool.warnings]


def read_states(
    states: list[Any], settings: ParticleSimulation
) -> tuple[NDArray, float, list[str]]:
    """[state, z, y, x], the pixel size, and warnings."""
    if not states:
        raise InputError("Give at least one map or model.")
    if all(map(_is_model, states)):
        return _of_models(states, settings)
    if any(map(_is_model, states)):
        raise InputError("The states are partly maps and partly models. Give one kind.")
    names = [str(s) if isinstance(s, str | os.PathLike) else "The array" for s in states]
    found = [
        mrc.read_map(s) if isinstance(s, str | os.PathLike) else mrc.Map(np.asarray(s, "f4"), None)
        for s in states
    ]
    shape, voxel = found[0].values.shape, settings.pixel_size or found[0].voxel_size
    for name, (values, own) in zip(names, found, strict=True):
        if values.ndim != 3 or len(set(values.shape)) > 1 or len(values) < 8:
            raise InputError(f"{name} is {values.shape}, not a cube. Pad it to one.")
        if not np.isfinite(values).all() or values.min() == values.max():
            raise InputError(f"{name} is blank, or not finite. Give a density map.")
        if values.shape != shape or not np.isclose(
            settings.pixel_size or own or 0, voxel or 0, 1e-3
        ):
            raise InputError(f"{name} and {names[0]} differ in box or voxel size. Resample one.")
    if voxel is None:
        raise InputError(f"{names[0]} gives no voxel size. Give it with --pixel-size.")
    box = settings.box or min(shape[0], LARGEST_MAP)
    _check_memory(len(found), box)
    maps = [each.values if box == shape[0] else resampled(each.values, box) for each in found]
    return np.array(maps), voxel * shape[0] / box, []
