import csv
import json
from pathlib import Path

import jax
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import jaxsed
from jaxsed import InputError
from jaxsed.assays.sequences import disorder
from jaxsed.assays.sequences.tags import tag_lengths
from jaxsed.io.fasta import read_sequences
from jaxsed.kernels.disorder import ALPHABET, Network, residue_logits, tokenize

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
TAG = "MAHHHHHHMGTLEAQTQGPGS"
LINKER = "GSEPKSQPSESGKPEQSSGPEKSPSQEGSKPSESQ"
SPLIT = Path(__file__).parents[1] / "training" / "split.tsv"


def rows(**sequences):
    return jaxsed.assays.sequence(sequences, per_residue=True).sequences


def test_mass_and_hydropathy_of_ubiquitin():
    (row,) = rows(ubiquitin=UBIQUITIN)
    # C378 H629 N105 O118 S1
    formula = np.dot([378, 629, 105, 118, 1], [12.011, 1.00794, 14.0067, 15.9994, 32.065])
    assert row["mw"] == pytest.approx(formula, abs=0.1)
    assert row["gravy"] == pytest.approx(-0.489, abs=5e-4)


def test_a_tag_counts_in_dis_max_only():
    bare, tagged, tailed = rows(a=UBIQUITIN, b=TAG + UBIQUITIN, c=TAG + UBIQUITIN + LINKER)
    assert (tagged["tag_n"], tagged["dis_t"]) == (21, bare["dis_max"])
    # DisEMBL finds no stretch in ubiquitin, and residues 1-15 once it has this tag.
    assert [bare["dis_max"], tagged["dis_max"]] == pytest.approx([0, 15], abs=2)
    assert tailed["dis_t"] >= 30
    assert np.mean(tailed["disorder"][-25:]) > 0.8 > 0.5 > np.mean(bare["disorder"][10:60])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("MAHHHHHH", ""),
        ("GPGS", ""),
        ("MGSSHHHHHHSSGLVPRGSH", ""),
        ("MHHHHHHSSGVDLGTENLYFQSNA", "LEHHHHHH"),
    ],
)
def test_tags_are_found(before, after):
    assert tag_lengths(before + UBIQUITIN + after, "auto") == (len(before), len(after))


def test_a_stated_tag():
    chain = "MWSHPQFEK" + UBIQUITIN
    for tag in (9, "mwshpqfek"):
        assert jaxsed.assays.sequence(chain, tag=tag).sequences[0]["tag_n"] == 9
    with pytest.raises(InputError, match="neither starts nor ends"):
        jaxsed.assays.sequence(chain, tag="HHHHHH")


def test_scores_do_not_depend_on_neighbours_or_blocks():
    long = (UBIQUITIN + LINKER) * 25
    alone = [rows(only=letters)[0] for letters in (long, UBIQUITIN)]
    together = rows(first=LINKER * 3, long=long, last=UBIQUITIN)[1:]
    for one, other in zip(alone, together, strict=True):
        np.testing.assert_allclose(one["disorder"], other["disorder"], atol=2e-4)
        assert one["stretches"] == other["stretches"]


def test_stretches_are_joined_then_sifted():
    marks = "1111" + "000" + "11111" + "0000" + "1111111" + "00000" + "11111111"
    assert disorder.stretches(np.array(list(marks), float)) == [[1, 12], [29, 36]]


def test_kernel_against_loops_and_under_transforms():
    random = np.random.default_rng(0)
    shapes = (len(ALPHABET), 2), (7, 4), (2, 13, 4), (5,)
    network = Network(*(random.normal(size=shape) for shape in shapes))
    tokens, starts = tokenize(["MKUX", "AC"], network.reach)
    assert [ALPHABET[t] for t in tokens[starts[0] : starts[0] + 4]] == list("MKCX")

    def state(depth, at):
        if depth < 0:
            inputs = [*network.embedding[tokens[at - 1 : at + 2]].ravel(), 1]
            return np.maximum(inputs @ network.window, 0)
        near = [state(depth - 1, at + side * 3**depth) for side in (-1, 0, 1)]
        new = np.maximum(np.append(near, 1) @ network.layers[depth], 0)
        return np.average(near, 0, (1, 2, 1)) + new

    inner = range(network.reach, len(tokens) - network.reach)
    plain = [np.append(state(1, at), 1) @ network.readout for at in inner]
    batched = jax.jit(jax.vmap(residue_logits, (None, 0)))(network, tokens[None])
    np.testing.assert_allclose(batched[0], plain, atol=1e-10)
    total = jax.jit(lambda n: residue_logits(n, tokens).sum())
    moved = network._replace(window=network.window + 1e-7)
    slope = float(total(moved) - total(network)) / 1e-7
    assert float(jax.jit(jax.grad(total))(network).window.sum()) == pytest.approx(slope, rel=1e-4)
    jax.jit(residue_logits).trace(network, tokens).lower(lowering_platforms=("cuda",))


@pytest.fixture(scope="module")
def public(reference):
    """CAID's marks, all sequences, and the names that were kept out of training."""
    lines = reference("data/assays/disorder-caid12/caid1_and_2_disorder_pdb.fasta").read_text()
    names, letters, marks = (lines.split()[start::3] for start in range(3))
    names = [f"caid:{name[1:]}" for name in names]
    sequences = dict(zip(names, letters, strict=True))
    for part in ("trainval", "test"):
        records = read_sequences(reference(f"data/assays/xtal-cf/{part}_sequence.fasta"))
        sequences |= {f"cf:{name}": chain for name, chain in records}
    kept_out = [line.split()[0] for line in SPLIT.read_text().splitlines() if line.endswith("test")]
    return dict(zip(names, marks, strict=True)), sequences, kept_out


def test_disorder_of_proteins_kept_out(public):
    marks, sequences, kept_out = public
    names = [name for name in kept_out if name in marks]
    scores = jaxsed.assays.sequence({name: sequences[name] for name in names}).residue_disorder
    truth = np.array(list("".join(marks[name] for name in names)))
    assert len(names) > 200
    assert roc_auc_score(truth[truth != "-"] == "1", scores[truth != "-"]) >= 0.87


def test_dis_max_falls_on_disembls_side(public, reference):
    _, sequences, kept_out = public
    table = reference("data/assays/disembl-computed/cf_regions.tsv").read_text().splitlines()
    theirs = {f"cf:{r['id']}": int(r["rem465_max"]) for r in csv.DictReader(table, delimiter="\t")}
    ours = jaxsed.assays.sequence({n: sequences[n] for n in kept_out if n in theirs}).sequences
    long, true = (np.array([(r["dis_max"], theirs[r["name"]]) for r in ours]) >= 19).T
    assert np.mean(long == true) > max(0.9, np.mean(~true))


def test_no_protein_kept_out_shares_much_with_one_trained_on(public):
    _, sequences, kept_out = public
    words = {n: {s[i : i + 8] for i in range(len(s) - 7)} for n, s in sequences.items()}
    trained = set().union(*(words[name] for name in words.keys() - set(kept_out)))
    assert max(len(words[n] & trained) / len(words[n]) for n in kept_out if n in words) < 0.2


def test_command(run):
    Path("two.fasta").write_text(f">=a$x^$<b>\n{TAG}\n{UBIQUITIN.lower()}*\n>rare\n{UBIQUITIN}UX\n")
    status, out, _ = run("assay", "sequence", "two.fasta", "--per-residue", "--json", "-o", "out")
    found = json.loads(out)
    assert status == 0
    assert [len(row["disorder"]) for row in found["sequences"]] == [97, 78]
    assert "approximate" in found["warnings"][0]
    assert jaxsed.load("out").sequences == found["sequences"]
    assert Path("out/sequences.csv").read_text().splitlines()[1].startswith("'=a")
    assert "<b>" not in Path("out/report.html").read_text("utf-8")
    assert (jaxsed.info("two.fasta")["kind"], jaxsed.info("two.fasta")["count"]) == ("sequences", 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">gene\nATGGCTAGCAAAGGAGAAGAACTT\n", "DNA or RNA"),
        (">a\nMKT@YIAK\n", "not a one-letter"),
        ("Just some notes about our job\n", "too many of the letters"),
        ("Temperature,A1\n25.0,0.31\n", "not a one-letter"),
        ("Temperature,A1\n25,310\n26,312\n", "table of numbers"),
        ("", "no residues"),
    ],
)
def test_what_is_not_protein_is_refused(run, text, cause):
    Path("input.txt").write_text(text)
    status, _, message = run("assay", "sequence", "input.txt")
    assert status == 2
    assert cause in message and "input.txt" in message
