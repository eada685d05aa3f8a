"""result.h5: a result's arrays as datasets, and everything else as JSON text."""

import functools
import io
import json
import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np

import jaxsed
from jaxsed._core.errors import InputError
from jaxsed.io import watching
from jaxsed.io.hdf_writing import new_hdf5

FILE_NAME = "result.h5"
FORMAT_VERSION = 1
LARGEST = 8 * 2**30  # bytes of arrays


class Record(NamedTuple):
    kind: str
    values: dict[str, Any]


_version = functools.cache(metadata.version)


def software_versions() -> dict[str, str]:
    libraries = {name: _version(name) for name in ("jax", "jaxlib", "numpy", "scipy")}
    return {"jaxsed": jaxsed.__version__, "python": platform.python_version(), **libraries}


def encode(record: Record) -> bytes:
    write(record, buffer := io.BytesIO())
    return buffer.getvalue()


def write(record: Record, stream: BinaryIO) -> None:
    arrays = {name: v for name, v in record.values.items() if isinstance(v, np.ndarray)}
    plain = {name: v for name, v in record.values.items() if name not in arrays}
    with new_hdf5(stream) as file:
        file.attrs.update(format="jaxsed", format_version=FORMAT_VERSION, kind=record.kind)
        text = np.frombuffer(json.dumps(plain, allow_nan=False).encode(), np.uint8)
        file.create_dataset("json", data=text, fletcher32=True)
        for name, array in arrays.items():
            packing = (
                {"compression": "gzip", "compression_opts": 1} if array.dtype.kind == "i" else {}
            )
            file.create_dataset(name, data=array, fletcher32=array.size > 0, **packing)


def find(path: str | os.PathLike) -> Path | None:
    """The result file at or in ``path``, if there is one."""
    file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    return file if file.suffix.lower() == ".h5" and file.is_file() else None


def is_result(path: str | os.PathLike) -> bool:
    """False for another program's HDF5 file, unless it stands where a result should."""
    if (file := find(path)) is None or file.name == FILE_NAME:
        return file is not None
    try:
        with h5py.File(file, "r") as opened:
            return str(opened.attrs.get("format")) == "jaxsed"
    except (OSError, ValueError):
        return True  # `read` names the damage


def _datasets(file: h5py.File) -> dict[str, Any]:
    """Numbers that lie in the file itself. Links to other files are not followed."""
    names = [str(name) for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]
    found = {name: item for name in names if isinstance(item := file[name], h5py.Dataset)}
    if any(item.external or item.is_virtual for item in found.values()):
        raise ValueError("it refers to other files")
    if sum(item.nbytes for item in found.values()) > LARGEST:
        raise ValueError(f"its arrays exceed {LARGEST // 2**30} GiB")
    return {name: item[()] for name, item in found.items()}


def read(path: str | os.PathLike) -> Record:
    source = find(path)
    if source is None:
        raise InputError(f"{path} holds no {FILE_NAME}. Give the folder of a jaxsed result.")
    watching.note(source)
    try:
        with h5py.File(source, "r") as file:
            attributes: dict[str, Any] = dict(file.attrs)
            if attributes.get("format") != "jaxsed":
                raise ValueError("another program wrote it")
            if attributes["format_version"] > FORMAT_VERSION:
                raise ValueError("a newer jaxsed wrote it, so upgrade jaxsed")
            arrays = _datasets(file)
        return Record(attributes["kind"], json.loads(arrays.pop("json").tobytes()) | arrays)
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{source} cannot be opened as a jaxsed result: {error}.") from None
