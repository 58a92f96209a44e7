"""Run notebooks on the toy data and keep their outputs, which is how they are committed."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

os.environ |= {"BOWLAB_DATASET": "toy", "TQDM_DISABLE": "1"}
WIDGET = "application/vnd.jupyter.widget-view+json"

for path in map(Path, sys.argv[1:]):
    notebook = nbformat.read(path, 4)
    client = NotebookClient(notebook, store_widget_state=False, record_timing=False)
    client.execute(cwd=path.parent)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # A widget needs its kernel; its still picture stays.
            cell.outputs = [out for out in cell.outputs if WIDGET not in out.get("data", {})]
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)
