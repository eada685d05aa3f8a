"""Results and scans on disk: saving them, opening them and saying what a path holds."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io import beckman, runs, store
from jaxsed.io.folder import write_folder
from jaxsed.io.scans import Scans
from jaxsed.io.tables import format_table
from jaxsed.sv.result import VelocityResult

_KINDS = {VelocityResult.kind: VelocityResult}


def _result_files(result: VelocityResult) -> dict[str, bytes]:
    from jaxsed.report.page import report_files

    values = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    tables = result.tables()
    texts = {f"{name}.csv": format_table(table) for name, table in tables.items()}
    texts["cs.dat"] = format_table(tables["distribution"], separator="\t", header=False)
    files = {name: text.encode() for name, text in (texts | report_files(result)).items()}
    return files | {store.FILE_NAME: store.encode(store.Record(result.kind, values))}


def _scan_files(scans: Scans) -> dict[str, bytes]:
    files = {name: text.encode() for name, text in map(beckman.format_scan, scans)}
    if len(files) < len(scans):
        raise InputError("Some of these scans share a number, so their files would collide.")
    return files


def save(
    item: VelocityResult | Scans, folder: str | os.PathLike, *, overwrite: bool = False
) -> Path:
    """Write a result with its report and tables, or scans as Beckman files, to a new folder.

    The folder appears whole or not at all. ``overwrite`` replaces one that jaxsed wrote.
    """
    files = _scan_files(item) if isinstance(item, Scans) else _result_files(item)
    return write_folder(folder, files, overwrite=overwrite)


def load(folder: str | os.PathLike) -> VelocityResult:
    """Reopen a saved result."""
    record = store.read(folder)
    if record.kind not in _KINDS:
        raise InputError(
            f"{folder} holds a result of unknown kind {record.kind!r}. Upgrade jaxsed."
        )
    try:
        return _KINDS[record.kind](**record.values)
    except TypeError:
        raise InputError(f"The result in {folder} is incomplete. Run the analysis again.") from None


def info(path: str | os.PathLike) -> dict[str, Any]:
    """What an input or a result holds: its ``kind``, its ``count`` of scans, and more."""
    if store.find(path) is None:
        return runs.describe(path)
    result = load(path)
    summary = {name: value for name, value in result.summary().items() if name not in ("s", "c")}
    return summary | {"kind": "result", "analysis": result.kind, "count": result.n_scans}
