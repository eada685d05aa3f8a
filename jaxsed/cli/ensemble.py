"""The commands that fit ensembles to a matrix and its data."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.ensemble import Ranking, Reweighting, Selection
from jaxsed.settings.fields import Settings

app = typer.Typer(help="Conformational ensembles.", **running.STYLE)

_Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="MATRIX DATA...", help="Pairs of files, or folders of predictions."),
]


def _pairs(paths: list[Path]) -> tuple[list[Path], list[Path | None]]:
    matrices, data, rest = [], [], list(paths)
    while rest:
        matrices.append(first := rest.pop(0))
        data.append(
            rest.pop(0) if rest and not (first.is_dir() or first.name == "result.h5") else None
        )
    return matrices, data


def _command(verb: str, settings: type[Settings], summary: str) -> Callable[..., None]:
    def command(
        inputs: _Inputs,
        folder: Output = None,
        overwrite: Overwrite = False,
        json: Json = False,
        **options: Any,
    ) -> None:
        chosen, target = (
            given(settings, options),
            running.input_target(inputs, folder, verb, overwrite),
        )
        running.finish(
            lambda progress: getattr(jaxsed.ensemble, verb)(
                *_pairs(inputs), progress=progress, **chosen
            ),
            target,
            overwrite,
            json,
        )

    return app.command(verb, help=summary)(with_options(settings)(command))


_command("rank", Ranking, "Say how many conformers the data can tell apart.")
_command("select", Selection, "Find the few conformers that fit best, for each ensemble size.")
_command("reweight", Reweighting, "Find the weights closest to a prior that fit the data.")
