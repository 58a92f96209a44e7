"""What every live view is built from: clickable HTML, errors in sight, and a still picture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import ipywidgets
from anywidget import AnyWidget
from IPython.display import display
from traitlets import Unicode

from bowlab.plots.html import ROOT_CLASSES, STYLE, Html, styled, tag


class Panel(AnyWidget):
    """HTML that is replaced whole. `on_action(action, value)` hears of clicks on its buttons."""

    _esm = (Path(__file__).parent / "panel.js").read_text(encoding="utf-8")
    _css = STYLE
    html = Unicode().tag(sync=True)

    def __init__(self, on_action: Callable[..., None] | None = None) -> None:
        super().__init__()
        if on_action:
            self.on_msg(lambda _, sent, files: on_action(sent["action"], sent["value"], *files))

    def show(self, *children: object) -> None:
        """Replace the content. Plain strings are shown as text."""
        self.html = str(tag("div", *children))


class View:
    """Widgets with a line for errors, and a picture for readers who have no kernel."""

    def __init__(self) -> None:
        self.errors = Panel()
        self.widget = ipywidgets.VBox()
        for name in ROOT_CLASSES.split():
            self.widget.add_class(name)
        self._still_class = f"still-{self.widget.model_id}"

    def lay_out(self, *children: ipywidgets.Widget) -> None:
        """Set the view's widgets. While they are on the page, they hide the still picture."""
        cover = Panel()
        cover.show(tag("style", f".{self._still_class} {{ display: none }}"))
        self.widget.children = [cover, self.errors, *children]

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Show what goes wrong in a callback, which Jupyter would only log."""
        try:
            self.errors.show()
            yield
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            self.errors.show(tag("div", message, class_="error", role="alert"))

    def still(self) -> Html:
        """The view as it stands, with nothing live in it."""
        raise NotImplementedError

    def _ipython_display_(self) -> None:
        display(self.widget)
        picture = (
            styled(self.still()) if "error" not in self.errors.html else Html(self.errors.html)
        )
        display({"text/html": str(tag("div", picture, class_=self._still_class))}, raw=True)
