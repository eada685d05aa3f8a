"""The melting curves of one channel, and the samples that a plate map gives their wells."""

import os
import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from jaxsed._core.errors import InputError
from jaxsed.io.exports.reading import Export, choose_channel, distinct
from jaxsed.io.exports.shapes import WELL, Trace, first_titled, search
from jaxsed.io.sheets import Sheet, read_sheets

_INTRINSIC = r"ratio|\b3[35]0 ?nm|\bf3[35]0\b|scatter|turbid|\bbcm\b"
_COLUMNS = {96: 12, 384: 24}
_WELL_TITLES = (r"^well[ _]?(position|location)$", r"^(wells?|capillary|position)([ _]?id)?$")
_SAMPLE_TITLES = (r"^(sample|condition|group)s?([ _]?(name|id))?$", r"^(name|content|label)s?$")


class Melts(NamedTuple):
    traces: list[Trace]
    channel: str
    channels: list[str]
    intrinsic: bool


def well_key(name: str) -> str:
    """The same for A1 and a01, and for Cap.1 and 1."""
    name = " ".join(name.upper().split())
    if found := re.fullmatch(WELL, name):
        return found[1] + found[2]
    return re.sub(r"^CAP(ILLARY)?\.? ?(?=\d+$)", "", name)


def wells(names: list[str]) -> list[str | None]:
    """Each curve's place on a plate. Numbers are places only if they fill a whole plate."""
    if (width := _COLUMNS.get(len(names))) and names == [str(n + 1) for n in range(len(names))]:
        return [f"{chr(65 + n // width)}{n % width + 1}" for n in range(len(names))]
    return [
        key if re.fullmatch(r"[A-P]([1-9]|1\d|2[0-4])", key := well_key(n)) else None for n in names
    ]


def select_channel(export: Export, wanted: str | None) -> Melts:
    traces = export.traces
    channels = list(dict.fromkeys(trace.channel for trace in traces))
    measured = Counter(name for name, _ in {(trace.name, trace.channel) for trace in traces})
    if wanted is not None:
        channel = choose_channel(export.book.label, channels, wanted)
    elif max(measured.values()) > 1 or len(channels) == 1:
        channel = next((name for name in channels if search("ratio", name)), channels[0])
    else:  # targets or sheets that divide the plate between them
        channel = None
    chosen = [trace for trace in traces if channel in (None, trace.channel)]
    names = distinct([trace.name for trace in chosen], "curve")
    intrinsic = export.layout.name.startswith("NanoTemper") or bool(
        search(_INTRINSIC, channel or "") or all(search(_INTRINSIC, name) for name in names)
    )
    chosen = [trace._replace(name=name) for trace, name in zip(chosen, names, strict=True)]
    return Melts(chosen, channel or "", list(filter(None, channels)), intrinsic)


def _listed(sheet: Sheet, rows: list[list[str]]) -> list[tuple[str, str]]:
    for header, titles in enumerate(rows[:50]):
        if (well := first_titled(titles, _WELL_TITLES)) is not None and len(titles) > 1:
            named = first_titled(titles, _SAMPLE_TITLES)
            # Without a column of names, wells that agree in everything are replicates.
            others = [
                c for c, title in enumerate(titles) if title and not search("^well|^rep", title)
            ]
            columns = [c for c in others if c != well] if named is None else [named]
            return [
                (sheet.cell(row, well), " ".join(sheet.cell(row, c) for c in columns).strip())
                for row in range(header + 1, len(rows))
            ]
    return [(row[0], row[1]) for row in rows if len(row) > 1 and re.fullmatch(WELL, row[0].upper())]


def _drawn(rows: list[list[str]]) -> list[tuple[str, str]]:
    """A grid under the numbers 1, 2, ..., with a letter before each row. Grids add up."""
    found: dict[str, list[str]] = {}
    numbers: dict[int, str] = {}
    for row in rows:
        counted = {column: cell for column, cell in enumerate(row) if cell.isdecimal()}
        letter = row[min(numbers) - 1].upper() if numbers and len(row) >= min(numbers) else ""
        if re.fullmatch("[A-P]", letter):
            for column in numbers.keys() & range(len(row)):
                found.setdefault(letter + numbers[column], []).append(row[column])
        elif len(counted) > 1 and min(counted) > 0:
            numbers = counted
    return [(well, " ".join(filter(None, parts))) for well, parts in found.items()]


def read_plate_map(path: str | os.PathLike) -> tuple[dict[str, str], dict[str, str]]:
    """The sample of each `well_key`, and the file's checksum."""
    book = read_sheets(path)
    samples: dict[str, str] = {}
    for sheet in book.sheets:
        rows = [sheet.text(row) for row in range(len(sheet.rows))]
        for well, sample in _drawn(rows) or _listed(sheet, rows):
            sample = " ".join(unicodedata.normalize("NFKC", sample).split())
            if well and sample and samples.setdefault(well_key(well), sample) != sample:
                raise InputError(
                    f"{book.label} gives well {well} two samples, {samples[well_key(well)]!r} and "
                    f"{sample!r}. Keep one."
                )
        if samples:
            return samples, {book.label: book.checksum}
    raise InputError(
        f"{book.label} is no plate map. Give columns titled Well and Sample, or a grid with "
        "numbers above its columns and letters before its rows."
    )
