import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import jaxsed  # noqa: F401  (turns on 64-bit floats before a test imports JAX)
from jaxsed.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
#: These files start first, and the readers' quick ones last, so that the workers end together.
SLOWEST = ("manual", "xfel_analysis", "devices", "transforms", "lamm", "cryoem", "batch", "sv")


def pytest_collection_modifyitems(items):
    def place(item):
        name = item.path.stem.removeprefix("test_")
        slow = (rank for rank, start in enumerate(SLOWEST) if name.startswith(start))
        return next(slow, len(SLOWEST) + name.startswith(("io", "nmr", "saxs", "xfel")))

    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def private_compilation_cache(tmp_path_factory):
    """Commands under test must not fill the user's cache, nor depend on it."""
    import jax

    base = tmp_path_factory.getbasetemp()
    folder = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder  # for the processes that tests start
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture(scope="session")
def reference():
    """Look up public data. Once the folder is named, a missing file is a failure."""
    folder = os.environ.get("JAXSED_REFERENCE_DIR")
    if not folder:
        pytest.skip("JAXSED_REFERENCE_DIR is not set")

    def find(name):
        path = Path(folder, name)
        assert path.exists(), f"{path} is missing"
        return path

    return find


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in an empty folder. Returns its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["jaxsed", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command
