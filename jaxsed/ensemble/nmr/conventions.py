"""How a table of several bond types is signed and scaled, found from the data.

Tables differ in whether 15N's gyromagnetic ratio keeps its sign, whether all couplings are scaled
to N-H, and whether those of two protons are added or averaged. The tensor of the leading bond type
predicts the others, which tells these apart.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.nmr.rows import Row, listed

_ENOUGH = 8  # couplings, to judge a type by
_STRETCH = 20  # couplings of the leading type
_TOLERANCE = np.log(2)


class Conventions(NamedTuple):
    factors: NDArray  # on each row's prediction
    sizes: NDArray  # of each row's type as tabulated, relative to N-H
    prescaled: bool
    #: by bond type, measured over predicted size where no convention explains it
    misfits: dict[str, float]
    notes: list[str]


def _slope(predicted: NDArray, measured: NDArray) -> float | None:
    """None unless the two are clearly related. NaN marks rows without a prediction."""
    x, y = predicted[~np.isnan(predicted)], measured[~np.isnan(predicted)]
    related = len(x) > 2 and abs(x @ y) > 0.75 * np.linalg.norm(x) * np.linalg.norm(y)
    return float(x @ y / (x @ x)) if related else None


def _local_predictions(basis: NDArray, values: NDArray, lead: NDArray, order: NDArray) -> NDArray:
    """From one tensor for each stretch of the chain, since domains may align differently.

    Stretches that no tensor fits say nothing, and get NaN.
    """
    predicted = np.full(len(values), np.nan)
    count = max(lead.sum() // _STRETCH, 1)
    stretches = np.maximum(np.cumsum(lead[order]) - 1, 0) * count // lead.sum()
    for rows in (order[stretches == k] for k in range(count) if lead.sum() >= _ENOUGH):
        own = rows[lead[rows]]
        tensor = np.linalg.lstsq(basis[own], values[own])[0]
        if np.linalg.norm(basis[own] @ tensor - values[own]) < 0.35 * np.linalg.norm(values[own]):
            predicted[rows] = basis[rows] @ tensor
    return predicted


def conventions(
    rows: list[Row], basis: NDArray, pairs: NDArray, sizes: NDArray, scaling: str
) -> Conventions:
    """``pairs`` marks the rows that stand for two protons."""
    kinds, values = np.array([row.kind for row in rows]), np.array([row.value for row in rows])
    counts = Counter(kinds.tolist())
    typical = {kind: float(np.median(sizes[kinds == kind])) for kind in counts}
    sizes = np.array([typical[kind] for kind in kinds])
    lead = "N-H" if counts["N-H"] >= _ENOUGH else counts.most_common(1)[0][0]
    order = np.array(sorted(range(len(rows)), key=lambda k: rows[k].sites[0][:3]))
    predicted = _local_predictions(basis, values, kinds == lead, order)
    found = {k: _slope(predicted[kinds == k], values[kinds == k]) for k in typical if k != lead}
    slopes = {kind: slope for kind, slope in found.items() if slope}

    def distance(kind: str, scaled: bool) -> float:
        return abs(np.log(abs(slopes[kind]) * (typical[kind] / typical[lead]) ** scaled))

    misses = [sum(counts[k] * distance(k, scaled) for k in slopes) for scaled in (False, True)]
    prescaled = bool(misses[1] < misses[0]) if scaling == "auto" else scaling == "nh"
    opposite = [kind for kind, slope in slopes.items() if slope < 0]
    factors = np.where(np.isin(kinds, opposite), -1.0, 1.0) / sizes**prescaled
    predicted *= factors * typical[lead] ** prescaled
    notes = []
    if prescaled and scaling == "auto":
        notes.append("The couplings are taken as scaled to N-H, since that fits their sizes.")
    if opposite:
        notes.append(f"The signs of {', '.join(opposite)} are taken as opposite to {lead}'s.")
    if unjudged := [kind for kind in found if kind not in slopes]:
        notes.append(
            f"The {listed(unjudged)} couplings do not follow the {lead} ones closely enough to "
            "check their sign and scale."
        )
    of_pairs = _slope(predicted[pairs], values[pairs])
    if of_pairs and 0 < of_pairs < 0.6 and pairs.sum() >= _ENOUGH // 2:
        factors[pairs] /= 2
        predicted[pairs] /= 2
        notes.append("Couplings to two protons are taken as their mean, which fits their sizes.")
    final = {kind: _slope(predicted[kinds == kind], values[kinds == kind]) for kind in slopes}
    misfits = {k: s for k, s in final.items() if s and abs(np.log(abs(s))) > _TOLERANCE}
    return Conventions(factors, sizes / sizes**prescaled, prescaled, misfits, notes)
