"""Which protein samples deserve crystallization trials, from their assays and sequences."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.crystal.measures import confusion_measures
    from jaxsed.crystal.prediction import predict
    from jaxsed.crystal.results import OutlookResult, TrainingResult
    from jaxsed.crystal.training import train
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["OutlookResult", "TrainingResult", "confusion_measures", "predict", "train"]
