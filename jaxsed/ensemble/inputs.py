"""Whatever a caller gives for a matrix and its data, as checked data sets."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.ensemble.system import Part, System
from jaxsed.io import matrices, store
from jaxsed.io.atoms import Pool
from jaxsed.io.observations import Observations
from jaxsed.settings.ensemble import EnsembleFit

MOST_ROWS = 10_000


class Inputs(NamedTuple):
    sets: list[Observations]
    #: the prediction that they came from, if any
    prediction: Any = None

    @property
    def label(self) -> str:
        return ", ".join(each.name for each in self.sets)

    @property
    def checksums(self) -> dict[str, str]:
        return {name: digest for each in self.sets for name, digest in each.checksums.items()}

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(line for each in self.sets for line in each.warnings))


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _from_arrays(matrix: Any, data: Any, errors: Any) -> Observations:
    try:
        matrix = np.asarray(matrix)
        matrix = matrix if matrix.dtype.kind == "f" else matrix.astype(float)
        values = np.zeros(len(matrix)) if data is None else np.array(data, float)
        errors = np.array(1.0 if data is None and errors is None else errors, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The matrix, data and errors must be arrays of numbers: {error}"
        ) from None
    errors = np.full(values.shape, errors) if errors.ndim == 0 else errors
    if matrix.ndim != 2 or not values.shape == errors.shape == matrix.shape[:1]:
        raise InputError(
            f"The shapes do not match: the matrix is {matrix.shape}, the data {values.shape} and "
            f"the errors {errors.shape}. Give (observations, conformers), and a value and an "
            "error for each observation."
        )
    return Observations(name="data", matrix=matrix, values=values, errors=errors, labels=[])


def _prediction(source: Any) -> Any:
    """The result of `predict`, if that is what this is."""
    if not is_path(source):
        return source if hasattr(source, "observations") else None
    if not (Path(source).is_dir() or Path(source).name == store.FILE_NAME):
        return None
    from jaxsed.ensemble.prediction_result import PredictionResult

    record = store.read(source)
    if record.kind != PredictionResult.kind:
        raise InputError(f"{source} holds a result of {record.kind}, not of ensemble predict.")
    return PredictionResult(**record.values)


def _collect(matrix: Any, data: Any, errors: Any, needs_data: bool) -> Inputs:
    if isinstance(matrix, Observations):
        return Inputs([matrix])
    if (prediction := _prediction(matrix)) is not None:
        # A steric prediction's size depends on the medium's concentration.
        sets = [replace(o, scaled=o.scaled or o.kind == "rdc") for o in prediction.observations()]
        return Inputs(sets, prediction)
    if isinstance(matrix, list | tuple) and matrix and np.ndim(matrix[0]) != 1:
        others = [[None] * len(matrix) if each is None else each for each in (data, errors)]
        if any(not isinstance(each, Sequence) or len(each) != len(matrix) for each in others):
            raise InputError("With a list of matrices, give as many data and errors, as lists.")
        found = [_collect(a, y, e, needs_data) for a, y, e in zip(matrix, *others, strict=True)]
        predictions = (each.prediction for each in found if each.prediction is not None)
        return Inputs([one for each in found for one in each.sets], next(predictions, None))
    if needs_data and (data is None or (errors is None and not is_path(data))):
        raise InputError("A matrix needs its data and their errors: give MATRIX DATA, in pairs.")
    if isinstance(matrix, str | os.PathLike):
        read = matrices.read_matrix(matrix) if data is None else matrices.read_pair(matrix, data)
        return Inputs([read])
    return Inputs([_from_arrays(matrix, data, errors)])


def check(sets: list[Observations]) -> None:
    for each in sets:
        faults = {
            "a value that is missing or infinite": ~np.isfinite(each.values),
            "an error that is zero, negative or missing": ~(
                np.isfinite(each.errors) & (each.errors > 0)
            ),
            "a distance that is not positive": (each.values <= 0) & bool(each.power),
        }
        for fault, marked in faults.items():
            if marked.any():
                row = int(np.argmax(marked))
                raise InputError(
                    f"{each.name} has {fault} in {marked.sum()} of its rows, first in row {row} "
                    f"from 0 ({each.values[row]:g} +- {each.errors[row]:g}). Correct those rows."
                )
    counts = {each.name: each.matrix.shape[1] for each in sets}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise InputError(f"The matrices differ in their conformers: {listed}. Use one pool.")
    if min(counts.values()) < 2:
        raise InputError(
            "The matrix has a single conformer or none, so there is nothing to choose among. Give "
            "a column for each conformer of a pool."
        )
    if not 0 < (rows := sum(len(each.values) for each in sets)) <= MOST_ROWS:
        raise InputError(f"There are {rows:,} observations. Give 1 to {MOST_ROWS:,}.")


def gather(matrix: Any, data: Any, errors: Any, *, needs_data: bool = True) -> Inputs:
    sets, prediction = _collect(matrix, data, errors, needs_data)
    names = [each.name for each in sets]
    sets = [
        replace(each, name=f"{each.name}-{number}") if names.count(each.name) > 1 else each
        for number, each in enumerate(sets)
    ]
    check(sets)
    return Inputs(sets, prediction)


def split(sets: list[Observations], settings: EnsembleFit) -> tuple[System, list[Part]]:
    """What is fitted, and the data sets that are only tested."""
    rng, fitted, tested = np.random.default_rng(settings.seed), [], []
    known = [(str(number), each.name) for number, each in enumerate(sets)]
    for name in settings.test:
        if not any(name in pair for pair in known):
            listed = ", ".join(" = ".join(pair) for pair in known)
            raise InputError(f"--test: there is no data set {name!r}. Choose from {listed}.")
    for pair, each in zip(known, sets, strict=True):
        count = len(each.values)
        if set(pair) & set(settings.test):
            tested.append(Part(each, np.ones(count, bool)))
        else:
            fitted.append(Part(each, rng.permutation(count) >= int(settings.hold_out * count)))
    if not fitted:
        raise InputError("--test leaves nothing to fit. Use --hold-out to test on part of a set.")
    return System(fitted), tested


def open_conformers(inputs: Inputs, settings: EnsembleFit) -> tuple[Pool | None, list[str]]:
    """The pool of the settings, or that of a prediction if it is still as it was; warnings."""
    from jaxsed.io.structures import open_pool

    if settings.pool is None:
        if inputs.prediction is None:
            return None, []
        try:
            return inputs.prediction.reopen_pool(), []
        except InputError as error:
            return None, [f"No structures are written or clustered. {error} Or give --pool."]
    pool = settings.pool.pool() if hasattr(settings.pool, "pool") else settings.pool
    pool = pool if hasattr(pool, "blocks") else open_pool(pool, topology=settings.topology)
    if len(pool) != (count := inputs.sets[0].matrix.shape[1]):
        raise InputError(
            f"--pool has {len(pool):,} conformers, and the matrix {count:,}. Give the pool that "
            "the matrix was made from."
        )
    return pool, []
