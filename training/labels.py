"""The public labels behind the disorder predictor, and their split by homology.

python training/labels.py split              writes training/split.tsv; needs MMseqs2
python training/labels.py constructs FASTA   writes the constructs that DisEMBL is to label
"""

import csv
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jaxsed.io.fasta import read_sequences

SPLIT = Path(__file__).with_name("split.tsv")
#: A sequence, and for each residue the probability of disorder, or NaN.
Labelled = dict[str, tuple[str, NDArray]]

#: The paper's three tags and those of common vectors; "{}" is the protein.
TAGS = (
    "MAHHHHHH{}",
    "MAHHHHHHMGTLEAQTQGPGS{}",
    "GPGS{}",
    "MGSSHHHHHHSSGLVPRGSH{}",
    "MHHHHHHSSGVDLGTENLYFQSNA{}",
    "MGSDKIHHHHHHENLYFQG{}",
    "MRGSHHHHHHGS{}",
    "MGHHHHHHSH{}",
    "{}LEHHHHHH",
    "{}GSAWSHPQFEK",
)
_LONGEST_CONSTRUCT = 600


def _public(name: str) -> Path:
    if not (folder := os.environ.get("JAXSED_REFERENCE_DIR")):
        raise SystemExit("Set JAXSED_REFERENCE_DIR to the folder that holds the public data.")
    return Path(folder, "data", "assays", name)


def caid() -> Labelled:
    lines = _public("disorder-caid12/caid1_and_2_disorder_pdb.fasta").read_text().split()
    value = {"0": 0.0, "1": 1.0, "-": np.nan}
    return {
        f"caid:{name[1:]}": (letters, np.array([value[mark] for mark in marks]))
        for name, letters, marks in zip(lines[::3], lines[1::3], lines[2::3], strict=True)
    }


def chezod() -> Labelled:
    """Z-scores below 8 mean disorder; 999 marks a residue without chemical shifts."""
    with tarfile.open(_public("disorder-chezod/CheZOD1325.tar.gz")) as archive:
        scores, records = (
            archive.extractfile(name).read().decode().strip().splitlines()
            for name in ("allscores1325newest.txt", "allseqs1325.txt")
        )
    found = {}
    for record, row in zip(records, scores, strict=True):
        name, letters = record.split()
        z = np.array(json.loads(row), float)
        found[f"chezod:{name}"] = letters, 1 / (1 + np.exp(np.where(z > 900, np.nan, z) - 8))
    return found


def targets() -> dict[str, str]:
    files = [_public(f"xtal-cf/{part}_sequence.fasta") for part in ("trainval", "test")]
    return {f"cf:{name}": letters for file in files for name, letters in read_sequences(file)}


def rem465(table: Path, sequences: dict[str, str], prefix: str = "") -> Labelled:
    """DisEMBL's regions, from columns ``id`` and ``rem465_regions`` (such as 1-30,72-80)."""
    found = {}
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        letters = sequences[prefix + row["id"]]
        inside = np.zeros(len(letters))
        for region in filter(None, row["rem465_regions"].split(",")):
            first, last = map(int, region.split("-"))
            inside[first - 1 : last] = 1
        found[prefix + row["id"]] = letters, inside
    return found


def target_regions() -> Labelled:
    return rem465(_public("disembl-computed/cf_regions.tsv"), targets(), "cf:")


def proteins() -> dict[str, str]:
    return {name: letters for name, (letters, _) in (caid() | chezod()).items()} | targets()


def constructs() -> dict[str, str]:
    """Each target with the paper's long tag and one other, and a bare piece of each other
    protein, since few targets have long disordered stretches."""
    found = {}
    for name, letters in proteins().items():
        draw = zlib.crc32(name.encode())
        if name.startswith("cf:"):
            for tag in sorted({1, draw % len(TAGS)}):
                found[f"{name}|{tag}"] = TAGS[tag].format(letters)
        elif set(letters) <= set("ACDEFGHIKLMNPQRSTVWY"):
            start = draw % max(1, len(letters) - _LONGEST_CONSTRUCT)
            found[f"{name}|bare"] = letters[start : start + _LONGEST_CONSTRUCT]
    return found


def part(labelled: Labelled, role: str) -> Labelled:
    """Those of ``train``, ``validation`` or ``test``. A construct goes with its protein."""
    roles = dict(line.split("\t") for line in SPLIT.read_text().splitlines())
    return {n: v for n, v in labelled.items() if roles.get(n.split("|")[0], "train") == role}


def _fasta(sequences: dict[str, str]) -> str:
    return "".join(f">{name}\n{letters}\n" for name, letters in sequences.items())


def _homologues(sequences: list[str]) -> NDArray:
    """Pairs that align with E <= 0.001 and at least 30% identity, however short the alignment."""
    with tempfile.TemporaryDirectory() as scratch:
        fasta, hits = Path(scratch, "all.fasta"), Path(scratch, "hits.tsv")
        fasta.write_text(_fasta({str(index): text for index, text in enumerate(sequences)}))
        options = "-s 7.5 -e 0.001 --min-seq-id 0.3 --alignment-mode 3 --max-seqs 1000"
        options += " --format-output query,target --threads 1 -v 1"
        command = ["mmseqs", "easy-search", fasta, fasta, hits, f"{scratch}/work"]
        subprocess.run([*command, *options.split()], check=True)
        return np.loadtxt(hits, int)


def write_split() -> None:
    """Whole families, joined by any chain of homologues across the three sets, take one role."""
    names, sequences = zip(*sorted(proteins().items()), strict=True)
    pairs = _homologues(list(sequences))
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(names), len(names)))
    count, family = connected_components(graph, directed=False)
    roles = np.random.default_rng(0).choice(
        ["train", "validation", "test"], count, p=[0.63, 0.12, 0.25]
    )
    roles[np.bincount(family) > 40] = "train"  # one large family would dominate a score
    kept_out = [(n, role) for n, role in zip(names, roles[family], strict=True) if role != "train"]
    SPLIT.write_text("".join(f"{name}\t{role}\n" for name, role in kept_out))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["split"]:
            write_split()
        case ["constructs", path]:
            Path(path).write_text(_fasta(constructs()))
        case _:
            raise SystemExit(__doc__)
