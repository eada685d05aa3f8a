"""What became of each sample: a diffraction score, a resolution, or success and failure."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.numerals import read_number
from jaxsed.io.samples.reading import SampleSheet
from jaxsed.io.samples.titles import ROLES, key, read_title
from jaxsed.io.samples.values import is_missing
from jaxsed.io.sheets import MOST_BYTES, parse_sheets
from jaxsed.io.text import decode, read_bytes
from jaxsed.settings.isotherm import folded

_YES = re.compile(r"y|yes|true|success|positive|crystals?|crystalli[sz]ed|\+")
_NO = re.compile(r"n|no|false|fail|failed|failure|negative|nocrystals?|clear")
#: The paper's scores of samples that have no resolution.
_UNRESOLVED = {"nocrystal": 0, "nocrystals": 0, "nodiffraction": 1}
#: In angstrom. Reaching each raises the score by one, from 2.
_RESOLUTIONS = (10, 4, 2.8, 2.0)


class Outcomes(NamedTuple):
    values: NDArray  # NaN where there is none
    scale: str  # "diffraction score" or "success"
    column: int | None
    checksums: dict[str, str]


def _labels(path: str) -> tuple[dict[str, str], dict[str, str]]:
    raw = read_bytes(path, MOST_BYTES)
    if re.match(rb"[^\w]{0,8}>", raw):
        records = [r.strip().splitlines() for r in decode(raw, path).split(">")[1:] if r.strip()]
        pairs = [(lines[0].split()[0], "".join(lines[1:]).strip()) for lines in records]
    else:
        sheet = parse_sheets(raw, path).sheets[0]
        first = int(read_title(sheet.cell(0, 0)).name in ROLES["outcome"])
        rows = range(len(sheet.rows))
        pairs = [(sheet.cell(row, first), sheet.cell(row, 1 - first)) for row in rows]
    found: dict[str, str] = {}
    for name, label in pairs:
        if name and found.setdefault(name, label) != label:
            raise InputError(f"{path} gives {name!r} two outcomes. Keep one of them.")
    return found, {Path(path).name: checksum(path)}


def _matched(named: dict[str, str], names: list[str]) -> list[str]:
    """A name may be spelt in another case or Unicode form, unless that makes it another's."""
    spellings = Counter(map(folded, {*named} - {*names})) + Counter(map(folded, {*names}))
    loose = {folded(name): named[name] for name in named.keys() - {*names}}
    return [named.get(n, loose.get(folded(n), "") * (spellings[folded(n)] == 2)) for n in names]


def _number(cell: str) -> float:
    if math.isinf(value := read_number(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
        raise ValueError(f"{cell!r} is not a number")
    return value


def _from_resolution(cell: str) -> float:
    if key(cell) in _UNRESOLVED:
        return _UNRESOLVED[key(cell)]
    if is_missing(cell):
        # Leaving these out would train on the successes alone.
        raise ValueError("it has no resolution. Write 'no crystals' or 'no diffraction'")
    if not 0.4 < (angstrom := _number(cell.rstrip(" AÅ\N{ANGSTROM SIGN}"))) < 500:
        raise ValueError(f"{cell!r} is not a resolution in angstrom")
    return 2 + sum(angstrom <= limit for limit in _RESOLUTIONS)


def _from_score(cell: str) -> float:
    if _YES.fullmatch(key(cell)) or _NO.fullmatch(key(cell)):
        return float(bool(_YES.fullmatch(key(cell))))
    if is_missing(cell):
        return math.nan
    if not (0 <= (value := _number(cell)) <= 6 or value == -1):
        raise ValueError(f"{cell!r} is neither a score from 0 to 6 nor a success or failure")
    return value


def read_outcomes(sheet: SampleSheet, title: str | None, labels: str | None) -> Outcomes:
    source, column, kind, checksums = sheet.label or "The table", None, "", {}
    if labels is not None:
        if title is not None:
            raise InputError("--outcome and --labels both give the outcomes. Give one of them.")
        named, checksums = _labels(labels)
        source, cells = labels, _matched(named, [sample.name for sample in sheet.samples])
    elif (column := sheet.column("outcome", title)) is not None:
        kind, cells = sheet.titles[column].name, [sample.text[column] for sample in sheet.samples]
    else:
        raise InputError(
            f"{source} has no outcomes. Add a column DS of diffraction scores from 0 to 6, "
            "name another column with --outcome, or give --labels."
        )
    values = np.empty(len(cells))
    for index, (sample, cell) in enumerate(zip(sheet.samples, cells, strict=True)):
        try:
            values[index] = (_from_resolution if kind == "resolution" else _from_score)(cell)
        except ValueError as error:
            raise InputError(
                f"{labels or sample.where}, outcome of {sample.name}: {error}."
            ) from None
    seen = set(values[~np.isnan(values)].tolist())
    if len(seen) < 2:
        lack = "the same outcome for every sample" if seen else "no outcome for these samples"
        raise InputError(f"{source} has {lack}. Training needs both successes and failures.")
    if seen == {-1, 1} or (seen == {0, 1} and kind not in ("ds", "resolution")):
        return Outcomes(np.maximum(values, 0), "success", column, checksums)
    if -1 in seen or (kind != "resolution" and any(_YES.fullmatch(key(cell)) for cell in cells)):
        raise InputError(
            f"{source} mixes kinds of outcome. Give scores from 0 to 6, or only 1 for success "
            "and 0 or -1 for failure, and leave unknown outcomes empty."
        )
    return Outcomes(values, "diffraction score", column, checksums)
