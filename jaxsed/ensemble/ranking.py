"""How many conformers the data could tell apart, before anything is fitted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble import agreement
from jaxsed.ensemble.inputs import gather
from jaxsed.ensemble.results import RankResult, Row
from jaxsed.ensemble.system import Part, System, spectrum
from jaxsed.settings.ensemble import Ranking


def rank(
    matrix: Any,
    data: Any = None,
    errors: Any = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> RankResult:
    """Singular values of each matrix in units of its errors, and of all together.

    The inputs are those of `select`, but the data may be left out. The options are those of
    `Ranking`.
    """
    settings, inputs = Ranking(**options), gather(matrix, data, errors, needs_data=False)
    system = System([Part(each, np.ones(len(each.values), bool)) for each in inputs.sets])
    progress("Finding singular values")

    def described(values: NDArray) -> Row:
        relative = values[: system.size] / (values[0] or 1)
        count = int(np.count_nonzero(relative > settings.threshold))
        return {"singular_values": relative.tolist(), "effective_rank": count}

    owner, gram = system.owner, system.gram
    spectra = [spectrum(gram[np.ix_(owner == k, owner == k)])[0] for k in range(len(inputs.sets))]
    # The sets' scales are unknown, so each counts as strongly as any other.
    strength = np.array([values[0] or 1 for values in spectra])[owner]
    return RankResult(
        **agreement.record(inputs, vars(settings), [], []),
        **described(spectrum(gram / np.outer(strength, strength))[0]),
        n_conformers=system.size,
        threshold=settings.threshold,
        datasets=[
            {"name": each.name, "kind": each.kind, "n_points": len(each.values)} | described(values)
            for each, values in zip(inputs.sets, spectra, strict=True)
        ],
    )
