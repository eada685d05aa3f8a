"""GTM of snapshots: from the options to a result."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.io.snapshots import Snapshots
from jaxsed.manifold import latent as latents
from jaxsed.manifold.compression import compress
from jaxsed.manifold.latent import Latent
from jaxsed.manifold.points import Frame, as_source, framed
from jaxsed.manifold.preparation import Prepared, common_fields, prepare
from jaxsed.manifold.results import GtmResult
from jaxsed.manifold.starts import Guesses
from jaxsed.manifold.topography import Fit, Mixture, Trainer, locate
from jaxsed.settings.manifold import Embedding

_SAMPLE, _ROTATION_SAMPLE, _PREVIEW = 8192, 24_576, 3000


def _counts(source: Snapshots, features: int) -> Prepared:
    points = framed(source, frame := Frame(np.zeros(features), 1.0))
    if points.min() < 0:
        raise InputError(
            f"Row {points.min(1).argmin()} of {source.name} has a negative value, so these are not "
            "counts. Use --likelihood gaussian."
        )
    return Prepared(points, frame, None)


def _latents(settings: Embedding, grid: Any, guesses: Guesses) -> list[Latent]:
    """A curve that seems closed may only pass close to itself, so it is tried as a line too."""
    if grid is not None:
        return [latents.supplied(grid)]
    if (count := settings.components or 2) > 3 and settings.latent is None:
        raise InputError("GTM maps to 1, 2 or 3 coordinates. Lower --components.")
    shapes = [settings.latent or ("line", "square", "cube")[count - 1]]
    if count == 1 and settings.latent is None and guesses.closed():
        shapes.append("circle")
    return [latents.standard(shape, settings.nodes, guesses.extents) for shape in shapes]


def _merit(latent: Latent, found: Fit, sample: NDArray) -> float:
    """A line fits a closed curve about as well as a circle, which wins unless it leaps a gap."""
    if latent.shape != "circle":
        return found.history[-1]
    centers, variance = np.asarray(found.mixture.centers), found.mixture.variance
    centers = np.exp(centers / 2) if variance is None else centers  # roots of counts
    used = centers[np.unique(locate(sample, found.mixture, latent.nodes)[1])]
    steps = np.linalg.norm(used - np.roll(used, 1, axis=0), axis=1)
    noise = 0.5 if variance is None else np.sqrt(variance)
    if steps.max() > max(4 * noise, 3 * np.quantile(steps, 0.9)):
        return found.history[-1] - 0.05
    # The free ends of a line follow the noise of every feature a little further.
    return found.history[-1] + 0.05 + 5 * sample.shape[1] / len(sample)


def _matching(name: str, values: Any, rows: int, columns: int | None = None) -> NDArray:
    table = as_source(values)[:].astype(float)
    if table.shape != (rows, columns or table.shape[1]):
        raise InputError(
            f"The {name} needs the shape ({rows}, {columns or 'any'}), not {table.shape}."
        )
    return table


def _views(sample: NDArray, centers: NDArray, node: NDArray, unit: float) -> dict[str, Any]:
    """The manifold's principal variances, and the points and centres on the points' first axes."""
    shown = sample[:: len(sample) // _PREVIEW + 1]
    axes = compress(shown, min(2, shown.shape[1]))
    shares = np.bincount(node, minlength=len(centers)) / len(node)
    spread = np.sqrt(shares)[:, None] * (centers - shares @ centers)
    gram = spread.T @ spread if len(spread) > spread.shape[1] else spread @ spread.T
    return {
        "eigenvalues": unit**2 * np.maximum(np.linalg.eigvalsh(gram)[::-1][:10], 0),
        "preview": unit * axes.scores,
        "preview_centers": unit * axes.project(centers),
    }


def fit(
    snapshots: Any,
    settings: Embedding,
    progress: Progress,
    grid: Any = None,
    basis: Any = None,
    start: Any = None,
) -> GtmResult:
    source, counts = as_source(snapshots, settings.dataset), settings.likelihood == "poisson"
    if counts and settings.pca:
        raise InputError("Principal components are not counts. Leave out --pca, or the likelihood.")
    prepared = _counts(source, source.shape[1]) if counts else prepare(source, settings, progress)
    points, (origin, unit) = prepared.points, prepared.frame
    if len(points) < 16 or not np.ptp(points, axis=0).any():
        raise InputError(f"GTM needs at least 16 snapshots that differ. {source.name} has fewer.")
    large = settings.latent == "rotations" or (grid is not None and len(grid) > _SAMPLE // 4)
    rows = np.random.default_rng(settings.seed).permutation(len(points))
    rows = np.sort(rows[: _ROTATION_SAMPLE if large else _SAMPLE])
    sample = points[rows]
    progress("Finding a first map")
    # The square root evens out the noise of counts.
    guesses = Guesses(
        framed(roots := as_source(np.sqrt(sample)), Frame.around(roots)) if counts else sample,
        settings.seed,
    )

    def trained(latent: Latent) -> tuple[Latent, Trainer, Fit]:
        own = latents.radial_basis(latent, settings.bases, len(points)) if basis is None else basis
        trainer = Trainer(sample, _matching("basis", own, len(latent.nodes)), counts)
        starts = guesses.on(latent)
        if start is not None:
            places = _matching("start", start, len(points), latent.nodes.shape[1])
            starts = [(np.arange(len(rows)), places[rows])]
        return latent, trainer, trainer.train(starts, latent.nodes, progress)

    trials = map(trained, _latents(settings, grid, guesses))
    latent, trainer, found = max(trials, key=lambda own: _merit(own[0], own[2], sample))
    if len(sample) < len(points):
        found = Trainer(points, np.asarray(trainer.basis), counts).finish(found, progress)

    nodes = latent.nodes
    means, node = locate(points, found.mixture, nodes)
    inner = np.asarray(jnp.exp(found.mixture.centers) if counts else found.mixture.centers)
    centers, pca = origin + unit * inner, prepared.compression
    failures = [] if found.converged else ["The likelihood was still rising. Try fewer --bases."]
    return GtmResult(
        **common_fields(source, pca, settings, failures, []),
        **_views(sample, inner, node, unit),
        coordinates=latents.coordinates(latent.shape, means),
        latent=latent.shape,
        nodes=nodes,
        centers=pca.mean + centers @ pca.basis.T if pca else centers,
        node=node,
        noise=None if counts else unit * float(np.sqrt(np.asarray(found.mixture.variance))),
        log_likelihoods=np.array(found.history),
    )


def extend(result: GtmResult, new_points: Any) -> NDArray:
    source, centers = as_source(new_points), result.centers
    if result.noise is None:
        points = _counts(source, centers.shape[1]).points
        mixture = Mixture(jnp.log(np.maximum(centers, 1e-300)), None)
    else:
        points = framed(source, Frame(middle := centers[result.node[:1000]].mean(0), result.noise))
        mixture = Mixture(jnp.asarray((centers - middle) / result.noise), jnp.ones(()))
    return latents.coordinates(result.latent, locate(points, mixture, result.nodes)[0])
