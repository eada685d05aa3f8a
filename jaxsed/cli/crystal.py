"""The commands that predict and learn crystallization outcomes."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.crystal import Predict, Train
from jaxsed.settings.fields import Settings

app = typer.Typer(help="Which samples deserve crystallization trials.", **running.STYLE)


def _add(verb: str, suffix: str, settings: type[Settings], help: str) -> None:
    @app.command(verb, help=help)
    @with_options(settings)
    def command(
        table: Annotated[Path, typer.Argument(help="A sample sheet: CSV, a workbook or FASTA.")],
        folder: Output = None,
        overwrite: Overwrite = False,
        json: Json = False,
        **options: Any,
    ) -> None:
        chosen = given(settings, options)
        target = running.input_target([table], folder, suffix, overwrite)
        if other := chosen.get("model") or chosen.get("labels"):
            running.input_target([Path(other)], target, suffix, overwrite)
        running.finish(
            lambda progress: getattr(jaxsed.crystal, verb)(table, progress=progress, **chosen),
            target,
            overwrite,
            json,
        )


_add("predict", "outlook", Predict, "Each sample's outlook, by HyXG-1 or by a tree of your own.")
_add("train", "tree", Train, "Fit a tree to your own outcomes, and test it beside other models.")
