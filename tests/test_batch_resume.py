"""What a batch writes, and what a second run makes of it."""

import json
import os
import shutil

import numpy as np
import pytest
from batches import counts, quickly, summary, whole_results, write_trace, write_traces

import jaxsed
from jaxsed import InputError
from jaxsed.batch import shelf
from jaxsed.batch.contents import Contents
from jaxsed.batch.jobs import read_jobs
from jaxsed.io import mrc, store
from jaxsed.io.watching import watched


@pytest.fixture
def first(tmp_path):
    """A batch file of three jobs that have been run, and their folder."""
    jobs, out = write_traces(tmp_path, 3), tmp_path / "out"
    assert counts(quickly(jobs, out)) == (3, 0, 0)
    return jobs, out


def test_the_command_its_summary_and_its_report(run, tmp_path):
    jobs, out = write_traces(tmp_path, 6), tmp_path / "jobs-results"
    write_trace(tmp_path / "traces" / "=odd&$x.txt", 11)
    (tmp_path / "traces" / "bad.txt").write_text("<b>no numbers</b>")
    status, printed, _ = run("batch", jobs, "--workers", 0, "--no-reports", "--json")
    printed, rows = json.loads(printed), summary(out)
    assert (status, printed["done"], printed["skipped"], printed["failed"]) == (3, 7, 0, 1)
    assert rows["bad"]["status"] == "failed" and "bad.txt" in rows["bad"]["cause"]
    assert [name for name, row in rows.items() if row["outlier"]] == ["'=odd&$x"]
    single = jaxsed.assays.sec(tmp_path / "traces" / "t03.txt")
    assert jaxsed.load(out / "t03").summary() == single.summary()
    assert float(rows["t03"]["peak_position"]) == pytest.approx(14.03, abs=0.005)
    assert jaxsed.load(out).table["name"].tolist() == [row["name"] for row in printed["jobs"]]
    assert not list(out.rglob("*.html")) and not (out / "bad").exists()

    shutil.rmtree(tmp_path / "traces")
    for number in range(1, 6):
        shutil.rmtree(out / f"t0{number}")
    status, printed, _ = run("report", out, "--workers", 0, "--json")
    assert (status, json.loads(printed)["done"]) == (0, 3)
    assert {"report.html", "peaks.csv"} <= {file.name for file in (out / "t00").iterdir()}
    page = (out / "report.html").read_text("utf-8")
    assert 'href="./%3Dodd%26%24x/report.html">=odd&amp;$x<' in page
    assert "(outlier)" in page and "<img" in page and "<b>" not in page
    assert jaxsed.batch.report(out)["skipped"] == 3


def test_content_decides_and_not_time(first, tmp_path):
    jobs, out = first
    before, trace = whole_results(out), tmp_path / "traces" / "t01.txt"
    os.utime(tmp_path / "traces" / "t00.txt", (1, 1))
    status = trace.stat()
    trace.write_bytes(trace.read_bytes().replace(b"17.9000", b"17.9001"))
    os.utime(trace, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert counts(quickly(jobs, out)) == (1, 2, 0)
    assert summary(out)["t01"]["status"] == "done" and summary(out)["t00"]["peak_position"]
    assert (out / "superseded" / "t01-1" / "result.h5").read_bytes() == before["t01"]
    assert counts(quickly(jobs, out, rerun=True, overwrite=True)) == (3, 0, 0)
    assert [entry.name for entry in (out / "superseded").iterdir()] == ["t01-1"]


def test_settings_and_version_decide_and_not_the_place(first, tmp_path_factory, monkeypatch):
    moved = shutil.copytree(first[0].parent, tmp_path_factory.mktemp("moved") / "project")
    jobs, out = moved / "jobs.toml", moved / "out"
    assert counts(quickly(jobs, out)) == (0, 3, 0)
    jobs.write_text(jobs.read_text() + 'options = { window = "10:17" }\n')
    assert counts(quickly(jobs, out)) == (3, 0, 0)
    monkeypatch.setattr(jaxsed, "__version__", "9")
    assert counts(quickly(jobs, out)) == (3, 0, 0)


def test_overwrite_spares_users_files_and_the_result_of_a_job_that_now_fails(first, tmp_path):
    jobs, out = first
    before = whole_results(out)
    (out / "t00" / "notes.txt").write_text("mine")
    (out / "summary.csv").write_text("edited")
    assert counts(quickly(jobs, out)) == (0, 3, 0)
    (tmp_path / "traces" / "t01.txt").write_text("spoilt")
    assert counts(quickly(jobs, out, rerun=True, overwrite=True)) == (2, 0, 1)
    assert (out / "superseded" / "t00-1" / "notes.txt").read_text() == "mine"
    assert (out / "superseded" / "summary-1.csv").read_text() == "edited"
    assert whole_results(out)["t01"] == before["t01"]
    assert summary(out)["t01"]["peak_position"] == "" and "earlier" in summary(out)["t01"]["cause"]


def test_a_damaged_result_is_made_again(first):
    jobs, out = first
    (out / "t00" / "result.h5").write_bytes(b"cut")
    (out / "t01" / "result.h5").unlink()
    assert counts(quickly(jobs, out)) == (2, 1, 0)
    assert jaxsed.load(out / "t00").converged and jaxsed.load(out / "t01").converged


def test_folders_of_others_are_refused(first, tmp_path):
    jobs, out = first
    with pytest.raises(InputError, match="not the folder of an earlier batch"):
        quickly([{"command": "sv simulate", "name": "x"}], tmp_path / "traces", overwrite=True)
    with shelf.locked(out), pytest.raises(InputError, match="Another jaxsed"):
        quickly(jobs, out)
    (out / "t00" / ".jaxsed.json").unlink()
    with pytest.raises(InputError, match="never replaced"):
        quickly(jobs, out, overwrite=True)


def test_files_that_a_sample_sheet_names_count_as_inputs(tmp_path):
    write_trace(tmp_path / "a.txt")
    (tmp_path / "sheet.csv").write_text("name,MW,SEC file\nx,30,a.txt\n")
    jobs, out = [{"command": "crystal predict", "inputs": [tmp_path / "sheet.csv"]}], tmp_path / "o"
    assert [counts(quickly(jobs, out)) for _ in range(2)] == [(1, 0, 0), (0, 1, 0)]
    write_trace(tmp_path / "a.txt", 13)
    assert counts(quickly(jobs, out)) == (1, 0, 0)


def test_stacks_and_results_that_an_input_names_count_too(first, tmp_path):
    def stack(value):
        with (tmp_path / "p.mrcs").open("w+b") as file:
            mrc.write_sections(file, [np.full((2, 8, 8), value, np.float32)], 1.0, stack=True)

    stack(1)
    (tmp_path / "p.star").write_text("data_\nloop_\n_rlnImageName\n1@p.mrcs\n2@p.mrcs\n")
    (job,) = read_jobs(
        [{"command": "cryoem sort", "inputs": [tmp_path / "p.star"]}], tmp_path / "o"
    )
    contents = Contents(job, tmp_path / "o")
    with watched() as seen:
        jaxsed.cryoem.read(tmp_path / "p.star").stacks.read(np.arange(2))
        store.read(first[1] / "t00")
    record = contents.record(seen)
    assert sorted(os.path.basename(name) for name in record["others"]) == ["p.mrcs", "result.h5"]  # noqa: PTH119
    assert contents.match(record)
    stack(2)
    assert not contents.match(record)
