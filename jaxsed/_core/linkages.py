"""Rigid groups joined by rotating bonds, in NumPy or JAX: pools are read back without JAX."""

from typing import Any


def compose(outer: Any, inner: Any) -> Any:
    """Of rigid motions [..., 3, 4]. Sums of products keep their precision on any device."""
    xp = outer.__array_namespace__()
    moved = sum(outer[..., k : k + 1] * inner[..., k : k + 1, :] for k in range(3))
    return moved + outer * xp.asarray([0, 0, 0, 1], dtype=outer.dtype)


def group_motions(turns: Any, axes: Any, parents: Any) -> Any:
    """[..., torsion + 1, 3, 4]: how each group moves when bonds turn by [..., torsion] radians.

    Group 0 stays. Group k + 1 hangs from group ``parents[k]`` by a bond whose near and far atoms
    start at ``axes[k]``. A positive turn adds to the bond's dihedral angles.
    """
    xp = turns.__array_namespace__()
    direction = axes[:, 1] - axes[:, 0]
    unit = direction / xp.sqrt(xp.sum(direction**2, axis=1, keepdims=True))
    eye = xp.eye(3, dtype=turns.dtype)
    cross = xp.cross(eye[None], unit[:, None])
    along = unit[:, :, None] * unit[:, None, :]
    cos, sin = xp.cos(turns)[..., None, None], xp.sin(turns)[..., None, None]
    rotation = along + cos * (eye - along) + sin * cross
    shift = xp.sum((eye - rotation) * axes[:, 1][:, None, :], axis=-1, keepdims=True)
    still = xp.broadcast_to(xp.eye(3, 4, dtype=turns.dtype), (*turns.shape[:-1], 1, 3, 4))
    motions = xp.concat([still, xp.concat([rotation, shift], axis=-1)], axis=-3)
    above = xp.concat([xp.zeros(1, dtype=parents.dtype), parents])
    for _ in range((len(parents) - 1).bit_length()):  # each round doubles the bonds that count
        motions, above = compose(motions[..., above, :, :], motions), above[above]
    return motions
