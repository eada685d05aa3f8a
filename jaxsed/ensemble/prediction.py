"""The matrices of a pool: one stream over its conformers for each data file."""

import dataclasses
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import device_name
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.ensemble.prediction_result import DESCRIPTIVE, UNSAVED, PredictionResult
from jaxsed.ensemble.ranking import rank
from jaxsed.io import store
from jaxsed.io.atoms import Pool
from jaxsed.io.observations import Observations
from jaxsed.io.sources import paths_of
from jaxsed.io.structures import open_pool
from jaxsed.io.structures.pools import StoredPool
from jaxsed.io.tables import format_rows
from jaxsed.settings.fields import flag_name
from jaxsed.settings.nmr import NmrPrediction
from jaxsed.settings.pools import MAX_CONFORMERS, PoolPredict
from jaxsed.settings.saxs import SaxsPrediction

#: The quickest first, so that a fault in a file shows early.
_PREDICTORS = {
    "pre": "jaxsed.ensemble.nmr.prediction:predict_pre",
    "pcs": "jaxsed.ensemble.nmr.prediction:predict_pcs",
    "rdc": "jaxsed.ensemble.nmr.prediction:predict_rdc",
    "saxs": "jaxsed.ensemble.saxs.prediction:predict_saxs",
}
_ORDER = ("rdc", "saxs", "pcs", "pre")


def _settings(options: dict[str, Any]) -> tuple[PoolPredict, Any, SaxsPrediction]:
    rest, made = dict(options), []
    for kind in (NmrPrediction, SaxsPrediction):
        names = [field.name for field in dataclasses.fields(kind) if field.name in rest]
        made.append(kind(**{name: rest.pop(name) for name in names}))
    return PoolPredict(**rest), made[0], made[1]


def _check(files: PoolPredict, nmr: Any, saxs: SaxsPrediction) -> None:
    """Refuses missing files, and options that would have no effect, before the long work."""
    paths = [Path(path) for kind in _ORDER for path in getattr(files, kind)]
    if not paths:
        raise InputError(
            "There is nothing to predict. Give data with --rdc, --saxs, --pcs or --pre."
        )
    for path in paths:
        if not path.is_file():
            cause = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}. Check the path.")
    for name, value in vars(saxs).items():
        if value != getattr(SaxsPrediction(), name) and not files.saxs:
            raise InputError(f"{flag_name(name)} has no effect without --saxs. Leave it out.")
    references = [entry.value for entry in nmr.pcs_reference]
    for name, entries in vars(nmr).items():
        kind = name.split("_")[0]
        own = [Path(path) for path in (*getattr(files, kind), *references * (kind == "pcs"))]
        for entry in entries:
            known = (
                entry.file in ("", path.name, path.stem)
                or Path(entry.file).resolve() == path.resolve()
                for path in own
            )
            if not any(known):
                what = f"--{kind} {entry.file}".strip()
                raise InputError(f"{flag_name(name)} has no effect without {what}. Check it.")


def _opened(source: Any, topology: str | None) -> tuple[Pool, dict[str, Any]]:
    """The pool, and how to find it again."""
    paths = []
    if hasattr(source, "blocks") or hasattr(source, "pool"):
        pool = source if hasattr(source, "blocks") else source.pool()
    else:
        paths = [str(path.absolute()) for path in paths_of(source)]
        pool = open_pool(source if len(paths) == 1 else paths, topology)
    if len(pool) < 2:
        raise InputError(
            f"{pool.label} has a single conformer, and an ensemble needs a pool of them. Make one "
            "with 'ensemble sample', or test one structure with 'rdc fit', 'saxs fit' or 'pcs fit'."
        )
    if len(pool) > 2 * MAX_CONFORMERS:
        raise InputError(
            f"{pool.label} has {len(pool):,} conformers, over the limit of {2 * MAX_CONFORMERS:,}. "
            "Keep fewer frames."
        )
    topology = topology and str(Path(topology).absolute())
    return pool, {"paths": paths, "topology": topology, "checksums": pool.checksums}


def _name(found: Observations, taken: list[Observations]) -> str:
    """A name that is fit for a file on any system, and differs from the others in any case."""
    stem = re.sub(r"[^\w.+-]+", "_", found.name).strip("._")[:80] or found.kind
    used = {each.name.lower() for each in taken}
    names = (stem, f"{stem}-{found.kind}", *(f"{stem}-{k + 2}" for k in range(len(taken))))
    return next(name for name in names if name.lower() not in used)


def _stacked(matrices: list[NDArray]) -> NDArray:
    """Empties the list as it goes, so that at most one matrix is held twice."""
    if len(matrices) == 1:
        return matrices.pop()
    whole = np.empty((sum(map(len, matrices)), matrices[0].shape[1]), np.result_type(*matrices))
    start = 0
    while matrices:
        whole[start : (start := start + len(matrices[0]))] = matrices[0]
        del matrices[0]
    return whole


def _conformer_table(pool: Pool) -> NDArray:
    names = pool.names() if isinstance(pool, StoredPool) else None
    rows = [{"conformer": k, "source": name} for k, name in enumerate(names or ())]
    text = format_rows(rows, rows[0]) if rows else ""
    return np.frombuffer(text.encode(errors="replace"), np.uint8)


@shrinking
def predict(pool: Any, *, progress: Progress = silent, **options: Any) -> PredictionResult:
    """What each conformer of a pool predicts for some data files.

    ``pool`` is what `jaxsed.io.structures.open_pool` takes or returns, or a result of `sample`.
    ``rdc``, ``saxs``, ``pcs`` and ``pre`` each take a file or a list of them. The other options
    are those of `PoolPredict`, `NmrPrediction` and `SaxsPrediction`.
    """
    files, nmr, saxs = _settings(options)
    _check(files, nmr, saxs)
    conformers, source = _opened(pool, files.topology)
    found: dict[str, list[tuple[Observations, dict]]] = {kind: [] for kind in _ORDER}
    size = 0
    for kind, function in _PREDICTORS.items():
        for path in getattr(files, kind):
            progress(f"Predicting {Path(path).name} for {len(conformers):,} conformers")
            own = saxs if kind == "saxs" else nmr
            found[kind].append(resolve_name(function)(conformers, path, own, progress))
            if (size := size + 8 * found[kind][-1][0].matrix.size) > store.LARGEST:
                raise InputError(
                    f"With {path}, the matrices exceed {store.LARGEST // 2**30} GiB. Predict each "
                    "data set into a folder of its own, or use fewer points or conformers."
                )
    facts = [entry[1] for kind in _ORDER for entry in found[kind]]
    sets: list[Observations] = []
    for kind in _ORDER:
        while found[kind]:
            sets.append(dataclasses.replace(found[kind][0][0], name=_name(found[kind][0][0], sets)))
            del found[kind][0]

    ranks = vars(rank(sets, progress=progress))
    ranks = ranks | {
        "label": conformers.label,
        "device": device_name(),
        "warnings": [*conformers.warnings, *ranks["warnings"]],
        "settings": {"data": vars(files), "nmr": vars(nmr), "saxs": vars(saxs)},
        "checksums": conformers.checksums | ranks["checksums"],
        "datasets": [own | row for own, row in zip(facts, ranks["datasets"], strict=True)],
    }
    descriptions = [{name: getattr(each, name) for name in DESCRIPTIVE} for each in sets]
    measured, errors = np.hstack([np.vstack([each.values, each.errors]) for each in sets])
    matrices = [each.matrix for each in sets]
    del sets
    matrix = _stacked(matrices)
    result = PredictionResult(
        **ranks,
        n_atoms=len(conformers.atoms),
        matrix=matrix,
        measured=measured,
        errors=errors,
        spread=np.column_stack([matrix.min(1), matrix.mean(1, dtype=float), matrix.max(1)]),
        descriptions=descriptions,
        pool_source=source,
        conformer_table=_conformer_table(conformers),
    )
    if not source["paths"]:
        UNSAVED[result] = conformers
    return result
