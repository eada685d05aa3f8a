"""A distribution as a table of positions and values, such as SEDFIT saves."""

import os

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.columns import read_columns
from jaxsed.io.sheets import read_table_text

_MOST_BYTES = 2**21


def read_distribution(path: str | os.PathLike) -> tuple[NDArray, NDArray]:
    """The first two columns. Titles and empty rows are skipped."""
    text = read_table_text(path, _MOST_BYTES)
    # A typed table often ends without a line break, which in a scan would be a sign of damage.
    table, _ = read_columns(text + "\n", path=str(path), first_line=1)
    table = table[~np.isnan(table).all(axis=1)]
    return table[:, 0], table[:, 1]
