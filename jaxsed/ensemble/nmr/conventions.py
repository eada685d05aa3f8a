"""How a table of several bond types is signed and scaled, found from the data.

Tables differ in whether 15N's gyromagnetic ratio keeps its sign, whether all couplings are scaled
to N-H, and whether those of two protons are added or averaged. The tensor of the leading bond type
predicts the others, which tells these apart.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ENOUGH = 8  # couplings, to judge a type by
_TOLERANCE = np.log(2)


class Conventions(NamedTuple):
    factors: NDArray  # on each row's prediction
    sizes: NDArray  # of each row's type as tabulated, relative to N-H
    prescaled: bool
    #: by bond type, measured over predicted size where no convention explains it
    misfits: dict[str, float]
    notes: list[str]


def _slope(predicted: NDArray, measured: NDArray) -> float | None:
    """None unless the two are clearly related."""
    product = float(predicted @ measured)
    related = abs(product) > 0.5 * np.linalg.norm(predicted) * np.linalg.norm(measured)
    return product / float(predicted @ predicted) if related and len(measured) > 1 else None


def conventions(
    basis: NDArray, values: NDArray, kinds: NDArray, pairs: NDArray, sizes: NDArray, scaling: str
) -> Conventions:
    """``pairs`` marks the rows that stand for two protons."""
    counts = Counter(kinds.tolist())
    typical = {kind: float(np.median(sizes[kinds == kind])) for kind in counts}
    sizes = np.array([typical[kind] for kind in kinds])
    lead = "N-H" if counts["N-H"] >= _ENOUGH else counts.most_common(1)[0][0]
    own, slopes, predicted = kinds == lead, {}, np.zeros(len(values))
    if counts[lead] >= _ENOUGH:
        predicted = basis @ np.linalg.lstsq(basis[own], values[own])[0]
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
    of_pairs = _slope(predicted[pairs], values[pairs])
    if of_pairs and 0 < of_pairs < 0.6 and pairs.sum() >= _ENOUGH // 2:
        factors[pairs] /= 2
        predicted[pairs] /= 2
        notes.append("Couplings to two protons are taken as their mean, which fits their sizes.")
    final = {kind: _slope(predicted[kinds == kind], values[kinds == kind]) for kind in slopes}
    misfits = {k: s for k, s in final.items() if s and abs(np.log(abs(s))) > _TOLERANCE}
    return Conventions(factors, sizes / sizes**prescaled, prescaled, misfits, notes)
