"""Make docs/demo.html and the README's pictures: python -m docs.figures.explorer

They show only the toy objects, which bowlab draws. It needs the `test` extra and Chromium.
"""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import bowlab
from bowlab.explorer.atlas import save_page
from tests.browser import jupyterlab

FIGURES = Path(__file__).parent
NOTEBOOK = """
import bowlab
train, validation = bowlab.make_toy_objects(30).split()
model = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.CPMWords(0.35)).fit(train)
view = bowlab.explore(model, validation, tab="Words", word=bowlab.mosaic(model).words[0])
view
"""


def four_classes(per_class):
    toys = bowlab.make_toy_objects(per_class)
    return toys[np.isin(toys.labels, ["bus", "car", "owl", "tractor"])]


def in_few_colours(png, colours=256):
    """With a palette, a picture takes a third of the room."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    return picture.quantize(colours, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


def write_demo():
    train, validation = four_classes(21).split(16)
    model = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.CPMWords(0.35)).fit(train)
    view = bowlab.explore(model, validation, tab="Words")
    save_page(view.state, FIGURES.parent / "demo.html", rows=3)


def write_distinctive():
    model = bowlab.BagOfWordsClassifier().fit(four_classes(30))
    bowlab.distinctive_words(model).figure().savefig(png := io.BytesIO(), dpi=110)
    in_few_colours(png.getvalue()).save(FIGURES / "distinctive.png", optimize=True)


def write_explorer():
    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder)) as lab:
        page = lab.open(NOTEBOOK)
        page.set_viewport_size({"width": 1440, "height": 1200})
        page.locator(".live .js-plotly-plot").wait_for(timeout=300_000)
        view, frames = page.locator(".explorer"), []
        in_few_colours(view.screenshot()).save(FIGURES / "explorer.png", optimize=True)
        box = view.locator(".threshold").bounding_box()
        last_row = view.locator(".pane .tiles").nth(2).bounding_box()
        box["height"] = last_row["y"] + last_row["height"] - box["y"]
        for threshold in (0.1, 0.25, 0.4, 0.55, 0.7, 0.85):
            lab.python(f"setattr(view, 'threshold', {threshold})")
            view.locator(".counts", has_text=f"t = {threshold}").wait_for()
            page.wait_for_timeout(1000)
            frames.append(in_few_colours(page.screenshot(clip=box), 192))
    first, *rest = frames
    first.save(FIGURES / "explorer.gif", save_all=True, append_images=rest, duration=1000, loop=0)


if __name__ == "__main__":
    write_demo()
    write_distinctive()
    write_explorer()
