"""How long work reports what it is doing."""

from collections.abc import Callable

#: Called with one short line after each step.
type Progress = Callable[[str], None]


def silent(_: str) -> None:
    """The default `Progress`."""
