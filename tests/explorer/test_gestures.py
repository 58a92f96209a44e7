"""The explorer, driven with a mouse and a keyboard in real JupyterLab."""

import base64
import re

import pytest
from playwright.sync_api import expect

EXPLORER = """
import threading, numpy as np, bowlab as b
toys = b.make_toy_objects(14)
names = {"bus": "<b>x</b>", "car": "$a_b$"}
names |= {name: f"a very long name that ends in {name}" for name in ("fish", "house")}
toys = toys.with_labels([names.get(name, name) for name in toys.labels])
train, test = toys.split()
validation = test[[*range(len(test)), *np.flatnonzero(test.labels == "owl").tolist() * 5]]
model = b.BagOfWordsClassifier(b.HessianLaplace(), b.CPMWords(0.4003)).fit(train)
view = b.explore(model, validation)
first = view.state
view
"""


@pytest.fixture(scope="module")
def notebook(jupyter):
    with jupyter.lab() as lab:
        page = lab.open(EXPLORER, "other = b.explore(model, tab='Words')\nother")
        page.set_viewport_size({"width": 1366, "height": 2600})  # Both views are then on the page.
        expect(page.locator(".bowlab.live .explorer")).to_have_count(2, timeout=180_000)
        yield lab


@pytest.fixture
def lab(notebook):
    notebook.python("[model.vocabulary_.name_store.clear(), view.apply(lambda _: first)]")
    tab(notebook.page.locator(".bowlab.live").first, "Words")
    asked(notebook, "0")  # The answer to that click comes after the first state's drawing.
    yield notebook
    assert not notebook.problems
    expect(notebook.page.locator(".bowlab .error")).to_have_count(0)


@pytest.fixture
def view(lab):
    return lab.page.locator(".bowlab.live").first


def asked(lab, expression):
    """An expression's value, once every gesture has been answered."""
    expect(lab.page.locator(".bowlab[aria-busy=true]")).to_have_count(0)
    return lab.python(expression)


def tab(view, name):
    button = view.locator(".tabs").get_by_role("button", name=name, exact=True)
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")


def drag(area, *shares):
    """In one move, as quickly as a hand could."""
    box, mouse = area.bounding_box(), area.page.mouse
    for step, (x, y) in enumerate([shares[:2], shares[2:]]):
        mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        mouse.up() if step else mouse.down()


def name(view, text):
    """A name goes to the word on the screen, so wait for the one that was just clicked."""
    expect(view).not_to_have_attribute("aria-busy", "true")
    view.get_by_label("Name this word").fill(text)
    view.page.keyboard.press("Enter")
    expect(view.locator(".word .heading")).to_contain_text(text)


def title_of(tile):
    return tile.get_attribute("title")


def test_a_word_that_tells_a_class_apart_can_be_opened_named_and_switched_off(lab, view):
    expect(view.locator("div.legend")).to_contain_text("■ $a_b$ ■ <b>x</b>")
    tab(view, "Classes")
    view.get_by_label("Class", exact=True).select_option("owl")
    found = asked(lab, "b.distinctive_words(model).set_index('class').word['owl':'owl'].tolist()")
    view.locator(".classes .label button").first.click()
    name(view, "an eye")
    view.locator(".word").get_by_text("Switch off").click()
    expect(view.locator(".classes")).to_contain_text(f"#{found[0]} an eye (switched off)")


def test_what_is_this_word_and_where_is_this_patch_from(lab, view):
    lab.python("setattr(view, 'threshold', 0.7)")
    view.get_by_label("Rank by").first.select_option("Most common")
    word = asked(lab, "int(view.vocabulary.occurrences.sizes.argmax())")
    view.get_by_role("button", name=f"#{word}", exact=True).first.press("Enter")
    view.get_by_text("Less typical").click()
    expect(view.locator(".word")).to_contain_text(re.compile(f"Word #{word}.*page 2 of"))
    tile = view.locator(".word .tile").first
    tile.click()
    expect(view.locator(".image .heading")).to_contain_text(title_of(tile))
    assert asked(lab, "view.patch == int(view.vocabulary.occurrences.members(view.word)[24])")
    width = tile.bounding_box()["width"]
    view.get_by_text("Enlarge").click()
    assert asked(lab, "view.enlarged")
    assert tile.bounding_box()["width"] > 1.9 * width


def test_which_word_is_this_spot(lab, view):
    x, y = lab.python("view.state.shown.scene.features.positions[3].tolist()")
    word = lab.python("int(view.state.shown.scene.words(view.vocabulary)[3])")
    before = (scene := view.locator(".scene")).bounding_box()
    zoom = before["width"] / 240
    scene.click(position={"x": (x + 0.5) * zoom, "y": (y + 0.5) * zoom})
    expect(view.locator(".word .heading")).to_contain_text(f"Word #{word} ")
    assert scene.bounding_box() == pytest.approx(before, abs=1)
    lab.page.keyboard.press("ArrowRight")
    assert asked(lab, "float(view.state.features.positions[view.patch, 0])") > x


def test_the_selection_follows_its_patch_through_the_slider_and_the_history(lab, view):
    lab.python("setattr(view, 'image', test.paths[3])")
    view.locator(".large .scene").click()
    patch, word = asked(lab, "[view.patch, view.word]")
    tab(view, "History")
    size = "int(view.vocabulary.occurrences.sizes[view.word])"
    before, merge = lab.python(size), view.locator(".row", has_text="Joins at").first
    absorbed = int(re.search(r"(\d+) patch", merge.inner_text())[1])
    merge.locator(".tile").first.click()
    assert asked(lab, size) == before + absorbed
    view.get_by_text("Leaves below").first.click()
    assert asked(lab, size) == before
    # This threshold is a hair below a merge, and yet the one on show gives the same cut.
    words, shown = re.match(r"([\d,]+) .* = (.*)", view.locator(".counts").inner_text()).groups()
    assert lab.python(f"len(model.words_.cut({shown}))") == int(words.replace(",", ""))
    for key in ("Home", "End"):
        view.get_by_role("slider").press(key)
        assert asked(lab, f"view.word == int(view.vocabulary.assignments[{patch}])")
    view.get_by_text("Back to the fitted").click()
    assert asked(lab, "[view.patch, view.word]") == [patch, word]


def test_names_are_listed_at_every_threshold_and_show_in_every_view(lab, view):
    lab.python("[setattr(each, 'threshold', 0.3) for each in (view, other)]")
    patches = lab.python("[setattr(other, 'patch', view.patch), view.state.members.tolist()][1]")
    expect(view.locator(".counts")).to_contain_text("t = 0.3")
    name(view, "wheel")
    expect(lab.page.get_by_label("Name this word").nth(1)).to_have_value("wheel")
    lab.python("setattr(view, 'threshold', 0.9)")
    expect(view.get_by_label("Name this word")).to_have_value("")
    name(view, "round things")
    tab(view, "My words")
    expect(view.locator(".pane .label")).to_contain_text("round things")
    view.locator(".pane").get_by_text("wheel").click()
    assert asked(lab, "view.state.members.tolist()") == patches
    view.get_by_text("Remove name").click()
    assert asked(lab, "[*model.vocabulary_.name_store.values()]") == ["round things"]


def test_a_name_without_enter_stays_with_its_word(lab, view):
    tab(view, "Map")
    word = lab.python("view.word")
    view.get_by_label("Name this word").fill("mine")
    view.locator(".map .tile:not(.chosen)").first.click(delay=300)
    assert asked(lab, "dict(view.vocabulary.names)") == {str(word): "mine"}
    assert lab.python("view.word") != word
    expect(view.get_by_label("Name this word")).to_have_value("")


def test_a_name_being_typed_in_another_cell_is_kept_when_the_view_moves_on(lab):
    lab.python("[setattr(other, 'threshold', 0.4003), setattr(other, 'word', 5)]")
    other = lab.page.locator(".bowlab.live").nth(1)
    expect(other.locator(".word .heading")).to_contain_text("Word #5 at t = 0.4")
    other.get_by_label("Name this word").click()
    lab.page.keyboard.type("a bad dog")  # In command mode, these keys would add and delete cells.
    lab.python("setattr(other, 'word', 6)")
    expect(other.get_by_label("Name this word")).to_have_value("")
    assert asked(lab, "dict(model.vocabulary_.names)") == {"5": "a bad dog"}


def test_a_word_clicked_just_after_the_slider_is_the_word_that_was_seen(lab, view):
    patch = lab.python("int(view.vocabulary.occurrences.members(b.mosaic(model).words[2])[0])")
    view.evaluate(
        """root => {
            const slider = root.querySelector("[type=range]");
            slider.value = 0.9;
            slider.dispatchEvent(new Event("input", {bubbles: true}));
            root.querySelectorAll(".pane .label button")[2].click();
        }"""
    )
    assert asked(lab, "view.threshold") == pytest.approx(0.9, abs=0.01)
    assert lab.python(f"view.word == int(view.vocabulary.assignments[{patch}])")


def test_the_slider_the_curve_a_number_of_words_and_python_all_move_the_cut(lab, view):
    expect(view.locator(".legendtext")).to_have_text(
        ["with the true classes", "with shuffled classes"]
    )
    marker = view.locator(".scatterlayer .point")
    before = marker.bounding_box()
    drag(view.get_by_role("slider"), 0.3, 0.5, 0.6, 0.5)
    assert asked(lab, "view.threshold") == float(view.get_by_role("slider").input_value()) > 0.6
    assert marker.bounding_box()["x"] > before["x"] + 100
    curve = view.locator(".nsewdrag")
    curve.click(position={"x": curve.bounding_box()["width"] / 10, "y": 80}, force=True)
    expect(view.locator(".counts")).to_contain_text("at t = 0.1")
    view.get_by_label("Number of words").fill("300")
    lab.page.keyboard.press("Enter")
    expect(view.locator(".counts")).to_contain_text("300 words")
    lab.python("[setattr(view, 'threshold', t) for t in (0.253, 0.2)]")
    expect(view.get_by_role("slider")).to_have_value(re.compile(r"0\.(19|20)\d"))  # A stop nearby.
    assert asked(lab, "view.threshold") == 0.2


def test_a_drag_on_the_map_never_holds_more_words_than_it_covered(lab, view):
    tab(view, "Map")
    drag(view.locator(".map .tiles"), 0.02, 0.02, 0.32, 0.22)
    words = asked(lab, "view.words")
    lit = view.locator(".map .tile:not(.dimmed) .caption").all_inner_texts()
    assert sorted(int(text[1:]) for text in lit) == words
    assert len(words) == 8
    for key in ("End", "Home"):
        view.get_by_role("slider").press(key)
        assert len(asked(lab, "view.words")) <= 8
    view.get_by_text("Back to the fitted").click()
    tab(view, "Words")
    assert asked(lab, "view.words") == words
    view.get_by_text("Show all").click()
    assert asked(lab, "view.words") == []


def test_the_picture_that_is_explained_stays_while_its_words_are_looked_at(lab, view):
    tab(view, "Predictions")
    cell = view.get_by_title("owl taken for owl")
    cell.click()
    view.locator(".cases").get_by_title("Next").click()
    expect(view.locator(".cases")).to_contain_text("page 2 of")
    case = view.locator(".cases .tile").nth(1)
    case.click()
    assert asked(lab, "view.state.judgement.cases(view.cell).tolist().index(view.case)") == 13
    expect(view.locator(".image .heading")).to_have_text(title_of(case))
    explained = view.locator(".reasons .scene img").first.get_attribute("src")
    patch = view.locator(".reasons .tile").last
    patch.click()
    expect(view.locator(".image .heading")).to_contain_text(title_of(patch))
    view.locator(".image .scene").click()
    asked(lab, "0")
    expect(view.locator(".reasons")).to_contain_text(
        f"Why the answer for {title_of(case)} is “owl”"
    )
    expect(view.locator(".reasons .scene img").first).to_have_attribute("src", explained)


def test_switching_off_shows_at_once_and_the_score_follows_while_gestures_go_on(lab, view):
    lab.python(
        "[globals().update(go=threading.Event()), view.redraw_after(lambda: go.wait(60))][0]"
    )
    tab(view, "Shortcuts")
    for switched in (1, 2):
        view.locator(".pane").get_by_text("Switch off").first.click()
        expect(view.get_by_role("status")).to_contain_text(f"trained again…{switched} word")
    view.get_by_text("2 words switched off").click()
    expect(view.locator(".pane .row", has_text="(switched off)")).to_have_count(2)
    view.locator(".pane").get_by_text("Switch on").first.click()
    score = asked(lab, "[go.set(), model.without(view.words_off).score(validation)][1]")
    expect(view.locator(".score")).to_contain_text(re.compile(f"{score:.1%}.*At first"))
    assert lab.python("int(view.vocabulary.table()['off'].sum())") == 1
    view.get_by_text("Switch all on").click()
    assert asked(lab, "view.model is model")


def test_switching_off_the_reasons_for_a_mistake_says_when_it_changes(lab, view):
    lab.python("setattr(view, 'case', int(np.argmax(model.predict(test) != test.labels)))")
    before = now = lab.python("view.cell[1]")
    while now == before:
        view.locator(".reasons").get_by_text("Switch off").first.click()
        now = asked(lab, "view.model.predict(validation[view.case]).item()")
        said = f"is still {now}" if now == before else f"changes from {before} to {now}"
        expect(view.get_by_role("status")).to_contain_text(said)


def test_a_dropped_picture_is_mapped_and_judged_by_the_model_on_show(lab, view, toys):
    lab.python("setattr(view, 'words_off', range(0, len(view.vocabulary), 2))")
    files = view.evaluate_handle(
        """(_, text) => {
            const files = new DataTransfer();
            files.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], "a.png"));
            return files;
        }""",
        base64.b64encode(toys.paths[90].read_bytes()).decode(),
    )
    view.locator(".word").dispatch_event("drop", {"dataTransfer": files})
    label = lab.python("view.model.predict(toys[90]).item()")
    expect(view.locator(".pane")).to_contain_text(f"answer is {label}.")
    bar = view.locator(".bin").nth(1)
    bar.click()
    expect(view.locator(".word .heading")).to_contain_text(re.match(r"#\d+", title_of(bar))[0])
    expect(view.locator(".large .heading")).to_contain_text("a.png")
    view.locator("[type=file]").set_input_files(toys.paths[5])
    expect(view.locator(".large .heading")).to_contain_text(toys.paths[5].name)


def test_a_search_stays_until_the_next_query(lab, view):
    def results():
        asked(lab, "0")
        return [title_of(tile) for tile in view.locator(".pane .tile").all()]

    drag(view.locator(".scene"), 0.25, 0.25, 0.75, 0.75)
    expect(view.locator(".pane")).to_contain_text("best match of the box")
    found = "b.similar_patches(model, view.state.query.scene.features, box=(60, 60, 180, 180))"
    first = results()
    assert first[0] == lab.python(f"train.title(int({found}['image'].iloc[0]))")
    for place in (2, len(first) - 1):
        view.locator(".pane .tile").nth(place).click()
        expect(view.locator(".image .heading")).to_contain_text(first[place])
    tab(view, "Words")
    view.locator(".pane .tile").last.click()
    tab(view, "Search")
    assert results() == first
    view.locator(".image .scene").click()
    expect(view.locator(".pane")).to_contain_text("best match of the patch")
    assert results() != first


@pytest.mark.parametrize(("width", "theme"), [(760, "Dark"), (1920, "Light")])
def test_it_is_legible_in_the_window_that_it_has(lab, view, width, theme):
    lab.command("apputils:change-theme", theme=f"JupyterLab {theme}")
    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
    lab.page.set_viewport_size({"width": width, "height": 2600})
    lab.python("setattr(view, 'cell', ('owl', 'owl'))")
    expect(view.locator(".cases .tile").first).to_be_visible()
    is_cut = "names => names.some(name => name.scrollWidth > name.clientWidth + 1)"
    assert not view.locator(".matrix th, .bar span, .words").evaluate_all(is_cut)
    for each in lab.python("view.state.tabs"):
        tab(view, each)
        assert view.evaluate("root => root.scrollWidth <= root.clientWidth + 1"), each
    assert view.locator(".explorer").bounding_box()["width"] > width - 250
    for text in (".xtick text", ".legendtext", ".xtitle"):
        ink = view.locator(text).first.evaluate("text => getComputedStyle(text).fill")
        assert ("255" in ink) == (theme == "Dark")
    lab.page.set_viewport_size({"width": 1366, "height": 2600})


def test_an_export_is_of_what_was_clicked_and_says_where_it_is_from(lab, view):
    view.get_by_label("Class", exact=True).select_option("owl")
    view.get_by_role("slider").press("ArrowRight")
    view.locator(".pane .label button").first.click()
    view.locator(".word").get_by_text("Switch off").click()
    asked(lab, "view.save('words.svg')")
    svg = " ".join(re.findall("<!-- (.*?) -->", (lab.folder / "words.svg").read_text("utf-8")))
    titles = view.locator(".pane .label button").all_inner_texts()
    assert re.findall(r"#\d+(?: \(switched off\))?", svg) == titles
    assert "(switched off)" in titles[0]
    assert re.search(r"at threshold 0\.4.*56 pictures.*CPMWords", svg)
