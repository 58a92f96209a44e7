"""Views as widgets, driven with a mouse and a keyboard in JupyterLab, Notebook 7 and Voilà."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

EXPLORER = """
import bowlab, ipywidgets as w
toys = bowlab.make_toy_objects(2)
features = bowlab.HessianLaplace().extract(toys)
words = bowlab.CPMWords(0.4).fit(features)
view = bowlab.explore(words)
view
"""
LIVE = """
import warnings, matplotlib.pyplot as plt, plotly.graph_objects as go
one = features.of_images(0)
def draw(patch, n, size, title, colour="red"):
    if n == 3:
        warnings.warn("Three is <b>odd</b>.")
    plt.figure(figsize=(2, 1)).gca().plot(range(n), color=colour)
    plt.show()
    bars = go.Figure(go.Bar(y=[1] * n, text=["a"] * n, textposition="outside"), {"height": 200})
    return [f"{patch} {n} {size} {colour} {title}", bars]
moving = bowlab.live(
    draw, patch=one, n=[2, 3, 4], size=(0, 10), title=w.Text("a"), colour=[None, "blue", "red"]
)
moving
"""
NESTED = """
slider, out = w.IntSlider(1, 0, 5, description="outer"), w.Output()
inner = bowlab.live(lambda k: f"square {k * k}", k=slider)
w.link((slider, "value"), (view, "word"))
with out:
    display(bowlab.live(lambda k: f"cube {k**3}", k=slider))
w.VBox([w.Tab([w.Label("Nothing"), inner], titles=["First", "Second"]), out])
"""
RERUN = """
import weakref
made = globals().get("made", [])
new = bowlab.explore(bowlab.CPMWords(0.4).fit(features.of_images([0, 5])))
made.append(weakref.ref(new.vocabulary))
new
"""


@pytest.fixture(scope="module")
def browser(jupyter):
    with jupyter.lab() as lab:
        yield lab


def opened(lab, *cells, **options):
    page = lab.open(*cells, **options)
    page.set_viewport_size({"width": 1366, "height": 3000})  # Every view is then on the page.
    expect(page.get_by_text("cube 1")).to_be_visible(timeout=180_000)
    expect(page.locator(".bowlab.live"), str(lab.problems)).to_have_count(4)
    return page


def work_every_view(page):
    explorer, moving, inner, cube = (page.locator(".bowlab.live").nth(i) for i in range(4))
    expect(explorer.locator(".js-plotly-plot")).to_be_visible()
    for tab in ["Words", "Map"]:
        explorer.get_by_role("button", name=tab, exact=True).click()
    expect(explorer.locator(".map .tile").first).to_be_visible()
    for key, bars in [("Home", 2), ("End", 4)]:
        moving.get_by_role("slider").first.press(key)
        expect(moving.locator(".bars .point")).to_have_count(bars)
    for tab in ["First", "Second"]:
        page.get_by_role("tab", name=tab).click()
    for key, k in [("Home", 0), ("End", 5)]:
        inner.get_by_role("slider").press(key)
        expect(inner).to_contain_text(f"square {k * k}")
        expect(cube).to_contain_text(f"cube {k**3}")
        expect(explorer.locator(".word")).to_contain_text(re.compile(rf"#{k}\b"))
    expect(page.get_by_text("A still picture")).to_have_count(0)
    expect(page.locator(".bowlab .error")).to_have_count(0)


def saved(lab):
    name = lab.page.evaluate("jupyterapp.shell.currentWidget.context.path")
    return nbformat.read(lab.folder / name, 4)


class TestInJupyterLab:
    """One notebook, from its first run to its reopening."""

    @pytest.fixture(scope="class")
    @staticmethod
    def lab(browser):
        opened(browser, EXPLORER, LIVE, NESTED)
        return browser

    @pytest.fixture
    def moving(self, lab):
        return lab.page.locator(".bowlab.live").nth(1)

    def test_views_are_live_alone_and_in_layouts(self, lab):
        work_every_view(lab.page)
        assert not lab.problems

    def test_a_live_view_follows_every_kind_of_control(self, lab, moving):
        plot = moving.locator(".plot").get_attribute("src")
        x, y = lab.python("(one.positions[9] + 0.5).tolist()")
        zoom = moving.locator(".scene").bounding_box()["width"] / 240
        moving.locator(".scene").click(position={"x": x * zoom, "y": y * zoom})
        moving.get_by_role("slider").first.press("End")
        moving.get_by_role("slider").last.press("ArrowRight")
        moving.get_by_label("colour").select_option("None")
        moving.get_by_label("title").press_sequentially("dd x")  # These keys can cut cells.
        expect(moving.locator(".picture")).to_contain_text(re.compile("9 4 6 None a?dd x"))
        expect(moving.get_by_label("colour")).to_have_value("None")
        expect(moving.locator(".plot")).to_have_count(1)
        expect(moving.locator(".plot")).not_to_have_attribute("src", plot)

    def test_a_drag_on_the_map_selects_the_words_that_it_lights(self, lab):
        explorer, mouse = lab.page.locator(".bowlab.live").first, lab.page.mouse
        explorer.get_by_role("button", name="Map", exact=True).click()
        tiles = explorer.locator(".map .tile")
        box = tiles.nth(1).bounding_box()
        mouse.move(box["x"] - 3, box["y"] + 3)
        mouse.down()
        mouse.move(box["x"] + 2.2 * box["width"], box["y"] + 1.2 * box["height"])
        words = [int(tiles.nth(i).locator(".caption").inner_text()[1:]) for i in (1, 2)]
        expect(explorer.locator(".covered")).to_have_count(2)  # It grazes six others.
        mouse.up()
        expect(explorer).to_have_attribute("aria-busy", "false")
        assert sorted(lab.python("view.words")) == sorted(words)

    def test_a_warning_is_a_notice_for_as_long_as_it_applies(self, lab, moving):
        for n, notices in [(3, ["Three is <b>odd</b>."]), (2, [])] * 2:
            lab.python(f"moving.set(n={n})")
            expect(moving.locator(".notice")).to_have_text(notices)

    @pytest.mark.parametrize("theme", ["Dark", "Light"])
    def test_plotly_writes_in_the_colour_of_the_theme(self, lab, moving, theme):
        lab.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        for text in [".xtick text", ".bartext"]:
            colour = re.compile(r"\(255, 255" if theme == "Dark" else r"\(0, 0")
            expect(moving.locator(text).first).to_have_css("fill", colour)

    @pytest.mark.parametrize("control", ["[role=slider]", "select", "[type=text]", ".spot"])
    def test_keys_save_and_run_from_inside_a_control(self, lab, moving, control):
        runs = "get_ipython().execution_count"
        before = lab.python(runs)
        moving.locator(control).first.press("Shift+Enter")
        expect(lab.page.get_by_text(f"[{before}]:").first).to_be_visible()
        assert lab.python(runs) == before + 1
        with lab.page.expect_response(
            lambda reply: reply.request.method == "PUT" and "contents" in reply.url
        ):
            moving.locator(control).first.press("Control+s")
        assert saved(lab).cells[1].execution_count == before

    def test_after_a_reload_every_view_is_live(self, lab):
        lab.command("docmanager:save")
        assert "widget-view" not in str(saved(lab))
        lab.page.reload()
        work_every_view(lab.page)

    def test_a_rerun_frees_the_last_view_unless_it_is_shown_or_held_elsewhere(self, lab):
        def run(cell, code):
            lab.page.evaluate(
                """([cell, code]) => jupyterapp.shell.currentWidget.sessionContext.session.kernel
                    .requestExecute({code}, true, {cellId: cell}).done.then(() => 0)""",
                [cell, code],
            )
            return lab.python("[run for run, each in enumerate(made) if each()]")

        assert [run("a", RERUN) for _ in range(3)] == [[0], [1], [2]]
        run("b", "w.HBox([new])")
        assert run("a", RERUN) == [2, 3]
        run("c", "kept = {'views': [new]}")
        assert run("a", f"{RERUN}# Edited.") == [2, 3, 4]
        assert run("b", "pass") == [3, 4]
        assert run("c", "del kept") == [4]

    def test_after_a_restart_every_view_says_so(self, lab):
        lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        expect(lab.page.get_by_text("Run the cell again")).to_have_count(4)
        expect(lab.page.locator(".bowlab.live[inert]")).to_have_count(4)

    def test_in_another_kernel_and_untrusted_they_are_legible_stills(self, lab):
        notebook = saved(lab)
        notebook.cells[0].source += "# Changed, and so not trusted."
        page = lab.open(notebook=notebook, run=False)
        page.set_viewport_size({"width": 1366, "height": 3000})
        expect(page.get_by_text("A still picture")).to_have_count(3)
        expect(page.get_by_text("square 1")).to_be_visible()
        expect(page.get_by_text("model not found")).to_have_count(0)
        first, second = (page.locator(".tile").nth(i).bounding_box() for i in (0, 1))
        assert first["y"] == second["y"]
        assert 30 < first["width"] < 100
        assert page.locator(".stripe").first.bounding_box()["height"] == 4


@pytest.mark.parametrize("app", ["notebooks", "voila/render"])
def test_views_are_live_in_notebook_7_and_voila(browser, app):
    work_every_view(opened(browser, EXPLORER, LIVE, NESTED, app=app))


@pytest.mark.parametrize("ending", ["kernel.requestExecute({code: 'os._exit(1)'})", "shutdown()"])
def test_a_view_says_when_its_kernel_has_crashed_or_been_shut_down(browser, ending):
    page = browser.open("import os, bowlab\nbowlab.live(lambda n: n, n=[1, 2])")
    expect(page.get_by_role("slider")).to_be_visible(timeout=180_000)
    page.evaluate(f"void jupyterapp.shell.currentWidget.sessionContext.session.{ending}")
    expect(page.get_by_text("Run the cell again")).to_be_visible()
