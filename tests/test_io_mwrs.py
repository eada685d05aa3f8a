import numpy as np
import pytest
from file_samples import mwrs, mwrs_settings, zipped
from test_io_support import refusal

import jaxsed
from jaxsed.io.runs import read


def write(folder, version="1.4", intensity="N"):
    files = {f"run7.2.B.BSA.{n:05}.mwrs": mwrs(n, version=version) for n in (1, 2, 3)}
    files["run7.mwrs.xml"] = mwrs_settings(version, intensity)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return files


def test_absorbance_from_a_folder_a_pattern_or_an_archive(tmp_path):
    (tmp_path / "run.zip").write_bytes(zipped(write(tmp_path)))
    for source in (tmp_path, tmp_path / "*.mwrs", tmp_path / "run.zip"):
        scans = read(source, wavelength=260)
        last = scans[2]
        assert (last.cell, last.channel, last.label, last.celsius) == (2, "B", "BSA", 20.1)
        assert (scans.signal_type, scans.rpm) == ("absorbance", 40_010)
        assert scans.seconds.tolist() == [600, 1200, 1800]
        np.testing.assert_allclose(last.radii_cm, 5.9 + 0.0025 * np.arange(12))
        np.testing.assert_allclose(last.signal, 3 + 1e-4 * np.arange(12))  # the later 260
    assert [group["wavelength_nm"] for group in jaxsed.info(tmp_path)["groups"]] == [250, 260]
    assert "--wavelength 250" in refusal(tmp_path)


@pytest.mark.parametrize("version", ["1.0", "1.2", "1.3", "1.4"])
def test_intensity_becomes_pseudo_absorbance(tmp_path, version):
    write(tmp_path, version, "Y")
    scans = read(tmp_path, wavelength=250)
    assert (scans.signal_type, scans.rpm, scans.celsius) == ("pseudo-absorbance", 40_010, 20.1)
    expected = -np.log10(1 + 1e-4 * np.arange(12))
    np.testing.assert_allclose(scans[0].signal - scans[0].signal[0], expected, atol=1e-12)


def test_a_padded_version_and_a_row_without_a_wavelength(tmp_path):
    for name, content in write(tmp_path).items():
        changed = content[:26] + b"\0\0" + content[28:]
        (tmp_path / name).write_bytes(mwrs_settings("1.40", "N") if "xml" in name else changed)
    assert [group["wavelength_nm"] for group in jaxsed.info(tmp_path)["groups"]] == [260]


def test_what_the_files_do_not_settle_is_refused(tmp_path):
    write(tmp_path, "1.3")
    assert "absorbance in version '1.3'" in refusal(tmp_path)
    write(tmp_path)
    (tmp_path / "run7.2.B.BSA.00002.mwrs").write_bytes(mwrs(2)[:-4])
    assert "00002.mwrs is truncated" in refusal(tmp_path)
    (tmp_path / "run7.mwrs.xml").unlink()
    assert "with its XML file" in refusal(tmp_path)
