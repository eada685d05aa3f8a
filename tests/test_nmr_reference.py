"""Against the stored output of PALES, PATI, ALTENS, paramagpy and DEER-PREdict."""

import numpy as np
import pytest

import jaxsed
from jaxsed.ensemble.nmr.prediction import predict_rdc
from jaxsed.io.structures import open_pool, read_structure
from jaxsed.settings.nmr import NmrPrediction

ACBP = {"tau_c_ns": 2, "field_mhz": 750, "r2": 12.6, "delay_ms": 10}


@pytest.fixture
def data(reference):
    return lambda name: reference(f"data/ensemble/{name}")


@pytest.mark.parametrize(
    "name",
    [
        "rdc-ubq/ubq-pales-rdc.dat",
        "rdc-ubq/ubq-pales-rdc-1D3Z.out",
        "rdc-ubq/ubq-residual-dipolar-couplings.dat",
        "pati-reference/ubq_nh.pati",
        "pati-reference/1D3Z.pati.out",
    ],
)
def test_ubiquitin(data, name):
    fits = [
        jaxsed.rdc.fit(data("structures/1D3Z.pdb"), data(name), residues=r) for r in (None, "1:70")
    ]
    assert [(fit.n_points, round(fit.q, 4)) for fit in fits] == [(68, 0.1877), (62, 0.0459)]


def test_altens(data):
    files = (data(f"rdc-altens-k63/{name}") for name in ("1D3Z_mod1_new.pdb", "RDC_D_K63.txt"))
    fit = jaxsed.rdc.fit(*files, residues="2:70")
    assert fit.eigenvalues_hz == pytest.approx([10.38909, 14.21417, -24.60326], abs=1e-5)
    assert fit.euler_deg == pytest.approx([93.02235, 138.78611, 41.44151], abs=1e-3)
    assert round(fit.r_factor, 5) == 0.09653


def test_lysozyme_as_pales_fits_it_and_its_reversed_sign(data):
    structure, rdcs = data("rdc-hewl/hewl-1E8L-model-1.pdb"), data("rdc-hewl/hewl-pales-rdc.dat")
    fit = jaxsed.rdc.fit(structure, rdcs, lengths="file")
    assert (fit.n_points, round(fit.q, 3)) == (107, 0.084)
    pales = [-6.5490e-4, 1.2595e-3, -6.5984e-4, 1.8146e-4, 2.3992e-4]
    assert fit.saupe == pytest.approx(pales, abs=3e-7)
    assert predict_rdc(open_pool(structure), rdcs, NmrPrediction())[1]["sign_flipped"]


@pytest.mark.parametrize(
    ("name", "upper", "size"),
    [
        ("pales-steric/1aki.pdb", [0.19155, 7.9791, -2.9475, -5.32695, 5.458, 5.1354], 1),
        ("structures/1D3Z.pdb", [3.690, -0.444, -2.299, 3.584, 5.271, -7.274], 1.25),
        ("structures/1aar.pdb", [4.734, 0.947, -1.730, -9.882, -0.965, 5.148], 1.25),
    ],
)
def test_steric_tensors(data, name, upper, size):
    theirs = 1e-4 * np.array(upper)[[0, 1, 2, 1, 3, 4, 2, 4, 5]]
    ours = np.ravel(jaxsed.rdc.predict(data(name)).tensor_hz) / 21585.2
    assert ours @ theirs > 0.999 * np.linalg.norm(ours) * np.linalg.norm(theirs)
    assert np.linalg.norm(ours) == pytest.approx(size * np.linalg.norm(theirs), rel=0.01)


def test_built_atoms_lie_where_a_structure_has_them(data):
    atoms, xyz, *_ = read_structure(data("structures/1D3Z.pdb"))

    def at(name, step=0):
        return xyz[(atoms.name == name) & np.isin(atoms.residue, np.arange(11, 19) + step)]

    protons = jaxsed.kernels.amide_hydrogens(at("C", -1), at("N"), at("CA"), 0.98)
    assert np.abs(protons - at("H")).max() < 0.15
    assert np.abs(jaxsed.kernels.beta_carbons(at("N"), at("CA"), at("C")) - at("CB")).max() < 0.15


def test_calbindin(data, tmp_path):
    files = [data(f"pcs-calbindin/{name}") for name in ("4icbH_mut.pdb", "calbindin_Er_HN_PCS.npc")]
    fit = jaxsed.load(jaxsed.save(jaxsed.pcs.fit(*files), tmp_path / "out"))
    assert fit.converged and fit.q <= 0.0445
    found = [fit.axial, fit.rhombic, *fit.metal, *fit.euler_deg]
    stored = [-8.688, -4.192, 25.517, 8.652, 6.358, 116.011, 138.058, 43.492]
    assert found == pytest.approx(stored, abs=2e-3)
    held = jaxsed.pcs.fit(*files, metal=77)
    assert held.metal == pytest.approx([25.786, 9.515, 6.558]) and held.q > fit.q


def test_acbp(data, tmp_path):
    pool, rotamers = data("pre-acbp/1nti.pdb"), data("pre-acbp/PRE_1nti_2-17.dat")
    result = jaxsed.pre.predict(pool, data("pre-acbp/PRE_1nti_2-17_CB.dat"), label=17, **ACBP)
    result = jaxsed.load(jaxsed.save(result, tmp_path / "out"))
    assert (result.n_models, result.n_points) == (20, 82) and result.largest_difference < 0.02
    point, cloud = (
        jaxsed.pre.predict(pool, rotamers, label=17, label_model=model, **ACBP).rmsd
        for model in ("atom", "mtsl")
    )
    assert cloud < 0.6 * point
