"""Where and how the jobs of a batch run. None of this changes what they compute."""

from dataclasses import dataclass
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.settings.fields import Settings, boolean, integer, option


def _scheduler(value: Any) -> Any:
    """An address or, from Python, a Dask client or cluster."""
    if hasattr(value, "get_executor") or hasattr(value, "scheduler_address"):
        return value
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{value!r} is not an address. Give one such as tcp://HOST:8786.")
    return value.strip()


@dataclass(frozen=True, kw_only=True)
class Drawing(Settings):
    """Options of `jaxsed.batch.report`."""

    workers: int | None = option(
        None,
        integer(0, 1024),
        "N",
        "Local worker processes; 0 works in this one. Default: one for each GPU, or as many as "
        "the cores and the memory allow.",
    )


@dataclass(frozen=True, kw_only=True)
class BatchRun(Drawing):
    """Options of `jaxsed.batch.run`."""

    scheduler: Any = option(
        None, _scheduler, "ADDRESS", "Run on this Dask scheduler, whose workers see the same files."
    )
    together: int | None = option(
        None,
        integer(1, 64),
        "N",
        "Velocity runs that a worker fits at once. Default: 8 on a GPU, 1 on a CPU.",
    )
    no_reports: bool = option(
        False, boolean, "", "Save each result.h5 alone; jaxsed report adds the rest later."
    )
    rerun: bool = option(False, boolean, "", "Run every job, even those that have not changed.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler is not None and self.workers is not None:
            raise InputError(
                "--workers starts local workers, and --scheduler uses Dask's. Give one of them."
            )
