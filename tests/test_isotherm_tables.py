import pytest

from jaxsed import InputError
from jaxsed.io.series import read_series

PAIR = [{"a_um": 0.5, "b_um": 2.0, "sw": 3.25}, {"a_um": 1500.0, "b_um": 2.0, "sw": 4.5}]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", **options):
        (tmp_path / "series.csv").write_bytes(text.encode(encoding))
        return read_series(tmp_path / "series.csv", **options)

    return write_and_read


def values(series):
    return [pytest.approx(row.values) for row in series.rows]


@pytest.mark.parametrize(
    "text",
    [
        "a_um,b_um,sw\n0.5,2,3.25\n1500,2,4.5",
        "Titration, 4 May\r\n\r\nA (uM);B (uM);sw (S);\r\n0,5;2;3,25;\r\n;;;\r\n1500;2;4,5;\r\n",
        'sep=,\n"[A]","[B]","s_w"\n"0,5","2","3,25"\n"1500","2","4,5"\n',
        "# A (nM)  B [mM]  sw\n500  0.002  3.25\n# a comment\n1.5e6  2E-3  4.5\n",
        "sw\tTotal B\tconc A\nS\tuM\tM\n3.25\t2\t5e-7\n4.5\t2\t0.0015\n",
        "A,B,weight-average s\n500 nM,2 uM,3.25 S\nA,B,weight-average s\n1.5 mM,2,4.5\n",
        "| A / uM | B / uM | sw |\n|---|---|---|\n| 0.5 | 2 | 3.25 |\n| 1500 | 2 | 4.5 |\n",
        "0.5 2 3.25\n1500 2 4.5\n",
    ],
)
def test_layouts_give_the_same_samples(read, text):
    assert values(read(text, two_components=True)) == PAIR


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_micro_sign_survives_any_encoding(read, encoding):
    text = "A (\N{MICRO SIGN}M),B (nM),sw\n0.5,2000,3.25\n1500,2000,4.5\n"
    assert values(read(text, encoding, unit="mm")) == PAIR


def test_errors_percentages_gaps_and_folders(read):
    series = read(
        "A,B,sw,error,s fast,SD,fast fraction (%),folder\n"
        "1,2,3.5,0.1,4,0.2,80,\n"
        '2,2,n/a,,,,,"run 1,2"\n'
    )
    first = dict(a_um=1, b_um=2, sw=3.5, sw_error=0.1, reaction_s=4, reaction_s_error=0.2)
    assert series.rows[0].values == first | {"reaction_fraction": 0.8}
    assert series.rows[1].values == {"a_um": 2, "b_um": 2, "result": "run 1,2"}


def test_what_is_left_out_is_reported(read):
    series = read("name,c,sw\nx,1,4\ny,2,5\nMean,1.5,4.5\n")
    assert values(series) == [{"a_um": 1, "sw": 4}, {"a_um": 2, "sw": 5}]
    assert "'name'" in series.warnings[0] and "line 4" in series.warnings[1]


def test_molar_numbers_need_their_unit(read):
    with pytest.raises(InputError, match="--unit M"):
        read("1e-6 4.1\n1e-5 5.2\n")
    assert values(read("1e-6 4.1\n", unit="m")) == [{"a_um": 1, "sw": 4.1}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,volume\n1,2\n", "no known column titles"),
        ("c,sw\n", "0 samples"),
        ("c,sw\n" + "1,4\n" * 501, "501 samples"),
        ("c,sw\n1,4\nabout 2,5\n", "line 3, column 'c'"),
        ("c (mg/mL),sw\n1,4\n", "molar concentrations"),
        ("c,sw\n0,5,4,25\n", "4 fields under 2 titles"),
        ("c;sw\n1,500;4.25\n", "decimals or for thousands"),
        ("c (nM);result\n200;x\n1,000;y\n", "decimals or for thousands"),
        ("c (nM);result\n200;x\n1.000;y\n", "decimals or for thousands"),
        ("c,A,sw\n1,1,4\n", "mean the same"),
        ("1 1 3.5\n2 2 3.8\n", "give --s-b"),
        ("PK\x03\x04", "truncated or damaged"),
        ("x" * (2**20 + 1), "limit of 1 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_unclear_tables_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
