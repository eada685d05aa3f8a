"""The command that fits a concentration series."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.isotherm import IsothermFit

_TABLE = (
    "A table with a row for each sample. Columns: 'A (uM)' and 'B (uM)', or 'c (uM)' for monomer "
    "and dimer; then 'result', the folder of its sv fit, or 'sw', 'reaction_s' and "
    "'reaction_fraction'."
)


@with_options(IsothermFit)
def isotherm(
    table: Annotated[Path, typer.Argument(help=_TABLE)],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit K_D and the s of the complex to a concentration series."""
    settings = given(IsothermFit, options)
    target = running.input_target([table], folder, "isotherm", overwrite)
    running.finish(
        lambda progress: jaxsed.sv.isotherm(table, progress=progress, **settings),
        target,
        overwrite,
        json,
    )
