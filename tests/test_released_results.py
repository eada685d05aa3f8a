"""Results that earlier releases wrote open whole, and still make their reports."""

from pathlib import Path

import pytest

import jaxsed
from jaxsed import stored
from jaxsed.io import store

FILES = sorted(Path(__file__).parent.glob("data/format-*/*.h5"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_it_opens_whole(file, tmp_path):
    folder = jaxsed.save(jaxsed.load(file), tmp_path / "again")
    old, new = store.read(file).values, store.read(folder).values
    for name, value in old.items():
        assert str(new[name]) == str(value)
    assert "<img" in (folder / "report.html").read_text("utf-8")


def test_every_kind_has_a_file_of_the_current_format():
    current = [file for file in FILES if file.parent.name == f"format-{store.FORMAT_VERSION}"]
    assert {store.read(file).kind for file in current} == set(stored._KINDS)
