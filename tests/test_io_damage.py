"""Whatever is done to a file, its reader gives a result or an InputError, in bounded memory."""

import random
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from file_mutations import KINDS, mutated
from file_samples import SAMPLES

from jaxsed import InputError
from jaxsed.io.identify import describe

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


@each_sample
def test_damage_gives_a_result_or_an_input_error(sample, tmp_path):
    sample.read(sample.write(tmp_path))
    for seed in range(12 * len(KINDS)):
        rng = random.Random(seed)
        kinds = [KINDS[seed % len(KINDS)], *rng.choices(KINDS, k=rng.randrange(3))]
        path = sample.write(tmp_path, mutated(sample.content, kinds, rng))
        for read in (sample.read, describe)[: 1 + (seed < len(KINDS))]:
            with suppress(InputError):
                read(path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("matrix.npy", b"}", b"("),
        ("points.npy", b"(3, 2, 2), }" + b" " * 20, b"(%b,), }" % (b"9" * 26)),
        ("a.cs", b"}", b"("),
        ("a.cs", b"\x9a\x99\x99\x3e", b"\x00\x00\x80\x7f"),
        ("run.zip", b"00001.RA1", b"\x000001.RA1"),
        ("rdc.txt", b"2N-H", b"2" * 5000 + b"N-H"),
        ("a.star", b"1@a.mrcs", b"\0"),
        ("det.dat", b"25 100", b"9" * 5000 + b" 100"),
        ("det.dat", b"0.00000 0.00000", b"1e308 0.00000"),
    ],
    ids=range(9),
)
def test_damage_that_once_escaped_is_refused(name, old, new, tmp_path):
    (sample,) = (sample for sample in SAMPLES if sample.name == name)
    assert old in sample.content
    with pytest.raises(InputError):
        sample.read(sample.write(tmp_path, sample.content.replace(old, new)))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is on Linux's address space")
def test_huge_claims_are_refused_under_a_memory_cap(tmp_path):
    script = Path(__file__).with_name("file_bombs.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("refused") > 20


def test_info_says_that_an_archive_is_cut_short(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "run.zip", "w") as archive:
        archive.writestr("Chrom.1.Xml", "<Chromatogram/>" * 100)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="truncated or damaged"):
        describe(path)
