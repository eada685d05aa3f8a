"""Conformational ensembles: sample a pool, predict data for it, then select or reweight."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy
from jaxsed.ensemble.results import RankResult, ReweightingResult, SelectionResult
from jaxsed.io.observations import Observations

if TYPE_CHECKING:
    from jaxsed.ensemble.ranking import rank
    from jaxsed.ensemble.reweighting import reweight
    from jaxsed.ensemble.selection import select

__all__ = [
    "Observations",
    "RankResult",
    "ReweightingResult",
    "SelectionResult",
    "rank",
    "reweight",
    "select",
]

__getattr__ = lazy.attributes(
    __name__,
    rank="ensemble.ranking",
    reweight="ensemble.reweighting",
    select="ensemble.selection",
)
