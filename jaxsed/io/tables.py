"""Tables as text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pandas import DataFrame

type Table = dict[str, NDArray]
#: Where a spreadsheet may see a formula start. In some locales it splits cells at semicolons.
_FORMULA = re.compile(r"^(?=\s*[=+@-])|(?<=[;\t])(?=[=+@-])")


def format_table(table: Table, *, separator: str = ",", header: bool = True) -> str:
    """Eight significant digits; a missing value is an empty field."""
    values = np.column_stack(list(table.values()))
    row = separator.join(["%.8g"] * len(table)) + "\n"
    body = (row * len(values) % tuple(values.ravel().tolist())).replace("nan", "")
    return separator.join(table) + "\n" + body if header else body


def _field(value: Any) -> Any:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.8g}"
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    return _FORMULA.sub("'", value.replace("\r", " "))


def format_rows(rows: Iterable[dict[str, Any]], names: Iterable[str]) -> str:
    """CSV with text among the numbers. A spreadsheet takes none of that text for a formula."""
    names, buffer = list(names), io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_field, names))
    writer.writerows([_field(row.get(name)) for name in names] for row in rows)
    return buffer.getvalue()


def parse_rows(content: str | bytes) -> "DataFrame":
    """The inverse of `format_rows`."""
    from pandas import read_csv

    stream = io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
    table = read_csv(stream, keep_default_na=False, na_values=[""])
    return table.replace(r"(^|[;\t])'(\s*[=+\-@])", r"\1\2", regex=True)


def by_column(rows: list[dict[str, Any]], names: Iterable[str]) -> Table:
    """None becomes NaN."""
    return {name: np.array([row[name] for row in rows], float) for name in names}


def data_frame(table: Table) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(table)
