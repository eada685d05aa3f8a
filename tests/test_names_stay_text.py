"""Markup, formulas and control characters in what users name reach no output as anything else."""

import csv
import dataclasses
import io
import re
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.text import Text

import jaxsed
from jaxsed.cli import output
from jaxsed.io.tables import format_rows, parse_rows
from jaxsed.report import page

FILES = sorted(Path(__file__).parent.glob("data/format-1/*.h5"))
NAME = "=<b>$\\x{$[/b]\x1b\r=2"
#: The fields whose text comes from a user's files or their names
NAMED = re.compile(r"name|label|sample|channels?|chain|atoms|signal_unit|warnings|prior|torsions")


def renamed(value, field=""):
    if isinstance(value, dict):
        # The models that `crystal train` compares are named by jaxsed.
        return {key: own if key == "models" else renamed(own, key) for key, own in value.items()}
    if isinstance(value, list):
        return [renamed(own, field) for own in value]
    return NAME + value if isinstance(value, str) and NAMED.fullmatch(field) else value


def hostile(file):
    result = jaxsed.load(file)
    return dataclasses.replace(result, **renamed(result.stored() | {"label": ""}))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_in_tables_figures_and_the_terminal(file, tmp_path, capsys):
    result = hostile(file)
    assert "<b>$" not in page.summary_html(result)
    for name, content in result.files().items():
        if name.endswith(".csv") and isinstance(content, str):
            cells = [cell for row in csv.reader(io.StringIO(content, newline="")) for cell in row]
            assert not any(cell.startswith("=") for cell in cells), name
    for plate in import_module(f"jaxsed.report.{result.report}.figures").plates(result):
        for text in plate.figure.findobj(Text):
            assert not (text.get_parse_math() and re.search(r"(?<!\\)\$\\x", text.get_text()))
    output.show_result(result, tmp_path, as_json=False)
    printed = "".join(capsys.readouterr())
    assert "=<b>$\\x{$[/b]??=2" in printed
    assert "\x1b" not in printed


def test_in_the_report_and_its_svg():
    files = page.report_files(hostile(FILES[0].with_stem("assay-sequence")))
    html = files.pop("report.html")
    assert "<b>$" not in html
    assert "&lt;b&gt;" in html
    drawn = ["".join(ElementTree.fromstring(svg).itertext()) for svg in files.values()]
    assert any("=<b>$\\x{$[/b]?" in text for text in drawn)


def test_a_table_gives_its_names_back():
    names = ["=1+1", " @x", "-dimer", "a;=1", "a; -1"]
    text = format_rows([{"name": name} for name in names], ["name"])
    assert text.split("\n")[1:-1] == ["'=1+1", "' @x", "'-dimer", "a;'=1", "a; -1"]
    assert parse_rows(text)["name"].tolist() == names
