"""The driver: it hands out the jobs, publishes their results and keeps the summary."""

import dataclasses
import os
import queue
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jaxsed
from jaxsed._core.devices import device_choice
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.batch import crews, hardware, work
from jaxsed.batch.jobs import Job, Source, read_jobs
from jaxsed.batch.ledger import Ledger, some
from jaxsed.batch.names import SUPERSEDED
from jaxsed.batch.result import BatchResult
from jaxsed.batch.shelf import Shelf, check_shelf, locked
from jaxsed.settings.batch import BatchRun
from jaxsed.stored import result_files

#: A job is given up when this many workers have died with it.
_MOST_LOSSES = 3
_SUMMARY_EVERY_S = 20


class _Step(NamedTuple):
    job: Job
    start: Callable[..., Future]
    then: Callable[[Any], None]


class _Driver:
    """Each job is computed, then drawn, then published. All of that is decided in one thread."""

    def __init__(
        self,
        crew: crews.Crew,
        shelf: Shelf,
        ledger: Ledger,
        orders: work.Orders,
        settings: BatchRun,
        progress: Progress,
    ) -> None:
        self._crew, self._shelf, self._ledger, self._orders = crew, shelf, ledger, orders
        self._settings, self._progress = settings, progress
        self._finished: queue.SimpleQueue[tuple[_Step, Future]] = queue.SimpleQueue()
        self._suspects: deque[_Step] = deque()
        self._losses: Counter[str] = Counter()
        self._under_way = self._closed = self._total = 0

    def _begin(self, step: _Step) -> None:
        self._under_way += 1
        step.start().add_done_callback(lambda future: self._finished.put((step, future)))

    def _attempt(self, pool: Executor, job: Job) -> Future:
        earlier = [] if self._settings.rerun else self._shelf.earlier(job.name)
        return pool.submit(work.attempt, job, self._orders, earlier, self._shelf.staged(job.name))

    def _computed(self, job: Job, outcome: work.Outcome) -> None:
        if outcome.folder is None:
            self._close(job, "failed", {}, outcome.cause)
        elif not self._settings.no_reports and work.lacks_files(outcome.folder):
            start: Any = partial(self._crew.drawing.submit, work.draw, outcome.folder)
            self._begin(_Step(job, start, partial(self._drawn, job, outcome)))
        else:
            self._drawn(job, outcome, "")

    def _drawn(self, job: Job, outcome: work.Outcome, cause: str) -> None:
        is_new = outcome.folder != self._shelf.folder / job.name
        if not cause and is_new and outcome.folder:
            try:
                self._shelf.publish(outcome.folder, job.name)
            except InputError as error:
                cause = str(error)
        if cause:
            self._close(job, "failed", {}, f"{cause} The next run finishes it without refitting.")
        else:
            self._shelf.settle(job.name)
            failures = " ".join(outcome.record["failures"])
            status = "failed" if failures else "done" if is_new else "skipped"
            self._close(job, status, outcome.record, failures)

    def _close(self, job: Job, status: str, record: dict[str, Any], cause: str) -> None:
        if not record and (self._shelf.folder / job.name).exists():
            cause += " Its folder still holds the result of an earlier run."
        self._ledger.enter(job, status, record, cause)
        self._closed += 1
        self._progress(f"[{self._closed}/{self._total}] {job.name}: {status}. {cause}".strip(". "))

    def _collect(self, step: _Step, future: Future) -> None:
        self._under_way -= 1
        try:
            answer = future.result()
        except self._crew.lost as error:
            self._losses[step.job.name] += 1
            if self._losses[step.job.name] < _MOST_LOSSES:
                self._progress(f"A worker died; {step.job.name} will be tried again")
                self._suspects.append(step)
            else:
                cause = f"Its worker died {_MOST_LOSSES} times, last of {error}. If memory ran out,"
                self._close(step.job, "failed", {}, f"{cause} use less of the data.")
        except CancelledError:
            self._close(step.job, "failed", {}, "The scheduler dropped it. Run the batch again.")
        except Exception as error:
            self._close(step.job, "failed", {}, work.cause_of(error))
        else:
            step.then(answer)

    def write_summary(self) -> None:
        """Also takes away an earlier run's report, which no longer describes the folder."""
        summary = self._ledger.result([]).files()
        self._shelf.write_index({name: text.encode() for name, text in summary.items()})

    def run(self, jobs: list[Job]) -> None:
        self._total, due = len(jobs), time.monotonic() + _SUMMARY_EVERY_S
        for job in jobs:
            start = partial(self._attempt, self._crew.computing, job)
            self._begin(_Step(job, start, partial(self._computed, job)))
        while self._under_way or self._suspects:
            # Alone, a job that kills its worker can take no other with it.
            if not self._under_way:
                self._begin(self._suspects.popleft())
            with suppress(queue.Empty):  # without a timeout, Windows would not see Ctrl-C
                self._collect(*self._finished.get(timeout=1))
            if time.monotonic() > due:
                with suppress(InputError):
                    self.write_summary()
                due = time.monotonic() + _SUMMARY_EVERY_S + len(jobs) / 200


def default_folder(jobs: Source) -> Path:
    return Path(f"{Path(jobs).stem if isinstance(jobs, str | os.PathLike) else 'batch'}-results")


def _remarks(shelf: Shelf, jobs: list[Job]) -> list[str]:
    kept, others = shelf.set_aside, shelf.strangers(job.name for job in jobs)
    moved = f"What was replaced is kept in {SUPERSEDED}/ ({len(kept):,}: {some(kept)})."
    unlisted = f"Results of other jobs are in the folder, and not in the summary: {some(others)}."
    return [moved] * bool(kept) + [unlisted] * bool(others)


def run(
    jobs: Source,
    folder: str | os.PathLike | None = None,
    *,
    overwrite: bool = False,
    device: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> BatchResult:
    """Run the jobs of a TOML file, or a list of such tables, that ``folder`` does not yet hold.

    The options are those of `BatchRun`. A result that is out of date moves to superseded/, or is
    deleted with ``overwrite``. A mistake in the file raises `jaxsed.InputError` before any work.
    A job that fails is a row with its cause, and counts in ``failed``.
    """
    settings, device = BatchRun(**options), device_choice(device)
    output = Path(default_folder(jobs) if folder is None else folder).resolve()
    listed = read_jobs(jobs, output)
    check_shelf(output, (job.name for job in listed))
    in_process, gpus = settings.workers == 0, 0
    if settings.scheduler is None and (device == "gpu" or any(j.verb.uses_jax for j in listed)):
        gpus = (hardware.count_gpus if in_process else crews.count_gpus)(device)
    # A worker that was given a GPU must not fall back to the CPU.
    device = "gpu" if gpus else device
    orders = work.Orders(output, jaxsed.__version__, device, settings.together, not in_process)
    shown = {f.name: getattr(settings, f.name) for f in dataclasses.fields(settings)}
    shown["scheduler"] = settings.scheduler and "Dask"
    label = Path(jobs).name if isinstance(jobs, str | os.PathLike) else ""
    ledger = Ledger(listed, label, shown)
    with locked(output), crews.hired(settings, orders, gpus, len(listed), progress) as crew:
        shelf = Shelf(output, overwrite)
        driver = _Driver(crew, shelf, ledger, orders, settings, progress)
        driver.write_summary()
        progress(f"{len(listed):,} job{'s' * (len(listed) > 1)} on {crew.description}")
        try:
            driver.run(listed)
        finally:
            with suppress(InputError):
                driver.write_summary()
        shelf.sweep()
        result = ledger.result(_remarks(shelf, listed))
        files = result_files(result, report=not settings.no_reports)
        shelf.write_index(files | {name: text.encode() for name, text in result.files().items()})
    return result
