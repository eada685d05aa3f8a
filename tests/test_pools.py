"""Sampled pools, checked from their coordinates alone; and predictions for pools."""

import dataclasses
import json

import gemmi
import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.spatial.transform import Rotation

import jaxsed
from jaxsed import InputError
from jaxsed.ensemble.sampling import contacts, links
from jaxsed.ensemble.sampling.molecule import Molecule
from jaxsed.io.structures import format_models, open_pool, read_structure
from jaxsed.io.structures.connections import stated_bonds
from jaxsed.kernels import Linkage, torsion_coordinates, torsions

RADII = {"C": 1.7, "N": 1.55, "O": 1.55, "S": 1.8}
OPTIONS = {"linker": "A:73:76", "chi": "B:48", "conformers": 40}


@pytest.fixture(scope="module")
def dimer(reference):
    return reference("data/ensemble/structures/1aar.pdb")


@pytest.fixture(scope="module")
def sampled(dimer):
    return jaxsed.ensemble.sample(dimer, **OPTIONS)


def separations(xyz):
    """Bonds between each two heavy atoms, if at most three."""
    return dijkstra(cdist(xyz, xyz) < 1.9, unweighted=True, limit=3)


def worst_overlap(atoms, start, xyz, steps):
    """Among the pairs over three bonds apart whose distance has changed."""
    one, two = KDTree(xyz).query_pairs(3.6, output_type="ndarray").T
    now, before = (np.linalg.norm(x[one] - x[two], axis=1) for x in (xyz, start))
    radius = np.array([RADII[element] for element in atoms.element])
    counted = (steps[one, two] > 3) & (np.abs(now - before) > 1e-6)
    return (radius[one] + radius[two] - now)[counted].max(initial=0)


def dihedral(xyz, atoms, *names):
    places = [
        np.flatnonzero((atoms.chain == c) & (atoms.residue == int(n)) & (atoms.name == a))[0]
        for c, n, a in map(str.split, names)
    ]
    return np.degrees(gemmi.calculate_dihedral(*(gemmi.Position(*xyz[k]) for k in places)))


def saved(path, atoms, xyz, header=""):
    path.write_text(header + format_models(atoms, xyz)[1])
    return path


def test_geometry_is_kept_and_nothing_clashes(sampled, dimer):
    atoms, start, *_ = read_structure(dimer)
    steps = separations(start)
    one, two = np.nonzero(steps <= 2)  # these distances fix the bond lengths and angles
    amide = ("A 76 CA", "A 76 C", "B 48 NZ", "B 48 CE")
    named = {
        "A LEU 73 phi": ("A 72 C", "A 73 N", "A 73 CA", "A 73 C"),
        "A GLY 76 psi": ("A 76 N", "A 76 CA", "A 76 C", "B 48 NZ"),
        "B LYS 48 chi1": ("B 48 N", "B 48 CA", "B 48 CB", "B 48 CG"),
        "B LYS 48 chi5": ("B 48 CD", "B 48 CE", "B 48 NZ", "A 76 C"),
    }
    assert (sampled.count, len(sampled.torsions), sampled.warnings) == (40, 13, [])
    for k, xyz in enumerate(sampled.pool().take(range(40))):
        lengths = [np.linalg.norm(x[one] - x[two], axis=1) for x in (xyz, start)]
        np.testing.assert_allclose(*lengths, atol=1e-9)
        assert worst_overlap(atoms, start, xyz, steps) <= 0.6
        assert dihedral(xyz, atoms, *amide) == pytest.approx(dihedral(start, atoms, *amide))
        assert sampled.rg[k] == pytest.approx(np.sqrt(xyz.var(0).sum()), abs=1e-4)
        for name, four in named.items():
            stated = sampled.angles_deg[k, sampled.torsions.index(name)]
            assert dihedral(xyz, atoms, *four) == pytest.approx(stated, abs=1e-3)


def test_conformers_are_distinct_and_ranked(sampled):
    pool = sampled.pool()
    traces = np.vstack([sampled.start_xyz[None], pool.take(range(40))])[:, pool.atoms.name == "CA"]
    traces -= traces.mean(1, keepdims=True)
    rmsd = np.array([[Rotation.align_vectors(a, b)[1] for a in traces] for b in traces]) / 152**0.5
    assert rmsd[1:, 1:][np.triu_indices(40, 1)].min() > 2
    np.testing.assert_allclose(sampled.rmsd_to_start, rmsd[0, 1:], atol=1e-3)
    assert (np.diff(sampled.score) >= 0).all()
    assert sampled.rmsd_to_start[0] < 2  # the closed form scores best
    assert 19 < sampled.rg_mean < 22


def test_scores_equal_the_sum_over_pairs(sampled):
    pool, group = sampled.pool(), sampled.groups
    charge = contacts.charges(Molecule(pool.atoms, sampled.start_xyz, ""))
    assert charge.sum() == 0  # two neutral ubiquitins, less one amine and one carboxylate
    one, two = np.triu_indices(len(group), 1)
    counted = (group[one] != group[two]) & (separations(sampled.start_xyz)[one, two] > 3)
    for k, xyz in zip((0, 20), pool.take([0, 20]), strict=True):
        near = counted & ((squares := pdist(xyz, "sqeuclidean")) < 64)
        energy, potential = map(np.asarray, torsions.pair_terms(squares[near]))
        electric = np.sum(potential * charge[one[near]] * charge[two[near]])
        assert sampled.score_electrostatic[k] == pytest.approx(electric, abs=0.1)
        assert sampled.score[k] == pytest.approx(electric + energy.sum(), rel=0.1)


def test_the_seed_fixes_the_pool_and_the_link_is_the_default(sampled, dimer):
    again = jaxsed.ensemble.sample(dimer, conformers=40)
    assert again.torsions == sampled.torsions
    np.testing.assert_array_equal(again.angles_deg, sampled.angles_deg)
    other = jaxsed.ensemble.sample(dimer, conformers=150, candidates=300, seed=1)
    assert other.count == 150
    assert not np.isin(other.angles_deg[5:], sampled.angles_deg).all(1).any()


def test_kernel_matches_the_pool_and_is_differentiable(sampled):
    linkage = Linkage(sampled.start_xyz[sampled.bonds], sampled.parents)
    turns = np.radians(sampled.angles_deg[9] - sampled.start_angles_deg)

    def size(turns):
        xyz = torsion_coordinates(turns, sampled.start_xyz, sampled.groups, linkage)
        return xyz.var(0).sum(), xyz

    both = jax.jit(jax.value_and_grad(size, has_aux=True))
    (_, xyz), gradient = both(turns)
    np.testing.assert_allclose(xyz, sampled.pool().take([9])[0], atol=1e-9)
    slope = (both(turns + 1e-6)[0][0] - both(turns - 1e-6)[0][0]) / 2e-6
    assert float(gradient.sum()) == pytest.approx(float(slope), rel=1e-6)
    sites = torsions.Sites(sampled.start_xyz[:5], sampled.groups[:5], np.ones(5), np.ones(5))
    field = torsions.Field(np.ones((4, 4, 4, 3)), np.zeros(3), 0, sites)
    pairs = torsions.Contacts((field,), sites, np.ones((5, 5), bool))
    for function, more in ((torsions.clash_depth, [0.6]), (torsions.contact_score, [])):
        jax.jit(function).trace(turns, linkage, pairs, *more).lower(lowering_platforms=("cuda",))


def test_a_named_link_is_built_as_a_trans_amide(reference):
    atoms, xyz, *_ = read_structure(reference("data/ensemble/ub2-pcs/ali_1.pdb"))
    kept = np.isin(atoms.chain, ["y", "z"])  # two copies, one on top of the other
    made, bonds, _ = links.with_links(Molecule(atoms[kept], xyz[kept], ""), ("y:63,z:76",))
    assert links.isopeptides(made) == bonds
    assert made.distance(*bonds[0]) == pytest.approx(1.33)
    assert len(made.atoms) == kept.sum() - 3
    for first, last, angle in (("CA", "CE", 180), ("O", "CE", 0), ("O", "HZ1", 180)):
        found = dihedral(made.xyz, made.atoms, f"z 76 {first}", "z 76 C", "y 63 NZ", f"y 63 {last}")
        assert abs(found) == pytest.approx(angle, abs=1e-6)
    np.testing.assert_allclose(pdist(made.xyz[:1000]), pdist(xyz[:1000]), atol=1e-9)


def test_a_long_chain_with_clashes_forgets_its_start(dimer, tmp_path):
    atoms, xyz, *_ = read_structure(dimer)
    kept = (atoms.chain == "A") & (atoms.residue >= 20) & (atoms.residue <= 44)
    atoms, xyz = atoms[kept], xyz[kept]
    path = saved(tmp_path / "helix.pdb", atoms, xyz)
    found = jaxsed.ensemble.sample(path, linker="20-44", overlap=0.3, conformers=64, rmsd=0)
    assert found.method == "walk"
    assert "not in the pool" in found.warnings[0]
    steps = separations(xyz)
    assert all(worst_overlap(atoms, xyz, x, steps) <= 0.3 for x in found.pool().take(range(64)))
    psi = found.angles_deg[:, [name.endswith("psi") for name in found.torsions]][:, 3:14]  # helix
    assert np.mean(np.abs(psi + 45) < 30) < 0.4
    assert found.rg_mean > 1.2 * found.rg_start


def test_a_strained_link_counts_if_the_file_states_it(dimer):
    atoms, xyz, *_ = read_structure(dimer)
    ((carbon, nitrogen),) = stated_bonds(dimer, atoms)
    xyz[atoms.chain == "A"] += 0.8 * (xyz[carbon] - xyz[nitrogen])
    assert links.isopeptides(Molecule(atoms, xyz, "")) == []
    assert links.isopeptides(Molecule(atoms, xyz, "", [(carbon, nitrogen)])) == [(carbon, nitrogen)]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("structures/1D3Z.pdb", {}, "say what is flexible"),
        ("structures/1D3Z.pdb", {"torsion": "19:phi"}, "PRO 19 phi .* ring"),
        ("structures/1D3Z.pdb", {"link": "76,48"}, "close a ring"),
        ("structures/1D3Z.pdb", {"linker": "70:80"}, "holds A 1 to 76"),
        ("structures/1D3Z.pdb", {"chi": 75}, "no such angle"),
        ("structures/1D3Z.pdb", {"model": 10}, "from 0 to 9"),
        ("structures/1aar.pdb", {"linker": "73:76"}, "Put the chain first"),
        ("structures/1aar.pdb", {"linker": "C:73:76"}, "no chain C"),
        ("structures/1aar.pdb", {"linker": "A:76:73"}, "lower end first"),
        ("structures/1aar.pdb", {"torsion": "A:76:C,B:48:NX"}, "has no NX"),
        ("structures/1aar.pdb", {"torsion": "A:76:C,B:63:NZ"}, "not bonded"),
        ("structures/1aar.pdb", {"torsion": "B:48:chi6"}, "no angle chi6"),
        ("saxs-lysozyme/6lyz.pdb", {"linker": "40:44"}, "CYS .* SG closes"),
    ],
)
def test_what_cannot_be_sampled(reference, name, options, message):
    with pytest.raises(InputError, match=message):
        jaxsed.ensemble.sample(reference(f"data/ensemble/{name}"), **options)


def test_from_a_structure_to_matrices(run, sampled, dimer, reference, tmp_path):
    flags = ("--linker", "A:73:76", "--chi", "B:48", "--conformers", 40)
    status, out, _ = run("ensemble", "sample", dimer, *flags, "-o", "pool", "--json")
    assert (status, json.loads(out)["n_conformers"]) == (0, 40)
    xyz = sampled.pool().take(range(40))
    np.testing.assert_array_equal(open_pool("pool").take(range(40)), xyz)
    np.testing.assert_allclose(open_pool("pool/pool.pdb").take(range(40)), xyz, atol=5.1e-4)
    np.testing.assert_array_equal(open_pool(["pool/pool.pdb", "pool"]).take([79])[0], xyz[39])
    assert "pool-subset.pdb" in dataclasses.replace(sampled, n_written=4).files()

    data = reference("data/ensemble/rdc-altens-k63/RDC_D_K63.txt")
    flags = ("--rdc", data, "--rdc", data, "--rdc-chain", "A", "--rdc-sign", "keep")
    status, out, _ = run("ensemble", "predict", "pool", *flags, "-o", "out", "--json")
    assert status == 0
    assert [row["name"] for row in json.loads(out)["datasets"]] == ["RDC_D_K63", "RDC_D_K63-rdc"]
    result = jaxsed.load("out")
    first = result.observations()[0]
    residues = [("A", int(label.split()[1])) for label in first.labels]
    np.testing.assert_allclose(first.matrix, jaxsed.rdc.steric_matrix(sampled.pool(), residues))
    np.testing.assert_array_equal(np.load("out/RDC_D_K63-rdc-matrix.npy"), first.matrix)
    np.testing.assert_allclose(np.loadtxt("out/RDC_D_K63-data.dat").T, [first.values, first.errors])
    values = np.linalg.svd(first.matrix / first.errors[:, None], compute_uv=False)
    np.testing.assert_allclose(result.datasets[0]["singular_values"][:5], values[:5] / values[0])
    assert len(result.reopen_pool()) == 40
    jaxsed.save(
        dataclasses.replace(sampled, angles_deg=-sampled.angles_deg), "pool", overwrite=True
    )
    with pytest.raises(InputError, match="has changed"):
        result.reopen_pool()
    unsaved = jaxsed.ensemble.predict(sampled, rdc=data, rdc_chain="A", rdc_sign="keep")
    np.testing.assert_array_equal(unsaved.reopen_pool().take([3])[0], xyz[3])

    for arguments, message in (
        ((dimer, "--rdc", data), "single conformer"),
        (("pool",), "nothing to predict"),
        (("pool", "--rdc", "absent.txt"), "does not exist"),
        (("pool", "--rdc", data, "--rdc-chain", "other.txt=A"), "no effect"),
        (("pool", "--rdc", data, "--c1", 1), "no effect"),
        (("out", "--rdc", data), "not a pool"),
    ):
        status, _, error = run("ensemble", "predict", *arguments)
        assert (status, message in error) == (2, True), error
