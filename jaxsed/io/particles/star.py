"""STAR tables, with each value kept as it was written so that it can be written back."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    tags: list[str]  # without the underscore; looked up in any letter case
    cells: NDArray  # object [row, tag]: text, with its quotes
    loop: bool = True
    path: str = ""

    def __len__(self) -> int:
        return len(self.cells)

    def _column(self, tag: str) -> int | None:
        return next((n for n, own in enumerate(self.tags) if own.lower() == tag.lower()), None)

    def __contains__(self, tag: str) -> bool:
        return self._column(tag) is not None

    def text(self, tag: str) -> list[str]:
        cells = self.cells[:, self._column(tag)].tolist()
        return [cell[1:-1] if cell[:1] in "'\"" else cell for cell in cells]

    def numbers(self, tag: str) -> NDArray:
        """No value in a STAR file has a thousands separator, so a comma is a decimal mark."""
        try:
            values = self.cells[:, self._column(tag)].astype(float)
        except ValueError:
            values = np.array([_number(cell) for cell in self.text(tag)])
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise InputError(
                f"{self.path}: _{tag} in row {bad[0] + 1} of data_{self.name} is "
                f"{self.text(tag)[bad[0]]!r}, not a number. Correct or remove the row."
            )
        return values

    def with_columns(self, **columns: Any) -> "Block":
        """Columns that exist are replaced where they stand, and others are appended."""
        new = [tag for tag in columns if tag not in self]
        cells = np.concatenate([self.cells, np.empty((len(self), len(new)), object)], axis=1)
        block = replace(self, tags=self.tags + new, cells=cells)
        for tag, values in columns.items():
            cells[:, block._column(tag)] = _cells(np.broadcast_to(values, len(self)))
        return block


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan


def _cells(values: NDArray) -> list[str]:
    if values.dtype.kind == "f":
        return [f"{value:.6f}" for value in values.tolist()]
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    plain = re.compile(r"[^\s'\"_#$;]\S*")
    return [text if plain.fullmatch(text) else f'"{text}"' for text in values.tolist()]


def new_block(name: str, count: int, **columns: Any) -> Block:
    return Block(name, [], np.empty((count, 0), object)).with_columns(**columns)


def optics_block(count: int, **columns: Any) -> Block:
    numbers = np.arange(count) + 1
    return new_block(
        "optics",
        count,
        rlnOpticsGroupName=[f"opticsGroup{number}" for number in numbers],
        rlnOpticsGroup=numbers,
        rlnImageDimensionality=np.array(2),
        **columns,
    )


def parse_star(text: str, path: str) -> list[Block]:
    """Whatever stands before the first block is skipped, as RELION does."""
    from gemmi import cif

    text = text.replace("\xa0", " ")
    if not (start := re.search(r"^[ \t]*data_", text, re.MULTILINE | re.IGNORECASE)):
        raise InputError(f"{path} has no data_ block, so it is not a STAR file. Check the file.")
    text = "\n" * text.count("\n", 0, start.start()) + text[start.start() :] + "\n"
    # CIF allows only ASCII outside quotes, whereas paths may be in any script.
    if not text.isascii():
        unquoted = r"(?m)#.*$|\"[^\"\n]*\"|'[^'\n]*'|(?<!\S)([^\s\"']*[^\s!-~]\S*)"
        text = re.sub(unquoted, lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    try:
        document = cif.read_string(text, check_level=0)
    except (ValueError, RuntimeError) as error:
        cause = re.sub(r"^\w+:(\d+)\S*", r"line \1:", str(error))
        raise InputError(
            f"{path} is not valid STAR ({cause}). Each row needs one value for each label, "
            "separated by spaces or tabs. Check also that the file is not cut short."
        ) from None
    blocks = []
    for block in document:
        name = block.name.strip()
        pairs: list[Any] = [item.pair for item in block if item.pair]
        tables = [([tag for tag, _ in pairs], [value for _, value in pairs], False)] * bool(pairs)
        tables += [(item.loop.tags, item.loop.values, True) for item in block if item.loop]
        for tags, values, loop in tables:
            if len({tag.lower() for tag in tags}) < len(tags):
                raise InputError(f"{path}: data_{name} has a label twice. Remove one column.")
            cells = np.array(values, object).reshape(-1, len(tags))
            blocks.append(Block(name, [tag[1:] for tag in tags], cells, loop, path))
    return blocks


def format_star(blocks: list[Block], comment: str = "") -> str:
    """With RELION's version line before each block if there is an optics table."""
    lines = [f"# {comment}"] * bool(comment)
    versioned = any(block.name.lower() == "optics" for block in blocks)
    for block in blocks:
        lines += ["", "# version 30001"] * versioned + ["", f"data_{block.name}", ""]
        if block.loop:
            lines += ["loop_", *(f"_{tag} #{n}" for n, tag in enumerate(block.tags, 1))]
            lines += map(" ".join, block.cells.tolist())
        else:
            lines += [
                f"_{tag} {cell}" for tag, cell in zip(block.tags, block.cells[0], strict=True)
            ]
    return "\n".join(lines) + "\n\n"
