"""The widget behind every view: HTML drawn by Python, the gestures on it, and a still."""

import functools
import gc
import itertools
import threading
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from IPython import get_ipython
from ipywidgets import Box, Label, Output, Widget
from traitlets import Dict, Unicode

from bowlab.plots.html import ROOT_CLASSES, SCRIPT, STYLE, Html, div, static, tag
from bowlab.plots.page import plotly_script
from bowlab.widgets.notices import noticed
from bowlab.widgets.server import MARK

# The open views, oldest first, each with the cells that made it or show it. One that a button
# made, outside any cell, has None.
OPEN: dict["View", set[str] | None] = {}
_IN_THIS_CELL: set["View"] = set()
_BACKGROUND = ThreadPoolExecutor(1)


class View(AnyWidget):
    """A widget whose subclass writes `draw`, `still` and `act`.

    `draw()` gives the HTML of the view as it stands, and `still()` what a reader with no kernel
    sees. `act(action, values)` carries out a gesture, and calls `redraw`. Only Python writes the
    state, so the browser has no copy to disagree with.
    """

    _esm = SCRIPT + Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _css = STYLE + Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    _classes = Unicode(f"{ROOT_CLASSES} live").tag(sync=True)
    drawing: Dict = Dict().tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self._html = self._notices = Html()
        self._gesture: float | None = None  # The id of the one that is being answered.
        self.lock = threading.RLock()
        self.on_msg(self._receive)
        OPEN[self] = None
        _IN_THIS_CELL.add(self)

    @property
    def closed(self) -> bool:
        """Whether the view has been closed."""
        return self not in OPEN

    def close(self) -> None:
        """Take the view off the screen, and free it. A subclass lets go of its data too."""
        OPEN.pop(self, None)
        super().close()
        self.drawing, self._html = {}, Html()

    def redraw(self, notices: str = "") -> None:
        """Bring the screen up to date, with some lines of HTML above the view."""
        with self.lock:
            self._html, self._notices = self.draw(), Html(notices)
            if self._gesture is None:  # A gesture sends its drawing with its answer.
                self._send_drawing()

    def redraw_after(self, work: Callable[[], object]) -> Future:
        """Do slow work on another thread, while gestures go on, and then redraw."""

        def finish() -> None:
            notices = noticed(work)
            with self.lock:
                if not self.closed:
                    self.redraw(self._notices + notices)

        return _BACKGROUND.submit(finish)

    def _receive(self, widget: Widget, message: dict, files: list) -> None:
        with self.lock:
            self._gesture, self._notices = message["id"], Html()
            try:
                raised = noticed(lambda: self.act(message["action"], [*message["values"], *files]))
                self._notices += raised
            finally:
                self._send_drawing()
                self._gesture = None

    def _send_drawing(self) -> None:
        if "data-figure" in self._html and not _plotly().comm:  # `Widget.close_all` closes it.
            _plotly.cache_clear()
        self.drawing.update(  # In place, as a user's observers have no use for HTML.
            html=str(tag("div", self._notices) + self._html),
            answers=self._gesture or uuid.uuid4().hex,  # Even the same HTML is an answer.
            view=self.model_id,
            plotly=_plotly().model_id if "data-figure" in self._html else None,
        )
        self.send_state("drawing")

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict, dict]:
        return _bundle(self)


@functools.cache
def _plotly() -> Widget:
    """Plotly's script. As a widget of its own it is sent once, and again to a reloaded page."""
    return Label(plotly_script())


def _bundle(widget: Widget) -> tuple[dict, dict]:
    """The standard bundle of a view or a box, with the stills of the views in it."""
    data, views = Widget._repr_mimebundle_(widget), _views_in([widget])
    if not views:
        return data, {}
    _IN_THIS_CELL.update(views)
    said = div("still", "A still picture. Run the notebook to make it live.")
    stills = static(said, *(view.still() for view in views))
    data["text/html"] = str(div(f"bowlab-still {widget.model_id}", stills))
    return data | {"text/plain": f"<{type(widget).__name__}>"}, {MARK: True}


def _views_in(things: Iterable, depth: int = 6) -> list[View]:
    """The open views among some things, or inside the boxes, lists and dicts among them."""
    found = []
    for thing in things if depth else ():
        if isinstance(thing, View) and not thing.closed:
            found.append(thing)
        elif isinstance(thing, Output):
            found += [view for view in OPEN if view.model_id in str(thing.outputs)]
        elif isinstance(thing, Box):
            found += _views_in(thing.children, depth)
        elif isinstance(thing, dict | list | tuple | set):
            parts = thing.values() if isinstance(thing, dict) else thing
            found += _views_in(itertools.islice(parts, 200), depth - 1)
    return found


def _close_replaced(run: Any) -> None:
    """After a cell, close the views of its last run, unless another cell or a variable has them.

    Python would never free them: ipywidgets keeps every open widget, and IPython every output.
    """
    cell = run.info.cell_id or run.info.raw_cell
    for view, cells in list(OPEN.items()):
        if view in _IN_THIS_CELL:
            OPEN[view] = {cell, *(cells or ())}
        elif cells:
            cells.discard(cell)
    if replaced := {view for view, cells in OPEN.items() if cells == set()}:
        history = _SHELL.user_ns_hidden  # Such as `Out` and `_`.
        named = [value for name, value in _SHELL.user_ns.items() if history.get(name) is not value]
        for view in replaced.difference(_views_in(named)):
            view.close()
            gc.collect()  # Python counts objects and not bytes, so it would be in no hurry.


if _SHELL := get_ipython():
    _SHELL.events.register("pre_run_cell", lambda cell: _IN_THIS_CELL.clear())
    _SHELL.events.register("post_run_cell", _close_replaced)
    _SHELL.display_formatter.mimebundle_formatter.for_type(Box, _bundle)
