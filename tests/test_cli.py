import json
import os
import re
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

FIRST, SECOND, THIRD = (f"notebooks/{name}" for name in LESSONS[:3])


def notebook(*sources, output=None):
    outputs = [new_output("stream", text=output)] if output else []
    cells = [new_code_cell(source, outputs=outputs) for source in sources]
    return nbformat.writes(new_notebook(cells=cells, metadata={"widgets": {"state": output}}))


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Installs a release whose notebooks hold one cell, and were last run by a teacher."""
    monkeypatch.setattr(lab, "CHECKOUT", None)
    monkeypatch.setattr(lab, "PACKAGE", package := tmp_path / "package")

    def install(source):
        files = {f"notebooks/{name}": notebook(source, output="private") for name in LESSONS}
        files |= {"docs/api.md": source, "docs/solutions.md": "private"}
        files["notebooks/03_refinement-Copy1.ipynb"] = notebook("private")
        for name, text in files.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(text)

    return install


def test_every_lesson_is_handed_out_and_is_a_valid_notebook(tmp_path):
    copies = sorted(copy_notebooks(tmp_path).glob("notebooks/*"))
    assert [copy.name for copy in copies] == sorted(
        path.name for path in lab.CHECKOUT.glob("notebooks/0*.ipynb")
    )
    nbformat.validate(nbformat.read(copies[0], 4))
    assert (tmp_path / "docs/results.md").exists()


def test_neither_solutions_nor_outputs_are_handed_out(release, tmp_path):
    release("old")
    files = [file for file in copy_notebooks(tmp_path / "work").rglob("*") if file.is_file()]
    assert len(files) == len(LESSONS) + 2
    assert not any("private" in file.read_text() for file in files)


@pytest.mark.parametrize("has_record", [True, False])
def test_unedited_copies_are_renewed_and_edited_ones_kept(
    has_record, release, tmp_path, monkeypatch, capsys
):
    release("old")
    work = copy_notebooks(tmp_path / "work")
    if not has_record:  # As 0.1.0 left it.
        monkeypatch.setattr(lab, "_FIRST_RECORD", (work / lab._RECORD).rename(tmp_path / "first"))
    (work / FIRST).write_text(notebook("old\n", "", output="only run and saved"))
    (work / SECOND).write_text(mine := notebook("old", "mine"))
    (work / THIRD).write_text("not even JSON")
    copy_notebooks(work)
    assert "only run" in (work / FIRST).read_text()
    assert (capsys.readouterr().out, list(work.rglob("*-new*"))) == ("", [])

    release("new")
    copy_notebooks(work)
    beside = work / "notebooks/02_cpm_curve-new.ipynb"
    assert beside.name in capsys.readouterr().out
    assert [nbformat.read(path, 4).cells[0].source for path in (work / FIRST, beside)] == [
        "new"
    ] * 2
    assert (work / "docs/api.md").read_text() == "new"
    assert ((work / SECOND).read_text(), (work / THIRD).read_text()) == (mine, "not even JSON")

    beside.write_text("mine too")
    copy_notebooks(work)
    assert capsys.readouterr().out == ""
    release("newer")
    copy_notebooks(work)
    assert beside.read_text() == "mine too"
    assert "newer" in (work / "notebooks/02_cpm_curve-new-2.ipynb").read_text()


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


@pytest.mark.parametrize("extra", [[], ["--allow-root"]])
def test_lab_starts_for_any_user_with_a_token_and_on_loopback(extra, tmp_path):
    homes = dict.fromkeys(["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR"], str(tmp_path))
    options = ["--folder", tmp_path / "work", "--no-browser", *extra]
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
