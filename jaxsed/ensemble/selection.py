"""Sparse ensemble selection, from a matrix and its data to a result."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.ensemble import agreement, choosing
from jaxsed.ensemble.inputs import gather, is_path, open_conformers, split
from jaxsed.ensemble.passes import Pass, one_pass, scale_groups, with_fitted_scales
from jaxsed.ensemble.results import SelectionResult
from jaxsed.io.arrays import read_numbers
from jaxsed.io.observations import Observations
from jaxsed.settings.ensemble import Selection

_MOST_MODELS = 100


def _read_basis(basis: Any, conformers: int) -> NDArray:
    basis = np.asarray(read_numbers(basis).values if is_path(basis) else basis, float)
    if basis.ndim != 2 or len(basis) != conformers:
        raise InputError(
            f"--basis has the shape {basis.shape}. It needs a row for each of the {conformers:,} "
            "conformers, and a column for each group."
        )
    if not (np.isfinite(basis).all() and basis.min() >= 0 and basis.any(axis=0).all()):
        raise InputError("--basis needs weights of 0 or more, and a positive one in each column.")
    return basis


def _grouped(each: Observations, basis: NDArray) -> Observations:
    if each.power:
        return replace(each, matrix=(each.matrix**-each.power @ basis) ** (-1 / each.power))
    return replace(each, matrix=each.matrix @ basis)


def _checks(done: Pass, settings: Selection) -> tuple[list[str], list[str]]:
    data, failures, warnings = done.system.data, [], []
    if not done.found or done.floor > 0.9 * data @ data:
        failures.append(
            "No ensemble with positive weights describes the data. Check that the matrix belongs "
            "to them, and that both have the same sign."
        )
    elif done.floor > 5 * len(data):
        warnings.append(
            f"Even the whole pool leaves a chi2 of {done.floor / len(data):.3g} per point. Either "
            "the errors are too small, or the pool or the predictions lack something."
        )
    if (
        done.found
        and done.corner == settings.max_size > 1
        and done.found[-1].chi2[0] > 1.2 * done.floor
    ):
        warnings.append(
            f"chi2 still falls at size {settings.max_size}, so the corner may lie beyond it. "
            "Raise --max-size, or reweight."
        )
    if settings.size and settings.size > len(done.found):
        warnings.append(f"No ensemble of {settings.size} beats the best of {len(done.found)}.")
    return failures, warnings


@shrinking
@serial_blas()
def select(
    matrix: Any,
    data: Any = None,
    errors: Any = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> SelectionResult:
    """The few conformers that fit best, for each size. The options are those of `Selection`.

    Give a matrix of observations x conformers with its data and errors, or the paths of a matrix
    and its data, or a prediction. Lists of these are fitted jointly.
    """
    settings, inputs = Selection(**options), gather(matrix, data, errors)
    if bounded := [each.name for each in inputs.sets if each.bound]:
        raise InputError(f"{bounded[0]} holds bounds, which only ensemble reweight can use.")
    pool, warnings = open_conformers(inputs, settings)
    sets, basis = inputs.sets, None
    if settings.basis is not None:
        basis = _read_basis(settings.basis, sets[0].matrix.shape[1])
        sets = [_grouped(each, basis) for each in sets]
    system, tested = split(sets, settings)
    if not system.data.any():
        raise InputError("The data are all zero, so no ensemble is better than none.")
    if settings.scales and len(settings.scales) != len(system.parts):
        raise InputError(f"--scales needs a factor for each of {len(system.parts)} fitted sets.")
    scaling = not settings.scales and scale_groups(system).any()
    system = system.with_scales(settings.scales) if settings.scales else system
    done = (with_fitted_scales if scaling else one_pass)(system, settings, progress)

    system, weights, count, others = done.system, np.zeros(system.size), 0, []
    best = [choosing.describe(found, system, not scaling) for found in done.found]
    if best:
        chosen = best[done.chosen - 1]
        weights[chosen["columns"]] = chosen["weights"]
        near = settings.margin, pool if basis is None else None, settings.cluster_rmsd
        count, others = choosing.alternatives(done.found[done.chosen - 1], *near)
    populations = weights if basis is None else basis @ weights
    members = np.argsort(-populations, kind="stable")[
        : min(np.count_nonzero(populations), _MOST_MODELS)
    ]
    tested = [part.with_best_scale(weights) for part in tested]
    failures, more = _checks(done, settings)
    inside = system.data @ done.problem.basis
    return SelectionResult(
        **agreement.record(inputs, settings.record(), failures, warnings + more),
        **agreement.agreement(inputs, system.parts, tested, weights),
        **agreement.models(pool, members.tolist()),
        chosen_size=done.chosen,
        corner_size=done.corner,
        best=best,
        chi2_empty=float(system.data @ system.data),
        chi2_floor=float(done.floor),
        chi2_svd_floor=float(
            min(np.sum((system.data - done.problem.basis @ inside) ** 2), done.floor)
        ),
        effective_rank=done.rank,
        compressed_rank=done.problem.rank,
        scales_fitted=bool(scaling),
        n_alternatives=count,
        alternatives=others,
        populations=populations / (populations.sum() or 1),
    )
