"""The sedimentation velocity commands."""

from typing import Any

import typer

import jaxsed
from jaxsed.cli import reactions, running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite, ScanPaths
from jaxsed.settings.scans import ScanChoice
from jaxsed.settings.simulation import VelocitySimulation
from jaxsed.settings.sv import VelocityFit

app = typer.Typer(help="Sedimentation velocity.", **running.STYLE)


@app.command()
@with_options(VelocityFit, ScanChoice)
def fit(
    scans: ScanPaths,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit c(s), or another model, to one run. Whatever is not given comes from the data."""
    settings, choice = given(VelocityFit, options), given(ScanChoice, options)
    target = running.input_target(scans, folder, VelocityFit(**settings).model, overwrite)
    data = jaxsed.sv.read(scans, **choice)
    running.finish(
        lambda progress: jaxsed.sv.fit(data, progress=progress, **settings), target, overwrite, json
    )


@app.command()
@with_options(VelocitySimulation)
def simulate(
    folder: Output = None, overwrite: Overwrite = False, json: Json = False, **options: Any
) -> None:
    """Write Beckman scan files of a mixture or a reacting system, with noise."""
    settings = given(VelocitySimulation, options)
    running.finish_simulation(lambda: jaxsed.sv.simulate(**settings), folder, overwrite, json)


app.command()(reactions.isotherm)
