"""Velocity fits in a batch equal single ones: alone, merged under vmap, and on Dask."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import jax
import numpy as np
import psutil
import pytest
from batches import counts, quickly, started, write_traces

import jaxsed
from jaxsed._core import together
from jaxsed.batch import crews, work

SETTINGS = {
    "s_range": "2:9",
    "s_points": 32,
    "fit_range": "6.13:7.1",
    "noise": "ti",
    "resamples": 0,
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The jobs of two runs of differing sizes, and their single fits."""
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    top, fits = tmp_path_factory.mktemp("runs"), {}
    for name, s, scans in (("a", 4.3, 10), ("b", 6.0, 14)):
        made = jaxsed.sv.simulate(species=[(s, 0.8)], scans=scans, radial_step=0.01, ideal=True)
        fits[name] = jaxsed.sv.fit(jaxsed.sv.read(jaxsed.save(made, top / name)), **SETTINGS)
    return [
        {"command": "sv fit", "inputs": [top / name], "options": SETTINGS} for name in fits
    ], fits


def assert_equal(folder, fits):
    for name, single in fits.items():
        found = jaxsed.load(folder / name)
        assert (found.rmsd, found.ff0) == pytest.approx((single.rmsd, single.ff0), rel=1e-6)
        np.testing.assert_allclose(found.c, single.c, atol=1e-4 * single.c.max())


def test_other_sizes_compile_nothing_new(runs, tmp_path):
    made = jaxsed.sv.simulate(species=[(5, 0.8)], scans=21, radial_step=0.007, ideal=True)
    job = {"command": "sv fit", "inputs": [jaxsed.save(made, tmp_path / "c")]}
    compiled = []

    def listen(event, *_, **facts):
        compiled.extend([facts] * ("backend_compile" in event))

    jax.monitoring.register_event_duration_secs_listener(listen)
    result = quickly([*runs[0], job | {"options": SETTINGS | {"s_points": 70}}], tmp_path / "out")
    jax.monitoring.unregister_event_duration_listener(listen)
    assert counts(result) == (3, 0, 0) and compiled == []
    assert_equal(tmp_path / "out", runs[1])


def test_fitted_together_under_vmap(runs, tmp_path, monkeypatch):
    both, fit = threading.Barrier(2), jaxsed.sv.fit

    def at_once(*arguments, **options):
        both.wait(120)
        return fit(*arguments, **options)

    monkeypatch.setattr(jaxsed.sv, "fit", at_once)
    assert counts(quickly(runs[0], tmp_path / "out", together=2)) == (2, 0, 0)
    assert work._TURNS.team.merged_calls > 40
    assert_equal(tmp_path / "out", runs[1])


def test_a_team_outlives_errors_odd_shapes_and_lack_of_memory(monkeypatch):
    team, all_in, merged = together.Team(4), threading.Barrier(4), together.merged
    double = together.shared(lambda x: 2 * x)

    def cramped(function):
        def call(calls):
            if len(calls) > 2:
                raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
            return merged(function)(calls)

        return call

    def member(number):
        with team.joined():
            all_in.wait(120)
            x = np.full(3 if number else 5, number + 1.0)
            for _ in range(4):
                x = np.asarray(double(x))
                assert number != 3
            return x[0]

    monkeypatch.setattr(together, "merged", cramped)
    with ThreadPoolExecutor(4) as threads:
        members = [threads.submit(member, number) for number in range(4)]
    assert [each.result() for each in members[:3]] == [16, 32, 48]
    assert isinstance(members[3].exception(), AssertionError)
    assert team.size == 2 and team.merged_calls > 0


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback alone."""
    distributed, file = pytest.importorskip("distributed"), tmp_path / "scheduler.json"
    cache = {"JAX_COMPILATION_CACHE_DIR": jax.config.values["jax_compilation_cache_dir"]}
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    local += "--scheduler-file", file
    with ExitStack() as stack:
        log = stack.enter_context((tmp_path / "log").open("w"))
        quiet = {"stdout": log, "stderr": log, "env": os.environ | cache}
        stack.enter_context(started("distributed.cli.dask_scheduler", "--port", 0, *local, **quiet))
        worker = "distributed.cli.dask_worker", "--no-nanny", "--nthreads", 2, *local
        worker += "--local-directory", tmp_path / "scratch"
        workers = [stack.enter_context(started(*worker, **quiet)) for _ in range(2)]
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        sockets = [each for one in workers for each in psutil.Process(one.pid).net_connections()]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        yield address, workers


def test_on_dask_even_when_a_worker_is_killed(runs, cluster, tmp_path, run):
    address, workers = cluster
    assert counts(jaxsed.batch.run(runs[0][:1], "fits", scheduler=address, no_reports=True))[0] == 1
    assert_equal(tmp_path / "fits", {"a": runs[1]["a"]})

    def kill_one(line):
        if line.startswith("[1/"):
            workers[0].kill()

    jobs, options = write_traces(tmp_path, 10), {"scheduler": address, "no_reports": True}
    assert counts(jaxsed.batch.run(jobs, "out", progress=kill_one, **options)) == (10, 0, 0)
    single = jaxsed.assays.sec(tmp_path / "traces" / "t07.txt")
    assert jaxsed.load("out/t07").peaks[0] == pytest.approx(single.peaks[0], rel=1e-6)
    status, out, _ = run(
        "batch", jobs, "-o", "out", "--scheduler", address, "--no-reports", "--json"
    )
    assert (status, json.loads(out)["skipped"]) == (0, 10)


def test_a_scheduler_that_is_not_there(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(crews, "_CONNECT_S", 0.2)
    with pytest.raises(jaxsed.InputError, match="No Dask scheduler"):
        jaxsed.batch.run(write_traces(tmp_path, 1), tmp_path / "out", scheduler="nonsense://")
