"""What the commands share: their common options, the output folder and the last steps."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsed
from jaxsed._core.progress import Progress
from jaxsed.cli import output
from jaxsed.cli.startup import prepare_jax
from jaxsed.io.folder import check_target

if TYPE_CHECKING:
    from jaxsed.io.result import Result
    from jaxsed.io.scans import Scans

STYLE: dict[str, Any] = {
    "no_args_is_help": True,
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 110},
}

ScanPaths = Annotated[list[Path], typer.Argument(help="A folder, scan files or an archive.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="Folder to write.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


def target(folder: Path | None, name: str, overwrite: bool) -> Path:
    """The folder asked for or, if none was, one that replaces nothing unless told to."""
    if folder is None:
        folder, number = Path(name), 1
        while folder.exists() and not overwrite:
            number += 1
            folder = Path(f"{name}-{number}")
    check_target(folder, overwrite=overwrite)
    return folder


def input_target(inputs: list[Path], folder: Path | None, suffix: str, overwrite: bool) -> Path:
    """A `target` that is named after the input, and never holds it."""
    first = inputs[0].resolve()
    name = first.name if len(inputs) == 1 and first.exists() else first.parent.name
    folder = target(folder, f"{name.split('.')[0] or 'run'}-{suffix}", overwrite)
    if any(path.resolve().is_relative_to(folder.resolve()) for path in inputs):
        raise jaxsed.InputError(f"{folder} holds the input. Choose another folder with -o.")
    return folder


def finish(
    analysis: Callable[[Progress], "Result"],
    folder: Path,
    overwrite: bool,
    json: bool,
    *,
    uses_jax: bool = True,
) -> None:
    """Run an analysis, save and print its result, and exit with its status."""
    if uses_jax:
        prepare_jax()
    with output.progress() as progress:
        result = analysis(progress)
        progress("Writing the report")
        jaxsed.save(result, folder, overwrite=overwrite)
    output.show_result(result, folder, json)
    raise typer.Exit(0 if result.converged else 3)


def finish_simulation(
    simulate: Callable[[], "Scans"], folder: Path | None, overwrite: bool, json: bool
) -> None:
    folder = target(folder, "simulated-scans", overwrite)
    prepare_jax()
    scans = simulate()
    jaxsed.save(scans, folder, overwrite=overwrite)
    output.show_simulation(scans, folder, json)
