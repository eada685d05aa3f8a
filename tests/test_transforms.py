"""Every public kernel and solver under jit, vmap and grad, unless the docs say otherwise."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from transform_cases import CASES

from jaxsed import kernels, solvers

PUBLIC = {name: getattr(module, name) for module in (kernels, solvers) for name in module.__all__}
# Compiling is nearly all of this test's time, and its arrays are tiny.
QUICK = {"xla_backend_optimization_level": 0}


def test_every_public_function_is_covered_or_listed_in_the_docs():
    page = (Path(__file__).parents[1] / "docs" / "gradients.md").read_text("utf-8")
    section = page.partition("## Without a derivative")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    listed = set(re.findall(r"`(\w+)`", "".join(cells)))
    covered = {name for case in CASES for name in case.names.split()}
    functions = {n for n, item in PUBLIC.items() if callable(item) and not isinstance(item, type)}
    assert functions - covered == listed
    assert covered <= set(PUBLIC)


def arrays(point):
    return {name: np.asarray(value, float) for name, value in point.items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.names.replace(" ", "+"))
def test_jit_vmap_grad_and_cuda(case):
    point, random = arrays(case.point), np.random.default_rng(1)

    def outputs(at):
        return jnp.concatenate([jnp.ravel(x) for x in jax.tree.leaves(case.function(**at))])

    def with_gradient(batch, weights):
        values, pull_back = jax.vjp(jax.vmap(outputs), batch)
        return values, pull_back(jnp.stack([weights, weights]).astype(values.dtype))[0]

    plain = jax.jit(outputs, compiler_options=QUICK)
    value = np.asarray(plain(point), float)
    size = np.abs(value) + 1e-3 * np.abs(value).max()
    weights = random.standard_normal(len(value)) / size

    batch = jax.tree.map(lambda *own: np.stack(own), point, point | arrays(case.edge))
    traced = jax.jit(with_gradient).trace(batch, weights)
    assert "callback" not in traced.lower(lowering_platforms=("cuda",)).as_text()
    values, gradients = jax.device_get(traced.lower().compile(QUICK)(batch, weights))
    assert_allclose(values[0] / size, value / size, rtol=0, atol=case.tolerance / 10)
    for name, gradient in gradients.items():
        assert np.isfinite(gradient).all(), name

    slopes, differences = {}, {}
    for name, x in point.items():
        step = case.step * x * random.uniform(0.5, 1, x.shape) * random.choice([-1, 1], x.shape)
        up, down = (np.asarray(plain(point | {name: x + h}), float) for h in (step, -step))
        slopes[name] = np.sum(gradients[name][0] * step) / case.step
        differences[name] = weights @ (up - down) / 2 / case.step
    assert all(differences.values())
    assert slopes == pytest.approx(differences, rel=case.tolerance, abs=case.tolerance / 10)
