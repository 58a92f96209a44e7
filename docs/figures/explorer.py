"""Make docs/demo.html and the explorer's two pictures: python -m docs.figures.explorer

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
model = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.CPMWords()).fit(train)
view = bowlab.explore(model, validation, threshold=0.35)
view
"""


def write_demo():
    toys = bowlab.make_toy_objects(23)
    train, validation = toys[np.isin(toys.labels, ["bus", "car", "owl", "tractor"])].split(18)
    model = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.CPMWords(0.35)).fit(train)
    save_page(bowlab.explore(model, validation, tab="Words").state, FIGURES.parent / "demo.html", 3)


def write_pictures():
    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder)) as lab:
        page = lab.open(NOTEBOOK)
        page.set_viewport_size({"width": 1280, "height": 1000})
        page.locator(".live .js-plotly-plot").wait_for(timeout=300_000)
        view, frames = page.locator(".explorer"), []
        view.screenshot(path=FIGURES / "explorer.png")
        box = view.locator("> div").first.bounding_box() | {"height": 456}
        for threshold in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85):
            lab.python(f"setattr(view, 'threshold', {threshold})")
            view.locator(".counts", has_text=f"t = {threshold}").wait_for()
            page.wait_for_timeout(300)
            frames.append(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"))
    first, *rest = (frame.quantize(192, Image.Quantize.FASTOCTREE) for frame in frames)
    first.save(FIGURES / "explorer.gif", save_all=True, append_images=rest, duration=800, loop=0)


if __name__ == "__main__":
    write_demo()
    write_pictures()
