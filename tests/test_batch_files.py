"""Reading a batch file: defaults, patterns, names, and the mistakes that stop it."""

import dataclasses
import json
import tomllib
from pathlib import Path

import pytest
import typer
from batches import write_trace, write_traces

import jaxsed
from jaxsed import InputError
from jaxsed.batch import crews, hardware
from jaxsed.batch.jobs import read_jobs
from jaxsed.batch.verbs import VERBS
from jaxsed.cli.commands import app
from jaxsed.settings.scans import ScanChoice


@pytest.fixture
def jobs(tmp_path):
    """The jobs of some TOML, by name, after making these files."""

    def read(text, *files):
        for name in files:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        (tmp_path / "jobs.toml").write_text(text, encoding="utf-8")
        return {job.name: job for job in read_jobs(tmp_path / "jobs.toml", tmp_path / "out")}

    return read


def job(command="sv fit", inputs=("run",), **more):
    lines = {"command": command, "inputs": list(inputs)} | more
    options = lines.pop("options", "")
    body = "".join(f"{key} = {json.dumps(value)}\n" for key, value in lines.items())
    return f"[[job]]\n{body}options = {{ {options} }}\n"


def test_every_verb_is_a_command_and_a_function():
    groups = typer.main.get_command(app).commands
    commands = {
        f"{name} {verb}" for name in groups for verb in getattr(groups[name], "commands", ())
    }
    assert commands == set(VERBS)
    for verb in VERBS.values():
        assert callable(verb._function(verb.command.split()[1]))


def test_defaults_give_way_to_the_command_and_then_the_job(jobs):
    text = '[defaults]\ncommand = "sv fit"\noptions = { confidence = 0.8, vbar = 0.7, ff0 = 2 }\n'
    text += '[defaults."sv fit"]\nvbar = 0.72\n'
    text += '[[job]]\ninputs = "run"\noptions = { ff0 = 1.5, s_range = [1, 15] }\n'
    found = jobs(text + job("assay sec", ["a.txt"]), "run/1.RA1", "a.txt")
    assert found["run"].options == {"confidence": 0.8, "vbar": 0.72, "ff0": 1.5, "s_range": [1, 15]}
    assert found["a"].options == {}


def test_the_fingerprint_follows_meaning_and_version(jobs, monkeypatch):
    def of(options):
        return jobs(job(options=options), "run/1.RA1")["run"].fingerprint

    first = of('s-range = "1:15"')
    assert first == of('s_range = [1, 15.0], model = "CS"') != of('s-range = "1:16"')
    monkeypatch.setattr(jaxsed, "__version__", "9")
    assert of('s-range = "1:15"') != first


def test_paths_in_options_start_from_the_file(jobs, tmp_path):
    text = job(options='prior = ["delta", "file:p.txt"], sequence = "a.fasta"')
    text += job(name="letters", options='sequence = "MKV"')
    found = jobs(text, "run/1.RA1", "p.txt", "a.fasta")
    one = found["run"]
    assert set(one.paths) == {tmp_path / name for name in ("run", "p.txt", "a.fasta")}
    assert one.verb.rebased(one.options, one.base)["prior"][1] == f"file:{tmp_path / 'p.txt'}"
    assert found["letters"].paths == [tmp_path / "run"]
    each = {"rdc_sign": ["keep", "a=flip", "data/b.txt=flip"]}
    moved = VERBS["ensemble predict"].rebased(each, tmp_path)["rdc_sign"]
    assert moved == ["keep", "a=flip", f"{tmp_path / 'data' / 'b.txt'}=flip"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (job(inputs=["a/*"], name="x"), {"x-r1": 1, "x-r2": 1, "x-r3.zip": 1}),
        (job(inputs=["a/*/"], name="{match}-x"), {"r1-x": 1, "r2-x": 1}),
        (job(inputs=["a/r1/*.RA1"], name="x"), {"x": 2}),
        (job(inputs=["**/*.RA1"]), {"a-r1": 2, "a-r2": 1}),
        (job("saxs fit", ["s/*.pdb", "s/*_q.dat"]), {"m": 2, "n": 2}),
        (job("saxs fit", ["s/m.pdb", "s/*.dat"]), {"m_q": 2, "n_q": 2}),
        (job("ensemble predict", ["s/*.pdb"], name="x"), {"x": 2}),
        (job(inputs=["a/r1"], options="cell = [1, 3]"), {"r1-cell1": 1, "r1-cell3": 1}),
        (job(inputs=["[old]"]), {"[old]": 1}),
    ],
)
def test_patterns(jobs, entry, expected):
    files = "a/r1/1.RA1 a/r1/2.RA1 a/r2/1.RA1 a/r3.zip a/notes.txt out/r9/1.RA1 [old]/1.IP1"
    found = jobs(entry, *files.split(), "s/m.pdb", "s/n.pdb", "s/m_q.dat", "s/n_q.dat")
    assert {name: len(each.inputs) for name, each in found.items()} == expected
    if "n" in found:
        assert [path.name for path in found["n"].inputs] == ["n.pdb", "n_q.dat"]


def test_a_matched_run_has_a_job_for_each_cell(jobs, tmp_path):
    for run, cells in (("one", [2]), ("two", [1, 3])):
        (tmp_path / "runs" / run).mkdir(parents=True)
        for cell in cells:
            text = f"label\nR {cell} 20.0 50000 0000600 1.5E10 280 1\n6.1 0.5 0\n6.2 0.5 0\n"
            (tmp_path / "runs" / run / f"00001.RA{cell}").write_text(text)
    found = jobs(job(inputs=["runs/*"]))
    assert {name: each.options for name, each in found.items()} == {
        "one": {},
        "two-cell1": {"cell": 1},
        "two-cell3": {"cell": 3},
    }
    assert list(jobs(job(inputs=["runs/one"], options='cell = "*"'))) == ["one-cell2"]
    for each in jobs(job(inputs=["runs"], options='run = "*", cell = "*"')).values():
        (group,) = jaxsed.io.runs.series(each.inputs, ScanChoice(**each.options))
        assert each.name == f"runs-{Path(group.run).name}-cell{group.cell}"


def test_matches_never_collide_or_escape(jobs):
    names = ["a/b-c.txt", "a-b/c.txt", "a/B-c.txt", "a/x:y.txt", "a/x_y.txt"]
    found = jobs(job("assay sec", ["*/*.txt"]), *names)
    assert len({name.casefold() for name in found}) == 5
    assert not set("".join(found)) & set("/:")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((job(name=name), "cannot name") for name in ("../up", "/abs", "a\\b", "..", "", ".x")),
        *((job(name=name), "reserved") for name in ("Summary.csv", "superseded", "NUL")),
        (job(name="x" * 300), "Shorten"),
        (job(name="Run") + job(), "Another job is named"),
        (job("sv fitt"), "Did you mean sv fit"),
        (job(options="s-rnage = 1"), "Did you mean s-range"),
        (job(options="confidence = 95"), "--confidence"),
        (job(options="cell = [1, 99]"), "--cell"),
        (job(options="prior = 'file:gone.txt'"), "gone.txt does not exist"),
        (job(options="vbar = 2026-01-01"), "not text, a number"),
        (job(inputs=["gone"]), "does not exist"),
        (job(inputs=["gone*"]), "matches nothing"),
        (job(inputs=["out/x"]), "own folder"),
        (job(inputs=[3]), "list of paths"),
        (job("saxs fit"), "takes STRUCTURE CURVE"),
        (job("saxs fit", ["*.pdb", "*.dat"]), "no partner"),
        (job(input="run"), "Did you mean inputs"),
        ("[defaults]\noptions = { vbr = 1 }\n" + job(), "Did you mean vbar"),
        (job().replace("[[job]]", "[[jobs]]"), "Did you mean job"),
        (job().replace("[[job]]", "[job]"), "no job"),
        (job(options="s-range = 1:15"), "line 4"),
    ],
)
def test_mistakes(jobs, text, cause):
    with pytest.raises(InputError, match=cause):
        jobs(text, "run/1.RA1", "out/x", "a.pdb", "b.dat")


def test_all_mistakes_are_listed_and_nothing_starts(run, tmp_path):
    file = write_traces(tmp_path, 1)
    file.write_text(file.read_text() + job("sv fot") + job(inputs=["gone"]))
    status, out, messages = run("batch", "jobs.toml", "-o", "out", "--json")
    assert (status, out) == (2, "")
    assert "Job 2" in messages and "Job 3" in messages
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows(tmp_path, encoding):
    write_trace(tmp_path / "a.txt")
    text = job("assay sec", ["a.txt"]) + 'name = "5 µM"\n'
    (tmp_path / "j.toml").write_text(text, encoding=encoding, newline="\r\n")
    (found,) = read_jobs(tmp_path / "j.toml", tmp_path / "out")
    assert found.name == "5 µM"


def test_python_takes_the_same_tables(jobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (from_file,) = jobs(job(options="ff0 = 2"), "run/1.RA1").values()
    (listed,) = read_jobs(tomllib.loads(job(options="ff0 = 2"))["job"], tmp_path / "out")
    assert dataclasses.asdict(listed) == dataclasses.asdict(from_file)


@pytest.mark.parametrize(
    ("workers", "visible", "expected"),
    [
        (None, None, ["0", "1", "2", "3"]),
        (None, "7,5,GPU-ab,2", ["7", "5", "GPU-ab", "2"]),
        (2, None, ["0,2", "1,3"]),
        (6, None, ["0", "1", "2", "3", "0", "1"]),
    ],
)
def test_workers_share_out_four_gpus(monkeypatch, workers, visible, expected):
    monkeypatch.setattr(hardware, "cores", lambda: 16)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    places = crews.environments(workers, 4, 100)
    assert [place["CUDA_VISIBLE_DEVICES"] for place in places] == expected
    assert ("XLA_PYTHON_CLIENT_PREALLOCATE" in places[0]) == (workers == 6)
