import re

import nbformat
import pandas as pd
import pytest

from bowlab.cli import main, reproduce

VERDICT = r"\| (holds|holds, but slight|does not hold|cannot tell) \|"
SMALL = """
import bowlab
PROBLEMS, SAMPLE = 2, 7000
lesson_scenes = lambda limit: bowlab.make_toy_scenes(24).split()
lesson_problems = lambda n: {i: bowlab.make_toy_objects(14)[i::2] for i in range(n)}

class KernelSVM(bowlab.KernelSVM):  # Tuning would take most of the time.
    def __init__(self, kernel="intersection", folds=10):
        super().__init__(kernel, C=3, folds=folds)
"""


@pytest.fixture
def data_found(monkeypatch):
    """The check for data passes, though there is none."""
    monkeypatch.setattr("bowlab.load_caltech_problems", dict)
    monkeypatch.setattr("bowlab.load_voc2007", dict)


@pytest.mark.parametrize(("part", "name"), [("cpm", "caltech101"), ("vwa", "voc2007")])
def test_missing_data_is_named_before_any_work(part, name, tmp_path, monkeypatch):
    monkeypatch.setattr("bowlab.datasets.download.data_folders", lambda: [tmp_path])
    with pytest.raises(SystemExit, match=f"bowlab fetch {name}"):
        main(["reproduce", "--only", part, "--out", str(tmp_path)])
    assert not list(tmp_path.iterdir())


def test_the_chosen_parts_fill_their_sections_and_keep_other_text(
    data_found, tmp_path, monkeypatch
):
    notebook = nbformat.read(reproduce.NOTEBOOK, 4)
    (parameters,) = (cell for cell in notebook.cells if cell.metadata.get("tags") == ["parameters"])
    parameters.source += SMALL
    monkeypatch.setattr("nbformat.read", lambda *_: notebook)
    page = tmp_path / "results.md"
    page.write_text("Mine.\n<!-- cpm-peak -->\nold\n<!-- end of cpm-peak -->\nMine too.\n")

    main(["reproduce", "--only", "cpm", "vwa", "beyond", "--out", str(tmp_path)])

    text = page.read_text(encoding="utf-8")
    assert text.startswith("Mine.\n<!-- cpm-peak -->\n| Claim | Section |")
    assert "<!-- end of cpm-peak -->\nMine too.\n" in text
    assert "\nold\n" not in text and "<!-- upright" not in text
    assert len(re.findall(VERDICT, text)) == 8 + 8 + 6 + 8 + 5
    figures = re.findall(r"\]\((.*?)\)", text)
    assert len(figures) == 7
    assert all((tmp_path / figure).read_bytes().startswith(b"\x89PNG") for figure in figures)

    trials = pd.read_csv(tmp_path / "scores/cpm.csv").query("machine == 'chi2'")
    score, size = (trials.pivot_table(each, "problem", "vocabulary") for each in ["score", "words"])
    gain = f"{100 * (score['refined'] - score['CPM']).mean():+.1f}".replace("-", "−")
    assert re.search(rf"\| It raises accuracy \|.* \| {re.escape(gain)} \(", text)
    assert size["K-means like refined to the ratio"].equals(size["refined to the ratio"])
