"""NMR-STAR and NEF loops."""

import math
import re
from collections.abc import Iterator
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io.nmr.rows import Row, Site, atom_name, residue_number

LOOP = re.compile(r"^[ \t]*loop_\s+_", re.MULTILINE | re.IGNORECASE)
_CATEGORIES = {
    "rdc": ("_rdc", "_rdc_constraint", "_nef_rdc_restraint"),
    "shift": ("_atom_chem_shift", "_nef_chemical_shift"),
}
# Tags in order of preference. Structures carry the authors' numbers, not BMRB's own.
_CHAIN = ("pdb_strand_id", "auth_asym_id", "chain_code", "entity_assembly_id")
_RESIDUE = ("pdb_residue_no", "auth_seq_id", "sequence_code", "seq_id", "comp_index_id")
_RESIDUE_NAME = ("comp_id", "residue_name", "auth_comp_id")
_ATOM = ("atom_id", "atom_name", "auth_atom_id")
_VALUE = ("val", "rdc_val", "target_value", "value")
_ERROR = ("val_err", "rdc_val_err", "target_value_uncertainty", "value_uncertainty")


def _loops(block: Any) -> Iterator[tuple[str, Any]]:
    for item in block:
        if item.frame is not None:
            yield from _loops(item.frame)
        elif item.loop is not None:
            yield block.name, item.loop


def _first(entry: dict[str, str], tags: tuple[str, ...], suffix: str = "") -> str:
    return next((entry[tag + suffix] for tag in tags if entry.get(tag + suffix)), "")


def _site(entry: dict[str, str], suffix: str) -> Site | None:
    chain, residue, name, atom = (
        _first(entry, tags, suffix) for tags in (_CHAIN, _RESIDUE, _RESIDUE_NAME, _ATOM)
    )
    number = residue_number(residue)
    return Site(chain, *number, name, atom_name(atom)) if number and atom else None


def read_star(text: str, path: str, quantity: str) -> tuple[list[Row], list[str]]:
    from gemmi import cif

    if start := re.search(r"^[ \t]*data_", text, re.MULTILINE | re.IGNORECASE):
        text = "\n" * text.count("\n", 0, start.start()) + text[start.start() :]
    else:
        text = "data_frames " + text
    try:
        document = cif.read_string(text.encode("ascii", "backslashreplace"))
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not valid STAR ({error}). Correct that place.") from None
    rows, unassigned = [], 0
    for frame, loop in (found for block in document for found in _loops(block)):
        if loop.tags[0].lower().partition(".")[0] not in _CATEGORIES.get(quantity, ()):
            continue
        tags = [tag.lower().partition(".")[2] for tag in loop.tags]
        cells = [cif.as_string(cell) for cell in loop.values]
        for start in range(0, len(cells), len(tags)):
            entry = dict(zip(tags, cells[start : start + len(tags)], strict=True))
            where = f"row {start // len(tags) + 1} of {frame}"
            found = [_site(entry, end) for end in (("_1", "_2") if quantity == "rdc" else ("",))]
            try:
                value, error = (float(_first(entry, t) or math.nan) for t in (_VALUE, _ERROR))
            except ValueError as cause:
                raise InputError(f"{path}, {where}: {cause}. Correct the row.") from None
            if None in found or math.isnan(value):
                unassigned += 1
            else:
                rows.append(Row(tuple(filter(None, found)), value, error, frame, where))
    return rows, [f"{unassigned} rows lack atoms or a value, and were not read."] * bool(unassigned)
