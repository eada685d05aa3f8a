"""Settings of neighbour search and of embeddings."""

from dataclasses import dataclass
from typing import Any

from jaxsed.settings.fields import Settings, choice, integer, number, option, text

LATENT_SHAPES = ("line", "circle", "square", "cube", "torus", "sphere", "rotations")


def _width(value: Any) -> str | float:
    name = str(value).strip().lower()
    advice = "Give local, ferguson, or a length in the units of the points."
    try:
        return name if name in ("local", "ferguson") else number(1e-150, 1e150, "", advice)(value)
    except ValueError:
        raise ValueError(f"{value!r} is not a width. {advice}") from None


@dataclass(frozen=True, kw_only=True)
class Search(Settings):
    """Options of `jaxsed.manifold.nearest_neighbors`."""

    neighbors: int | None = option(
        None,
        integer(1, 2000),
        "K",
        "Neighbours of each point. Default: 30, or 12 for Isomap, and at most a quarter of the "
        "points.",
    )
    recall: float = option(
        0.95, number(0.5, 1), "SHARE", "Find at least this share of true neighbours; 1 is exact."
    )
    seed: int = option(0, integer(0, 2**32 - 1), "N", "Of the random numbers.")


@dataclass(frozen=True, kw_only=True)
class Embedding(Search):
    """Options of `jaxsed.manifold.embed`."""

    method: str = option(
        "diffusion", choice("diffusion", "isomap", "gtm"), "diffusion|isomap|gtm", "The embedding."
    )
    components: int | None = option(
        None, integer(1, 500), "N", "Coordinates. Default: 10, or 3 for Isomap and 2 for GTM."
    )
    dataset: str | None = option(None, text, "NAME", "Which array of an HDF5 file.")
    pca: int | None = option(
        None,
        integer(1, 4096),
        "N",
        "First compress to this many principal components. Default: only if the points exceed "
        "--memory.",
    )
    memory: float = option(
        2.0, number(0.001, 1e4, "GB"), "GB", "For the points, beyond which they are compressed."
    )
    alpha: float = option(
        1.0, number(0, 1), "POWER", "Diffusion: the power of the density that is divided out."
    )
    width: str | float = option(
        "local",
        _width,
        "local|ferguson|SIGMA",
        "Diffusion: the kernel's width. Each point's own, Ferguson's, or a fixed length.",
    )
    width_factor: float | None = option(
        None,
        number(0.01, 100),
        "FACTOR",
        "Diffusion: multiplies the width. Default: 1, or 3 for Ferguson's.",
    )
    landmarks: int | None = option(
        None,
        integer(2, 10_000),
        "N",
        "Isomap: points from which paths are measured. Default: all up to 1,000 points, falling "
        "to 100 at 10,000.",
    )
    latent: str | None = option(
        None,
        choice(*LATENT_SHAPES),
        "SHAPE",
        f"GTM: {', '.join(LATENT_SHAPES)}. Default: by --components, and whether a curve closes.",
    )
    nodes: int | None = option(
        None, integer(8, 100_000), "N", "GTM: points of the latent grid. Default: by its shape."
    )
    bases: int | None = option(
        None,
        integer(3, 2000),
        "N",
        "GTM: basis functions; more allow tighter bends. Default: by the latent shape.",
    )
    likelihood: str = option(
        "gaussian", choice("gaussian", "poisson"), "gaussian|poisson", "GTM: Poisson is for counts."
    )
