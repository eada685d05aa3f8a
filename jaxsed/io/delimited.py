"""Lines of text as cells. What the cells mean is for each reader to say."""

import csv
import re
from collections.abc import Iterable, Sequence

from jaxsed._core.errors import InputError

_QUOTED = re.compile(r'"[^"]*"')
#: Quoted text is one word, and a unit in brackets stays with its title. [A] is a title itself.
_WORD = re.compile(r'"([^"]*)"|(\S+(?: (?:\([^)]{0,40}\)|\[(?![AB]\])[^\]]{0,40}\]))?)')
_SPACED_DECIMAL_COMMAS = re.compile(
    r"\s*(?:[^\s,;]+ +)?[-+]?\d+(,[-+\deE]+)?( +[-+]?\d+(,[-+\deE]+)?)++\s*"
)


def words(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def _fields(lines: Iterable[str], mark: str, label: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{label} is not a table: {error}. Check that it is whole.") from None


def split_line(line: str, mark: str, label: str) -> list[str]:
    """Its cells, stripped. A blank for ``mark`` stands for any run of them."""
    if mark == " ":
        return words(line)
    cells = _fields([line], mark, label)[0] if '"' in line else line.split(mark)
    return list(map(str.strip, cells))


def find_delimiter(lines: list[str]) -> str:
    """The first that most lines have; a blank for columns that are set apart by spaces."""
    sample = [_QUOTED.sub("q", line) for line in lines[:: len(lines) // 400 + 1] if line.strip()]
    for mark in "\t;|,":
        if 2 * sum(mark in line for line in sample) > len(sample):
            spaced = sum(bool(_SPACED_DECIMAL_COMMAS.fullmatch(line)) for line in sample)
            return " " if mark == "," and 2 * spaced > len(sample) else mark
    if 2 * sum(bool(re.search(r"\d +[-+.]?\d", line)) for line in sample) > len(sample):
        return " "
    return max(",\t;", key=lambda mark: sum(mark in line for line in lines[:100]))


def _aligned(line: str) -> list[str]:
    """Where wide gaps set the cells apart, a single blank lies within one."""
    if not re.search(r"[^-+.,\deE\s]", line):
        return line.split()
    wide = re.split(r"\s{2,}|\t", line.strip())
    return [cell.strip('"') for cell in wide] if len(wide) > 1 else words(line)


def split_text(text: str, label: str, most_cells: int) -> Sequence[list[str]]:
    """A row for each line, but for line breaks between quotes."""
    check_cells(10 * text.count("\n"), most_cells, label)  # a row costs as much as ten cells
    lines = text.split("\n")
    mark = find_delimiter(lines)
    check_cells(text.count(mark) - text.count("  ") * (mark == " ") * 2, most_cells, label)
    if mark == " ":
        return list(map(_aligned, lines))
    if '"' not in text:
        return [line.split(mark) for line in lines]
    # A quote that never closes would swallow the rest of the file.
    if sum(line.count('"') % 2 for line in lines) % 2 == 0:
        return _fields((line + "\n" for line in lines), mark, label)
    return [split_line(line, mark, label) for line in lines]


def check_cells(count: int, most: int, label: str) -> None:
    if count > most:
        raise InputError(
            f"{label} is over the limit of {most:,} cells or {most // 10:,} rows. Export less at "
            "once, and delete stray cells far from the table."
        )
