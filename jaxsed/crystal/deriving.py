"""A sample's variables: those in its row and, for the rest, what its sequence and files give."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaxsed import assays
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.crystal.instruments import READERS
from jaxsed.io import fasta
from jaxsed.io.checksums import checksum
from jaxsed.io.exports import opening
from jaxsed.io.samples.reading import Sample, SampleSheet, read_samples
from jaxsed.io.samples.titles import key
from jaxsed.settings.crystal import Sequences

_OF_SEQUENCE = {"mw": "mw", "hyd_av": "gravy", "dis_max": "dis_max", "dis_t": "dis_t"}
#: A mass in the sheet that differs from its sequence's by more than this share is pointed out.
_MASS_MISMATCH = 0.2
_SHORTEST_TYPED = 10


@dataclass
class Known:
    values: dict[str, float]
    origins: dict[str, str]
    #: of values that depend on a choice, such as the SEC window
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    #: without its tag, once the sequence is analysed
    chain: str = ""

    def offer(self, name: str, value: float | None, origin: str) -> bool:
        """What is already known stands. Returns whether the value was taken."""
        if value is None or name in self.values:
            return False
        self.values[name], self.origins[name] = float(value), origin
        return True


@dataclass
class Derived:
    samples: list[Known]
    warnings: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    #: None once JAX has been used
    device: str | None = "cpu"


def open_sheet(table: Any, sheet: str | None, own: list[str]) -> SampleSheet:
    """`read_samples`, with a plainer message for an instrument's export given in its place."""
    try:
        return read_samples(table, sheet, own)
    except InputError as error:
        if not isinstance(table, str | os.PathLike):
            raise
        try:
            holds = opening.describe(table)["kind"]
        except InputError:
            raise error from None
        raise InputError(
            f"{error} It looks like an export of {holds}: if so, name it in a sample sheet's "
            "column 'DSF file', 'SEC file' or 'DLS file'."
        ) from None


def _locate(folder: Path, cell: str) -> Path:
    """From the sheet's folder, even if the path was typed on Windows."""
    paths = [folder / os.path.expanduser(text) for text in (cell, cell.replace("\\", "/"))]  # noqa: PTH111
    if (found := next(filter(os.path.isfile, paths), None)) is None:
        raise InputError(
            f"{cell[:200]!r} is not a file. Give its path from the sheet's folder, {folder}."
        )
    return found


def _record(records: list[tuple[str, str]], sample: Sample) -> str:
    stated = sample.sources.get("sequence.record")
    if len(records) == 1 and not stated:
        return records[0][1]
    wanted = (stated or sample.name).lstrip(">")
    exact = {letters for name, letters in records if name == wanted}
    found = exact or {letters for name, letters in records if key(name) == key(wanted)}
    if len(found) != 1:
        raise InputError(
            f"{sample.sources['sequence']} has {len(found) or 'no'} records called {wanted!r}. "
            "Name one in a column 'FASTA record'."
        )
    return found.pop()


def _from_sequences(sheet: SampleSheet, derived: Derived) -> None:
    @functools.cache
    def records(cell: str) -> list[tuple[str, str]]:
        file = _locate(sheet.folder, cell)
        found = fasta.read_sequences(file)
        derived.checksums[cell] = checksum(file)
        return found

    chosen, tags = [], []
    for sample, known in zip(sheet.samples, derived.samples, strict=True):
        if not (cell := sample.sources.get("sequence")):
            continue
        try:
            named = os.path.isfile(sheet.folder / cell) or any(mark in cell for mark in "./\\")  # noqa: PTH113
            if named and not cell.startswith(">"):
                known.chain = _record(records(cell), sample)
            elif len(chain := fasta.typed(sample.name, cell)) >= _SHORTEST_TYPED:
                known.chain = chain
            else:
                raise InputError(f"{cell!r} is neither a protein's sequence nor a FASTA file.")
            fasta.check_protein(sample.name, known.chain)
            tags.append(_tag(sample.sources.get("sequence.tag", "auto")))
        except InputError as error:
            raise InputError(f"{sample.where}: {error}") from None
        chosen.append((sample, known))
    if not chosen:
        return
    from jaxsed.assays.sequences.analysis import cautions, variables

    derived.device = None
    chains = [(sample.name, known.chain) for sample, known in chosen]
    derived.warnings += cautions(chains)
    for (sample, known), row in zip(chosen, variables(chains, tags)[0], strict=True):
        known.chain = known.chain[row["tag_n"] : row["length"] - row["tag_c"]]
        for name, column in _OF_SEQUENCE.items():
            known.offer(name, row[column], "sequence")
        if abs(known.values["mw"] / row["mw"] - 1) > _MASS_MISMATCH:
            derived.warnings.append(
                f"{sample.name}: MW is {known.values['mw']:,.0f} Da in the sheet, which is used, "
                f"but {row['mw']:,.0f} Da by its sequence. The tree wants the monomer with its tag."
            )


def _tag(cell: str) -> str:
    """People also use this column to describe the tag, as in 'N-His6' or 'cleaved'."""
    if key(cell) in ("no", "none", "untagged"):
        return "none"
    stated = cell.isdigit() or (cell.isalpha() and cell.isupper() and len(cell) > 4)
    return Sequences(tag=cell).tag if stated else "auto"


def _from_instruments(sheet: SampleSheet, derived: Derived, progress: Progress) -> None:
    plate = functools.lru_cache(8)(lambda file: assays.read(file, "dsf"))

    @functools.lru_cache(64)
    def analyse(assay: str, file: Path, **options: Any) -> Any:
        progress(f"Analysing {file.name}")
        return getattr(assays, assay)(plate(file) if assay == "dsf" else file, **options)

    notes: dict[tuple[str, str], list[str]] = {}
    for assay, read in READERS.items():
        for sample, known in zip(sheet.samples, derived.samples, strict=True):
            if not (cell := sample.sources.get(assay)):
                continue
            options: dict[str, Any] = {
                name.partition(".")[2]: value
                for name, value in sample.sources.items()
                if name.startswith(f"{assay}.")
            }
            try:
                if "plate_map" in options:
                    options["plate_map"] = _locate(sheet.folder, options["plate_map"])
                file = _locate(sheet.folder, cell)
                reading = read(functools.partial(analyse, assay, file), sample.name, options)
            except InputError as error:
                raise InputError(f"{sample.where}, {assay.upper()} file: {error}") from None
            derived.device = None
            if cell not in derived.checksums:
                derived.checksums[cell] = checksum(file)
            for name, value in reading.values.items():
                if known.offer(name, value, cell) and name in reading.ranges:
                    known.ranges[name] = reading.ranges[name]
            for warning in reading.warnings:
                notes.setdefault((cell, warning), []).append(sample.name)
    derived.warnings += [f"{cell} ({', '.join(by)}): {text}" for (cell, text), by in notes.items()]


def _complete(known: Known) -> None:
    values = known.values
    if "dls_mw" in values and "mw" in values:
        known.offer("dls_mr", 1000 * values["dls_mw"] / values["mw"], "DLS_MW / MW")
    if "dls_p" in values and "dls_i" in values:
        score = 2 if values["dls_i"] < 100 else 3 if values["dls_p"] > 30 else 4
        known.offer("dls_sc", score, "DLS_P and DLS_I")


def derive(sheet: SampleSheet, progress: Progress) -> Derived:
    """A value in the sheet always overrides a derived one."""
    derived = Derived(
        [Known(dict(row.values), dict.fromkeys(row.values, "sheet")) for row in sheet.samples]
    )
    _from_sequences(sheet, derived)
    _from_instruments(sheet, derived, progress)
    for known in derived.samples:
        _complete(known)
    return derived
