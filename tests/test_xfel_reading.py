import json

import h5py
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import jaxsed
from jaxsed import InputError, xfel
from jaxsed.io import watching
from jaxsed.io.photons import cxi, dragonfly, emc

GEOMETRY = {"distance": 20, "pixel_size": 0.3, "wavelength": 2.5}
COUNTS = np.random.default_rng(0).poisson(0.8, (7, 10, 12))
FLAT = COUNTS.reshape(7, -1)


@pytest.fixture
def sample(reference):
    return lambda name: reference(f"data/snapshots/{name}")


@pytest.fixture
def files(tmp_path):
    """The same frames as .emc with a detector file, and as CXI."""
    detector = xfel.read(COUNTS, center=(4, 6.5), polarization="y", beamstop=1, **GEOMETRY).detector
    with (tmp_path / "a.emc").open("wb") as stream:
        emc.write_emc(stream, [FLAT[:3], FLAT[3:]], 7, 120)
    with (tmp_path / "det.h5").open("w+b") as stream:
        dragonfly.write_detector(stream, detector)
    with (tmp_path / "a.cxi").open("w+b") as stream:
        cxi.write_cxi(stream, [FLAT], 7, detector, detector.panel(20), "y")
    return tmp_path, detector


def test_frames_and_geometry_survive_both_formats(files):
    folder, detector = files
    for read in (
        xfel.read(folder / "a.cxi"),
        xfel.read(folder / "a.emc", detector=folder / "det.h5"),
    ):
        assert (read[:] == FLAT).all()
        assert (read.take(np.array([0, 2, 3, 6])).toarray() == FLAT[[0, 2, 3, 6]]).all()
        assert read.detector.scattering == pytest.approx(detector.scattering, abs=1e-9)
        assert read.detector.correction == pytest.approx(detector.correction)
        assert (read.detector.mask == detector.mask).all()
        assert read.detector.wavelength == pytest.approx(2.5)


def test_several_files_are_one_run(files):
    assert (xfel.read([files[0] / "a.emc", files[0] / "a.emc"])[5:9] == FLAT[[5, 6, 0, 1]]).all()


@pytest.mark.parametrize(("kind", "dtype"), [(1, "<i4"), (2, "<f8")])
def test_dense_emc(tmp_path, kind, dtype):
    header = np.pad([7, 120, kind], (0, 253)).astype("<i4")
    (tmp_path / "a.emc").write_bytes(header.tobytes() + FLAT.astype(dtype).tobytes())
    assert (xfel.read(tmp_path / "a.emc")[:] == FLAT).all()


def test_cxi_modules_and_mask_bits(tmp_path):
    with h5py.File(tmp_path / "a.cxi", "w") as file:
        group = file.create_group("entry_1/instrument_1/detector_1")
        group["data"] = COUNTS.reshape(7, 2, 5, 12)
        group["mask"] = np.resize([0x1000, 0x4, 0, 0], (2, 5, 12))  # signal, and a hot pixel
        group["corner_position"] = [[6e-3, 6e-3, 0.1], [6e-3, -1e-3, 0.1]]
        group.update(x_pixel_size=1e-3, y_pixel_size=1e-3)
        file["entry_1/instrument_1/source_1/energy"] = 1.98644586e-15 / 2
    detector = xfel.read(tmp_path / "a.cxi").detector
    rays = detector.scattering + np.array([0, 0, 1])
    places = 100 * rays[[0, 1, 60], :2] / rays[[0, 1, 60], 2:]
    assert places == pytest.approx(np.array([[5.5, 5.5], [4.5, 5.5], [5.5, -1.5]]))
    assert np.flatnonzero(detector.mask == 2).tolist() == list(range(1, 120, 4))
    assert detector.wavelength == pytest.approx(2)


def linked(folder, kind, target="parts/b.h5", fill=0.0, frames=7):
    """A CXI file with its geometry, and with frames that lie in parts/a.h5 and ``target``."""
    (folder / "parts").mkdir(parents=True)
    for name in "ab":
        with h5py.File(folder / f"parts/{name}.h5", "w") as file:
            file["raw/counts"] = COUNTS
            file["raw/data"] = h5py.SoftLink("counts")
    with h5py.File(folder / "run.cxi", "w") as file:
        group = file.create_group("entry_1/instrument_1/detector_1")
        group.update(distance=0.02, x_pixel_size=3e-4, y_pixel_size=3e-4)
        if kind == "virtual":
            layout = h5py.VirtualLayout((frames, 10, 12), np.float32)
            layout[:3] = h5py.VirtualSource("parts/a.h5", "raw/data", COUNTS.shape)[:3]
            layout[3:7] = h5py.VirtualSource(str(target), "raw/data", COUNTS.shape)[3:]
            file.create_virtual_dataset("entry_1/data_1/data", layout, fill)
        elif kind == "group":
            file["entry_1/data_1"] = h5py.ExternalLink(str(target), "raw")
        else:
            file["entry_1/data_1/data"] = h5py.ExternalLink(str(target), "raw/data")
    return folder / "run.cxi"


@pytest.mark.parametrize("kind", ["virtual", "link", "group"])
def test_frames_in_other_files_of_the_folder(tmp_path, kind):
    path, target = linked(tmp_path / "run", kind), tmp_path / "run/parts/b.h5"
    with watching.watched() as seen:
        frames = xfel.read(path)
    assert target in seen.files
    assert "parts/b.h5" in frames.checksums
    assert (frames[:] == FLAT).all()
    assert frames.detector.edge == pytest.approx(xfel.read(COUNTS, **GEOMETRY).detector.edge)
    with h5py.File(target, "r+") as file:
        del file["raw/counts"]
    with pytest.raises(InputError, match=r"needs .*b\.h5, which is missing"):
        xfel.read(path)
    target.write_bytes(target.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"b\.h5, which is truncated"):
        xfel.read(path)
    target.unlink()
    for reading in (lambda: xfel.read(path), lambda: frames[:]):
        with pytest.raises(InputError, match=r"needs parts/b\.h5, which is missing"):
            reading()


@pytest.mark.parametrize("kind", ["virtual", "link"])
def test_links_stay_in_the_folder(tmp_path, kind):
    inside = linked(tmp_path / "a", kind, tmp_path / "a/parts/b.h5")
    (tmp_path / "alias.cxi").symlink_to(linked(tmp_path / "b", kind))
    moved = linked(tmp_path / "c", kind, tmp_path / "gone/b.h5")
    (tmp_path / "c/parts/b.h5").rename(tmp_path / "c/b.h5")
    for path in (inside, tmp_path / "alias.cxi", moved):
        assert (xfel.read(path)[:] == FLAT).all()
    for k, target in enumerate(["../a/parts/b.h5", tmp_path / "a/parts/b.h5", "alias.h5"]):
        path = linked(tmp_path / str(k), kind, target)
        path.with_name("alias.h5").symlink_to(tmp_path / "a/parts/b.h5")
        with pytest.raises(InputError, match="outside its folder"):
            xfel.read(path)


def test_fill_values_never_pass_for_photons(tmp_path):
    with pytest.raises(InputError, match="have no source"):
        xfel.read(linked(tmp_path / "a", "virtual", frames=8))
    path = linked(tmp_path / "b", "virtual", fill=np.nan, frames=8)
    assert np.isnan(xfel.read(path)[:]).all(1).tolist() == [False] * 7 + [True]
    with h5py.File(tmp_path / "b/parts/b.h5", "w") as file:
        file["raw/data"] = COUNTS[:5]
    with pytest.raises(InputError, match="needs more of raw/data"):
        xfel.read(path)


def test_raw_units_become_photons(tmp_path):
    random = np.random.default_rng(1)
    offset = random.uniform(500, 900, (10, 12))
    np.save(tmp_path / "dark.npy", offset + random.normal(0, 5, (4, 10, 12)))
    raw = 130 * COUNTS + offset + random.normal(0, 10, COUNTS.shape)
    raw[2, 0, 5] = np.inf
    found = xfel.read(raw, adu_per_photon=130, background=tmp_path / "dark.npy")[:]
    assert np.argwhere(found != FLAT).tolist() == [[2, 5]]
    assert np.isnan(found[2, 5])
    with pytest.raises(InputError, match="--adu-per-photon"):
        xfel.sort(raw, **GEOMETRY)


@pytest.mark.parametrize("name", ["a.emc", "a.cxi", "det.h5"])
@pytest.mark.parametrize("kept", [0.1, 0.95])
def test_a_truncated_file_is_named(files, run, name, kept):
    folder, _ = files
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: int(kept * len(whole))])
    frames = "a.cxi" if name == "a.cxi" else "a.emc"
    status, _, message = run("xfel", "sort", frames, "--detector", "det.h5", "-o", "out")
    assert status == 2
    assert f"{name} is truncated" in " ".join(message.split())
    assert not (folder / "out").exists()


def test_missing_or_mismatched_inputs_say_what_to_give(files):
    folder, _ = files
    np.save(folder / "good.npy", np.ones((10, 12)))
    np.save(folder / "turned.npy", np.zeros((12, 10)))
    for source, options, cause in [
        (folder / "a.emc", {}, "--detector"),
        (COUNTS, {"distance": 20}, "--pixel-size"),
        (COUNTS[:, :9], {"detector": folder / "det.h5"}, "has 120 pixels"),
        (COUNTS, {"detector": folder / "det.h5", "distance": 9}, "fixes the geometry"),
        (COUNTS, {"mask": folder / "good.npy", **GEOMETRY}, "probably means good"),
        (COUNTS, {"mask": folder / "turned.npy", **GEOMETRY}, "same order"),
        (COUNTS, GEOMETRY, "7 usable frames"),
        (0 * COUNTS, GEOMETRY, "0 usable frames"),
    ]:
        with pytest.raises(InputError, match=cause):
            xfel.sort(source, **options)
    with pytest.raises(InputError, match="--wavelength"):
        xfel.reconstruct(COUNTS, distance=20, pixel_size=0.3)
    with pytest.raises(InputError, match="has 3 labels"):
        xfel.orient(COUNTS, labels=[0, 1, 0], **GEOMETRY)


def test_dragonflys_forms_agree_with_each_other_and_with_our_geometry(sample):
    binary, listed = (
        xfel.read(sample(f"dragonfly-sim/photons.{a}"), detector=sample(f"dragonfly-sim/det.{b}"))
        for a, b in (("emc", "dat"), ("h5", "h5"))
    )
    assert (binary[:] == listed[:]).all()
    assert (binary[:].sum(), binary[0].sum()) == (1_006_826, 2268)
    ours = xfel.read(np.zeros((1, 41, 41)), beamstop=3, **GEOMETRY).detector
    for theirs in (binary.detector, listed.detector):
        assert theirs.scattering == pytest.approx(ours.scattering, abs=1e-6)
        assert np.bincount(theirs.mask).tolist() == [1232, 424, 25]
        assert (theirs.mask == ours.mask).all()
        used = ours.mask < 2
        assert theirs.correction[used] == pytest.approx(ours.correction[used], rel=0.01)


def test_chi_square_of_dragonflys_frames_of_known_orientation(sample):
    frames = xfel.read(
        sample("dragonfly-sim/one_orientation.emc"), detector=sample("dragonfly-sim/det.dat")
    )
    detector, used = frames.detector, frames.detector.mask < 2
    volume = np.fromfile(sample("dragonfly-sim/intensities.bin")).reshape(57, 57, 57)
    turn = Rotation.from_quat([0.8, 0.2, -0.4, 0.4], scalar_first=True).as_matrix()
    points = (200 / 3 * detector.scattering @ turn).T + 28
    mean = (detector.correction * ndimage.map_coordinates(volume, points, order=1))[used]
    counts = frames[:][:, used]
    mean *= counts.mean() / mean.mean()
    assert np.mean((counts - mean) ** 2 / mean) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "kind", "count", "pixels"),
    [
        ("cxi/minimal.cxi", "images", 1, 5000),
        ("cxi/typical_raw.cxi", "images", 1, 5000),
        ("dragonfly-sim/photons.emc", "images", 500, 1681),
        ("dragonfly-sim/photons.h5", "images", 500, 1681),
        ("dragonfly-sim/one_orientation.emc", "images", 20, 1681),
        ("dragonfly-sim/det.dat", "detector", 1, 1681),
        ("dragonfly-sim/det.h5", "detector", 1, 1681),
        ("dragonfly/config_amo86615.ini", "detector", 1, 66820),
    ],
)
def test_info(sample, run, name, kind, count, pixels):
    found = json.loads(run("info", sample(name), "--json")[1])
    assert (found["kind"], found["count"], found["pixels"]) == (kind, count, pixels)


def test_the_cxi_examples_open_and_say_what_they_lack(sample):
    with pytest.raises(InputError, match="pixel size or distance"):
        xfel.sort(sample("cxi/minimal.cxi"))
    typical = xfel.read(sample("cxi/typical_raw.cxi"), pixel_size=0.1)
    assert typical.detector.wavelength == pytest.approx(6.875, abs=1e-3)
    assert "--dataset" in jaxsed.info(sample("cxi/typical_raw.cxi"))["warnings"][0]


def test_experimental_frames_with_dragonflys_configuration(sample):
    configuration = sample("dragonfly/config_amo86615.ini")
    frames = xfel.read(
        sample("spipy-xfel/test_adu.npy"), detector=configuration, adu_per_photon=130
    )
    assert (np.isnan(frames[:]).sum(), np.nanmin(frames[:])) == (2, 0)
    assert divmod(frames.detector.radii.argmin(), 257) == (130, 128)
    stated = np.fromfile(sample("dragonfly/mask_pnccd_back_260_257.byt"), np.uint8)
    assert ((frames.detector.mask == 2) == (stated == 2)).all()


def places_mm(detector, distance=100):
    rays = detector.scattering + np.array([0, 0, 1])
    return distance * rays[:, :2] / rays[:, 2:]


@pytest.mark.parametrize("writer", ["specification", "unit vectors", "cheetah"])
def test_modules_that_are_placed_for_each_frame(tmp_path, writer):
    steps = np.array([[[0, 1, 0], [1, 0, 0]], [[1, 0, 0], [0, -1, 0]]], float)
    firsts = np.array([[2, 3, 0], [-9, -1, 0]], float)
    pixels = firsts[:, None, None] + np.einsum("kyx,mkc->myxc", np.indices((5, 12)), steps)
    corners, basis, home = 1e-3 * (firsts - steps.sum(1) / 2) + [0, 0, 0.1], steps, "."
    if writer == "specification":
        basis = 1e-3 * steps
    elif writer == "cheetah":
        spans = pixels[:, :1, 0] - np.stack([pixels[:, -1, 0], pixels[:, 0, -1]], 1)
        corners, basis, home = 1e-3 * firsts, spans / [11, 4, 1], "modular_raw"
    with h5py.File(tmp_path / "a.cxi", "w") as file:
        group = file.create_group("entry_1/instrument_1/detector_1")
        group.update(distance=[0.1] * 7, x_pixel_size=[1e-3] * 7, y_pixel_size=[1e-3] * 7)
        group[f"{home}/data"] = COUNTS.reshape(7, 2, 5, 12)
        group[f"{home}/corner_positions"] = [corners] * 7
        group[f"{home}/basis_vectors"] = [basis] * 7
        file["entry_1/data_1/data"] = h5py.SoftLink(group[f"{home}/data"].name)
    frames = xfel.read(tmp_path / "a.cxi")
    assert places_mm(frames.detector) == pytest.approx(pixels.reshape(-1, 3)[:, :2])
    assert not frames.warnings


def test_the_second_detector_of_a_cheetah_run_that_was_cut_off(tmp_path):
    with h5py.File(tmp_path / "a.cxi", "w") as file:
        for number, distance in ((1, 0.3), (2, 0.1)):
            group = file.create_group(f"entry_1/instrument_1/detector_{number}")
            file[f"entry_1/data_{number}"] = h5py.SoftLink(group.name)
            for name, value in dict(
                distance=distance, x_pixel_size=1e-3, y_pixel_size=1e-3
            ).items():
                group[name] = [value] * 7 + [0] * 9
            group["detector_corrected/data"] = np.pad(COUNTS, [(0, 9), (0, 0), (0, 0)])
            group["detector_corrected/data"].attrs["numEvents"] = [7]
            group["detector_corrected/mask_shared"] = 0x80 * (np.arange(120) == 3).reshape(10, 12)
            group["data"] = h5py.SoftLink(f"{group.name}/detector_corrected/data")
    frames = xfel.read(tmp_path / "a.cxi", dataset="entry_1/data_2/data")
    assert np.array_equal(frames[:], FLAT)
    assert places_mm(frames.detector)[0] == pytest.approx([5.5, 4.5])
    assert np.flatnonzero(frames.detector.mask == 2).tolist() == [3]


def test_cheetah_frames_that_its_pixel_size_does_not_describe(tmp_path):
    with h5py.File(path := tmp_path / "a.cxi", "w") as file:
        file["cheetah/configuration/input"] = np.bytes_("geometry = g.h5\nDownsampling=2 # half\n")
        group = file.create_group("entry_1/instrument_1/detector_1")
        group.update(data=COUNTS, distance=0.1, x_pixel_size=1e-3, y_pixel_size=1e-3)
        for number, images in enumerate((COUNTS, COUNTS[:, ::2, ::2]), 1):
            file[f"entry_1/image_{number}/data"] = images
            file[f"entry_1/image_{number}/detector_1"] = h5py.SoftLink(group.name)
    with pytest.raises(InputError, match="not where they lie"):
        _ = xfel.read(path).detector
    with pytest.raises(InputError, match=r"downsampled.*--pixel-size"):
        _ = xfel.read(path, dataset="entry_1/image_2/data").detector
    full = xfel.read(path, dataset="entry_1/image_1/data")
    half = xfel.read(path, dataset="entry_1/image_2/data", pixel_size=2)
    assert places_mm(full.detector)[0] == pytest.approx([5.5, 4.5])
    assert places_mm(half.detector)[0] == pytest.approx([5, 4])


def test_an_image_with_its_centre_and_its_beam(tmp_path):
    with h5py.File(tmp_path / "a.cxi", "w") as file:
        image = file.create_group("entry_1/image_1")
        image.update(data=COUNTS[0], image_center=[3.5, 2.5, 0])
        image["data"].attrs["axes"] = np.array([b"y:x"])
        image.create_group("detector_1").update(distance=0.1, x_pixel_size=1e-3, y_pixel_size=1e-3)
        file["entry_1/instrument_1/beam_1/incident_wavelength"] = 2e-10
    frames = xfel.read(tmp_path / "a.cxi")
    assert places_mm(frames.detector)[2 * 12 + 3] == pytest.approx([0, 0])
    assert (len(frames), frames.detector.wavelength, frames.warnings) == (1, pytest.approx(2), [])
    with h5py.File(tmp_path / "a.cxi", "r+") as file:
        file["entry_1/image_1/is_fft_shifted"] = 1
    with pytest.raises(InputError, match="quadrants"):
        xfel.read(tmp_path / "a.cxi")
