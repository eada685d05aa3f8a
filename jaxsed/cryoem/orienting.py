"""Poses of particles that have none, without a starting map."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed._core.progress import Progress, silent
from jaxsed.cryoem.consensus import Consensus, Fitted
from jaxsed.cryoem.eigenposes import Eigenposes, eigenposes
from jaxsed.cryoem.features import Features, centering, learn_features
from jaxsed.cryoem.geometry import point_group
from jaxsed.cryoem.inputs import Source, opened
from jaxsed.cryoem.matching import Matcher
from jaxsed.cryoem.polar import Rings
from jaxsed.cryoem.reconstruction import common_fields, make_map, map_band, map_fields
from jaxsed.cryoem.results import OrientResult, packed
from jaxsed.cryoem.spectra import Band, Reader, half_sets
from jaxsed.cryoem.survey import Survey, given_radius, survey, unit_reader
from jaxsed.io.particles.particles import euler_degrees
from jaxsed.settings.cryoem import Orienting

_FEWEST, _SIZE, _RADIUS = 300, 32, 0.4
#: Each attempt says whether to centre the particles first, and how far to whiten them.
_ATTEMPTS = ((False, 1.0), (True, 1.0), (False, 0.5), (True, 0.5))
#: A loss that ends the attempts, and the largest that is accepted.
_GOOD, _WORST = 0.15, 0.45
_LEAST_AGREEMENT = 0.75
_COPIES, _ROUNDS, _CHUNK = 8, 4, 8192


class _Attempt(NamedTuple):
    found: Eigenposes
    features: Features
    centered: bool
    reader: Reader


def _centered(reader: Reader, rows: NDArray, band: Band, radius: float) -> Reader:
    shifts = (
        reader.particles.shifts_px.copy() if reader.shifts_px is None else reader.shifts_px.copy()
    )
    for start in range(0, len(rows), _CHUNK):
        own = np.sort(rows[start : start + _CHUNK])
        moves = centering(list(reader.blocks(own, band)), band, radius)
        shifts[own] += moves * reader.field_a / reader.pixel_a[own, None]
    return replace(reader, shifts_px=shifts)


def _attempts(
    reader: Reader, base: NDArray, rings: Rings, settings: Orienting, progress: Progress
) -> _Attempt:
    tried = []
    for center, flatness in _ATTEMPTS:
        progress(f"Embedding {len(base):,} {'centred ' * center}images with their turned copies")
        own = _centered(reader, base, rings.band, rings.radius) if center else reader
        blocks = list(own.blocks(base, rings.band))
        features = learn_features(blocks, rings, flatness)
        found = eigenposes(features, features.of(blocks), settings.samples, settings.seed)
        tried.append(_Attempt(found, features, center, own))
        if found.loss < _GOOD:
            break
    return min(tried, key=lambda attempt: attempt.found.loss)


def _extended(attempt: _Attempt, rows: NDArray, seed: int) -> NDArray:
    features, band = attempt.features, attempt.features.rings.band
    parts = [features.flat(features.of([block])) for block in attempt.reader.blocks(rows, band)]
    return attempt.found.extend(np.concatenate(parts), seed)


def _refine(
    found: Survey, band: Band, base: NDArray, rest: NDArray, poses: NDArray, progress: Progress
) -> NDArray:
    """Changes ``poses``, and returns what to add to the shifts, as fractions of the box."""
    model, moves = Consensus(found, band, point_group("C1")), np.zeros((len(poses), 2))

    def keep(items: list[Fitted]) -> None:
        for item in items:
            rows = item.block.rows
            poses[rows], moves[rows] = (
                np.asarray(each)[: len(rows)] for each in item.placement[:2]
            )

    def match(items: list[Fitted], matcher: Matcher, *, fixed: bool) -> None:
        for item in items:
            matcher.place(item)
        for _ in range(3):
            model.step(items) if fixed else model.refine(items)
        keep(items)

    items = [Fitted.at(block, poses) for block in found.reader.blocks(base, band)]
    for _ in range(3):
        model.refine(items, noise=True)
    keep(items)
    for done in range(_ROUNDS):
        progress(f"Matching projections, round {done + 1}")
        before = poses[base]
        match(items, Matcher(model, 2 * moves[base].std()), fixed=False)
        if np.quantile(_angles(before, poses[base]), 0.9) < 5:
            break
    matcher = Matcher(model, 2 * moves[base].std())
    for start in range(0, len(rest), _CHUNK):
        progress(f"Matching images {len(base) + start:,} to {len(poses):,}") if not start % (
            8 * _CHUNK
        ) else None
        blocks = found.reader.blocks(rest[start : start + _CHUNK], band)
        match([Fitted.at(block, poses) for block in blocks], matcher, fixed=True)
    return moves


def _angles(first: NDArray, second: NDArray) -> NDArray:
    return np.degrees(np.arccos(np.clip((np.sum(first * second, (1, 2)) - 1) / 2, -1, 1)))


def _failures(found: Eigenposes) -> list[str]:
    if found.loss <= _WORST and found.agreement >= _LEAST_AGREEMENT:
        return []
    return [
        f"The eigenfunctions do not form rotations (loss {found.loss:.2f}, limit {_WORST}; turned "
        f"copies agree to {found.agreement:.2f}, limit {_LEAST_AGREEMENT}), so the poses mean "
        "nothing. The particle may be symmetric, the views uneven, or the images too noisy."
    ]


def orient(particles: Source, *, progress: Progress = silent, **options: Any) -> OrientResult:
    """The pose of each particle and a map, up to one rotation and the hand.

    Angles in the table are ignored. The options are those of `Orienting`. Bad input raises
    `jaxsed.InputError`; a fit that fails is returned with ``converged`` false.
    """
    settings = Orienting(**options)
    particles = opened(particles, settings, poses=False, fewest=_FEWEST)
    order = np.random.default_rng(settings.seed).permutation(len(particles))
    base, rest = map(np.sort, np.split(order, [settings.samples // _COPIES]))
    reader = unit_reader(Reader(particles, shifts_px=particles.shifts_px), order)
    final, band = map_band(reader, settings, 128), Band(min(_SIZE, reader.largest))
    rings = Rings(band, min(given_radius(settings, reader) or _RADIUS, 0.44))
    attempt = _attempts(reader, base, rings, settings, progress)
    fit, reader, group = attempt.found, attempt.reader, point_group("C1")
    if attempt.centered:
        reader = _centered(reader, rest, band, rings.radius)
    failures, poses, change = _failures(fit), np.tile(np.eye(3), (len(particles), 1, 1)), None
    poses[base] = fit.poses
    if refined := not failures and not settings.no_refine:
        first = survey(reader, poses, [base[::2], base[1::2]], group, settings, _SIZE)
        moves = _refine(first, band, base, rest, poses, progress)
        shifts = reader.shifts_px + moves * reader.field_a / reader.pixel_a[:, None]
        reader, poses = replace(reader, shifts_px=shifts), Rotation.from_matrix(poses).as_matrix()
        change = float(np.median(_angles(fit.poses, poses[base])))
    elif len(rest):
        poses[rest] = _extended(attempt._replace(reader=reader), rest, settings.seed)

    progress("Making the map")
    halves, shifts = half_sets(particles, settings.seed), np.asarray(reader.shifts_px)
    found = survey(reader, poses, halves, group, settings)
    merged = make_map(found, poses, halves, final, group, quick=True)
    return OrientResult(
        **common_fields(found, poses, final, settings, failures, []),
        **map_fields(merged, reader),
        loss=fit.loss,
        turn_agreement=fit.agreement,
        eigenvalues=np.asarray(fit.eigenvalues).tolist(),
        n_samples=len(fit.points),
        centered=attempt.centered,
        refined=refined,
        refinement_deg=change,
        poses=poses,
        angles_deg=euler_degrees(poses),
        shifts_px=shifts,
        packed_star=packed(particles.star(particles.with_poses(poses, shifts)).encode()),
    )
