"""What the commands print. Results go to standard output, everything else to standard error."""

import json
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jaxsed
from jaxsed._core.progress import Progress
from jaxsed.batch.verb import described

if TYPE_CHECKING:
    from jaxsed.io.result import Result


def printable(text: str) -> str:
    """Text from files can neither steer the terminal nor fail to encode for it."""
    text = "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
    encoding = sys.stdout.encoding or "ascii"
    return text.encode(encoding, "replace").decode(encoding)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Progress]:
    """One line that keeps changing on a terminal; one line per step in a log."""
    if not sys.stderr.isatty():
        yield note
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda step: status.update(Text(printable(step)))  # no name is taken for markup


def _print_json(values: dict[str, Any]) -> None:
    print(json.dumps({"warnings": [], "device": "cpu"} | values, allow_nan=False))


def _aligned(rows: list[list[str]]) -> str:
    from jaxsed.report.columns import numeric

    columns = [
        map(str.rjust if right else str.ljust, cells, repeat(max(map(len, cells))))
        for cells, right in zip(zip(*rows, strict=True), numeric(rows), strict=True)
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _listed(facts: dict[str, Any]) -> str:
    width = max([15, *map(len, facts)])
    return "\n".join(f"{name:<{width}} {value}" for name, value in facts.items() if value != "")


def _print_result(result: "Result") -> None:
    from jaxsed.report.page import describe

    words = describe(result)
    parts = [
        ""
        if result.converged or result.kind == "batch"
        else "FAILED: this result did not pass its own checks.",
        _listed(words.facts),
        *(f"{heading}\n{_aligned(lines)}" for heading, lines in words.tables.items()),
        *(textwrap.fill(sentence, 100) for sentence in words.notes),
    ]
    print(printable("\n\n".join(filter(None, [result.label, *parts]))), flush=True)


def _note_warnings(result: "Result") -> None:
    for warning in result.warnings:
        note(f"{'Failed' if warning in result.failures else 'Warning'}: {warning}")


def show_result(result: "Result", folder: Path, as_json: bool) -> None:
    if as_json:
        _print_json(result.summary() | {"output": str(folder)})
    else:
        _print_result(result)
    _note_warnings(result)
    if (folder / "report.html").exists():
        note(f"Report: {folder / 'report.html'}")


def show_facts(found: dict[str, Any], lines: dict[str, Any], as_json: bool) -> None:
    if as_json:
        _print_json(found)
    else:
        print(printable(_listed(lines)))
    for warning in found["warnings"]:
        note(f"Warning: {warning}")


def show_written(made: Any, folder: Path, as_json: bool) -> None:
    """Of simulated scans or images."""
    found = described(made, folder)
    if as_json:
        _print_json(found | {"output": str(folder)})
    for warning in found["warnings"]:
        note(f"Warning: {warning}")
    note(f"Wrote {found['count']:,} {found['kind']} to {folder}")


def show_info(path: Path, found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        _print_json(found)
    elif found["kind"] == "result":
        result = jaxsed.load(path)
        _print_result(result)
        _note_warnings(result)
    else:
        print(f"{found['count']} {found['kind']}")
        for group in found["groups"]:
            entries = {
                name: " to ".join(f"{end:g}" for end in value) if isinstance(value, list) else value
                for name, value in group.items()
            }
            print(printable("\n" + _listed(entries)))
