"""What this machine has to compute with, and what `jaxsed doctor` says of it."""

import os
import platform
import shutil
import subprocess
from contextlib import suppress
from importlib import util
from pathlib import Path
from typing import Any

from jaxsed._core import devices

_EXTRAS = {"dask": "distributed", "trajectories": "mdtraj"}


def cores() -> int:
    """Those that this process may use, which a batch system or a container may limit."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count, max(round(quota / period), 1))
    return count


def memory_gb() -> float | None:
    limits = []
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_MEM_PER_NODE"]) * 2**20)
    return round(min(filter(None, limits)) / 1e9, 1) if any(limits) else None


def count_gpus(device: str) -> int:
    """This starts JAX. Raises `jaxsed.InputError` if ``device`` cannot be had."""
    devices.use_device(device)
    import jax

    return jax.local_device_count() if jax.default_backend() == "gpu" else 0


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _nvidia_cards() -> list[str]:
    """What the driver sees, whether or not JAX does."""
    with suppress(OSError, subprocess.SubprocessError):
        if program := shutil.which("nvidia-smi"):
            query = [program, "--query-gpu=name", "--format=csv,noheader"]
            listed = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True)
            return listed.stdout.strip().splitlines()
    return []


def _device(device: Any) -> dict[str, Any]:
    limit = (device.memory_stats() or {}).get("bytes_limit")
    size = round(limit / 1e9, 1) if limit else None
    return {"id": device.id, "kind": device.device_kind, "memory_gb": size}


def _computes(device: Any) -> bool:
    """Whether a product in 64-bit floats keeps a digit that 32 bits would lose."""
    import jax
    import numpy as np

    matrix = jax.device_put(np.full((8, 8), 1 + 2.0**-40), device)
    return bool(np.all(np.asarray(matrix @ matrix) == 8 + 2.0**-36))


def doctor(device: str = "auto") -> dict[str, Any]:
    """The hardware and software in use, as ``jaxsed doctor --json`` prints them.

    ``ok`` is false if a device fails a small calculation. A GPU that is asked for and absent
    raises `jaxsed.InputError`.
    """
    devices.use_device(device)
    import jax

    from jaxsed._core.blocking import device_name, on_cpu
    from jaxsed.io.store import software_versions

    failed = [str(each) for each in jax.local_devices() if not _computes(each)]
    warnings = [f"{name} does not compute in 64-bit floats." for name in failed]
    if on_cpu() and devices.device_choice(device) == "auto" and (cards := _nvidia_cards()):
        warnings.append(f"This machine has a GPU ({cards[0]}), unused. {devices.why_no_gpu()}")
    return {
        "ok": not failed,
        "device": device_name(),
        "backend": jax.default_backend(),
        "devices": [_device(each) for each in jax.local_devices()],
        "processor": _processor(),
        "cores": cores(),
        "memory_gb": memory_gb(),
        "system": platform.platform(),
        "compilation_cache": jax.config.values["jax_compilation_cache_dir"] or None,
        "extras": {"cuda": devices.has_gpu_plugin()}
        | {extra: bool(util.find_spec(module)) for extra, module in _EXTRAS.items()},
        "versions": software_versions(),
        "warnings": warnings,
    }
