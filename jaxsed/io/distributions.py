"""A distribution as a table of positions and values, such as SEDFIT saves."""

import os
import re

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.grids import ROW_TITLE, read_grid
from jaxsed.io.sheets import read_table_text

_MOST_BYTES = 2**21
_DENSITY = re.compile(r"(?:ls-)?[cgp]\*? ?\(|density|prior|signal", re.IGNORECASE)


def read_distribution(path: str | os.PathLike) -> tuple[NDArray, NDArray]:
    """The first two columns of numbers, after any that numbers the rows."""
    grid = read_grid(read_table_text(path, _MOST_BYTES), str(path))
    table = grid.values[~np.isnan(grid.values).all(axis=1)]
    titles = grid.titles or ["?"] * table.shape[1]
    kept = [k for k, title in enumerate(titles) if not ROW_TITLE.fullmatch(title)]
    kept = (kept if len(kept) > 1 else list(range(table.shape[1])))[:2]
    if len(kept) < 2:
        raise InputError(f"{path} has one column. Give a position and a value in each row.")
    x, y = sorted(kept, key=lambda k: bool(_DENSITY.match(titles[k])))
    return table[:, x], table[:, y]
