"""Finding the stacks that a table names, and reading images from them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.mrc import MrcFile, open_mrc

LARGEST_BOX = 2048


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False


@dataclass(frozen=True, eq=False)
class Stacks:
    """No file is touched until `files` is asked for."""

    table: str  # the file that names them
    names: list[str]
    #: where a relative name may start, in order of preference
    roots: list[Path]
    which: NDArray  # each particle's stack
    section: NDArray  # and its place there, from 0
    #: the box that the table gives for each particle, if it does
    declared: NDArray | None = None

    @cached_property
    def _found(self) -> list[tuple[Path, Path] | None]:
        """Each stack's root and path. A file name alone serves if no other stack shares it."""
        paths = [Path(name.replace("\\", "/")) for name in self.names]
        shared = Counter(path.name for path in paths)

        def places(path: Path) -> Iterator[tuple[Path, Path]]:
            yield from ((root, root / path) for root in self.roots)
            if shared[path.name] == 1:
                yield self.roots[0], self.roots[0] / path.name

        return [next((pair for pair in places(p) if _is_file(pair[1])), None) for p in paths]

    @property
    def missing(self) -> list[str]:
        return [name for name, found in zip(self.names, self._found, strict=True) if not found]

    @property
    def root(self) -> Path:
        """Where the first relative name starts."""
        return next((found[0] for found in self._found if found), self.roots[0])

    @cached_property
    def files(self) -> list[MrcFile]:
        """Every header, checked against the table."""
        if missing := self.missing:
            more = f" and {len(missing) - 1:,} more" * (len(missing) > 1)
            raise InputError(
                f"{self.table} names a stack that is missing: {missing[0]}{more}. Give the "
                "project folder, from which that path starts, with --images."
            )
        files = [open_mrc(found[1]) for found in self._found if found]
        lengths, boxes, widths = np.array([file.shape for file in files])[self.which].T
        declared = boxes if self.declared is None else self.declared
        for wrong, cause in (
            (
                self.section >= lengths,
                "holds {length:,} images, and row {row:,} of {table} asks for number {number:,}, "
                "an index past its end. The two come from different extractions",
            ),
            (
                (boxes != widths) | (boxes < 8) | (boxes > LARGEST_BOX),
                f"holds images of {{width}} x {{box}}, not squares of 8 to {LARGEST_BOX} pixels",
            ),
            (
                boxes != declared,
                "has a box of {box} pixels, where {table} says {declared:g}. Its pixel size and "
                "shifts cannot be trusted for these images",
            ),
        ):
            for n in np.flatnonzero(wrong)[:1]:
                facts = {"length": lengths[n], "row": n + 1, "number": self.section[n] + 1}
                facts |= {"width": widths[n], "box": boxes[n], "declared": declared[n]}
                cause = cause.format(table=self.table, **facts)
                raise InputError(f"{files[self.which[n]].path} {cause}. Give the matching stack.")
        return files

    @cached_property
    def boxes(self) -> NDArray:
        return np.array([file.shape[1] for file in self.files])[self.which]

    def read(self, rows: NDArray) -> NDArray:
        """Float32 images of particles that share a box size."""
        which, box = self.which[rows], self.boxes[rows[0]]
        if len(stacks := np.unique(which)) == 1:
            images = self.files[stacks[0]].take(self.section[rows])
        else:
            images = np.empty((len(rows), box, box), np.float32)
            for stack in stacks:
                own = which == stack
                images[own] = self.files[stack].take(self.section[rows[own]])
        for row in rows[~np.isfinite(images.sum(axis=(1, 2)))][:1]:
            raise InputError(
                f"{self.files[self.which[row]].path}: image {self.section[row] + 1} holds values "
                f"that are not finite. Remove row {row + 1} of {self.table}, or extract it again."
            )
        return images


def name_stacks(
    table: str, names: list[str], sections: NDArray, roots: list[Path], declared: NDArray | None
) -> Stacks:
    numbers: dict[str, int] = {}
    which = np.array([numbers.setdefault(name, len(numbers)) for name in names])
    return Stacks(table, list(numbers), roots, which, sections, declared)
