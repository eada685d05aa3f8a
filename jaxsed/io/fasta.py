"""Protein sequences, from a FASTA or plain text file or typed out."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.io import sources
from jaxsed.io.text import decode

_EXTENSIONS = (".fasta", ".fas", ".faa", ".fa", ".seq")
# Position numbers and spacing, and the quotes and separators that a spreadsheet adds.
_LAYOUT = re.compile(r'[\s\d",;]+')
_TYPED = re.compile(r"[A-Za-z\d\s]*\*?\s*")
_SHORTEST_NUMBERED = 20


def _is_fasta_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_EXTENSIONS)


def _stem(name: str) -> str:
    return name.removesuffix(".gz").rsplit(".", 1)[0]


def read_sequences(path_or_letters: str | os.PathLike) -> list[tuple[str, str]]:
    """The name and upper-case one-letter codes of each sequence.

    Case, spaces, position numbers and a final ``*`` do not matter. A sequence without a ``>``
    line is named after its file, or "sequence" if it was typed.
    """
    if isinstance(path_or_letters, str) and is_typed(path_or_letters):
        return _parse(path_or_letters, "The text given", "sequence")
    sequences = []
    for file in sources.files(path_or_letters, _is_fasta_name):
        sequences += _parse(decode(file.raw, file.path), file.path, _stem(file.name))
    if not sequences:
        raise InputError(f"{path_or_letters} holds no FASTA file. Name the file itself.")
    return sequences


def typed(name: str, text: str) -> str:
    """The letters of one sequence that is given as text, such as a spreadsheet's cell."""
    first, *others = _parse(text, f"The sequence {name!r}", name)
    if others:
        raise InputError(f"The sequence {name!r} holds several records. Give one chain.")
    return first[1]


def _is_nucleic(letters: str) -> bool:
    """Repeats of one or two residues, such as poly-alanine, are taken for peptides."""
    bases = sum(map(letters.count, "ACGTUN"))
    return len(letters) > 7 and bases > 0.95 * len(letters) and len(set(letters)) > 2


def check_protein(name: str, letters: str) -> None:
    """Every letter is the code of some residue, so other text shows only in their proportions."""
    if _is_nucleic(letters):
        raise InputError(
            f"The sequence {name!r} looks like DNA or RNA, not a protein. Translate it first."
        )
    odd = {code: count for code in "BJOUZ" if (count := letters.count(code))}
    if sum(odd.values()) > max(2, len(letters) / 20) or 2 * letters.count("X") > len(letters):
        raise InputError(
            f"The sequence {name!r} has too many of the letters {', '.join(odd) or 'X'} to be a "
            "protein. Give the one-letter codes of its amino acids."
        )


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """``count`` is its sequences."""
    lengths = [len(letters) for _, letters in read_sequences(path)]
    group = {"residues": sum(lengths), "lengths": [min(lengths), max(lengths)]}
    return {"kind": "sequences", "count": len(lengths), "groups": [group]}


def is_fasta(path: str | os.PathLike) -> bool:
    """By its extension, or because it starts with a record."""
    if not Path(path).is_file():
        return False
    if _is_fasta_name(Path(path).name):
        return True
    with suppress(OSError), Path(path).open("rb") as stream:
        start = stream.read(2000).replace(b"\0", b"")
        return bool(re.match(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*>", start))
    return False


def is_typed(text: str) -> bool:
    """Whether this is a sequence itself, and not the name of a file."""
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
            if first is None and not letters and re.search(r"\d[,;\t]\d", line):
                raise InputError(f"{where} is a table of numbers. Give a protein's sequence.")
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
