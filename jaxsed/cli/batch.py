"""The commands for many jobs, and for the hardware that runs them."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsed
from jaxsed._core.devices import prepare_jax
from jaxsed.cli import output
from jaxsed.cli.options import given, with_options
from jaxsed.cli.running import Device, Json, Output
from jaxsed.settings.batch import BatchRun, Drawing

_OVERWRITE = "Delete results that are out of date, instead of keeping them in superseded/."


@with_options(BatchRun)
def batch(
    jobs: Annotated[Path, typer.Argument(metavar="JOBS.toml", help="A list of [[job]] tables.")],
    folder: Output = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help=_OVERWRITE)] = False,
    json: Json = False,
    device: Device = "auto",
    **options: Any,
) -> None:
    """Run many jobs, and summarise them. Run it again to resume."""
    from jaxsed.batch.running import default_folder

    folder, settings = folder or default_folder(jobs), given(options)
    if BatchRun(**settings).workers == 0:
        prepare_jax()
    # A batch system's time limit ends it as Ctrl-C does, with the summary written.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = jaxsed.batch.run(
            jobs, folder, overwrite=overwrite, device=device, progress=output.note, **settings
        )
    except KeyboardInterrupt:
        output.note("Stopped. Finished results are kept, and the same command does the rest.")
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, usual)
    output.note(f"Summary: {folder / 'summary.csv'}")
    output.show_result(result, folder, json)
    raise typer.Exit(3 if result.failed else 0)


@with_options(Drawing)
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result, or a batch.")],
    json: Json = False,
    **options: Any,
) -> None:
    """Add the reports and tables that saved results lack."""
    with output.progress() as progress:
        counts = jaxsed.batch.report(folder, progress=progress, **given(options))
    lines = {
        "Drawn": counts["done"],
        "Already there": counts["skipped"],
        "Failed": counts["failed"],
    }
    output.show_facts(counts, lines, json)
    raise typer.Exit(3 if counts["failed"] else 0)


def doctor(json: Json = False, device: Device = "auto") -> None:
    """Say what hardware and software are in use, and check that they compute."""
    prepare_jax()
    found = jaxsed.doctor(device)
    memory = f", {found['memory_gb']:g} GB" if found["memory_gb"] else ""
    lines = {"Computing on": found["device"]}
    for each in found["devices"] if found["backend"] != "cpu" else ():
        lines[f"GPU {each['id']}"] = f"{each['kind']}, {each['memory_gb']} GB for JAX"
    lines |= {
        "Processor": f"{found['processor']}, {found['cores']} cores{memory}",
        "System": found["system"],
        "Software": ", ".join(map(" ".join, found["versions"].items())),
        "Extras": ", ".join(name for name, there in found["extras"].items() if there) or "none",
        "Cache": found["compilation_cache"] or "none, so every command compiles anew",
        "64-bit check": "passed" if found["ok"] else "FAILED",
    }
    output.show_facts(found, lines, json)
    raise typer.Exit(0 if found["ok"] else 3)
