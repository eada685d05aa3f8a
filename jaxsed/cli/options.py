"""Command-line options made from settings classes, so that each is defined once."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from jaxsed.settings.fields import Settings, flag_name

_Command = TypeVar("_Command", bound=Callable[..., None])


def _parameter(field: dataclasses.Field) -> inspect.Parameter:
    """Values stay text: the settings class converts and checks them."""
    metavar, default = field.metadata["metavar"], field.default
    shown = "" if default in (None, ()) or not metavar or field.metadata["repeats"] else default
    option = typer.Option(
        flag_name(field.name),
        metavar=metavar or None,
        help=field.metadata["help"] + (f" Default: {shown}." if shown != "" else ""),
        show_default=False,
    )
    kind = list[str] if field.metadata["repeats"] else str if metavar else bool
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def with_options(*classes: type[Settings]) -> Callable[[_Command], _Command]:
    """Expand a command's ``**options`` into the fields of these classes."""

    def decorate(command: _Command) -> _Command:
        own = list(inspect.signature(command).parameters.values())[:-1]
        for settings in classes:
            own += [_parameter(field) for field in dataclasses.fields(settings)]
        vars(command)["__signature__"] = inspect.Signature(own)
        return command

    return decorate


def given(settings: type[Settings], options: dict[str, Any]) -> dict[str, Any]:
    """The options that belong to one class, checked now so that a mistake costs no wait."""
    names = [field.name for field in dataclasses.fields(settings)]
    chosen = {name: options[name] for name in names if options[name] not in (None, [])}
    settings(**chosen)
    return chosen
