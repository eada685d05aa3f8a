"""The OpenAUC binary format (.auc): every scan of one cell, channel and wavelength in a file."""

import re
import statistics
import struct
import zlib
from functools import partial

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.listing import NO_POINTS, OPTICS_OF_TYPE, Listed, Readings
from jaxsed.io.scans import Scan
from jaxsed.io.sources import File

MAGIC = b"UCDA"
NEWEST_VERSION = 5
# Version, type, cell, channel, description, first radius, radial step, limits of the values and
# of their deviations, scan count.
_FILE_HEAD = struct.Struct("<4x2s2sBc16x240sf4xf4fH")
# Marker, temperature, rpm, seconds, omega^2 t, wavelength, point count.
_SCAN_HEAD = struct.Struct("<4sffIfH4xI")
_CHECKSUM_BYTES = 4


def is_scan_name(name: str) -> bool:
    return name.lower().endswith(".auc")


def list_scans(file: File) -> list[Listed]:
    """The file's scans, or none if they run over wavelength instead of radius."""
    raw = file.raw
    if not raw.startswith(MAGIC):
        raise _damaged(file, "does not begin as an OpenAUC file does")
    if len(raw) < _FILE_HEAD.size:
        raise _damaged(file, "is truncated in its header")
    version, kind, cell, channel, label, first_cm, step_cm, low, high, *deviations, count = (
        _FILE_HEAD.unpack_from(raw)
    )
    if not version.isdigit() or int(version) > NEWEST_VERSION:
        raise InputError(
            f"{file.path} is OpenAUC version {version.decode('latin-1')!r}, and versions up to "
            f"{NEWEST_VERSION:02d} are known. Export the run as Beckman text scans."
        )
    width = 2 if any(deviations) else 1
    heads = _scan_heads(file, count, width)
    if kind in (b"WA", b"WI"):
        return []
    if (optics := OPTICS_OF_TYPE.get(kind.decode("latin-1"))) is None:
        raise _damaged(file, f"has the unknown data type {kind.decode('latin-1')!r}")
    if not heads:
        raise _damaged(file, "holds no scans")

    def load(start: int, size: int) -> Readings:
        levels = np.frombuffer(raw, "<u2", size * width, start)[::width]
        flags = np.frombuffer(raw, np.uint8, (size + 7) // 8, start + 2 * size * width)
        measured = np.flatnonzero(np.unpackbits(flags, count=size) == 0)
        return Readings(
            np.round(_shortest(first_cm) + measured * _shortest(step_cm), 8),
            low + levels[measured] * ((high - low) / 65535),
            interpolated=size - len(measured),
        )

    def nanometres(code: float) -> float:
        return code / 10 if int(version) > 4 else code / 100 + 180

    listed = partial(
        Listed,
        path=file.path,
        checksum=checksum(raw),
        folder=file.folder,
        series=re.sub(r"(\.\w\w\.\d\.\w\.[\d.]+)?\.auc$", "", file.name, flags=re.IGNORECASE),
        set_wavelength_nm=nanometres(statistics.median_low(head[4] for head in heads)),
    )
    scans = []
    for number, (celsius, rpm, seconds, omega2t, wavelength, size, start) in enumerate(heads, 1):
        header = Scan(
            name=file.name,
            number=number,
            optics=optics,
            cell=cell - ord("0") if cell > ord("0") else cell,
            channel=channel.decode("latin-1").strip("\0 ").upper(),
            label=label.split(b"\0")[0].decode("latin-1").strip(),
            celsius=_shortest(celsius),
            rpm=_shortest(rpm),
            seconds=float(seconds),
            omega2t=_shortest(omega2t),
            wavelength_nm=nanometres(wavelength),
            radii_cm=NO_POINTS,
            signal=NO_POINTS,
        )
        scans.append(
            listed(header=header, order=(number,), rows=size, load=partial(load, start, size))
        )
    return scans


def _scan_heads(file: File, count: int, width: int) -> list[tuple]:
    """Each scan's header and where its values start, from a file that is whole and unchanged."""
    raw, heads, start = file.raw, [], _FILE_HEAD.size
    for number in range(1, count + 1):
        if start + _SCAN_HEAD.size > len(raw):
            raise _damaged(file, f"is truncated before scan {number} of {count}")
        marker, *head, size = _SCAN_HEAD.unpack_from(raw, start)
        if marker != b"DATA":
            raise _damaged(file, f"is damaged at scan {number} of {count}")
        start += _SCAN_HEAD.size
        heads.append((*head, size, start))
        start += 2 * size * width + (size + 7) // 8
    stored = raw[start : start + _CHECKSUM_BYTES]
    if len(stored) < _CHECKSUM_BYTES:
        raise _damaged(file, "is truncated in its last scan")
    if zlib.crc32(raw[:start], 0xFFFFFFFF) != int.from_bytes(stored, "little"):
        raise _damaged(file, "fails its CRC checksum, so it is damaged")
    return heads


def _shortest(value: float) -> float:
    """The decimal that a 32-bit float stands for: 5.8, not 5.80000019."""
    return float(str(np.float32(value)))


def _damaged(file: File, cause: str) -> InputError:
    return InputError(f"{file.path} {cause}. Copy or export it again.")
