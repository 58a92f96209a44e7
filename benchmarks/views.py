"""What a user waits for: start-up, sliders in the kernel, and gestures in the browser."""

import gc
import tempfile
from pathlib import Path

import ipywidgets
import numpy as np
import psutil
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import bowlab
from benchmarks.yardstick import empty_cache, seconds
from bowlab.widgets.lessons import refinement_view
from tests.browser import jupyterlab

_TO_EXPLORER = """
train, _ = bowlab.load_caltech101().split()
bowlab.explore(bowlab.CPMWords().fit(bowlab.HessianLaplace().extract(train)))
"""
_MODELS = {
    "Caltech": "train, validation = bowlab.load_caltech101().split()\n"
    "model = bowlab.BagOfWordsClassifier()",
    "VOC": "train, validation = map(bowlab.load_voc2007, ['train', 'val'])\n"
    "model = bowlab.BagOfWordsClassifier(bowlab.DenseSIFT(), bowlab.KMeansWords(1000))",
}
# The time from the last input event to the frame after the last change on the page.
_STOPWATCH = """() => {
  for (const type of ["pointermove", "pointerup", "keydown", "change"])
    addEventListener(type, () => { window.began = performance.now(); }, true);
  new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => {
    window.ended = performance.now();
  }))).observe(document.querySelector(".bowlab"), { childList: true, subtree: true });
}"""
_REPEATS = 20


def start():
    """In a new kernel, imports included."""
    yield {"Job": "`import bowlab`", "Seconds": min(_new_kernel("") for _ in range(3))}
    with empty_cache("NUMBA_CACHE_DIR"):
        with empty_cache():
            first = _new_kernel(_TO_EXPLORER)
        with empty_cache():
            cold, warm = _new_kernel(_TO_EXPLORER), _new_kernel(_TO_EXPLORER)
    yield {"Job": "From the Caltech training half's JPEGs to the explorer", "Seconds": cold}
    yield {"Job": "The same after a restart", "Seconds": warm}
    yield {"Job": "Compiling that path, once for each install", "Seconds": first - cold}


def sliders():
    """The kernel's share of a move, mosaics included."""
    features = bowlab.HessianLaplace().extract(bowlab.load_caltech101()).sample(55_000)
    words, rng = bowlab.CPMWords().fit(features), np.random.default_rng(0)
    view, refined = bowlab.explore(words), refinement_view(words.vocabulary_)
    moves = {
        "Threshold, 55,000 descriptors": lambda: view.act("threshold", rng.uniform(0, 1.2)),
        "Refinement": lambda: _step(refined.controls["threshold"]),
    }
    for name, move in moves.items():
        times = [seconds(move) for _ in range(200)]
        before = _held()
        times += [seconds(move) for _ in range(1000)]
        megabytes, widgets = np.subtract(_held(), before).tolist()
        yield _latencies(name, times) | {"MB gained in 1,000": megabytes, "Widgets gained": widgets}


def gestures():
    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder)) as lab:
        for data, model in _MODELS.items():
            page = lab.open(f"import bowlab\n{model}.fit(train)\nbowlab.explore(model, validation)")
            page.locator(".scene").wait_for(timeout=900_000)
            page.evaluate(_STOPWATCH)
            everything = []
            for name, gesture in _gestures(page, data == "Caltech"):
                times = [_watch(lab, gesture, turn) for turn in range(_REPEATS)]
                everything += times
                yield _latencies(f"{data}: {name}", times)
            yield _latencies(f"**{data}: all**", everything)
            assert not lab.problems, lab.problems


def _gestures(page, has_tree):
    def click(selector, stride=1):
        found = page.locator(selector)
        return lambda turn: found.nth((stride * turn + 1) % found.count()).click()

    def tab(name):
        page.get_by_role("button", name=name, exact=True).click()
        page.wait_for_timeout(3000)

    def drag(turn):
        page.get_by_role("slider").hover()
        page.mouse.down()
        box = page.locator(".noUi-base").bounding_box()
        share = 0.6 - turn / 100 if turn % 2 else 0.1 + turn / 100
        page.mouse.move(box["x"] + share * box["width"], box["y"], steps=40)
        page.mouse.up()

    def spot(turn):
        box, (x, y) = page.locator(".scene").bounding_box(), np.random.default_rng(turn).random(2)
        page.locator(".scene").click(position={"x": x * box["width"], "y": y * box["height"]})

    def choose_class(turn):
        page.locator("select:has(option[value='All classes'])").select_option(index=1 + turn % 10)

    if has_tree:
        yield "slider step", lambda _: page.get_by_role("slider").press("ArrowRight")
        yield "end of a fast drag", drag
    yield "class filter", choose_class
    yield "word", click(".rankings [data-action=word]")
    yield "patch", click(".rankings [data-action=patch]", 7)
    yield "spot", spot
    if has_tree:
        tab("History")
        yield "history", click(".history [data-action=threshold]")
    tab("Map")
    dots = page.locator(".map .point")
    yield "map preview", lambda turn: dots.nth(7 * turn).hover(force=True)
    tab("Predictions")
    yield "prediction", click("[data-action=cell]" if has_tree else "[data-action=case]")
    tab("Shortcuts")
    yield "words leant on", choose_class
    yield "switching a word off", lambda _: page.get_by_text("Switch off").first.click()


def _watch(lab, gesture, turn):
    gesture(turn)
    lab.page.wait_for_timeout(100)
    lab.python("0")
    lab.page.wait_for_function("performance.now() - Math.max(began, window.ended ?? 0) > 300")
    waited = lab.page.evaluate("(window.ended ?? 0) - began")
    return waited / 1000 if waited > 0 else np.nan  # The same word again changes nothing.


def _latencies(name, times):
    middle, slow = (1000 * np.nanpercentile(times, [50, 95])).tolist()
    return {"Gesture": name, "Median ms": middle, "95% within, ms": slow}


def _step(slider):
    slider.index = (slider.index + 1) % len(slider.options)


def _held():
    gc.collect()
    widgets = sum(isinstance(each, ipywidgets.Widget) for each in gc.get_objects())
    return psutil.Process().memory_info().rss // 10**6, widgets


def _new_kernel(code):
    cells = ["import time\nstart = time.time()\nimport bowlab", code, "print(time.time() - start)"]
    notebook = NotebookClient(new_notebook(cells=[*map(new_code_cell, cells)])).execute()
    return float(notebook.cells[-1].outputs[0].text)
