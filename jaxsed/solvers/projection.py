"""Variable projection: Gauss-Newton steps for parameters inside the kernel.

The amplitudes are solved again within each step, with their bounds, so a step allows for signal
that moves from one column of the kernel to its neighbour.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxsed.solvers.nonnegative import nnls, positive_solver
from jaxsed.solvers.normal import NormalEquations


class Step(NamedTuple):
    change: Float[Array, " parameter"]
    chi2: Float[Array, ""]  # that the linearised model predicts
    gradient: Float[Array, " parameter"]  # of the best chi2, before the step


def support(problem: NormalEquations, x: Float[Array, " n"]) -> Bool[Array, " n"]:
    """The unknowns of an `nnls` solution that are off their bound."""
    return x**2 * problem.gram.diagonal() > 1e-13 * problem.total


def _pinned(
    joint: NormalEquations, free: Array, damping: Array, pinned: Array, change: Array
) -> tuple[Array, Array]:
    """The best change and its chi2, with the ``pinned`` entries of ``change`` held."""
    n = len(free)
    cross, moment = joint.gram[n:, :n], joint.moment[n:]
    own = joint.gram[n:, n:] + jnp.diag(damping)
    held, loose = jnp.where(pinned, change, 0), ~pinned
    inverse = positive_solver(jnp.where(loose & loose[:, None], own, jnp.eye(len(own))))
    coupling, pull = cross * loose[:, None], (moment - own @ held) * loose
    response, alone = jax.vmap(inverse)(coupling.T), inverse(pull)
    best = nnls(
        NormalEquations(
            joint.gram[:n, :n] - response @ coupling,
            joint.moment[:n] - held @ cross - response @ pull,
            joint.total + held @ (own @ held - 2 * moment) - pull @ alone,
        ),
        free,
    )
    return held + alone - best.x @ response, best.chi2


@jax.custom_jvp
def _bounded(
    joint: NormalEquations, free: Array, low: Array, high: Array, damping: Array
) -> tuple[Array, Array]:
    def solve(state: tuple[Array, ...]) -> tuple[Array, ...]:
        pinned = state[0]
        change, chi2 = _pinned(joint, free, damping, *state[:2])
        beyond = ~pinned * jnp.maximum(low - change, change - high) / (high - low + 1e-300)
        worst = (beyond == beyond.max()) & (beyond > 0)
        return pinned | worst, jnp.clip(change, low, high), chi2, worst.any()

    start = (low == high, low, joint.total, jnp.array(True))
    _, change, chi2, _ = jax.lax.while_loop(lambda state: state[3], solve, start)
    return change, chi2


@_bounded.defjvp
def _bounded_jvp(values: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Any, Any]:
    """What is on a limit stays there, and moves with it."""
    change, _ = _bounded(*jax.lax.stop_gradient(values))
    at_low, at_high = change <= values[2], change >= values[3]

    def settled(
        joint: NormalEquations, free: Array, low: Array, high: Array, damping: Array
    ) -> Any:
        return _pinned(joint, free, damping, at_low | at_high, jnp.where(at_low, low, high))

    return jax.jvp(settled, values, tangents)


@jax.jit
def gauss_newton_step(
    joint: NormalEquations,
    x: Float[Array, " n"],
    *,
    free: Bool[Array, " n"],
    low: Float[Array, " parameter"],
    high: Float[Array, " parameter"],
    damping: Float[Array, " parameter"],
) -> Step:
    """Minimise |A x' + J change - y|^2 + damping @ change^2 for x' >= 0 and low <= change <= high.

    The first n columns of ``joint`` are those of the kernel A, and ``x`` is their `nnls` solution.
    The rest are J = dA/dtheta @ x. A parameter that crosses a limit is pinned there.
    """
    n = len(x)
    change, chi2 = _bounded(joint, free, low, high, damping)
    return Step(change, chi2, 2 * (joint.gram[n:, :n] @ x - joint.moment[n:]))
