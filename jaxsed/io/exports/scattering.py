"""Light-scattering exports as measurements, with the files that Wyatt's software writes apart."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.exports import slips
from jaxsed.io.exports.reading import (
    Export,
    distinct,
    open_book,
    read_export,
    recognise,
    worded_lines,
)
from jaxsed.io.exports.records import Measurement, header_values
from jaxsed.io.exports.shapes import search
from jaxsed.io.sheets import Book

_PART = r"^meas\w* ?(\d+) (delaytimes|raw|xvalues|yvalues)\b"
#: The array that each part holds, and the part without which it says nothing.
_PARTS = {
    "delaytimes": ("delay", "raw"),
    "raw": ("correlation", "delaytimes"),
    "xvalues": ("radii_nm", "yvalues"),
    "yvalues": ("by_mass", "xvalues"),
}
_SUFFIX = r"(delaytimes|raw|[xy]values|datalog)[^.]*(\.\w+)*$"


class Scattering(NamedTuple):
    label: str
    layout: str
    measurements: list[Measurement]
    checksums: dict[str, str]


def wyatt_part(book: Book) -> tuple[str, dict[int, NDArray]] | None:
    """Which part of a Wyatt export this is, and its column for each measurement."""
    for sheet in book.sheets[:1]:
        for header, titles in list(sheet.titles.items())[:20]:
            if found := {c: m for c, title in enumerate(titles) if (m := search(_PART, title))}:
                rows = range(header + 1, len(sheet.rows))
                if slip := slips.in_cells(sheet, rows, found, "among the readings"):
                    raise InputError(f"{book.label}: {slip}")
                table = sheet.numbers[header + 1 :]
                table = table[np.isfinite(table).any(axis=1)]
                part = next(iter(found.values()))[2].lower()
                return part, {int(match[1]): table[:, c] for c, match in found.items()}
    return None


def _beside(path: Path, part: str) -> Book | None:
    """The file whose name differs from this one's only in naming that part."""
    stem = re.sub(_SUFFIX, "", path.name.lower())
    for other in sorted(path.parent.iterdir()):
        name = other.name.lower()
        if name.startswith(stem + part) and re.fullmatch(_SUFFIX, name[len(stem) :]):
            return open_book(other)
    return None


def _wyatt(path: Path, book: Book, part: str, columns: dict[int, NDArray]) -> Scattering:
    meaning, partner = _PARTS[part]
    other = _beside(path, partner)
    if other is None or not (found := wyatt_part(other)) or found[0] != partner:
        raise InputError(
            f"{book.label} is one part of a Wyatt export, and needs the file of {partner} beside "
            "it. Keep the export's files in one folder, under their own names."
        )
    books, logged = [book, other], []
    if (log := _beside(path, "datalog")) and (export := recognise(log, "dls")):
        books, logged = [*books, log], export.records
    measurements = []
    for number in sorted(columns.keys() & found[1].keys()):
        count = min(len(columns[number]), len(found[1][number]))
        one = logged[number - 1] if 0 < number <= len(logged) else Measurement(f"Meas {number}")
        one.arrays = {
            meaning: columns[number][:count],
            _PARTS[partner][0]: found[1][number][:count],
        }
        one.delay_title = "(s)"
        if "delay" in one.arrays:
            one.peaks = []
        measurements.append(one)
    return Scattering(book.label, "Wyatt", measurements, {b.label: b.checksum for b in books})


def _correlograms(export: Export) -> list[Measurement]:
    lines = worded_lines(export.book.sheets[0])
    conditions = header_values(lines)
    angles = conditions.pop("angle", [])
    shared = {name: values[0] for name, values in conditions.items()}
    curves = [(trace.name, trace.x, trace.y) for trace in export.traces]
    if export.layout.name == "ALV":
        named = next(filter(None, (search(r"^samplename\W*\t(.+)", line) for line in lines)), None)
        name = named[1] if named and "needed" not in named[1] else Path(export.book.label).stem
        if len(angles) > 1:
            pairs = zip(angles, curves, strict=False)
            curves = [(f"{name}, {angle:g} degrees", x, y) for angle, (_, x, y) in pairs]
        else:  # its channels are the same light, and those not in use are 0
            used = [y for _, _, y in curves if np.nan_to_num(y).any()] or [curves[0][2]]
            curves = [(name, curves[0][1], np.mean(used, axis=0))]
    title = f"({export.layout.x_unit})" if export.layout.x_unit else export.traces[0].x_title
    found = []
    for number, (name, x, y) in enumerate(curves):
        angle = {"angle": angles[min(number, len(angles) - 1)]} if angles else {}
        found.append(Measurement(name, shared | angle, [], {"delay": x, "correlation": y}, title))
    return found


def from_export(export: Export) -> Scattering:
    book, layout = export.book, export.layout.name
    if export.records:
        with suppress(StopIteration):
            words = "\n".join(worded_lines(book.sheets[0]))
            vendors = {"Zetasizer": r"[dr]\.nm|correlation data\[", "Wyatt": "mw-r"}
            layout = next(name for name, marker in vendors.items() if search(marker, words))
    measurements = export.records or _correlograms(export)
    return Scattering(book.label, layout, measurements, {book.label: book.checksum})


def read_scattering(path: str | os.PathLike) -> Scattering:
    book = open_book(path)
    if part := wyatt_part(book):
        found = _wyatt(Path(path), book, *part)
    else:
        found = from_export(read_export(book, "dls"))
    names = distinct([one.name for one in found.measurements], "sample")
    for one, name in zip(found.measurements, names, strict=True):
        one.name = name
    return found
