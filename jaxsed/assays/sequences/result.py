"""The sequence variables of some proteins. They are plain numbers, and need no JAX."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from jaxsed.io.result import Result
from jaxsed.io.tables import format_rows

_COLUMNS = ("name", "length", "mw", "gravy", "dis_max", "dis_t", "tag_n", "tag_c")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SequenceResult(Result):
    """docs/crystallization.md describes every attribute."""

    kind: ClassVar[str] = "assay sequence"
    report: ClassVar[str] = "sequence"

    sequences: list[dict[str, Any]]
    #: of all residues, one sequence after another
    residue_disorder: NDArray
    residue_rem465: NDArray

    @property
    def count(self) -> int:
        return len(self.sequences)

    def profiles(self) -> list[tuple[NDArray, NDArray]]:
        """For each sequence, its residues' probability of disorder and of lying in a stretch."""
        ends = np.cumsum([row["length"] for row in self.sequences[:-1]], dtype=int)
        both = np.split(self.residue_disorder, ends), np.split(self.residue_rem465, ends)
        return list(zip(*both, strict=True))

    def files(self) -> dict[str, Any]:
        files = {"sequences.csv": format_rows(self.sequences, (*_COLUMNS, "disordered_fraction"))}
        residues = [
            {"name": row["name"], "position": position, "residue": code, "disorder": value}
            for row in self.sequences
            if "disorder" in row
            for position, (code, value) in enumerate(
                zip(row["residues"], row["disorder"], strict=True), 1
            )
        ]
        if residues:
            files["residues.csv"] = format_rows(residues, list(residues[0]))
        return files

    def __repr__(self) -> str:
        return f"<SequenceResult: {self.count} sequences>"
