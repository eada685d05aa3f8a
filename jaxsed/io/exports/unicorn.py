"""The zip that UNICORN 6 and 7 export, as the sheet that they would export as text."""

import io
import re
import zipfile
from itertools import zip_longest
from typing import Any
from xml.etree import ElementTree

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.sheets import Book, Sheet
from jaxsed.io.text import DAMAGE, open_zip

_END_RECORD, _END_RECORD_BYTES = b"PK\x05\x06", 22
#: A serialised .NET array: a header that ends with its length and its type, then the values.
_SERIALISED, _LENGTH_AT, _VALUES_AT = b"\x00\x01\x00\x00\x00\xff", 22, 27
#: The member that holds a curve is named after its chromatogram.
_POINTS = re.compile(r"(.+)_\d+_true(?:\.zip)?", re.IGNORECASE)
#: Of one member, which is days of readings, and of the readings of all curves
_MOST_BYTES, _MOST_VALUES = 2**25, 2**23


def _member(archive: zipfile.ZipFile, ending: str) -> bytes:
    """The shortest name that ends so, since "Copy of Chrom.1" may lie beside "Chrom.1"."""
    names = archive.namelist()
    ending = ending.lower()
    if not (names := [n for n in names if n.lower().removesuffix(".zip").endswith(ending)]):
        raise KeyError(ending)
    member = archive.getinfo(min(names, key=len))
    if member.file_size > _MOST_BYTES:
        raise OverflowError
    return archive.open(member).read(member.file_size + 1)


def _chromatogram(archive: zipfile.ZipFile) -> ElementTree.Element:
    """Chrom.1, which the run itself recorded, or else the first. Users can rename them."""
    names = [n for n in archive.namelist() if n.lower().endswith(".xml") and "__MACOSX" not in n]
    stems = {match[1].lower() for n in archive.namelist() if (match := _POINTS.fullmatch(n))}
    names = [name for name in names if name[:-4].lower() in stems]
    names.sort(key=lambda name: name.lower().rpartition("/")[2] != "chrom.1.xml")
    return ElementTree.fromstring(_member(archive, names[0]))


def _points_name(curve: ElementTree.Element) -> str:
    """A curve may also be stored with fewer points."""
    tag = "BinaryCurvePointsFileName"
    full = curve.findtext(f".//*[IsFullResolution='true']/{tag}")
    return full or curve.findtext(f".//{tag}") or "?"


def _floats(archive: zipfile.ZipFile, name: str) -> list[float]:
    raw = _member(archive, f"CoordinateData.{name}")
    if not raw.startswith(_SERIALISED):
        return np.frombuffer(raw, "<f4").tolist()
    count = int.from_bytes(raw[_LENGTH_AT : _LENGTH_AT + 4], "little")
    return np.frombuffer(raw, "<f4", count, _VALUES_AT).tolist()


def _columns(archive: zipfile.ZipFile) -> list[list[Any]]:
    root = _chromatogram(archive)
    columns: list[list[Any]] = []
    wanted = [
        curve
        for curve in root.findall("Curves/Curve")
        if curve.get("CurveDataType") == "UV" or curve.findtext("Name") == "Conc B"
    ]
    for curve in wanted[:20]:
        if sum(map(len, columns)) > _MOST_VALUES:
            raise OverflowError
        nested = _member(archive, _points_name(curve))
        end = nested.rindex(_END_RECORD) + _END_RECORD_BYTES  # zero bytes follow
        with open_zip(io.BytesIO(nested[:end])) as points:
            if any(name.endswith("Volumes") for name in points.namelist()):
                columns.append([curve.findtext("Name", ""), "ml", *_floats(points, "Volumes")])
                unit = curve.findtext("AmplitudeUnit", "mAU")
                columns.append(["", unit, *_floats(points, "Amplitudes")])

    def events(kind: str, tag: str) -> list[str]:
        found = root.findall(f"EventCurves/EventCurve[@EventCurveType='{kind}']/Events/Event")
        return [event.findtext(tag, "") for event in found]

    columns.append(["Fraction", "ml", *map(float, events("Fraction", "EventVolume"))])
    columns.append(["", "Fraction", *events("Fraction", "EventText")])
    # UNICORN shows volumes from the injection, and stores them from the start of the run.
    zero = float([0, *events("Injection", "EventVolume")][-1])
    for column in columns[::2]:
        column[2:] = [volume - zero for volume in column[2:]]
    return columns


def read(raw: bytes, label: str) -> Book | None:
    """None if it is another kind of file."""
    listing = raw[-(2**18) :].lower() if raw.startswith(b"PK") else b""
    if not re.search(rb"chrom\.1\.xml|_\d{1,4}_true(?:\.zip|pk|\x01\0|\n\0|ut)", listing):
        return None
    try:
        with open_zip(io.BytesIO(raw)) as archive:
            rows = list(zip_longest(*_columns(archive), fillvalue=""))
    except OverflowError:
        raise InputError(
            f"{label} is over the limit of {_MOST_BYTES >> 20} MiB for a curve, or "
            f"{_MOST_VALUES:,} values in all. Export fewer curves."
        ) from None
    except (
        *DAMAGE,
        ElementTree.ParseError,
        LookupError,
        ValueError,
        RuntimeError,
    ):
        raise InputError(
            f"{label} is not a whole UNICORN export. Export it again, or export its curves as text."
        ) from None
    return Book(label, "", [Sheet(label, "", lambda: rows)])
