"""Multi-wavelength runs (.mwrs): every wavelength of one scan in a file, and one XML file a run."""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.listing import NO_POINTS, Listed, Readings
from jaxsed.io.scans import Scan
from jaxsed.io.sources import File
from jaxsed.io.text import read_bytes

MOST_SCANS = 1_000_000  # counting each wavelength
_VERSIONS = ("1.0", "1.1", "1.2", "1.3", "1.4")
_SETTINGS, _MOST_SETTINGS = ".mwrs.xml", 2**22
# Cell, channel, scan, measured rpm, 10 x temperature, omega^2 t, seconds, points, first radius in
# 0.001 cm, radial step in 0.0001 cm, wavelengths. The set rpm came in with version 1.1.
_HEAD, _FIRST_HEAD = struct.Struct(">BcH2xHHfI4H"), struct.Struct(">BcHHHfI4H")


class _Run(NamedTuple):
    name: str
    version: str
    absorbance: bool
    labels: dict[tuple[str, str], str]  # by cell and channel


def is_scan_name(name: str) -> bool:
    return name.lower().endswith((".mwrs", _SETTINGS))


def _settings(folder: str, files: list[File]) -> File:
    """Scans that were named one by one have theirs beside them."""
    found = [file for file in files if file.name.lower().endswith(_SETTINGS)] or [
        File(folder, path.name, read_bytes(path, _MOST_SETTINGS))
        for path in sorted(Path(folder).glob("*" + _SETTINGS))
    ]
    if len(found) != 1:
        raise InputError(
            f"{folder} has {len(found)} files named *{_SETTINGS}, which say how to read its .mwrs "
            "scans. Keep each run in a folder of its own, with its XML file."
        )
    return found[0]


def _run(file: File) -> _Run:
    try:
        root = ElementTree.fromstring(file.raw[:_MOST_SETTINGS])
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file.path} is not valid XML ({error}). Copy it again.") from None
    stated = next((e.get("version", "") for e in root.iter("settings_mwrs_experiment")), "")
    try:
        version = str(float(stated))
    except ValueError:
        version = ""
    about = next((element.attrib for element in root.iter("runID")), {})
    absorbance = about.get("take_intensity") == "N"
    if version not in _VERSIONS or (absorbance and version != "1.4"):
        raise InputError(
            f"{file.path} describes {'absorbance' if absorbance else 'intensity'} in version "
            f"{stated[:20]!r}. Intensity is known in 1.0 to 1.4, and absorbance in 1.4. Convert "
            "the run to .auc files in UltraScan."
        )
    labels, cell = {}, ""
    for element in root.iter():
        cell = element.get("id", "").lstrip("0") if element.tag == "cell" else cell
        if element.tag == "channel":
            labels[cell, element.get("id", "").upper()] = element.get("sample", "")
    return _Run(about.get("name", ""), version, absorbance, labels)


def _scans(file: File, run: _Run) -> Iterator[Listed]:
    raw, head = file.raw, _FIRST_HEAD if run.version == "1.0" else _HEAD
    cell, letter, number, rpm, tenths, omega2t, seconds, size, first, step, count = head.unpack(
        raw[: head.size].ljust(head.size, b"\0")
    )
    start, cell, channel = head.size + 2 * count, cell & 0x0F, letter.decode("latin-1").upper()
    if not (size and count and step and channel.isalpha()) or len(raw) < start + 4 * size * count:
        raise InputError(f"{file.path} is truncated, or is not an .mwrs scan. Copy it again.")
    per_unit = 10_000 if run.absorbance else 1 if run.version > "1.2" else 1000

    def load(row: int) -> Readings:
        levels = np.frombuffer(raw, ">i4", size, start + 4 * size * row)
        return Readings((10 * first + step * np.arange(size)) / 10_000, levels / per_unit)

    listed = partial(Listed, path=file.path, checksum=checksum(raw), folder=file.folder, rows=size)
    # Of pixels that round to the same nanometre, the last is kept, as in UltraScan.
    rows = {nm: row for row, nm in enumerate(struct.unpack_from(f">{count}H", raw, head.size))}
    rows.pop(0, None)  # a row that holds no wavelength
    for nm, row in rows.items():
        header = Scan(
            name=file.name,
            number=number,
            optics="absorbance" if run.absorbance else "intensity",
            cell=cell,
            channel=channel,
            label=run.labels.get((str(cell), channel), ""),
            celsius=tenths / 10,
            rpm=float(rpm),
            seconds=float(seconds),
            omega2t=omega2t,
            wavelength_nm=float(nm),
            radii_cm=NO_POINTS,
            signal=NO_POINTS,
        )
        yield listed(
            header=header,
            series=run.name,
            order=(number,),
            set_wavelength_nm=float(nm),
            load=partial(load, row),
        )


def list_scans(files: list[File]) -> list[Listed]:
    """One for each wavelength of each scan, from files with a name of `is_scan_name`."""
    listed: list[Listed] = []
    folders: dict[str, list[File]] = {}
    for file in files:
        folders.setdefault(file.folder, []).append(file)
    for folder, own in folders.items():
        scans = [file for file in own if not file.name.lower().endswith(_SETTINGS)]
        run = _run(_settings(folder, own))
        for file in scans:
            listed += _scans(file, run)
            if len(listed) > MOST_SCANS:
                raise InputError(
                    f"{folder} is over the limit of {MOST_SCANS:,} scans, counting each "
                    "wavelength. Give the files of one cell and channel."
                )
    return listed
