"""Numeric tables as text."""

import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray]


def format_table(table: Table, *, separator: str = ",", header: bool = True) -> str:
    """Eight significant digits; a missing value is an empty field."""
    values = np.column_stack(list(table.values()))
    row = separator.join(["%.8g"] * len(table)) + "\n"
    body = (row * len(values) % tuple(values.ravel().tolist())).replace("nan", "")
    return separator.join(table) + "\n" + body if header else body
