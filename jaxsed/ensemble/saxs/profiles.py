"""Scattering profiles without a measured curve."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.saxs.model import Scatterer
from jaxsed.ensemble.saxs.particle import read_particle
from jaxsed.io.structures import open_pool
from jaxsed.settings.saxs import Q_LIMIT, SaxsFit, SaxsPrediction


def _checked(q: ArrayLike) -> NDArray:
    try:
        values = np.atleast_1d(np.asarray(q, float))
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim > 1 or not len(values) or not ((values >= 0) & (values <= Q_LIMIT)).all():
        raise InputError(f"q must be a list of numbers from 0 to {Q_LIMIT:g}, in 1/A.")
    return values


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def profile(
    structure: Any, q: ArrayLike, *, c1: float = 1.0, c2: float = 0.0, model: int | None = None
) -> NDArray:
    """The intensity of a PDB or mmCIF structure in electrons squared, at q in 1/A."""
    q, settings = _checked(q), SaxsFit(c1=c1, c2=c2, model=model)
    atoms, xyz, notes, _ = read_particle(structure, settings.model)
    scatterer = Scatterer(atoms, str(structure))
    _warn(notes + scatterer.groups.warnings)
    return next(scatterer.profiles([xyz[None]], q, settings.c1 or 1.0, settings.c2 or 0.0))[0]


def profiles(
    pool: Any, q: ArrayLike, *, c1: float = 1.0, c2: float = 0.0, progress: Progress = silent
) -> NDArray:
    """[q, conformer]: the `profile` of each conformer of a pool, or of the files that hold one."""
    q, settings = _checked(q), SaxsPrediction(c1=c1, c2=c2)
    pool = pool if hasattr(pool, "blocks") else open_pool(pool)
    scatterer = Scatterer(pool.atoms, pool.label, len(pool))
    _warn(pool.warnings + scatterer.groups.warnings)
    return scatterer.matrix(pool, q, settings.c1 or 1.0, settings.c2 or 0.0, progress)
