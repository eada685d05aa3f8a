"""Many jobs on many devices and machines."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.batch.drawing import report
    from jaxsed.batch.result import BatchResult
    from jaxsed.batch.running import run
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["BatchResult", "report", "run"]
