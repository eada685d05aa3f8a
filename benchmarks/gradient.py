"""The cost of a gradient of the c(s) objective: python benchmarks/gradient.py [nnls] [entropy]

The objective is the chi-square of a fit of 100 species to 100 scans of 1,201 radii, with time- and
radius-invariant noise removed. Its gradient is in meniscus, bottom, f/f0, vbar, density,
viscosity, temperature and rotor speed, by reverse mode through the kernel and the solver.
"""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from timing import median, timed

from jaxsed import kernels, solvers

GRID = np.linspace(1, 15, 100)
POINTS = {"times_s": 180.0 * np.arange(1, 101), "radii_cm": np.linspace(6.02, 7.1, 1201)}
TRUTH = {
    "meniscus": 6.0,
    "bottom": 7.2,
    "ff0": 1.3,
    "vbar": 0.73,
    "density": 0.9982,
    "viscosity": 1.002,
    "kelvin": 293.15,
    "rpm": 50_000.0,
}


def profiles(s: np.ndarray, at: dict) -> jax.Array:
    solvent = kernels.Solvent(at["density"], at["viscosity"], at["kelvin"])
    d = kernels.diffusion_cm2_s(s, at["ff0"], vbar=at["vbar"], solvent=solvent)
    cell = {"rpm": at["rpm"], "meniscus_cm": at["meniscus"], "bottom_cm": at["bottom"]}
    return kernels.lamm_profiles(s, d, **cell, **POINTS, ramp_s=125.0)


def without_noise(scans: jax.Array) -> jax.Array:
    scans -= scans.mean(axis=-2, keepdims=True)
    return scans - scans.mean(axis=-1, keepdims=True)


def problem(at: dict, data: jax.Array) -> solvers.NormalEquations:
    return solvers.normal_equations(without_noise(profiles(GRID, at)), without_noise(data))


def best_chi2(at: dict, data: jax.Array) -> jax.Array:
    return solvers.nnls(problem(at, data)).chi2


def regularized_chi2(at: dict, data: jax.Array) -> jax.Array:
    ratio = solvers.f_ratio(0.68, data.size)
    flat = solvers.Entropy(jnp.ones(len(GRID)))
    return solvers.regularize(problem(at, data), flat, chi2_ratio=ratio).chi2


def first_gradient(objective: Callable, at: dict, data: np.ndarray) -> str:
    """In a process that does nothing else, so that its peak memory is the gradient's."""
    jax.config.update("jax_enable_compilation_cache", False)
    compiled, seconds = timed(lambda: jax.jit(jax.grad(objective)).lower(at, data).compile())
    jax.block_until_ready(compiled(at, data))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    arrays = compiled.memory_analysis().temp_size_in_bytes / 1e9
    return f"{seconds}\n  memory             {arrays:.2f} GB of arrays, {peak:.2f} GB at the peak"


def main() -> None:
    data = np.tensordot([0.8, 0.15], profiles(np.array([4.3, 6.6]), TRUTH), 1)
    data += np.random.default_rng(0).normal(0, 0.005, data.shape)
    at = TRUTH | {"meniscus": 6.002, "ff0": 1.25}
    objectives = {"nnls": best_chi2, "entropy": regularized_chi2}
    for name in sys.argv[1:] or objectives:
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            first = pool.submit(first_gradient, objectives[name], at, data).result()
        print(f"{name}\n  compiling          {first}", flush=True)
        value, both = jax.jit(objectives[name]), jax.jit(jax.value_and_grad(objectives[name]))
        slope = both(at, data)[1]["meniscus"]
        up, down = (value(at | {"meniscus": at["meniscus"] + h}, data) for h in (1e-5, -1e-5))
        pairs = [[timed(lambda f=f: f(at, data))[1] for f in (value, both)] for _ in range(7)]
        plain, graded = map(median, zip(*pairs, strict=True))
        print(f"  value              {plain}\n  value and gradient {graded}")
        print(f"  ratio of CPU times {graded.cpu / plain.cpu:.2f}")
        print(f"  in the meniscus    {slope:.6g}; {(up - down) / 2e-5:.6g} by differences")


if __name__ == "__main__":
    main()
