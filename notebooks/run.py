"""Run the notebooks, each in a new kernel and an empty folder: python notebooks/run.py [NAME ...]

It fails on an error, a warning, a path of this machine in an output, or a file that has grown
large. With --write it stores the new outputs. It needs the extra "notebooks".
"""

import argparse
import base64
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from PIL import Image

FOLDER = Path(__file__).resolve().parent
LARGEST = 200_000  # bytes


def smaller(png: str) -> str:
    """A palette takes a third of the space, and plots have few colours."""
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    image.quantize(128, dither=Image.Dither.NONE).save(buffer := io.BytesIO(), "png", optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()


def run(path: Path, write: bool) -> list[str]:
    """What is wrong with a notebook."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=900, record_timing=False, coalesce_streams=True)
        if os.name == "posix":  # no port is opened
            manager = client.create_kernel_manager()
            manager.transport, manager.ip = "ipc", str(Path(folder, "kernel"))
        try:
            client.execute(cwd=folder)
        except CellExecutionError as error:
            return [str(error)]
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = [output.data for output in outputs if "image/png" in output.get("data", {})]
    for data in pictures:
        data["image/png"] = smaller(data["image/png"])
    notebook.metadata["language_info"] = {"name": "python"}
    text = nbformat.writes(notebook) + "\n"
    places = (folder, FOLDER.parent, sys.prefix, Path.home())
    faults = [output.text for output in outputs if output.get("name") == "stderr"]
    faults += [f"It shows the path {place}." for place in places if f"{place}{os.sep}" in text]
    faults += ["A result has warnings."] * ('class=\\"warnings' in text)
    faults += ["It has no figure."] * (not pictures)
    faults += [f"It takes {len(text):,} bytes."] * (len(text) > LARGEST)
    if write:
        path.write_text(text, "utf-8")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of file names; default: all")
    parser.add_argument("--write", action="store_true", help="store the new outputs")
    options = parser.parse_args()
    paths = sorted(FOLDER.glob("*.ipynb"))
    paths = [path for path in paths if any(name in path.name for name in options.names or [""])]
    failed = not paths
    with tempfile.TemporaryDirectory() as cache:
        # The notebooks share their compiled programs.
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", cache)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        for path in paths:
            start, before = time.perf_counter(), sum(os.times()[2:4])
            faults = run(path, options.write)
            cpu, wall = sum(os.times()[2:4]) - before, time.perf_counter() - start
            print(f"{path.name}: {cpu:.0f} s CPU, {wall:.0f} s wall", *faults, sep="\n", flush=True)
            failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
