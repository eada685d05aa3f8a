"""The rdc, pcs, pre and csp commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed.cli import running
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Json, Output, Overwrite
from jaxsed.settings.nmr import PcsFit, PreData, RdcFit, RdcPredict, ShiftComparison

rdc = typer.Typer(help="Residual dipolar couplings.", **running.STYLE)
pcs = typer.Typer(help="Pseudocontact shifts.", **running.STYLE)
pre = typer.Typer(help="Paramagnetic relaxation enhancement.", **running.STYLE)
csp = typer.Typer(help="Chemical shift perturbation.", **running.STYLE)
GROUPS = {"rdc": rdc, "pcs": pcs, "pre": pre, "csp": csp}

Structure = Annotated[Path, typer.Argument(help="A PDB or mmCIF file.")]
_SHIFTS = "Amide shifts: a Sparky, NMR-STAR or NEF file, or a table."


def _run(
    command: str,
    inputs: list[Path],
    settings: dict[str, Any],
    folder: Path | None,
    overwrite: bool,
    json: bool,
) -> None:
    group, verb = command.split()
    folder = running.target(folder, f"{inputs[-1].name.split('.')[0]}-{group}", overwrite)
    target = running.input_target(inputs, folder, group, overwrite)

    def analyse(progress: Callable[[str], None]) -> Any:
        return getattr(getattr(jaxsed, group), verb)(*inputs, progress=progress, **settings)

    running.finish(analyse, target, overwrite, json)


@rdc.command("fit")
@with_options(RdcFit)
def fit_rdc(
    structure: Structure,
    rdcs: Annotated[Path, typer.Argument(help="PALES, Xplor, NMR-STAR, NEF, PATI or a table.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit an alignment tensor by SVD, and compare it with the steric prediction."""
    _run("rdc fit", [structure, rdcs], given(RdcFit, options), folder, overwrite, json)


@rdc.command("predict")
@with_options(RdcPredict)
def predict_rdc(
    structure: Structure,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Predict the steric alignment tensor and the N-H couplings, without data."""
    _run("rdc predict", [structure], given(RdcPredict, options), folder, overwrite, json)


@pcs.command("fit")
@with_options(PcsFit)
def fit_pcs(
    structure: Structure,
    shifts: Annotated[Path, typer.Argument(help="An .npc file, Xplor restraints or a table.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Fit the susceptibility tensor and the position of the metal."""
    _run("pcs fit", [structure, shifts], given(PcsFit, options), folder, overwrite, json)


@pre.command("predict")
@with_options(PreData)
def predict_pre(
    structures: Annotated[Path, typer.Argument(help="A structure, or a pool to average over.")],
    data: Annotated[Path | None, typer.Argument(help="Rates or ratios to compare with.")] = None,
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Predict Gamma2 and intensity ratios for a spin label."""
    inputs = [structures, data] if data else [structures]
    _run("pre predict", inputs, given(PreData, options), folder, overwrite, json)


@csp.command()
@with_options(ShiftComparison)
def compare(
    reference: Annotated[Path, typer.Argument(help=_SHIFTS)],
    perturbed: Annotated[Path, typer.Argument(help="Those of the other state.")],
    folder: Output = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Combine the changes of each amide's 1H and 15N shifts."""
    settings = given(ShiftComparison, options)
    _run("csp compare", [reference, perturbed], settings, folder, overwrite, json)
