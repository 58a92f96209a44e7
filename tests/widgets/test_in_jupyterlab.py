"""The explorer and `live`, driven with a mouse and a keyboard in real JupyterLab."""

import base64
import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser import CHROMIUM, jupyterlab

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium or Chrome on PATH")

EXPLORER = """
import numpy as np, bowlab as b
toys = b.make_toy_objects(14)
names = {"bus": "<b>x</b>", "car": "$a_b$"}
toys = toys.with_labels([names.get(name, name) for name in toys.labels])
train, test = toys.split()
validation = test[[*range(len(test)), *np.flatnonzero(test.labels == "owl").tolist() * 5]]
model = b.BagOfWordsClassifier(b.HessianLaplace(), b.CPMWords(0.4003)).fit(train)
view = b.explore(model, validation)
first = view.state
view
"""
OTHERS = (
    "other = b.explore(model)\nother",
    """
import matplotlib.pyplot as plt, pandas as pd, plotly.graph_objects as go
one = model.features(train[0])
def draw(patch, n, colour="red"):
    plt.figure(figsize=(2, 1)).gca().plot(range(n), color=colour)
    return [f"{patch} {n} {colour}", pd.Series([n]), go.Figure(go.Bar(y=[1] * n), {"height": 200})]
moving = b.live(draw, patch=one, n=[2, 3, 4], colour=["blue", "red"])
moving
""",
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
        page = lab.open(EXPLORER, *OTHERS)
        page.set_viewport_size({"width": 1366, "height": 3000})  # Every view is then on the page.
        expect(page.locator(".bowlab.live")).to_have_count(3, timeout=180_000)
        yield lab


@pytest.fixture
def lab(server):
    server.python("[model.vocabulary_.name_store.clear(), view.show(first)]")
    tab(server.page.locator(".bowlab.live").first, "Words")
    asked(server, "0")  # The answer to that click comes after the first state's drawing.
    yield server
    assert not server.problems
    expect(server.page.locator(".bowlab .error")).to_have_count(0)


@pytest.fixture
def view(lab):
    return lab.page.locator(".bowlab.live").first


def asked(lab, expression):
    """An expression's value, once every gesture has been answered."""
    expect(lab.page.locator(".bowlab[aria-busy=true]")).to_have_count(0)
    return lab.python(expression)


def tab(view, name):
    button = view.get_by_role("button", name=name, exact=True)
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")


def drag(area, *shares):
    """In one move, as quickly as a hand could."""
    box, mouse = area.bounding_box(), area.page.mouse
    for step, (x, y) in enumerate([shares[:2], shares[2:]]):
        mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        mouse.up() if step else mouse.down()


def title_of(tile):
    return tile.get_attribute("title")


def test_it_opens_live_with_names_as_text(lab, view):
    expect(view.locator(".legend")).to_contain_text("■ $a_b$ ■ <b>x</b>")
    expect(view.locator(".js-plotly-plot .shapelayer path")).to_have_count(1)
    expect(lab.page.get_by_text("A still picture")).to_have_count(0)


def test_what_is_this_word_and_where_is_this_patch_from(lab, view):
    lab.python("setattr(view, 'threshold', 0.7)")
    view.get_by_label("Rank by").first.select_option("Largest")
    word = asked(lab, "int(view.vocabulary.occurrences.sizes.argmax())")
    view.get_by_role("button", name=f"#{word}", exact=True).first.press("Enter")
    view.get_by_text("Less typical").click()
    expect(view.locator(".word")).to_contain_text(re.compile(f"Word #{word}.*page 2 of"))
    tile = view.locator(".word .tile").first
    tile.click()
    expect(view.locator(".image .heading")).to_have_text(title_of(tile))
    assert asked(lab, "view.patch == int(view.vocabulary.occurrences.members(view.word)[24])")
    width = tile.bounding_box()["width"]
    view.get_by_text("Enlarge").click()
    assert asked(lab, "view.enlarged")
    assert tile.bounding_box()["width"] > 1.9 * width


def test_which_word_is_this_spot(lab, view):
    x, y = lab.python("view.state.scene.features.positions[3].tolist()")
    word = lab.python("int(view.state.scene.words(view.vocabulary)[3])")
    before = (scene := view.locator(".scene")).bounding_box()
    zoom = before["width"] / 240
    scene.click(position={"x": (x + 0.5) * zoom, "y": (y + 0.5) * zoom})
    expect(view.locator(".word .heading")).to_contain_text(f"Word #{word} ")
    assert scene.bounding_box() == pytest.approx(before, abs=1)
    lab.page.keyboard.press("ArrowRight")
    assert asked(lab, "float(view.state.scene.features.positions[view.state.spot, 0])") > x


def test_how_did_this_word_form(lab, view):
    tab(view, "History")
    size = "int(view.vocabulary.occurrences.sizes[view.word])"
    before, merge = lab.python(size), view.locator(".label", has_text="Absorbs at").first
    absorbed = int(re.search(r"(\d+) patch", merge.inner_text())[1])
    merge.locator("button").click()
    assert asked(lab, size) == before + absorbed
    view.get_by_text("Splits below").first.click()
    assert asked(lab, size) == before
    # This threshold is a hair below a merge, and yet the one on show gives the same cut.
    words, shown = re.match(r"([\d,]+) .* = (.*)", view.locator(".counts").inner_text()).groups()
    assert lab.python(f"len(model.words_.cut({shown}))") == int(words.replace(",", ""))


def test_a_name_is_its_patches_in_every_view_at_every_threshold_and_after_a_save(lab, view):
    lab.python("[setattr(each, 'threshold', 0.3) for each in (view, other)]")
    patches = lab.python("[setattr(other, 'patch', view.patch), view.state.members.tolist()][1]")
    expect(view.locator(".counts")).to_contain_text("t = 0.3")
    view.get_by_label("Name this word").fill("wheel")
    lab.page.keyboard.press("Enter")
    expect(lab.page.get_by_label("Name this word").nth(1)).to_have_value("wheel")
    lab.python("setattr(view, 'threshold', 0.9)")
    expect(view.get_by_label("Name this word")).to_have_value("")
    view.get_by_label("Name this word").fill("round things")
    lab.page.keyboard.press("Enter")
    asked(lab, "[setattr(view, 'threshold', 0.3), model.save('model.npz')][0]")
    expect(view.get_by_label("Name this word")).to_have_value("wheel")
    cut = "b.load('model.npz').vocabulary_.cut(0.3)"
    ((word, name),) = lab.python(f"dict({cut}.names)").items()
    assert (name, lab.python(f"{cut}.occurrences.members({word}).tolist()")) == ("wheel", patches)


def test_a_name_without_enter_stays_with_its_word(lab, view):
    tab(view, "Map")
    word = lab.python("view.word")
    view.get_by_label("Name this word").fill("mine")
    view.locator(".map .tile:not(.chosen)").first.click(delay=300)
    assert asked(lab, "dict(view.vocabulary.names)") == {str(word): "mine"}
    assert lab.python("view.word") != word
    expect(view.get_by_label("Name this word")).to_have_value("")


def test_a_name_being_typed_in_another_cell_is_kept_when_the_view_moves_on(lab):
    word = lab.python("[setattr(other, 'threshold', 0.4003), setattr(other, 'word', 5), 5][2]")
    other = lab.page.locator(".bowlab.live").nth(1)
    expect(other.locator(".word .heading")).to_contain_text("Word #5 at t = 0.4")
    other.get_by_label("Name this word").click()
    lab.page.keyboard.type("a bad dog")  # In command mode, these keys would add and delete cells.
    lab.python("setattr(other, 'word', 6)")
    expect(other.get_by_label("Name this word")).to_have_value("")
    assert asked(lab, "dict(model.vocabulary_.names)") == {str(word): "a bad dog"}


def test_the_browser_never_changes_a_threshold_that_python_set(lab, view):
    lab.python("[setattr(view, 'threshold', t) for t in (0.253, 0.2)]")
    expect(view.locator(".counts")).to_contain_text("at t = 0.2")
    lab.page.wait_for_timeout(1000)
    assert (lab.python("view.threshold"), view.get_by_role("slider").input_value()) == (
        0.2,
        "0.198",
    )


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
    assert asked(lab, "view.threshold") == 0.9
    assert lab.python(f"view.word == int(view.vocabulary.assignments[{patch}])")


def test_a_drag_of_the_slider_and_a_click_on_the_curve_move_the_cut(lab, view):
    marker = view.locator(".shapelayer path")
    before = marker.bounding_box()
    drag(view.get_by_role("slider"), 0.3, 0.5, 0.6, 0.5)
    assert asked(lab, "view.threshold") == float(view.get_by_role("slider").input_value()) > 0.6
    assert marker.bounding_box()["x"] > before["x"] + 100
    curve = view.locator(".nsewdrag")
    curve.click(position={"x": curve.bounding_box()["width"] / 10, "y": 30}, force=True)
    expect(view.locator(".counts")).to_contain_text("at t = 0.1")


def test_keys_work_the_controls_and_not_the_notebook(lab, view):
    view.get_by_role("slider").press("ArrowRight")
    assert asked(lab, "view.threshold") > 0.4003
    button = view.get_by_role("button", name="Map", exact=True)
    button.press("Enter")
    assert asked(lab, "view.tab") == "Map"
    button.press("x")  # JupyterLab's key for cutting a cell.
    expect(lab.page.locator(".bowlab.live")).to_have_count(3)


def test_a_quick_drag_on_the_map_selects_and_show_all_clears(lab, view):
    tab(view, "Map")
    drag(view.locator(".map .tiles"), 0.02, 0.02, 0.3, 0.2)
    words = asked(lab, "view.words")
    lit = view.locator(".map .tile:not(.dimmed, .chosen) .caption").all_inner_texts()
    assert len(words) == 8
    assert {int(text[1:]) for text in lit} == {*words} - {lab.python("view.word")}
    tab(view, "Words")
    view.get_by_text("Show all").click()
    tab(view, "Map")
    expect(view.locator(".dimmed")).to_have_count(0)
    assert lab.python("view.words") == []


def test_a_large_cell_is_paged_and_its_case_comes_back(lab, view):
    tab(view, "Predictions")
    cell = view.get_by_title("owl as owl")
    cell.click()
    assert int(cell.inner_text()) > 16
    view.locator(".cases").get_by_title("Next").click()
    expect(view.locator(".cases")).to_contain_text("page 2 of")
    case = view.locator(".cases .tile").nth(1)
    case.click()
    assert asked(lab, "view.state.judgement.cases(view.cell).tolist().index(view.case)") == 17
    patch = view.locator(".reasons .tile").first
    patch.click()
    expect(view.locator(".image .heading")).to_have_text(title_of(patch))
    case.click()
    expect(view.locator(".image .heading")).to_have_text(f"{title_of(case)} looks like: owl")


def test_switching_off_the_reasons_for_a_mistake_says_when_it_changes(lab, view):
    judged = "view.state.judgement"
    lab.python(f"setattr(view, 'case', int(np.argmax({judged}.truth != {judged}.output)))")
    before = now = lab.python("view.cell[1]")
    while now == before:
        view.locator(".reasons").get_by_text("Switch off").first.click()
        now = asked(lab, "view.model.predict(validation[view.case]).item()")
        said = f"still looks like: {now}" if now == before else f"changes from {before} to {now}"
        expect(view.get_by_role("status")).to_contain_text(said)
    score = lab.python("model.without(view.words_off).score(validation)")
    expect(view.locator(".score")).to_contain_text(f"{score:.1%} (at first")
    view.get_by_text("Switch all on").click()
    assert asked(lab, "view.model is model")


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
    expect(view.locator(".image .heading")).to_have_text(f"a.png looks like: {label}")
    bar = view.locator(".bin").nth(1)
    bar.click()
    word, patches = re.match(r"#(\d+): (\d+)", title_of(bar)).groups()
    expect(view.locator(".image")).to_contain_text(re.compile(f"{patches} patch.* #{word}"))
    view.locator("[type=file]").set_input_files(toys.paths[5])
    expect(view.locator(".large .heading")).to_have_text(toys.paths[5].name)


def test_a_box_finds_its_matches_in_other_images(lab, view):
    drag(view.locator(".scene"), 0.25, 0.25, 0.75, 0.75)
    expect(view.locator(".pane")).to_contain_text("best match of the box")
    found = "b.similar_patches(model, view.state.scene.features, box=(60, 60, 180, 180))"
    best = lab.python(f"train.title(int({found}['image'].iloc[0]))")
    assert title_of(view.locator(".pane .tile").first) == best


@pytest.mark.parametrize(("width", "theme"), [(760, "Dark"), (1024, "Light"), (1920, "Light")])
def test_it_uses_the_window_that_it_has(lab, view, width, theme):
    lab.command("apputils:change-theme", theme=f"JupyterLab {theme}")
    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
    lab.page.set_viewport_size({"width": width, "height": 3000})
    lab.python("setattr(view, 'cell', ('owl', 'owl'))")
    expect(view.locator(".cases .tile").first).to_be_visible()
    matrix, images = (
        view.locator(f".cases {name}").bounding_box() for name in (".matrix", ".tiles")
    )
    assert (
        images["x"] >= matrix["x"] + matrix["width"]
        or images["y"] >= matrix["y"] + matrix["height"]
    )
    for name in lab.python("view.state.tabs"):
        tab(view, name)
        assert view.evaluate("root => root.scrollWidth <= root.clientWidth + 1"), name
    assert view.locator(".explorer").bounding_box()["width"] > width - 250
    tick = view.locator(".xtick text").first.evaluate("text => getComputedStyle(text).fill")
    assert ("255" in tick) == (theme == "Dark")
    lab.page.set_viewport_size({"width": 1366, "height": 3000})


def test_an_export_is_of_what_was_clicked(lab, view):
    view.get_by_label("Class").select_option("owl")
    asked(lab, "view.save('words.svg')")
    svg = (lab.folder / "words.svg").read_text(encoding="utf-8")
    numbers = view.locator(".pane .label button").all_inner_texts()
    assert re.findall(r"<!-- (#\d+)", svg) == numbers


def test_a_live_view_follows_its_controls(lab):
    moving = lab.page.locator(".bowlab.live").nth(2)
    expect(moving.locator(".picture")).to_contain_text("0 2 red")
    plot = moving.locator(".plot").get_attribute("src")
    x, y = lab.python("(one.positions[9] + 0.5).tolist()")
    zoom = moving.locator(".scene").bounding_box()["width"] / 240
    moving.locator(".scene").click(position={"x": x * zoom, "y": y * zoom})
    moving.get_by_role("slider").press("End")
    moving.get_by_label("colour").select_option("blue")
    assert asked(lab, "moving.values") == {"patch": 9, "n": 4, "colour": "blue"}
    expect(moving.locator(".bars .point")).to_have_count(4)
    expect(moving.locator(".plot")).not_to_have_attribute("src", plot)


def test_after_a_reload_every_view_is_live_and_whole(lab, view):
    tab(view, "Map")
    lab.command("docmanager:save")
    lab.page.reload()
    expect(lab.page.locator(".bowlab.live")).to_have_count(3)
    expect(view.locator(".map .tile")).to_have_count(96)
    expect(view.locator(".js-plotly-plot .shapelayer path")).to_have_count(1)
    view.get_by_role("slider").press("Home")
    expect(view.locator(".counts")).to_contain_text(re.compile("at t = 0$"))


def test_in_another_kernel_and_untrusted_it_is_a_legible_still(server):
    server.command("docmanager:save")
    name = server.page.evaluate("jupyterapp.shell.currentWidget.context.path")
    notebook = nbformat.read(server.folder / name, 4)
    assert "widget-view" not in str(notebook)
    notebook.cells[0].source += "# Changed, and so not trusted."
    page = server.open(notebook=notebook, run=False)
    expect(page.get_by_text("A still picture").first).to_be_visible()
    expect(page.get_by_text("model not found")).to_have_count(0)
    first, second = (page.locator(".tile").nth(i).bounding_box() for i in (0, 1))
    assert first["y"] == second["y"]
    assert 30 < first["width"] < 100
    assert page.locator(".stripe").first.bounding_box()["height"] == 4
    assert page.locator(".marker").first.bounding_box()["width"] == 12
