"""The command of each analysis, made from its entry in `jaxsed.batch.verbs`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxsed.batch.verb import Input, Verb
from jaxsed.batch.verbs import VERBS
from jaxsed.cli import running
from jaxsed.cli.help import Command
from jaxsed.cli.options import given, keyword, option
from jaxsed.cli.running import Device, Json, Output, Overwrite

_COMMON = (
    ("folder", Output, None),
    ("overwrite", Overwrite, False),
    ("json", Json, False),
    ("device", Device, "auto"),
)


def _argument(each: Input) -> inspect.Parameter:
    kind = list[Path] if each.many else Path | None if each.optional else Path
    metavar = each.metavar or each.name.upper()
    annotation = Annotated[kind, typer.Argument(help=each.help, metavar=metavar)]
    return keyword(each.name, annotation, None if each.optional else inspect.Parameter.empty)


def _command(verb: Verb) -> Callable[..., None]:
    def command(**rest: Any) -> None:
        named = [(each, rest[each.name]) for each in verb.inputs if rest[each.name] is not None]
        inputs = [path for each, value in named for path in (value if each.many else [value])]
        running.run(verb, inputs, given(rest), **{name: rest[name] for name, *_ in _COMMON})

    parameters = [
        *map(_argument, verb.inputs),
        *(keyword(*each) for each in _COMMON),
        *map(option, verb.fields.values()),
    ]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def group(name: str, help: str) -> typer.Typer:
    app = typer.Typer(help=help, **running.STYLE)
    for verb in VERBS.values():
        first, second = verb.command.split()
        if first == name:
            app.command(second, cls=Command, help=verb.help)(_command(verb))
    return app
