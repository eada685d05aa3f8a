"""The manifold commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.manifold import Embedding

app = typer.Typer(help="Manifolds of any snapshots.", **running.STYLE)


@app.command()
@with_options(Embedding)
def embed(
    points: Annotated[Path, typer.Argument(help="One snapshot per row: .npy, HDF5 or text.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Give each snapshot a few coordinates, by a diffusion map, Isomap or GTM."""
    settings = given(Embedding, options)
    running.finish(
        lambda progress: jaxsed.manifold.embed(points, progress=progress, **settings),
        running.input_target([points], folder, "manifold", overwrite),
        overwrite,
        json,
    )
