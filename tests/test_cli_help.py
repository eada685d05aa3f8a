"""The help of every command reads alike, and its defaults can be typed back."""

import dataclasses
import re

import pytest

from jaxsed.batch.verbs import GROUPS, VERBS
from jaxsed.cli.options import option


@pytest.mark.parametrize("command", [*VERBS, "demo", "info", "batch", "report", "doctor"])
def test_inputs_are_capitals_without_python_types(run, command):
    status, text, _ = run(*command.split(), "--help")
    assert status == 0
    assert re.match(rf"Usage: jaxsed {command} (\[?[A-Z]+(\.toml|\.\.\.)?\]? )*\[OPTIONS\]\n", text)
    assert not re.search(r"<\w+(\[\w+\])?>", text)
    assert "--json" in text.partition("Common options:")[2]


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_a_shown_default_is_accepted_and_is_the_default(verb):
    for field in (each for kind in verb.classes for each in dataclasses.fields(kind)):
        text = option(field).annotation.__metadata__[0].help.removeprefix(field.metadata["help"])
        if text:
            assert "Default:" not in field.metadata["help"]
            shown = text.removeprefix(" Default: ").removesuffix(".")
            assert field.metadata["check"](shown) == field.default


def test_the_first_page_names_every_verb(run):
    lines = run("--help")[1].partition("Analyses:")[2].partition("Other commands:")[0]
    entries = dict(re.findall(r"^  (\w+) +(.*(?:\n {4}.*)*)", lines, re.M))
    assert list(entries) == list(GROUPS)
    for command in VERBS:
        group, verb = command.split()
        assert verb in re.findall(r"\w+", entries[group].partition(":")[2])
