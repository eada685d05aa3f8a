"""A distribution as a table of positions and values, such as SEDFIT saves."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.columns import read_columns
from jaxsed.io.text import decode

_MOST_BYTES = 2**21


def read_distribution(path: str | os.PathLike) -> tuple[NDArray, NDArray]:
    """The first two columns. Titles and empty rows are skipped."""
    try:
        with Path(path).open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a table of two columns, or the folder "
            "of a result."
        ) from None
    if len(raw) > _MOST_BYTES:
        raise InputError(f"{path} is over 2 MiB, which is too large for a distribution.")
    # A typed table often ends without a line break, which in a scan would be a sign of damage.
    table, _ = read_columns(decode(raw, str(path)) + "\n", path=str(path), first_line=1)
    table = table[~np.isnan(table).all(axis=1)]
    return table[:, 0], table[:, 1]
