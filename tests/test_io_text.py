"""What every reader of text shares: encodings, numerals, and tables of numbers."""

import gzip
import pickle

import numpy as np
import pytest
from file_samples import SAMPLES, X, Y, rows, workbook, zipped

from jaxsed import InputError
from jaxsed.io.arrays import read_numbers
from jaxsed.io.curves import read_curve
from jaxsed.io.distributions import read_distribution
from jaxsed.io.exports import chromatograms, opening, scattering
from jaxsed.io.matrices import read_pair, read_weights
from jaxsed.io.nmr.reading import read as read_nmr
from jaxsed.io.numerals import plain_numerals
from jaxsed.io.series import read_series
from jaxsed.io.snapshots import open_snapshots
from jaxsed.io.text import decode

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]
WESTERN = ["0,5 Å\n", "c (µM)\n", "T (°C);R (Å²)\n1;2\n", "Müller ± protéine \u2013 5\n", "1 2\n"]
JAPANESE = ["name,tm\nβ-lactoglobulin,55\n", "リゾチーム,55\n", "試料1,25℃\n"]


@pytest.fixture
def file(tmp_path):
    def write(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("texts", "legacy"), [(WESTERN, "cp1252"), (JAPANESE, "cp932")])
def test_short_texts_come_back_as_they_were(texts, legacy):
    for text in texts:
        for encoding in [*UNICODE, legacy]:
            if not (encoding == "utf-16-le" and legacy == "cp932"):
                assert decode(text.encode(encoding), "") == text, encoding


@pytest.mark.parametrize(
    "raw", [b"a\r\nb\r\r\nc\r", b"\xef\xbb\xbfa\nb\nc\n\x1a", b"a\nb\nc\n\0\0"]
)
def test_line_ends_and_padding(raw):
    assert decode(raw, "") == "a\nb\nc\n"


def test_binary_is_refused_and_another_code_page_keeps_its_numbers():
    with pytest.raises(InputError, match="not a text file"):
        decode(np.arange(999.0).tobytes(), "")
    assert decode("R (Å)\n1.5\n".encode("mac-roman"), "").endswith(")\n1.5\n")


SAVED = {
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "a mark and returns": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "cp1252 from DOS": lambda text: text.encode("cp1252") + b"\x1a",
    "gzip": lambda text: gzip.compress(text.encode()),
}
TEXTS = [s for s in SAMPLES if s.content.endswith(b"\n") and b"\0" not in s.content]


def values(found):
    """Everything that was read, but for checksums and the file's bytes."""
    if hasattr(found, "_asdict") or hasattr(found, "__dict__"):
        found = found._asdict() if hasattr(found, "_asdict") else vars(found)
    if isinstance(found, dict):
        return {name: values(own) for name, own in found.items() if "checksum" not in str(name)}
    if isinstance(found, list | tuple):
        return [values(own) for own in found]
    return repr(found.tolist() if isinstance(found, np.ndarray) else found)


@pytest.mark.parametrize("sample", TEXTS, ids=lambda sample: sample.name)
def test_every_reader_takes_every_encoding_and_line_end(sample, tmp_path):
    clean = values(sample.read(sample.write(tmp_path)))
    for name, save in SAVED.items():
        saved = sample.write(tmp_path, save(sample.content.decode()))
        assert values(sample.read(saved)) == clean, name


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ('a,"1,234.5"', 'a,"1234.5"'),
        ("1.234,5;1 234 567;1'234.5", "1234,5;1234567;1234.5"),
        ("1\xa0234,5\t\u22122", "1234,5\t-2"),
        ("\uff11\uff0e\uff15", "1.5"),
        # These may be two numbers, or decimals.
        ("1,234.5\n12 345.6\t0.5\n1,234;2\n1\xa0234", "1,234.5\n12 345.6\t0.5\n1,234;2\n1\xa0234"),
    ],
)
def test_only_clear_thousands_marks_are_dropped(typed, plain):
    assert plain_numerals(typed) == plain


TABLE = [[1.5, -2000.25], [3.0, 4.5], [5.25, 6.0]]
FORMS = {
    "remarks": "# x y\n1.5 -2000.25 # first\n\n% next\n3 4.5\n5.25 6\nend of table\n",
    "units": "Run,of May\n\nx,y\n-,Hz\n1.5,-2000.25 Hz\n3,4.5 Hz\n5.25,6 Hz\nTotal,-1989.75\n",
    "german": "x;y;\n1,5;-2.000,25;\n3;4,5;\nx;y;\n5,25;6;\n;;\n",
    "text on both sides": 'id,x,y,note\na 1,1.5,-2000.25,"b, c"\n1_2,3,4.5,\nc,5.25,6,ok\n',
    "from R": '"x" "y"\n"a" 1.5 -2000.25\n"b" 3 4.5\n"c" 5.25 6\n',
    "titles that are numbers": "name,260,280\na,1.5,-2000.25\nb,3,4.5\nc,5.25,6\n",
    "details above": "Run,1,2\n\nid,x,y\na,1.5,-2000.25\nb,3,4.5\nc,5.25,6\n",
    "fortran": " 1.5D+00 -2.00025D+03\n 3.0D+00 4.5D+00\n 5.25D+00 6.0D+00\n",
    "workbook": workbook([["Notes"]], [["x", "y"], *TABLE]),
    "zip": zipped({"t.txt": rows("", "{} {}", TABLE)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_table(file, form):
    assert read_numbers(file(FORMS[form])).values.tolist() == TABLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\nca. 1.5,2\n3,4\n5,6\n", r"line 2: 'ca\. 1\.5'"),
        ("1,2\n3,4\n5,failed\n", "line 3: 'failed'"),
        ("12,5\n3,25\n", "may be one number or two"),
        ("1.5 2 3\n4 5 6\n7 8 9\n1 2\n", "line 4: it has 2 fields"),
        ("1.5 2\n3 1 234.5\n5 6\n", "line 2: it has 3 fields"),
        ("1.5;(2.5)\n3;(4.5)\n5;6\n", r"line 1: '\(2\.5\)'"),
        ("1.5;2.5\n3;1,234\n5;6\n", "line 2: the mark in '1,234'"),
        ("987\t1,234\n654\t2,345\n", "decimals or thousands"),
        (workbook(TABLE, TABLE), "2 sheets of numbers"),
    ],
    ids=range(9),
)
def test_a_doubtful_row_is_refused_and_never_dropped(file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_numbers(file(content))


def test_a_lone_column_with_decimal_commas(file):
    assert read_weights(file("weight\n0,25\n0,75\n")).tolist() == [0.25, 0.75]
    assert read_numbers(file("a 12,5\nb 3\nc 1,5\n")).values.tolist() == [[12.5], [3], [1.5]]
    assert read_numbers(file("x,y\n12,5\n3,1\n")).values.tolist() == [[12, 5], [3, 1]]


def test_a_missing_value_keeps_its_row_and_its_place(file):
    found = read_numbers(file("id,x,y\na,,2\nb,n/a,4\nc,5,#DIV/0!\n")).values
    np.testing.assert_array_equal(found, [[np.nan, 2], [np.nan, 4], [5, np.nan]])


def test_titles_say_which_column_is_which(file):
    data = file("error,RDC,residue\n0.5,1.5,7\n0.25,-3,9\n0.75,5,12\n", "data")
    found = read_pair(file(rows("", "{} {}", TABLE)), data)
    assert (found.values.tolist(), found.labels) == ([1.5, -3, 5], ["7", "9", "12"])
    assert read_weights(file("weight,frame\n0.25,0\n0.75,1\n")).tolist() == [0.25, 0.75]
    assert read_distribution(file(",c(s),s\n0,0.5,2\n1,0.25,3\n2,0,4\n"))[0].tolist() == [2, 3, 4]


def test_an_index_and_a_class_are_no_features(file):
    points = open_snapshots(
        file(rows(",x,y,class\n", "{},{[0]},{[1]},1", zip(range(3), TABLE, TABLE, strict=True)))
    )
    assert points[:].tolist() == TABLE
    assert "'#', 'class'" in points.warnings[0]


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(np.eye(3)))
    for name in ("a.npy", "b.npy"):
        with pytest.raises(InputError):
            read_numbers(tmp_path / name)


def test_units_in_the_cells_of_exports(file):
    typed = file(rows("Volume;UV 280\n", "{} ml;{} mAU\n", zip(X, Y, strict=True)))
    run = chromatograms.select_trace(opening.read(typed, "sec"), None)
    assert (run.position_unit, run.position.tolist(), run.signal.tolist()) == ("ml", [*X], [*Y])
    sizes = file("Item,Radius (nm),%PD\n10 min,2.5 nm,12 %\n20 min,3.5 nm,20 %\n")
    first = scattering.read_scattering(sizes).measurements[0]
    assert (first.name, first.values) == ("10 min", {"radius_nm": 2.5, "pd_percent": 12})


def test_the_other_tables_may_be_workbooks_with_units_and_notes(file):
    points = [(x / 100, y, 2.5, "fine") for x, y in zip(X, Y[::-1], strict=True)]
    curve = read_curve(file(workbook([("q", "I", "error", "note"), *points])))
    assert curve.intensity.tolist() == [*Y[::-1]]
    couplings = file(
        workbook([("RDC", "residue"), ("1.5 Hz", 2), (3, 3), ("-2.5 Hz", 4), (0.5, 5)])
    )
    (found,) = read_nmr(couplings, "rdc").groups.values()
    assert [(row.sites[0].residue, row.value) for row in found] == [
        (2, 1.5),
        (3, 3),
        (4, -2.5),
        (5, 0.5),
    ]
    series = read_series(file(workbook([("error", "sw", "c (nM)"), (0.1, 4.5, 500)])))
    assert series.rows[0].values == {"sw_error": 0.1, "sw": 4.5, "a_um": 0.5}
