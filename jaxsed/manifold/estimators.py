"""The embeddings as scikit-learn transformers."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxsed.manifold import embedding


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """``fit`` sets ``embedding_``, ``eigenvalues_`` and the whole ``result_``."""

    _function: ClassVar[Callable[..., Any]]

    def fit(self, X: Any, y: Any = None) -> Self:
        points = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=3)  # pyright: ignore[reportArgumentType]
        options = self.get_params()
        seed = options.pop("random_state")
        seed = seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed
        self.result_ = type(self)._function(points, seed=seed, **options)
        self.embedding_, self.eigenvalues_ = self.result_.coordinates, self.result_.eigenvalues
        self._n_features_out = self.embedding_.shape[1]
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> NDArray:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> NDArray:
        check_is_fitted(self)
        return self.result_.extend(validate_data(self, X, reset=False))


class DiffusionMap(_Estimator):
    """`jaxsed.manifold.diffusion_map`. ``result_.component`` tells the parts of a broken graph."""

    _function = embedding.diffusion_map

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        width: str | float | None = None,
        width_factor: float | None = None,
        recall: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.n_neighbors, self.recall = n_components, n_neighbors, recall
        self.alpha, self.width, self.width_factor = alpha, width, width_factor
        self.random_state = random_state


class Isomap(_Estimator):
    """`jaxsed.manifold.isomap`."""

    _function = embedding.isomap

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int | None = None,
        landmarks: int | None = None,
        recall: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.n_neighbors, self.recall = n_components, n_neighbors, recall
        self.landmarks, self.random_state = landmarks, random_state


class GTM(_Estimator):
    """`jaxsed.manifold.gtm`."""

    _function = embedding.gtm

    def __init__(
        self,
        n_components: int = 2,
        *,
        latent: str | None = None,
        grid: Any = None,
        nodes: int | None = None,
        bases: int | None = None,
        likelihood: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.latent, self.grid = n_components, latent, grid
        self.nodes, self.bases, self.likelihood = nodes, bases, likelihood
        self.random_state = random_state
