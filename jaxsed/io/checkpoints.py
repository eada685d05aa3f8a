"""The stages of long work, kept on disk so that a run that was stopped need not repeat them.

A stage is found again by a checksum of all that went into it, so a stale one is never used.
"""

import hashlib
import os
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import jaxsed
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.io.folder import MANIFEST, add_files, read_manifest, unfinished, writing

LONG_S = 20.0
_FILE_NAME = re.compile(r"[a-z]+-[0-9a-f]{32}\.npz")


class _Store(NamedTuple):
    folder: Path
    longer_than_s: float
    progress: Progress


_store: ContextVar[_Store | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints(
    folder: str | os.PathLike, *, longer_than_s: float | None = None, progress: Progress = silent
) -> Iterator[None]:
    """Within this block, keep each stage of an embedding that is slow, and reuse those kept.

    By default a stage is slow from 20 s on. The folder is made when first needed.
    """
    slow = LONG_S if longer_than_s is None else longer_than_s
    token = _store.set(_Store(Path(folder), slow, progress))
    try:
        yield
    finally:
        _store.reset(token)


def discard(folder: Path) -> None:
    """Once the result is safe. Nothing is deleted but checkpoints."""
    with suppress(OSError):
        listed = set(read_manifest(folder).get("files", ()))
        if all(map(_FILE_NAME.fullmatch, listed)):
            for file in folder.iterdir():
                if (
                    file.name in listed
                    or unfinished(file.name)
                    or (listed and file.name == MANIFEST)
                ):
                    file.unlink()
            folder.rmdir()


def _file_name(name: str, inputs: Iterable[Any]) -> str:
    key = hashlib.sha256(jaxsed.__version__.encode())
    for each in inputs:
        is_array = isinstance(each, np.ndarray)
        key.update(ascii((each.shape, each.dtype.str) if is_array else each).encode())
        key.update(np.ascontiguousarray(each).data if is_array else b"")
    return f"{name}-{key.hexdigest()[:32]}.npz"


def _load[Stage: tuple](file: Path, kind: Callable[..., Stage]) -> Stage | None:
    """None if it is absent or damaged, which the archive's own checksums show."""
    try:
        with file.open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
            return kind(**{name: v if v.ndim else v.item() for name, v in saved.items()})
    except (OSError, ValueError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile):
        return None


def stage[Stage: tuple](
    name: str,
    kind: Callable[..., Stage],
    inputs: Callable[[], Iterable[Any]],
    compute: Callable[[], Stage],
) -> Stage:
    """``compute()``, which gives a named tuple of this ``kind``, of arrays and numbers.

    ``inputs`` gives the arrays and values that decide it. They are summed only when there is a
    checkpoint to find or to keep, so quick work pays nothing.
    """
    if (store := _store.get()) is None:
        return compute()
    file_name = ""
    if any(store.folder.glob(f"{name}-*.npz")):
        file_name = _file_name(name, inputs())
        if (found := _load(store.folder / file_name, kind)) is not None:
            store.progress(f"Taking the {name} from a checkpoint")
            return found
    start = time.perf_counter()
    made: Any = compute()
    if time.perf_counter() - start >= store.longer_than_s:
        arrays = {field: v for field, v in made._asdict().items() if v is not None}
        file_name = file_name or _file_name(name, inputs())
        try:
            with writing(store.folder):
                store.folder.mkdir(parents=True, exist_ok=True)
            add_files(store.folder, {file_name: lambda file: np.savez(file, **arrays)})
            store.progress(f"Kept the {name} in {store.folder}, until the result is saved")
        except InputError as error:
            store.progress(f"Going on without a checkpoint. {error}")
    return made
