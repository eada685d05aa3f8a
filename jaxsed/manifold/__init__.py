"""Manifolds of snapshots: diffusion maps, Isomap and GTM, on any array."""

from typing import TYPE_CHECKING

from jaxsed._core import lazy

if TYPE_CHECKING:
    from jaxsed.io.snapshots import open_snapshots
    from jaxsed.manifold.compression import Compression, compress
    from jaxsed.manifold.embedding import diffusion_kernel, diffusion_map, embed, gtm, isomap
    from jaxsed.manifold.estimators import GTM, DiffusionMap, Isomap
    from jaxsed.manifold.neighbors import Neighbors, nearest_neighbors
    from jaxsed.manifold.results import DiffusionResult, GtmResult, IsomapResult
    from jaxsed.manifold.spectrum import sparse_rows, walk_modes
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "GTM",
    "Compression",
    "DiffusionMap",
    "DiffusionResult",
    "GtmResult",
    "Isomap",
    "IsomapResult",
    "Neighbors",
    "compress",
    "diffusion_kernel",
    "diffusion_map",
    "embed",
    "gtm",
    "isomap",
    "nearest_neighbors",
    "open_snapshots",
    "sparse_rows",
    "walk_modes",
]
