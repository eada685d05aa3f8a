"""What the commands share: their common options, the output folder and the last steps."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed._core.devices import DEVICES, device_choice, prepare_jax, use_device
from jaxsed._core.progress import Progress
from jaxsed.batch.verb import Verb, save
from jaxsed.cli import output
from jaxsed.io.folder import check_target
from jaxsed.io.watching import watched

STYLE: dict[str, Any] = {
    "no_args_is_help": True,
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 110},
}

Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="DIR", help="Folder to write. Default: one in the current folder."
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Device = Annotated[
    str,
    typer.Option(
        "--device",
        metavar="|".join(DEVICES),
        help="Where to compute. Default: a GPU if there is one.",
        show_default=False,
    ),
]


def target(folder: Path | None, name: str, overwrite: bool) -> Path:
    """The folder asked for or, if none was, one that replaces nothing unless told to."""
    if folder is None:
        folder, number = Path(name), 1
        while folder.exists() and not overwrite:
            number += 1
            folder = Path(f"{name}-{number}")
    check_target(folder, overwrite=overwrite)
    return folder


def _default_name(verb: Verb, inputs: list[Path], settings: dict[str, Any]) -> str:
    suffix = verb.suffix.format(**settings) or verb.command.split()[1]
    if verb.named_after is None or not inputs:
        return suffix
    first = inputs[verb.named_after].resolve()
    among_others = verb.inputs[0].many and (len(inputs) > 1 or not first.exists())
    return f"{(first.parent if among_others else first).name.split('.')[0] or 'run'}-{suffix}"


def _spare(inputs: Iterable[Path], folder: Path) -> None:
    if any(path.resolve().is_relative_to(folder.resolve()) for path in inputs):
        raise jaxsed.InputError(f"{folder} holds the input. Choose another folder with -o.")


def start(device: str, uses_jax: bool = True) -> None:
    if device_choice(device) == "gpu" or uses_jax:
        prepare_jax()
        use_device(device)


def finish(analysis: Callable[[Progress], Any], folder: Path, overwrite: bool, json: bool) -> None:
    """Run an analysis, save and print what it made, and exit with its status."""
    from jaxsed.io.checkpoints import checkpoints, discard

    stages = folder.resolve().with_name(f"{folder.resolve().name}.checkpoints")
    with output.progress() as progress:
        with checkpoints(stages, progress=output.note):
            made = analysis(progress)
        if is_result := hasattr(made, "converged"):
            progress("Writing the report")
        save(made, folder, overwrite, progress)
    discard(stages)
    (output.show_result if is_result else output.show_written)(made, folder, json)
    raise typer.Exit(3 if is_result and not made.converged else 0)


def run(
    verb: Verb,
    inputs: list[Path],
    options: dict[str, Any],
    folder: Path | None,
    overwrite: bool,
    json: bool,
    device: str,
) -> None:
    """Whatever can be checked is checked first, so that a mistake costs no wait."""
    folder = target(folder, _default_name(verb, inputs, verb.checked(options)), overwrite)
    _spare([*inputs, *verb.paths(options, Path())], folder)
    data = verb.read(inputs, options)
    start(device, verb.uses_jax)

    def analysis(progress: Progress) -> Any:
        if not folder.exists():
            return verb.analyse(data, options, progress)
        # An input can refer to files in the folder that is about to be replaced.
        with watched() as seen:

            def check(line: str) -> None:
                _spare(seen.files, folder)
                progress(line)

            made = verb.analyse(data, options, check)
        _spare(seen.files, folder)
        return made

    finish(analysis, folder, overwrite, json)
