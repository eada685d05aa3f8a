"""cryoSPARC's .cs files, put into RELION's terms."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.arrays import map_npy
from jaxsed.io.particles.particles import ANGLES, ORIGINS_A, euler_degrees
from jaxsed.io.particles.star import Block, new_block, optics_block

_OPTICS = {
    "rlnImagePixelSize": "blob/psize_A",
    "rlnVoltage": "ctf/accel_kv",
    "rlnSphericalAberration": "ctf/cs_mm",
    "rlnAmplitudeContrast": "ctf/amp_contrast",
}
_DEFOCUS = {"rlnDefocusU": "ctf/df1_A", "rlnDefocusV": "ctf/df2_A", "rlnCtfBfactor": "ctf/bfactor"}
_RADIANS = {"rlnDefocusAngle": "ctf/df_angle_rad", "rlnPhaseShift": "ctf/phase_shift_rad"}
_UNMODELLED = ("ctf/tilt_A", "ctf/trefoil_A", "ctf/tetra_A", "ctf/anisomag")
_CLASS_POSE = re.compile(r"(alignments(?:3D)?_class_?\d+)/pose")
_ALIGNED = ("pose", "shift", "psize_A", "split")


def read_records(path: Path) -> NDArray:
    """Mapped, so that a header that claims too many rows fails at once."""
    try:
        with path.open("rb") as file:
            if b"CSDAT" in file.read(8):
                raise InputError(
                    f"{path} is in cryoSPARC's compressed format. Export the particles, or save "
                    "them in the NumPy format with cryosparc-tools."
                )
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    try:
        records = map_npy(path)
    except InputError:
        records = None
    if not isinstance(records, np.ndarray) or records.ndim != 1 or not records.dtype.names:
        raise InputError(f"{path} is not a cryoSPARC table, or is cut short. Export it again.")
    if not len(records):
        raise InputError(f"{path} has no particles: its table is empty. Give another file.")
    return np.array(records)


def _fields(records: NDArray) -> tuple[str, ...]:
    return records.dtype.names or ()


def join(records: NDArray, other: NDArray) -> NDArray | None:
    """Add the fields that only ``other`` has, by uid. None unless it has every particle."""
    if "uid" not in _fields(records) or "uid" not in _fields(other):
        return None
    order = np.argsort(other["uid"])
    rows = order[np.minimum(np.searchsorted(other["uid"][order], records["uid"]), len(other) - 1)]
    if (other["uid"][rows] != records["uid"]).any():
        return None
    sources = dict.fromkeys(_fields(records), records)
    sources |= dict.fromkeys([name for name in _fields(other) if name not in sources], other[rows])
    joined = np.empty(len(records), [(name, held.dtype[name]) for name, held in sources.items()])
    for name, held in sources.items():
        joined[name] = held[name]
    return joined


def unmodelled(records: NDArray) -> list[str]:
    present = (name for name in _UNMODELLED if name in _fields(records))
    return [name for name in present if records[name].dtype.kind == "f" and records[name].any()]


def _alignment(records: NDArray, warnings: list[str]) -> dict[str, NDArray]:
    """The fields of `_ALIGNED`. After a job with several classes, those of the likeliest."""
    fields, rows = _fields(records), np.arange(len(records))

    def group(name: str, keys: tuple[str, ...] = (*_ALIGNED, "class_posterior")) -> dict:
        return {key: records[f"{name}/{key}"] for key in keys if f"{name}/{key}" in fields}

    if single := group("alignments3D", _ALIGNED):
        return single
    # From version 4.5 the classes are an axis of one group. Before, each had a group.
    classes = [group(found[1]) for found in map(_CLASS_POSE.fullmatch, fields) if found]
    if len(classes) == 1:
        return classes[0]
    several = group("alignments3D_multi")
    if classes and not several:
        shared = set(classes[0]).intersection(*classes)
        several = {key: np.stack([own[key] for own in classes], 1) for key in shared}
    if "pose" not in several or "class_posterior" not in several:
        return group("alignments2D", ("shift", "psize_A"))
    best = several.pop("class_posterior").argmax(axis=1)
    if (count := len(np.unique(best))) > 1:
        warnings.append(
            f"Each pose is that of the likeliest of {count} classes. Unless their maps are "
            "aligned with each other, give a refinement of all the particles against one map."
        )
    return {
        key: values if values.ndim == 1 else values[rows, np.minimum(best, values.shape[1] - 1)]
        for key, values in several.items()
    }


def _poses(records: NDArray, warnings: list[str]) -> dict[str, NDArray]:
    from scipy.spatial.transform import Rotation

    columns, aligned = {}, _alignment(records, warnings)
    if "pose" in aligned:
        turns = Rotation.from_rotvec(aligned["pose"].astype(float))
        columns |= dict(zip(ANGLES, euler_degrees(turns.inv().as_matrix()).T, strict=True))
    if "shift" in aligned:
        # Shifts are in the pixels of the images that were aligned, which may have been binned.
        unit = aligned.get("psize_A", records["blob/psize_A"])
        unit = np.where(unit > 0, unit, records["blob/psize_A"])
        columns |= dict(zip(ORIGINS_A, aligned["shift"].T * unit, strict=True))
    if "split" in aligned:
        columns["rlnRandomSubset"] = aligned["split"].astype(int) + 1
    return columns


def as_blocks(records: NDArray, path: Path, warnings: list[str]) -> list[Block]:
    fields = _fields(records)
    for name in ("blob/path", "blob/idx", "blob/psize_A", "blob/shape"):
        if name not in fields:
            raise InputError(
                f"{path} has no {name}, so it does not say where its images are. Give the job's "
                "passthrough file with --passthrough, or export the particles."
            )
    used = [
        name
        for name in fields
        if name.endswith(
            (
                "/pose",
                "/shift",
                "/psize_A",
                *_OPTICS.values(),
                *_DEFOCUS.values(),
                *_RADIANS.values(),
            )
        )
    ]
    for name in (name for name in used if records[name].dtype.kind == "f"):
        if not (np.abs(records[name]) < 1e9).all():
            raise InputError(f"{path} has impossible values in {name}. Export it again.")
    try:
        optics = {tag: records[name] for tag, name in _OPTICS.items() if name in fields}
        optics["rlnImageSize"] = records["blob/shape"][:, 0]
        groups, group = np.unique(np.column_stack([*optics.values()]), axis=0, return_inverse=True)
        stacks = [name.decode().lstrip(">") for name in records["blob/path"].astype("S").tolist()]
        places = zip(records["blob/idx"].tolist(), stacks, strict=True)
        columns = {tag: records[name] for tag, name in _DEFOCUS.items() if name in fields}
        columns |= {t: np.degrees(records[name]) for t, name in _RADIANS.items() if name in fields}
        table = new_block(
            "particles",
            len(records),
            rlnImageName=[f"{index + 1:06d}@{stack}" for index, stack in places],
            rlnOpticsGroup=group.ravel() + 1,
            **columns | _poses(records, warnings),
        )
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"{path} has a damaged field ({error}). Export it again.") from None
    optics = dict(zip(optics, groups.T, strict=True)) | {"rlnImageSize": groups[:, -1].astype(int)}
    return [optics_block(len(groups), **optics), table]
