"""PDB files: where their models lie, and the fixed columns of one model, read as arrays."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.structures.records import Frame, Record

type Span = tuple[int, int]

_BOUNDARY = re.compile(rb"\n(?:MODEL|END)")
_ATOM = re.compile(rb"\n(?:ATOM[ \d\t]|HETATM)")
_ATOM_TAG, _HETERO_TAG, _TER_TAG, _END_TAG = np.frombuffer(b"ATOMHETATER\0END\0", "<u4")
_NAMES = np.r_[12:27, 72:78]
_PLACES = np.array([1e6, 1e5, 1e4, 1e3, 0, 100, 10, 1], np.float32)
#: What each character adds to a number. One that has no place in it spoils the sum.
_DIGITS = np.full(256, np.nan, np.float32)
_DIGITS[list(b"0123456789 -.")] = [*range(10), 0, 0, 0]


def spans(chunks: Iterable[bytes]) -> tuple[list[Span], bool]:
    """The stretches with atoms between MODEL and END records, and whether any is a MODEL.

    Chunks hold whole lines.
    """
    found: list[Span] = []
    offset, start, filled, models = 0, 0, False, False
    for chunk in chunks:
        text, position = b"\n" + chunk, 0
        for boundary in _BOUNDARY.finditer(text):
            stop = boundary.start()
            if filled or _ATOM.search(text, position, stop):
                found.append((start, offset + stop))
            models |= text.startswith((b"MODEL", b"ENDMDL"), stop + 1)
            start, position, filled = offset + stop, stop, False
        filled = filled or bool(_ATOM.search(text, position))
        offset += len(chunk)
    return found + [(start, offset)] * filled, models


def _bad_line(row: NDArray, where: str, what: str) -> InputError:
    line = row.tobytes().decode("ascii", "replace").split("\n")[0].strip()
    return InputError(
        f"{where}: the line {line!r} has no {what}. The file is cut short, or its columns have "
        "moved. Save it again as PDB or mmCIF."
    )


def _coordinates(rows: NDArray, where: str) -> NDArray:
    fields = np.ascontiguousarray(rows[:, 30:54]).reshape(-1, 8)
    if (fields[:, 4] == ord(".")).all() and (fields[:, 7] >= ord("0")).all():
        values = (_DIGITS.take(fields) @ _PLACES).astype(float) / 1000
        values[(fields == ord("-")).view("<u8")[:, 0] > 0] *= -1
    else:
        values = np.array([_number(field) for field in fields.view("S8")[:, 0].tolist()])
    xyz = values.reshape(-1, 3)
    if not np.isfinite(xyz).all():
        row = rows[np.argmin(np.isfinite(xyz).all(1))]
        raise _bad_line(row, where, "coordinates in columns 31 to 54")
    return xyz


def _number(field: bytes) -> float:
    try:
        aligned = field[-1:].isdigit() and b"." in field
        return float(field) if aligned else np.nan
    except ValueError:
        return np.nan


def _residue_number(text: str, last: int) -> int:
    """Past 9999, programs go on in hybrid base 36, or as VMD does in hexadecimal and then ****."""
    if text == "****":
        return last
    if text[0].isupper():
        return int(text, 36) - 10 * 36**3 + 10_000
    # 2710 follows 9999, and is told from the decimal number only by that.
    carries_on = (
        last >= 9999 and len(text) == 4 and text.isdigit() and 0 <= int(text, 16) - last < 2
    )
    return int(text, 16) if carries_on or re.search("[a-f]", text) else int(text)


def _records(rows: NDArray, first: NDArray, where: str) -> list[Record]:
    found, number = [], 0
    for row, starts in zip(rows, first.tolist(), strict=True):
        line = row.tobytes().decode("latin-1")
        kind, chain = line[17:21], line[21]
        if kind[3] != " " and chain != " " and kind[0] == " ":
            kind, chain = kind[:3], kind[3] + chain
        insertion = line[26].strip()
        try:
            number = _residue_number(line[22:27] if insertion.isdigit() else line[22:26], number)
        except ValueError:
            raise _bad_line(row, where, "residue number in columns 23 to 26") from None
        found.append(
            Record(
                chain.strip(),
                number,
                "" if insertion.isdigit() else insertion,
                kind.strip().upper(),
                line[12:16].strip().upper(),
                line[76:78].strip(),
                line[16].strip(),
                line[72:76].strip(),
                starts,
            )
        )
    return found


def frame(raw: bytes, where: str) -> Frame:
    text = np.frombuffer(b"\n" + raw + b"\n" + b" " * 80, np.uint8)
    breaks = np.flatnonzero(text == ord("\n"))
    lines = sliding_window_view(text, 80)[breaks[:-1] + 1]
    tags = lines.view("<u4")[:, 0]
    is_atom = (tags == _ATOM_TAG) | (tags == _HETERO_TAG)
    rows, lengths = lines[is_atom], np.diff(breaks)[is_atom] - 1
    if lengths.min() < 80:
        rows[(np.arange(80) >= lengths[:, None]) | (rows == ord("\r"))] = ord(" ")
    ends = np.cumsum((tags & 0xFFFFFF == _TER_TAG) | (tags & 0xFFFFFF == _END_TAG))[is_atom]
    first = np.diff(ends, prepend=ends[0]) > 0
    key = rows[:, _NAMES].tobytes() + first.tobytes()
    return Frame(key, _coordinates(rows, where), lambda: _records(rows, first, where))
