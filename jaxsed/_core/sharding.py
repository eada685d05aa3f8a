"""One problem over all the devices of a node. With one device, none of this does anything."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsed._core.blocking import pad, whole_blocks

#: An array's leading axis cut among the devices; and a copy on each.
SPLIT, COPIED = PartitionSpec("device"), PartitionSpec()


@functools.cache
def _devices() -> tuple[Any, ...]:
    return tuple(jax.local_devices())


def device_count() -> int:
    return len(_devices())


def mesh() -> Mesh:
    return Mesh(np.array(_devices()), ("device",))


def placed[Tree](tree: Tree, specs: Any = COPIED) -> Tree:
    """Moved to the devices once, for many calls. ``specs`` is one, or one for each array."""
    if device_count() == 1:
        return jax.device_put(tree)
    return jax.device_put(tree, jax.tree.map(lambda spec: NamedSharding(mesh(), spec), specs))


@functools.cache
def sharded(
    function: Callable[..., Any], split: tuple[bool, ...], fixed: tuple, over: Mesh
) -> Callable[..., Any]:
    """The program of `spread`. It takes the tuple of arguments, and the options that are arrays."""

    def own_share(arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return function(*arguments, **options, **dict(fixed))

    specs = tuple(SPLIT if cut else COPIED for cut in split), COPIED
    # The devices exchange nothing, so there is no variance among them to check.
    each = jax.shard_map(own_share, mesh=over, in_specs=specs, out_specs=SPLIT, check_vma=False)
    return jax.jit(each)


def spread[Function: Callable[..., Any]](function: Function, *split: int) -> Function:
    """A function of independent items, whose items are shared out by ``shard_map``.

    The items lie along the leading axis of every result, and of the arguments at the places
    ``split``. Options that are plain numbers are static. With several devices the results come
    back as NumPy arrays.
    """
    if (devices := device_count()) == 1:
        return function

    def call(*arguments: Any, **options: Any) -> Any:
        count = len(arguments[split[0]])
        cut, size = tuple(n in split for n in range(len(arguments))), whole_blocks(count, devices)
        arguments = tuple(
            pad(np.asarray(each), size, repeat=True)
            if own and size > count and each is not None
            else each
            for each, own in zip(arguments, cut, strict=True)
        )
        fixed = tuple((name, v) for name, v in options.items() if isinstance(v, int | float))
        arrays = {name: v for name, v in options.items() if not isinstance(v, int | float)}
        results = sharded(function, cut, fixed, mesh())(arguments, arrays)
        return jax.tree.map(lambda array: np.asarray(array)[:count], results)

    shared_out: Any = call
    return shared_out
