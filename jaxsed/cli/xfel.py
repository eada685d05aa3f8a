"""The commands for single-particle X-ray diffraction."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.fields import Settings
from jaxsed.settings.xfel import Reading, XfelOrient, XfelReconstruct, XfelSimulate, XfelSort

app = typer.Typer(help="Single-particle X-ray diffraction.", **running.STYLE)

_FRAMES = "CXI, .emc, HDF5 or .npy files of one detector, or the folder of a simulation."
_LABELS = "The folder of a sort, or a file with a label for each frame. Default: sort first."
_POSES = "The folder of an orient or a simulation, or a file of quaternions. Default: orient first."
Frames = Annotated[list[Path], typer.Argument(help=_FRAMES)]
Labels = Annotated[Path | None, typer.Option("--labels", metavar="PATH", help=_LABELS)]
Poses = Annotated[Path | None, typer.Option("--orientations", metavar="PATH", help=_POSES)]


def _run(
    verb: str,
    inputs: list[Path],
    kinds: tuple[type[Settings], ...],
    options: dict[str, Any],
    output: tuple[Path | None, bool, bool],
    **earlier: Path | None,
) -> None:
    folder, overwrite, json = output
    settings = {name: value for kind in kinds for name, value in given(kind, options).items()}
    target = running.input_target(inputs, folder, verb, overwrite)
    for path in filter(None, [*earlier.values(), settings.get("detector")]):
        running.input_target([Path(path)], target, verb, overwrite)
    running.finish(
        lambda progress: getattr(jaxsed.xfel, verb)(
            inputs, progress=progress, **earlier, **settings
        ),
        target,
        overwrite,
        json,
    )


@app.command()
@with_options(XfelSimulate)
def simulate(
    structures: Annotated[list[Path], typer.Argument(help="PDB or mmCIF files, or a trajectory.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Simulate patterns of conformers in random orientations, with their ground truth."""
    _run("simulate", structures, (XfelSimulate,), options, (folder, overwrite, json))


@app.command()
@with_options(XfelSort, Reading)
def sort(
    photons: Frames,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the conformational states of the frames, or their place along a continuum."""
    _run("sort", photons, (XfelSort, Reading), options, (folder, overwrite, json))


@app.command()
@with_options(XfelOrient, Reading)
def orient(
    photons: Frames,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    labels: Labels = None,
    **options: Any,
) -> None:
    """Find each frame's orientation, and check it against an independent half of the frames."""
    _run(
        "orient", photons, (XfelOrient, Reading), options, (folder, overwrite, json), labels=labels
    )


@app.command()
@with_options(XfelReconstruct, Reading)
def reconstruct(
    photons: Frames,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    orientations: Poses = None,
    labels: Labels = None,
    **options: Any,
) -> None:
    """Merge each state's frames into 3-D intensities, and phase those to a density."""
    kinds, output = (XfelReconstruct, Reading), (folder, overwrite, json)
    _run("reconstruct", photons, kinds, options, output, orientations=orientations, labels=labels)
