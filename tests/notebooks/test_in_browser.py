"""The notebooks as a reader meets them, in JupyterLab."""

import shutil

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

import bowlab
from bowlab.runtime.files import CHECKOUT


@pytest.fixture
def lab(jupyter):
    with jupyter.lab() as lab:
        yield lab


def open_lesson(lab, number, until=None, settings=""):
    """Run a notebook with some more settings, as far as the cell that holds the text `until`."""
    (path,) = CHECKOUT.glob(f"notebooks/0{number}_*.ipynb")
    notebook = nbformat.read(path, 4)
    if until:
        del notebook.cells[place_of(notebook, until) + 1 :]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source += f"\n{settings}"
    page = lab.open(notebook=notebook, run=False)
    page.set_viewport_size({"width": 1366, "height": 9000})  # Cells out of sight are not drawn.
    lab.command("notebook:run-all-cells")
    return page, notebook


def place_of(notebook, text):
    return next(i for i, cell in enumerate(notebook.cells) if text in cell.source)


def run_cell(lab, number):
    lab.page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {number}")
    lab.command("notebook:run-cell")


def expect_no_litter(page):
    expect(page.get_by_text("Error displaying widget")).to_have_count(0)
    expect(page.get_by_text("Loading widget")).to_have_count(0)
    red = "[data-mime-type='application/vnd.jupyter.stderr'], .progress, .bowlab .error"
    expect(page.locator(red)).to_have_count(0)
    expect(page.locator(".jp-OutputArea", has_text="it/s")).to_have_count(0)


def test_one_chosen_picture_goes_all_the_way_whatever_is_run_again(lab):
    page, notebook = open_lesson(lab, 0, until="live(draw_prediction")
    menus = page.locator(".bowlab.live select")

    def choose(label, in_view):
        title = lab.python(f"test.title(list(test.labels).index({label!r}))")
        menus.nth(in_view).select_option(label=title)
        expect(menus.locator("option:checked")).to_have_text([title] * 3)
        expect(page.get_by_text(f"and the truth is {label}.")).to_be_visible()

    choose("owl", in_view=0)
    for text in ["last_menu", "live(draw_patch", "model = ", "live(draw_words"]:
        run_cell(lab, place_of(notebook, text))
    choose("car", in_view=0)
    choose("fish", in_view=2)
    expect_no_litter(page)


def test_work_that_was_not_yet_saved_survives_running_all_again(lab, toys):
    folder = lab.folder / "toy cars"
    folder.mkdir()
    own = toys[:28]
    files = [shutil.copy(path, folder) for path in own.paths]
    pd.DataFrame({"file": files, "label": own.labels}).to_csv(folder / "labels.csv")
    settings = "FOLDER, SHEET = 'toy cars', 'labels.csv'\n"
    settings += "recipe = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords(0.3))"
    page, _ = open_lesson(lab, 6, settings=settings)
    lab.python("[setattr(view, 'threshold', 0.5), setattr(view, 'word', 1)]")
    page.get_by_placeholder("Name this word").fill("my wheel")
    page.keyboard.press("Enter")
    expect(page.get_by_text("my wheel").first).to_be_visible()
    on_screen = "[len(view.vocabulary), [*view.vocabulary.names.values()]]"
    size, names = lab.python(on_screen)
    assert names == ["my wheel"]

    lab.command("notebook:run-all-cells")
    assert lab.python(on_screen) == [size, names]
    expect(page.get_by_role("slider", name="Threshold")).to_be_visible()
    expect_no_litter(page)
    project = lab.folder / "output/toy cars-1"
    saved, table = bowlab.load(project / "model.npz"), pd.read_csv(project / "words.csv")
    assert len(saved.vocabulary_) == len(table) == size
    assert saved.vocabulary_.names == table["name"].dropna().to_dict() != {}
