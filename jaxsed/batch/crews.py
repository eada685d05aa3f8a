"""Who does the work: threads of this process, local processes, or the workers of Dask."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from weakref import WeakSet

from jaxsed._core import devices
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.batch import hardware, work
from jaxsed.batch.processes import WorkerLostError, Workers
from jaxsed.settings.batch import BatchRun

_GB_PER_WORKER, _MOST_DRAWERS, _CONNECT_S = 4, 16, 10
#: XLA reads the first two.
_THREADS = ("PJRT_NPROC", "NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_AS_NEEDED = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


class Crew(NamedTuple):
    computing: Executor
    drawing: Executor
    description: str
    #: what a call raises when its worker has died
    lost: tuple[type[BaseException], ...] = (WorkerLostError,)


class _OnDask(Executor):
    """Dask's own executor takes no priority, and a report should not wait behind every fit."""

    def __init__(self, client: Any, priority: int) -> None:
        self._client, self._priority, self._futures = client, priority, WeakSet()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        future = self._client.submit(fn, *args, pure=False, priority=self._priority)
        self._futures.add(future)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        unfinished = [future for future in self._futures if not future.done()]
        if unfinished and self._client.status == "running":
            self._client.cancel(unfinished)


def _threads(count: int) -> dict[str, str]:
    return {name: str(max(count, 1)) for name in _THREADS if name not in os.environ}


def count_gpus(device: str) -> int:
    """Asked in another process, so that the driver holds no GPU's memory."""
    if device == "cpu" or (device == "auto" and not devices.has_gpu_plugin()):
        return 0
    with Workers([_AS_NEEDED]) as probe:
        try:
            return probe.submit(hardware.count_gpus, device).result()
        except WorkerLostError as error:
            raise InputError(
                f"JAX crashed while looking for a GPU ({error}). Run jaxsed doctor, or give "
                "--device cpu."
            ) from None


def environments(workers: int | None, gpus: int, jobs: int) -> list[dict[str, str]]:
    """One for each local worker: its share of the cores, and its GPU."""
    room = int((hardware.memory_gb() or 16) // _GB_PER_WORKER)
    count = max(min(workers or gpus or min(hardware.cores(), room), jobs), 1)
    common = _threads(hardware.cores() // count)
    if not gpus:
        return [common | {"JAX_PLATFORMS": "cpu"}] * count
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    cards = visible[:gpus] if all(visible) else [str(number) for number in range(gpus)]
    # Fewer workers than GPUs share them out, and each shards its large problems over its own.
    shares = [",".join(cards[number % gpus :: count]) for number in range(count)]
    common |= _AS_NEEDED if count > gpus else {}
    return [common | {"CUDA_VISIBLE_DEVICES": share} for share in shares]


def drawers(count: int) -> Executor:
    if not count:
        return ThreadPoolExecutor(1)
    return Workers([_threads(1) | {"JAX_PLATFORMS": "cpu"}] * min(count, _MOST_DRAWERS))


def _local(settings: BatchRun, gpus: int, jobs: int) -> Crew:
    together = settings.together or (work.TOGETHER_ON_GPU if gpus else 1)
    if settings.workers == 0:
        return Crew(ThreadPoolExecutor(together + 1), drawers(0), "this process")
    places = environments(settings.workers, gpus, jobs)
    # A job read ahead is bound to its worker, which is a loss only if jobs are few and long.
    lanes = together + (together > 1 or jobs > 4 * len(places))
    spare = hardware.cores() - len(places) if gpus else len(places)
    words = f"{len(places)} {'GPU' if gpus else 'CPU'} worker" + "s" * (len(places) > 1)
    return Crew(Workers(places, lanes), drawers(max(spare, 1)), words)


def _dask(scheduler: Any, orders: work.Orders, stack: ExitStack, progress: Progress) -> Crew:
    """The client only connects. Nothing here starts a scheduler, a worker or a dashboard."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install distributed"
        ) from None

    client: Any = scheduler
    if not hasattr(scheduler, "get_executor"):
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}: {error}. Start one with dask "
                "scheduler, and give the address that it prints."
            ) from None
        stack.callback(client.close)
    try:
        count = len(client.run(work.check_worker, orders))
    except ImportError as error:
        raise InputError(f"A Dask worker lacks jaxsed ({error}). Install it there.") from None
    if not count:
        progress("The scheduler has no workers yet; the jobs wait for them")
    return Crew(
        _OnDask(client, 0),
        _OnDask(client, 1),
        f"Dask, with {count} worker" + "s" * (count != 1),
        (distributed.KilledWorker,),
    )


@contextmanager
def hired(
    settings: BatchRun, orders: work.Orders, gpus: int, jobs: int, progress: Progress
) -> Iterator[Crew]:
    with ExitStack() as stack:
        if settings.scheduler is None:
            crew = _local(settings, gpus, jobs)
        else:
            crew = _dask(settings.scheduler, orders, stack, progress)
        for pool in (crew.drawing, crew.computing):
            stack.callback(pool.shutdown, cancel_futures=True)
        yield crew
