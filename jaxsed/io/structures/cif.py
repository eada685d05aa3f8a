"""mmCIF files: where their models lie, and one model's atoms, parsed by gemmi."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.io.structures.pdb import Span
from jaxsed.io.structures.records import Frame, Record

_START = re.compile(rb"^[ \t]*data_", re.I | re.M)
_HEADER = re.compile(rb"\n(?:[ \t]*_atom_site\.\S+\s*\n)+", re.I)
_END = re.compile(rb"\n[ \t]*(?:_|loop_|data_)")
_TOKEN = re.compile(rb"""'.{0,200}?'(?=\s|$)|".{0,200}?"(?=\s|$)|\S+""")
_MODEL = "pdbx_PDB_model_num"
_MODEL_TAG = b"_atom_site.pdbx_pdb_model_num"
#: A model's end is found by bisection, but stray atoms among the last lines are looked for.
_FEW = 32
#: The columns that can hold each field of a record. The author's names are those of PDB files.
_COLUMNS = (
    ("auth_asym_id", "label_asym_id"),
    ("auth_seq_id", "label_seq_id"),
    ("pdbx_PDB_ins_code",),
    ("auth_comp_id", "label_comp_id"),
    ("auth_atom_id", "label_atom_id"),
    ("type_symbol",),
    ("label_alt_id",),
)


class Irregular(Exception):
    """An atom takes several lines, or models are mixed, so a model is not a run of lines."""


def is_cif(head: bytes) -> bool:
    """A title may stand above its first block, but no atom."""
    return bool((found := _START.search(head)) and b"\nATOM  " not in head[: found.start()])


def _document(raw: bytes, where: str) -> Any:
    import gemmi

    try:
        return gemmi.cif.read_string(raw)
    except (ValueError, RuntimeError) as error:
        cause = str(error).split(": ", 1)[-1]
        raise InputError(
            f"{where} is not valid mmCIF ({cause}). It may be cut short: copy or save it again."
        ) from None


def regular(raw: bytes, where: str) -> bytes:
    """The atoms alone, one a line, model by model."""
    start = found.start() if (found := _START.search(raw)) else 0
    table = _document(raw[start:], where)[0].find_mmcif_category("_atom_site.")
    tags, models = [tag.lower().encode() for tag in table.tags], {}
    for row in table:
        model = row[tags.index(_MODEL_TAG)] if _MODEL_TAG in tags else ""
        models.setdefault(model, []).append(" ".join(row))
    lines = ["data_atoms", "loop_", *table.tags, *(row for rows in models.values() for row in rows)]
    return "\n".join([*lines, ""]).encode()


def spans(chunks: Iterable[bytes]) -> tuple[list[Span], bytes]:
    """Each model's rows, and the header that they need. Chunks hold whole lines."""
    header, tags, pending = b"", [], b""
    starts: dict[bytes, int] = {}
    offset, current = 0, None

    def model(line: bytes) -> bytes | None:
        tokens = _TOKEN.findall(line)
        if not tokens or tokens[0].startswith(b"#"):
            return None
        if len(tokens) != len(tags):
            raise Irregular
        return tokens[tags.index(_MODEL_TAG)] if _MODEL_TAG in tags else b""

    for chunk in chunks:
        if not header:
            chunk, pending = pending + chunk, b""
            found = _HEADER.search(chunk)
            if found is None or found.end() == len(chunk):
                pending = chunk[found.start() if found else -1 :]
                offset += len(chunk) - len(pending)
                continue
            header, tags = b"data_model\nloop_" + found.group(), found.group().lower().split()
            chunk, offset = chunk[found.end() :], offset + found.end()
        end = _END.search(b"\n" + chunk)
        lines = chunk[: end.start() if end else None].splitlines(keepends=True)
        at = 0
        while at < len(lines):
            here = model(lines[at])
            if here is not None and here != current:
                if here in starts:
                    raise Irregular
                starts[here], current = offset, here
            stop = at + 1
            if here is not None and len(lines) - at > _FEW:
                stop = bisect_left(lines, True, stop, key=lambda line, m=here: model(line) != m)
            offset += sum(map(len, lines[at:stop]))
            at = stop
        if end:
            break
    return list(pairwise([*starts.values(), offset])), header


def frame(raw: bytes, where: str) -> Frame:
    import gemmi

    block = _document(raw, where)[0]

    def column(*names: str) -> list[str]:
        found = (list(block.find_values(f"_atom_site.{name}")) for name in names)
        return next((values for values in found if values and values[0] not in "?."), [])

    try:
        xyz = np.array([column(f"Cartn_{axis}") for axis in "xyz"], float).T
    except ValueError:
        xyz = np.empty(0)
    if not xyz.size or not np.isfinite(xyz).all():
        raise InputError(f"{where} lacks Cartesian coordinates for some atoms. Save it again.")
    if len(set(column(_MODEL))) > 1:
        raise InputError(f"{where} mixes the rows of several models. Sort them by model.")
    columns = [
        list(block.find_values(f"_atom_site.{names[0]}")) if len(names) == 1 else column(*names)
        for names in _COLUMNS
    ]

    def records() -> list[Record]:
        texts = [list(map(gemmi.cif.as_string, values or ["."] * len(xyz))) for values in columns]
        try:
            return [
                Record(chain, int(number or 0), code, kind.upper(), name.upper(), *rest)
                for chain, number, code, kind, name, *rest in zip(*texts, strict=True)
            ]
        except ValueError:
            raise InputError(f"{where} has residue numbers that are not integers.") from None

    return Frame("\n".join(map(" ".join, columns)).encode(), xyz, records)
