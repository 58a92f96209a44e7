"""The notebooks as a reader meets them: in JupyterLab, from a cold cache."""

import os
import shutil
from unittest import mock

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

import bowlab
from bowlab.runtime.files import CHECKOUT
from tests.browser import CHROMIUM, jupyterlab

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium or Chrome on PATH")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    cold = {"BOWLAB_CACHE": str(tmp_path_factory.mktemp("cache"))}
    with mock.patch.dict(os.environ, cold), jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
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


class TestFirstNotebook:
    @pytest.fixture(scope="class")
    @classmethod
    def opened(cls, lab):
        return open_lesson(lab, 1)

    def choose(self, lab, kind, in_view):
        """Choose an image in one view, and expect it in all."""
        title = lab.python(f"test.title(list(test.labels).index({kind!r}))")
        menus = lab.page.locator(".bowlab.live select")
        menus.nth(in_view).select_option(label=title)
        expect(menus.locator("option:checked")).to_have_text([title] * 4)
        expect(lab.page.get_by_text(f"A patch of {title}", exact=True)).to_be_visible()
        expect(lab.page.get_by_text(f"The classifier takes {title} for")).to_be_visible()

    def test_one_chosen_image_goes_all_the_way(self, lab, opened):
        self.choose(lab, "owl", in_view=0)
        expect_no_litter(lab.page)

    def test_running_a_cell_again_breaks_no_other(self, lab, opened):
        page, notebook = opened
        for text in ["def histogram", "live(draw_patches", "model = ", "live(draw_word"]:
            run_cell(lab, place_of(notebook, text))
        self.choose(lab, "car", in_view=0)
        self.choose(lab, "fish", in_view=2)
        expect_no_litter(page)

    def test_a_reload_leaves_no_litter_with_a_kernel_or_without(self, lab, opened):
        page, _ = opened
        lab.command("docmanager:save")
        saved = page.evaluate("jupyterapp.shell.currentWidget.context.path")
        assert "vnd.jupyter.widget" not in (lab.folder / saved).read_text(encoding="utf-8")
        page.reload()
        expect(page.locator(".bowlab.live")).to_have_count(4)
        expect_no_litter(page)
        page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        page.reload()
        expect(page.get_by_text("A still picture")).to_have_count(4)
        expect_no_litter(page)


def test_a_pinned_word_stays_while_the_threshold_moves(lab):
    page, _ = open_lesson(lab, 3, until="live(draw_refinement", settings="PROBLEMS = 1")
    view = page.locator(".bowlab.live").last
    view.locator("select").select_option(index=2)
    word = lab.python("int(best[2])")
    expect(view).to_contain_text(f"Word {word}")
    view.get_by_role("slider").press("Home")
    expect(view).to_contain_text("absorbs 0")
    view.get_by_role("slider").press("End")
    expect(view).not_to_contain_text("absorbs 0")
    expect(view).to_contain_text(f"Word {word}")
    expect_no_litter(page)


def test_a_patch_is_picked_on_the_picture(lab):
    page, _ = open_lesson(lab, 4, until="live(draw_nearest", settings="PROBLEMS = 1")
    view = page.locator(".bowlab.live").last
    view.locator("select").select_option(index=40)
    view.get_by_title("patch 5", exact=True).click(force=True)
    word = lab.python("int(pair['K-means'].quantise(test.of_images(40))[5])")
    expect(view.locator(".mosaic").last.get_by_text(f"#{word}", exact=True)).to_be_visible()
    expect_no_litter(page)


def test_work_on_your_own_images_is_never_lost(lab, toys):
    folder = lab.folder / "toy cars"
    folder.mkdir()
    own = toys[:42]
    files = [shutil.copy(path, folder) for path in own.paths]
    sheet = {"file": files, "label": own.labels, "group": [n // 2 for n in range(42)]}
    pd.DataFrame(sheet).to_csv(folder / "labels.csv")
    settings = "FOLDER, SHEET = 'toy cars', 'labels.csv'\n"
    settings += "recipe = bowlab.BagOfWordsClassifier(words=bowlab.CPMWords())"
    page, _ = open_lesson(lab, 6, settings=settings)
    expect(page.locator(".jp-OutputArea", has_text="For photographs")).to_have_count(0)
    assert lab.python("set(train.groups).isdisjoint(validation.groups)")
    assert lab.python("dict(view.vocabulary.names)") == {}

    counts = page.locator(".bowlab.live .counts")
    before = counts.inner_text()
    page.get_by_role("slider", name="Threshold").fill("0.5")
    expect(counts).not_to_have_text(before)
    page.get_by_placeholder("Name this word").fill("my wheel")
    page.keyboard.press("Enter")
    expect(page.get_by_text("my wheel").first).to_be_visible()
    on_screen = "[len(view.vocabulary), [*view.vocabulary.names.values()]]"
    size, names = lab.python(on_screen)
    assert names == ["my wheel"]

    lab.command("notebook:run-all-cells")  # The name has not been saved yet.
    assert lab.python(on_screen) == [size, names]
    (project,) = lab.folder.glob("output/*")
    saved, table = bowlab.load(project / "model.npz"), pd.read_csv(project / "words.csv")
    assert len(saved.vocabulary_) == len(table) == size
    assert saved.vocabulary_.names == table["name"].dropna().to_dict() != {}

    page, _ = open_lesson(lab, 6, settings=settings)  # A new kernel.
    assert lab.python(on_screen) == [size, names]
    expect(page.get_by_role("slider", name="Threshold")).to_be_visible()
    expect_no_litter(page)
