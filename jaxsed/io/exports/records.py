"""Light-scattering tables with a row per measurement, or per peak, whatever the template."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.exports.shapes import first_titled, search
from jaxsed.io.sheets import Sheet

_PEAK = r"(?:range|peak|pk)\s*(\d+)"
_ELEMENT = r"\[(\d+)\]"
_NAME = (r"^sample ?name$", r"^(item|name)$", r"^well$", r"^(sample|measurement)$")
_NO_SAMPLE = r"^(mean|average|total|sum|s|%s|s.|min|max|std\.? ?dev\.?|rsd ?%?)( \d+-\d+)?$"
#: What a title means, once the number of its peak or element is taken out. The first match counts.
_OF_SAMPLE = {
    "radius_nm": r"^(z-av\w*|(hydrodynamic |cumulant )?(radius|diameter)|rh?)\W*([dr]\.)?(nm\W*)?$",
    "pd_percent": r"^% ?(pd|polydispersity)$|^(pd|polydispersity)\W*%",
    "pdi": r"^(pdi|pd index|polydispersity index)( \(pi\))?$",
    "intensity": r"^% ?int\w*$|^intensity\W*%",
    "mass": r"^% ?mass$|^mass\W*%",
    "celsius": r"^(dls |sample )?t(emp\w*)? \(.{0,2}c\)",
    "viscosity_cp": r"^(dispersant )?viscosity \((cp|mpa.s)\)",
    "refractive_index": r"^dispersant ri|^rfr idx|^refractive index",
    "wavelength": r"^(laser )?wavelength",
    "angle": r"^(scattering |detector )?angle",
}
_OF_PEAK = {
    "pd_percent": r"% ?pd",
    "width_nm": r"width|st\w* ?dev",
    "intensity": r"% ?int|area.*int|int.*area",
    "mass": r"% ?mass|area.*vol|vol.*area",
    "radius_nm": r"^(?!.*(vol|num)).*(radius|diameter|[dr]\.nm|mean.*\(nm\))",
}
_OF_ARRAY = {
    "delay": r"delay|lag",
    "correlation": r"^correlation( data| coefficient)?$",
    "radii_nm": r"^sizes?\b",
    "by_intensity": r"^intensit",
    "by_mass": r"^volume",
}


@dataclass
class Measurement:
    """Whatever an export says of one light-scattering measurement. Sizes are radii."""

    name: str
    #: by the keys of `_OF_SAMPLE`, `_OF_PEAK` and `_OF_ARRAY`
    values: dict[str, float] = field(default_factory=dict)
    peaks: list[dict[str, float]] = field(default_factory=list)
    arrays: dict[str, NDArray] = field(default_factory=dict)
    delay_title: str = ""


class _Column(NamedTuple):
    place: int
    meaning: str
    scale: float


def _columns(
    titles: list[str], meanings: dict[str, str], numbered: str
) -> dict[int, list[_Column]]:
    """By the number that ``numbered`` finds in their titles; without that, all under 0."""
    found: dict[int, list[_Column]] = {}
    for index, title in enumerate(titles):
        if number := search(numbered, title):
            rest = " ".join(title.replace(number[0], " ").split()) if number[0] else title
            meaning = next((key for key, rule in meanings.items() if search(rule, rest)), "")
            halved = meaning.endswith("_nm") and search(r"d\.nm|diam|^z-av(?!.*r\.nm)", rest)
            if meaning:
                own = found.setdefault(int(number[1] or 0), [])
                own.append(_Column(index, meaning, 0.5 if halved else 1.0))
    return found


def _values(row: NDArray, columns: list[_Column]) -> dict[str, float]:
    known = (column for column in columns[::-1] if not math.isnan(row[column.place]))
    return {column.meaning: float(row[column.place] * column.scale) for column in known}


class Records:
    """Peaks and arrays are numbered columns. One sheet may hold several such tables."""

    def _table(self, sheet: Sheet, header: int, stop: int) -> Iterator[tuple[str, Measurement]]:
        titles = sheet.titles[header]
        own = _columns(titles, _OF_SAMPLE, "^()").get(0, [])
        peaks, elements = _columns(titles, _OF_PEAK, _PEAK), _columns(titles, _OF_ARRAY, _ELEMENT)
        arrays: dict[str, list[_Column]] = {}
        for column in (column for number in sorted(elements) for column in elements[number]):
            arrays.setdefault(column.meaning, []).append(column)
        label, when = first_titled(titles, _NAME), first_titled(titles, ("date and time",))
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
            if search(_NO_SAMPLE, given) or not (one.values or one.arrays or any(one.peaks)):
                continue
            if not peaks and one.values.keys() & {"intensity", "mass"}:
                name = name if search(rf"^({_PEAK})?$", given) else given
                yield name, Measurement(name, peaks=[one.values])
            elif "zeta" not in map(str.lower, sheet.text(row)[:3]):
                yield f"{given} {row if when is None else sheet.cell(row, when)}", one

    def measurements(self, sheet: Sheet) -> list[Measurement]:
        """Rows of the same sample and time are one measurement."""
        wanted = rf"{_OF_SAMPLE['radius_nm']}|^correlation data\[|^sizes\[|{_PEAK}.*nm\)"
        headers = [
            r for r, cells in sheet.titles.items() if first_titled(cells, (wanted,)) is not None
        ]
        merged: dict[str, Measurement] = {}
        for header, stop in pairwise([*headers, len(sheet.rows)]):
            if not search(
                r"% ?(pd|int|mass)|\bpdi?\b|polydisp|z-av|correlation|[dr]\.nm",
                "\t".join(sheet.titles[header]),
            ):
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
                kelvin = name == "celsius" and value > 200
                found.setdefault(name, []).append(value - 273.15 if kelvin else value)
    return found
