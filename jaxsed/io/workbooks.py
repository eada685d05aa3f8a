"""The sheets of a workbook as rows of cells, by way of calamine."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.text import DAMAGE, ZIP, open_zip

STARTS = (ZIP, b"\xd0\xcf\x11\xe0")
MOST_CELLS, MOST_UNPACKED = 20_000_000, 2**29

Rows = Sequence[Sequence[Any]]


@contextmanager
def _guarded(label: str) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in calamine's Rust is no Exception, and its class cannot be imported.
        known = isinstance(error, (CalamineError, OSError, RuntimeError, ValueError, *DAMAGE))
        if not known and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{label} is not a readable workbook. Export it again, or save it as CSV."
        ) from None


def _check_size(raw: bytes, label: str) -> None:
    with open_zip(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
            raise InputError(
                f"{label} unpacks to over {MOST_UNPACKED >> 20} MiB. Export less at once."
            )


def read_workbook(raw: bytes, label: str) -> dict[str, Callable[[], Rows]]:
    """By the name of each sheet, a function that loads it."""
    from python_calamine import CalamineWorkbook

    with _guarded(label):
        if raw.startswith(ZIP):
            _check_size(raw, label)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))

    def load(name: str) -> Rows:
        with _guarded(label):
            return book.get_sheet_by_name(name).to_python()

    return {name: partial(load, name) for name in book.sheet_names}
