"""Beckman's text format: one scan to a file, as a label, a header line and rows of readings."""

import re
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.columns import read_columns
from jaxsed.io.delimited import split_line
from jaxsed.io.listing import NO_POINTS, OPTICS_OF_TYPE, Listed, Readings
from jaxsed.io.scans import Scan
from jaxsed.io.sources import File
from jaxsed.io.text import decode

MAX_BYTES = 4 * 2**20
_TYPE_OF_KIND = {"R": "RA", "P": "IP", "I": "RI", "F": "FI"}
_HEAD_CHARACTERS = 4096  # the header line lies within these

_SCAN_NAME = re.compile(r".+\.(?:RA|IP|RI|FI|WA|WI)(?P<cell>\d)|.*\d\.r\d\d", re.IGNORECASE)
_OPTIMA_STEM = re.compile(
    r"(?P<run>.+)-s(?P<step>\d+)-c\d-s(?P<scan>\d+)(?:-w(?P<nm>\d+))?(?:.*-n(?P<repeat>\d+))?.*",
    re.IGNORECASE,
)
_LINE = re.compile(r"(.*)(?:\n|$)")
_HEADER_START = re.compile(
    r'[\s,;"]*(?P<kind>[RPIFW])"?(?P<separator>[\s,;])[\s,;"]*\d', re.IGNORECASE
)


@dataclass(frozen=True)
class _Name:
    """What a file name says."""

    number: int = 0
    order: tuple[int, ...] | None = None
    series: str = ""
    channel: str = ""
    cell: int = 0
    wavelength_nm: float | None = None


def is_scan_name(name: str) -> bool:
    return _SCAN_NAME.fullmatch(name) is not None


def list_scans(file: File) -> list[Listed]:
    """The file's one scan, or none if it runs over wavelength instead of radius."""
    if re.search(r"\.W[AI]\d$", file.name, re.IGNORECASE):
        return []
    if len(file.raw) > MAX_BYTES:
        raise InputError(
            f"{file.path} is over the limit of {MAX_BYTES // 2**20} MiB for one text scan. "
            "Check that it is the right file."
        )
    path = file.path
    text = decode(file.raw, path)
    label, kind, values, start = _find_header(text, path)
    if kind not in _TYPE_OF_KIND:
        return []
    cell, celsius, rpm, seconds, omega2t, wavelength_nm = values
    name = _parse_name(file.name)

    def load() -> Readings:
        first_line = text.count("\n", 0, start) + 1
        table, cut = read_columns(text[start:], path=path, first_line=first_line)
        return Readings(table[:, 0], table[:, 1], table[:, 2] if table.shape[1] > 2 else None, cut)

    header = Scan(
        name=file.name,
        number=name.number,
        optics=OPTICS_OF_TYPE[_TYPE_OF_KIND[kind]],
        cell=name.cell or int(cell),
        channel=name.channel,
        label=label,
        celsius=celsius,
        rpm=rpm,
        seconds=seconds,
        omega2t=omega2t,
        wavelength_nm=wavelength_nm,
        radii_cm=NO_POINTS,
        signal=NO_POINTS,
    )
    listed = Listed(
        header=header,
        path=path,
        checksum=checksum(file.raw),
        folder=file.folder,
        series=name.series,
        order=name.order,
        set_wavelength_nm=name.wavelength_nm,
        rows=text.count("\n", start),
        load=load,
    )
    return [listed]


def _parse_name(name: str) -> _Name:
    stem = PurePath(name).stem
    usual = _SCAN_NAME.fullmatch(name)
    cell = int(usual["cell"] or 0) if usual else 0
    if optima := _OPTIMA_STEM.fullmatch(stem):
        order = tuple(int(optima[part] or 0) for part in ("step", "scan", "repeat"))
        wavelength_nm = float(optima["nm"]) if optima["nm"] else None
        return _Name(order[1], order, optima["run"], cell=cell, wavelength_nm=wavelength_nm)
    # Copies are named like "00012 (1)" and "00012 - Copy".
    stem = re.sub(r"( - \w+)?( ?\(\d+\))?$", "", stem)
    numbered = re.fullmatch(r"(.*?)(\d+)(\D*)" if usual else r"(.*?)(\d+)()", stem)
    if not numbered:
        return _Name(cell=cell)
    prefix, number = numbered[1], int(numbered[2])
    if re.match(r"[A-Za-z]\d{4}", stem) and len(prefix) == 1:
        return _Name(number, (number,), channel=prefix.upper(), cell=cell)
    return _Name(number, (number,), prefix.strip(" _-."), cell=cell)


def _find_header(text: str, path: str) -> tuple[str, str, list[float], int]:
    """The label, the kind letter, the six numbers that matter and where the rows start."""
    label, suspect = "", ""
    for match in _LINE.finditer(text, 0, _HEAD_CHARACTERS):
        line = match[1]
        if (start := _HEADER_START.match(line)) and match.end() > match.end(1):
            if values := _header_values(line, start["separator"]):
                return _tidy_label(label), start["kind"].upper(), values, match.end()
            suspect = line.strip()[:80]
        if line.strip(' \t,;"'):
            label = line
    if not text.strip():
        cause = "is empty"
    elif "\0" in text:
        cause = "is not a text file"
    elif len(text.strip().splitlines()) <= 2:
        cause = "is cut off in its header, or is not a scan"
    else:
        cause = (
            f"has a missing or unreadable value in its header, {suspect!r}"
            if suspect
            else "has no scan header"
        ) + (
            ". Line 2 should give kind, cell, temperature, rpm, seconds, omega^2 t, wavelength "
            "and replicates, as in 'R 1 20.0 50000 0000300 5.0000E09 280 1'"
        )
    raise InputError(f"{path} {cause}. Copy it from the instrument again, or leave it out.")


def _header_values(line: str, separator: str) -> list[float] | None:
    if separator == ",":
        fields = list(filter(None, split_line(line, ",", "The header")))
        if len(fields) > 8:  # decimal commas among the commas that separate
            return None
    else:
        fields = [field.strip(",") for field in re.findall(r'[^\s;"]+', line.strip(","))]
    # No rotor runs at 50.000 rpm, so such a mark groups thousands, in the seconds as well.
    if len(fields) > 4 and (grouped := re.fullmatch(r"\d{1,3}([.,])\d{3}", fields[3])):
        fields[3:5] = [field.replace(grouped[1], "") for field in fields[3:5]]
    try:
        values = [float(field.replace(",", ".")) for field in fields[1:7]]
    except ValueError:
        return None
    # The replicate count may be absent, but no other field: then the last is not a wavelength.
    whole = len(fields) >= 8 or (len(fields) == 7 and values[5] >= 100)
    return values if whole and values[0].is_integer() else None


def _tidy_label(line: str) -> str:
    line = re.sub(r'^[\s"]*cm/pixel:[\s,;"]*\d+[.,][-+\deE]+', "", line)
    return " ".join(line.strip(' \t,;"').split())


def format_scan(scan: Scan) -> tuple[str, str]:
    """The name and text of the file that the instrument would write for this scan.

    Seconds are rounded to a whole number, as the format asks.
    """
    kind, suffix = next(
        pair for pair in _TYPE_OF_KIND.items() if OPTICS_OF_TYPE[pair[1]] == scan.optics
    )
    header = (
        f"{kind} {scan.cell} {scan.celsius:04.1f} {scan.rpm:.0f} {scan.seconds:07.0f} "
        f"{scan.omega2t:.8E} {scan.wavelength_nm:g} 1"
    )
    columns = [scan.radii_cm, scan.signal]
    if scan.optics != "interference":
        columns.append(np.zeros(len(scan.signal)) if scan.reference is None else scan.reference)
    # The instrument writes radii to four decimals; a finer grid gets more.
    decimals = 4 if np.allclose(scan.radii_cm, np.round(scan.radii_cm, 4), 0, 1e-9) else 7
    layout = f"%{decimals + 5}.{decimals}f" + " %15.7E" * (len(columns) - 1)
    rows = [layout % tuple(row) for row in np.column_stack(columns).tolist()]
    text = "\n".join([" ".join(scan.label.split()), header, *rows, ""])
    return f"{scan.channel}{scan.number:05d}.{suffix}{scan.cell}", text
