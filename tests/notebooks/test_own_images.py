"""Notebook 6 finds earlier work, says what changed, and never spoils a saved file."""

import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import bowlab
from bowlab.runtime.files import CHECKOUT

NOTEBOOK = CHECKOUT / "notebooks/06_your_images.ipynb"
QUICK = "recipe = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.KMeansWords(30))"
FIRST = Path("output/photos-1")


@pytest.fixture(autouse=True)
def photos(toys, tmp_path, monkeypatch):
    """Eight pictures each of two classes, in the folder `photos`."""
    monkeypatch.chdir(tmp_path)
    for label in ["car", "owl"]:
        Path("photos", label).mkdir(parents=True)
        for path in toys[toys.labels == label].paths[:8]:
            shutil.copy(path, Path("photos", label))


def run_all(settings="FOLDER = 'photos'", kernel=None):
    """Run the cells that load, resume and keep, in a new kernel or an old one. Give its names."""
    kernel = kernel or {}
    for cell in nbformat.read(NOTEBOOK, 4).cells:
        only_shows = any(text in cell.source for text in ["suspects", "explain(", "live("])
        if cell.cell_type == "code" and not only_shows:
            exec(cell.source, kernel)
        if "parameters" in cell.metadata.get("tags", []):
            exec(f"{QUICK}\n{settings}", kernel)
    return kernel


def name_a_word(kernel):
    kernel["view"].word = 3
    kernel["view"].rename("my wheel")
    return kernel


def names(kernel):
    return dict(kernel["view"].vocabulary.names)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_pictures_that_move_are_found_and_spoil_no_page(capsys):
    kernel = name_a_word(run_all())
    page = contents(FIRST)["atlas.html"]
    Path("photos").rename("elsewhere")
    kernel["keep"]()
    assert "atlas.html was left as it was" in capsys.readouterr().out
    assert contents(FIRST)["atlas.html"] == page

    again = run_all("FOLDER = 'elsewhere'")
    assert f"Resuming your work in {FIRST}" in capsys.readouterr().out
    assert names(again) == {3: "my wheel"}
    assert None not in again["view"].vocabulary.features.images.digests()
    assert b"my wheel" in contents(FIRST)["atlas.html"]


def test_changed_pictures_are_named_and_the_work_carries_over(toys, capsys):
    settings = "FOLDER, recipe = 'photos', bowlab.BagOfWordsClassifier()"
    first = name_a_word(run_all(settings))
    first["view"].words_off = [5]
    first["keep"]()
    saved = contents(FIRST)
    gone, relabelled = first["train"].paths[:2]
    gone.unlink()
    relabelled.rename(f"photos/owl/{relabelled.name}")
    shutil.copy(toys[toys.labels == "car"].paths[-1], "photos/car/new.png")

    again = run_all(settings)
    said = capsys.readouterr().out
    assert "New pictures: 1, such as car/new.png" in said
    assert f"have gone: 1, such as car/{gone.name}" in said
    assert f"another label or group: 1, such as owl/{relabelled.name}" in said
    assert names(again) == {3: "my wheel"} and again["view"].words_off == [5]
    assert set(again["validation"].paths).isdisjoint(first["train"].paths)
    assert len(again["model"].vocabulary_.kinds.unique()) == 3
    assert contents(FIRST) == saved
    assert contents(again["project"]).keys() == saved.keys()


def test_another_version_starts_afresh_and_says_where_the_old_one_is(capsys):
    kernel = run_all("FOLDER, VERSION = 'photos', 2", name_a_word(run_all()))
    assert f"Your other work stays in {FIRST}" in capsys.readouterr().out
    assert names(kernel) == {}
    assert bowlab.load(FIRST / "model.npz").vocabulary_.names == {3: "my wheel"}


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_new_picture_of_a_trained_group_is_not_validated_on():
    files = sorted(file.relative_to("photos") for file in Path("photos").rglob("*.png"))
    sheet = pd.DataFrame({"file": files, "label": [file.parent for file in files]})
    sheet["group"] = sheet.index // 2
    settings = "FOLDER, SHEET = 'photos', 'labels.csv'"
    sheet.drop([1, 3, 5, 9, 11, 13]).to_csv("photos/labels.csv", index=False)
    run_all(settings)
    sheet.to_csv("photos/labels.csv", index=False)
    kernel = run_all(settings)
    assert len(kernel["train"]) + len(kernel["validation"]) == 16
    assert set(kernel["train"].groups).isdisjoint(kernel["validation"].groups)


def test_names_carry_over_without_labels_too():
    kernel = name_a_word(run_all("FOLDER = 'photos/car'"))
    shutil.copy(next(Path("photos/owl").iterdir()), "photos/car/new.png")
    assert names(run_all("FOLDER = 'photos/car'", kernel)) == {3: "my wheel"}
    assert kernel["project"].name == "car-2"
