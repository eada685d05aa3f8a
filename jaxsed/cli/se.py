"""The sedimentation equilibrium commands."""

from typing import Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite, ScanPaths
from jaxsed.settings.scans import EquilibriumChoice
from jaxsed.settings.se import EquilibriumFit, EquilibriumSimulation

app = typer.Typer(help="Sedimentation equilibrium.", **running.STYLE)


@app.command()
@with_options(EquilibriumFit, EquilibriumChoice)
def fit(
    scans: ScanPaths,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit c(M), or one species, to all speeds of a cell. What is not given comes from the data."""
    settings, choice = given(EquilibriumFit, options), given(EquilibriumChoice, options)
    target = running.input_target(scans, folder, EquilibriumFit(**settings).model, overwrite)
    data = jaxsed.se.read(scans, **choice)
    running.finish(
        lambda progress: jaxsed.se.fit(data, progress=progress, **settings), target, overwrite, json
    )


@app.command()
@with_options(EquilibriumSimulation)
def simulate(
    folder: Output = None, overwrite: Overwrite = False, json: Json = False, **options: Any
) -> None:
    """Write Beckman scan files of a mixture on its way to equilibrium at several speeds."""
    settings = given(EquilibriumSimulation, options)
    running.finish_simulation(lambda: jaxsed.se.simulate(**settings), folder, overwrite, json)
