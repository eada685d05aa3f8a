"""The atoms that all conformers of a pool share, and the pool itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Protocol, SupportsIndex

from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Atoms:
    """One entry per atom, named as in the file. Waters and alternative locations are gone."""

    chain: NDArray  # str
    residue: NDArray  # int
    insertion: NDArray  # str; mostly empty
    residue_name: NDArray  # str
    name: NDArray  # str
    element: NDArray  # str, such as C or Zn; deuterium is H
    #: bool: whether it belongs to a ligand or an ion, rather than to a protein or nucleic acid
    hetero: NDArray

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, index: NDArray | SupportsIndex) -> "Atoms":
        return Atoms(**{field.name: getattr(self, field.name)[index] for field in fields(self)})


class Pool(Protocol):
    """Conformers that are read as they are needed. Coordinates are in angstroms."""

    atoms: Atoms
    label: str
    checksums: dict[str, str]
    warnings: list[str]

    def __len__(self) -> int: ...
    def blocks(self, size: int) -> Iterator[NDArray]:
        """[conformer, atom, 3], in order. The last block may be short."""
        ...

    def take(self, indices: Sequence[int] | NDArray) -> NDArray:
        """[conformer, atom, 3] of some conformers."""
        ...
