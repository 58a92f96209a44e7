import ast
import re

import nbformat
import pytest

from bowlab.cli import main, reproduce

CELLS = {
    "parameters": "import pandas as pd\nSPLITS, KERNEL = 1, 'none'",
    "view": "raise SystemExit('photographs')",
    "result:table": "pd.DataFrame({'name': [KERNEL], 'splits': SPLITS}, pd.Index(['a'], name='i'))",
    "result:plot": "pd.Series([1, 2]).plot();",
}


@pytest.fixture
def data_found(monkeypatch):
    """The check for data passes, though the notebooks keep to the toy data."""
    monkeypatch.setattr("bowlab.load_caltech_problems", dict)
    monkeypatch.setattr("bowlab.load_voc2007", dict)


@pytest.mark.parametrize(("part", "name"), [("cpm", "caltech101"), ("vwa", "voc2007")])
def test_missing_data_is_named_before_any_work(part, name, tmp_path, monkeypatch):
    monkeypatch.setattr("bowlab.datasets.download.data_folders", lambda: [tmp_path])
    with pytest.raises(SystemExit, match=f"bowlab fetch {name}"):
        main(["reproduce", "--only", part, "--out", str(tmp_path)])
    assert not list(tmp_path.iterdir())


def test_settings_stand_side_by_side_and_other_text_is_kept(data_found, tmp_path, monkeypatch):
    new_cell = nbformat.v4.new_code_cell
    cells = [new_cell(source, metadata={"tags": [tag]}) for tag, source in CELLS.items()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "small.ipynb")
    monkeypatch.setattr(reproduce, "NOTEBOOKS", tmp_path)
    monkeypatch.setitem(reproduce.PARTS, "cpm", ["small"])
    page = tmp_path / "results.md"
    page.write_text("Mine.\n<!-- table -->\nold\n<!-- end of table -->\nMine too.\n")
    main(["reproduce", "--only", "cpm", "--splits", "4", "--out", str(tmp_path)])
    assert page.read_text().startswith(
        "Mine.\n<!-- table -->\n"
        "| i | oriented: name | oriented: splits | upright: name | upright: splits |\n"
        "| --- | --- | --- | --- | --- |\n"
        "| a | chi2 | 4 | intersection | 4 |\n"
        "<!-- end of table -->\nMine too.\n"
    )
    figures = re.findall(r"\]\((.*?)\)", page.read_text())
    assert figures == ["figures/plot-oriented.png", "figures/plot-upright.png"]
    assert all((tmp_path / figure).read_bytes().startswith(b"\x89PNG") for figure in figures)


def test_a_real_notebook_gives_its_verdicts(data_found, tmp_path, monkeypatch):
    monkeypatch.setattr(reproduce, "FULL_SIZE", {})
    main(["reproduce", "--only", "vwa", "--out", str(tmp_path)])
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert "Using toy scenes" in page
    assert len(re.findall(r"\| (holds|holds, but slight|does not hold|cannot tell) \|", page)) == 8
    assert [figure.name for figure in tmp_path.glob("figures/*")] == ["fig-4.png"]


@pytest.mark.parametrize("name", [name for part in reproduce.PARTS.values() for name in part])
def test_the_cells_that_run_show_no_photographs(name):
    for cell in nbformat.read(reproduce.NOTEBOOKS / f"{name}.ipynb", 4).cells:
        if cell.cell_type == "code" and "view" not in cell.metadata.get("tags", []):
            used = {n.id for n in ast.walk(ast.parse(cell.source)) if isinstance(n, ast.Name)}
            assert not used & {"mosaic", "outline", "explore", "word_map"}
