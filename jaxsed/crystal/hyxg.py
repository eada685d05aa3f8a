"""HyXG-1, as the text of "Prediction of protein crystallization outcome using a hybrid method"
describes it. That text gives the cuts and the outlooks, but not the leaves' mean scores."""

from typing import Any

from jaxsed.crystal.trees import Node, model, split

NAME = "HyXG-1"
CAVEAT = (
    "HyXG-1 is rebuilt from the paper's text, which gives neither the leaves' mean diffraction "
    "scores nor its 107 samples. The tree is therefore not validated here, and gives outlooks, "
    "not scores. crystal train fits a tree with scores to your own outcomes."
)

PERSIST = "Give it priority, and keep screening if the first trials yield no crystals."
TRY = "Worth crystallization trials."
CHANGES = (
    "If the first trials yield no crystals, the paper suggests changing the construct (tag, its "
    "placement, promoter), the expression (host, volume, aeration, time and temperature) or the "
    "purification (columns such as ion exchange, tag cleavage, buffers, final concentration step)."
)
_LOWER_R30 = (
    "Lower R30, the dye's binding at 30 C. The paper suggests trimming flexible termini by limited "
    "proteolysis, cloning new truncations, moving to a species with less predicted disorder, or "
    "putting short linkers or well-ordered domains in place of flexible segments."
)
#: Standard deviations of the paper's training set, from its Table 1.
_SPREADS = {"mw": 16000, "r30": 0.5, "yld_s": 1, "sec_r1": 0.3, "dis_max": 9, "dls_mr": 7}


def _leaf(outlook: str, advice: str) -> Node:
    return {"outlook": outlook, "advice": advice, "score": None}


def hyxg1() -> dict[str, Any]:
    """Whether Dis_max or DLS_MR splits first is not stated, and changes no outlook."""
    poor, better = (f"{start} priority. {CHANGES}" for start in ("Lowest", "Low"))
    oligomer = split(
        "dls_mr", 1.88, "below", _leaf("poor", poor), _leaf("poor, slightly better", better)
    )
    ordered = split("dis_max", 19, "above", oligomer, _leaf("poor", poor))
    uniform = split("sec_r1", 0.215, "above", _leaf("poor, slightly better", better), ordered)
    large = split("yld_s", 5, "above", uniform, _leaf("moderate", f"{TRY} {CHANGES}"))
    small = split("r30", 0.105, "above", _leaf("good", PERSIST), _leaf("poor", _LOWER_R30))
    return model(NAME, "outlook", dict(_SPREADS), split("mw", 36300, "above", small, large))
