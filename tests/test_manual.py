"""The manual's examples run, on small stand-ins for their files, and its links lead somewhere."""

import builtins
import re
import shlex
from pathlib import Path

import manual_files
import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
#: Large counts become small ones.
SMALLER = {
    r"(conformers[= ])20000": r"\g<1>40",
    r"(--count|--frames) \d+": r"\1 400",
    r"jaxsed cryoem orient": r"\g<0> --samples 4000",
    r"jaxsed xfel reconstruct": r"\g<0> --starts 4",
    r"(xfel\.reconstruct\(.*)\)": r"\1, starts=4)",
}
#: These need a cluster.
ELSEWHERE = ("--scheduler", "--device gpu", "SLURMCluster")


def blocks(name, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[name].read_text("utf-8"), re.S | re.M)
    for kind, code in found:
        for pattern, smaller in SMALLER.items():
            code = re.sub(pattern, smaller, code)
        if kind == language:
            yield code


def commands(name):
    lines = "".join(blocks(name, "sh")).replace("\\\n", "").splitlines()
    found = [line[line.index("jaxsed ") :] for line in lines if re.match(r"(.*&& )?jaxsed ", line)]
    return [line for line in found if not any(word in line for word in ELSEWHERE)]


def scripts(name):
    return [code for code in blocks(name, "python") if not any(w in code for w in ELSEWHERE)]


class Variables(dict):
    """What an example uses without defining it is made on demand."""

    def __missing__(self, name):
        make = manual_files.VARIABLES.get(name)
        return make() if make else vars(builtins)[name]


@pytest.fixture
def provide(reference, monkeypatch, tmp_path):
    """Write the files that an example reads. Its page may spell some out, each after its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jaxsed.report.page.report_files", lambda result: {})
    makers = manual_files.makers(reference)

    def write(example, page):
        inputs = re.sub(r"-o \S+|#.*", "", example)
        for name, content in re.findall(r"```\w+\n# (\S+\.\w+)\n(.*?)```", page, re.S):
            if name in inputs:
                Path(name).write_text(content)
                inputs += content
        for name in makers.keys() & set(re.findall(r"\w[\w./-]*\w|\w+", inputs.replace("/*", " "))):
            if not Path(name).exists():
                makers[name](Path(name))

    return write


@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_the_commands_run(name, provide, run):
    for line in commands(name):
        provide(line, PAGES[name].read_text("utf-8"))
        status, _, messages = run(*shlex.split(line, comments=True)[1:])
        # A stand-in may be too small to pass a fit's own checks.
        assert status in (0, 3), f"{line}\n{messages}"


@pytest.mark.parametrize("name", [name for name in PAGES if scripts(name)])
def test_the_python_runs(name, provide):
    variables = {"__builtins__": Variables(vars(builtins))}
    for code in scripts(name):
        provide(" ".join(re.findall(r'"(.*?)"', code)), PAGES[name].read_text("utf-8"))
        exec(code, variables)


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
