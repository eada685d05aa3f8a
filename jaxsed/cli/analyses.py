"""The command of each analysis, made from its entry in `jaxsed.batch.verbs`."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxsed.batch.verb import Input, Verb
from jaxsed.batch.verbs import VERBS
from jaxsed.cli import running
from jaxsed.cli.running import Device, Json, Output, Overwrite
from jaxsed.settings.fields import flag_name

_COMMON = (
    ("folder", Output, None),
    ("overwrite", Overwrite, False),
    ("json", Json, False),
    ("device", Device, "auto"),
)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _argument(given: Input) -> inspect.Parameter:
    kind = list[Path] if given.many else Path | None if given.optional else Path
    annotation = Annotated[kind, typer.Argument(help=given.help, metavar=given.metavar)]
    return _keyword(given.name, annotation, None if given.optional else inspect.Parameter.empty)


def _option(field: dataclasses.Field) -> inspect.Parameter:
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
    return _keyword(f"option_{field.name}", Annotated[kind | None, option], None)


def _command(verb: Verb) -> Callable[..., None]:
    def command(**rest: Any) -> None:
        given = [(each, rest[each.name]) for each in verb.inputs if rest[each.name] is not None]
        inputs = [path for each, value in given for path in (value if each.many else [value])]
        options = {name: rest[f"option_{name}"] for name in verb.fields}
        options = {name: value for name, value in options.items() if value not in (None, [])}
        running.run(verb, inputs, options, **{name: rest[name] for name, *_ in _COMMON})

    parameters = [
        *map(_argument, verb.inputs),
        *(_keyword(*each) for each in _COMMON),
        *map(_option, verb.fields.values()),
    ]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def group(name: str, help: str) -> typer.Typer:
    app = typer.Typer(help=help, **running.STYLE)
    for verb in VERBS.values():
        first, second = verb.command.split()
        if first == name:
            app.command(second, help=verb.help)(_command(verb))
    return app
