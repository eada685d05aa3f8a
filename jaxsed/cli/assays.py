"""The commands for routine protein assays."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.assays import Dls, Dsf, Sec
from jaxsed.settings.crystal import Sequences
from jaxsed.settings.fields import Settings

app = typer.Typer(help="Routine assays of a protein sample.", **running.STYLE)


_EXPORT = "An instrument's export, or a plain table."


def _add(verb: str, settings: type[Settings], help: str, takes: str = _EXPORT) -> None:
    @app.command(verb, help=help)
    @with_options(settings)
    def command(
        file: Annotated[Path, typer.Argument(help=takes)],
        folder: Output = None,
        overwrite: Overwrite = False,
        json: Json = False,
        **options: Any,
    ) -> None:
        chosen = given(settings, options)
        target = running.input_target([file], folder, verb, overwrite)
        if plate_map := chosen.get("plate_map"):
            running.input_target([Path(plate_map)], target, verb, overwrite)
        running.finish(
            lambda _: getattr(jaxsed.assays, verb)(file, **chosen),
            target,
            overwrite,
            json,
            uses_jax=settings is not Sec,
        )


_add("dsf", Dsf, "Melting temperatures and curve shapes, for a whole plate.")
_add("sec", Sec, "Gaussian peaks of a size-exclusion run, and the purity of its pool.")
_add("dls", Dls, "Radii, polydispersity and size distributions from light scattering.")
_add("sequence", Sequences, "Mass, hydropathy and disorder of proteins.", "A FASTA file.")
