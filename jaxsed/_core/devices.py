"""Which hardware computes, and where compiled programs are kept. JAX loads on first use."""

import gc
import os

from jaxsed._core.errors import InputError

DEVICES = ("auto", "cpu", "gpu")


def device_choice(value: object) -> str:
    name = str(value).strip().lower().replace("cuda", "gpu")
    if name not in DEVICES:
        raise InputError(f"--device: {value!r} is not one of {', '.join(DEVICES)}.")
    return name


def has_gpu_plugin() -> bool:
    """Without one JAX can use no GPU. This does not import JAX."""
    from importlib import metadata, util

    return bool(util.find_spec("jax_plugins") or metadata.entry_points(group="jax_plugins"))


def why_no_gpu() -> str:
    """The likeliest cause, with its remedy."""
    if not has_gpu_plugin():
        return "JAX's CUDA plug-in is not installed. Install it with: pip install 'jax[cuda13]'"
    for name in ("JAX_PLATFORMS", "CUDA_VISIBLE_DEVICES"):
        if name in os.environ:
            return f"{name} is set to {os.environ[name]!r}. Check it, and that nvidia-smi works."
    return "JAX's plug-in found none. Check that nvidia-smi lists one, with a current driver."


def use_device(device: str = "auto") -> None:
    """Compute on "cpu" or "gpu", as ``--device`` does. Call it before the first analysis.

    "auto" takes a GPU if JAX finds one. A device that cannot be had raises `jaxsed.InputError`.
    """
    device = device_choice(device)
    import jax

    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    try:
        found = jax.default_backend()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0] or why_no_gpu()
        raise InputError(f"JAX could not start: {cause} --device cpu needs no GPU.") from None
    if device == "gpu" and found != "gpu":
        raise InputError(f"A GPU was asked for, and there is none to use. {why_no_gpu()}")
    if device == "cpu" and found != "cpu":
        raise InputError(
            f"JAX already runs on a {found.upper()} in this process. Choose the CPU before the "
            "first analysis, or set JAX_PLATFORMS=cpu."
        )


def prepare_jax() -> None:
    """Keep compiled programs between runs, in a folder that only this user can write."""
    gc.set_threshold(100_000)  # importing and tracing make many objects, and little garbage
    import jax
    from platformdirs import user_cache_path

    if not jax.config.values["jax_compilation_cache_dir"]:
        folder = user_cache_path("jaxsed")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return  # a read-only home only means compiling again
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
