"""Routine assays of a protein sample, read from the instruments' own exports."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.assays.elution.analysis import sec
    from jaxsed.assays.melting.analysis import dsf
    from jaxsed.assays.results import DlsResult, DsfResult, SecResult
    from jaxsed.assays.sequences.analysis import sequence
    from jaxsed.assays.sequences.result import SequenceResult
    from jaxsed.assays.sizing.analysis import dls
    from jaxsed.io.exports.opening import read
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "DlsResult",
    "DsfResult",
    "SecResult",
    "SequenceResult",
    "dls",
    "dsf",
    "read",
    "sec",
    "sequence",
]
