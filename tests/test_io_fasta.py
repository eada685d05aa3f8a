import pytest

from jaxsed import InputError
from jaxsed.io.fasta import read_sequences


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fasta_records(tmp_path, encoding):
    text = "Title\r\n>sp|P1|A albumin\r\n;remark\r\nmkwv tfis\r\n\r\nLLF*\r\n>\r\n  1 GAV 4 LI"
    (tmp_path / "two.fasta").write_bytes(text.encode(encoding))
    assert read_sequences(tmp_path / "two.fasta") == [
        ("sp|P1|A", "MKWVTFISLLF"),
        ("two 2", "GAVLI"),
    ]


def test_a_plain_file_comes_before_letters_that_spell_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "heavy").write_text("MKWV\nTFIS\n")
    assert read_sequences("heavy") == [("heavy", "MKWVTFIS")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mkwv*", ("sequence", "MKWV")),
        ("1 mkwvtfisll 11 flfss", ("sequence", "MKWVTFISLLFLFSS")),
        ("ACDE" * 2000, ("sequence", "ACDE" * 2000)),
        (">tag\nHHHHHH", ("tag", "HHHHHH")),
    ],
    ids=["stop", "numbered", "long", "fasta"],
)
def test_typed_letters(text, expected):
    assert read_sequences(text) == [expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("absent.fasta", "absent.fasta does not exist"),
        ("data/absent", "does not exist"),
        ("seq1", "does not exist"),
        ("", "no residues"),
        (">a\n>b\nMK", "no residues for 'a'"),
        (">a\nMK\nW-V", "line 3: '-' is not a one-letter"),
        (">a\nMK*WV", r"stop \(\*\) after residue 2"),
    ],
)
def test_bad_input(text, cause):
    with pytest.raises(InputError, match=cause):
        read_sequences(text)
