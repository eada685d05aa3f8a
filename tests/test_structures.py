"""Reading structures and pools, against gemmi, mdtraj and files made here."""

import gzip
import sys

import gemmi
import numpy as np
import pytest

import jaxsed
from jaxsed import InputError
from jaxsed.io.structures import files, format_models, open_pool, read_structure

NAMES = [("N", "N"), ("CA", "C"), ("C", "C"), ("O", "O")]
XYZ = np.random.default_rng(0).uniform(-1, 1, (12, 12, 3)).round(3) + np.arange(-6, 6)[:, None]


def line(name, residue, number, xyz, *, chain="A", element="", alt="", code="", segment=""):
    x, y, z = xyz
    return (
        f"ATOM      1 {name:<4}{alt:1}{residue:<4}{chain:1}{number:4}{code:1}   "
        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00      {segment:<4}{element:>2}"
    ).rstrip() + "\n"


def peptide(xyz, **more):
    return [
        line(f" {NAMES[k % 4][0]}", "GLY", k // 4 + 1, at, element=NAMES[k % 4][1], **more)
        for k, at in enumerate(xyz)
    ]


def models(xyz):
    return "".join(f"MODEL {k:8}\n{''.join(peptide(x))}ENDMDL\n" for k, x in enumerate(xyz, 1))


@pytest.fixture
def write(tmp_path):
    def save(content, name="input.pdb"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
        return path

    return save


def everything(pool):
    return np.concatenate(list(pool.blocks(5)))


@pytest.mark.parametrize(
    "name",
    [
        "structures/1D3Z.pdb",
        "rdc-formats/2MJB.pdb.gz",
        "saxs-rpa/1jmc.pdb",
        "saxs-formats/2pol.cif",
        "saxs-lysozyme/6lyz.cif",
        "pcs-calbindin/4icbH_mut.pdb",
    ],
)
def test_public_files_match_gemmi(reference, name):
    path = reference(f"data/ensemble/{name}")
    structure = gemmi.read_structure(str(path), merge_chain_parts=False)
    structure.remove_waters()
    structure.remove_alternative_conformations()
    found = list(structure[0].all())
    atoms, xyz, *_ = read_structure(path)
    assert jaxsed.info(path)["count"] == len(structure)
    assert atoms.name.tolist() == [each.atom.name for each in found]
    assert atoms.element.tolist() == [each.atom.element.name for each in found]
    assert atoms.residue.tolist() == [each.residue.seqid.num for each in found]
    np.testing.assert_allclose(xyz, [each.atom.pos.tolist() for each in found], atol=1e-9)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(" ", "\xa0").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: ("REMARK 1.5 Å\n\n" + text.rstrip()).encode("cp1252"),
        lambda text: "".join(s[:54] + "\n" for s in text.splitlines()).encode(),
        lambda text: text.replace("MODEL ", "REMARK").replace("ENDMDL", "END").encode(),
    ],
)
def test_forms_of_a_pool(write, monkeypatch, save):
    monkeypatch.setattr(files, "_CHUNK", 700)
    pool = open_pool(write(save(models(XYZ))))
    np.testing.assert_allclose(everything(pool), XYZ, atol=1e-9)
    np.testing.assert_allclose(pool.take([7, 0, 7]), XYZ[[7, 0, 7]], atol=1e-9)
    assert pool.atoms.element.tolist() == ["N", "C", "C", "O"] * 3


def test_force_field_names_without_elements(write):
    rows = [
        *(line(n, "HSE", 1, (0, 0, 0), chain="", segment="PROA") for n in ("CA", "1HD2", "NE2")),
        line("HG", "SER", 1, (0, 0, 0), chain="", segment="PROB", code="A", element="HG"),
        line("QB", "SER", 1, (0, 0, 0), chain="", segment="PROB", code="A"),
        line("OH2", "TIP3", 1, (0, 0, 0), chain="", segment="SOLV"),
        *(line(n, n, k, (0, 0, 0), chain="I") for k, n in enumerate(("SOD", "CA", "ZN"))),
        *(line(n, "HEM", 9, (0, 0, 0), chain="I") for n in ("FE", "NA", "CAA")),
    ]
    atoms, _, warnings, _ = read_structure(write(rows))
    assert atoms.element.tolist() == ["C", "H", "N", "H", "Na", "Ca", "Zn", "Fe", "N", "C"]
    assert atoms.chain.tolist() == ["PROA"] * 3 + ["PROB"] + ["I"] * 6
    assert atoms.hetero.tolist() == [False] * 4 + [True] * 6
    assert atoms.insertion[3] == "A"
    assert "SER 1 QB" in warnings[0]


def test_first_alternative_location(write):
    rows = [line(" CA", "SER", 1, (k, 0, 0), alt=alt) for k, alt in enumerate("BC")]
    rows += [line(" CA", "SER", 2, (2, 0, 0), alt="A"), line(" CG2", "THR", 2, (3, 0, 0), alt="B")]
    assert read_structure(write(rows))[1][:, 0].tolist() == [0, 2]


def test_subunits_are_not_conformers(write):
    copy = XYZ[0] * [-1, -1, 1] + [30, 0, 0]
    for between, chain in (("END\n", "A"), ("TER\n", ""), ("", "")):
        rows = [*peptide(XYZ[0], chain=chain), between, *peptide(copy, chain=chain)]
        pool = open_pool(write(rows))
        assert (len(pool), pool.atoms.chain.tolist()) == (1, ["A"] * 12 + ["B"] * 12)
    assert len(open_pool(write(models([XYZ[0], copy])))) == 2


def test_a_folder_is_in_natural_order_and_matched_by_name(write, tmp_path):
    for k, xyz in enumerate(XYZ):
        rows = peptide(xyz)
        if k % 2:
            rows[:4] = [row.replace(" O   GLY", " OT1 GLY") for row in rows[3::-1]]
        write(rows, f"model{k}.pdb")
    write("not a structure", "notes.txt")
    np.testing.assert_allclose(everything(open_pool(tmp_path)), XYZ, atol=1e-9)
    np.testing.assert_allclose(everything(open_pool(tmp_path / "model*.pdb")), XYZ, atol=1e-9)
    assert jaxsed.info(tmp_path)["count"] == 12
    write(
        [row.replace(" CA  GLY A   2", " CB  GLY A   2") for row in peptide(XYZ[0])], "model7.pdb"
    )
    with pytest.raises(InputError, match=r"model7.pdb .* lacks 1 \(A GLY 2 CA\) and adds 1"):
        everything(open_pool(tmp_path))


@pytest.mark.parametrize(("shift", "suffix"), [(0, ".pdb"), (-2000, ".cif")])
def test_written_models_are_read_by_gemmi_and_by_us(write, monkeypatch, shift, suffix):
    monkeypatch.setattr(files, "_CHUNK", 3000)
    atoms = read_structure(write(peptide(XYZ[0])))[0]
    found, text = format_models(atoms, XYZ + shift)
    path = write(text, "out" + found)
    theirs = [[at.atom.pos.tolist() for at in m.all()] for m in gemmi.read_structure(str(path))]
    assert found == suffix
    np.testing.assert_allclose([theirs, everything(open_pool(path))], [XYZ + shift] * 2, atol=1e-9)
    if suffix == ".cif":
        wrapped = write(text.replace(" 1 0 ", " 1 0\n"), "wrapped.cif")
        np.testing.assert_allclose(everything(open_pool(wrapped)), XYZ + shift, atol=1e-9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no atom records"),
        (b"0.1 2 3\n", "no atom records"),
        (models(XYZ)[:-45].encode(), "model 12: the line .* no coordinates"),
        (models(XYZ[:1]).replace("  GLY A", " GLY A").encode(), "columns have moved"),
        (gzip.compress(models(XYZ).encode())[:-50], "truncated"),
        (line(" O", "HOH", 1, (0, 0, 0)).encode(), "besides water"),
        (line("XX", "GLY", 1, (0, 0, 0), element="X").encode(), "GLY 1 XX is of no known"),
        (line("QQ", "LIG", 1, (0, 0, 0), element="ZZ").encode(), "no known element"),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(InputError, match=message):
        everything(open_pool(write(content)))


@pytest.mark.parametrize("suffix", ["xtc", "dcd", "trr"])
def test_trajectories(write, tmp_path, monkeypatch, capfd, suffix):
    mdtraj = pytest.importorskip("mdtraj")
    topology = write([*peptide(XYZ[0]), line(" O", "HOH", 4, (0, 0, 0))])
    path, xyz = tmp_path / f"run.{suffix}", np.pad(XYZ, ((0, 0), (0, 1), (0, 0)))
    mdtraj.Trajectory(xyz / 10, mdtraj.load_topology(str(topology))).save(str(path))
    capfd.readouterr()
    pool = open_pool([path, path], topology)
    np.testing.assert_allclose(everything(pool), [*XYZ, *XYZ], atol=0.0051)
    np.testing.assert_allclose(pool.take([23, 2]), XYZ[[11, 2]], atol=0.0051)
    assert jaxsed.info(path)["count"] == 12
    assert capfd.readouterr().out == ""
    mdtraj.load(str(topology)).save(str(tmp_path / "atoms.gro"))
    assert open_pool([path, tmp_path / "atoms.gro"]).atoms.residue[::4].tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="--topology"):
        open_pool(path)
    with pytest.raises(InputError, match=r"has 13 atoms, but .* has 8"):
        open_pool(path, write(peptide(XYZ[0, :8]), "short.pdb"))
    xyz[5, 8:] += 60
    mdtraj.Trajectory(xyz / 10, mdtraj.load_topology(str(topology))).save(str(path))
    with pytest.raises(InputError, match="torn apart in frame 5"):
        open_pool(path, topology).take([5])
    monkeypatch.setitem(sys.modules, "mdtraj", None)
    with pytest.raises(InputError, match=r"pip install mdtraj"):
        open_pool(path, topology)


@pytest.mark.parametrize(
    ("name", "kind", "count"),
    [
        ("saxs-formats/1XIB_4mer.pdb", "models", 1),
        ("saxs-lysozyme/lyzexp.dat", "curves", 1),
        ("rdc-altens-k63/RDC_D_K63.txt", "rdc", 67),
        ("ses-k48/K48_small_A.txt", "table", 28),
    ],
)
def test_info_tells_inputs_apart(reference, name, kind, count):
    found = jaxsed.info(reference(f"data/ensemble/{name}"))
    assert (found["kind"], found["count"]) == (kind, count)


def test_residues_past_9999_as_vmd_numbers_them(tmp_path):
    numbers = ["9999", *(f"{number:x}" for number in range(10_000, 10_012)), "****"]
    line = "ATOM      1  {:3} ALA A{}    {:8.3f}   0.000   0.000\n"
    text = "".join(
        line.format("CB" if "*" in n else "CA", n, 4.0 * k) for k, n in enumerate(numbers)
    )
    (tmp_path / "long.pdb").write_text(text)
    atoms = read_structure(tmp_path / "long.pdb")[0]
    assert atoms.residue.tolist() == [*range(9999, 10_012), 10_011]
