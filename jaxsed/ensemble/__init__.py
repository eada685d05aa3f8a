"""Conformational ensembles: sample a pool, predict data for it, then select or reweight."""

from jaxsed._core import lazy

__all__: list[str] = []

__getattr__ = lazy.attributes(
    __name__,
)
