"""Command-line options made from settings classes, so that each is defined once."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from jaxsed.settings.fields import Settings, flag_name

#: Keeps a setting's parameter apart from an input of the same name.
_PREFIX = "option_"


def keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _typed(value: Any, metavar: str) -> str:
    """A default as it would be given on the command line."""
    if isinstance(value, tuple):
        return (":" if ":" in metavar else ",").join(_typed(each, metavar) for each in value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def option(field: dataclasses.Field) -> inspect.Parameter:
    """Values stay text: the settings class converts and checks them."""
    metavar, default = field.metadata["metavar"], field.default
    unsaid = default is None or not metavar or field.metadata["repeats"]
    shown = "" if unsaid else _typed(default, metavar)
    flag = typer.Option(
        flag_name(field.name),
        metavar=metavar or None,
        help=field.metadata["help"] + (f" Default: {shown}." if shown else ""),
        show_default=False,
    )
    kind = list[str] if field.metadata["repeats"] else str if metavar else bool
    return keyword(_PREFIX + field.name, Annotated[kind | None, flag], None)


def with_options[Command: Callable[..., None]](
    settings: type[Settings],
) -> Callable[[Command], Command]:
    """Expand a command's ``**options`` into the fields of this class."""

    def decorate(command: Command) -> Command:
        own = list(inspect.signature(command).parameters.values())[:-1]
        own += map(option, dataclasses.fields(settings))
        vars(command)["__signature__"] = inspect.Signature(own)
        return command

    return decorate


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The settings that the command line gave, by their names."""
    return {
        name.removeprefix(_PREFIX): value
        for name, value in values.items()
        if name.startswith(_PREFIX) and value not in (None, [])
    }
