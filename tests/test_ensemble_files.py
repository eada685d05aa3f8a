"""Matrices and data as users save them, and the commands that read them."""

import gzip
import json
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest

import jaxsed
from jaxsed import InputError
from jaxsed.io.matrices import read_matrix, read_pair

RNG = np.random.default_rng(0)
MATRIX = RNG.uniform(-5, 9, (8, 40)).round(3)
DATA = np.column_stack([MATRIX[:, [4, 21]] @ [0.75, 0.25], np.full(8, 0.5)]).round(6)


def lines(table, separator=" ", first=None):
    rows = [list(map(str, row)) for row in table.tolist()]
    return "".join(
        separator.join([first(k), *row] if first else row) + "\n" for k, row in enumerate(rows)
    )


def hdf5(path, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("group/values", data=MATRIX, **options)


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("m.txt", lines(MATRIX))


def npy(path):
    with path.open("wb") as file:
        np.save(file, MATRIX)


MATRICES = {
    "blanks": lambda path: path.write_text(lines(MATRIX)),
    "csv with titles": lambda path: path.write_text("My pool\n\nc1,c2\n" + lines(MATRIX, ",")),
    "decimal commas": lambda path: path.write_text(lines(MATRIX, ";").replace(".", ",")),
    "numbered rows": lambda path: path.write_text(lines(MATRIX, "\t", str)),
    "pandas": lambda path: pd.DataFrame(MATRIX).to_csv(path),
    "pandas without an index": lambda path: pd.DataFrame(MATRIX).to_csv(path, index=False),
    "named rows": lambda path: path.write_text(lines(MATRIX, ",", "{}N-H".format)),
    "bme": lambda path: path.write_text(lines(MATRIX.T, " ", str)),
    "bme with names": lambda path: path.write_text("# f\n" + lines(MATRIX.T, " ", "f{}".format)),
    "gzip": lambda path: path.write_bytes(gzip.compress(lines(MATRIX).encode("utf-16"))),
    "zip": zipped,
    "npy": npy,
    "hdf5": hdf5,
    "compressed hdf5": lambda path: hdf5(path, compression="gzip"),
    "ses binary": lambda path: path.write_bytes(
        np.array(MATRIX.shape, ">i4").tobytes() + MATRIX.astype(">f8").tobytes()
    ),
}


@pytest.fixture
def pair(tmp_path):
    (tmp_path / "m").write_text(lines(MATRIX))
    (tmp_path / "d").write_text(lines(DATA))
    return tmp_path / "m", tmp_path / "d"


@pytest.mark.parametrize("write", MATRICES.values(), ids=MATRICES)
def test_every_form_of_matrix(pair, write):
    write(pair[0])
    np.testing.assert_array_equal(read_pair(*pair).matrix, MATRIX)
    np.testing.assert_array_equal(read_matrix(pair[0]).matrix, MATRIX)


@pytest.mark.parametrize(
    "text",
    [
        "value;error\r\n\r\n" + lines(DATA, ";").replace(".", ","),
        "Run 7 at pH 6.8\nname,value,error\n" + lines(DATA, ",", '"Gly {}"'.format),
        lines(DATA, "\t", lambda k: f"{0.01 * k:.2f}").rstrip(),
        "error,value\n" + lines(DATA[:, ::-1], ",").replace("-", "\N{MINUS SIGN}"),
        "# data=JCOUPLINGS\n" + lines(DATA, " ", "C{}_1H2'".format),
    ],
)
def test_every_form_of_data(pair, text):
    pair[1].write_text(text)
    found = read_pair(*pair)
    np.testing.assert_array_equal(np.column_stack([found.values, found.errors]), DATA)


def test_a_bme_header_gives_bounds_and_averaging(pair):
    pair[0].write_text(lines(MATRIX.T, " ", str))
    pair[1].write_text("# DATA=NOE BOUND=UPPER POWER=3\n" + lines(DATA, " ", "a{}".format))
    found = read_pair(*pair)
    assert (found.kind, found.bound, found.power) == ("noe", "upper", 3)


@pytest.mark.parametrize(
    ("which", "text", "message"),
    [
        (0, lines(MATRIX.T), "looks transposed"),
        (0, lines(MATRIX[1:]), "belong together"),
        (0, lines(MATRIX[:, :1]), "single conformer"),
        (0, lines(MATRIX)[:-40], "line 8: it has 34 fields"),
        (0, "", "no rows of numbers"),
        (1, lines(DATA[:, :1]), "value and error"),
        (1, lines(DATA).replace("0.5\n", "0\n", 1), "zero, negative"),
        (1, lines(DATA).replace("0.5\n", "x\n", 1), "line 1"),
    ],
)
def test_a_bad_file_is_named(pair, which, text, message):
    pair[which].write_text(text)
    with pytest.raises(InputError, match=message):
        jaxsed.ensemble.select(*pair)


def test_objects_are_never_unpickled(pair):
    with pair[0].open("wb") as file:
        np.save(file, np.array([{}, {}]))
    with pytest.raises(InputError, match="Cannot read"):
        read_pair(*pair)


def test_the_commands(run, pair, tmp_path):
    hostile = pair[1].rename(tmp_path / "=$\\x$<b>.dat")
    status, out, _ = run("ensemble", "select", pair[0], hostile, "--json", "-o", "out")
    printed = json.loads(out)
    assert (status, printed["chosen_size"], printed["best"][1]["columns"]) == (0, 2, [4, 21])
    assert pd.read_csv(tmp_path / "out" / "best.csv").query("size == 2").column.tolist() == [4, 21]
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert jaxsed.load("out").summary() == {k: v for k, v in printed.items() if k != "output"}

    status, out, _ = run("ensemble", "reweight", *[pair[0], hostile] * 2, "--theta", 1, "-o", "w")
    weights = pd.read_csv(tmp_path / "w" / "weights.csv").weight
    assert (status, weights.idxmax(), round(weights.sum(), 6)) == (0, 4, 1)
    assert json.loads(run("ensemble", "rank", pair[0], hostile, "--json")[1])["effective_rank"] == 8
    assert run("ensemble", "select", pair[0])[0] == 2
