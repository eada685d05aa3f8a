"""The width of the diffusion kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SAMPLE, _STEPS = 2000, 80


class Ferguson(NamedTuple):
    """The sum of exp(-D^2 / width^2) over a point and its neighbours, against the width."""

    widths: NDArray
    sums: NDArray  # averaged over the points
    width: float  # where the sum rises most steeply, on log scales
    dimension: float  # that slope, which reads low unless there are many neighbours


def ferguson(squared: NDArray) -> Ferguson:
    """From squared distances [point, k]. Ferguson et al. 2010, PNAS 107:13597."""
    sample = squared[np.random.default_rng(0).integers(len(squared), size=_SAMPLE)]
    sample = squared if len(squared) <= len(sample) else sample
    values = sample[np.isfinite(sample)].astype(float)
    scales = np.sqrt(np.quantile(values[values > 0], [0.02, 0.98]) if values.any() else [1, 1])
    widths = np.geomspace(scales[0] / 5, scales[1] * 6, _STEPS)
    counts, edges = np.histogram(np.log(np.clip(values, widths[0] ** 2 / 1e4, None)), 1000)
    ratios = np.exp((edges[1:] + edges[:-1]) / 2) / widths[:, None] ** 2
    terms = np.exp(-np.minimum(ratios, 700)) * counts / len(sample)
    sums = 1 + terms.sum(1)
    slopes = 2 * (terms * ratios).sum(1) / sums
    return Ferguson(widths, sums, float(widths[slopes.argmax()]), float(slopes.max()))


def local_widths(squared: NDArray) -> NDArray:
    """Each point's distance to its last neighbour, or a usual one if that is 0 or missing."""
    last = squared[:, -1].copy()
    short = np.isinf(last)
    last[short] = np.where(np.isinf(squared[short]), 0, squared[short]).max(1)
    if not last.all():
        last[last == 0] = np.median(last[last > 0]) if last.any() else 1
    return np.sqrt(last)
