"""A picture that follows some controls."""

from collections.abc import Callable, Iterable
from numbers import Real

import ipywidgets

from bowlab.plots.html import Html
from bowlab.widgets.panel import Panel, View

_LABEL = {"description_width": "initial"}


class Live(View):
    """See `live`. `controls` holds the widgets by name."""

    def __init__(self, draw: Callable[..., object], controls: dict[str, Iterable]) -> None:
        super().__init__()
        self.draw, self.picture = draw, Panel()
        self.controls = {name: _control(name, choices) for name, choices in controls.items()}
        for control in self.controls.values():
            control.observe(lambda _: self._follow(), "value")
        row = ipywidgets.HBox(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        self.lay_out(row, self.picture)
        self._redraw()

    def still(self) -> Html:
        return Html(self.picture.html)

    def _follow(self) -> None:
        with self.showing_errors():
            self._redraw()

    def _redraw(self) -> None:
        parts = self.draw(**{name: control.value for name, control in self.controls.items()})
        self.picture.show(*(parts if isinstance(parts, list) else [parts]))


def live(draw: Callable[..., object], **controls: Iterable) -> Live:
    """Show `draw(**values)`, and draw it again whenever a control moves.

    `draw` returns text, a plot, a mosaic, HTML or a list of these. Each control is a list of
    choices: numbers make a slider that starts in the middle, and anything else a menu.
    """
    return Live(draw, controls)


def _control(name: str, choices: Iterable) -> ipywidgets.Widget:
    if isinstance(choices, ipywidgets.Widget):
        return choices
    values, label = list(choices), name.replace("_", " ")
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        return ipywidgets.Dropdown(options=values, description=label, style=_LABEL)
    options = [(f"{value:g}", value) for value in values]
    return ipywidgets.SelectionSlider(
        options=options, index=len(values) // 2, description=label, style=_LABEL
    )
