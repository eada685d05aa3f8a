"""Settings of the sequence assay, and of predicting and learning crystallization outcomes."""

import re
from dataclasses import dataclass
from typing import Any

from jaxsed.settings.assays import names
from jaxsed.settings.fields import Settings, boolean, integer, option, text


def _tag(value: Any) -> str:
    word = "".join(str(value).split())
    if word.lower() in ("auto", "none"):
        return word.lower()
    if not re.fullmatch(r"[0-9]{1,4}|[A-Za-z]+", word):
        raise ValueError(f"{value!r} is not auto, none, a count of residues or a tag's letters.")
    return word.upper()


def _pattern(value: Any) -> str:
    try:
        return re.compile(str(value)).pattern
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}.") from None


@dataclass(frozen=True, kw_only=True)
class Sequences(Settings):
    """Options of `jaxsed.assays.sequence`."""

    tag: str = option(
        "auto",
        _tag,
        "auto|none|N|LETTERS",
        "The tag that the sequences include: N leading residues, or its letters at either end. "
        "auto finds His tags and the protease site after them.",
    )
    per_residue: bool = option(False, boolean, "", "Also give each residue's disorder.")


@dataclass(frozen=True, kw_only=True)
class _SampleSheet(Settings):
    sheet: str | None = option(
        None, text, "NAME", "Which sheet of a workbook. Default: the one that lists samples."
    )


@dataclass(frozen=True, kw_only=True)
class Predict(_SampleSheet):
    """Options of `jaxsed.crystal.predict`."""

    model: str | None = option(
        None, text, "PATH", "A tree.json, or the folder, from crystal train. Default: HyXG-1."
    )


@dataclass(frozen=True, kw_only=True)
class Train(_SampleSheet):
    """Options of `jaxsed.crystal.train`."""

    outcome: str | None = option(
        None,
        text,
        "COLUMN",
        "Diffraction scores, or success and failure. Default: the column titled DS, resolution, "
        "outcome or the like.",
    )
    labels: str | None = option(
        None, text, "FILE", "Outcomes by sample name, as two columns or shaped like FASTA."
    )
    group: str | None = option(
        None,
        text,
        "COLUMN",
        "Samples that share a value are never split between training and testing. Default: the "
        "column titled group, target or centre, or else similar sequences.",
    )
    group_pattern: str | None = option(
        None, _pattern, "REGEX", "The part of each name that is its group, such as '[^_]+$'."
    )
    variables: tuple[str, ...] | None = option(
        None,
        names,
        "A,B",
        "What the models may use, columns of your own included. Default: all of the paper's.",
    )
    min_leaf: int | None = option(
        None, integer(1, 10**5), "N", "Fewest samples in a leaf. Default: 7, or a tenth of all."
    )
    max_leaves: int = option(16, integer(2, 64), "N", "The largest tree to try.")
    folds: int = option(10, integer(3, 1000), "N", "Folds of the test of each model.")
    seed: int = option(0, integer(0, 2**32 - 1), "N", "Seed of the folds and the error estimates.")
