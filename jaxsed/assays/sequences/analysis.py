"""Mass, hydropathy and the longest disordered stretch of each sequence."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.assays.sequences import disorder
from jaxsed.assays.sequences.result import SequenceResult
from jaxsed.assays.sequences.tags import tag_lengths
from jaxsed.assays.series import listed
from jaxsed.io import fasta
from jaxsed.io.checksums import checksum
from jaxsed.io.result import provenance
from jaxsed.kernels.composition import hydropathy, protein_mass
from jaxsed.settings.crystal import Sequences

_SHORTEST_RELIABLE = 30


def cautions(records: Sequence[tuple[str, str]]) -> list[str]:
    found = []
    if vague := [name for name, letters in records if any(code in letters for code in "XBZ")]:
        found.append(f"MW is approximate where X, B or Z stand for residues: {listed(vague)}.")
    if short := [name for name, letters in records if len(letters) < _SHORTEST_RELIABLE]:
        found.append(f"Disorder was learnt on proteins, not on peptides such as {listed(short)}.")
    return found


def variables(
    records: Sequence[tuple[str, str]], tags: Sequence[str]
) -> tuple[list[dict[str, Any]], list[np.ndarray]]:
    """A row for each name and its letters, and each residue's chance of lying in a stretch."""
    rows, bare = [], {}
    for index, ((name, letters), tag) in enumerate(zip(records, tags, strict=True)):
        fasta.check_protein(name, letters)
        try:
            start, end = tag_lengths(letters, tag)
        except ValueError as error:
            raise InputError(f"The sequence {name!r} {error}.") from None
        if start or end:
            bare[index] = letters[start : len(letters) - end]
        row = {"name": name, "length": len(letters), "mw": round(protein_mass(letters), 2)}
        rows.append(row | {"gravy": hydropathy(letters), "tag_n": start, "tag_c": end})
    chains = [letters for _, letters in records] + list(bare.values())
    scores = disorder.scores(disorder.network("rem465"), chains)
    untagged = dict(zip(bare, scores[len(rows) :], strict=True))
    for index, row in enumerate(rows):
        found = disorder.stretches(scores[index])
        without = disorder.stretches(untagged[index]) if index in untagged else found
        row |= {"dis_max": disorder.longest(found), "dis_t": disorder.longest(without)}
        row["stretches"] = found
    return rows, scores[: len(rows)]


def sequence(source: str | os.PathLike | Mapping[str, str], **options: Any) -> SequenceResult:
    """The sequence variables of a FASTA file, typed letters, or a mapping of names to letters.

    ``options`` are the fields of `jaxsed.settings.crystal.Sequences`.
    """
    settings = Sequences(**options)
    if isinstance(source, Mapping):
        records = [(str(name), fasta.typed(name, text)) for name, text in source.items()]
        if not records:
            raise InputError("No sequence was given. Map each name to its letters.")
    else:
        records = fasta.read_sequences(source)
    label, checksums = "", {}
    if not isinstance(source, Mapping) and os.path.isfile(source):  # noqa: PTH113  (never raises)
        label = Path(source).name
        checksums[label] = checksum(source)
    try:
        rows, in_stretch = variables(records, [settings.tag] * len(records))
    except InputError as error:
        raise InputError(f"{label}: {error}" if label else str(error)) from None
    scores = disorder.scores(disorder.network("disorder"), [letters for _, letters in records])
    for row, score, (_, letters) in zip(rows, scores, records, strict=True):
        row["disordered_fraction"] = int(np.count_nonzero(score > 0.5)) / len(score)
        if settings.per_residue:
            row |= {"residues": letters, "disorder": score.astype(float).round(4).tolist()}
    return SequenceResult(
        sequences=rows,
        residue_disorder=np.concatenate(scores),
        residue_rem465=np.concatenate(in_stretch),
        **provenance(
            label=label,
            settings={"sequence": asdict(settings)},
            checksums=checksums,
            warnings=cautions(records),
        ),
    )
