"""Offers small files that claim or unpack to gigabytes to their readers, with 256 MiB to spare."""

import gzip
import io
import resource
import struct
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import h5py
import numpy as np
from file_samples import SAMPLES, emc, mrcs, mwrs, unicorn, workbook, zipped

from jaxsed import InputError

BY_NAME = {sample.name: sample for sample in SAMPLES}
HUGE = 2**31 - 1


def swollen(piece, mebibytes):
    """Gzip members may follow one another."""
    return gzip.compress(piece * (2**20 // len(piece))) * mebibytes


def claiming(members):
    """A zip whose directory gives its last member 2 GiB."""
    raw = zipped(members, zipfile.ZIP_DEFLATED)
    at = raw.rindex(b"PK\x01\x02") + 24
    return raw[:at] + struct.pack("<I", HUGE) + raw[at + 4 :]


def tar_head(kind):
    entry = tarfile.TarInfo("00001.RA1")
    entry.size, entry.type = HUGE, kind
    return gzip.compress(entry.tobuf()) + swollen(b"\0", 600)


def npy_head(descr):
    head = {"descr": descr, "fortran_order": False, "shape": (HUGE,)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), head)
    return buffer.getvalue()


def unfilled():
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.create_dataset("matrix", (2**16, 2**16), "f8", chunks=(8, 8))[0, 0] = 1
    return buffer.getvalue()


def cases():
    """The sample whose reader is tried, the file, and words of the refusal."""
    lines = swollen(b"1 2\n", 300)
    for name in ("two.pdb", "a.star", "det.dat", "matrix.gz"):
        yield name, lines, "200 times"
    for name in ("00001.RA1", "prior.csv", "series.csv", "curve.dat", "rdc.csv"):
        yield name, lines, "limit"
    for name in ("melt.csv", "two.fasta", "tree.json", "jobs.toml", "config.ini"):
        yield name, lines, "limit"
    yield "melt.csv", swollen(b"1\n", 30), "limit"
    yield "melt.csv", swollen(b",", 30), "limit"
    yield "matrix.gz", swollen(b"\n", 30), "limit"
    yield "run.zip", claiming({"00001.RA1": b"R"}), "limit"
    yield "run.zip", zipped({"00001.RA1": b"R"}, zipfile.ZIP_BZIP2), "unusual method"
    yield "run.tar", tar_head(tarfile.REGTYPE), "limit"
    yield "run.tar", tar_head(tarfile.GNUTYPE_LONGNAME), "damaged"
    yield "unicorn.zip", claiming(unicorn()), "limit"
    yield "melt.xlsx", claiming({"a": b"", "xl/sharedStrings.xml": b""}), "unpacks to"
    yield "melt.xlsx", workbook({"A1": 1, "CA1048576": 2}), "limit"
    auc = BY_NAME["run.auc"].content
    yield "run.auc", auc[:322] + struct.pack("<I", HUGE) + auc[326:], "truncated"
    yield "a.2.B.x.1.mwrs", mwrs()[:18] + b"\xff" * 8, "truncated"
    yield "a.emc", emc(count=HUGE // 100), "truncated"
    yield "a.mrc", mrcs(count=HUGE, box=2**15), "truncated"
    yield "a.cs", npy_head([("uid", "<u8")]), "cut short"
    for name in ("matrix.npy", "points.npy"):
        yield name, npy_head("<f8"), "truncated"
        yield name, unfilled(), "never filled"


def main(folder):
    for sample in SAMPLES:  # loads every library before the cap
        (own := folder / sample.name).mkdir()
        sample.read(sample.write(own))
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + 2**28, held + 2**28))
    (folder := folder / "capped").mkdir()
    for name, content, words in cases():
        path, start = BY_NAME[name].write(folder, content), time.process_time()
        try:
            BY_NAME[name].read(path)
        except InputError as error:
            assert words in str(error), error
            print(f"{name}: refused in {time.process_time() - start:.2f} s")
        else:
            sys.exit(f"{name} was accepted")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
