"""Kills and full disks lose no finished result and leave no partial one."""

import errno
import itertools
import json
import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from batches import counts, quickly, started, summary, whole_results, write_traces

from jaxsed import InputError
from jaxsed.batch import work
from jaxsed.batch.processes import WorkerLostError, Workers
from jaxsed.io.folder import add_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
BATCH = ("jaxsed", "batch", "jobs.toml", "-o", "out", "--json", "--no-reports", "--workers", 1)


def after_a_job(driver):
    """Its workers, once it has finished one more job."""
    assert any(": done" in line for line in driver.stderr)
    return psutil.Process(driver.pid).children()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_killing_the_driver_at_random_and_then_a_worker(tmp_path):
    rng, out, before = random.Random(0), tmp_path / "out", {}
    write_traces(tmp_path, total := 30)
    for how in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        with started(*BATCH, cwd=tmp_path) as driver:
            workers = after_a_job(driver)
            time.sleep(rng.uniform(0, 0.03))
            assert not any(each.net_connections() for each in workers)
            driver.send_signal(how)
            assert driver.wait() == (130 if how == signal.SIGTERM else -how)
        deadline = time.monotonic() + 60
        while not all(map(is_gone, workers)):
            assert time.monotonic() < deadline, "a worker outlived its driver"
            time.sleep(0.01)
        now = whole_results(out)
        assert before.items() < now.items()
        before = now
        write_traces(tmp_path, total := len(now) + 30)
    with started(*BATCH, cwd=tmp_path) as driver:
        after_a_job(driver)[0].kill()
        printed, messages = driver.communicate()
    printed = json.loads(printed)
    assert "A worker died" in messages
    assert (printed["done"], printed["skipped"]) == (total - len(before), len(before))
    assert before.items() < whole_results(out).items() and len(whole_results(out)) == total
    assert [entry.name for entry in (out / ".jaxsed-batch").iterdir()] == ["lock"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_fault_at_every_step_of_replacing_a_result(tmp_path, monkeypatch, fault):
    """From the nth write or rename on, every one fails, as if the process or the disk were gone."""
    jobs, out = write_traces(tmp_path, 1), tmp_path / "out"
    quickly(jobs, out)
    for allowed in itertools.count():
        calls = itertools.count()

        def failing(real, calls=calls, allowed=allowed):
            def call(*arguments):
                if next(calls) >= allowed:
                    raise fault
                return real(*arguments)

            return call

        with monkeypatch.context() as patch:
            for owner, name in ((os, "fsync"), (Path, "rename"), (Path, "replace")):
                patch.setattr(owner, name, failing(getattr(owner, name)))
            try:
                survived = not quickly(jobs, out, rerun=True, overwrite=True).failed
            except (Killed, InputError):
                survived = False
        whole_results(out)
        monkeypatch.setattr(work, "_compute", None)
        assert quickly(jobs, out).failed == 0 and list(whole_results(out)) == ["t00"]
        monkeypatch.undo()
        if survived:
            break
    assert allowed > 10


def test_a_limit_on_file_size_stops_the_reports_and_loses_no_fit(tmp_path, monkeypatch):
    import resource

    jobs, out = write_traces(tmp_path, 1), tmp_path / "out"
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limited(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            with suppress(InputError):  # the batch's own report may not fit either
                quickly(jobs, out, no_reports=False)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert "File too large" in summary(out)["t00"]["cause"]
        assert whole_results(out) == {}

    limited(8_000)
    limited(32_000)
    monkeypatch.setattr(work, "_compute", None)
    assert counts(quickly(jobs, out)) == (1, 0, 0)


def test_a_job_that_kills_its_worker_takes_no_other_with_it(tmp_path, monkeypatch):
    jobs, attempt, tries = write_traces(tmp_path, 3), work.attempt, []

    def deadly(job, *rest):
        tries.append(job.name)
        if job.name == "t01" or tries.count(job.name) == 1:
            raise WorkerLostError("signal 9")
        return attempt(job, *rest)

    monkeypatch.setattr(work, "attempt", deadly)
    assert counts(quickly(jobs, tmp_path / "out")) == (2, 0, 1)
    assert "died 3 times" in summary(tmp_path / "out")["t01"]["cause"]


def test_a_call_can_be_repeated_as_dask_repeats_it(tmp_path, monkeypatch):
    attempt = work.attempt

    def thrice(*arguments):
        add_files(attempt(*arguments).folder, {}, job=None)  # as if killed before its record
        first = attempt(*arguments)
        assert attempt(*arguments) == first
        return first

    monkeypatch.setattr(work, "attempt", thrice)
    assert counts(quickly(write_traces(tmp_path, 1), tmp_path / "out")) == (1, 0, 0)


def test_a_worker_has_its_environment_and_is_replaced():
    with Workers([{"MINE": "1"}]) as workers:
        with pytest.raises(WorkerLostError, match="status 7"):
            workers.submit(os._exit, 7).result()
        assert workers.submit(print, "this must not reach the pipe").result() is None
        assert workers.submit(os.getenv, "MINE").result() == "1"
