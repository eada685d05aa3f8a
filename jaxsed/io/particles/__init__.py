"""Cryo-EM particle sets: RELION STAR files, cryoSPARC .cs files and bare MRC stacks."""

from jaxsed.io.particles.opening import describe, is_particles, read_particles
from jaxsed.io.particles.particles import Particles

__all__ = ["Particles", "describe", "is_particles", "read_particles"]
