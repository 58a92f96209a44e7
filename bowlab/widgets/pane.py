"""A part of the explorer that is drawn again only when what it shows has changed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ipywidgets
import plotly.graph_objects as go

if TYPE_CHECKING:
    from bowlab.widgets.explorer import Explorer

_GRID = "rgba(128,128,128,0.25)"


class Pane(ABC):
    """Its widgets are built when it is first shown."""

    def __init__(self, view: "Explorer") -> None:
        self.view = view
        self.widget = ipywidgets.VBox(layout={"overflow": "visible"})
        self._drawn: tuple | None = None

    @abstractmethod
    def build(self) -> ipywidgets.Widget:
        """Make the widgets."""

    @abstractmethod
    def inputs(self) -> tuple:
        """Everything that the picture depends on."""

    @abstractmethod
    def draw(self) -> None:
        """Bring the widgets up to date."""

    def refresh(self) -> None:
        if not self.widget.children:
            self.widget.children = [self.build()]
        if (inputs := self.inputs()) != self._drawn:
            self._drawn = None  # A failed drawing is tried again.
            self.draw()
            self._drawn = inputs

    def bind(self, control: ipywidgets.Widget, action: str) -> ipywidgets.Widget:
        """Make a control's changes an action of the explorer."""
        control.observe(lambda change: self.view.act(action, change.new), "value")
        return control

    def on_points(self, action: Callable[[list[int]], None]) -> Callable[..., None]:
        """A Plotly callback that passes on the numbers of the points."""

        def callback(trace: Any, points: Any, state: Any) -> None:
            with self.view.showing_errors():
                action(points.point_inds)

        return callback


def plotly_figure(traces: list, height: int, x: dict, y: dict, **layout: Any) -> go.FigureWidget:
    """A plain figure whose background is the theme's."""
    axis = {"gridcolor": _GRID, "zeroline": False, "title_standoff": 4, "title_font_size": 12}
    look = {
        "template": "none",
        "height": height,
        "margin": {"l": 56, "r": 16, "t": 8, "b": 38},
        "font_size": 11,
        "showlegend": False,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    figure = go.FigureWidget(traces, go.Layout(xaxis=axis | x, yaxis=axis | y, **look, **layout))
    figure._config = {"displayModeBar": False, "responsive": True}
    return figure
