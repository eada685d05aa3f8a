"""Many jobs on many devices and machines."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.batch.drawing import report
    from jaxsed.batch.result import BatchResult
    from jaxsed.batch.running import run

__all__ = ["BatchResult", "report", "run"]

__getattr__ = lazy.attributes(
    __name__, BatchResult="batch.result", report="batch.drawing", run="batch.running"
)


def __dir__() -> list[str]:
    return __all__
