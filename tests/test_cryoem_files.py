import gzip
import io

import mrcfile
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import jaxsed
from jaxsed import InputError, cryoem
from jaxsed.io import mrc

STACK = np.arange(3 * 64, dtype="f4").reshape(3, 8, 8)
STAR = """data_optics
loop_
_rlnOpticsGroup #1
_rlnImagePixelSize #2
_rlnVoltage #3
_rlnSphericalAberration #4
_rlnAmplitudeContrast #5
2 1.5 200 2.7 0.1
1 2.0 300 2.7 0.1

data_particles
loop_
_rlnImageName
_rlnOpticsGroup
_rlnAngleRot
_rlnAngleTilt
_rlnAnglePsi
_rlnOriginXAngst
_rlnOriginYAngst
_rlnDefocusU
_rlnRandomSubset
3@a.mrcs 1 10 20 30 3 -6 15000 2
1@a.mrcs 2 40 50 60 3 -6 16000 1
"""


@pytest.fixture
def star(tmp_path):
    mrcfile.write(tmp_path / "a.mrcs", STACK)

    def write(text=STAR):
        (tmp_path / "set.star").write_text(text, "utf-8", newline="")
        return tmp_path / "set.star"

    return write


@pytest.mark.parametrize(
    "text",
    [
        STAR,
        "\ufeff" + STAR.replace("\n", "\r\n"),
        "RELION; version 3.1\n" + STAR.replace(" ", "\t"),
        "\n".join(STAR.split("\n\n")[::-1]),
    ],
    ids=["plain", "windows", "junk and tabs", "optics last"],
)
def test_indices_optics_groups_and_halves_are_obeyed(star, text):
    particles = cryoem.read(star(text))
    assert (particles.images() == STACK[[2, 0]]).all()
    assert particles.shifts_px.tolist() == [[1.5, -3], [2, -4]]
    assert particles.ctf[:, [1, 3]].tolist() == [[15000, 300], [16000, 200]]
    assert particles.halves.tolist() == [1, 0]


DISPUTE = STAR.replace("_rlnRandomSubset", "_rlnMagnification\n_rlnDetectorPixelSize")
DISPUTE = DISPUTE.replace("15000 2", "15000 10000 2").replace("16000 1", "16000 10000 1.9")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STAR.replace("1@a", "1@b"), "missing: b.mrcs"),
        (STAR.replace("3@a", "4@a"), "asks for number 4, an index past its end"),
        (STAR.replace("3@a", "0@a"), "counting from 1"),
        (STAR.replace("_rlnAngleTilt", "_rlnOther"), "no 3-D poses"),
        (DISPUTE, "two pixel sizes for row 2: 1.5 A by _rlnImagePixelSize, and 1.9 A"),
        (STAR.replace("mrcs 2", "mrcs 3"), "optics group 3"),
        (STAR.replace("16000", "nan"), "_rlnDefocusU in row 2"),
        (STAR.replace("15000", "1.5").replace("16000", "1.6"), "microns"),
        (STAR[:-8], "cut short"),
        ("", "set.star"),
    ],
    ids=lambda each: each[:20] if len(each) < 80 else "",
)
def test_bad_tables_are_refused_with_their_cause(run, star, tmp_path, text, cause):
    status, output, message = run("cryoem", "reconstruct", star(text), "-o", "out")
    assert (status, output) == (2, "")
    assert cause in " ".join(message.split())
    assert not (tmp_path / "out").exists()


def test_an_option_settles_a_disputed_pixel_size(star):
    assert cryoem.read(star(DISPUTE), pixel_size=1.7).pixel_a.tolist() == [1.7, 1.7]


def test_damaged_stacks_are_refused(star, tmp_path):
    stack = tmp_path / "a.mrcs"
    stack.write_bytes(stack.read_bytes()[:-4] + np.float32("nan").tobytes())
    with pytest.raises(InputError, match="image 3 holds values that are not finite"):
        cryoem.read(star()).images()
    stack.write_bytes(stack.read_bytes()[:-4])
    with pytest.raises(InputError, match="truncated"):
        cryoem.read(star()).images()


def save_cs(path, **fields):
    columns = {name.replace("__", "/"): np.array(value) for name, value in fields.items()}
    records = np.empty(2, [(name, v.dtype, v.shape[1:]) for name, v in columns.items()])
    for name, value in columns.items():
        records[name] = value
    np.save(buffer := io.BytesIO(), records)
    path.write_bytes(buffer.getvalue())
    return path


def test_cryosparc_fields_are_joined_by_uid(star, tmp_path):
    turns = [[0.1, 0.2, 0.3], [-1, 0.5, 2]]
    aligned = {"alignments3D__pose": turns, "alignments3D__shift": [[1.0, 2], [3, 4]]}
    path = save_cs(
        tmp_path / "J1_particles.cs", uid=[7, 5], alignments3D__psize_A=[4, 4], **aligned
    )
    with pytest.raises(InputError, match="passthrough"):
        cryoem.read(path)
    blob = BLOB | {"blob__path": [b">a.mrcs"] * 2}
    save_cs(tmp_path / "J1_passthrough_particles.cs", uid=[5, 7], blob__psize_A=[2.0, 2], **blob)
    particles = cryoem.read(path)
    assert (particles.images() == STACK[[2, 0]]).all()
    assert particles.shifts_px.tolist() == [[2, 4], [6, 8]]
    np.testing.assert_allclose(particles.poses, Rotation.from_rotvec(turns).as_matrix().mT, 0, 1e-7)


BLOB = {"blob__path": [b"a.mrcs"] * 2, "blob__idx": [0, 2], "blob__shape": [[8, 8]] * 2}


@pytest.mark.parametrize("version", [4.4, 4.5])
def test_the_pose_of_the_likeliest_class(star, tmp_path, version):
    turns, shifts = np.arange(12).reshape(2, 2, 3) / 9, np.arange(8.0).reshape(2, 2, 2)
    own = {"pose": turns, "shift": shifts, "class_posterior": np.array([[0.2, 0.8], [0.9, 0.1]])}
    fields = {f"alignments3D_multi__{key}": values for key, values in own.items()}
    if version < 4.5:
        fields = {f"alignments_class_{n}__{k}": v[:, n] for k, v in own.items() for n in (0, 1)}
    fields |= {"blob__psize_A": [2.0, 2], "ctf__tilt_A": [[0, 0], [5.0, 0]]}
    particles = cryoem.read(save_cs(tmp_path / "set.cs", **BLOB, **fields))
    wanted = Rotation.from_rotvec(turns[[0, 1], [1, 0]]).as_matrix().mT
    np.testing.assert_allclose(particles.poses, wanted, 0, 1e-7)
    assert particles.shifts_px.tolist() == [[2, 3], [4, 5]]
    assert "likeliest of 2 classes" in particles.warnings[0]
    assert "(ctf/tilt_A)" in particles.warnings[1]


def with_optics(label, first, second):
    text = STAR.replace("Contrast #5", f"Contrast #5\n_{label}")
    return text.replace("0.1\n1", f"0.1 {first}\n1").replace("0.1\n\n", f"0.1 {second}\n\n")


def test_a_ctf_that_was_corrected_is_not_applied_again(star):
    label = "rlnCtfDataAreCtfCorrected"
    assert cryoem.read(star(with_optics(label, 1, 1))).ctf is None
    assert cryoem.read(star(with_optics(label, 0, 0))).ctf is not None
    with pytest.raises(InputError, match="with and without"):
        cryoem.read(star(with_optics(label, 0, 1)))


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        (with_optics("rlnOddZernike", "[0,0]", "[0,-0.000000]"), False),
        (with_optics("rlnOddZernike", "[0,0]", "[0,0.3]"), True),
        (with_optics("rlnMagMat00", "1.000000", "1.000000"), False),
        (STAR.replace("RandomSubset", "BeamTiltY"), True),
    ],
    ids=["zeros", "aberration", "identity", "tilt of each particle"],
)
def test_only_aberrations_that_are_there_earn_a_warning(star, text, warned):
    assert any("not modelled" in each for each in cryoem.read(star(text)).warnings) == warned


@pytest.mark.filterwarnings("ignore:Setting the dtype")  # in mrcfile, to write big-endian
@pytest.mark.parametrize("kind", ["i1", "u1", "<i2", ">i2", "<u2", "<f2", ">f4"])
@pytest.mark.parametrize("name", ["a.map", "a.map.gz"])
def test_a_map_in_each_mode_and_with_its_axes_exchanged(tmp_path, kind, name):
    values = (np.arange(210).reshape(5, 6, 7) - 100 * ("i" in kind)).astype(kind)
    with mrcfile.new(path := tmp_path / name) as file:
        stored = values.transpose(2, 0, 1)
        file.set_data(stored.view("i1") if kind == "u1" else stored)
        file.set_extended_header(np.zeros(80, "V1"))
        header = file.header
        header.maps, header.mapr, header.mapc = 1, 3, 2
        header.mx, header.my, header.mz, header.cella = 7, 6, 5, (14, 12, 10)
        header.dmin, header.dmax = values.min(), values.max()
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    found = mrc.read_map(path)
    assert (found.values.tolist(), found.voxel_size) == (values.tolist(), 2)
    assert jaxsed.info(path)["groups"][0]["size"] == "7 x 6 x 5"


def test_a_map_whose_voxels_are_not_cubes_is_refused(tmp_path):
    mrcfile.write(tmp_path / "a.mrc", np.ones((8, 8, 8), "f4"), voxel_size=(1, 1, 2))
    with pytest.raises(InputError, match="not cubes"):
        mrc.read_map(tmp_path / "a.mrc")


def test_a_pickle_is_never_loaded(tmp_path):
    with pytest.raises(InputError, match="not a cryoSPARC table"):
        cryoem.read(save_cs(tmp_path / "set.cs", uid=[{}, {}]))


def test_info_tells_tables_stacks_and_maps_apart(star, tmp_path):
    mrcfile.write(tmp_path / "b.mrc", np.ones((8, 8, 8), "f4"))
    found = [jaxsed.info(each) for each in (star(), tmp_path / "a.mrcs", tmp_path / "b.mrc")]
    wanted = [("particles", 2), ("images", 3), ("map", 1)]
    assert [(each["kind"], each["count"]) for each in found] == wanted


#: The count, the pixel size, and whether the stacks are there; or else the cause of a refusal.
PUBLIC = {
    "aspire-70s/rln_proj_64.star": (5, "", True),
    "aspire-70s/rln_proj_65.star": (5, "", True),
    "aspire-particles/sample_particles_relion30.star": (17, 1.338, True),
    "aspire-particles/sample_particles_relion31.star": (17, 1.4, True),
    "cryodrgn/FinalRefinement-OriginalParticles-PfCRT.star": (5, 1.035, False),
    "cryodrgn/cryosparc_J2_particles_exported.cs": (22, 1.345, False),
    "cryodrgn/cryosparc_P12_J24_001_particles.cs": (2019, 2.95, False),
    "cryodrgn/empiar_10076_7.cs": (7, 1.31, True),
    "cryodrgn/empiar_10076_7.star": (7, 1.31, True),
    "cryodrgn/relion31.star": (5, 2.806, True),
    "cryodrgn/relion31.v2.star": (5, 2.806, True),
    "cryodrgn/relion5.star": (17, 0.89, False),
    "cryojax/ribosome_4ug0_particles.star": (5, 4, False),
    "cryojax/test_starfile.star": (3, 12, True),
    "starfile/one_loop.star": (16, 5, False),
    "cryosparc-tools/4k_dataset.cs": "table is empty",
    "starfile/empty_loop.star": "not a particle set",
    "starfile/loop_double_quote.star": "not a particle set",
    "starfile/postprocess.star": "not a particle set",
    "starfile/rln3.1_data_style.star": "2 particle tables",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_tables(reference, name):
    path = reference(f"data/snapshots/{name}")
    if isinstance(PUBLIC[name], str):
        with pytest.raises(InputError, match=PUBLIC[name]):
            cryoem.read(path)
        return
    (count, pixel, whole), found = PUBLIC[name], jaxsed.info(path)
    group = found["groups"][0]
    assert (found["count"], group["pixel_size"]) == (count, pixel)
    assert whole == (not group["missing_stacks"])
    assert not whole or cryoem.read(path).images().shape == (count, group["box"], group["box"])


def test_both_programs_tables_of_one_set_agree(reference):
    path = reference("data/snapshots/cryodrgn/empiar_10076_7.star")
    relion, cryosparc = cryoem.read(path), cryoem.read(path.with_suffix(".cs"))
    assert (relion.images() == cryosparc.images()).all()
    np.testing.assert_allclose(relion.ctf, cryosparc.ctf, rtol=1e-4, atol=1e-3)
