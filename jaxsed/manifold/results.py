"""The results of the three embeddings."""

from dataclasses import dataclass, field
from typing import Any, BinaryIO, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.result import Result
from jaxsed.io.tables import Table, format_table

_BLOCK = 2**15


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EmbeddingResult(Result):
    report: ClassVar[str] = "manifold"

    coordinates: NDArray  # [point, coordinate], in the order of the input
    eigenvalues: NDArray  # descending
    n_features: int | None  # None if neighbours were given in place of points
    pca_shares: NDArray  # of the variance; empty if the points were not compressed

    @property
    def count(self) -> int:
        return len(self.coordinates)

    @property
    def method(self) -> str:
        return self.kind.split()[1]

    def _labels(self) -> Table:
        raise NotImplementedError

    def tables(self) -> dict[str, Table]:
        columns = {f"coordinate_{j}": own for j, own in enumerate(self.coordinates.T)}
        numbers = np.arange(len(self.eigenvalues))
        return {
            "coordinates": {"row": np.arange(self.count)} | self._labels() | columns,
            "eigenvalues": {"coordinate": numbers, "eigenvalue": self.eigenvalues},
        }

    def files(self) -> dict[str, Any]:
        tables = self.tables()

        def write(stream: BinaryIO) -> None:
            for at in range(0, self.count, _BLOCK):
                part = {name: own[at : at + _BLOCK] for name, own in tables["coordinates"].items()}
                stream.write(format_table(part, header=not at).encode())

        return {"coordinates.csv": write, "eigenvalues.csv": format_table(tables["eigenvalues"])}

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "method": self.method,
            "n_points": self.count,
            "eigenvalues": self.eigenvalues.tolist(),
            "pca_components": len(self.pca_shares) or None,
        }


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GraphResult(EmbeddingResult):
    """``eigenvalues`` are those of component 0, the largest."""

    component: NDArray  # of each point. Coordinates compare only within a component.
    component_eigenvalues: NDArray  # [component, coordinate]; NaN where it is too small
    n_distinct: int
    n_neighbors: int
    recall: float
    #: What places new points. It holds all the old ones, so it is not saved.
    extension: Any = field(default=None, metadata={"transient": True})

    @property
    def component_sizes(self) -> list[int]:
        return np.bincount(self.component).tolist()

    def _labels(self) -> Table:
        return {"component": self.component}

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"component_sizes": self.component_sizes}

    def locate(self, new_points: Any, points: Any = None) -> tuple[NDArray, NDArray]:
        """The coordinates of new points, and their components, which are their nearest points'.

        A result that was loaded needs the ``points`` that it came from, and embeds them again.
        """
        if self.extension is not None:
            return self.extension(new_points)
        if points is None or self.n_features is None:
            raise InputError(
                "This result does not hold its points. If it was made from points and not from "
                "neighbours, pass them too: extend(new_points, points)."
            )
        from jaxsed.manifold.embedding import extend_again

        return extend_again(self, points, new_points)

    def extend(self, new_points: Any, points: Any = None) -> NDArray:
        """The coordinates that `locate` gives."""
        return self.locate(new_points, points)[0]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DiffusionResult(GraphResult):
    """``eigenvalues`` are those of the walk, without the 1 of the constant mode."""

    kind: ClassVar[str] = "manifold diffusion"

    residual: float
    width: float  # as used; the median, if each point has its own
    ferguson_width: float
    ferguson_dimension: float
    ferguson_curve: NDArray  # [2, step]: widths, and the mean sum of a point's weights


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class IsomapResult(GraphResult):
    """``eigenvalues`` are the coordinates' sums of squares, as in classical scaling."""

    kind: ClassVar[str] = "manifold isomap"

    n_landmarks: int
    residual_variances: list[float]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GtmResult(EmbeddingResult):
    """``eigenvalues`` are the variances of the fitted manifold along its principal axes."""

    kind: ClassVar[str] = "manifold gtm"

    latent: str
    nodes: NDArray  # [node, axis]
    centers: NDArray  # [node, feature]: the mean snapshot of each node
    node: NDArray  # the likeliest, for each point
    noise: float | None  # the standard deviation of each value; None for counts
    log_likelihoods: NDArray  # per point, at each step, but for a constant
    preview: NDArray  # [point, 2]: some points on the first two principal axes
    preview_centers: NDArray

    def _labels(self) -> Table:
        return {"node": self.node}

    def extend(self, new_points: Any) -> NDArray:
        """The coordinates of new points."""
        from jaxsed.manifold.generative import extend

        return extend(self, new_points)
