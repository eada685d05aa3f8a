"""The commands. Heavy imports wait until one of them runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsed
from jaxsed.cli import output
from jaxsed.cli.options import given, with_options
from jaxsed.cli.startup import prepare_jax
from jaxsed.io.folder import check_target
from jaxsed.settings.scans import ScanChoice
from jaxsed.settings.simulation import VelocitySimulation
from jaxsed.settings.sv import VelocityFit

if TYPE_CHECKING:
    from jaxsed.io.scans import Scans

_STYLE: dict[str, Any] = {
    "no_args_is_help": True,
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 110},
}
app = typer.Typer(**_STYLE)
sv = typer.Typer(help="Sedimentation velocity.", **_STYLE)
app.add_typer(sv, name="sv")

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="Folder to write.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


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


def _target(folder: Path | None, name: str, overwrite: bool) -> Path:
    """The folder asked for or, if none was, one that replaces nothing unless told to."""
    if folder is None:
        folder, number = Path(name), 1
        while folder.exists() and not overwrite:
            number += 1
            folder = Path(f"{name}-{number}")
    check_target(folder, overwrite=overwrite)
    return folder


def _fit(
    scans: "Scans", options: dict[str, Any], folder: Path, overwrite: bool, json: bool
) -> None:
    with output.progress() as progress:
        result = jaxsed.sv.fit(scans, progress=progress, **options)
        progress("Writing the report")
        jaxsed.save(result, folder, overwrite=overwrite)
    output.show_result(result, folder, json)
    raise typer.Exit(0 if result.converged else 3)


@sv.command("fit")
@with_options(VelocityFit, ScanChoice)
def sv_fit(
    scans: Annotated[list[Path], typer.Argument(help="A folder, scan files or an archive.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit c(s) to the scans of one run. Whatever is not given comes from the data."""
    settings, choice = given(VelocityFit, options), given(ScanChoice, options)
    first = scans[0].resolve()
    name = first.name if len(scans) == 1 and first.exists() else first.parent.name
    target = _target(folder, f"{name.split('.')[0] or 'run'}-cs", overwrite)
    if any(path.resolve().is_relative_to(target.resolve()) for path in scans):
        raise jaxsed.InputError(f"{target} holds the input. Choose another folder with -o.")
    data = jaxsed.sv.read(scans, **choice)
    prepare_jax()
    _fit(data, settings, target, overwrite, json)


@sv.command("simulate")
@with_options(VelocitySimulation)
def sv_simulate(
    folder: Output = None, overwrite: Overwrite = False, json: Json = False, **options: Any
) -> None:
    """Write Beckman scan files of a mixture of ideal species, with noise."""
    settings = given(VelocitySimulation, options)
    target = _target(folder, "simulated-scans", overwrite)
    prepare_jax()
    scans = jaxsed.sv.simulate(**settings)
    jaxsed.save(scans, target, overwrite=overwrite)
    output.show_simulation(scans, target, json)


@app.command()
def demo(folder: Output = None, overwrite: Overwrite = False, json: Json = False) -> None:
    """Simulate a run of serum albumin with some dimer, and fit c(s) to it."""
    target = _target(folder, "jaxsed-demo", overwrite)
    prepare_jax()
    truth = " and ".join(f"{signal} OD at {s} S" for s, signal, _ in VelocitySimulation.species)
    output.note(f"Simulating {truth}")
    _fit(jaxsed.sv.simulate(ti_noise=0.01), {}, target, overwrite, json)


@app.command()
def info(
    path: Annotated[Path, typer.Argument(help="Scans, or the folder of a result.")],
    json: Json = False,
) -> None:
    """Say what an input or a result holds."""
    output.show_info(path, jaxsed.info(path), json)
