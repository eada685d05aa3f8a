"""What the analyses take: a particle set, as a file or already opened."""

import dataclasses
import os
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.particles import Particles, read_particles
from jaxsed.settings.cryoem import ParticleChoice

type Source = str | os.PathLike | Particles


def read(path: str | os.PathLike, **options: Any) -> Particles:
    """Open a STAR file, a cryoSPARC .cs file or an MRC stack. No image is read yet.

    The options are those of `ParticleChoice`.
    """
    return read_particles(path, **dataclasses.asdict(ParticleChoice(**options)))


def opened(source: Source, settings: ParticleChoice, *, poses: bool, fewest: int = 1) -> Particles:
    """With everything checked that can be without reading an image."""
    choice = {f.name: getattr(settings, f.name) for f in dataclasses.fields(ParticleChoice)}
    if isinstance(source, Particles) and any(choice.values()):
        raise InputError("images, pixel_size and passthrough go to jaxsed.cryoem.read.")
    particles = source if isinstance(source, Particles) else read(source, **choice)
    _ = poses and particles.poses, particles.stacks.files
    if particles.pixel_a is None and particles.ctf is not None:
        raise InputError(
            f"{particles.label} gives no pixel size, which its CTFs need. Give --pixel-size."
        )
    if len(particles) < fewest:
        raise InputError(
            f"{particles.label} has {len(particles):,} particles, and this analysis needs at "
            f"least {fewest:,}. Give a larger set."
        )
    return particles
