"""Conformational ensembles: sample a pool, predict data for it, then select or reweight."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy
from jaxsed.ensemble.results import RankResult, ReweightingResult, SelectionResult
from jaxsed.io.observations import Observations

if TYPE_CHECKING:
    from jaxsed.ensemble.prediction import predict
    from jaxsed.ensemble.ranking import rank
    from jaxsed.ensemble.reweighting import reweight
    from jaxsed.ensemble.sampling.driver import sample
    from jaxsed.ensemble.selection import select
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "Observations",
    "RankResult",
    "ReweightingResult",
    "SelectionResult",
    "predict",
    "rank",
    "reweight",
    "sample",
    "select",
]
