"""What each conformer of a pool predicts for a file of RDCs, PCS or PREs."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.nmr import alignment, carrier, metal, relaxation
from jaxsed.ensemble.nmr.couplings import read_couplings
from jaxsed.ensemble.nmr.sites import matching_facts
from jaxsed.ensemble.nmr.streaming import check_finite, pool_lookup
from jaxsed.io.atoms import Pool
from jaxsed.io.nmr.rows import Measurements, Row, listed
from jaxsed.io.observations import Observations
from jaxsed.settings.nmr import NmrPrediction, PcsPool, PrePool, RdcPool

type Prediction = tuple[Observations, dict[str, Any]]


def _about(data: Measurements, rows: list[Row], *others: Measurements) -> dict[str, Any]:
    return {
        "name": Path(data.path.removesuffix(".gz")).stem,
        "labels": [row.label for row in rows],
        "checksums": {file.path: file.checksum for file in (data, *others)},
    }


def predict_rdc(
    pool: Pool, path: str | os.PathLike, settings: NmrPrediction, progress: Progress = silent
) -> Prediction:
    """Steric couplings in Hz. Their size depends on the medium's strength, so a scale is free."""
    chosen: RdcPool = settings.part(RdcPool, path)
    lookup = pool_lookup(pool)
    found = read_couplings(lookup, path, chosen, "rdc-")
    matrix, gram = alignment.steric_matrix(
        pool, lookup, found.bonds, chosen.volume_fraction, progress
    )
    check_finite(matrix, found.matched.rows, pool.label)
    sign, warnings = -1 if chosen.sign == "flip" else 1, list(found.warnings)
    if chosen.sign == "auto":
        sign, reason = alignment.detect_sign(matrix, found.values, found.errors, found.data.path)
        if sign < 0:
            warnings.append(
                f"The couplings in {path} have the opposite sign to the steric prediction, and "
                f"were reversed. {reason}. --rdc-sign keep leaves them."
            )
    values = sign * found.values
    observations = Observations(
        **_about(found.data, found.matched.rows),
        kind="rdc",
        matrix=matrix,
        values=values,
        errors=found.errors,
        scaled=True,
        warnings=warnings,
    )
    return observations, {
        "medium": found.medium,
        "bond_types": list(dict.fromkeys(found.kinds.tolist())),
        "sign_flipped": sign < 0,
        "volume_fraction": chosen.volume_fraction,
        **alignment.svd_floor(gram, found.bonds.sizes, values, found.errors),
        **matching_facts(found.matched),
    }


def predict_pcs(
    pool: Pool, path: str | os.PathLike, settings: NmrPrediction, progress: Progress = silent
) -> Prediction:
    """Shifts in ppm, from a tensor and a metal that move with the domain that carries them."""
    chosen: PcsPool = settings.part(PcsPool, path)
    lookup = pool_lookup(pool)
    shifts = reference = metal.read_shifts(lookup, path, chosen, "pcs-")
    if chosen.reference:
        own = settings.part(PcsPool, chosen.reference)
        reference = metal.read_shifts(lookup, chosen.reference, own, "pcs-")
    matrix, facts, warnings = carrier.carried_shifts(
        pool, lookup, shifts, reference, chosen, progress
    )
    check_finite(matrix, shifts.matched.rows, pool.label)
    observations = Observations(
        **_about(shifts.data, shifts.matched.rows, reference.data),
        kind="pcs",
        matrix=matrix,
        values=shifts.values,
        errors=shifts.errors,
        warnings=list(dict.fromkeys(shifts.warnings + reference.warnings + warnings)),
    )
    return observations, facts | matching_facts(shifts.matched)


def predict_pre(
    pool: Pool, path: str | os.PathLike, settings: NmrPrediction, progress: Progress = silent
) -> Prediction:
    """Gamma2 in 1/s. Ratios are converted, since only the rates are linear in the weights."""
    chosen: PrePool = settings.part(PrePool, path)
    lookup = pool_lookup(pool)
    label = relaxation.find_label(lookup, chosen, "pre-")
    found = relaxation.read_relaxation(lookup, path, chosen, label, "pre-")
    tau, doubts = relaxation.correlation_time(lookup, label, chosen, "pre-")
    values, errors, warnings = found.values, found.errors, found.warnings + doubts
    seen = values > errors if found.kind == "ratio" else np.ones(len(values), bool)
    if not seen.any():
        raise InputError(f"No ratio in {path} exceeds its error. Check them, or set --pre-error.")
    bleached = [row.label for row, kept in zip(found.matched.rows, seen, strict=True) if not kept]
    matched, values, errors = found.matched.only(seen), values[seen], errors[seen]
    if found.kind == "ratio":
        values, errors = relaxation.rates_from_ratios(values, errors, chosen.r2, chosen.delay_ms)
        warnings.append(
            f"The intensity ratios in {path} are converted to rates with R2 = {chosen.r2:g}/s "
            f"(--pre-r2) and a delay of {chosen.delay_ms:g} ms (--pre-delay-ms)."
        )
    if bleached:
        warnings.append(
            f"{len(bleached)} ratios are within their error of 0, so they give no rate and are "
            f"left out: {listed(bleached)}."
        )
    matrix = relaxation.rate_matrix(pool, matched, label, tau, chosen, progress)
    observations = Observations(
        **_about(found.data, matched.rows),
        kind="pre",
        matrix=matrix,
        values=values,
        errors=np.maximum(errors, chosen.relative_error * np.abs(values)),
        scaled=bool(doubts),
        warnings=warnings,
    )
    facts = {"label": label.name, "tau_c_ns": tau, "measured": found.kind, "bleached": bleached}
    return observations, facts | matching_facts(matched)
