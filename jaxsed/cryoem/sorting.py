"""Sorting particles with known poses into states, or along a continuum."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.cryoem import angular, variability
from jaxsed.cryoem.geometry import point_group, read_mask
from jaxsed.cryoem.inputs import Source, opened
from jaxsed.cryoem.latent import Assignment, Evidence, assign
from jaxsed.cryoem.reconstruction import NO_AGREEMENT, common_fields, make_map, map_band
from jaxsed.cryoem.results import SortResult, packed
from jaxsed.cryoem.spectra import Band, Reader, half_sets
from jaxsed.cryoem.survey import Survey, survey
from jaxsed.io.checksums import checksum
from jaxsed.io.particles import Particles
from jaxsed.settings.cryoem import Sorting

_FEWEST = 200
#: Boxes to sort in. Each is the first choice if the one before misses 1% of the signal.
_SIZES, _LARGEST = (32, 48, 64), 128
#: For the spectra and CTFs of all images, which stay in memory.
_BYTES = 3 * 2**30
_STEPS = 5


def _band(found: Survey, settings: Sorting, warnings: list[str]) -> Band:
    reader = found.reader
    if settings.resolution is None:
        ratios = found.signal * found.transfer / found.power
        shares = np.cumsum(np.arange(len(ratios)) * np.maximum(ratios - 0.02 * ratios.max(), 0))
        needed = 2 * np.argmax(shares >= 0.99 * shares[-1]) + 2
        size = next((size for size in _SIZES if size >= needed), _SIZES[-1])
    else:
        size = 2 * round(reader.field_a / settings.resolution) + 2
        if not 10 <= size <= _LARGEST + 2:
            raise InputError(
                f"--resolution: give {2 * reader.field_a / _LARGEST:.1f} to "
                f"{reader.field_a / 4:.0f} A for a box of {reader.field_a:.0f} A."
            )
    wanted = size = min(size, reader.largest)
    while 12 * len(reader.particles) * len(Band(size).pixels) > _BYTES and size > 16:
        size = (size - 1) // 8 * 8
    if size < wanted:
        warnings.append(
            f"To fit in memory, the images were sorted at {2 * reader.field_a / (size - 1):.1f} A."
        )
    return Band(size)


def _remarks(evidence: Evidence, found: Assignment, settings: Sorting) -> list[str]:
    notes = []
    if len(found.populations) > 1 and found.kind != "discrete":
        shown = "no variation beyond noise" if found.kind == "one" else "a continuum"
        notes.append(f"The data show {shown}, so the states that were asked for are arbitrary.")
    if settings.states == 1 and found.kind == "discrete":
        notes.append("The data show several states, which were merged as asked.")
    if evidence.grams is not None and evidence.real == len(evidence.strengths):
        notes.append("Every component is real, so there may be more. Raise --components.")
    if settings.method == "angular" and not evidence.real:
        notes.append(
            "No eigenvector varies within a view. This method misses all but large changes in "
            "noisy images: try the default one."
        )
    return notes


def _map_labels(evidence: Evidence, found: Assignment) -> tuple[NDArray, int]:
    """A continuum is shown as maps of equal shares of the images, along its first coordinate."""
    if found.kind != "continuum" or len(found.populations) > 1:
        return found.labels, len(found.populations)
    ranks = np.argsort(np.argsort(evidence.coordinates[:, 0]))
    return (ranks * _STEPS // len(ranks)).astype(np.int32), _STEPS


def _tables(particles: Particles) -> dict[str, Any]:
    cs = b"" if particles.records is None else particles.cs()
    return {
        "packed_star": packed(particles.star(particles.table).encode()),
        "packed_cs": packed(cs),
    }


@shrinking
def sort(particles: Source, *, progress: Progress = silent, **options: Any) -> SortResult:
    """Find whether particles with poses hold one state, several or a continuum, and map each.

    The options are those of `Sorting`. Bad input raises `jaxsed.InputError`.
    """
    settings, warnings = Sorting(**options), []
    particles = opened(particles, settings, poses=True, fewest=_FEWEST)
    reader, poses, group = Reader(particles), particles.poses, point_group(settings.symmetry)
    final, halves = map_band(reader, settings, _LARGEST), half_sets(particles, settings.seed)
    progress("Measuring the particle")
    found = survey(reader, poses, halves, group, settings)
    band, focus = _band(found, settings, warnings), None
    if settings.mask is not None:
        focus = read_mask(settings.mask, band.size, reader.field_a, group)
    method = angular if settings.method == "angular" else variability
    evidence = method.analyse(found, band, halves, group, focus, settings, progress)
    states = assign(evidence, settings.states, settings.seed)

    (map_labels, count), maps = _map_labels(evidence, states), []
    for label in range(count):
        progress(f"Making map {label + 1} of {count}")
        own = [rows[map_labels[rows] == label] for rows in halves]
        maps.append(make_map(found, poses, own, final, group, quick=True))
    failures = [*[NO_AGREEMENT] * (not found.reliable), *evidence.failures]
    warnings += _remarks(evidence, states, settings)
    common = common_fields(found, poses, final, settings, failures, warnings)
    if settings.mask is not None:
        mask = Path(settings.mask)
        common["checksums"] = common["checksums"] | {mask.name: checksum(mask)}
    sure, width = states.probabilities, len(states.populations)
    return SortResult(
        **common,
        **_tables(particles),
        method=settings.method,
        heterogeneity=states.kind,
        n_states=width,
        populations=states.populations.tolist(),
        counts=np.bincount(states.labels, minlength=width).tolist(),
        separation=states.separation,
        expected_accuracy=None if sure is None else float(sure.mean()),
        n_components=evidence.real,
        strengths=evidence.strengths.tolist(),
        agreement=evidence.agreement.tolist(),
        sorting_resolution=2 * reader.field_a / (band.size - 1),
        resolutions=[each.resolution(reader.field_a) for each in maps],
        labels=states.labels,
        coordinates=evidence.coordinates.astype(np.float32),
        probabilities=np.full(len(poses), np.nan, "f4") if sure is None else sure.astype("f4"),
        map_labels=map_labels,
        maps=np.array([each.volume for each in maps]),
        fsc=np.array([each.fsc for each in maps]),
    )
