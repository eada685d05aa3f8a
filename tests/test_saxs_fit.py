import json
from types import SimpleNamespace

import numpy as np
import pytest

import jaxsed
from jaxsed import InputError, saxs
from jaxsed.ensemble.saxs.groups import assign
from jaxsed.ensemble.saxs.model import Scatterer, partials_at
from jaxsed.ensemble.saxs.particle import read_particle
from jaxsed.ensemble.saxs.prediction import predict_saxs
from jaxsed.io.atoms import Atoms
from jaxsed.io.structures import format_models
from jaxsed.settings.saxs import SaxsPrediction

Q = np.linspace(0.01, 0.5, 120)


def residues(*entries):
    """From "ALA N CA CB"; an atom's element is its first letter, or follows a colon."""
    rows = [
        (number, kind, atom.split(":")[0], atom.split(":")[1] if ":" in atom else atom[0])
        for number, (kind, *atoms) in enumerate(map(str.split, entries), 1)
        for atom in atoms
    ]
    number, kind, name, element = map(np.array, zip(*rows, strict=True))
    return Atoms(
        chain=np.full(len(rows), "A"),
        residue=number,
        insertion=np.full(len(rows), ""),
        residue_name=kind,
        name=name,
        element=element,
        hetero=np.zeros(len(rows), bool),
    )


ATOMS = residues(*["SER N CA C O CB OG"] * 36)
_BLOCK = 2.6 * np.indices((6, 6, 3)).reshape(3, -1).T + np.random.default_rng(0).normal(
    0, 0.3, (108, 3)
)


def dumbbell(gap):
    return np.vstack([_BLOCK, _BLOCK[:, [2, 0, 1]] + [0, 0, gap]]).round(3)


def write(path, *conformers):
    path.write_text(format_models(ATOMS, np.array(conformers))[1])
    return path


@pytest.fixture(scope="module")
def structure(tmp_path_factory):
    return write(tmp_path_factory.mktemp("saxs") / "dumbbell.pdb", dumbbell(12))


@pytest.fixture(scope="module")
def planted(structure):
    intensity = 1e-4 * saxs.profile(structure, Q, c1=1.03, c2=1.2)
    return np.column_stack([Q, intensity, 0.01 * intensity])


@pytest.mark.parametrize(
    ("residue", "hydrogens"),
    [
        ("ILE N H CA HA C O CB CG1 CG2 CD", 11),
        ("HSE N CA C O CB CG ND1 CD2 CE1 NE2", 7),
        ("A P OP1 OP2 O5' C5' C4' O4' C3' O3' C2' O2' C1' N9 C8 N7 C5 C6 N6 N1 C2 N3 C4", 11),
        ("DT5 P O1P O2P O5* C5* C4* O4* C3* O3* C2* C1* N1 C2 O2 N3 C4 O4 C5 C5M C6", 12),
    ],
)
def test_residues_have_the_hydrogens_of_their_formulas(residue, hydrogens):
    atoms = residues(residue)
    groups = assign(atoms, "x")
    heavy = sum({"H": 0, "C": 6, "N": 7, "O": 8, "P": 15}[symbol] for symbol in atoms.element)
    assert groups.electrons.sum() == pytest.approx(heavy + hydrogens, abs=0.05)
    assert not groups.warnings


def test_ligands_and_ions_count_by_element():
    groups = assign(residues("GLY N CA C O", "CA CA:Ca", "LIG C1 H1 BR:Br"), "x")
    np.testing.assert_allclose(groups.electrons[4:], [20, 6, 1, 35], atol=0.01)
    assert "LIG, CA" in groups.warnings[0]


def test_unknown_atoms_and_traces_are_refused():
    with pytest.raises(InputError, match=r"unknown atom.*UNX 2 Q1"):
        assign(residues("GLY N CA C O", "UNX Q1:X"), "x")
    with pytest.raises(InputError, match="C-alpha trace"):
        assign(residues(*["LEU CA"] * 9), "x")


def test_planted_solvent_and_background_are_recovered(structure, planted):
    result = saxs.fit(structure, planted + np.array([0, 0.05, 0]), background=True)
    found = [result.c1, result.c2, result.scale, result.background]
    np.testing.assert_allclose(found, [1.03, 1.2, 1e-4, 0.05], rtol=2e-3)
    assert result.chi2 < 1e-4
    assert result.rg == pytest.approx(np.sqrt(dumbbell(12).var(axis=0).sum()), rel=1e-5)
    assert result.rg_guinier == pytest.approx(result.rg_hydrated, rel=0.04)
    held = saxs.fit(structure, planted, c2=0, q_range="0.1:0.3")
    assert (held.c2, held.fitted) == (0, ["c1", "scale"])
    assert held.n_points == ((Q >= 0.1) & (Q <= 0.3)).sum()


@pytest.mark.parametrize(("reach", "unit"), [(2.0, "1/A"), (0.4, "1/nm"), (0.09, "1/nm")])
def test_the_unit_comes_from_the_size_not_from_the_range(structure, reach, unit):
    q = np.linspace(0.005, reach, 120)
    intensity = saxs.profile(structure, q, c1=1.03, c2=1.2)
    result = saxs.fit(structure, (q * (10 if unit == "1/nm" else 1), intensity, intensity / 100))
    assert result.q_unit == unit
    np.testing.assert_allclose(result.q, q)


def test_an_ambiguous_or_contradicted_unit_is_refused(structure, planted, tmp_path):
    between = planted * [3.2, 1, 1]
    with pytest.raises(InputError, match=r"ambiguous.*--q-unit"):
        saxs.fit(structure, between)
    assert saxs.fit(structure, between, q_unit="nm").q_unit_origin == "given"
    np.savetxt(tmp_path / "wrong.dat", planted, header="q (1/nm)")
    with pytest.raises(InputError, match="say that q is in 1/nm"):
        saxs.fit(structure, tmp_path / "wrong.dat")


def test_aggregates_in_one_unit_are_not_taken_for_the_structure_in_the_other(structure):
    q = np.linspace(0.004, 0.08, 200)
    own = saxs.profile(structure, q)
    intensity = own / own[0] + 30 / (1 + (150 * q) ** 2 / 6) ** 2
    with pytest.raises(InputError, match="ambiguous"):
        saxs.fit(structure, (10 * q, intensity, intensity / 100))


def test_symmetry_copies_are_joined_and_conformers_are_not(tmp_path):
    mates = write(tmp_path / "mates.pdb", dumbbell(12), dumbbell(12) * [-1, -1, 1] - [4, 0, 0])
    assert len(read_particle(mates, None).xyz) == 2 * len(ATOMS)
    assert len(read_particle(mates, 1).xyz) == len(ATOMS)
    first = read_particle(write(tmp_path / "nmr.pdb", dumbbell(12), dumbbell(14)), None)
    np.testing.assert_allclose(first.xyz, dumbbell(12), atol=1e-4)
    assert "2 models" in first.warnings[0]


def test_the_command_saves_a_report(run, structure, planted, tmp_path):
    np.savetxt(tmp_path / "curve.dat", planted)
    status, output, _ = run("saxs", "fit", structure, "curve.dat", "-o", "out", "--json")
    values = json.loads(output)
    assert status == 0
    assert (values["c1"], values["c2"]) == pytest.approx((1.03, 1.2), rel=2e-3)
    result = jaxsed.load(tmp_path / "out")
    assert np.mean(result.residuals**2) == pytest.approx(values["chi2"], rel=1e-3)
    assert "SAXS fit" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert len(result.plot().get_axes()) == 4
    assert jaxsed.info(tmp_path / "curve.dat")["kind"] == "curves"


def test_a_pool_is_fitted_once_and_streamed(structure, tmp_path):
    xyz = np.array([dumbbell(gap) for gap in np.linspace(12, 30, 131)])
    pool = type("Pool", (SimpleNamespace,), {"__len__": lambda _: len(xyz)})(
        atoms=ATOMS,
        label="pool",
        warnings=[],
        take=lambda indices: xyz[indices],
        blocks=lambda size: (xyz[k : k + size] for k in range(0, len(xyz), size)),
    )
    truth = 1e-4 * saxs.profiles(pool, Q, c1=1.03, c2=1.2)
    alone = saxs.profile(structure, Q, c1=1.03, c2=1.2)
    np.testing.assert_allclose(truth[:, 0], 1e-4 * alone, rtol=1e-4)
    curve = truth[:, [0, 130]] @ [0.7, 0.3] + 0.02
    np.savetxt(tmp_path / "mix.dat", np.column_stack([10 * Q, curve, 0.01 * curve]))
    data, facts = predict_saxs(pool, tmp_path / "mix.dat", SaxsPrediction())
    assert (facts["c1"], facts["c2"]) == pytest.approx((1.03, 1.2), rel=0.01)
    assert facts["background"] == pytest.approx(0.02, abs=0.002)
    assert (data.name, data.scaled, data.background, facts["q_unit"]) == ("mix", True, True, "1/nm")
    np.testing.assert_allclose(data.matrix, truth, rtol=0.01)


@pytest.mark.parametrize(
    ("model", "curve"), [("6lyz.pdb", "lyzexp.dat"), ("6lyz.cif", "lyzexp_nm.dat")]
)
def test_lysozyme_fits_as_in_foxs(reference, model, curve):
    folder = reference("data/ensemble/saxs-lysozyme")
    result = saxs.fit(folder / model, folder / curve)
    assert (result.chi2, result.chi2_default) == pytest.approx((0.202209, 0.2892), abs=5e-4)
    assert result.c1 == pytest.approx(1.01131, abs=1e-3)
    assert result.c2 == pytest.approx(0.5872, abs=0.05)
    stored = np.loadtxt(reference("data/ensemble/foxs-reference/6lyz_lyzexp.fit"))
    np.testing.assert_allclose(result.fit, stored[:, 3], rtol=0.005)


@pytest.mark.parametrize(
    ("model", "stored"),
    [("saxs-lysozyme/6lyz.pdb", "6lyz.pdb"), ("structures/1D3Z.pdb", "ubq-1D3Z-model-1.pdb")],
)
def test_profiles_match_foxs(reference, model, stored):
    q, expected, _ = np.loadtxt(reference(f"data/ensemble/foxs-reference/{stored}.dat"))[::5].T
    found = saxs.profile(reference(f"data/ensemble/{model}"), q, model=0)
    np.testing.assert_allclose(found, expected, rtol=0.002)


def test_partial_profiles_match_foxs(reference):
    q, *expected = np.loadtxt(reference("data/ensemble/foxs-reference/1aar.partial.dat"))[::5].T
    atoms, xyz, _, _ = read_particle(reference("data/ensemble/structures/1aar.pdb"), None)
    (found,) = partials_at(Scatterer(atoms, "1aar").distributions(xyz[None]), q)
    np.testing.assert_allclose(found[:3], expected[:3], rtol=0.003)
    # The water terms rest on different dots, and change sign.
    for own, theirs in zip(found[3:], expected[3:], strict=True):
        assert np.linalg.norm(own - theirs) < 0.05 * np.linalg.norm(theirs)


def test_a_sasbdb_entry_fits_as_in_foxs(reference):
    folder = reference("data/ensemble/saxs-sasbdb")
    result = saxs.fit(folder / "SASDJQ4.pdb", folder / "SASDJQ4.dat")
    assert result.chi2 == pytest.approx(9.52956, rel=1e-3)
    assert result.c1 == pytest.approx(1.01352, abs=0.002)
    assert result.c2 == pytest.approx(-0.297, abs=0.05)
