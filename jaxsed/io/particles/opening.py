"""Opening a particle set by the kind of its file."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io import mrc, text
from jaxsed.io.checksums import checksum
from jaxsed.io.particles import cryosparc
from jaxsed.io.particles.particles import ROOT_COMMENT, Particles
from jaxsed.io.particles.relion import interpret
from jaxsed.io.particles.star import Block, new_block, parse_star

LARGEST_TABLE = 2**31  # bytes
#: RELION and cryoSPARC name stacks from the project folder, which is this far above at most.
_DEPTH = 5


def _checksum(path: Path) -> dict[str, str]:
    return {path.name: checksum(path)}


def _star(path: Path) -> tuple[list[Block], list[Path]]:
    content = text.read_text(path, LARGEST_TABLE)
    hint = re.search(f"^# {ROOT_COMMENT}(.+)", content[:8192], re.MULTILINE)
    return parse_star(content, str(path)), [Path(hint[1].strip())] if hint else []


def _cryosparc(path: Path, passthrough: str | None) -> dict[str, Any]:
    """A job's passthrough files lie beside its output, and hold the fields that it left alone."""
    records, checksums = cryosparc.read_records(path), _checksum(path)
    beside = sorted(set(path.parent.glob("*passthrough*particles*.cs")) - {path})
    for other in [Path(passthrough)] if passthrough else beside:
        try:
            joined = cryosparc.join(records, cryosparc.read_records(other))
        except InputError:
            if passthrough:
                raise
            continue
        if joined is not None:
            records, checksums = joined, checksums | _checksum(other)
        elif passthrough:
            raise InputError(f"{other} lacks some uids of {path}. Give the file of the same job.")
    unmodelled = cryosparc.unmodelled(records)
    return {"records": records, "checksums": checksums, "warnings": [], "unmodelled": unmodelled}


def read_particles(
    source: str | os.PathLike,
    *,
    images: str | None = None,
    pixel_size: float | None = None,
    passthrough: str | None = None,
) -> Particles:
    path, hints = Path(source), []
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give a STAR file, a .cs file or an MRC stack.")
    if images is not None and not Path(images).is_dir():
        raise InputError(f"--images: {images} is not a folder. Give the project folder.")
    if passthrough and path.suffix.lower() != ".cs":
        raise InputError(f"--passthrough goes with a .cs file, and {path} is not one.")
    if path.suffix.lower() == ".cs":
        more = _cryosparc(path, passthrough)
        blocks = cryosparc.as_blocks(more["records"], path, more["warnings"])
    elif path.suffix.lower() in mrc.SUFFIXES:
        names = [f"{n + 1:06d}@{path.name}" for n in range(mrc.open_mrc(path).shape[0])]
        blocks, more = [new_block("particles", len(names), rlnImageName=names)], {"checksums": {}}
    else:
        blocks, hints = _star(path)
        more = {"checksums": _checksum(path)}
    above = [*path.absolute().parents[:_DEPTH], *path.resolve().parents[:_DEPTH], Path.cwd()]
    roots = [Path(images).absolute()] if images is not None else [*dict.fromkeys(hints + above)]
    return interpret(blocks, path, roots, pixel_size, **more)


def is_particles(path: Path) -> bool:
    """Whether it is named as a cryoSPARC file, or is a STAR file that is not NMR-STAR."""
    name = path.name.lower().removesuffix(".gz")
    if name.endswith(".star") and path.is_file():
        with path.open("rb") as file:
            return b"save_" not in file.read(2**16)
    return name.endswith(".cs")


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """What `jaxsed info` says. Stacks that are missing earn a warning, not an error."""
    particles = read_particles(path)
    stacks, warnings = particles.stacks, list(particles.warnings)
    if missing := stacks.missing:
        warnings.append(f"Stacks that are missing: {len(missing):,}, such as {missing[0]}.")

    def span(values: Any) -> Any:
        if values is None:
            return ""
        low, high = (float(f"{end:.5g}") for end in (np.min(values), np.max(values)))
        return low if low == high else [low, high]

    group = {
        "box": span(stacks.declared if missing else stacks.boxes),
        "pixel_size": span(particles.pixel_a),
        "defocus_um": span(None if particles.ctf is None else particles.ctf[:, :2] / 1e4),
        "poses": particles.angles_deg is not None,
        "half_sets": particles.halves is not None,
        "stacks": len(stacks.names),
        "missing_stacks": len(missing),
    }
    return {"kind": "particles", "count": len(particles), "groups": [group], "warnings": warnings}
