"""Keeping XLA's CPU backend from fusing what it then cannot vectorise."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

import jax
import jax.core
import jax.numpy as jnp

from jaxsed._core.blocking import on_cpu

_KEEP_BARRIERS = {"xla_disable_hlo_passes": "cse_barrier_expander"}
_barriers_kept = ContextVar("barriers_kept", default=False)


def finished[Tree](arrays: Tree) -> Tree:
    """The same arrays, written to memory before anything uses them.

    Fused with their neighbours, gathers, transposes and concatenations cost a CPU ten times as
    much. The backend drops `optimization_barrier` before it fuses, but never fuses across a
    branch, so this takes one that no number but NaN turns away from. Accelerators skip it.
    Within a `program` the barrier itself serves.
    """
    if _barriers_kept.get():
        return jax.lax.optimization_barrier(arrays)

    def branch(tree: Tree) -> Tree:
        probe = next(leaf for leaf in jax.tree.leaves(tree)).ravel()[0]
        return jax.lax.cond(
            probe == probe, lambda t: t, lambda t: jax.tree.map(jnp.negative, t), tree
        )

    return jax.lax.platform_dependent(arrays, cpu=branch, default=lambda tree: tree)


def program[Result](
    *, wide: bool = False, **options: Any
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """`jax.jit` for a step that Python calls, in which `finished` neither branches nor copies.

    Only an outermost program can tell the compiler to keep its barriers, so under a
    transformation, and on an accelerator, this is a plain `jax.jit`. XLA stops at vectors of 256
    bits unless they are asked to be ``wide``.
    """
    compiler = _KEEP_BARRIERS | ({"xla_cpu_prefer_vector_width": 512} if wide else {})

    def decorate(step: Callable[..., Result]) -> Callable[..., Result]:
        @wraps(step)
        def with_barriers(*arguments: Any, **named: Any) -> Any:
            token = _barriers_kept.set(True)
            try:
                return step(*arguments, **named)
            finally:
                _barriers_kept.reset(token)

        plain = jax.jit(step, **options)
        outermost = jax.jit(with_barriers, compiler_options=compiler, **options)

        @wraps(step)
        def call(*arguments: Any, **named: Any) -> Any:
            leaves = jax.tree.leaves((arguments, named))
            traced = any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)
            return (outermost if on_cpu() and not traced else plain)(*arguments, **named)

        return call

    return decorate
