"""What RELION's labels mean, from version 3.0 to 5."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.particles.particles import ANGLES, ORIGINS_A, ORIGINS_PX, Particles
from jaxsed.io.particles.stacks import Stacks, name_stacks
from jaxsed.io.particles.star import Block

#: The fields of `kernels.ctf.Optics`: each label, its default and the values that make sense.
CTF_LABELS = {
    "rlnDefocusU": (None, -1e6, 1e6),
    "rlnDefocusV": (None, -1e6, 1e6),
    "rlnDefocusAngle": (0.0, -1e4, 1e4),
    "rlnVoltage": (None, 10, 3000),
    "rlnSphericalAberration": (None, -100, 100),
    "rlnAmplitudeContrast": (0.1, 0, 1),
    "rlnPhaseShift": (0.0, -1e4, 1e4),
    "rlnCtfBfactor": (0.0, -1e4, 1e5),
    "rlnCtfScalefactor": (1.0, -1e3, 1e3),
}
#: Each label, and the value at which it changes nothing
_UNMODELLED = dict.fromkeys(("rlnBeamTiltX", "rlnBeamTiltY", "rlnOddZernike", "rlnEvenZernike"), 0)
_UNMODELLED |= {"rlnMagMat00": 1, "rlnMagMat01": 0, "rlnMagMat10": 0, "rlnMagMat11": 1}
#: Pixel sizes that differ by more than this share are in dispute.
_ROUNDING = 0.005


class _Columns:
    """A particle's values, from its own row or else from its optics group's."""

    def __init__(self, blocks: list[Block], path: str) -> None:
        self.path, self.table = path, _particle_table(blocks, path)
        self.optics = next((b for b in blocks if b.name.lower() == "optics" and len(b)), None)
        self.group = np.zeros(len(self.table), int)
        if self.optics is None:
            return
        if "rlnOpticsGroup" in self.table and "rlnOpticsGroup" in self.optics:
            wanted, known = (b.numbers("rlnOpticsGroup") for b in (self.table, self.optics))
            if len(set(known)) < len(known):
                raise InputError(f"{path}: data_optics has a group twice. Renumber the groups.")
            order = np.argsort(known)
            self.group = order[np.minimum(np.searchsorted(known[order], wanted), len(known) - 1)]
            for row in np.flatnonzero(known[self.group] != wanted)[:1]:
                raise InputError(
                    f"{path}: row {row + 1} is in optics group {wanted[row]:g}, which data_optics "
                    "lacks. Add the group."
                )
        elif len(self.optics) > 1:
            raise InputError(f"{path} has several optics groups and no _rlnOpticsGroup. Add it.")

    def each(self, tag: str) -> list[NDArray]:
        found = [self.table.numbers(tag)] if tag in self.table else []
        if self.optics is not None and tag in self.optics:
            found.append(self.optics.numbers(tag)[self.group])
        return found

    def get(self, tag: str) -> NDArray | None:
        return next(iter(self.each(tag)), None)

    def stack(self, tags: tuple[str, ...]) -> NDArray | None:
        found = [values for tag in tags if (values := self.get(tag)) is not None]
        return np.column_stack(found) if len(found) == len(tags) else None


def _particle_table(blocks: list[Block], path: str) -> Block:
    named = [block for block in blocks if "rlnImageName" in block]
    named = [block for block in named if block.name.lower() == "particles"] or named
    if any("rlnTomoName" in block for block in blocks):
        raise InputError(f"{path} describes tomograms. Give a set of single particles.")
    if not named:
        held = ", ".join(f"data_{b.name} ({len(b)} x {len(b.tags)})" for b in blocks[:5])
        raise InputError(
            f"{path} is not a particle set: no table has _rlnImageName. It holds "
            f"{held or 'no table'}. Give the particles.star or run_data.star of a RELION job."
        )
    if len(named) > 1:
        raise InputError(f"{path} has {len(named)} particle tables. Join them, or keep one.")
    if not len(named[0]):
        raise InputError(f"{path} has no particles: its table is empty. Give another file.")
    return named[0]


def _stacks(columns: _Columns, roots: list[Path]) -> Stacks:
    names, sections = [], []
    for row, text in enumerate(columns.table.text("rlnImageName"), 1):
        number, at, name = text.partition("@")
        if not at:  # a file of one image
            number, name = "1", text
        if not (number.isdecimal() and len(number) < 16 and int(number) and name):
            raise InputError(
                f"{columns.path}: the image name in row {row} is {text!r}. Write it as "
                "NUMBER@STACK, counting from 1."
            )
        names.append(name.removesuffix(":mrcs").removesuffix(":mrc"))
        sections.append(int(number) - 1)
    return name_stacks(columns.path, names, np.array(sections), roots, columns.get("rlnImageSize"))


def _stated_pixel(columns: _Columns, check: bool) -> NDArray | None:
    tags = ("rlnImagePixelSize", "rlnPixelSize")
    found = [(f"_{tag}", values) for tag in tags for values in columns.each(tag)]
    if (pair := columns.stack(("rlnDetectorPixelSize", "rlnMagnification"))) is not None:
        ratio = np.divide(*pair.T, out=np.zeros(len(pair)), where=pair[:, 1] > 0)
        found.append(("_rlnDetectorPixelSize over _rlnMagnification", 1e4 * ratio))
    usable = [(name, values) for name, values in found if (values > 0).all()]
    for name, values in found if check else []:
        for row in np.flatnonzero((values < 0.05) | (values > 200))[:1]:
            raise InputError(
                f"{columns.path}: {name} gives a pixel size of {values[row]:.5g} A in row "
                f"{row + 1}, which cannot be right. Give the true one with --pixel-size."
            )
        for row in np.flatnonzero(abs(values / found[0][1] - 1) > _ROUNDING)[:1]:
            raise InputError(
                f"{columns.path} gives two pixel sizes for row {row + 1}: "
                f"{found[0][1][row]:.5g} A by {found[0][0]}, and {values[row]:.5g} A by {name}. "
                "Give the true one with --pixel-size."
            )
    return usable[0][1] if usable else None


def _ctf(columns: _Columns, warnings: list[str]) -> NDArray | None:
    if (defocus := columns.get("rlnDefocusU")) is None or not defocus.any():
        return None
    if (corrected := columns.get("rlnCtfDataAreCtfCorrected")) is not None and corrected.any():
        if corrected.all():
            return None
        raise InputError(
            f"{columns.path} has images with and without _rlnCtfDataAreCtfCorrected. Give the "
            "two kinds apart."
        )
    found = []
    for tag, (default, low, high) in CTF_LABELS.items():
        values = columns.get(tag)
        if values is None and tag == "rlnDefocusV":
            values = defocus
        elif values is None and default is None:
            raise InputError(f"{columns.path} has defocus values and no _{tag}. Add that column.")
        elif values is None:
            values = np.full(len(defocus), default)
            warnings += [f"The table has no _{tag}, so {default} is used."] * (default == 0.1)
        for row in np.flatnonzero((values < low) | (values > high))[:1]:
            raise InputError(
                f"{columns.path}: _{tag} is {values[row]:g} for row {row + 1}, outside {low:g} to "
                f"{high:g}. Correct it, in RELION's unit."
            )
        found.append(values)
    if abs(defocus).max() < 20:
        raise InputError(f"{columns.path}: _rlnDefocusU seems to be in microns. Give angstroms.")
    return np.column_stack(found)


def _shifts(columns: _Columns, unit: NDArray | None, warnings: list[str]) -> NDArray:
    angstroms, pixels = columns.stack(ORIGINS_A), columns.stack(ORIGINS_PX)
    for pair, found in ((ORIGINS_A, angstroms), (ORIGINS_PX, pixels)):
        if found is None and any(tag in columns.table for tag in pair):
            raise InputError(f"{columns.path} has only one of _{' and _'.join(pair)}. Add both.")
    if angstroms is None or not angstroms.any() or (unit is None and pixels is not None):
        return np.zeros((len(columns.table), 2)) if pixels is None else pixels
    if unit is None:
        raise InputError(
            f"{columns.path} has origins in angstroms and no pixel size. Give --pixel-size."
        )
    shifts = angstroms / unit[:, None]
    if pixels is not None and not np.allclose(pixels, shifts, rtol=0.02, atol=0.1):
        warnings.append("The origins in pixels and in angstroms disagree. The latter are used.")
    return shifts


def _unmodelled(columns: _Columns) -> list[str]:
    """The labels that matter. RELION 3.0 has them in the particles' rows, and some hold lists."""
    return [
        f"_{tag}"
        for tag, neutral in _UNMODELLED.items()
        if not all(
            re.fullmatch(rf"[-+]?{neutral}(\.0*)?", number)
            for block in (columns.optics, columns.table)
            if block is not None and tag in block
            for cell in set(block.text(tag))
            for number in re.findall(r"[^\s,\[\]]+", cell)
        )
    ]


def interpret(
    blocks: list[Block], path: Path, roots: list[Path], pixel_size: float | None, **more: Any
) -> Particles:
    """``pixel_size`` overrides the tables'. Other formats pass their ``unmodelled`` fields."""
    columns, warnings = _Columns(blocks, str(path)), more.pop("warnings", [])
    count, stacks = len(columns.table), _stacks(columns, roots)
    if (depth := columns.get("rlnImageDimensionality")) is not None and (depth != 2).any():
        raise InputError(f"{path} describes subtomograms. Give a set of 2-D particle images.")
    stated = _stated_pixel(columns, check=pixel_size is None)
    pixel = stated if pixel_size is None else np.full(count, pixel_size)
    if pixel is None and not stacks.missing:
        sizes = np.array([file.voxel_size or 1.0 for file in stacks.files])[stacks.which]
        pixel = sizes if (sizes != 1).all() else None  # 1 is what programs write for unknown
        warnings += ["The pixel size comes from the stack's header."] * (pixel is not None)
    unit = columns.get("rlnImagePixelSize")
    unit = unit if unit is not None and (unit > 0).all() else pixel
    angles = columns.stack(ANGLES)
    if angles is not None and (not angles[:, :2].any() or (angles == -999).any()):
        angles = None  # placeholders, from picking or from 2-D classes
    halves = columns.get("rlnRandomSubset")
    if halves is not None and set(np.unique(halves)) != {1, 2}:
        halves = None
    if ignored := more.pop("unmodelled", []) + _unmodelled(columns):
        warnings.append(
            f"Beam tilt, higher aberrations and anisotropic magnification ({', '.join(ignored)})"
            " are not modelled. They matter only near atomic resolution."
        )
    multiplied = columns.get("rlnCtfDataAreCtfPremultiplied")
    flipped, ctf = columns.get("rlnCtfDataArePhaseFlipped"), _ctf(columns, warnings)
    return Particles(
        label=path.name,
        stacks=stacks,
        pixel_a=pixel,
        origin_unit_a=unit,
        angles_deg=angles,
        shifts_px=_shifts(columns, unit, warnings),
        ctf=ctf,
        premultiplied=np.zeros(count, bool) if multiplied is None else multiplied != 0,
        phase_flipped=np.zeros(count, bool) if flipped is None else flipped != 0,
        halves=None if halves is None else halves.astype(np.int8) - 1,
        blocks=blocks,
        table=columns.table,
        warnings=warnings,
        **more,
    )
