"""Protein sequences, from a FASTA or plain text file or typed out."""

import os
import re

from jaxsed._core.errors import InputError
from jaxsed.io import sources
from jaxsed.io.text import decode

_EXTENSIONS = (".fasta", ".fas", ".faa", ".fa", ".seq")
# Position numbers and spacing, and the quotes and separators that a spreadsheet adds.
_LAYOUT = re.compile(r'[\s\d",;\x1a]+')
_TYPED = re.compile(r"[A-Za-z\d\s]*\*?\s*")
_SHORTEST_NUMBERED = 20


def read_sequences(path_or_letters: str | os.PathLike) -> list[tuple[str, str]]:
    """The name and upper-case one-letter codes of each sequence.

    Case, spaces, position numbers and a final ``*`` do not matter. A sequence without a ``>``
    line is named after its file, or "sequence" if it was typed.
    """
    if isinstance(path_or_letters, str) and _is_typed(path_or_letters):
        return _parse(path_or_letters, "The text given", "sequence")
    sequences = []
    for file in sources.files(path_or_letters, lambda name: name.lower().endswith(_EXTENSIONS)):
        sequences += _parse(decode(file.raw, file.path), file.path, file.name.rsplit(".", 1)[0])
    if not sequences:
        raise InputError(f"{path_or_letters} holds no FASTA file. Name the file itself.")
    return sequences


def _is_typed(text: str) -> bool:
    if text.lstrip().startswith(">"):
        return True
    # A short word with digits, such as seq1, is a file name.
    numbered_word = len(text) < _SHORTEST_NUMBERED and re.fullmatch(r"\w*\d\w*", text)
    # Unlike Path's, this test does not raise on a name that is too long for a file.
    return bool(_TYPED.fullmatch(text)) and not numbered_word and not os.path.isfile(text)  # noqa: PTH113


def _parse(text: str, where: str, default_name: str) -> list[tuple[str, str]]:
    lines = [line.strip(' \t"') for line in text.splitlines()]
    # Whatever stands above the first record is a title.
    first = next((index for index, line in enumerate(lines) if line.startswith(">")), None)
    records: list[tuple[str, list[str]]] = [(default_name, [])] if first is None else []
    for number, line in enumerate(lines[first:], (first or 0) + 1):
        if line.startswith(">"):
            words = line[1:].strip(' \t",;').split()
            records.append((words[0] if words else f"{default_name} {len(records) + 1}", []))
        elif not line.startswith((";", "#")):
            letters = _LAYOUT.sub("", line)
            if bad := re.search(r"[^A-Za-z*]", letters):
                raise InputError(
                    f"{where}, line {number}: {bad[0]!r} is not a one-letter amino acid code. "
                    "Give the bare sequence, or FASTA without alignment gaps."
                )
            records[-1][1].append(letters.upper())
    sequences = [(name, "".join(parts).rstrip("*")) for name, parts in records]
    for name, letters in sequences:
        if not letters:
            raise InputError(f"{where} has no residues for {name!r}. Add its one-letter codes.")
        if "*" in letters:
            raise InputError(
                f"{where} has a stop (*) after residue {letters.index('*')} of {name!r}. "
                "End the sequence there, or give each chain its own '>' line."
            )
    return sequences
