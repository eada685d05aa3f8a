"""The cryo-EM commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import output, running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.cli.startup import prepare_jax
from jaxsed.settings.cryoem import Orienting, ParticleSimulation, Reconstruction, Sorting
from jaxsed.settings.fields import Settings

app = typer.Typer(help="Single-particle cryo-EM.", **running.STYLE)


@app.command()
@with_options(ParticleSimulation)
def simulate(
    states: Annotated[list[Path], typer.Argument(help="An MRC map, or a model, for each state.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a STAR file and stacks of noisy projections, with the truth beside them."""
    settings = given(ParticleSimulation, options)
    inputs = [*states, *[Path(settings[name]) for name in settings.keys() & {"poses"}]]
    target = running.target(folder, "simulated-particles", overwrite)
    running.input_target(inputs, target, "", overwrite)
    prepare_jax()
    made = jaxsed.cryoem.simulate(states, **settings)
    with output.progress() as progress:
        star = made.save(target, overwrite=overwrite, progress=progress)
    output.show_written(made.summary() | {"star": str(target / star.name)}, target, json)


def _add(verb: str, kind: type[Settings], suffix: str, summary: str) -> None:
    @with_options(kind)
    def command(
        particles: Annotated[Path, typer.Argument(help="A RELION STAR or cryoSPARC .cs file.")],
        folder: Output = None,
        overwrite: Overwrite = False,
        json: Json = False,
        **options: Any,
    ) -> None:
        settings = given(kind, options)
        target = running.input_target([particles], folder, suffix, overwrite)
        choice = {name: settings.pop(name) for name in settings.keys() & _CHOICE}
        data = jaxsed.cryoem.read(particles, **choice)
        others = [Path(settings[name]) for name in settings.keys() & {"mask"}]
        running.input_target([*(f.path for f in data.stacks.files), *others], target, "", overwrite)
        analysis = getattr(jaxsed.cryoem, verb)
        running.finish(
            lambda step: analysis(data, progress=step, **settings), target, overwrite, json
        )

    app.command(verb, help=summary)(command)


_CHOICE = {"images", "pixel_size", "passthrough"}
_add("sort", Sorting, "states", "Sort particles with poses into states, and map each state.")
_add("orient", Orienting, "poses", "Find the poses of an asymmetric particle, with no first map.")
_add("reconstruct", Reconstruction, "map", "Make a CTF-corrected map, half maps and their FSC.")
