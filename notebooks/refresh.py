"""Run notebooks on the toy data and keep their outputs, which is how they are committed."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from bowlab.widgets.server import keep_stills

os.environ["BOWLAB_DATASET"] = "toy"

for path in map(Path, sys.argv[1:]):
    notebook = nbformat.read(path, 4)
    client = NotebookClient(notebook, store_widget_state=False, record_timing=False)
    with TemporaryDirectory() as folder:  # Notebook 6 must not resume, or show, anyone's own work.
        client.execute(cwd=folder)
    keep_stills(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # A progress bar leaves an empty output behind.
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)
