"""What a user waits for: start-up, gestures in JupyterLab, and the saved page."""

import tempfile
from pathlib import Path

import numpy as np
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import bowlab
from benchmarks.yardstick import empty_cache, seconds
from tests.browser import jupyterlab, saved_page

_TO_EXPLORER = """
train, _ = bowlab.load_caltech101().split()
bowlab.explore(bowlab.CPMWords().fit(bowlab.HessianLaplace().extract(train)))
"""
_CALTECH, _VOC = "bowlab.load_caltech101().split()", "map(bowlab.load_voc2007, ['train', 'val'])"
_MODELS = {
    "Caltech, CPM": (_CALTECH, "bowlab.HessianLaplace(), bowlab.CPMWords()"),
    "Caltech, default": (_CALTECH, ""),
    "VOC, 1,000 dense words": (_VOC, "bowlab.DenseSIFT(), bowlab.KMeansWords(1000)"),
}
# The time from the last input event to the frame after the view's last change. A word that is
# switched off is `marked` first, and the view has `ended` once the new score is there.
_STOPWATCH = """() => {
  for (const type of ["pointerup", "keydown", "input"])
    addEventListener(type, () => { window.began = performance.now(); }, true);
  const stop = () => {
    const clock = document.querySelector(".training") ? "marked" : "ended";
    requestAnimationFrame(() => setTimeout(() => { window[clock] = performance.now(); }));
  };
  const changes = { childList: true, attributes: true, characterData: true, subtree: true };
  new MutationObserver(stop).observe(document.querySelector(".bowlab"), changes);
}"""
_SETTLED = """!document.querySelector(".bowlab[aria-busy=true], .training")
  && performance.now() - Math.max(began, window.ended ?? 0) > 150"""
_REPEATS = 8


def start():
    """In a new kernel, imports included, up to the explorer's first picture."""
    yield {"Job": "`import bowlab`", "Seconds": _new_kernel("")}
    with empty_cache():
        _new_kernel(_TO_EXPLORER.replace(".split()", "[::20].split()"))  # Compiles, if need be.
        cold, warm = _new_kernel(_TO_EXPLORER), min(_new_kernel(_TO_EXPLORER) for _ in range(3))
    yield {"Job": "From JPEGs to CPM's explorer", "Seconds": cold}
    yield {"Job": "The same after a restart", "Seconds": warm}


def gestures(models=_MODELS):
    """Each gesture `_REPEATS` times, and each tab's first opening once."""
    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder)) as lab:
        for name, (data, settings) in models.items():
            page = lab.open(
                f"import bowlab\ntrain, validation = {data}\n"
                f"model = bowlab.BagOfWordsClassifier({settings}).fit(train)\n"
                "bowlab.explore(model, validation)"
            )
            page.locator(".live .scene").wait_for(timeout=1_800_000)
            page.wait_for_timeout(3000)
            times = _timed(page, _live_gestures(page))
            scored = times.pop("new score")
            median, slow = np.percentile(np.concatenate([*times.values()]), [50, 95])
            yield {
                "Model": name,
                "Median, ms": 1000 * median,
                "95% within": 1000 * slow,
                "Switching a word off": 1000 * np.median(times["switch"]),
                "Its new score": 1000 * np.median(scored),
            }
            print({gesture: round(1000 * np.median(own)) for gesture, own in times.items()})
            assert not lab.problems, lab.problems


def threshold():
    """Setting `view.threshold` from Python, with CPM's words on the paper's ten classes."""
    train, _ = bowlab.load_caltech101().split()
    view = bowlab.explore(bowlab.CPMWords().fit(bowlab.HessianLaplace().extract(train)))
    stops = view.threshold * np.linspace(0.5, 1.5, 20)
    times = [seconds(lambda stop=stop: setattr(view, "threshold", stop)) for stop in stops]
    yield {"Job": "Setting `view.threshold`", "Median, ms": 1000 * np.median(times)}


def page():
    """The paper's problem, with CPM's words and a classifier, in Chromium with no network."""
    train, validation = bowlab.load_caltech101().split()
    model = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.CPMWords()).fit(train)
    view = bowlab.explore(model, validation)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "page.html"
        writing = seconds(lambda: view.save(file))
        yield {
            "Job": f"Writing {file.stat().st_size / 1e6:.1f} MB",
            "Seconds": writing,
        }
        with saved_page(file) as opened:
            ready = "new Promise(done => requestAnimationFrame(() => done(performance.now())))"
            yield {"Job": "Opening it", "Seconds": opened.evaluate(ready) / 1000}
            times = np.concatenate([*_timed(opened, _page_gestures(opened)).values()])
    yield {"Job": f"The median of {len(times)} gestures", "Seconds": float(np.median(times))}
    yield {"Job": "The slowest of them", "Seconds": float(times.max())}


def _clicks(page, selector, stride=1):
    found = page.locator(selector)
    return lambda turn: found.nth((stride * turn + 1) % found.count()).click()


def _live_gestures(page):
    """Gestures by name, each with the times that it is made."""
    scene, slider = page.locator(".image .scene"), page.get_by_role("slider")

    def tab(name):
        return "tab", lambda _: page.locator(".tabs").get_by_text(name, exact=True).click(), 1

    def drag(area, turn, steps=1):
        area.scroll_into_view_if_needed()
        box, (start, end) = area.bounding_box(), np.random.default_rng(turn).random((2, 2))
        corner, size = np.array([box["x"], box["y"]]), (box["width"], box["height"])
        page.mouse.move(*corner + size * (0.1 + 0.3 * start))
        page.mouse.down()
        page.mouse.move(*corner + size * (0.5 + 0.3 * end), steps=steps)
        page.mouse.up()

    def spot(turn):
        box, (x, y) = scene.bounding_box(), np.random.default_rng(turn).random(2)
        scene.click(position={"x": x * box["width"], "y": y * box["height"]})

    def choose_class(turn):
        page.get_by_label("Class", exact=True).select_option(index=(turn + 1) % _REPEATS)

    if page.locator(".classes .label button").count():
        yield "distinctive word", _clicks(page, ".classes .label button"), _REPEATS
    yield tab("Words")
    yield "class", choose_class, _REPEATS
    yield "word", _clicks(page, ".pane .label button"), _REPEATS
    yield "patch", _clicks(page, ".pane .tile", 7), _REPEATS
    yield "spot", spot, _REPEATS
    if slider.count():
        yield "slider step", lambda _: slider.press("ArrowRight"), _REPEATS
        yield "end of a fast drag", lambda turn: drag(slider, turn, 20), _REPEATS
        yield "fitted threshold", lambda _: page.get_by_text("Back to the fitted").click(), 1
        yield tab("History")
        yield "history", _clicks(page, ".pane .label button"), _REPEATS
    yield tab("Map")
    yield "map", _clicks(page, ".map .tile", 11), _REPEATS
    yield tab("Picture")
    yield "picture", _clicks(page, ".pane [data-action=with_image]"), _REPEATS
    yield tab("Search")
    yield "search by spot", spot, _REPEATS
    yield "search by box", lambda turn: drag(scene, turn), _REPEATS
    yield tab("Predictions")
    cases = ".matrix button" if page.locator(".matrix").count() else ".pane [data-action=with_case]"
    yield "prediction", _clicks(page, cases), _REPEATS
    yield tab("Shortcuts")
    yield "words that count", choose_class, _REPEATS
    yield (
        "switch",
        lambda _: page.locator(".pane").get_by_text("Switch off").first.click(),
        _REPEATS,
    )


def _page_gestures(page):
    yield "slider", lambda _: page.get_by_role("slider").press("ArrowRight"), 20
    yield "word", _clicks(page, "#cut .label button"), _REPEATS
    yield "cell", _clicks(page, ".matrix button", 5), _REPEATS
    yield "class", lambda turn: page.locator("select").first.select_option(index=turn + 1), _REPEATS


def _timed(page, named_gestures):
    page.evaluate(_STOPWATCH)
    times = {}
    for name, gesture, repeats in named_gestures:
        for turn in range(repeats):
            gesture(turn)
            page.wait_for_function(_SETTLED, timeout=120_000)
            marked, ended = page.evaluate(
                "[window.marked, window.ended].map(t => (t ?? 0) - began)"
            )
            if name == "switch":
                times.setdefault("new score", []).append(ended / 1000)
            if ended > 0:  # Or nothing changed.
                times.setdefault(name, []).append((marked if marked > 0 else ended) / 1000)
        assert name in times, f"{name} never changed the view"
    return times


def _new_kernel(code):
    cells = ["import time\nstart = time.time()\nimport bowlab", code, "print(time.time() - start)"]
    notebook = NotebookClient(new_notebook(cells=[*map(new_code_cell, cells)])).execute()
    return float(notebook.cells[-1].outputs[0].text)
