"""How well a weighted ensemble agrees with each data set, and the fields that results share."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed.ensemble.inputs import Inputs
from jaxsed.ensemble.results import Row
from jaxsed.ensemble.system import Part
from jaxsed.io.atoms import Pool
from jaxsed.io.result import provenance

_NUMBER = re.compile(r"\d+(?:\.\d*)?(?:e[-+]?\d+)?")


def record(
    inputs: Inputs, settings: dict[str, Any], failures: list[str], warnings: list[str]
) -> Row:
    """The fields of every `Result`."""
    return provenance(
        label=inputs.label,
        settings={"fit": settings},
        checksums=inputs.checksums,
        failures=failures,
        warnings=inputs.warnings + warnings,
    )


def _label_numbers(part: Part) -> list[float]:
    found = [_NUMBER.search(label) for label in part.source.labels] or [None] * len(part.rows)
    return [float(match[0]) if match else np.nan for match in found]


def agreement(inputs: Inputs, fitted: list[Part], tested: list[Part], weights: NDArray) -> Row:
    """``weights`` are those of the parts' columns. The sets are listed in the order given."""
    rows, points = [], []
    for number, each in enumerate(inputs.sets):
        part = next(own for own in fitted + tested if own.source.name == each.name)
        used = part.rows & any(part is own for own in fitted)
        predicted, residuals, background = part.predict(weights)
        size = np.linalg.norm(each.values)
        rows.append(
            {
                "name": each.name,
                "kind": each.kind,
                "n_points": int(used.sum()),
                "chi2": float(residuals[used] @ residuals[used]),
                "n_held_out": int((~used).sum()),
                "chi2_held_out": None if used.all() else float(residuals[~used] @ residuals[~used]),
                "q": float(np.linalg.norm(each.values - predicted) / size) if size else None,
                "scale": part.scale,
                "background": background if each.background else None,
            }
        )
        points.append(
            {
                "point_dataset": np.full(len(used), number),
                "point_fitted": used,
                "point_label": np.array(_label_numbers(part)),
                "measured": each.values,
                "errors": each.errors,
                "predicted": predicted,
                "residuals": residuals,
            }
        )
    arrays = {name: np.concatenate([own[name] for own in points]) for name in points[0]}
    count = inputs.sets[0].matrix.shape[1]
    return arrays | {
        "datasets": rows,
        "n_points": sum(r["n_points"] for r in rows),
        "n_conformers": count,
    }


def models(pool: Pool | None, conformers: list[int]) -> Row:
    if pool is None or not conformers:
        return {"models": np.zeros(0, np.uint8), "models_suffix": ""}
    from jaxsed.io.structures import format_models

    suffix, text = format_models(pool.atoms, pool.take(conformers))
    return {"models": np.frombuffer(text.encode(), np.uint8), "models_suffix": suffix}
