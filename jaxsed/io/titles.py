"""What the column titles of a concentration series mean."""

import re
from typing import NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.settings.isotherm import MEASURES, MICROMOLAR, folded

CONCENTRATIONS = ("a_um", "b_um")
#: Columns that hold text.
TEXTS = ("result", "scans", "cell")
UNIT = r"[mun]?g/[mu]?l|[pnum]?mol/l|[pnum]?m|%|s|svedbergs?|od|au|fringes|counts"

_AMOUNT = r"(?:c|conc|concentration|loading|total|tot|protein|of|0)"
_FAST = r"(?:reaction|fast)(?:boundary)?"
_SLOW = r"(?:undisturbed|slow)(?:boundary)?"
_SIZE = r"(?:signal|amplitude|amp|c)"
#: Matched against a title without its unit, blanks and punctuation.
_NAMES = {
    "a_um": rf"{_AMOUNT}*(?:{_AMOUNT}|a|monomer){_AMOUNT}*",
    "b_um": rf"{_AMOUNT}*b{_AMOUNT}*",
    "sw": r"sw?|(?:weighte?d?|signal(?:weighted)?)(?:average|avg)s|sw?(?:average|avg)",
    "reaction_s": rf"{_FAST}sw?|sw?{_FAST}",
    "reaction_fraction": rf"{_FAST}fraction|f(?:raction)?{_FAST}",
    "reaction_signal": rf"{_FAST}{_SIZE}|{_SIZE}{_FAST}",
    "undisturbed_signal": rf"{_SLOW}{_SIZE}|{_SIZE}{_SLOW}",
    "signal": r"(?:total|loading)?signal",
    "dilution": r"dilution",
    "scans": r"scans|scan(?:folder|dir|path|files?)",
    "cell": r"cell",
    "result": r"(?:sv|cs)?(?:fit|result|folder|directory|dir|path)s?(?:folder|dir|path)?",
}
_ERROR = r"(?:err|errors?|sd|std|stdev|stddev|stderr|se|sem|sigma|uncertainty)"
_UNIT_AT_END = re.compile(rf"(.*?[\w\])])(?:[\s_/,(\[]|\bin\b)+({UNIT})[\s)\]]*")


class Title(NamedTuple):
    text: str
    name: str  # "" for a column that is not used
    unit: str


def _name(words: str, before: str) -> str:
    """``before`` is the column to the left, to which a bare "error" belongs."""
    key = re.sub(r"[\W_]", "", words.replace("\N{PLUS-MINUS SIGN}", "sd").replace("+/-", "sd"))
    if re.fullmatch(_ERROR, key):
        return f"{before}_error" if before in MEASURES else ""
    for name, pattern in _NAMES.items():
        if re.fullmatch(pattern, key):
            return name
        if name in MEASURES and re.fullmatch(rf"(?:{pattern}){_ERROR}|{_ERROR}(?:{pattern})", key):
            return f"{name}_error"
    return ""


def _title(text: str, before: str) -> Title:
    words = folded(text[:80]).strip()
    if not (name := _name(words, before)) or words.endswith((")", "]")):
        found = _UNIT_AT_END.fullmatch(words)
        if found and (bare := _name(found[1], before)):
            return Title(text, bare, found[2])
    return Title(text, name, "")


def read_titles(source: str, header: list[str], *, strict: bool = True) -> list[Title]:
    titles: list[Title] = []
    for text in header:
        title = _title(text, titles[-1].name if titles else "")
        twin = next((other for other in titles if other.name == title.name), None)
        if strict and title.name and twin:
            raise InputError(
                f"{source}: the columns {twin.text!r} and {text!r} mean the same. Remove or "
                "rename one; the components are called A and B."
            )
        titles.append(title)
    measured = [title.name for title in titles if title.name in MEASURES]
    if len(measured) == 1 and f"{measured[0]}_error" not in (title.name for title in titles):
        first = _title(header[0], measured[0])  # an error that no column precedes
        titles[0] = first if first.name.endswith("_error") else titles[0]
    return titles


def is_header(titles: list[Title]) -> bool:
    names = {title.name for title in titles}
    return "a_um" in names and bool(names & {*MEASURES, "reaction_signal", "result", "scans"})


def scale(name: str, stated: str, usual: str | None) -> float:
    """What turns a value into micromolar, Svedberg or a fraction."""
    if name in CONCENTRATIONS:
        unit = (stated or usual or "um").replace("mol/l", "m")
        if unit not in MICROMOLAR:
            raise ValueError(f"mass action needs molar concentrations, such as uM, not {stated}")
        return MICROMOLAR[unit]
    if stated == "%" and not name.startswith("reaction_fraction") and "signal" not in name:
        raise ValueError("this cannot be a percentage")
    return 0.01 if stated == "%" else 1.0
