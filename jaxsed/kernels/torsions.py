"""Conformers from torsion angles, and the contacts between their rigid groups.

Contacts with a large group are looked up in a grid that moves with it, so a conformer costs time
in proportion to its atoms. Only the atoms of small groups are compared pair by pair.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsed._core.linkages import compose, group_motions

#: Of the grids, and the range of the score, in angstroms.
SPACING, CUTOFF = 0.6, 8.0
_REACH = int(CUTOFF / SPACING) + 1
_CONTACT, _DEPTH, _COULOMB = 3.8, 0.1, 332.06


class Linkage(NamedTuple):
    """Group k + 1 hangs from group ``parents[k]``, by the bond from axes[k, 0] to axes[k, 1]."""

    axes: Float[Array, "torsion 2 3"]
    parents: Int[Array, " torsion"]


class Sites(NamedTuple):
    """Atoms, at their places in the start structure."""

    xyz: Float[Array, "atom 3"]
    group: Int[Array, " atom"]
    charge: Float[Array, " atom"]
    radius: Float[Array, " atom"]


class Field(NamedTuple):
    """Around one group: the distance to its surface, its van der Waals field and its potential."""

    values: Float[Array, "x y z 3"]
    origin: Float[Array, "3"]
    group: Int[Array, ""]
    probes: Sites


class Contacts(NamedTuple):
    fields: tuple[Field, ...]
    loose: Sites
    #: the pairs of loose atoms that count, each once
    counted: Bool[Array, "atom atom"]


def _move(motions: Array, xyz: Array, group: Array) -> Float[Array, "3 atom"]:
    """As one product: a gather would be fused into each of its readers, and repeated there."""
    member = jnp.arange(len(motions))[:, None, None] == group
    spread = jnp.where(member, jnp.vstack([xyz.T, jnp.ones(len(xyz), xyz.dtype)]), 0)
    return jnp.einsum("gik,gka->ia", motions, spread, precision="highest")


def _total(values: Array, weights: Array | None = None) -> Array:
    """On a CPU, a product is several times faster than a sum."""
    weights = jnp.ones_like(values) if weights is None else weights
    return jnp.matmul(values.ravel(), weights.ravel(), precision="highest")


def torsion_coordinates(
    turns: Float[Array, " torsion"],
    xyz: Float[Array, "atom 3"],
    group: Int[Array, " atom"],
    linkage: Linkage,
) -> Float[Array, "atom 3"]:
    """The structure after each torsion has grown by ``turns`` radians."""
    return _move(group_motions(jnp.asarray(turns), *linkage), xyz, group).T


def pair_terms(square: Array) -> tuple[Array, Array]:
    """At a squared distance: the van der Waals energy, and the potential of a unit charge.

    In kcal/mol. The dielectric is 4 r. Both terms have soft cores, and fall smoothly to zero at
    `CUTOFF`.
    """
    fade = jnp.maximum(1 - (square / CUTOFF**2) ** 2, 0) ** 2
    sixth = 1.2 / (0.2 + (square / _CONTACT**2) ** 3)
    return _DEPTH * sixth * (sixth - 2) * fade, _COULOMB / 4 * jax.lax.rsqrt(square**2 + 64) * fade


def grid_around(low: Array, high: Array) -> tuple[Array, tuple[int, ...]]:
    """The origin and shape of a grid for atoms within these corners."""
    shape = tuple(int(extent / SPACING) + 2 * _REACH + 4 for extent in high - low)
    return low - (_REACH + 1) * SPACING, shape


@partial(jax.jit, static_argnames="shape")
def field_values(atoms: Sites, origin: Array, shape: tuple) -> Float[Array, "x y z 3"]:
    xyz = atoms.xyz
    width = 2 * _REACH + 1

    def add(values: Array, atom: Sites) -> tuple[Array, None]:
        place = (atom.xyz - origin) / SPACING
        corner = jnp.round(place).astype(int) - _REACH
        x, y, z = ((corner[:, None] + jnp.arange(width)).astype(xyz.dtype) - place[:, None]) ** 2
        square = (x[:, None, None] + y[:, None] + z) * SPACING**2
        energy, potential = pair_terms(square)
        old = jax.lax.dynamic_slice(values, (0, *corner), (3, width, width, width))
        nearest = jnp.minimum(old[0], jnp.sqrt(square) - atom.radius)
        new = jnp.stack([nearest, old[1] + energy, old[2] + atom.charge * potential])
        return jax.lax.dynamic_update_slice(values, new, (0, *corner)), None

    empty = jnp.zeros((3, *shape), xyz.dtype).at[0].set(CUTOFF)
    return jnp.moveaxis(jax.lax.scan(add, empty, atoms)[0], 0, -1)


def _look_up(field: Field, motions: Array, channels: tuple[int, ...]) -> list[Array]:
    """Trilinear interpolation at the probes. The grid's faces lie beyond the cutoff."""
    own = motions[field.group]
    back = own[:, :3].T
    inverse = jnp.concatenate([back, -(back * own[:, 3]).sum(1, keepdims=True)], 1)
    places = _move(compose(inverse, motions), field.probes.xyz, field.probes.group)
    shape, flat = field.values.shape, field.values.ravel()
    index, shares = 0, []
    for axis, place in enumerate(places):
        place = jnp.clip((place - field.origin[axis]) / SPACING, 0, shape[axis] - 1.001)
        index = index * shape[axis] + place.astype(jnp.int32)
        shares.append((1 - (place - jnp.floor(place)), place - jnp.floor(place)))

    def interpolate(channel: int) -> Array:
        total = jnp.zeros_like(places[0])
        for i, j, k in product(range(2), repeat=3):
            node = 3 * (index + (i * shape[1] + j) * shape[2] + k) + channel
            value = flat.at[node].get(mode="promise_in_bounds", wrap_negative_indices=False)
            total += shares[0][i] * shares[1][j] * shares[2][k] * value
        return total

    return list(map(interpolate, channels))


def _loose_squares(motions: Array, contacts: Contacts) -> Array:
    places = _move(motions, contacts.loose.xyz, contacts.loose.group)
    return jnp.where(contacts.counted, sum((x[:, None] - x) ** 2 for x in places), CUTOFF**2)


def clash_depth(
    turns: Float[Array, " torsion"], linkage: Linkage, contacts: Contacts, overlap: Float[Array, ""]
) -> Float[Array, ""]:
    """How much further than ``overlap`` the atoms' spheres penetrate, in all. Zero proves no clash.

    Interpolating the distance d from one atom overshoots by at most 3 SPACING^2 / 8d, which is
    allowed for down to 2 angstroms. Interpolating a minimum over atoms gives no more than the
    least of their interpolations.
    """
    motions = group_motions(jnp.asarray(turns), *linkage)
    radius = contacts.loose.radius
    gaps = jnp.sqrt(_loose_squares(motions, contacts)) - radius - radius[:, None]
    depth = _total(jnp.maximum(-gaps - overlap, 0))
    for field in contacts.fields:
        gaps = _look_up(field, motions, (0,))[0] - field.probes.radius - 3 * SPACING**2 / 16
        depth += _total(jnp.maximum(-gaps - overlap, 0))
    return depth


def contact_score(
    turns: Float[Array, " torsion"], linkage: Linkage, contacts: Contacts
) -> Float[Array, "2"]:
    """The van der Waals and electrostatic energies between groups: sums of `pair_terms`."""
    motions = group_motions(jnp.asarray(turns), *linkage)
    energy, potential = pair_terms(_loose_squares(motions, contacts))
    charge = contacts.loose.charge
    score = jnp.stack([_total(energy), _total(potential, charge * charge[:, None])])
    for field in contacts.fields:
        energy, potential = _look_up(field, motions, (1, 2))
        score += jnp.stack([_total(energy), _total(potential, field.probes.charge)])
    return score


def nearest_turns(
    targets: Float[Array, "target torsion"], nodes: Float[Array, "node torsion"]
) -> Int[Array, " target"]:
    """The node nearest to each target, by the chords between their angles."""
    targets, nodes = (jnp.hstack([jnp.cos(x), jnp.sin(x)]) for x in (targets, nodes))
    return jnp.matmul(targets, nodes.T, precision="highest").argmax(1)
