import json
import os
import re
import shutil
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

import bowlab
from bowlab.cli import lab, main
from bowlab.cli.lab import LESSONS, copy_notebooks

FIRST, SECOND, THIRD = LESSONS[1:4]


def notebook(*sources, output=None):
    outputs = [new_output("stream", text=output)] if output else []
    cells = [new_code_cell(source, outputs=outputs) for source in sources]
    cells.append(new_code_cell("private", metadata={"tags": ["solution"]}))
    return nbformat.writes(new_notebook(cells=cells, metadata={"widgets": {"state": output}}))


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Installs a release whose notebooks hold one cell, and were last run by a teacher."""
    monkeypatch.setattr(lab, "CHECKOUT", None)
    monkeypatch.setattr(lab, "PACKAGE", package := tmp_path / "package")

    def install(source):
        monkeypatch.setattr(lab, "version", lambda name: source)
        files = {name: notebook(source, output="private") for name in LESSONS}
        files |= {"docs/api.md": source, "docs/solutions.md": "private"}
        files["notebooks/03_refinement-Copy1.ipynb"] = notebook("private")
        for name, text in files.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(text)
        return package

    return install


def test_every_lesson_is_handed_out_and_is_a_valid_notebook(tmp_path):
    copies = sorted(copy_notebooks(tmp_path).glob("notebooks/*"))
    assert {copy.name for copy in copies} == {
        path.name for path in lab.CHECKOUT.glob("notebooks/[0r]*.ipynb")
    }
    nbformat.validate(nbformat.read(copies[0], 4))
    assert (tmp_path / "docs/results.md").exists()
    assert (tmp_path / "docs/demo.html").exists()


def test_neither_solutions_nor_outputs_are_handed_out(release, tmp_path):
    release("old")
    files = [file for file in copy_notebooks(tmp_path / "work").rglob("*") if file.is_file()]
    assert len(files) == len(LESSONS) + 2
    assert not any("private" in file.read_text() for file in files)


def test_a_hand_out_lacks_what_a_teacher_pasted_into_the_clone(release, tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "CHECKOUT", clone := release("question"))
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(["git", *command.split()], cwd=clone, check=True, capture_output=True)
    (clone / FIRST).write_text(notebook("question", "private"))
    (clone / "docs/answers.md").write_text("private")
    main(["lab", "--folder", str(tmp_path / "hand-out"), "--copy-only"])
    assert "question" in (tmp_path / "hand-out" / FIRST).read_text()
    assert not any("private" in file.read_text() for file in tmp_path.glob("hand-out/*/*.*"))


def test_no_file_is_replaced_and_a_new_release_gets_its_own_folder(release, tmp_path, capsys):
    def contents(folder):
        return {path: path.read_text() for path in folder.glob("[dn]*/*.*")}

    release("1.0")
    work = copy_notebooks(tmp_path / "work")
    for name in (FIRST, "docs/api.md"):
        (work / name).write_text("mine")
    before = contents(work)
    (work / SECOND).unlink()  # This is how to ask for a fresh copy.
    assert copy_notebooks(work) == work
    assert contents(work) == before

    release("2.0")
    capsys.readouterr()
    new = copy_notebooks(work)
    assert "bowlab-2.0" in capsys.readouterr().out
    assert (new, nbformat.read(new / FIRST, 4).cells[0].source) == (work / "bowlab-2.0", "2.0")
    (new / THIRD).write_text("mine too")
    assert copy_notebooks(work) == copy_notebooks(new) == new
    assert ((new / THIRD).read_text(), contents(work)) == ("mine too", before)


def test_lab_finds_the_folder_that_it_is_in_and_knows_home(release, tmp_path, monkeypatch):
    def root_of(*options):
        main(["lab", *options])
        return started.pop()[0].removeprefix("--ServerApp.root_dir=")

    release("old")
    started, home = [], tmp_path.resolve()
    monkeypatch.setattr("jupyterlab.labapp.main", lambda argv: started.append(argv))
    for variable in ("HOME", "USERPROFILE", "PATH"):
        monkeypatch.setenv(variable, str(home))
    for place in (".", "bowlab-work", "bowlab-work/notebooks"):
        monkeypatch.chdir(home / place)
        assert root_of() == str(home / "bowlab-work")
    assert root_of("--folder=~/x") == str(home / "x")


def test_lab_starts_for_any_user_with_a_token_and_on_loopback(tmp_path):
    homes = dict.fromkeys(["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR"], str(tmp_path))
    options = ["--folder", tmp_path / "work", "--no-browser"]
    command = [sys.executable, "-m", "bowlab", "lab", *options]
    with subprocess.Popen(command, env=os.environ | homes, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"is running at" in line)
            time.sleep(0.5)
            about = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
            assert about["hostname"] == "localhost"
            opener = build_opener(ProxyHandler({}))
            address = f"{about['url']}api/contents/{FIRST}?content=0"
            assert json.load(opener.open(f"{address}&token={about['token']}"))["type"] == "notebook"
            with pytest.raises(HTTPError, match="403"):
                opener.open(address)
        finally:
            server.terminate()


def test_the_suggested_fetch_works_with_nothing_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setattr("bowlab.datasets.download.data_folders", lambda: [tmp_path])
    with pytest.raises(FileNotFoundError) as refusal:
        bowlab.load_caltech101()
    command = re.search("`(.*)`", str(refusal.value))[1]
    (found := tmp_path / "101_ObjectCategories").mkdir()  # So that nothing is downloaded.
    settings = os.environ | {"PATH": "", "BOWLAB_DATA": str(tmp_path)}
    assert subprocess.check_output(command, shell=True, env=settings, text=True) == f"{found}\n"


@pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make")
def test_make_recovers_from_a_python_that_was_too_old(tmp_path):
    def make(python):
        command = ["make", "-f", lab.CHECKOUT / "Makefile", ".venv/has-python", f"PYTHON={python}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (old := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    old.write_text("#!/bin/sh\nexit 1\n")  # It fails the test of its version, as an old one does.
    old.chmod(0o755)
    assert "PYTHON=" in make(old).stderr
    assert make(sys.executable).returncode == 0
    subprocess.run([old, "-c", "import pip"], check=True)
