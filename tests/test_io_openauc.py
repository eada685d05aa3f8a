import struct
import zlib

import numpy as np
import pytest
from test_io_support import numbers, refusal

from jaxsed.io.runs import read

LEVELS = np.arange(11) * 6000


def auc(*, version=5, kind=b"RA", channel=b"A", nm=260, deviations=False):
    """Three scans of 11 points from 0.5 up, of which the second and the tenth are interpolated."""
    raw = b"UCDA%02d%b\x02%b" % (version, kind, channel) + bytes(16) + b"5 \xb5M".ljust(240, b"\0")
    raw += struct.pack("<7fH", 5.8, 5.81, 0.001, 0.5, 2.5, 0, 0.1 * deviations, 3)
    code = nm * 10 if version == 5 else (nm - 180) * 100
    values = np.column_stack([LEVELS, LEVELS[::-1]]) if deviations else LEVELS
    for number in (1, 2, 3):
        raw += b"DATA" + struct.pack("<ffIfHfI", 19.9, 42e3, 900 * number, 1e10, code, 0.001, 11)
        raw += values.astype("<u2").tobytes() + bytes([0b01000000, 0b01000000])
    return raw + struct.pack("<I", zlib.crc32(raw, 0xFFFFFFFF))


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("deviations", [False, True])
def test_measured_points_are_read(tmp_path, version, deviations):
    (tmp_path / "renamed.bin").write_bytes(auc(version=version, deviations=deviations))
    scans = read(tmp_path / "renamed.bin")
    last, measured = scans[2], np.delete(np.arange(11), [1, 9])
    assert (last.number, last.cell, last.channel, last.label) == (3, 2, "A", "5 \xb5M")
    assert (last.celsius, last.rpm, last.seconds, last.wavelength_nm) == (19.9, 42000, 2700, 260)
    np.testing.assert_allclose(last.radii_cm, 5.8 + 0.001 * measured, rtol=1e-12)
    np.testing.assert_allclose(last.signal, 0.5 + 2 * LEVELS[measured] / 65535)
    assert scans.warnings == ("Dropped 6 points flagged as interpolated in scans 1, 2, 3.",)


def test_each_file_is_one_channel_and_wavelength(tmp_path):
    for channel, nm in [("A", 260), ("A", 261), ("B", 260)]:
        raw = auc(kind=b"RI", channel=channel.encode(), nm=nm)
        (tmp_path / f"run.RI.2.{channel}.{nm}.auc").write_bytes(raw)
    assert "--channel A --wavelength 261  (3 scans)" in refusal(tmp_path)
    scans = read(tmp_path, channel="a", wavelength=261)
    assert (scans.signal_type, scans.wavelength_nm) == ("pseudo-absorbance", 261)
    assert list(scans.checksums) == ["run.RI.2.A.261.auc"]
    assert numbers(tmp_path, channel="B", scan_range="2:3") == [2, 3]
    assert "one sector only" in refusal(tmp_path, channel="B", sector="reference")


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (auc()[:100], "truncated in its header"),
        (auc()[:360], "truncated before scan 2 of 3"),
        (auc()[:-2], "truncated in its last scan"),
        (auc()[:330] + b"\x01" + auc()[331:], "CRC checksum"),
        (auc(version=6), "version '06'"),
        (auc(kind=b"WA"), "only wavelength scans"),
        (b"some text", "does not begin as an OpenAUC file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_are_refused(tmp_path, raw, cause):
    (tmp_path / "run.auc").write_bytes(raw)
    message = refusal(tmp_path / "run.auc")
    assert "run.auc" in message
    assert cause in message
