import json
import os
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from bowlab.cli import main
from bowlab.cli.lab import copy_notebooks


def test_notebooks_are_copied_but_never_over_edits(tmp_path):
    first, second, *_ = sorted(copy_notebooks(tmp_path).glob("notebooks/*.ipynb"))
    first.write_text("mine")
    second.unlink()
    copy_notebooks(tmp_path)
    assert first.read_text() == "mine"
    assert len(list(tmp_path.glob("notebooks/*"))) == 7
    assert (tmp_path / "docs/results.md").exists()


def test_lab_keeps_jupyters_token_and_loopback_address(tmp_path):
    homes = dict.fromkeys(["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR"], str(tmp_path))
    options = ["--folder", tmp_path / "work", "--no-browser", "--allow-root"]
    command = [sys.executable, "-m", "bowlab", "lab", *options]
    with subprocess.Popen(command, env=os.environ | homes, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"is running at" in line)
            time.sleep(0.5)
            about = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())
            assert about["hostname"] == "localhost"
            opener = build_opener(ProxyHandler({}))
            address = f"{about['url']}api/contents/notebooks/01_data_subset.ipynb?content=0"
            assert json.load(opener.open(f"{address}&token={about['token']}"))["type"] == "notebook"
            with pytest.raises(HTTPError, match="403"):
                opener.open(address)
        finally:
            server.terminate()


def test_reproduce_names_missing_data_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("bowlab.datasets.download.data_folders", lambda: [tmp_path])
    with pytest.raises(SystemExit, match="bowlab fetch caltech101"):
        main(["reproduce", "--out", str(tmp_path)])
    assert not list(tmp_path.iterdir())


def test_reproduce_writes_every_table_and_plot_of_the_cpm_paper(toys, tmp_path, monkeypatch):
    few = toys[[*range(8), *range(14, 22), *range(28, 36)]]
    monkeypatch.setattr("bowlab.load_caltech101", lambda: few)
    main(["reproduce", "--only", "cpm", "--splits", "2", "--out", str(tmp_path)])
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert sum(page.count(f"| {v} |") for v in ("holds", "does not hold", "cannot tell")) == 2 * 16
    assert page.count("](figures/") == len(list(tmp_path.glob("figures/*.png"))) == 6
