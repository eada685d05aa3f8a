"""The outlook of each sample of a sheet."""

import os
from dataclasses import asdict
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.crystal import hyxg, outlooks, trees
from jaxsed.crystal.deriving import derive, open_sheet
from jaxsed.crystal.results import OutlookResult, TrainingResult
from jaxsed.io.checksums import checksum
from jaxsed.io.result import provenance
from jaxsed.io.samples.layout import EXAMPLE
from jaxsed.io.samples.variables import VARIABLES, variable
from jaxsed.settings.crystal import Predict


def predict(
    table: Any,
    *,
    model: str | os.PathLike | TrainingResult | None = None,
    progress: Progress = silent,
    **options: Any,
) -> OutlookResult:
    """Send each sample through HyXG-1, or through the tree that `train` fitted.

    ``table`` is a sample sheet or FASTA file, a DataFrame, a mapping of columns or a list of
    mappings. ``options`` are the fields of `jaxsed.settings.crystal.Predict`.
    """
    checksums = {}
    if isinstance(model, TrainingResult):
        settings, tree = Predict(**options), model.model
    else:
        settings = Predict(model=None if model is None else os.fspath(model), **options)
        tree = hyxg.hyxg1()
        if settings.model is not None:
            tree, raw = trees.read_model(settings.model)
            checksums[settings.model] = checksum(raw)
    wanted = dict.fromkeys(node["variable"] for node in trees.splits(tree["root"]))
    sheet = open_sheet(table, settings.sheet, [key for key in wanted if key not in VARIABLES])
    derived = derive(sheet, progress)
    present = {t.name for t in sheet.titles}.union(*(known.values for known in derived.samples))
    if wanted and present.isdisjoint(wanted) and not derived.checksums:
        symbols = ", ".join(variable(key).symbol for key in wanted)
        raise InputError(
            f"{sheet.label or 'The table'} gives none of the tree's variables: {symbols}. {EXAMPLE}"
        )
    samples = [
        {"name": sample.name}
        | outlooks.assess(tree, known.values, known.ranges)
        | {"values": dict.fromkeys(VARIABLES) | known.values, "origins": known.origins}
        for sample, known in zip(sheet.samples, derived.samples, strict=True)
    ]
    return OutlookResult(
        model=tree,
        samples=samples,
        **provenance(
            label=sheet.label,
            settings={"predict": asdict(settings)},
            checksums=sheet.checksums | derived.checksums | checksums,
            warnings=[
                *sheet.warnings,
                *sheet.unused(),
                *derived.warnings,
                *([hyxg.CAVEAT] if model is None else []),
            ],
            device=derived.device,
        ),
    )
