"""Tables of numbers as text, .npy, HDF5 or the binary form of the SES program."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.columns import read_columns
from jaxsed.io.sheets import read_table_text

_MOST_TEXT, _MOST_BYTES = 2**29, 2**36
_NUMBER = r"[-+]?(?:\d|[.,]\d|(?i:nan|inf)\b)"
_WHOLE_NUMBER = r"[-+]?(?:[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?|(?i:nan|inf))\"?(?:[\s,;]|$)"
_LABELLED = re.compile(rf'[ \t]*(?!"?{_WHOLE_NUMBER})("[^"]*"|[^\s,;#%]+)[\s,;]+(?="?{_NUMBER})')
_WORD = re.compile(r"\b(?!nan|inf)[a-z]{2}", re.IGNORECASE)
_NUMERIC = re.compile(rf'[\s,;"]*{_WHOLE_NUMBER}')


class Numbers(NamedTuple):
    values: NDArray  # in two dimensions; large files are mapped, not read
    labels: list[str]  # of the rows, if they start with text
    comments: str  # the lines before the first row
    checksum: str


def _fields(text: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', text)


def _first_row(rests: list[str]) -> int:
    """Titles may have numbers too, but they also have words, or fewer numbers, or they count."""
    fields = [_fields(rest) for rest in rests[:200]]
    usual = Counter(len(own) for own in fields if own).most_common(1) or [(1, 0)]
    decimals = usual[0][0] > 3 and any("." in rest for rest in rests[:200])
    for index, own in enumerate(fields):
        counts = decimals and own in ([str(k + one) for k in range(len(own))] for one in (0, 1))
        if own and not (counts or _WORD.search(rests[index]) or 2 * len(own) < usual[0][0] + 1):
            return index
    return next((index for index, rest in enumerate(rests) if rest), len(rests))


def _text(text: str, path: str) -> tuple[NDArray, list[str], str]:
    lines = text.replace("\N{MINUS SIGN}", "-").splitlines()
    starts = [_LABELLED.match(line) for line in lines]
    rests = [line * bool(_NUMERIC.match(line)) for line in lines]
    if labelled := sum(map(bool, starts)) > sum(map(bool, rests)):
        rests = [line[at.end() :] if at else "" for line, at in zip(lines, starts, strict=True)]
    if (first := _first_row(rests)) == len(lines):
        raise InputError(f"{path} holds no rows of numbers. Check that it is the right file.")
    comments = "\n".join(lines[:first])
    labels = [at[1].strip('"') for at in starts[first:] if at and labelled]
    if not any(re.search(r"[\s;,]", rest.strip(' \t;"')) for rest in rests[first:]):
        # A lone column is read beside a dummy one.
        body = "".join(rest.strip(' \t;"') + " 0\n" for rest in rests[first:] if rest)
        return read_columns(body, path=path, first_line=first + 1)[0][:, :1], labels, comments
    body = "".join(
        f"{rest or line}\n" for rest, line in zip(rests[first:], lines[first:], strict=True)
    )
    table, _ = read_columns(body, path=path, first_line=first + 1)
    return table, labels, comments


def _hdf5(path: Path) -> NDArray:
    with h5py.File(path, "r") as file:
        found: dict[str, Any] = {}
        file.visititems(lambda name, item: found.update({name: item}))
        sets = {n: d for n, d in found.items() if isinstance(d, h5py.Dataset) and d.ndim in (1, 2)}
        planes = {name: item for name, item in sets.items() if item.ndim == 2} or sets
        if "matrix" not in planes and len(planes) != 1:
            raise InputError(
                f"{path} holds {len(planes)} tables ({', '.join(list(planes)[:5])}). Name the one "
                "to use 'matrix'."
            )
        item = planes.get("matrix") or next(iter(planes.values()))
        if item.external or item.is_virtual or item.nbytes > _MOST_BYTES:
            raise ValueError("its table lies in other files, or exceeds 64 GiB")
        if (offset := item.id.get_offset()) is not None and item.dtype.kind == "f":
            return np.memmap(path, item.dtype, "r", offset, item.shape)
        return item[()]


def _binary(path: Path) -> NDArray | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\x93NUMPY"):
        return np.load(path, mmap_mode="r", allow_pickle=False)
    if h5py.is_hdf5(path):
        return _hdf5(path)
    shape = np.frombuffer(start.ljust(8, b"\0"), ">u4").tolist()
    if 0 < 8 * shape[0] * shape[1] == path.stat().st_size - 8:
        return np.memmap(path, ">f8", "r", 8, tuple(shape))
    return None


def read_numbers(source: str | os.PathLike) -> Numbers:
    path, labels, comments = Path(source), [], ""
    try:
        values = _binary(path)
        if values is None:
            values, labels, comments = _text(
                read_table_text(path, _MOST_TEXT, "Save it as .npy or HDF5."), str(path)
            )
    except InputError:
        raise
    except (OSError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {path}: {cause}. Give a table of numbers as text, .npy or HDF5."
        ) from None
    if values.dtype.kind not in "fiub" or values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{path} holds {values.dtype} of shape {values.shape}, not a table.")
    return Numbers(values.reshape(len(values), -1), labels, comments, checksum(path))
