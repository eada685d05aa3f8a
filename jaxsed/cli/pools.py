"""The commands that make a pool of conformers, and predict data for one."""

from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.nmr import NmrPrediction
from jaxsed.settings.pools import PoolPredict, PoolSample
from jaxsed.settings.saxs import SaxsPrediction

_POOL = "Structure files or their folder, a trajectory, or the folder of an ensemble sample."
_PREDICT = (PoolPredict, SaxsPrediction, NmrPrediction)


@with_options(PoolSample)
def sample(
    structure: Annotated[Path, typer.Argument(help="A PDB or mmCIF file.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Make a pool of clash-free conformers by turning the torsions of a linker."""
    settings = given(PoolSample, options)
    target = running.input_target([structure], folder, "pool", overwrite)
    running.finish(
        lambda progress: jaxsed.ensemble.sample(structure, progress=progress, **settings),
        target,
        overwrite,
        json,
    )


@with_options(*_PREDICT)
def predict(
    pool: Annotated[list[Path], typer.Argument(help=_POOL)],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Predict RDC, SAXS, PCS and PRE data for each conformer of a pool."""
    settings = {name: value for kind in _PREDICT for name, value in given(kind, options).items()}
    target = running.input_target(pool, folder, "predict", overwrite)
    running.finish(
        lambda progress: jaxsed.ensemble.predict(pool, progress=progress, **settings),
        target,
        overwrite,
        json,
    )
