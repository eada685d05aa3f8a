"""What the column titles of a table of light-scattering measurements mean."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from jaxsed.io.exports.shapes import search

PEAK = r"(?:range|peak|pk)\s*(\d+)"
ELEMENT = r"\[(\d+)\]"
#: By the title without the number of its peak or element. The first match counts.
OF_SAMPLE = {
    "radius_nm": r"^(z-av\w*|(hydrodynamic |cumulant )?(radius|diameter)|rh?)\W*([dr]\.)?(nm\W*)?$",
    "pd_percent": r"^% ?(pd|polydispersity)$|^(pd|polydispersity)\W*%",
    "pdi": r"^(pdi|pd index|polydispersity index)( \(pi\))?$",
    "intensity": r"^% ?int\w*$|^intensity\W*%",
    "mass": r"^% ?mass$|^mass\W*%",
    "celsius": r"^(dls |sample )?(t(emp\w*)?\W+(deg\w*\W*|\w)?(c|celsius|k|kelvin)\b|temp\w*$)",
    "viscosity_cp": r"^(dispersant )?viscosity(\W+(cp|centipoise|mpa\W?s)\b|$)",
    "refractive_index": r"^dispersant ri|^rfr idx|^refractive index",
    "wavelength": r"^(laser )?wavelength",
    "angle": r"^(scattering |detector )?angle",
}
OF_PEAK = {
    "pd_percent": r"% ?pd",
    "width_nm": r"width|st\w* ?dev",
    "intensity": r"% ?int|area.*int|int.*area",
    "mass": r"% ?mass|area.*vol|vol.*area",
    "radius_nm": r"^(?!.*(vol|num)).*(radius|diameter|[dr]\.nm|mean.*\(nm\))",
}
OF_ARRAY = {
    "delay": r"delay|lag",
    "correlation": r"^correlation( data| coefficient)?$",
    "radii_nm": r"^sizes?\b",
    "by_intensity": r"^intensit",
    "by_mass": r"^volume",
}
#: Titles that are understood, which a title that is nearly one of them was meant to be
_USUAL = {
    "Z-Average (d.nm)": "radius_nm",
    "Radius (nm)": "radius_nm",
    "Diameter (nm)": "radius_nm",
    "% Polydispersity": "pd_percent",
    "Polydispersity index": "pdi",
    "% Intensity": "intensity",
    "% Mass": "mass",
    "Temperature (C)": "celsius",
    "Viscosity (cP)": "viscosity_cp",
    "Viscosity (mPa s)": "viscosity_cp",
    "Refractive index": "refractive_index",
    "Wavelength (nm)": "wavelength",
    "Scattering angle": "angle",
}


class Column(NamedTuple):
    place: int
    meaning: str
    scale: float


def _meaning(title: str, meanings: dict[str, str]) -> tuple[str, str]:
    """And the spelling that has it. Where the blanks of a title fall does not matter."""
    plain = " ".join(title.replace("_", " ").split())
    for text in (plain, plain.replace(" ", "")):
        for key, rule in meanings.items():
            if search(re.sub(r" \??", " ?", rule), text):
                return key, text
    return "", plain


def columns(titles: list[str], meanings: dict[str, str], numbered: str) -> dict[int, list[Column]]:
    """By the number that ``numbered`` finds in their titles; without that, all under 0."""
    found: dict[int, list[Column]] = {}
    for index, title in enumerate(titles):
        if number := search(numbered, title):
            meaning, rest = _meaning(
                title.replace(number[0], " ") if number[0] else title, meanings
            )
            halved = meaning.endswith("_nm") and search(r"d\.nm|diam|^z-av(?!.*r\.nm)", rest)
            if meaning:
                own = found.setdefault(int(number[1] or 0), [])
                own.append(Column(index, meaning, 0.5 if halved else 1.0))
    return found


def _letters(title: str) -> str:
    return re.sub(r"[^\w%]|_", "", title.lower())


def near_misses(titles: list[str], read: list[Column]) -> dict[int, str]:
    """The columns that would give what no other does, with the title that each resembles."""
    known, used = {column.meaning for column in read}, {column.place for column in read}
    wanted = {_letters(title): title for title, meaning in _USUAL.items() if meaning not in known}
    return {
        place: wanted[close[0]]
        for place, title in enumerate(titles)
        if place not in used and not search(rf"{PEAK}|{ELEMENT}", title)
        if (close := get_close_matches(_letters(title), wanted, 1, 0.84))
    }
