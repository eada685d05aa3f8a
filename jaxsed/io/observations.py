"""One data set, with what each conformer of a pool predicts for it."""

from dataclasses import dataclass, field

from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    name: str
    #: rdc, saxs, pre, pcs, csp, noe, jcouplings or, if nothing says, data
    kind: str = "data"
    #: [observation, conformer]. Unless there is a ``power``, an ensemble predicts matrix @ weights.
    matrix: NDArray
    values: NDArray
    errors: NDArray
    #: of each observation, such as "A 12 N-H", or q in 1/A
    labels: list[str]
    #: "upper" or "lower" if the values only bound the truth
    bound: str = ""
    #: distances are averaged as r^-power
    power: float = 0.0
    #: whether the values' unit is arbitrary, and whether they include an unknown constant
    scaled: bool = False
    background: bool = False
    warnings: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
