"""Fields of settings classes. Each carries its help text and the function that checks it.

A check takes the value as Python gives it or as text from a command line, and returns it in its
one canonical form, so that every front end shares the same defaults and messages.
"""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable
from typing import Any

from jaxsed._core.errors import InputError

type Check = Callable[[Any], Any]


def option(default: Any, check: Check, metavar: str, help: str, *, repeats: bool = False) -> Any:
    """A dataclass field. A ``metavar`` of "" makes a flag; ``repeats`` collects several values."""
    metadata = {"check": check, "metavar": metavar, "help": help, "repeats": repeats}
    return dataclasses.field(default=default, metadata=metadata)


def flag_name(field: str) -> str:
    return "--" + field.replace("_", "-")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of the settings classes: checks every field that differs from its default."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None and value is not field.default:
                check = field.metadata["check"]
                try:
                    value = _each(check, value) if field.metadata["repeats"] else check(value)
                except (TypeError, ValueError) as error:
                    raise InputError(f"{flag_name(field.name)}: {error}") from None
            object.__setattr__(self, field.name, field.default if value is None else value)


def _each(check: Check, values: Any) -> tuple[Any, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(check, values if several else [values]))


def number(low: float, high: float, unit: str = "", advice: str = "") -> Check:
    def check(value: Any) -> float:
        try:
            result = float(value.replace(",", ".") if isinstance(value, str) else value)
        except (TypeError, ValueError):
            result = math.nan
        if math.isnan(result) or isinstance(value, bool):
            raise ValueError(f"{value!r} is not a number.")
        if not low <= result <= high:
            limits = f"{low:g} to {high:g} {unit}".strip()
            raise ValueError(f"{result:g} is outside {limits}. {advice}".strip())
        return result

    return check


def integer(low: int, high: int) -> Check:
    def check(value: Any) -> int:
        result = number(low, high)(value)
        if result != int(result):
            raise ValueError(f"{value!r} is not a whole number.")
        return int(result)

    return check


def interval(end: Check, *, closed: bool = False) -> Check:
    """LO:HI, or a pair. The ends may be equal only if ``closed``."""

    def check(value: Any) -> tuple[Any, Any]:
        parts = value.split(":") if isinstance(value, str) else value
        if not isinstance(parts, Iterable) or len(parts := list(parts)) != 2:
            raise ValueError(f"{value!r} is not a range. Give LO:HI, or a pair in Python.")
        low, high = map(end, parts)
        if low > high or (low == high and not closed):
            raise ValueError(f"the range {low:g}:{high:g} is empty. Give the lower end first.")
        return low, high

    return check


def choice(*names: str) -> Check:
    def check(value: Any) -> str:
        if (name := str(value).strip().lower()) not in names:
            raise ValueError(f"{value!r} is not one of {', '.join(names)}.")
        return name

    return check


def subset(*names: str) -> Check:
    """Any of the names, separated by commas, or "none"."""

    def check(value: Any) -> tuple[str, ...]:
        parts = value.split(",") if isinstance(value, str) else value
        chosen = {choice(*names, "none")(part) for part in parts if part}
        return tuple(name for name in names if name in chosen)

    return check


def text(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def boolean(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{value!r} is neither True nor False.")
    return bool(value)
