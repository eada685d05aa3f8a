"""An embedding in words."""

import numpy as np

from jaxsed.manifold.results import (
    DiffusionResult,
    EmbeddingResult,
    GraphResult,
    GtmResult,
    IsomapResult,
)
from jaxsed.report.layout import Words

_ROWS = 12
_COORDINATES = {
    "circle": "The coordinate is an angle in radians.",
    "torus": "The coordinates are two angles in radians.",
    "sphere": "The coordinates are a unit vector.",
    "rotations": "The coordinates are the entries of a rotation matrix, row by row.",
}


def _table(**columns: list[str]) -> list[list[str]]:
    rows = list(zip(*columns.values(), strict=False))[:_ROWS]
    return [[name.replace("_", " ") for name in columns], *map(list, rows)]


def _cells(values: np.ndarray | list, style: str) -> list[str]:
    return [format(value, style) for value in values]


def _graph_facts(result: GraphResult) -> dict[str, str]:
    sizes, repeated = result.component_sizes, result.count - result.n_distinct
    listed = ", ".join(f"{size:,}" for size in sizes[:6]) + ", ..." * (len(sizes) > 6)
    facts = {"Repeated": f"{repeated:,} points, placed with their first copy"} if repeated else {}
    return facts | {
        "Neighbours": f"{result.n_neighbors}, "
        + ("all exact" if result.recall == 1 else f"with recall {result.recall:.3f}"),
        "Graph": "connected"
        if len(sizes) == 1
        else f"{len(sizes):,} components, of {listed} points",
    }


def _diffusion(result: DiffusionResult) -> Words:
    rates, chosen = np.maximum(1 - result.eigenvalues, 1e-16), result.settings["embed"]["width"]
    table = _table(
        Coordinate=_cells(np.arange(len(rates)), "d"),
        Eigenvalue=_cells(result.eigenvalues, ".7f"),
        Decay=_cells(rates, ".3e"),
        Over_the_first=_cells(rates / rates[0], ".4g"),
    )
    notes = [
        "Decay is 1 minus the eigenvalue. Its ratios are 1, 4, 9 on a line; 1, 1, 4, 4 on a "
        "circle; 1, 1, 1, 3 on a sphere; and nine times 1, then 3, on the rotations."
    ]
    if (jumps := np.flatnonzero(rates[1:] > 30 * rates[:-1])).size:
        notes.append(
            f"The first {jumps[-1] + 1} of the modes are far slower than the rest. They tell apart "
            "groups that few edges join, and the later ones run within those groups."
        )
    how = {"local": "the median of each point's own", "ferguson": "from Ferguson's"}
    facts = {
        "Width": f"{result.width:.4g}, {how.get(chosen, 'fixed')}",
        "Residual": f"{result.residual:.1e} at most",
    }
    return Words("Diffusion map", {"Spectrum": table}, notes, _graph_facts(result) | facts)


def _isomap(result: IsomapResult) -> Words:
    table = _table(
        Coordinate=_cells(np.arange(len(result.eigenvalues)), "d"),
        Eigenvalue=_cells(result.eigenvalues, ".5g"),
        Residual_variance=_cells(result.residual_variances, ".4f"),
    )
    note = (
        "Residual variance is the share of the paths' lengths that the coordinates so far leave "
        "unexplained. It stops falling at the dimension of a manifold that can be laid flat."
    )
    facts = _graph_facts(result) | {"Landmarks": f"{result.n_landmarks:,}"}
    return Words("Isomap", {"Spectrum": table}, [note], facts)


def _gtm(result: GtmResult) -> Words:
    note = _COORDINATES.get(result.latent, "The coordinates are posterior means on the grid.")
    used = len(np.unique(result.node))
    facts = {
        "Latent grid": f"{result.latent}, {len(result.nodes):,} nodes, {used:,} of them in use",
        "Noise": "Poisson" if result.noise is None else f"{result.noise:.4g} in each value",
        "Log-likelihood": f"{result.log_likelihoods[-1]:.3f} per point, up to a constant",
    }
    return Words("Generative topographic map", {}, [note], facts)


def describe(result: EmbeddingResult) -> Words:
    words = {"diffusion": _diffusion, "isomap": _isomap, "gtm": _gtm}[result.method](result)
    each = f" of {result.n_features:,} values" if result.n_features else ""
    facts, shares = {"Points": f"{result.count:,}{each}"}, result.pca_shares
    if len(shares):
        facts["Compressed"] = (
            f"to {len(shares)} components, with {shares.sum():.1%} of the variance"
        )
    return words._replace(facts=facts | words.facts)
