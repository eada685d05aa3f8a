"""The top-level commands and groups. Heavy imports wait until a command runs."""

from pathlib import Path
from typing import Annotated

import typer

import jaxsed
from jaxsed.batch.verbs import GROUPS
from jaxsed.cli import analyses, batch, output, running
from jaxsed.cli.help import Command, Top
from jaxsed.cli.running import Device, Json, Output, Overwrite

app = typer.Typer(cls=Top, **running.STYLE)

_DEMO = ((4.3, 0.8), (6.6, 0.15))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"jaxsed {jaxsed.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Recover what a macromolecular sample is made of."""


def demo(
    folder: Output = None, overwrite: Overwrite = False, json: Json = False, device: Device = "auto"
) -> None:
    """Simulate a run of serum albumin with some dimer, and fit c(s) to it."""
    target = running.target(folder, "jaxsed-demo", overwrite)
    running.start(device)
    output.note("Simulating " + " and ".join(f"{signal} OD at {s} S" for s, signal in _DEMO))
    running.finish(
        lambda progress: jaxsed.sv.fit(
            jaxsed.sv.simulate(species=_DEMO, ti_noise=0.01), progress=progress
        ),
        target,
        overwrite,
        json,
    )


def info(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="Any input, or a result.")],
    json: Json = False,
) -> None:
    """Say what an input or a result holds."""
    output.show_info(path, jaxsed.info(path), json)


for name, summary in GROUPS.items():
    app.add_typer(analyses.group(name, summary), name=name)
for command in (demo, info, batch.batch, batch.report, batch.doctor):
    app.command(cls=Command)(command)
