"""Routine assays of a protein sample, read from the instruments' own exports."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.assays.elution.analysis import sec
    from jaxsed.assays.melting.analysis import dsf
    from jaxsed.assays.results import DlsResult, DsfResult, SecResult
    from jaxsed.assays.sizing.analysis import dls

__all__ = ["DlsResult", "DsfResult", "SecResult", "dls", "dsf", "sec"]

__getattr__ = lazy.attributes(
    __name__,
    DlsResult="assays.results",
    DsfResult="assays.results",
    SecResult="assays.results",
    dls="assays.sizing.analysis",
    dsf="assays.melting.analysis",
    sec="assays.elution.analysis",
)
