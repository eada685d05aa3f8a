"""What makes a command start quickly."""

import gc
import os

from platformdirs import user_cache_path


def prepare_jax() -> None:
    """Keep compiled programs between runs, in a folder that only this user can write."""
    gc.set_threshold(100_000)  # importing and tracing make many objects, and little garbage
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        folder = user_cache_path("jaxsed")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return  # a read-only home only means compiling again
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
