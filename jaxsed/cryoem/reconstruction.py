"""A CTF-corrected map of a particle set, and what every analysis reports with its maps."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.cryoem.geometry import point_group
from jaxsed.cryoem.inputs import Source, opened
from jaxsed.cryoem.maps import Merged, merge
from jaxsed.cryoem.results import MapResult
from jaxsed.cryoem.spectra import Band, Reader, half_sets
from jaxsed.cryoem.survey import FEWEST, Survey, survey
from jaxsed.io.result import provenance
from jaxsed.settings.cryoem import MapSettings, Reconstruction

NO_AGREEMENT = (
    "The two half maps do not agree even at low resolution, so the poses do not fit these images. "
    "Check that the table and the stacks belong together, and the pixel size."
)
_VIEW_CELLS = (12, 24)


def map_band(reader: Reader, settings: MapSettings, most: int) -> Band:
    if settings.box is not None and settings.box > reader.largest:
        raise InputError(
            f"--box: {settings.box} is finer than the images, which allow {reader.largest}."
        )
    return Band(settings.box or min(reader.largest, most), origin=True)


def make_map(
    found: Survey, poses: NDArray, halves: list[NDArray], band: Band, group: NDArray, *, quick: bool
) -> Merged:
    """In the units of the images, such that sums along the beam reproduce them."""
    blocks = (found.reader.blocks(np.sort(rows), band) for rows in halves)
    volume, maps, fsc = merge(blocks, poses, band, group, found.radius, quick=quick)
    unit = np.float32((band.size / found.reader.box) ** 2 / abs(found.reader.scale))
    return Merged(volume * unit, maps * unit, fsc)


def common_fields(
    found: Survey,
    poses: NDArray,
    band: Band,
    settings: MapSettings,
    failures: list[str],
    warnings: list[str],
) -> dict[str, Any]:
    """Those of `ParticleResult`."""
    reader, (x, y, z) = found.reader, poses[:, 2].T
    limits = ((-1, 1), (-np.pi, np.pi))
    views = np.histogram2d(np.clip(z, -1, 1), np.arctan2(y, x), _VIEW_CELLS, limits)[0]
    record = provenance(
        label=reader.particles.label,
        settings={"analysis": dataclasses.asdict(settings)},
        checksums=reader.particles.checksums,
        failures=failures,
        warnings=reader.particles.warnings + found.warnings + warnings,
    )
    return record | {
        "n_particles": len(poses),
        "box": band.size,
        "voxel_size": reader.field_a / band.size,
        "diameter": 2 * found.radius * reader.field_a,
        "symmetry": getattr(settings, "symmetry", "C1"),
        "contrast_inverted": reader.scale < 0,
        "views": views.astype(np.int32),
    }


def map_fields(merged: Merged, reader: Reader) -> dict[str, Any]:
    """Those that `MapResult` adds."""
    return {
        "resolution": merged.resolution(reader.field_a),
        "half_sets": "random" if reader.particles.halves is None else "table",
        "map": merged.volume,
        "half_maps": merged.halves,
        "fsc": merged.fsc,
    }


@shrinking
def reconstruct(particles: Source, *, progress: Progress = silent, **options: Any) -> MapResult:
    """A map, two half maps and their FSC, from particles with poses.

    The options are those of `Reconstruction`. Bad input raises `jaxsed.InputError`.
    """
    settings = Reconstruction(**options)
    particles = opened(particles, settings, poses=True, fewest=2)
    reader, poses, group = Reader(particles), particles.poses, point_group(settings.symmetry)
    band, halves = map_band(reader, settings, 256), half_sets(particles, settings.seed)
    progress("Measuring the particle")
    found = survey(reader, poses, halves, group, settings)
    progress(f"Inserting {len(particles):,} images into a box of {band.size}")
    merged = make_map(found, poses, halves, band, group, quick=False)
    few = len(particles) < FEWEST
    failures = [NO_AGREEMENT] * bool(not few and merged.fsc[1:6].mean() < 0.3)
    warnings = [f"{len(particles)} images leave most of the map unmeasured."] * few
    common = common_fields(found, poses, band, settings, failures, warnings)
    return MapResult(**common, **map_fields(merged, reader))
