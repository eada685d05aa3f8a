"""Choosing a device, running out of its memory, sharding, and checkpoints."""

import json
import os
import subprocess
import sys
from pathlib import Path

import answers
import jax
import numpy as np
import pytest
from batches import write_traces

import jaxsed
from jaxsed._core import blocking, shrinking
from jaxsed.cli import running
from jaxsed.io import checkpoints
from jaxsed.manifold import compression, geodesics, neighbors, spectrum, topography

no_gpu = pytest.mark.skipif(jax.default_backend() != "cpu", reason="this machine has a GPU")
#: Runs the cases, and checks that each went through shard_map in a program that CUDA could run.
SHARDED = """
import sys, jax, numpy as np, answers
from jaxsed._core import sharding
from jaxsed.manifold import spectrum
assert jax.local_device_count() == 4
seen, sharded, eigenpairs = set(), sharding.sharded, spectrum.eigenpairs

def checked(name, program):
    def call(*arguments, **options):
        results = program(*arguments, **options)
        if name not in seen:
            lowered = program.trace(*arguments, **options).lower(lowering_platforms=("cuda",))
            assert "manual_computation" in lowered.as_text(), name
            assert len(jax.tree.leaves(results)[0].devices()) == 4, name
            seen.add(name)
        return results
    return call

sharding.sharded = lambda function, *rest: checked(function.__name__, sharded(function, *rest))
spectrum.eigenpairs = checked("eigenpairs", eigenpairs)
np.savez(sys.argv[1], **answers.compute(sys.argv[2:]))
print(*seen)
"""
#: Takes the blocks and branches meant for an accelerator, but for what is sent to the host.
AS_ON_GPU = """
import sys, jax, numpy as np, answers
from jaxsed._core.blocking import on_cpu, on_host
jax.default_backend = lambda: "gpu"
with on_host():
    assert on_cpu()
assert not on_cpu()
np.savez(sys.argv[1], **answers.compute(sys.argv[2:]))
"""


def test_doctor(run):
    status, out, _ = run("doctor", "--json")
    found = json.loads(out)
    assert (status, found["ok"], found["device"]) == (0, True, jax.devices()[0].device_kind)
    assert found == jaxsed.doctor() and found["cores"] >= 1
    assert found["versions"]["jax"] in run("doctor")[1]


@no_gpu
@pytest.mark.parametrize(
    "command", ["doctor", "demo", "sv simulate", "assay sec traces/t00.txt", "batch jobs.toml"]
)
def test_an_absent_gpu_is_an_error(run, tmp_path, command):
    write_traces(tmp_path, 1)
    status, out, messages = run(*command.split(), "--device", "gpu", "--json")
    assert (status, out) == (2, "") and "A GPU was asked for" in messages
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["jobs.toml", "traces"]


def test_lack_of_memory_halves_the_blocks(tmp_path, monkeypatch):
    forgotten, usual, sizes = [], blocking.block_size(), []
    monkeypatch.setattr(jax, "clear_caches", lambda: forgotten.append(True))
    write_traces(tmp_path, 1)

    @shrinking.shrinking
    def analysis(room):
        sizes.append(blocking.block_size())
        if sizes[-1] > room:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes")
        return jaxsed.assays.sec(tmp_path / "traces" / "t00.txt")

    assert "4 times smaller" in shrinking.shrinking(analysis)(usual // 4).warnings[-1]
    assert sizes == [usual, usual // 2, usual // 4] and len(forgotten) == 2
    assert blocking.block_size() == usual
    with pytest.raises(jaxsed.InputError, match="--device cpu"):
        analysis(0)
    with pytest.raises(TypeError):
        analysis(None)


def same_answers(script, cases, file, **environment):
    """Run the cases by a script in another process, and return what it prints."""
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | environment | {"JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", script, file, *cases]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.load(file) as found:
        compared = answers.differences(dict(found), answers.compute(cases))
    assert all(difference <= limit for difference, limit in compared.values()), compared
    return done.stdout


def test_four_devices_give_the_answers_of_one(tmp_path):
    cases, four = ["embedding", "pool", "selection"], "--xla_force_host_platform_device_count=4"
    seen = same_answers(SHARDED, cases, tmp_path / "four.npz", XLA_FLAGS=four)
    used = {"search_tiles", "eigenpairs", "block_peaks", "block_products", "fit_supports"}
    assert set(seen.split()) >= used | {"_steric_hz", "_profiles", "exposed_fraction"}


@no_gpu
def test_the_code_for_gpus_gives_the_same_answers(tmp_path):
    same_answers(AS_ON_GPU, ["lamm", "pool"], tmp_path / "gpu.npz")


def test_an_embedding_resumes_from_its_stages(run, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    points = (rng.random((1501, 2)) * [3.3, 1]) @ rng.normal(size=(2, 20))
    np.save(tmp_path / "points.npy", points)
    command = "manifold", "embed", "points.npy", "--pca", 12, "--neighbors", 10, "--components", 3
    expected = jaxsed.manifold.embed(points, pca=12, neighbors=10, components=3)
    monkeypatch.setattr(checkpoints, "LONG_S", 0)
    with monkeypatch.context() as patch:
        patch.setattr(running, "save", lambda *_: sys.exit(9))
        assert run(*command, "-o", "out")[0] == 9
    kept = sorted((tmp_path / "out.checkpoints").glob("*.npz"))
    assert [file.name.split("-")[0] for file in kept] == [
        "components",
        "eigenvectors",
        "neighbours",
    ]

    kept[1].write_bytes(kept[1].read_bytes()[:-99])
    monkeypatch.setattr(compression, "_compress", lambda *_: 1 / 0)
    with jaxsed.checkpoints("out.checkpoints"), pytest.raises(ZeroDivisionError):
        jaxsed.manifold.compress(points + 1e-9, 12)
    monkeypatch.setattr(neighbors, "_find", lambda *_: 1 / 0)
    solve, solved = spectrum._sparse, []
    monkeypatch.setattr(spectrum, "_sparse", lambda *given: solved.append(1) or solve(*given))
    assert run(*command, "-o", "out")[0] == 0 and solved == [1]
    np.testing.assert_allclose(jaxsed.load("out").coordinates, expected.coordinates, atol=1e-4)
    assert not (tmp_path / "out.checkpoints").exists()


@pytest.mark.parametrize(
    ("options", "owner", "stage"),
    [
        ({"method": "isomap"}, geodesics, "_paths"),
        ({"method": "gtm", "latent": "line"}, topography.Trainer, "_stepped"),
        (
            {"method": "gtm", "latent": "line", "likelihood": "poisson"},
            topography.Trainer,
            "_stepped",
        ),
    ],
)
def test_other_embeddings_resume_too(tmp_path, monkeypatch, options, owner, stage):
    rng = np.random.default_rng(0)
    points = rng.poisson(40 + 30 * np.sin(rng.random((300, 1)) * np.linspace(1, 3, 12)))
    with jaxsed.checkpoints(tmp_path / "stages", longer_than_s=0):
        expected = jaxsed.manifold.embed(points, **options)
        monkeypatch.setattr(owner, stage, lambda *_: 1 / 0)
        resumed = jaxsed.manifold.embed(points, **options)
        with pytest.raises(ZeroDivisionError):
            jaxsed.manifold.embed(points[1:], **options)
    np.testing.assert_array_equal(resumed.coordinates, expected.coordinates)
