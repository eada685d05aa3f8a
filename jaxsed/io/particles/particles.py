"""A particle set, whatever program wrote it."""

import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.particles.stacks import Stacks
from jaxsed.io.particles.star import Block, format_star

#: A comment that lets a STAR file in a result folder find the stacks of its input.
ROOT_COMMENT = "jaxsed image folder: "
ANGLES = ("rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi")
ORIGINS_A, ORIGINS_PX = ("rlnOriginXAngst", "rlnOriginYAngst"), ("rlnOriginX", "rlnOriginY")


def euler_degrees(poses: NDArray) -> NDArray:
    """RELION's rot, tilt and psi."""
    import warnings

    from scipy.spatial.transform import Rotation

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # at a pole, psi is 0
        return Rotation.from_matrix(poses).inv().as_euler("ZYZ", degrees=True)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Particles:
    """One entry per row of the table, in its order. Images are read only when asked for."""

    label: str
    stacks: Stacks
    pixel_a: NDArray | None
    #: the pixel size that the table's origins assume, which a corrected one does not change
    origin_unit_a: NDArray | None
    angles_deg: NDArray | None  # [particle, 3]: rot, tilt and psi
    shifts_px: NDArray  # [particle, 2]: x and y; the particle sits at minus this
    ctf: NDArray | None  # [particle, 9]: the fields of `kernels.ctf.Optics`
    premultiplied: NDArray  # bool: whether the image was multiplied by its CTF
    phase_flipped: NDArray  # bool: or by its sign
    halves: NDArray | None  # 0 or 1
    #: every table of the STAR file, or those that stand for another format
    blocks: list[Block]
    table: Block
    #: the rows of a cryoSPARC file, with those of its passthrough files
    records: NDArray | None = None
    checksums: dict[str, str]
    warnings: list[str]

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Particles: {len(self):,} in {self.label}>"

    @cached_property
    def poses(self) -> NDArray:
        """[particle, 3, 3]. The rows are the image's x, y and beam in the map."""
        from scipy.spatial.transform import Rotation

        if self.angles_deg is None:
            raise InputError(
                f"{self.label} has no 3-D poses (_rlnAngleRot, _rlnAngleTilt and _rlnAnglePsi, "
                "or alignments3D/pose). Give the output of a 3-D refinement, or find them with "
                "'jaxsed cryoem orient'."
            )
        return Rotation.from_euler("ZYZ", self.angles_deg, degrees=True).inv().as_matrix()

    def images(self, rows: NDArray | slice = slice(None)) -> NDArray:
        """[particle, y, x], as they are stored."""
        return self.stacks.read(np.arange(len(self))[rows].reshape(-1))

    def star(self, table: Block) -> str:
        """The STAR file with another particle table, which comes last."""
        blocks = [*(block for block in self.blocks if block is not self.table), table]
        root = str(self.stacks.root)
        return format_star(blocks, ROOT_COMMENT + root if root.isprintable() else "")

    def with_poses(self, poses: NDArray, shifts_px: NDArray) -> Block:
        """The table with new poses, and with origins in the unit that its RELION version reads."""
        columns = dict(zip(ANGLES, euler_degrees(poses).T, strict=True))
        modern = ORIGINS_A[0] in self.table or any(b.name.lower() == "optics" for b in self.blocks)
        if modern and self.origin_unit_a is not None:
            columns |= dict(zip(ORIGINS_A, shifts_px.T * self.origin_unit_a, strict=True))
        if ORIGINS_A[0] not in columns or ORIGINS_PX[0] in self.table:
            columns |= dict(zip(ORIGINS_PX, shifts_px.T, strict=True))
        return self.table.with_columns(**columns)

    def cs(self) -> bytes:
        """The records as a cryoSPARC file."""
        np.save(buffer := io.BytesIO(), np.asarray(self.records), allow_pickle=False)
        return buffer.getvalue()
