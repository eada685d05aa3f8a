"""The commands for sedimentation velocity and equilibrium."""

from typing import Any

import typer

import jaxsed
from jaxsed.cli import reactions, running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite, ScanPaths
from jaxsed.settings.fields import Settings
from jaxsed.settings.scans import EquilibriumChoice, ScanChoice
from jaxsed.settings.se import EquilibriumFit, EquilibriumSimulation
from jaxsed.settings.simulation import VelocitySimulation
from jaxsed.settings.sv import VelocityFit

sv = typer.Typer(help="Sedimentation velocity.", **running.STYLE)
se = typer.Typer(help="Sedimentation equilibrium.", **running.STYLE)


def _add_fit(
    package: str, fitting: type[VelocityFit | EquilibriumFit], reading: type[Settings], summary: str
) -> None:
    @with_options(fitting, reading)
    def fit(
        scans: ScanPaths,
        folder: Output = None,
        overwrite: Overwrite = False,
        json: Json = False,
        **options: Any,
    ) -> None:
        settings, choice = given(fitting, options), given(reading, options)
        target = running.input_target(scans, folder, fitting(**settings).model, overwrite)
        workflow = getattr(jaxsed, package)
        data = workflow.read(scans, **choice)
        running.finish(
            lambda progress: workflow.fit(data, progress=progress, **settings),
            target,
            overwrite,
            json,
        )

    _GROUPS[package].command(help=f"{summary} Whatever is not given comes from the data.")(fit)


def _add_simulate(package: str, simulation: type[Settings], summary: str) -> None:
    @with_options(simulation)
    def simulate(
        folder: Output = None, overwrite: Overwrite = False, json: Json = False, **options: Any
    ) -> None:
        settings = given(simulation, options)
        running.finish_simulation(
            lambda: getattr(jaxsed, package).simulate(**settings), folder, overwrite, json
        )

    _GROUPS[package].command(help=f"Write Beckman scan files of {summary}")(simulate)


_GROUPS = {"sv": sv, "se": se}
_add_fit("sv", VelocityFit, ScanChoice, "Fit c(s), or another model, to one run.")
_add_fit("se", EquilibriumFit, EquilibriumChoice, "Fit c(M), or one species, to a cell's speeds.")
_add_simulate("sv", VelocitySimulation, "a mixture or a reacting system, with noise.")
_add_simulate("se", EquilibriumSimulation, "a mixture on its way to equilibrium at several speeds.")
sv.command()(reactions.isotherm)
