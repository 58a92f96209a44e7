"""What every live view is built from: HTML drawn by Python, gestures, and a still."""

import functools
import uuid
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from traitlets import Dict, Unicode

from bowlab.plots.html import ROOT_CLASSES, SCRIPT, STYLE, Html, div, static, tag
from bowlab.plots.page import plotly_script

_STILL = "A still picture. Run the notebook to make it live."


class Screen(AnyWidget):
    """The widget. Only Python writes its state, so the browser has no copy to disagree with."""

    _esm = SCRIPT + (Path(__file__).parent / "view.js").read_text(encoding="utf-8")
    _css = STYLE
    # The HTML, and the id of the gesture that it answers, if any.
    drawing: Dict = Dict(default_value={"html": "", "answers": None}).tag(sync=True)
    classes = Unicode(f"{ROOT_CLASSES} live").tag(sync=True)
    still = Unicode().tag(sync=True)  # The class of the stills whose place it takes.


class Library(AnyWidget):
    """Plotly's script. As a widget of its own it is sent once, and again to a reloaded page."""

    _esm = (Path(__file__).parent / "library.js").read_text(encoding="utf-8")
    source = Unicode().tag(sync=True)


@functools.cache
def _send_plotly() -> Library:
    return Library(source=plotly_script())


class View:
    """A subclass draws itself, and carries out gestures.

    In JupyterLab, display the view. In another front end, display its `widget`.
    """

    def __init__(self) -> None:
        self.widget = Screen(still=f"still-{uuid.uuid4().hex}")
        self.widget.on_msg(self._receive)
        self._html = Html()
        self._gesture: float | None = None  # The id of the one that is being answered.

    def draw(self) -> Html:
        """The view as it stands."""
        raise NotImplementedError

    def still(self) -> Html:
        """What a reader with no kernel sees."""
        raise NotImplementedError

    def act(self, action: str, values: list) -> None:
        """Carry out a gesture, and `redraw`."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Bring the screen up to date."""
        self._html = self.draw()
        if self._gesture is None:  # A gesture sends its drawing with its answer.
            self._send()

    def _receive(self, widget: Screen, message: dict, files: list) -> None:
        self._gesture = message["id"]
        problem = ""
        try:
            self.act(message["action"], [*message["values"], *files])
        except Exception as error:  # Jupyter would only log it.
            problem = alert(error)
        finally:
            self._send(problem)
            self._gesture = None

    def _send(self, problem: str = "") -> None:
        html = str(tag("div", problem) + self._html)
        self.widget.drawing = {"html": html, "answers": self._gesture}
        if "data-figure" in html:
            _send_plotly()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        still = div(self.widget.still, static(div("still", _STILL), self.still()))
        return {"text/html": str(still), "text/plain": f"<{type(self).__name__}>"}


def alert(error: Exception) -> Html:
    """An error, shown in a view."""
    return div("error", f"{type(error).__name__}: {error}", role="alert")
