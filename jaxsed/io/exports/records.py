"""Light-scattering tables with a row per measurement, or per peak, whatever the template."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.exports import meanings, slips
from jaxsed.io.exports.meanings import ELEMENT, OF_ARRAY, OF_PEAK, OF_SAMPLE, PEAK, Column
from jaxsed.io.exports.shapes import first_titled, search
from jaxsed.io.sheets import Sheet

_NAME = (r"^sample ?name$", r"^(item|name)$", r"^well$", r"^(sample|measurement)$")
_OF_SCATTERING = r"% ?(pd|int|mass)|\bpdi?\b|polydisp|z-av|correlation|[dr]\.nm"
_NO_SAMPLE = r"^(mean|average|total|sum|s|%s|s[^a-z0-9]|min|max|std\.? ?dev\.?|rsd ?%?)( \d+-\d+)?$"


@dataclass
class Measurement:
    """Whatever an export says of one light-scattering measurement. Sizes are radii."""

    name: str
    #: by the keys of `OF_SAMPLE`, `OF_PEAK` and `OF_ARRAY`
    values: dict[str, float] = field(default_factory=dict)
    peaks: list[dict[str, float]] = field(default_factory=list)
    arrays: dict[str, NDArray] = field(default_factory=dict)
    delay_title: str = ""


def _celsius(temperature: float) -> float:
    return temperature - 273.15 if temperature > 200 else temperature


def _values(row: NDArray, columns: list[Column]) -> dict[str, float]:
    known = (column for column in columns[::-1] if not math.isnan(row[column.place]))
    found = {column.meaning: float(row[column.place] * column.scale) for column in known}
    return found | {"celsius": _celsius(found["celsius"])} if "celsius" in found else found


def _check_titles(sheet: Sheet, header: int, stop: int, own: list[Column]) -> None:
    for place, usual in meanings.near_misses(sheet.titles[header], own).items():
        if np.isfinite(sheet.numbers[header + 1 : stop, place]).any():
            raise InputError(
                f"{sheet.label}: the title {sheet.cell(header, place)[:60]!r} is not understood. "
                f"Write {usual!r} and give values in that unit, or remove the column."
            )


class Records:
    """Peaks and arrays are numbered columns. One sheet may hold several such tables."""

    def _table(self, sheet: Sheet, header: int, stop: int) -> Iterator[tuple[str, Measurement]]:
        titles = sheet.titles[header]
        own = meanings.columns(titles, OF_SAMPLE, "^()").get(0, [])
        peaks, elements = (
            meanings.columns(titles, OF_PEAK, PEAK),
            meanings.columns(titles, OF_ARRAY, ELEMENT),
        )
        arrays: dict[str, list[Column]] = {}
        for column in (column for number in sorted(elements) for column in elements[number]):
            arrays.setdefault(column.meaning, []).append(column)
        label, when = first_titled(titles, _NAME), first_titled(titles, ("date and time",))
        _check_titles(sheet, header, stop, own)
        used = [c.place for group in (own, *peaks.values(), *arrays.values()) for c in group]
        name = ""
        for row in range(header + 1, stop):
            numbers = sheet.numbers[row]
            given = "" if label is None else sheet.cell(row, label)
            one = Measurement(given, _values(numbers, own))
            one.peaks = [_values(numbers, peaks[number]) for number in sorted(peaks)]
            for meaning, columns in arrays.items():
                values = np.array([numbers[column.place] * column.scale for column in columns])
                if np.isfinite(values).any():
                    one.arrays[meaning] = values
            one.delay_title = titles[arrays["delay"][0].place] if "delay" in arrays else ""
            # Wyatt's variance, S squared, follows its %S. Any other S2 is a sample.
            variance = label is not None and f"{sheet.cell(row - 1, label)} {given}" == "%S S2"
            if variance or search(_NO_SAMPLE, given):
                continue
            if not (one.values or one.arrays or any(one.peaks)):
                continue
            if slip := slips.in_cells(sheet, [row], used, f"in the row of {given or 'a sample'}"):
                raise InputError(f"{sheet.label}: {slip}")
            if not peaks and one.values.keys() & {"intensity", "mass"}:
                name = name if search(rf"^({PEAK})?$", given) else given
                yield name, Measurement(name, peaks=[one.values])
            elif "zeta" not in map(str.lower, sheet.text(row)[:3]):
                yield f"{given} {row if when is None else sheet.cell(row, when)}", one

    def measurements(self, sheet: Sheet) -> list[Measurement]:
        """Rows of the same sample and time are one measurement."""
        wanted = rf"{OF_SAMPLE['radius_nm']}|^correlation data\[|^sizes\[|{PEAK}.*nm\)"
        headers = [
            r for r, cells in sheet.titles.items() if first_titled(cells, (wanted,)) is not None
        ]
        merged: dict[str, Measurement] = {}
        for header, stop in pairwise([*headers, len(sheet.rows)]):
            titles = "\t".join(sheet.titles[header])
            if not search(_OF_SCATTERING, f"{titles}\t{titles.replace(' ', '')}"):
                continue
            fresh = set()
            for key, one in self._table(sheet, header, stop):
                one.peaks = [peak for peak in one.peaks if peak.get("radius_nm", 0) > 0]
                while key in fresh and one.values:
                    key += "'"
                fresh.add(key)
                if (old := merged.setdefault(key, one)) is not one:
                    old.peaks = (old.peaks or one.peaks) if one.values else old.peaks + one.peaks
                    old.values, old.arrays = one.values | old.values, one.arrays | old.arrays
                    old.delay_title = old.delay_title or one.delay_title
        return list(merged.values())


def header_values(lines: list[str]) -> dict[str, list[float]]:
    """Conditions that stand as "title, value" lines above a correlogram."""
    found: dict[str, list[float]] = {}
    keys = {
        "celsius": "temperature",
        "viscosity_cp": "viscosity(?!.*\\bpa)",
        "refractive_index": "refractive index",
        "wavelength": "(?:laser )?wavelength",
        "angle": "(?:scattering )?angle",
    }
    for line in lines:
        for name, key in keys.items():
            if match := search(rf"^\W*{key}[^\t:=]*[\t:= ]+(\d+(?:[.,]\d+)?)(?![\d.,]*\t\d)", line):
                value = float(re.sub(",", ".", match[1]))
                found.setdefault(name, []).append(_celsius(value) if name == "celsius" else value)
    return found
