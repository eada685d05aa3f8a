"""Tables in words, from rows of values."""

import re
from typing import Any

_NUMERIC = re.compile(r"[-+<> ]*\d")


def _cell(value: Any, form: str) -> str:
    if value is None:
        return "-"
    text = ", ".join(value) if isinstance(value, list) else format(value, form)
    return text[1:] if form and re.fullmatch(r"-0\.?0*%?", text) else text


def shown(rows: list[dict[str, Any]], **columns: tuple[str, str]) -> list[list[str]]:
    """Each keyword gives a column's title and format. Empty columns are left out."""
    kept = {n: c for n, c in columns.items() if any(row.get(n) not in (None, []) for row in rows)}
    body = ([_cell(row.get(name), form) for name, (_, form) in kept.items()] for row in rows)
    return [[title for title, _ in kept.values()], *body]


def numeric(lines: list[list[str]]) -> list[bool]:
    """Which columns are set to the right: those whose cells mostly start with a number."""
    columns = ([c for c in cells if c.strip("-")] for _, *cells in zip(*lines, strict=True))
    return [2 * sum(bool(_NUMERIC.match(c)) for c in cells) > len(cells) for cells in columns]
