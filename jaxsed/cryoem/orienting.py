"""Poses of particles that have none, without a starting map."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.cryoem.eigenposes import Eigenposes, eigenposes
from jaxsed.cryoem.features import Features, centering, learn_features
from jaxsed.cryoem.geometry import point_group
from jaxsed.cryoem.inputs import Source, opened
from jaxsed.cryoem.matching import degrees_between, refine
from jaxsed.cryoem.polar import Rings
from jaxsed.cryoem.reconstruction import common_fields, make_map, map_band, map_fields
from jaxsed.cryoem.results import OrientResult, packed
from jaxsed.cryoem.spectra import Band, Reader, half_sets
from jaxsed.cryoem.survey import given_radius, survey, unit_reader
from jaxsed.io.particles.particles import euler_degrees
from jaxsed.kernels.rotations import uniform_directions
from jaxsed.settings.cryoem import Orienting

_FEWEST, _SIZE, _RADIUS = 300, 32, 0.4
#: A loss that spares further attempts, and the largest that is accepted.
_GOOD, _WORST = 0.15, 0.45
_LEAST_AGREEMENT = 0.85
_ATTEMPTS, _COPIES = 4, 8
#: Of a hemisphere of views, for counting them.
_CELLS = 100
#: How far a particle's centre of power may lie from its true centre, as a fraction of the box.
_REACH = 0.06


class _Attempt(NamedTuple):
    found: Eigenposes
    features: Features
    rows: NDArray
    reader: Reader
    centered: bool  # whether it descends from `_centered` images
    matched: bool


def _centered(reader: Reader, base: NDArray, rows: NDArray, rings: Rings) -> Reader:
    """With these rows centred, by a filter that is learnt from the ``base``."""
    shifts = np.array(reader.shifts_px)
    find = centering(list(reader.blocks(base, rings.band)), rings)
    for block in reader.blocks(rows, rings.band):
        shifts[block.rows] += find(block) * reader.field_a / reader.pixel_a[block.rows, None]
    return replace(reader, shifts_px=shifts)


def _matched(
    attempt: _Attempt, rest: NDArray, settings: Orienting, progress: Progress, reach: float
) -> tuple[NDArray, Reader]:
    rows, reader, done = attempt.rows, attempt.reader, np.append(attempt.rows, rest)
    poses = np.tile(np.eye(3), (len(reader.particles), 1, 1))
    poses[rows] = attempt.found.poses
    found = survey(reader, poses, [rows[::2], rows[1::2]], point_group("C1"), settings, _SIZE)
    band = attempt.features.rings.band
    poses, shifts = refine(found, band, rows, rest, poses, progress, reach=reach)
    # The map may lie anywhere. It goes where the table's origins put it on average.
    moves = (shifts - reader.particles.shifts_px) * reader.pixel_a[:, None]
    center = np.linalg.lstsq(poses[rows, :2].reshape(-1, 3), moves[rows].ravel())[0]
    shifts[done] -= poses[done, :2] @ center / reader.pixel_a[done, None]
    return poses, replace(reader, shifts_px=shifts)


def _evened(rows: NDArray, poses: NDArray, most: int) -> NDArray:
    """Shuffled rows, thinned where views crowd: the eigenfunctions are those of an even cover."""
    cells = np.asarray(uniform_directions(2 * _CELLS))[:_CELLS]
    cell = np.abs(poses[rows, 2] @ cells.T).argmax(1)
    place = np.empty(len(rows), int)
    for own in (np.flatnonzero(cell == each) for each in range(_CELLS)):
        place[own] = np.arange(len(own))
    room = max(1.25 * np.median(np.bincount(cell, minlength=_CELLS)), _FEWEST / _CELLS)
    return np.sort(rows[np.argsort(place, kind="stable")[: min(most, np.sum(place < room))]])


def _best_attempt(
    reader: Reader, order: NDArray, rings: Rings, settings: Orienting, progress: Progress
) -> _Attempt:
    """The images as they are, then centred, then as matching to the best attempt places them.

    Even a rough map centres particles well, and shows which views are crowded. The poses, and the
    verdict on them, still come from the eigenfunctions alone.
    """
    most, tried, own, parent = settings.samples // _COPIES, [], reader, None
    rows, pool = np.sort(order[:most]), order[: 2 * most]
    for number in range(_ATTEMPTS):
        if number == 1:
            own = _centered(reader, rows, pool, rings)
        elif number:
            if (best := min(tried, key=_badness)) is parent:
                break
            parent, others = best, np.setdiff1d(pool, best.rows)
            poses, own = _matched(best, others, settings, silent, _REACH)
            if len(rows := _evened(pool, poses, most)) < _FEWEST:
                break
        progress(f"Embedding {len(rows):,} images with their turned copies, attempt {number + 1}")
        blocks = list(own.blocks(rows, rings.band))
        features = learn_features(blocks, rings)
        found = eigenposes(features, features.of(blocks), settings.samples, settings.seed)
        centered = parent.centered if parent else number == 1
        tried.append(_Attempt(found, features, rows, own, centered, number > 1))
        if found.loss < _GOOD and not _failures(found):
            break
    return min(tried, key=_badness)


def _badness(attempt: _Attempt) -> float:
    found = attempt.found
    return 10 * len(_failures(found)) + min(found.loss, 2) + 4 * (1 - found.agreement)


def _extended(attempt: _Attempt, rest: NDArray, seed: int) -> NDArray:
    """All poses, with those of the ``rest`` taken from their neighbours in the embedding."""
    features, band = attempt.features, attempt.features.rings.band
    poses = np.empty((len(attempt.reader.particles), 3, 3))
    poses[attempt.rows] = attempt.found.poses
    if len(rest):
        parts = [features.flat(features.of([block])) for block in attempt.reader.blocks(rest, band)]
        poses[rest] = attempt.found.extend(np.concatenate(parts), seed)
    return poses


def _failures(found: Eigenposes) -> list[str]:
    if found.loss <= _WORST and found.agreement >= _LEAST_AGREEMENT:
        return []
    return [
        f"The eigenfunctions do not form rotations (loss {found.loss:.2f}, limit {_WORST}; turned "
        f"copies agree to {found.agreement:.2f}, limit {_LEAST_AGREEMENT}), so the poses mean "
        "nothing. The particle may be symmetric, the views uneven, or the images too noisy."
    ]


@shrinking
def orient(particles: Source, *, progress: Progress = silent, **options: Any) -> OrientResult:
    """The pose of each particle and a map, up to one rotation and the hand.

    Angles in the table are ignored. The options are those of `Orienting`. Bad input raises
    `jaxsed.InputError`; a fit that fails is returned with ``converged`` false.
    """
    settings = Orienting(**options)
    particles = opened(particles, settings, poses=False, fewest=_FEWEST)
    order = np.random.default_rng(settings.seed).permutation(len(particles))
    reader = unit_reader(Reader(particles, shifts_px=particles.shifts_px), order)
    final, band = map_band(reader, settings, 128), Band(min(_SIZE, reader.largest))
    rings = Rings(band, min(given_radius(settings, reader) or _RADIUS, 0.44))
    attempt = _best_attempt(reader, order, rings, settings, progress)
    fit, rest = attempt.found, np.setdiff1d(order, attempt.rows)
    if attempt.centered:
        left = np.flatnonzero((attempt.reader.shifts_px == reader.shifts_px).all(axis=1))
        attempt = attempt._replace(reader=_centered(attempt.reader, attempt.rows, left, rings))
    failures, change, group = _failures(fit), None, point_group("C1")
    reach = _REACH * (attempt.centered or attempt.matched)
    if refined := not failures and not settings.no_refine:
        poses, reader = _matched(attempt, rest, settings, progress, reach)
        change = float(np.median(degrees_between(fit.poses, poses[attempt.rows])))
    else:
        if attempt.matched and not failures:  # the rest need origins like those of the embedding
            attempt = attempt._replace(reader=_matched(attempt, rest, settings, silent, reach)[1])
        poses, reader = _extended(attempt, rest, settings.seed), attempt.reader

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
