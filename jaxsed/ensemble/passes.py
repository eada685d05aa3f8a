"""One search at fixed scales, and the outer loop that fits the data sets' relative scales."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress
from jaxsed.ensemble import choosing
from jaxsed.ensemble.beam import Compressed
from jaxsed.ensemble.search import Found, nonnegative_floor, search
from jaxsed.ensemble.system import System
from jaxsed.settings.ensemble import Ranking, Selection

#: Predictions of these kinds have the data's own scale, so they share one factor.
_ABSOLUTE = ("noe", "jcouplings", "cs", "pre", "pcs")
_STARTS, _ROUNDS, _TOLERANCE = (1, 0.7, 1.4), 5, 0.003
#: The beam while scales are fitted, and how many of its best ensembles propose new ones.
_NARROW, _PROPOSING = 2000, 20


class Pass(NamedTuple):
    system: System
    problem: Compressed
    floor: float
    found: list[Found]
    rank: int
    corner: int
    chosen: int


def one_pass(
    system: System, settings: Selection, progress: Progress, exhaustive: bool = True
) -> Pass:
    problem = Compressed(system, settings.precondition, settings.memory)
    floor = nonnegative_floor(system)
    found = list(search(system, problem, floor, settings, progress, exhaustive))
    values = problem.singular_values
    rank = int(np.count_nonzero(values > Ranking.threshold * values[0]))
    chi2 = [own.chi2[0] for own in found]
    corner = choosing.corner(chi2, len(system.data), rank, system.size)
    chosen = min(settings.size or corner, len(found))
    return Pass(system, problem, min([floor[1], *chi2]), found, rank, corner, chosen)


def scale_groups(system: System) -> NDArray:
    """For each part, the number of its scale."""
    keys = [-1 if part.source.kind in _ABSOLUTE else k for k, part in enumerate(system.parts)]
    return np.array([list(dict.fromkeys(keys)).index(key) for key in keys])


def _rescaled(system: System, support: NDArray, weights: NDArray) -> tuple[float, NDArray]:
    """chi2 and the scales, once they are fitted together with the weights of one ensemble."""
    from scipy.optimize import least_squares

    groups, columns, size = scale_groups(system), system.columns(support), len(support)
    rows = groups[system.owner]

    def misfit(logs: NDArray) -> NDArray:
        factors = np.exp(np.append(0, logs[size:]))
        return np.exp(logs[:size]) @ columns * factors[rows] - system.data

    start = np.append(np.log(weights), np.zeros(groups.max()))
    best = least_squares(misfit, start, bounds=(start - 5, start + 5))
    scales = np.exp(np.append(0, best.x[size:]))[groups] * [part.scale for part in system.parts]
    return 2 * best.cost, scales


def with_fitted_scales(system: System, settings: Selection, progress: Progress) -> Pass:
    """Narrow beams settle the scales, and the full one has the last word on the members."""
    groups, quick = scale_groups(system), replace(settings, beam=min(settings.beam, _NARROW))

    def narrow(own: System) -> Pass:
        return one_pass(own, quick, lambda line: progress(f"Scaling: {line}"), exhaustive=False)

    def improved(scales: NDArray) -> tuple[float, NDArray]:
        """A score that also counts the members, and the scales that reach it."""
        done, proposals = narrow(system.with_scales(scales)), [(np.inf, scales)]
        for found in done.found[max(done.chosen - 3, 0) : done.chosen]:
            for support, weights in zip(found.supports[:_PROPOSING], found.weights, strict=False):
                chi2, better = _rescaled(done.system, support, weights)
                members = 2 * np.log(system.size) * len(support) * (not settings.size)
                proposals.append((len(system.data) * np.log(chi2 + 1e-300) + members, better))
        return min(proposals, key=lambda proposal: proposal[0])

    # Many conformers can cancel each other, so only a sparse fit says how large a scale is.
    first = np.ones(len(groups))
    for group in range(groups.max() + 1):
        alone = narrow(System([system.parts[k] for k in np.flatnonzero(groups == group)]))
        if alone.found:
            first[groups == group] = alone.found[alone.corner - 1].weights[0].sum()
    starts = (first / first[0] * factor ** (groups > 0) for factor in _STARTS)
    score, scales = min(map(improved, starts), key=lambda proposal: proposal[0])
    for _ in range(_ROUNDS):
        lower, better = improved(scales)
        if lower >= score or np.abs(np.log(better / scales)).max() < _TOLERANCE:
            break
        score, scales = lower, better
    return one_pass(system.with_scales(scales), settings, progress)
