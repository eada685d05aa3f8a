import gzip

import numpy as np
import pytest

from jaxsed import InputError
from jaxsed.io.nmr.amides import amide_shifts
from jaxsed.io.nmr.reading import describe, pick, read

ROWS = [(2, "GLN", -8.17, 0.2), (3, "ILE", 8.25, 0.3), (4, "PHE", 10.5, 0.25), (7, "THR", 3.7, 0.5)]
AXES = "assign " + " ".join(f"(resid 500 and name {name})" for name in ("OO", "Z", "X", "Y"))
VARS = "VARS RESID_I RESNAME_I ATOMNAME_I RESID_J RESNAME_J ATOMNAME_J"
STAR = "Seq_ID_1 Auth_seq_ID_1 Atom_ID_1 Seq_ID_2 Auth_seq_ID_2 Atom_ID_2 Val Val_err"
NEF = (
    "sequence_code_1 atom_name_1 sequence_code_2 atom_name_2 target_value target_value_uncertainty"
)


def loop(category, tags):
    return "data_a\nsave_b\nloop_\n" + "".join(f"{category}.{tag}\n" for tag in tags.split())


def lines(pattern):
    return "".join(pattern.format(r=r, n=n, v=v, e=e) + "\n" for r, n, v, e in ROWS)


RESTRAINTS = lines(AXES + " (resid {r} and name N) (resid {r} and name HN) {v} {e}")
FORMS = {
    "plain": lines("{r} {v} {e}"),
    "altens": lines("  {r}.0000000e+000 {v:e} {e}"),
    "heading": "Ubiquitin bicelle RDCs\n" + lines("{r} {v} {e}"),
    "dated": "Sample 3, measured 2024\n\n" + lines("{r} {v} {e}") + "\nend of data\n",
    "two-word title": "Residue number RDC (Hz) error\n" + lines("{r} {v} {e}"),
    "commented titles": "# res err rdc\n" + lines("{r} {e} {v}  # fine"),
    "reordered": "error,rdc,residue\n" + lines("{e},{v},{r}"),
    "indexed": ",residue,RDC,sigma\n" + lines("1{r},{r},{v},{e}"),
    "decimal comma": "Res;D (Hz);+/-\n" + lines("{r};{v};{e}").replace(".", ","),
    "decimal comma and blanks": lines("{r} {v} {e}").replace(".", ","),
    "empty cells": "Residue\tType\tpcs\tRDC\tSD\n" + lines("{r}\t{n}\t\t{v}\t{e}") + "9\tTHR\t\t\t",
    "named": lines("{n}{r} {v} {e}"),
    "name first": lines("{n} {r} {v} {e}"),
    "mollib": lines("{r}N-H {v} {e}"),
    "pati": "% bicelles\n" + lines("* {r} N {r} H {v} {e}"),
    "cyana": lines("{r} {n} H {r} {n} N {v} {e} 1.0 1"),
    "pales": f"DATA SEQUENCE MQIF\n{VARS} D DD W\nFORMAT %5d\n\n# 5 VAL N 5 VAL H 1 1 1\n"
    + lines("{r} {n}\tHN {r}\t{n} N {v} {e} 1.0")
    + "9 THR HN 9 THR N 99.0 1.0 0.0",
    "pales output": f"DATA N 4\n{VARS} DI D_OBS D D_DIFF DD W\n"
    + lines("{r} {n} N {r} {n} H -21585.2 {v} 1.5 -nan {e} 1.00"),
    "xplor": "*HEADER\nassign (resid 1 and name HA) (resid 2 and name HN) 2.5 0.5 0.5\n"
    + f"{{ {AXES} (resid 9 and name N) (resid 9 and name HN) 1 1 }}\n"
    + lines(AXES + "\n((name HN and resi {r})) (resi {r} and name N) {v} {e} {e} ! 12 {{"),
    "xplor-nih": "{ old {note} assign () () () () (resi 9 and name N) (resi 9 and name H) 1 }\n"
    + lines('assign () () () ()\n (name N and resid {r}) (atom " " {r} HN) {v}{{Hz}}{e}'),
    "named axes": lines(
        AXES.replace("resid 500", "resname ANI") + " (atom * {r} N) (atom * {r} HN) {v} {e}"
    ),
    "star": loop("_RDC", STAR) + lines("1{r} {r} N 1{r} {r} H {v} {e}") + "stop_\nsave_\n",
    "nef": loop("_nef_rdc_restraint", NEF) + lines("{r} H {r} N {v} {e}") + "stop_\nsave_\n",
}


@pytest.fixture
def written(tmp_path):
    def write(text):
        (path := tmp_path / "data.txt").write_text(text)
        return path

    return write


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_couplings(written, form):
    (rows,) = read(written(FORMS[form]), "rdc").groups.values()
    assert [(r.label, r.value, r.error) for r in rows] == [
        (f"{r} N-H", v, e) for r, _, v, e in ROWS
    ]


PEAKS = [(2, "Q", 122.9, 8.91), (3, "I", 115.1, 8.32), (4, "F", 118.6, 8.61), (7, "T", 115.5, 8.75)]


@pytest.mark.parametrize("mark", [",", "\t", ";", "  "])
@pytest.mark.parametrize(
    ("titles", "row"),
    [
        ("residue,N,H", "{r},{n},{h}"),
        ("residue,HN,N", "{a}{r},{h},{n}"),
        ("Number,N,H", "{r},{n},{h}"),
        ("Residue,N (ppm),H (ppm)", "{r},{n},{h}"),
        ("Residue,1H,15N,S/N", "{r},{h},{n},10{r}.5"),
        ("Residue,15N ppm,1H ppm,S/N", "{r},{n},{h},10{r}.5"),
        ("peak,residue,N,H,intensity", "1{r},{r},{n},{h},10{r}.5"),
        ("residue,aa,H,HA,N,CA", "{r},{a},{h},4.{r},{n},55.{r}"),
        ("residue,N,N error,H,H error", "{r},{n},0.1,{h},0.01"),
        ("residue,atom,shift", "{r},N,{n}\n{r},H,{h}"),
        ("Assignment,w1,w2", "{a}{r}N-H,{n},{h}\n?-?,110.{r},7.1"),
        ("Assignment,w1,w2,S/N", "{a}{r}HN-{a}{r}N,{h},{n},10{r}"),
        ("Assignment,w1,w2,lw1 (hz),lw2 (hz)", "{a}{r}N-H,{n},{h},12.{r},20.5"),
    ],
)
def test_every_peak_list_gives_the_same_amides(written, titles, row, mark):
    rows = [row.format(r=r, a=a, n=n, h=h) for r, a, n, h in PEAKS]
    path = written("\n".join([titles, *rows]).replace(",", mark))
    found = amide_shifts(read(path, "shift")).values()
    assert [(site.residue, n, h) for site, h, n in found] == [(r, n, h) for r, _, n, h in PEAKS]
    assert describe(path)["kind"] == "shift"


def test_a_title_names_the_nucleus_of_its_values(written):
    groups = read(written("residue,N,H\n" + lines("{r},{v},{e}")), "pcs").groups
    assert [(rows[0].label, rows[0].value) for rows in groups.values()] == [
        ("2 N", -8.17),
        ("2 H", 0.2),
    ]


def test_a_coupling_to_the_metal_is_a_pcs(written):
    restraint = "assign () () () () (resname TAG and name LA) (name HN and resid {0}) 0.{0} 0.1\n"
    path = written("".join(map(restraint.format, range(1, 10))))
    (rows,) = read(path, "pcs").groups.values()
    assert [(row.label, row.value) for row in rows] == [(f"{n} H", n / 10) for n in range(1, 10)]
    assert describe(path)["kind"] == "pcs"


def test_colours_from_a_terminal_lose_no_restraint(written):
    coloured = RESTRAINTS.replace("assign", "\x1b[01;31m\x1b[Kassign\x1b[m\x1b[K")
    assert [len(rows) for rows in read(written(coloured), "rdc").groups.values()] == [4]


def test_an_ambiguous_restraint_is_not_given_to_its_first_atoms(written):
    either = f"{AXES} (atom * 8 N) (atom * 8 H) 1.5 0.1 or (atom * 9 N) (atom * 9 H)"
    data = read(written(FORMS["xplor"] + either), "rdc")
    assert [len(rows) for rows in data.groups.values()] == [4]
    assert "do not name their atoms uniquely" in data.warnings[0]


def test_a_packed_windows_file(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(FORMS["pales"].encode("utf-16")))
    assert describe(path)["count"] == 4


@pytest.mark.parametrize("chain", "ACHz")
def test_chains_are_not_taken_for_atoms(written, chain):
    (rows,) = read(written(lines(f"{{r}} {chain} N {{r}} {chain} H {{v}}")), "rdc").groups.values()
    assert rows[0].label == f"{chain} 2 N-H"


@pytest.mark.parametrize(
    "text",
    [
        lines("{r} {v}") + lines("{r} 1{e}"),
        lines("{r} {v}\n{r} 1{e}"),
        "residue\tbicelles\tphage\n" + lines("{r}\t{v}\t1{e}"),
        "res medium rdc\n" + lines("{r} gel {v}\n{r} phage 1{e}"),
        lines("{r} {n} H {r} {n} N {v} 1.0 1.0 1\n{r} {n} H {r} {n} N 1{e} 1.0 1.0 2"),
    ],
)
def test_media_stay_apart(written, text):
    data = read(written(text), "rdc")
    _, first, warnings = pick(data, None, "--medium")
    assert [row.value for row in first] == [v for *_, v, _ in ROWS]
    assert "2 sets" in warnings[0]
    assert [row.value for row in pick(data, "2", "--medium")[1]] == [10 + e for *_, e in ROWS]
    with pytest.raises(InputError, match="has no '3'"):
        pick(data, "3", "--medium")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines("{r} {v} -{e}"), "line 1: the error -0.2 is negative"),
        (lines("{r} {v} {e} {v}"), "no titles"),
        (FORMS["plain"].replace("3.7", "3.7.1"), "line 4: '3.7.1' is not a number"),
        (FORMS["plain"].replace("8.25", "8,25"), "line 2: '8,25' is not a number"),
        (FORMS["plain"].replace("8.25", "inf"), "line 2: a number is out of range"),
        ("res gel phage\n" + lines("{r} {v} {e}") + "9 1.5\n", "line 6: a value is missing"),
        (AXES + " (resid 2 and name N) (resid 2 and name HN)", "line 1: the restraint has no"),
        (FORMS["xplor-nih"].replace("0.25", "0.2S"), "line 6: '0.2S' is not a number"),
        (RESTRAINTS.replace("assign", "asign", 1), "line 1: the restraint lacks its"),
        ("asign".join(RESTRAINTS.rsplit("assign", 1)), "line 4: the restraint lacks its"),
        (RESTRAINTS.replace("name Z)", "name Z) x", 1), "line 1: the restraint is damaged"),
        (FORMS["star"].replace("-8.17", ""), "not valid STAR"),
        pytest.param("2 1.5\n" * 60_000, "limit of 50,000 lines", id="long"),
        ("", "holds no RDCs"),
    ],
)
def test_bad_files_name_the_cause(written, text, cause):
    with pytest.raises(InputError, match=cause):
        read(written(text), "rdc")


@pytest.mark.parametrize(
    ("name", "sets", "amides", "first"),
    [
        ("rdc-ubq/ubq-residual-dipolar-couplings.dat", 10, 68, -8.17),
        ("rdc-hewl/hewl-residual-dipolar-couplings.dat", 4, 107, -16.4),
        ("rdc-altens-k63/RDC.txt", 1, 64, -28.8),
        ("pales-steric/ssia_short.tbl", 1, 3, 1.464),
        ("pales-steric/svd_short.tbl", 1, 3, 1.464),
        ("pales-steric/pales_test_1.nef", 1, 2, 3.1),
        ("rdc-formats/2MJB.mr.gz", 4, 63, -8.17),
        ("rdc-formats/2KIQ.nh.rdcs.mr", 1, 51, -14.54),
        ("rdc-formats/2lwa.inp", 1, 20, 4.7),
        ("rdc-formats/ubq_pna.pa", 1, 59, -12.76),
        ("rdc-formats/example_sh3.str", 5, 57, 15.8239),
        ("ub2-pcs/Ub2a6.8.txt", 1, 69, -0.172312),
    ],
)
def test_public_files(reference, name, sets, amides, first):
    data = read(reference(f"data/ensemble/{name}"), "rdc")
    values = np.array([row.value for row in pick(data, None, "")[1] if row.kind == "N-H"])
    assert (len(data.groups), len(values), values[0]) == (sets, amides, first)
