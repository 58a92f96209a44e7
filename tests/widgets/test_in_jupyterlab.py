"""Each question that the explorer answers, asked with a mouse or keyboard in real JupyterLab."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from bowlab.runtime.files import CHECKOUT
from tests.browser import CHROMIUM, jupyterlab

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium or Chrome on PATH")

SET_UP = """
import numpy as np, bowlab as b
from bowlab.widgets.lessons import DropBox
toys = b.make_toy_objects(14)
names = {"bus": "<b>x</b>", "car": "$a_b$"}
train, validation = toys.with_labels([names.get(name, name) for name in toys.labels]).split()
model = b.BagOfWordsClassifier(words=b.CPMWords(0.4003), C=3).fit(train)
view = b.explore(model, validation)
view
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(server):
    yield server
    assert not server.problems
    expect(server.page.locator(".bowlab .error")).to_have_count(0)


class TestExplorer:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def opened(cls, server):
        expect(server.open(SET_UP).locator(".scene")).to_be_visible(timeout=120_000)

    @pytest.fixture
    def page(self, lab):
        return lab.page

    def tab(self, page, name):
        page.get_by_role("button", name=name, exact=True).click()

    def test_it_opens_at_the_fitted_threshold_with_names_as_text(self, lab, page):
        expect(page.locator(".rankings .legend")).to_contain_text("■ $a_b$ ■ <b>x</b>")
        expect(page.locator("select:has(option[value=owl])")).to_have_value("All classes")
        expect(page.locator("[class^=still-]")).to_be_hidden()
        assert lab.python("view.vocabulary is model.vocabulary_")

    def test_what_is_this_word(self, lab, page):
        word = lab.python("int(view.vocabulary.occurrences.rank('largest')[0])")
        page.locator("select:has(option[value=Largest])").first.select_option("Largest")
        page.locator(f".rankings [data-action=word][data-value='{word}']").first.press("Enter")
        expect(page.locator(".word .heading")).to_have_text(f"Word #{word}")
        page.get_by_text("Less typical").click()
        expect(page.locator(".word")).to_contain_text(re.compile("page 2 of.*Images by class"))
        first = page.locator(".word [data-action=patch]").first.get_attribute("data-value")
        assert int(first) == lab.python("int(view.vocabulary.occurrences.members(view.word)[24])")

    def test_where_does_this_patch_come_from(self, lab, page):
        tile = page.locator(".rankings [data-action=patch]").nth(20)
        name, patch = (
            tile.locator("img").get_attribute("alt"),
            int(tile.get_attribute("data-value")),
        )
        tile.click()
        expect(page.locator(".image .heading")).to_have_text(name)
        expect(page.locator(".image")).to_contain_text(re.compile(r"Outlined: [1-9]"))
        assert lab.python("view.patch") == patch

    def test_which_word_is_this_spot(self, lab, page):
        x, y = lab.python("view.scene.features.positions[3].tolist()")
        word = lab.python("int(view.scene.words(view.vocabulary)[3])")
        zoom = page.locator(".scene").bounding_box()["width"] / 240
        page.locator(".scene").click(position={"x": (x + 0.5) * zoom, "y": (y + 0.5) * zoom})
        expect(page.locator(".word .heading")).to_have_text(f"Word #{word}")
        expect(page.locator(".image [data-action='word here']")).to_have_count(4)
        picture = page.locator(".scene").get_attribute("src")
        page.keyboard.press("ArrowRight")
        expect(page.locator(".scene")).not_to_have_attribute("src", picture)
        assert lab.python("float(view.scene.features.positions[view.spot, 0])") > x

    def test_how_did_this_word_form(self, lab, page):
        self.tab(page, "History")
        size = "int(view.vocabulary.occurrences.sizes[view.word])"
        before, patch, counts = (
            *lab.python(f"[{size}, view.patch]"),
            page.locator(".counts").inner_text(),
        )
        merge = page.locator(".history .label", has_text="Absorbs at").first
        absorbed = int(re.search(r"(\d+) patch", merge.inner_text())[1])
        merge.locator("button").click()
        expect(page.locator(".counts")).not_to_have_text(counts)
        assert lab.python(f"[{size}, view.patch]") == [before + absorbed, patch]
        page.get_by_text("Splits below").last.click()
        expect(page.locator(".word .note").first).to_contain_text(re.compile(f"^{before} patch"))

    def test_what_does_the_vocabulary_look_like(self, lab, page):
        self.tab(page, "Map")
        expect(page.locator(".map .point")).to_have_count(1000)
        page.locator(".map .point").first.hover(force=True)
        expect(page.locator(".preview img").first).to_be_visible()
        box = page.locator(".map .nsewdrag").bounding_box()
        for step, (x, y) in enumerate([(0.1, 0.1), (0.5, 0.1), (0.5, 0.9), (0.1, 0.9)]):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
            if step == 0:
                page.mouse.down()
        page.mouse.up()
        expect(page.locator(".selected .row")).to_have_count(3)
        words = lab.python("view.words")
        assert 50 < len(words) < 950
        self.tab(page, "Words")
        expect(page.locator(".rankings")).to_contain_text(f"Among {len(words)} selected words")
        page.get_by_text("Show all").click()
        expect(page.locator(".rankings")).not_to_contain_text("Among")

    def test_why_this_prediction(self, lab, page):
        self.tab(page, "Predictions")
        page.get_by_title("<b>x</b> as <b>x</b>").click()
        second = page.locator("[data-action=case]").nth(1)
        name = second.locator("img").get_attribute("alt")
        second.click()
        expect(page.locator(".image .heading")).to_have_text(name)
        expect(page.locator(".reasons")).to_contain_text(
            re.compile("For <b>x</b>.*Against.*exactly")
        )
        assert lab.python("bool(view.heat().any())")

    def test_is_the_classifier_cheating(self, lab, page):
        self.tab(page, "Shortcuts")
        page.locator("select:has(option[value=owl])").select_option("owl")
        expect(page.locator(".ShortcutPane")).to_contain_text("leans on for owl")
        word = int(
            (link := page.locator(".ShortcutPane [data-action='model word']").first).get_attribute(
                "data-value"
            )
        )
        link.click()
        expect(page.locator(".word .heading")).to_have_text(f"Word #{word}")
        page.get_by_placeholder("Name this word").fill("feather")
        page.keyboard.press("Enter")
        expect(link).to_have_text(f"#{word} feather")
        page.get_by_text("Switch off").first.click()
        score = lab.python(f"model.without([{word}]).score(validation)")
        expect(page.locator(".score")).to_contain_text(f"{score:.1%} (at first")
        assert lab.python("[view.model.words_off_, model.vocabulary_.names]") == [
            [word],
            {str(word): "feather"},
        ]


def test_a_ranked_image_and_a_dropped_one_are_explained(lab, toys):
    page = lab.open(
        SET_UP.split("view =")[0] + "DropBox(model, validation[0])",
        "a, z = b.DenseSIFT().extract(b.make_toy_scenes(60)).split()\n"
        "b.explore(b.BagOfWordsClassifier(words=b.KMeansWords(40), C=3).fit(a), z, of_class='owl')",
    )
    page.get_by_role("button", name="Predictions").click(timeout=120_000)
    page.locator("[data-action=case]").last.click()
    expect(page.locator(".reasons")).to_contain_text("For owl")
    page.locator(".drop").set_input_files(toys.paths[90])
    label = lab.python("model.predict(toys[90]).item()")
    expect(page.locator(".answer .heading")).to_have_text(f"0090.png looks like: {label}")


def test_the_slider_of_notebook_2_changes_the_mosaic(lab):
    notebook = nbformat.read(CHECKOUT / "notebooks/02_cpm_curve.ipynb", 4)
    last = next(i for i, cell in enumerate(notebook.cells) if "explore(words)" in cell.source)
    del notebook.cells[last + 1 :]
    page = lab.open(notebook=notebook)
    expect(page.locator(".rankings img").first).to_be_attached(timeout=120_000)
    before, handle = page.locator(".rankings").inner_text(), page.get_by_role("slider").last
    handle.hover()
    page.mouse.down()
    page.mouse.move(handle.bounding_box()["x"] + 150, handle.bounding_box()["y"], steps=30)
    page.mouse.up()
    expect(page.locator(".rankings")).not_to_have_text(before, use_inner_text=True)
    handle.press("Home")
    expect(page.locator(".counts")).to_contain_text("at t = 0. Go")
    expect(page.locator(".js-plotly-plot")).to_have_count(1)


def test_the_lessons_views_follow_their_controls(lab):
    page = lab.open(
        "import bowlab as b, bowlab.widgets.lessons as lessons\n"
        "lessons.fetch_caltech101 = lambda: 'a stand-in folder'\n"
        "features = b.HessianLaplace().extract(b.make_toy_objects(14))\n"
        "lessons.FetchButton()",
        "lessons.refinement_view(b.CPMWords(0.3).fit(features).vocabulary_)",
        "words = b.AggregatedWords([b.KMeansWords(30)] * 3).fit(features)\n"
        "lessons.aggregation_view(words, features)",
    )
    page.get_by_role("button", name="Download Caltech-101").click(timeout=120_000)
    expect(page.get_by_text("Caltech-101 is in a stand-in folder")).to_be_visible()
    for text, sliders in (("words become", (0, 1)), ("pass the floor", (1, 2))):
        view = page.locator(".widget-vbox.bowlab", has_text=text)
        for slider in sliders:
            before = view.locator(".heading").first.inner_text()
            view.get_by_role("slider").nth(slider).press("End")
            expect(view.locator(".heading").first).not_to_have_text(before)
