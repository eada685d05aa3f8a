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

__getattr__ = lazy.attributes(
    __name__,
    DlsResult="assays.results",
    DsfResult="assays.results",
    SecResult="assays.results",
    SequenceResult="assays.sequences.result",
    dls="assays.sizing.analysis",
    dsf="assays.melting.analysis",
    read="io.exports.opening",
    sec="assays.elution.analysis",
    sequence="assays.sequences.analysis",
)
