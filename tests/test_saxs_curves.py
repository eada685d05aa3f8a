import gzip

import numpy as np
import pytest

from jaxsed import InputError
from jaxsed.io.curves import describe, from_columns, read_curve

Q = np.linspace(0.01, 0.4, 40).round(4)
TABLE = np.column_stack([Q, (50 * np.exp(-60 * Q**2) - 0.01).round(5), (0.2 - Q / 4).round(4)])


def rows(table=TABLE, separator=" "):
    return "".join(separator.join(f"{v:.5f}" for v in row) + "\n" for row in table)


@pytest.fixture
def read(tmp_path):
    def written(content):
        path = tmp_path / "curve.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_curve(path)

    return written


def columns(curve):
    return np.column_stack([curve.q, curve.intensity, curve.errors])


FORMS = {
    "titles with digits": "2POL at 5 mg/ml\n40\n1 0 0 0 0 0 0 0\n" + rows(),
    "footers": rows() + "creator: radaver\nrange-from: 1\n<xml>\n<q>1 2</q>\n</xml>\n12 7\n",
    "semicolons, decimal commas": "q;I;error\n" + rows(separator=";").replace(".", ","),
    "CSV with CRLF": rows(separator=",").replace("\n", "\r\n"),
    "DOS end": rows().rstrip() + "\x1a",
    "gzip": gzip.compress(rows().encode()),
    "UTF-16": ("q\tI(q)\tSigma\n" + rows(separator="\t")).encode("utf-16"),
    "descending": rows(TABLE[::-1]),
    "padding": rows([[0, 0, 0], [0.005, 0, 0], *TABLE, [0.5, 0, 0]]),
    "a model after the errors": rows(np.column_stack([TABLE, 1.01 * TABLE[:, 1]])),
    "a model before the errors": rows(np.insert(TABLE, 2, 1.01 * TABLE[:, 1], axis=1)),
    "titled in another order": "I(q),Error,Q\n" + rows(TABLE[:, [1, 2, 0]], ","),
    "numbered rows": rows(np.insert(TABLE, 0, np.arange(40), axis=1)),
    "a column of notes": rows(separator=",").replace("\n", ",good\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_curve(read, form):
    curve = read(FORMS[form])
    np.testing.assert_allclose(columns(curve), TABLE, atol=1e-12)
    assert not curve.warnings


@pytest.mark.parametrize(
    ("title", "unit"),
    [
        ("q (1/nm)  I  error", "1/nm"),
        ("# Q [nm^-1]", "1/nm"),
        ("q(\u00c5\u207b\u00b9) I(q)", "1/A"),
        ("q (A-1)", "1/A"),
        ("wavelength 0.1 nm, sample 1/a2", None),
    ],
)
def test_a_stated_unit_is_noted(read, title, unit):
    assert read(f"{title}\n{rows()}").stated_unit == unit


def test_missing_errors_are_three_percent_or_the_scatter():
    q = np.linspace(0, 0.5, 500)
    clean = 100 * np.exp(-40 * q)
    curve = from_columns([q, clean + np.random.default_rng(0).normal(0, 0.05, 500)])
    assert curve.errors_assumed
    assert "3%" in curve.warnings[0]
    np.testing.assert_allclose(curve.errors[5:50], 0.03 * clean[5:50], rtol=0.01)
    assert np.median(curve.errors[250:]) == pytest.approx(0.05, rel=0.2)


def test_damaged_rows_are_reported(read):
    curve = read(rows().replace("0.05000", "nan", 1) + "0.41000 0.001")
    assert len(curve.q) == 39
    assert len(curve.warnings) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "0 rows of numbers"),
        (rows(TABLE * [1, 1, 0]), "zero or negative"),
        (rows([*TABLE, [0.5, 1, -0.1]]), "first -0.1 at q = 0.5"),
        (rows(TABLE - [0.1, 0, 0]), "cannot be negative"),
        (rows(TABLE * [1, 0, 1] - [0, 1, 0]), "logarithms"),
        (rows() + rows(), "several curves"),
        (rows(TABLE[:20]) + "0.205 oops 1\n" + rows(TABLE[20:]), "line 21"),
        (rows(TABLE * [1, 1, 1e4]), "cannot be their error"),
        (gzip.compress(rows().encode())[:-20], "damaged"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_bad_curves_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "points", "first", "errors"),
    [
        ("saxs-lysozyme/lyzexp.dat", 197, 5.904029, "given"),
        ("saxs-lysozyme/lyzexp_nm.dat", 197, 5.904029, "given"),
        ("saxs-rpa/weighted.dat", 501, 6060379, "none"),
        ("saxs-sasbdb/SASDJQ4.dat", 844, 73.87035, "given"),
        ("saxs-formats/crysol.fit", 404, 2.19982, "given"),
        ("saxs-formats/crysol.int", 51, 0.503777e9, "none"),
        ("saxs-formats/crysol_new.fit", 474, 0.0585325, "given"),
        ("saxs-formats/crysol_new.int", 101, 0.489032e9, "none"),
        ("saxs-formats/csv_3col.csv", 474, 0.0585325, "given"),
        ("saxs-formats/foxs.dat", 501, 91131976, "given"),
        ("saxs-formats/foxs.fit", 404, 2.19982, "given"),
        ("saxs-formats/glucose_isomerase.dat", 474, 0.0585325, "given"),
        ("saxs-formats/lys_saxs.dat", 474, 0.0445715, "given"),
        ("saxs-formats/sans_data.dat", 117, 0.7477176, "given"),
        ("sans-k48-uba2/K48_UBA2_org.dat", 31, 0.1229, "given"),
        ("foxs-reference/1aar.partial.dat", 501, 3831260, "none"),
        ("foxs-reference/1aar.q1.dat", 202, 3831260, "given"),
    ],
)
def test_public_curves(reference, name, points, first, errors):
    path = reference(f"data/ensemble/{name}")
    (facts,) = describe(path)["groups"]
    assert (facts["points"], facts["errors"]) == (points, errors)
    curve = read_curve(path)
    assert curve.intensity[0] == pytest.approx(first, rel=1e-5)
    assert not any("left out" in warning for warning in curve.warnings)
