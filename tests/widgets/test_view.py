"""The widget behind every view, and the server extension, with no browser."""

import subprocess
import sys
import threading
import warnings
from types import SimpleNamespace

import ipywidgets
import nbformat
import plotly.graph_objects as go
import pytest
from jupyter_server.services.contents.filemanager import FileContentsManager

from bowlab import live
from bowlab.plots.html import div
from bowlab.widgets import server
from bowlab.widgets.view import View

WIDGET = "application/vnd.jupyter.widget-view+json"


class Counter(View):
    count = 0

    def draw(self):
        return div("count", f"count {self.count}")

    def act(self, action, values):
        self.count += 1 // values[0]
        warnings.warn(f"<{action}>", stacklevel=1)
        self.redraw()

    def gesture(self, value=1):
        self._receive(self, {"id": 0.5, "action": "add", "values": [value]}, [])
        return self.drawing["html"]


def test_warnings_and_errors_of_a_gesture_are_lines_in_the_view(recwarn):
    view = Counter()
    for count in (1, 2):
        assert view.gesture().count('class="notice">&lt;add&gt;<') == 1
        assert f"count {count}" in view.drawing["html"]
    assert "ZeroDivisionError" in view.gesture(0)
    assert "notice" not in view.drawing["html"]
    warnings.warn("outside", stacklevel=1)
    assert [str(each.message) for each in recwarn] == ["outside"]


def test_gestures_go_on_during_slow_work_and_its_result_follows():
    view, may_finish = Counter(), threading.Event()

    def work():
        assert may_finish.wait(30)
        view.count += 10

    finished = view.redraw_after(work)
    assert "count 1<" in view.gesture()
    may_finish.set()
    finished.result()
    assert "count 11<" in view.drawing["html"]
    view.redraw_after(lambda: 1 / 0).result()
    assert "ZeroDivisionError" in view.drawing["html"]


def test_plotly_is_sent_again_if_its_widget_was_closed():
    first = live(go.Figure).drawing["plotly"]
    assert live(go.Figure).drawing["plotly"] == first
    ipywidgets.widget_serialization["from_json"](f"IPY_MODEL_{first}", None).close()
    assert live(go.Figure).drawing["plotly"] not in (first, None)


@pytest.mark.filterwarnings("ignore:Overriding existing pre_save_hook")  # Any hook gets this.
def test_a_save_keeps_the_still_and_other_widgets_and_the_users_own_hook(tmp_path):
    data, metadata = live(lambda: "a view")._repr_mimebundle_()
    outputs = [
        nbformat.v4.new_output("display_data", data, metadata=metadata),
        nbformat.v4.new_output("display_data", ipywidgets.IntSlider()._repr_mimebundle_()),
        nbformat.v4.new_output("stream", text="text"),
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    paths = []
    files = FileContentsManager(
        root_dir=str(tmp_path), pre_save_hook=lambda path, **others: paths.append(path)
    )
    files.notary = nbformat.sign.NotebookNotary(data_dir=str(tmp_path))
    server._load_jupyter_server_extension(SimpleNamespace(contents_manager=files))
    files.save({"type": "notebook", "content": notebook}, "a.ipynb")
    view, slider, _ = nbformat.read(tmp_path / "a.ipynb", 4).cells[0].outputs
    assert (WIDGET in view.data, WIDGET in slider.data, paths) == (False, True, ["a.ipynb"])
    assert "a view" in view.data["text/html"]


def test_the_server_extension_imports_nothing_slow():
    code = "import sys, bowlab.widgets.server; print({'numpy', 'ipywidgets'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
