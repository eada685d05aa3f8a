"""The zip that UNICORN 6 and 7 export, as the sheet that they would export as text."""

import io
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
#: Of one member, which is days of readings, and of the readings of all curves
_MOST_BYTES, _MOST_VALUES = 2**25, 2**23


def _member(archive: zipfile.ZipFile, ending: str) -> bytes:
    for member in archive.infolist():
        if member.filename.lower().removesuffix(".zip").endswith(ending.lower()):
            if member.file_size > _MOST_BYTES:
                raise OverflowError
            return archive.open(member).read(member.file_size + 1)
    raise KeyError(ending)


def _floats(archive: zipfile.ZipFile, name: str) -> list[float]:
    raw = _member(archive, f"CoordinateData.{name}")
    if not raw.startswith(_SERIALISED):
        return np.frombuffer(raw, "<f4").tolist()
    count = int.from_bytes(raw[_LENGTH_AT : _LENGTH_AT + 4], "little")
    return np.frombuffer(raw, "<f4", count, _VALUES_AT).tolist()


def _columns(archive: zipfile.ZipFile) -> list[list[Any]]:
    root = ElementTree.fromstring(_member(archive, "Chrom.1.Xml"))
    columns: list[list[Any]] = []
    wanted = [
        curve
        for curve in root.findall("Curves/Curve")
        if curve.get("CurveDataType") == "UV" or curve.findtext("Name") == "Conc B"
    ]
    for curve in wanted[:20]:
        if sum(map(len, columns)) > _MOST_VALUES:
            raise OverflowError
        nested = _member(archive, curve.findtext(".//BinaryCurvePointsFileName") or "?")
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
    if not raw.startswith(b"PK") or b"chrom.1.xml" not in raw[-(2**18) :].lower():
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
