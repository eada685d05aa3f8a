"""Analyses in threads of their own, whose like calls go to the device as one, under ``vmap``.

Each fit keeps its own control flow on the host. When every member of a team has reached a
`shared` function, the calls that have the same shapes are made at once, and those members go on.
"""

import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsed._core.blocking import on_cpu
from jaxsed._core.shrinking import out_of_memory


@functools.cache
def merged(function: Callable[..., Any]) -> Any:
    """From a list of (arguments, options) to a list of results, in one program."""

    def together(calls: list[Any]) -> list[Any]:
        stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *calls)
        results = jax.vmap(lambda call: function(*call[0], **call[1]))(stacked)
        return [jax.tree.map(lambda x, n=n: x[n], results) for n in range(len(calls))]

    return jax.jit(together)


@dataclass(eq=False)
class _Call:
    function: Callable[..., Any]
    arguments: Any
    #: rounds that it has waited, so that a rare shape gets its turn too
    patience: int = 0
    #: None until it is decided; then its result, or nothing if it must be made alone
    answer: list[Any] | None = None

    @functools.cached_property
    def shape(self) -> Hashable:
        leaves, tree = jax.tree.flatten(self.arguments)
        return self.function, tree, *((np.shape(x), getattr(x, "dtype", type(x))) for x in leaves)


class Team:
    """Merged calls are padded to ``size``, so that each shape compiles one more program."""

    def __init__(self, size: int) -> None:
        self.size = size
        #: how many calls were answered together with others
        self.merged_calls = 0
        self._members, self._waiting, self._changed = 0, [], threading.Condition()

    @contextmanager
    def joined(self) -> Iterator[None]:
        with self._changed:
            self._members += 1
        token = _team.set(self)
        try:
            yield
        finally:
            _team.reset(token)
            with self._changed:
                self._members -= 1
                self._changed.notify_all()

    def answer(self, call: _Call) -> list[Any]:
        with self._changed:
            self._waiting.append(call)
            while call.answer is None:
                if len(self._waiting) < self._members:
                    self._changed.wait()
                else:
                    self._release()
        return call.answer

    def _release(self) -> None:
        """One group goes on. The others wait for it to catch up, which brings fits into step."""
        groups: dict[Hashable, list[_Call]] = defaultdict(list)
        for call in self._waiting:
            call.patience += 1
            groups[call.shape].append(call)
        group = max(groups.values(), key=lambda calls: sum(c.patience for c in calls))[: self.size]
        answers: list[list[Any]] = [[]] * len(group)
        try:
            if len(group) > 1:
                padded = [call.arguments for call in (group * self.size)[: self.size]]
                results = _outside(merged(group[0].function), padded)
                if on_cpu():  # two programs that batch LAPACK calls can hang its thread pool
                    jax.block_until_ready(results)
                answers = [[result] for result in results]
                self.merged_calls += len(group)
        except Exception as error:
            if not out_of_memory(error):
                raise
            self.size = max(self.size // 2, 1)
        finally:
            for call, answer in zip(group, answers, strict=False):
                call.answer = answer
                self._waiting.remove(call)
            self._changed.notify_all()


_team: ContextVar[Team | None] = ContextVar("team", default=None)


def _outside[Out](function: Callable[..., Out], *arguments: Any) -> Out:
    """Tracing may pass through other shared functions, which must not wait for the team."""
    token = _team.set(None)
    try:
        return function(*arguments)
    finally:
        _team.reset(token)


def shared[**P, Out](function: Callable[P, Out]) -> Callable[P, Out]:
    """The same function of arrays. In a `Team`, its calls are merged with those of the others."""

    @functools.wraps(function, updated=())
    def call(*arguments: P.args, **options: P.kwargs) -> Out:
        team = _team.get()
        answer = team.answer(_Call(function, (arguments, options))) if team else []
        return answer[0] if answer else function(*arguments, **options)

    return call
