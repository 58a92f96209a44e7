import nbformat
from nbclient import NotebookClient

CODE = """
import time
from bowlab.runtime.progress import progress

for outer in progress(range(2), "Outer", slow=True):
    for inner in progress(range(4), "Inner"):
        time.sleep(0.2)
for again in range(60):
    list(progress(range(2), "Outer", slow=True))
for item in progress(range(9), "Cut short", slow=True):
    if item == 3:
        raise KeyError(item)
"""


def test_bars_show_in_a_kernel_and_leave_nothing_behind():
    shown = []

    class Watcher(NotebookClient):
        def process_message(self, message, cell, cell_index):
            shown.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, cell, cell_index)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CODE)])
    Watcher(notebook, allow_errors=True).execute()
    assert {text.split(":")[0] for text in shown} == {"", "Outer", "Inner", "Cut short"}
    left = [output for output in notebook.cells[0].outputs if output.get("data") != {}]
    assert [output.output_type for output in left] == ["error"]
    assert len(notebook.cells[0].outputs) == 3  # One for each depth of bar, and the error.
    assert not notebook.metadata.get("widgets")
