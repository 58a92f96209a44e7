"""Each notebook from its first cell to its last, on the real data with empty caches."""

import tempfile
import time

import nbformat
from nbclient import NotebookClient

from benchmarks.yardstick import empty_cache
from bowlab.runtime.files import CHECKOUT


def notebooks():
    """DINOv2 is left out, since its time is the network's own."""
    total = 0.0
    for path in sorted((CHECKOUT / "notebooks").glob("*.ipynb")):
        first_view, whole = _time(path)
        total += whole
        yield {"Notebook": path.stem, "To the first view": first_view, "Seconds": whole}
    yield {"Notebook": "All", "Seconds": total}


def _time(path):
    """The seconds to the first live view and to the end, with the kernel's start."""
    notebook, views = nbformat.read(path, 4), []
    for cell in notebook.cells:
        cell.source = cell.source.replace("DEEP = ", "DEEP = False and ")

    def note_view(cell, **_):
        if "live(" in cell.source or "explore(" in cell.source:
            views.append(time.perf_counter())

    with empty_cache(), tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        NotebookClient(notebook, on_cell_executed=note_view).execute(cwd=folder)
        return views[0] - start, time.perf_counter() - start
