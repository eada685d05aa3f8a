"""Tables in words, from rows of values."""

from typing import Any


def _cell(value: Any, form: str) -> str:
    if value is None:
        return "-"
    return ", ".join(value) if isinstance(value, list) else format(value, form)


def shown(rows: list[dict[str, Any]], **columns: tuple[str, str]) -> list[list[str]]:
    """Each keyword gives a column's title and format. Empty columns are left out."""
    kept = {n: c for n, c in columns.items() if any(row.get(n) not in (None, []) for row in rows)}
    body = ([_cell(row.get(name), form) for name, (_, form) in kept.items()] for row in rows)
    return [[title for title, _ in kept.values()], *body]
