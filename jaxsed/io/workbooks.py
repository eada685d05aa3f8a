"""The sheets of a workbook as rows of cells, by way of calamine."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.delimited import check_cells
from jaxsed.io.text import DAMAGE, ZIP, open_zip

STARTS = (ZIP, b"\xd0\xcf\x11\xe0")
MOST_CELLS, MOST_UNPACKED = 20_000_000, 2**29
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,4})(\d{1,12})"')
_FILLED = re.compile(rb' r="([A-Z]{1,8})(\d{1,12})"[^<>]{0,200}(?<!/)>')

type Rows = Sequence[Sequence[Any]]


@contextmanager
def _guarded(label: str) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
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


def _extent(xml: bytes) -> int:
    """The cells in the rectangle around those of a sheet that hold a value."""
    rows = columns = 0
    for letters, digits in map(re.Match.groups, _FILLED.finditer(xml)):
        rows, columns = max(rows, int(digits)), max(columns, _column(letters))
    return rows * columns


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_size(raw: bytes, label: str) -> None:
    with open_zip(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
            raise InputError(
                f"{label} unpacks to over {MOST_UNPACKED >> 20} MiB. Export less at once."
            )
        # calamine allocates that whole rectangle. A large sheet is believed when it says that its
        # own is small, since searching it would double the time to read it.
        for member in archive.infolist():
            if member.filename.lower().endswith(".xml") and "sheet" in member.filename.lower():
                stated = _DIMENSION.search(archive.open(member).read(4096))
                small = stated and _column(stated[1]) * int(stated[2]) <= MOST_CELLS
                if not small or member.file_size < 2**18:
                    xml = archive.open(member).read(member.file_size + 1)
                    check_cells(_extent(xml), MOST_CELLS, label)


def read_workbook(raw: bytes, label: str) -> dict[str, Callable[[], Rows]]:
    """By the name of each sheet, a function that loads it."""
    from python_calamine import CalamineWorkbook

    with _guarded(label):
        if raw.startswith(ZIP):
            _check_size(raw, label)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))

    def load(name: str) -> Rows:
        with _guarded(label):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            check_cells(sheet.height * sheet.width, MOST_CELLS, label)
            return sheet.to_python()

    return {name: partial(load, name) for name in book.sheet_names}
