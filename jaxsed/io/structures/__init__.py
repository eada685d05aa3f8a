"""Structures and pools of conformers: PDB, mmCIF, trajectories and sampled pools."""

from jaxsed.io.structures.opening import describe, is_pool, open_pool, read_structure
from jaxsed.io.structures.writing import format_models

__all__ = ["describe", "format_models", "is_pool", "open_pool", "read_structure"]
