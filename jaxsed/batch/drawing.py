"""Reports drawn later, from saved results alone."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.batch import crews, hardware, work
from jaxsed.batch.processes import WorkerLostError
from jaxsed.batch.shelf import is_batch, locked
from jaxsed.io import store
from jaxsed.settings.batch import Drawing


def _results(folder: Path) -> list[Path]:
    if is_batch(folder):
        return [*sorted(entry for entry in folder.iterdir() if entry.is_dir()), folder]
    if not (folder / store.FILE_NAME).is_file():
        raise InputError(
            f"{folder} holds no {store.FILE_NAME}. Give the folder of a result or of a batch."
        )
    return [folder]


def report(
    folder: str | os.PathLike, *, progress: Progress = silent, **options: Any
) -> dict[str, Any]:
    """Add the reports and tables that are missing from a result, or from all those of a batch.

    No file is replaced, and no input is read. The options are those of `Drawing`. Returns the
    counts ``done``, ``failed`` and ``skipped``, and the causes of failure in ``warnings``.
    """
    top, workers = Path(folder).resolve(), Drawing(**options).workers
    top = top.parent if top.name == store.FILE_NAME and top.is_file() else top
    results = [each for each in _results(top) if (each / store.FILE_NAME).is_file()]
    with locked(top) if is_batch(top) else nullcontext():
        todo, warnings = [each for each in results if work.lacks_files(each)], []
        pool = crews.drawers(hardware.cores() * (len(todo) > 2) if workers is None else workers)
        try:
            futures = [pool.submit(work.draw, each) for each in todo]
            for number, (each, future) in enumerate(zip(todo, futures, strict=True), 1):
                try:
                    cause = future.result()
                except WorkerLostError as error:
                    cause = f"Its worker died of {error}. Run this again."
                warnings += [f"{each.name}: {cause}"] * bool(cause)
                progress(f"[{number}/{len(todo)}] {each.name}")
        finally:
            pool.shutdown(cancel_futures=True)
    if warnings and results == [top]:
        raise InputError(warnings[0])
    counts = {"done": len(todo) - len(warnings), "failed": len(warnings)}
    return counts | {"skipped": len(results) - len(todo), "warnings": warnings}
