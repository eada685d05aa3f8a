"""Maximum-entropy reweighting, from a matrix and its data to a result."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.ensemble import agreement, entropy
from jaxsed.ensemble.inputs import check, gather, is_path, open_conformers, split
from jaxsed.ensemble.results import ReweightingResult, Row
from jaxsed.io.atoms import Pool
from jaxsed.io.matrices import read_weights
from jaxsed.settings.ensemble import Reweighting

_MOST_CLUSTERED, _MOST_MODELS = 1500, 20


def _prior(given: Any, count: int) -> NDArray:
    if given is None:
        return np.full(count, 1 / count)
    prior = read_weights(given) if is_path(given) else np.asarray(given, float)
    if prior.shape != (count,):
        raise InputError(f"--prior has {prior.size:,} weights for {count:,} conformers.")
    if not np.isfinite(prior).all() or prior.min() < 0 or np.count_nonzero(prior) < 2:
        raise InputError("--prior needs weights of 0 or more, of which at least two are positive.")
    return prior / prior.sum()


def _clusters(weights: NDArray, states: NDArray, pool: Pool | None, cutoff: float) -> list[Row]:
    """The most populated first, each with its heaviest member."""
    from jaxsed.ensemble.clusters import cluster

    if pool is None or not len(states):
        return []
    total, states = weights[states].sum(), states[:_MOST_CLUSTERED]
    labels = cluster(pool.take(states), pool.atoms, cutoff)
    sums, sizes = np.bincount(labels, weights[states]), np.bincount(labels)
    return [
        {
            "conformer": int(states[np.argmax(labels == label)]),
            "members": int(sizes[label]),
            "weight": float(sums[label]),
            "share": float(sums[label] / total),
        }
        for label in np.argsort(-sums, kind="stable")
    ]


def _choose(
    problem: entropy.Problem, settings: Reweighting, progress: Progress
) -> tuple[entropy.Answer, list[Row]]:
    if settings.theta is not None:
        return problem.descend(settings.theta), []
    answers = entropy.scan(problem, progress)
    rows = [entropy.curve_row(problem, answer) for answer in answers]
    if settings.criterion == "lcurve":
        return entropy.corner(problem, answers), rows
    scores = entropy.validation(problem, answers, settings.seed, progress)
    rows = [
        row | {"chi2_validation": float(score)} for row, score in zip(rows, scores, strict=True)
    ]
    # Of thetas that predict about equally well, the largest changes the prior least.
    return answers[int(np.argmax(scores <= 1.01 * scores.min()))], rows


def _warnings(problem: entropy.Problem, found: entropy.Answer) -> list[str]:
    warnings, misfit = [], problem.chi2(found) / problem.points
    if misfit > 5:
        advice = "" if problem.scaled.all() else ", or --fit-scale if the units may differ"
        warnings.append(f"chi2 stays at {misfit:.3g} per point. Try a smaller --theta{advice}.")
    if (
        (left := np.exp(-found.divergence) * np.count_nonzero(problem.prior))
        < 10
        < len(problem.prior) / 10
    ):
        warnings.append(
            f"The weight lies on about {left:.0f} conformers, so the prior no longer matters. "
            "Sample more widely, or use ensemble select."
        )
    return warnings


@shrinking
@serial_blas()
def reweight(
    matrix: Any,
    data: Any = None,
    errors: Any = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> ReweightingResult:
    """The weights closest to the prior that fit the data. The options are those of `Reweighting`.

    The inputs are those of `select`.
    """
    settings, inputs = Reweighting(**options), gather(matrix, data, errors)
    given = {"bound": settings.bound, "power": settings.power}
    sets = [replace(each, **{k: v for k, v in given.items() if v}) for each in inputs.sets]
    check(sets)
    pool, warnings = open_conformers(inputs, settings)
    system, tested = split(sets, settings)
    prior = _prior(settings.prior, system.size)
    scaled = np.array(
        [(settings.fit_scale or p.source.scaled) and not p.bound for p in system.parts]
    )
    problem = entropy.Problem(system, prior, scaled, settings.memory)
    found, curve = _choose(problem, settings, progress)

    def agrees(answer: entropy.Answer) -> Row:
        others = [
            part.with_best_scale(answer.weights)
            if settings.fit_scale or part.source.scaled
            else part
            for part in tested
        ]
        parts = system.with_scales(answer.scales).parts
        return agreement.agreement(inputs, parts, others, answer.weights)

    before, after, weights = agrees(problem.unweighted), agrees(found), found.weights
    for old, new in zip(before["datasets"], after["datasets"], strict=True):
        new |= {"chi2_before": old["chi2"], "chi2_held_out_before": old["chi2_held_out"]}
    states = np.flatnonzero(weights > weights.mean() + 2 * weights.std() + 1e-15)
    states = states[np.argsort(-weights[states], kind="stable")]
    clusters = _clusters(weights, states, pool, settings.cluster_rmsd)
    failures = [] if found.converged else ["The weights did not converge. Give a larger --theta."]
    return ReweightingResult(
        **agreement.record(
            inputs, settings.record(), failures, warnings + _warnings(problem, found)
        ),
        **agreement.models(pool, [row["conformer"] for row in clusters[:_MOST_MODELS]]),
        **after,
        theta=float(found.theta),
        theta_origin=settings.criterion if curve else "given",
        chi2_before=sum(row["chi2"] for row in before["datasets"]) / problem.points,
        chi2_after=sum(row["chi2"] for row in after["datasets"]) / problem.points,
        effective_fraction=float(np.exp(-found.divergence)),
        curve=curve,
        n_significant=len(states),
        significant_weight=float(weights[states].sum()),
        clusters=clusters,
        weights=weights,
        prior=prior,
        significant=states,
        predicted_before=before["predicted"],
    )
