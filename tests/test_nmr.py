"""The NMR workflows, on a made-up protein of two rigid chains and on public data."""

import json

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import jaxsed
from jaxsed import InputError
from jaxsed.cli.commands import app
from jaxsed.ensemble.nmr.alignment import detect_sign
from jaxsed.ensemble.nmr.prediction import predict_pcs, predict_pre, predict_rdc
from jaxsed.io.structures import open_pool
from jaxsed.settings.nmr import NmrPrediction

RNG = np.random.default_rng(0)
LENGTH, MODELS = 30, 16
NAMES = RNG.choice(["ALA", "LEU", "LYS", "SER", "GLU", "VAL", "THR"], LENGTH)
TENSOR = np.array([[3.0, 1, -2], [1, 5, 4], [-2, 4, -8]])
CA_C = 10.7084**2 / 1.45**3 / (42.5775 * 4.3163 / 1.041**3)  # over N-H, from MHz/T
AMIDES = [(chain, number) for chain in "AB" for number in range(2, LENGTH + 1)]


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def conformers():
    """[model, chain, residue, N CA C, 3]. Chain B turns, and then the whole is moved."""
    steps = [np.array([1.0, 0, 0])]
    while len(steps) < 3 * LENGTH:
        steps.append(0.4 * steps[-1] + 0.84**0.5 * unit(np.cross(steps[-1], RNG.normal(size=3))))
    chain = np.cumsum(1.45 * np.array(steps), 0).reshape(LENGTH, 3, 3)
    chain -= chain.mean((0, 1))
    turns, moves = Rotation.random(2 * MODELS, random_state=0).as_matrix().reshape(2, -1, 3, 3)
    pairs = np.array([[chain, chain @ turn + [0, 0, 32]] for turn in turns])
    return (pairs @ moves[:, None, None]).round(3), moves


XYZ, MOVES = conformers()
N, CA, C = np.moveaxis(XYZ, 3, 0)
BONDS = unit(unit(N[:, :, 1:] - C[:, :, :-1]) + unit(N - CA)[:, :, 1:]).reshape(MODELS, -1, 3)
PROTONS = N[:, :, 1:].reshape(MODELS, -1, 3) + 1.02 * BONDS


def couplings(vectors):
    return np.sum(unit(vectors) @ TENSOR * unit(vectors), -1)


@pytest.fixture(scope="module")
def protein(tmp_path_factory):
    lines = []
    for model, xyz in enumerate(XYZ, 1):
        lines.append(f"MODEL     {model:4}")
        for c, r, a in np.ndindex(xyz.shape[:3]):
            atom = f"{('N', 'CA', 'C')[a]:<3} {NAMES[r]} {'AB'[c]}{r + 1:4}"
            lines.append(f"ATOM      1  {atom}    " + "{:8.3f}{:8.3f}{:8.3f}".format(*xyz[c, r, a]))
        lines.append("ENDMDL")
    (path := tmp_path_factory.mktemp("nmr") / "pool.pdb").write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def table(tmp_path):
    def write(rows, name="data.txt"):
        (tmp_path / name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
        return tmp_path / name

    return write


def amide_rows(values):
    return [(*site, value) for site, value in zip(AMIDES, values, strict=False)]


def test_rows_are_matched_by_name_and_the_rest_listed(protein, table):
    rows = [*amide_rows(couplings(BONDS[0])), ("A", 1, 5.0), ("B", 99, 5.0)][::-1]
    fit = jaxsed.rdc.fit(protein, table(rows))
    np.testing.assert_allclose(fit.tensor_hz, TENSOR, atol=1e-4)
    assert fit.unmatched == ["B 99 N-H (no such residue)", "A 1 N-H (no atom H)"]
    assert fit.n_points == fit.built_hydrogens == len(AMIDES)
    axes = Rotation.from_euler("ZYZ", fit.euler_deg, degrees=True).as_matrix()
    np.testing.assert_allclose(axes * fit.eigenvalues_hz @ axes.T, TENSOR, atol=1e-4)


def test_other_numbering_is_refused_with_its_offset(protein, table):
    path = table((n + 3, NAMES[n - 1], v) for _, n, v in amide_rows(couplings(BONDS[0]))[:29])
    with pytest.raises(InputError, match="--offset -3"):
        jaxsed.rdc.fit(protein, path)
    assert jaxsed.rdc.fit(protein, path, offset=-3).q < 1e-5
    with pytest.raises(InputError, match="Name one with --rdc-chain"):
        predict_rdc(open_pool(protein), path, NmrPrediction(rdc_offset=-3))
    with pytest.raises(InputError, match="Only 4 values"):
        jaxsed.rdc.fit(protein, path, offset=-3, residues="2:5")
    with pytest.raises(InputError, match=r"No row of .* matches"):
        jaxsed.rdc.fit(protein, table([(200, 1.5), (201, 2.5)]))


@pytest.mark.parametrize("size", [CA_C, -CA_C, 1.0])
def test_other_bonds_may_have_any_usual_sign_and_scale(protein, table, size):
    rows = [(n, "N", n, "H", v) for _, n, v in amide_rows(couplings(BONDS[0]))[:29]]
    others = size * couplings((CA - C)[0, 0])
    path = table(rows + [(n, "C", n, "CA", v) for n, v in enumerate(others, 1)])
    assert jaxsed.rdc.fit(protein, path).n_points == 29
    fit = jaxsed.rdc.fit(protein, path, bonds="NH,CA-CO")
    assert (fit.n_points, fit.prescaled) == (59, size == 1)
    assert fit.bond_types[1]["q"] < 0.005


def test_a_pool_of_two_rigid_domains(protein, table):
    pool = open_pool(protein)
    matrix = jaxsed.rdc.steric_matrix(pool, AMIDES)
    singular = np.linalg.svd(matrix, compute_uv=False)
    assert singular[10] < 0.01 * singular[9]
    values = matrix[:, [2, 7]] @ [0.7, 0.3] + np.random.default_rng(1).normal(size=len(matrix))
    found, facts = predict_rdc(pool, table(amide_rows(-values)), NmrPrediction())
    np.testing.assert_allclose(found.matrix, matrix)
    np.testing.assert_allclose(found.values, values)
    assert (facts["sign_flipped"], facts["svd_rank"]) == (True, 10)
    floor = 0
    for bonds, own in zip(np.split(BONDS[0], 2), np.split(values, 2), strict=True):
        x, y, z = bonds.T
        floor += np.linalg.lstsq(np.c_[x * x - z * z, y * y - z * z, x * y, x * z, y * z], own)[1][
            0
        ]
    assert facts["svd_floor"] == pytest.approx(floor, rel=0.01)
    assert facts["svd_floor"] < nnls(matrix, values)[1] ** 2
    stated = NmrPrediction(rdc_sign={"data.txt": "keep", "other.txt": "flip"})
    assert predict_rdc(pool, table(amide_rows(-values)), stated)[0].values[0] == -values[0]
    with pytest.raises(InputError, match="ambiguous"):
        detect_sign(np.c_[matrix, -matrix], values, found.errors, "")


def test_the_sign_is_found_where_the_pool_fits_both():
    rng = np.random.default_rng(2)
    mixing = np.linalg.qr(rng.normal(size=(60, 10)))[0]
    matrix = mixing @ (rng.normal(size=(10, 400)) + 2 * np.eye(10)[:, :1])
    values = matrix[:, :2].mean(1)
    assert nnls(matrix, -values)[1] < 1e-6
    assert [detect_sign(matrix, s * values, np.ones(60), "")[0] for s in (1, -1)] == [1, -1]


def test_the_metal_moves_with_its_domain(protein, table):
    r = (PROTONS @ MOVES.transpose(0, 2, 1)) - [6.0, 9.0, -4.0]
    shifts = 1e4 * couplings(r) / (4 * np.pi * np.linalg.norm(r, axis=-1) ** 3)
    pool, rows = open_pool(protein), amide_rows(shifts[:3].mean(0))
    found, facts = predict_pcs(pool, table(rows), NmrPrediction())
    assert facts["domain"] == "A:1:30"
    np.testing.assert_allclose(found.matrix, shifts.T, rtol=0.005, atol=1e-3)
    settings = NmrPrediction(pcs_reference=table(rows[:29], "a.txt"), pcs_domain="A")
    other, _ = predict_pcs(pool, table(rows[29:]), settings)
    np.testing.assert_allclose(other.matrix, shifts.T[29:], rtol=0.005, atol=1e-3)


def test_ratios_become_rates_that_are_linear_in_the_weights(protein, table):
    density = 4 * 5e-9 + 3 * 5e-9 / (1 + (2 * np.pi * 600e6 * 5e-9) ** 2)
    rates = 1.23e16 * density / np.linalg.norm(PROTONS - CA[:, :1, 0], axis=-1) ** 6
    mean = rates[:4].mean(0)
    ratios, step = (10 * np.exp(-0.01 * g) / (10 + g) for g in (mean, mean + 1e-6))
    settings = NmrPrediction(pre_label="A:1:CA", pre_tau_c_ns=5)
    found, facts = predict_pre(open_pool(protein), table(amide_rows(ratios)), settings)
    seen = ratios > 0.05
    assert len(facts["bleached"]) == np.sum(~seen) > 0
    np.testing.assert_allclose(found.matrix, rates.T[seen], rtol=1e-4)
    np.testing.assert_allclose(found.values, mean[seen], rtol=1e-6)
    np.testing.assert_allclose(found.errors, 0.05e-6 / (ratios - step)[seen], rtol=1e-4)
    with pytest.raises(InputError, match="as in A:5"):
        jaxsed.pre.predict(protein, label=5)


def test_shift_perturbation(table, tmp_path):
    free = [("Assignment", "w1", "w2"), *((f"G{n}N-H", 110 + n, 8.1) for n in range(1, 7))]
    free.append(("G2NE2-HE21", 111.0, 7.6))
    bound = [(n, 8.1 + 0.3 * (n == 3), 110 + n + 2 * (n == 3)) for n in range(2, 7)]
    result = jaxsed.csp.compare(table(free, "free.list"), table(bound))
    np.testing.assert_allclose(result.column("csp"), [0, 0.5, 0, 0, 0], atol=1e-12)
    assert (result.perturbed, len(result.unmatched)) == (["3"], 1)
    assert jaxsed.load(jaxsed.save(result, tmp_path / "out")).rows == result.rows


def test_the_command_writes_a_result_that_reopens(protein, table, tmp_path):
    path = table(amide_rows(couplings(BONDS[0]) + 0.1), "<b>.txt")
    words = ["rdc", "fit", protein, path, "--residues", "2:20", "--json", "-o", tmp_path / "out"]
    found = json.loads(CliRunner().invoke(app, list(map(str, words))).stdout)
    assert found["n_points"] == 38
    assert found["r_factor"] == pytest.approx(found["q"] / 2**0.5)
    assert jaxsed.load(tmp_path / "out").eigenvalues_hz == found["eigenvalues_hz"]
    assert "<b>.txt" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
