"""The small-angle scattering commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.saxs import SaxsFit

app = typer.Typer(help="Small-angle X-ray scattering.", **running.STYLE)


@app.command()
@with_options(SaxsFit)
def fit(
    structure: Annotated[Path, typer.Argument(help="A PDB or mmCIF file.")],
    curve: Annotated[Path, typer.Argument(help="Columns of q, intensity and error.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit a structure's profile, with excluded volume and hydration, to a measured curve."""
    settings = given(SaxsFit, options)
    target = running.input_target([structure], folder, "saxs", overwrite)
    running.input_target([curve], target, "saxs", overwrite)
    data = jaxsed.saxs.read_curve(curve)
    running.finish(
        lambda progress: jaxsed.saxs.fit(structure, data, progress=progress, **settings),
        target,
        overwrite,
        json,
    )
