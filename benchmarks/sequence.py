"""Accuracy of the disorder predictor on families kept out of training, and its speed.

python benchmarks/sequence.py [--constructs TSV] [--peer 'COMMAND {}']

TSV is the table that training/disorder.py takes. The peer gets a FASTA file for {}, and prints the
CPU seconds that it needed for it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from timing import command_line, public_data, reported_seconds, timed, warm

import jaxsed

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "training"))
import labels

CUT = 19


def analysed(examples: labels.Labelled) -> "jaxsed.assays.SequenceResult":
    return jaxsed.assays.sequence({name: letters for name, (letters, _) in examples.items()})


def roc_area(name: str, examples: labels.Labelled) -> None:
    pairs = []
    for (score, _), (_, truth) in zip(
        analysed(examples).profiles(), examples.values(), strict=True
    ):
        pairs.append(np.stack([truth > 0.5, score])[:, ~np.isnan(truth)])
    draws = np.random.default_rng(0).integers(len(pairs), size=(100, len(pairs)))
    spread = np.std([roc_auc_score(*np.hstack([pairs[i] for i in draw])) for draw in draws])
    print(
        f"{name}: {len(pairs)} proteins, AUC {roc_auc_score(*np.hstack(pairs)):.3f} ({spread:.3f})"
    )


def agreement(name: str, examples: labels.Labelled) -> None:
    ours = np.array([row["dis_max"] for row in analysed(examples).sequences])
    edges = (np.flatnonzero(np.diff(np.r_[0, inside, 0])) for _, inside in examples.values())
    theirs = np.array([(each[1::2] - each[::2]).max(initial=0) for each in edges])
    long, same = theirs >= CUT, (ours >= CUT) == (theirs >= CUT)
    print(
        f"{name}: {len(ours)} sequences, same side {same.mean():.1%} "
        f"(always the commoner side {max(long.mean(), 1 - long.mean()):.1%}), "
        f"long ones found {same[long].sum()} of {long.sum()}, "
        f"mean {ours.mean():.1f} against {theirs.mean():.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--constructs", type=Path)
    parser.add_argument("--peer")
    arguments = parser.parse_args()

    file = public_data("xtal-cf/trainval_sequence.fasta", "assays")
    print(f"1,794 sequences, first call: {timed(lambda: jaxsed.assays.sequence(file))[1]}")
    ours = warm(lambda: jaxsed.assays.sequence(file), 3)
    print(f"1,794 sequences, warm: {ours}")
    if arguments.peer:
        seconds = reported_seconds(arguments.peer.format(file))
        print(f"peer: {seconds:.3f} s CPU, {seconds / ours.cpu:.1f} times ours")
    one = public_data("disorder-disembl/secy.faa", "assays")
    print(f"one sequence, warm: {warm(lambda: jaxsed.assays.sequence(one))}")
    command_line("assay sequence, one", "assay", "sequence", one, runs=2)
    command_line("assay sequence, 1,794", "assay", "sequence", file, runs=2)

    roc_area("CAID", labels.part(labels.caid(), "test"))
    roc_area("CheZOD", labels.part(labels.chezod(), "test"))
    agreement("xtal-cf", labels.part(labels.target_regions(), "test"))
    if arguments.constructs:
        made = labels.part(labels.rem465(arguments.constructs, labels.constructs()), "test")
        tags = {name: name.rpartition("|")[2] for name in made}
        agreement("21-residue tag", {n: made[n] for n in made if tags[n] == "1"})
        agreement("other tags", {n: made[n] for n in made if tags[n] not in ("1", "bare")})
        agreement("CAID and CheZOD", {n: made[n] for n in made if tags[n] == "bare"})


if __name__ == "__main__":
    main()
