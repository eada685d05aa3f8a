"""One job, as any worker runs it: in this process, in a local one or on Dask.

A worker has a few jobs in threads. They take turns on the device, so that one reads or saves
while another computes. A worker writes only to the staging area, and the driver publishes.
"""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jaxsed
from jaxsed._core import devices
from jaxsed._core.errors import InputError
from jaxsed._core.progress import silent
from jaxsed.batch import rows
from jaxsed.batch.contents import Contents
from jaxsed.batch.jobs import Job
from jaxsed.batch.shelf import CHECKPOINTS
from jaxsed.batch.verb import described, save
from jaxsed.io.checkpoints import checkpoints, discard
from jaxsed.io.folder import add_files, foreign, read_manifest
from jaxsed.io.watching import watched

TOGETHER_ON_GPU = 8


@dataclass(frozen=True)
class Orders:
    """What is the same for every job of a batch."""

    output: Path
    version: str
    device: str
    together: int | None
    #: whether the process is ours to tune, and not the caller's
    dedicated: bool


class Outcome(NamedTuple):
    #: where the result is, or None with the ``cause``
    folder: Path | None
    record: dict[str, Any]
    cause: str = ""


class _Turns:
    """The device goes to one job at a time, or to a team of those that can share it."""

    def __init__(self) -> None:
        self._changed, self._holders, self._loners = threading.Condition(), 0, 0
        self._size, self.team, self._blas = 1, None, None

    def _free_for(self, size: int) -> bool:
        return not self._holders or (self._holders < size == self._size and not self._loners)

    @contextmanager
    def take(self, size: int) -> Iterator[None]:
        with self._changed:
            self._loners += size == 1
            self._changed.wait_for(lambda: self._free_for(size))
            self._loners -= size == 1
            if not self._holders and size > 1:
                self._gather(size)
            self._holders, self._size = self._holders + 1, size
        try:
            if size > 1 and self.team:
                with self.team.joined():
                    yield
            else:
                yield
        finally:
            with self._changed:
                self._holders -= 1
                if not self._holders and self._blas:
                    self._blas.restore_original_limits()
                    self._blas = None
                self._changed.notify_all()

    def _gather(self, size: int) -> None:
        """Members each limit BLAS and restore it, in any order, so the team restores it last."""
        import scipy.linalg  # noqa: F401  (it must be loaded to be limited)
        from threadpoolctl import threadpool_limits

        from jaxsed._core.together import Team

        self.team, self._blas = Team(size), threadpool_limits(1, user_api="blas")


_TURNS, _STARTING, _DRAWING = _Turns(), threading.Lock(), threading.Lock()


def check_worker(orders: Orders) -> None:
    """Refuse a worker whose results would not be the driver's."""
    if orders.version != jaxsed.__version__:
        raise InputError(
            f"A worker has jaxsed {jaxsed.__version__}, and the driver {orders.version}. Install "
            "the same on both."
        )
    if not orders.output.is_dir():
        raise InputError(
            f"A worker cannot see {orders.output}. Keep the inputs and the results on a file "
            "system that every node mounts at the same path."
        )
    if orders.device == "gpu":
        _start(orders)


def _start(orders: Orders) -> int:
    """Bring up JAX. Returns how many jobs may share the device."""
    with _STARTING:
        if orders.dedicated:
            devices.prepare_jax()
        devices.use_device(orders.device)
        from jaxsed._core.blocking import on_cpu

    return orders.together or (1 if on_cpu() else TOGETHER_ON_GPU)


def _is_result(folder: Path) -> bool:
    """False for simulated scans or images, which have no report."""
    return "result.h5" in read_manifest(folder).get("files", ())


def _standing(folder: Path, contents: Contents) -> dict[str, Any] | None:
    """The record of a result that is undamaged, and was made from the same inputs and settings."""
    try:
        manifest = read_manifest(folder)
        essential = {"result.h5"} if _is_result(folder) else set(manifest["files"])
        record = manifest["job"]
        return record if contents.match(record) and not foreign(folder, essential) else None
    except (OSError, KeyError, TypeError, ValueError, AttributeError):
        return None


def _compute(job: Job, orders: Orders, contents: Contents, staged: Path) -> dict[str, Any]:
    verb = job.verb
    options, size = verb.rebased(job.options, job.base), _start(orders) if verb.uses_jax else 1
    stages = staged.with_name(job.name + CHECKPOINTS)
    with watched() as seen, checkpoints(stages):
        data = verb.read(list(job.inputs), options)
        with _TURNS.take(size if verb.together else 1):
            start = time.perf_counter()
            made = verb.analyse(data, options, silent)
            seconds = time.perf_counter() - start
    save(made, staged, True, silent, report=False)
    summary = described(made, staged)
    record = contents.record(seen) | {
        "seconds": round(seconds, 3),
        "device": summary["device"],
        "has_report": "failures" in summary,
        "failures": summary.get("failures", []),
        "warnings": summary["warnings"],
        "values": rows.values_of(summary),
        "curve": rows.curve_of(job.command, made),
    }
    add_files(staged, {}, job=record)
    discard(stages)
    return record


def cause_of(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Use fewer --workers, or less of the data."
    last = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in last)
    return f"Unexpected {type(error).__name__}{where}: {error}"


def attempt(job: Job, orders: Orders, earlier: list[Path], staged: Path) -> Outcome:
    """Find the job's result among ``earlier`` folders, or else compute it into ``staged``.

    Dask repeats the very same call if a worker dies before its answer has been fetched.
    """
    try:
        check_worker(orders)
        contents = Contents(job, orders.output)
        for folder in (staged, *earlier):
            if record := _standing(folder, contents):
                return Outcome(folder, record)
        return Outcome(staged, _compute(job, orders, contents, staged))
    except Exception as error:
        return Outcome(None, {}, cause_of(error))


def lacks_files(folder: Path) -> bool:
    """Whether `draw` has anything to add."""
    names = {"report.html", *read_manifest(folder).get("files", ())}
    return (folder / "result.h5").is_file() and not all((folder / n).exists() for n in names)


def draw(folder: Path) -> str:
    """Add a saved result's report and tables. Returns why that failed, if it did."""
    from jaxsed.stored import complete

    try:
        with _DRAWING:  # matplotlib's settings are global
            complete(folder)
    except Exception as error:
        return cause_of(error)
    return ""
