"""Each lesson from its first cell to its last, on the real data with empty caches."""

import tempfile
import time

import nbformat
from nbclient import NotebookClient

from benchmarks.yardstick import empty_cache
from bowlab.runtime.files import CHECKOUT


def notebooks():
    """The lessons leave DINOv2 out unless they are asked for it."""
    total = 0.0
    for path in sorted((CHECKOUT / "notebooks").glob("0*.ipynb")):
        first_picture, whole = _time(path)
        total += whole
        yield {"Notebook": path.stem, "To the first picture": first_picture, "Seconds": whole}
    yield {"Notebook": "All", "Seconds": total}


def _time(path):
    """The seconds to the first picture and to the end, with the kernel's start."""
    notebook, pictures = nbformat.read(path, 4), []

    def note_picture(cell, **_):
        shown = [output.get("data", {}) for output in cell.outputs]
        if any("image/png" in data or "data:image" in data.get("text/html", "") for data in shown):
            pictures.append(time.perf_counter())

    with empty_cache(), tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        client = NotebookClient(notebook, store_widget_state=False, on_cell_executed=note_picture)
        client.execute(cwd=folder)
        return pictures[0] - start, time.perf_counter() - start
