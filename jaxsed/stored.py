"""Results and scans on disk: saving them, opening them and saying what a path holds."""

import dataclasses
import os
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io import beckman, store
from jaxsed.io.folder import Content, add_files, write_folder
from jaxsed.io.result import Result
from jaxsed.io.scans import Scans

_KINDS = {
    "batch": "jaxsed.batch.result:BatchResult",
    "sv fit": "jaxsed.sv.result:VelocityResult",
    "sv isotherm": "jaxsed.sv.binding.result:IsothermResult",
    "sv reaction": "jaxsed.sv.direct.result:ReactionResult",
    "sv design": "jaxsed.auc.design:VelocityDesignResult",
    "se design": "jaxsed.auc.design:EquilibriumDesignResult",
    "se fit": "jaxsed.se.result:EquilibriumResult",
    "ensemble sample": "jaxsed.ensemble.sampling.result:SampleResult",
    "ensemble predict": "jaxsed.ensemble.prediction_result:PredictionResult",
    "rdc fit": "jaxsed.ensemble.nmr.results:RdcResult",
    "rdc predict": "jaxsed.ensemble.nmr.results:AlignmentResult",
    "pcs fit": "jaxsed.ensemble.nmr.results:PcsResult",
    "pre predict": "jaxsed.ensemble.nmr.results:PreResult",
    "csp compare": "jaxsed.ensemble.nmr.results:CspResult",
    "saxs fit": "jaxsed.ensemble.saxs.result:SaxsResult",
    "assay sequence": "jaxsed.assays.sequences.result:SequenceResult",
    "crystal predict": "jaxsed.crystal.results:OutlookResult",
    "crystal train": "jaxsed.crystal.results:TrainingResult",
    "assay dsf": "jaxsed.assays.results:DsfResult",
    "assay sec": "jaxsed.assays.results:SecResult",
    "assay dls": "jaxsed.assays.results:DlsResult",
    "manifold diffusion": "jaxsed.manifold.results:DiffusionResult",
    "manifold isomap": "jaxsed.manifold.results:IsomapResult",
    "manifold gtm": "jaxsed.manifold.results:GtmResult",
    "xfel simulate": "jaxsed.xfel.truth:SimulateResult",
    "xfel sort": "jaxsed.xfel.results:SortResult",
    "xfel orient": "jaxsed.xfel.results:OrientResult",
    "xfel reconstruct": "jaxsed.xfel.results:ReconstructResult",
    "cryoem sort": "jaxsed.cryoem.results:SortResult",
    "cryoem orient": "jaxsed.cryoem.results:OrientResult",
    "cryoem reconstruct": "jaxsed.cryoem.results:MapResult",
    "ensemble rank": "jaxsed.ensemble.results:RankResult",
    "ensemble select": "jaxsed.ensemble.results:SelectionResult",
    "ensemble reweight": "jaxsed.ensemble.results:ReweightingResult",
}


def _encoded(files: dict[str, Any]) -> dict[str, Content]:
    return {name: v.encode() if isinstance(v, str) else v for name, v in files.items()}


def result_files(result: Result, *, report: bool = True) -> dict[str, Content]:
    """Without ``report``, only what cannot be made later from result.h5."""
    transient = len(result.stored()) < len(dataclasses.fields(result))
    files = result.files() if report or transient else {}
    if report:
        from jaxsed.report.page import report_files

        files = files | report_files(result)
    record = store.Record(result.kind, result.stored())
    return {store.FILE_NAME: partial(store.write, record)} | _encoded(files)


def _scan_files(scans: Scans) -> dict[str, bytes]:
    files = {name: text.encode() for name, text in map(beckman.format_scan, scans)}
    if len(files) < len(scans):
        raise InputError("Some of these scans share a number, so their files would collide.")
    return files


def save(
    item: Result | Scans, folder: str | os.PathLike, *, overwrite: bool = False, report: bool = True
) -> Path:
    """Write a result with its report and tables, or scans as Beckman files, to a new folder.

    The folder appears whole or not at all. ``overwrite`` replaces one that jaxsed wrote. Without
    ``report``, the report and the tables are left for `jaxsed.batch.report`.
    """
    files = _scan_files(item) if isinstance(item, Scans) else result_files(item, report=report)
    return write_folder(folder, files, overwrite=overwrite)


def complete(folder: Path) -> None:
    """Add the report and the tables that a saved result lacks. No file is replaced."""
    files = result_files(load(folder))
    add_files(folder, {name: v for name, v in files.items() if not os.path.lexists(folder / name)})


def load(folder: str | os.PathLike) -> Any:
    """Reopen a saved result, as the class that its analysis returns."""
    record = store.read(folder)
    if record.kind not in _KINDS:
        raise InputError(
            f"{folder} holds a result of unknown kind {record.kind!r}. Upgrade jaxsed."
        )
    made = resolve_name(_KINDS[record.kind])
    try:
        return made(**record.values)
    except TypeError:
        raise InputError(f"The result in {folder} is incomplete. Run the analysis again.") from None


def info(path: str | os.PathLike) -> dict[str, Any]:
    """What an input or a result holds: its ``kind``, its ``count`` of scans, and more."""
    if not store.is_result(path):
        from jaxsed.io.identify import describe

        return describe(path)
    result = load(path)
    arrays = {name for name, value in vars(result).items() if isinstance(value, np.ndarray)}
    short = {name: v for name, v in result.summary().items() if name not in arrays}
    return short | {"kind": "result", "analysis": result.kind, "count": result.count}
