import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from importlinter.cli import lint_imports

import jaxsed

MODULES = {module.name for module in pkgutil.iter_modules(jaxsed.__path__)}


def python(code):
    environment = {name: v for name, v in os.environ.items() if name != "JAX_ENABLE_X64"}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_imports_point_one_way():
    config = Path(__file__).parents[1] / "pyproject.toml"
    assert lint_imports(config_filename=str(config), no_cache=True) == 0


def test_help_reading_and_loading_import_nothing_heavy():
    code = (
        "import sys, jaxsed.cli.commands, jaxsed; jaxsed.sv.read, jaxsed.load; print(*sys.modules)"
    )
    assert not {"jax", "matplotlib", "pandas", "scipy"} & set(python(code).split())


@pytest.mark.parametrize("imports", ["jaxsed, jax", "jax, jaxsed"])
def test_importing_turns_on_64_bit_floats(imports):
    assert python(f"import {imports}; print(jax.numpy.ones(1).dtype)") == "float64"


@pytest.mark.parametrize("package", ["", *(n for n in jaxsed.__all__ if n in MODULES)])
def test_public_names_load_and_complete(package):
    module = getattr(jaxsed, package) if package else jaxsed
    for name in getattr(module, "__all__", ()):
        assert name in dir(module)
        assert callable(getattr(module, name)) or not package or name.isupper()
    assert not hasattr(module, "no_such_name")
