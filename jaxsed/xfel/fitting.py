"""What sorting and orienting share: the frames to learn from, the first fit, and its checks."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress
from jaxsed.xfel.cells import Cells, spiky
from jaxsed.xfel.mixture import Mixture, Placed
from jaxsed.xfel.screening import robust_spread
from jaxsed.xfel.survey import Survey, evenly

FEWEST_FRAMES = 100
#: A fit must explain this share of the variance of patterns about their radial profile.
LEAST_EXPLAINED = 0.5
_MOST_FRAMES, _SWEPT_FRAMES = 8192, 15_000


def training_frames(
    survey: Survey, indices: NDArray, cells: Cells, photons: float
) -> tuple[NDArray, NDArray]:
    """Enough frames to hold about so many photons, and at least one for each 4,000 of them."""
    wanted = np.clip(photons / cells.baseline.sum(), photons / 4000, _MOST_FRAMES)
    chosen = evenly(indices, int(wanted))
    counts = survey.counts(chosen, cells)
    usable = ~spiky(counts, cells)
    return chosen[usable], counts[usable]


def fit_one(
    counts: NDArray, cells: Cells, random: np.random.Generator, patience: int = 1
) -> Mixture:
    """One volume from random poses. Few frames take more sweeps, which cost less."""
    mixture = Mixture(counts, cells, random)
    mixture.anneal(150, patience * int(np.clip(_SWEPT_FRAMES / len(counts), 8, 20)))
    mixture.refine((False, True, False, True))
    return mixture


def explained(placed: Placed) -> float:
    """The share of speckle variance that the fitted slices account for. Outliers do not count."""
    typical = placed.misfit <= np.quantile(placed.misfit, 0.99)
    typical &= placed.misfit >= np.quantile(placed.misfit, 0.01)
    variance = placed.variance[typical].mean()
    if variance < 4 * placed.variance[typical].std() / np.sqrt(typical.sum()):
        return 0.0
    return float(np.clip(1 - placed.misfit[typical].mean() / variance, 0, 1))


def place_all(
    survey: Survey, mixture: Mixture, trained: NDArray, indices: NDArray, progress: Progress
) -> Iterator[tuple[NDArray, Placed, NDArray]]:
    """Blocks of frames, those of the fit first, and which of them no volume explains."""
    own, cells = mixture.placed(), mixture.cells
    middle, spread = robust_spread(own.misfit)
    gain = np.median(own.scores.max(0) / survey.totals[trained])
    # Whatever the noise, a frame that is mostly explained is no outlier. A double hit is not.
    least = middle + np.median(own.variance) / 4

    def outlying(frames: NDArray, placed: Placed) -> NDArray:
        poor = placed.misfit > np.maximum(middle + 5 * np.hypot(spread, placed.error), least)
        # A bright frame without speckles, as of a droplet, gains nothing from any slice.
        expected = gain * survey.totals[frames]
        return poor | ((expected > 50) & (placed.scores.max(0) < 0.05 * expected))

    yield trained, own, outlying(trained, own)
    rest = np.setdiff1d(indices, trained, assume_unique=True)
    for number, (frames, counts) in enumerate(survey.blocks(rest, cells)):
        if number % 5 == 0:
            progress(f"Placing frame {frames[0]:,} of {len(survey.photons):,}")
        placed = mixture.place(counts)
        yield frames, placed, outlying(frames, placed)
