"""One structure file: an index of its models, each of which is read when it is asked for."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.structures import cif, pdb
from jaxsed.io.structures.records import Frame, clean
from jaxsed.io.text import check_unpacked, opened, read_text

_CHUNK = 2**22
#: A no-break space or a minus sign, which take more than their column
_TYPESET = re.compile(b"\xa0|\xe2\x88\x92")
#: of one model, and of a file that has to be converted in memory
MAX_BYTES = 2**29
_SMALLER = "Check that it is a structure, and save it as plain ASCII without its solvent."


class StructureFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._converted: bytes | None = None
        self._header = b""
        with self._stream() as stream:
            head = stream.read(2**16)
        self.checksum = checksum(path)
        # Models are found by their byte offsets, which takes one byte a character and line feeds.
        if not head[:4].isascii() or b"\0" in head or b"\n" not in head or _TYPESET.search(head):
            self._converted = self._whole()
            head = self._converted[: 2**16]
        self._spans = self._index_cif() if cif.is_cif(head) else self._index_pdb()
        if not self._spans:
            raise InputError(f"{path} has no atom records. Give a PDB or mmCIF structure.")

    def __len__(self) -> int:
        return len(self._spans)

    def where(self, model: int) -> str:
        return f"{self.path}, model {model + 1}" if len(self) > 1 else str(self.path)

    def frames(self, models: Iterable[int]) -> Iterator[Frame]:
        parse = cif.frame if self._header else pdb.frame
        with self._stream() as stream:
            for model in models:
                start, stop = self._spans[model]
                self._check_size(stop - start)
                stream.seek(start)
                raw = stream.read(stop - start)
                if len(raw) < stop - start:
                    raise InputError(f"{self.path} changed while it was being read. Run again.")
                yield parse(self._header + raw, self.where(model))

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        with opened(self.path) as stream:
            yield stream if self._converted is None else io.BytesIO(self._converted)

    def _check_size(self, size: int) -> None:
        if size > MAX_BYTES:
            raise InputError(
                f"{self.path} has over {MAX_BYTES // 2**20} MiB that must be read at once. "
                f"{_SMALLER}"
            )

    def _whole(self) -> bytes:
        """As ASCII."""
        if self._converted is not None:
            return self._converted
        text = read_text(self.path, MAX_BYTES, _SMALLER)
        return text.replace("\xa0", " ").replace("\N{MINUS SIGN}", "-").encode("ascii", "replace")

    def _chunks(self) -> Iterator[bytes]:
        with self._stream() as stream:
            while chunk := stream.read(_CHUNK):
                check_unpacked(self.path, stream.tell())
                yield chunk + stream.readline(_CHUNK)

    def _index_cif(self) -> list[pdb.Span]:
        try:
            spans, self._header = cif.spans(self._chunks())
        except cif.Irregular:
            self._converted = cif.regular(self._whole(), str(self.path))
            try:
                spans, self._header = cif.spans(self._chunks())
            except cif.Irregular:
                return []
        return spans

    def _index_pdb(self) -> list[pdb.Span]:
        self._spans, models = pdb.spans(self._chunks())
        if len(self) > 1 and not models and _are_subunits(*self.frames([0, 1])):
            self.warnings.append(
                f"{self.path} has {len(self)} parts separated by END, which are read as subunits "
                "of one structure. If they are conformers, put each between MODEL and ENDMDL."
            )
            return [(self._spans[0][0], self._spans[-1][1])]
        return self._spans


def _are_subunits(first: Frame, second: Frame) -> bool:
    """END separates frames in some programs' files, and subunits in files that were joined.

    Subunits do not overlap, and they are either different molecules or exact copies.
    """
    from scipy.spatial import KDTree

    try:
        parts = [clean(frame.records(), "") for frame in (first, second)]
    except InputError:
        return True  # one holds only the solvent
    one, two = first.xyz[parts[0].kept], second.xyz[parts[1].kept]
    gaps = np.asarray(KDTree(one).query(two)[0])
    if np.mean(gaps < 1.5) > 0.05:
        return False
    names = [set(zip(p.atoms.chain, p.atoms.residue, p.atoms.name, strict=True)) for p in parts]
    if names[0] != names[1] or len(one) != len(two):
        return len(names[0] & names[1]) < 0.9 * max(map(len, names))
    radii = [np.sort(np.linalg.norm(xyz - xyz.mean(0), axis=1)) for xyz in (one, two)]
    return bool(np.abs(radii[0] - radii[1]).max() < 0.02)
