"""What the column titles of a sample sheet mean."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from jaxsed.io.samples.variables import VARIABLES
from jaxsed.settings.isotherm import folded

_FILE = r"(?:file(?:name)?|path|export|data|run|trace|curve|plate)*"
_SEQUENCE = r"(?:protein|aa|aminoacid|construct)?(?:seq|sequence|fasta)+"
#: Columns that give variables by way of an analysis.
SOURCES = {
    "sequence": _SEQUENCE + _FILE,
    "dsf": rf"(?:nano)?(?:dsf|thermofluor|tsa|melt){_FILE}",
    "sec": rf"(?:sec|gelfiltration|chromatogram){_FILE}",
    "dls": rf"dls{_FILE}",
}
#: Options of those analyses, as SOURCE.OPTION.
OPTIONS = {
    "sequence.tag": r"(?:his)?tag(?:sequence|length)?",
    "sequence.record": rf"{_SEQUENCE}(?:record|id|name|entry)",
    "dsf.wells": r"(?:dsf)?(?:wells?|capillary|capillaries)|dsfsample",
    "dsf.channel": r"dsfchannel",
    "dsf.signal": r"dsfsignal",
    "dsf.plate_map": r"(?:dsf)?platemap",
    "sec.window": r"(?:sec)?window",
    "sec.pool": r"(?:sec)?pool",
    "sec.fractions": r"(?:sec)?(?:pooled)?fractions",
    "sec.channel": r"secchannel",
    "dls.sample": r"dls(?:samples?|wells?|records?|name|measurements?)",
    "dls.wavelength": r"(?:dls)?wavelength",
    "dls.angle": r"(?:dls)?angle",
    "dls.temperature": r"dlstemp(?:erature)?",
    "dls.viscosity_cp": r"(?:dls)?viscosity",
    "dls.delay_unit": r"(?:dls)?delayunit",
}
_ID = r"(?:name|id|code|no|number)?"
#: Of several columns that could name, group or score the samples, the first listed here does.
ROLES = {
    "name": ("name", "id", "sample", "construct", "batch", "protein", "target"),
    "group": ("group", "target", "centre", "protein"),
    "outcome": ("ds", "resolution", "outcome"),
}
_OTHERS = {
    "name": r"(?:sample)?name",
    "id": r"(?:sample)?id|identifier",
    **{word: word + _ID for word in ("sample", "construct", "batch", "protein", "group")},
    "target": rf"(?:target|gene|family){_ID}",
    "centre": r"(?:depositing)?cent(?:re|er)",
    "ds": r"(?:observed)?(?:ds|diffraction(?:score)?(?:ds)?)(?:observed)?",
    "resolution": r"(?:best|diffraction)?resolution",
    "outcome": r"(?:crystalli[sz]ation)?(?:outcome|result|success)|label|score|crystals?"
    r"|crystalli[sz]ed|diffract(?:s|ed)",
    "remark": r"(?:notes?|comments?|remarks?|date|description)",
}
_PATTERNS = {
    name: re.compile(pattern)
    for name, pattern in (
        {key: entry.titles for key, entry in VARIABLES.items()} | SOURCES | OPTIONS | _OTHERS
    ).items()
}
_SPELLINGS = {
    "Da": "da dalton daltons gmol",
    "kDa": "kda kd kgmol kilodalton kilodaltons",
    "%": "% percent pct",
    "C": "c oc degc celsius",
    "K": "k kelvin",
    "mg": "mg",
    "mg/L": "mgl",
    "residues": "aa res residues",
    "A": "å a angstrom",
}
UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
#: Words that change nothing about a column's meaning. Digits are ranges, as in (1-5).
_FILLER = re.compile(
    r"in|of|to|the|deg|degrees|score|value|ratio|fraction|av|avg|average|mean|pred|predicted|calc"
    r"|calculated|theoretical|dsf|disembl|rem465|with|incl|including|tag|nm|ml|cp|\d{1,3}"
)


class Title(NamedTuple):
    text: str
    name: str  # "" for a column that is not used
    unit: str = ""


def words(text: str) -> list[str]:
    plain = re.sub(r"\b(k?g|mg) ?(?:/|per )(mol|l)\b", r"\1\2", folded(text[:120]))
    return re.findall(r"[^\W_]+|%", plain)


def key(text: str) -> str:
    """A title or a name without its case, blanks and punctuation."""
    return "".join(words(text)) or text


def _is_trailing(word: str) -> bool:
    return word in UNITS or bool(_FILLER.fullmatch(word))


def _meaning(parts: list[str]) -> tuple[str, str]:
    """Units and fillers are peeled off the end until a title is left."""
    unit = ""
    while parts:
        joined = "".join(parts)
        for name, pattern in _PATTERNS.items():
            if pattern.fullmatch(joined):
                return name, unit
            # As in MWkDa and HydAv.
            glued = name in VARIABLES and re.fullmatch(r"(.*?)(k?da|avg?)", joined)
            if glued and pattern.fullmatch(glued[1]):
                return name, UNITS.get(glued[2], unit)
        *parts, last = parts
        # A blank may have slipped into the unit, as in (c P).
        if len(parts) > 1 and not _is_trailing(last) and _is_trailing(parts[-1] + last):
            last = parts.pop() + last
        if last in UNITS and not unit:
            unit = UNITS[last]
        elif not _FILLER.fullmatch(last):
            break
    return "", ""


def read_title(text: str, own: Iterable[str] = ()) -> Title:
    """``own`` holds the keys of columns that are variables of the user's."""
    parts = words(text)
    if "".join(parts) in own:
        return Title(text, "".join(parts))
    name, unit = _meaning(parts)
    while not name and parts and (parts[0] == "%" or _FILLER.fullmatch(parts[0])):
        first, *parts = parts
        name, unit = _meaning(parts + ["%"] * (first == "%"))
        name = name if name in VARIABLES else ""
    return Title(text, name, unit)


def variable_key(text: str) -> str:
    """The key of the paper's variable that this names, or else the key of the text."""
    name = read_title(text).name
    return name if name in VARIABLES else key(text)
