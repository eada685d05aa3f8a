import hashlib
import shutil
import subprocess
import sys
import zipfile

import pytest
from test_io_support import numbers, refusal, scan_text, write_run

from jaxsed.io import beckman, runs, sources


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "project" / "my run [1]"
    write_run(folder)
    for name in ("notes.txt", "Thumbs.db", "._00001.RA1", "00001.WA1", "__MACOSX/00009.RA1"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"\0\5\x16\7")
    return folder


def pack(run, form):
    return run.parents[1] / shutil.make_archive(str(run.parents[1] / "packed"), form, run.parent)


def test_folders_lists_and_patterns_agree(run):
    files = sorted(run.glob("0*.RA1"))
    roundabout = run / ".." / run.name / "00002.RA1"
    for source in (run, str(run.parent), files[::-1], [run, *files, roundabout]):
        assert numbers(source) == [1, 2, 3]
    (run.parent / "notes.txt").write_text("Cell 1 leaked")
    assert numbers(run.parent / "*") == [1, 2, 3]
    assert numbers(run.parent / "my*" / "*") == [1, 2, 3]
    assert numbers(run.parent / "my*" / "0000[23].RA1") == [2, 3]
    digest = hashlib.sha256(files[0].read_bytes()).hexdigest()
    assert runs.read(run).checksums["00001.RA1"] == digest


def test_subfolders_are_searched_only_without_scans_above(run):
    write_run(run / "older", numbers=(8, 9))
    assert numbers(run) == [1, 2, 3]


def test_named_files_are_read_by_content_and_ordered_by_time(tmp_path):
    (tmp_path / "a.txt").write_text(scan_text(seconds=900))
    (tmp_path / "b.txt").write_text(scan_text(seconds=300))
    scans = runs.read(tmp_path / "*.txt")
    assert [(scan.name, scan.number) for scan in scans] == [("b.txt", 1), ("a.txt", 2)]
    assert "holds no scans" in refusal(tmp_path)


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_archives_are_read_and_checked(run, form):
    archive = pack(run, form)
    assert runs.read(archive).checksums == runs.read(run).checksums
    whole = archive.read_bytes()
    for length in (0, 1536 if form == "tar" else len(whole) - 6, len(whole) // 3):
        archive.write_bytes(whole[:length])
        assert f"{archive} is truncated or damaged" in refusal(archive)


def test_a_changed_archive_member_is_refused(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "run.ZIP", "w") as zipped:
        zipped.writestr("run\\00001.RA1", scan_text())
    assert numbers(archive) == [1]
    archive.write_bytes(archive.read_bytes().replace(b"6.0020", b"6.0021"))
    assert "damaged" in refusal(archive)


def test_nothing_to_read(tmp_path):
    assert "missing does not exist" in refusal(tmp_path / "missing")
    assert "matches no file" in refusal(tmp_path / "*.RA1")
    assert "No input was named" in refusal([])
    assert "holds no scans" in refusal(tmp_path)
    write_run(tmp_path, name="{:05d}.WA1", kind="W")
    assert "only wavelength scans" in refusal(tmp_path)


@pytest.mark.parametrize("form", [None, "zip", "gztar"])
@pytest.mark.parametrize(
    ("module", "limit", "value", "words"),
    [
        (sources, "MAX_FILES", 2, "limit of 2 files"),
        (sources, "MAX_TOTAL_BYTES", 2000, "GiB unpacked"),
        (sources, "MAX_FILE_BYTES", 1000, "for one file"),
        (beckman, "MAX_BYTES", 1000, "for one text scan"),
        (runs, "MAX_POINTS", 179, "180 points, over the limit of 179"),
    ],
)
def test_limits_come_before_parsing(run, monkeypatch, form, module, limit, value, words):
    monkeypatch.setattr(module, limit, value)
    monkeypatch.delattr(beckman, "read_columns")
    assert words in refusal(pack(run, form) if form else run)


def test_the_readers_import_nothing_heavy():
    code = (
        "import sys, jaxsed.io.runs, jaxsed.io.fasta;"
        "print(*{'jax', 'scipy', 'pandas', 'charset_normalizer'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
