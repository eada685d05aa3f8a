import dataclasses
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_io_support import RADII, SIGNAL, refusal, scan_text, write_run

from jaxsed.io.beckman import format_scan, list_scans
from jaxsed.io.columns import read_columns
from jaxsed.io.runs import read
from jaxsed.io.sources import File

CLEAN = scan_text(SIGNAL, SIGNAL / 50)


def cells(separator, quote="", end="", decimal="."):
    label, *lines = CLEAN.replace(".", decimal).splitlines()
    rows = [[label], *(line.split() for line in lines)]
    return "".join(separator.join(quote + x + quote for x in row) + end + "\n" for row in rows)


def read_one(tmp_path, content, name="00001.RA1"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(tmp_path / name)


SAVED_AS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "tabs": cells("\t", end="\t\t"),
    "commas": cells(",", end=",,,,,"),
    "commas and spaces": cells(", "),
    "semicolons": cells(";", end=";"),
    "quoted": cells(",", quote='"'),
    "quoted lines": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "decimal comma": CLEAN.replace(".", ","),
    "decimal comma, semicolons": cells(";", decimal=","),
    "decimal comma, quoted": cells(",", quote='"', decimal=","),
    "thousands": CLEAN.replace("50000", "50,000", 1),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ";;\n",
    "titles": "Run 12\n\n" + CLEAN.replace(" 280 1\n", " 280 1\nradius OD scatter\n") + "End\n",
    "ctrl-z": CLEAN + "\x1a",
    "no last line end": CLEAN.rstrip(),
    "wide exponents": re.sub(r"E([-+])", r"E\g<1>00", CLEAN),
    "no replicate count": CLEAN.replace(" 280 1\n", " 280\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms_give_the_clean_result(tmp_path, form):
    scans = read_one(tmp_path, SAVED_AS[form])
    scan = scans[0]
    assert (scan.label, scan.celsius, scan.rpm, scan.seconds) == ("Sample A", 20.5, 50000, 600)
    assert (scan.omega2t, scan.wavelength_nm, scans.warnings) == (1.6449e10, 280, ())
    np.testing.assert_array_equal(scan.radii_cm, RADII)
    np.testing.assert_array_equal(scan.signal, SIGNAL)


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("", ""),
        ("\r\n", ""),
        ("cm/pixel:  0.00071350165, BSA\n", "BSA"),
        ("P 4 mg/ml\n", "P 4 mg/ml"),
        ("5 \xb5M at 20 \xb0C\n", "5 \xb5M at 20 \xb0C"),
    ],
)
def test_labels(tmp_path, line, label):
    scans = read_one(tmp_path, CLEAN.replace("Sample A\n", line).encode("cp1252"))
    assert (scans.label, scans.n_points) == (label, 60)


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("00012.ra2", "R", (12, 2, "", "absorbance")),
        ("B00012.FI3", "F", (12, 3, "B", "fluorescence")),
        ("00012.RI1", "R", (12, 1, "", "absorbance")),
        ("00012 (1).IP4", "P", (12, 4, "", "interference")),
        ("xf0011.r00", "R", (11, 5, "", "absorbance")),
        ("RunId1991-s0001-c2-s0009-w260-r_-n1.ra2", "R", (9, 2, "", "absorbance")),
        ("RunId1991-s0002-c1-s0003-n1.ip1", "P", (3, 1, "", "interference")),
        ("exported.txt", "P", (1, 5, "", "interference")),
    ],
)
def test_names_and_kinds(tmp_path, name, kind, expected):
    scan = read_one(tmp_path, scan_text(kind=kind, cell=5), name)[0]
    assert (scan.number, scan.cell, scan.channel, scan.optics) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (CLEAN[:30].encode(), "cut off in its header"),
        (bytes(range(256)) * 8, "not a text file"),
        (CLEAN.replace(" 0000600", "").encode(), "missing or unreadable value in its header"),
        (CLEAN.replace("20.5", "nan").encode(), "nan for the temperature"),
        (CLEAN.split("\n", 2)[2].encode(), "no scan header"),
        (CLEAN.replace("6.0020", "6.0O20").encode(), "line 4: '6.0O20' is not a number"),
        (CLEAN.replace("6.0020", "6,0020").encode(), "line 4: the commas"),
        ((CLEAN + CLEAN).encode(), "line 63: 'Sample' is not a number"),
        (scan_text(radii=RADII * 10).encode(), "radius in cm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_scans_name_file_and_cause(tmp_path, content, cause):
    write_run(tmp_path, numbers=(2, 3))
    (tmp_path / "00001.RA1").write_bytes(content)
    message = refusal(tmp_path)
    assert "00001.RA1" in message
    assert cause in message


@pytest.mark.parametrize(
    "row", ["6.0020 NaN 0", "6.0020 -1.#IND 0", "6.0020;;0.01", ";1.5;0.01", "6.0020   0.01"]
)
def test_a_missing_value_never_shifts_the_columns(tmp_path, row):
    lines = CLEAN.splitlines(keepends=True)
    scans = read_one(tmp_path, "".join([*lines[:3], row + "\n", *lines[4:]]))
    np.testing.assert_array_equal(scans[0].signal, np.delete(SIGNAL, 1))
    assert scans.warnings == ("Dropped 1 reading with a missing or non-finite value in scan 1.",)


@given(
    st.lists(st.floats(-1e5, 1e5) | st.floats(-1e-3, 1e-3), min_size=1, max_size=6),
    st.sampled_from(["14.5E", "17.8e", "14.4f"]),
)
def test_aligned_rows_give_exactly_the_parsed_floats(values, layout):
    lines = [f"   6.0010 {value:{layout}}\r\n" for value in values]
    table, _ = read_columns("".join(lines), path="scan", first_line=3)
    assert table.tolist() == [[float(field) for field in line.split()] for line in lines]


@given(st.integers(100, 1400), st.booleans())
def test_a_cut_anywhere_leaves_only_true_rows(length, three_columns):
    text = (CLEAN if three_columns else scan_text())[:length]
    rows = list_scans(File(".", "00001.RA1", text.encode()))[0].load()
    assert len(rows.signal) >= text.count("\n") - 2
    np.testing.assert_array_equal(rows.signal, SIGNAL[: len(rows.signal)])


@pytest.mark.parametrize(
    ("optics", "name"),
    [("absorbance", "00007.RA3"), ("interference", "00007.IP3"), ("fluorescence", "00007.FI3")],
)
@pytest.mark.parametrize("radii", [RADII, np.linspace(6, 6.1, 60)])
def test_a_formatted_scan_reads_back(tmp_path, optics, name, radii):
    scan = dataclasses.replace(
        read_one(tmp_path, CLEAN)[0],
        number=7,
        cell=3,
        optics=optics,
        omega2t=1.23456789e10,
        radii_cm=radii,
        signal=SIGNAL / 3,
    )
    written, text = format_scan(scan)
    assert written == name
    assert text.splitlines()[1][1:] == " 3 20.5 50000 0000600 1.23456789E+10 280 1"
    again = read_one(tmp_path, text, name)[0]
    assert repr(again) == repr(dataclasses.replace(scan, name=name))
    np.testing.assert_allclose(again.radii_cm, radii, atol=1e-7, rtol=0)
    np.testing.assert_allclose(again.signal, scan.signal, rtol=1e-7)
