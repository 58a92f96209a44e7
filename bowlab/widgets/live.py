"""A picture that follows some controls."""

import copy
import itertools
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from inspect import Parameter, signature
from typing import Any
from unittest import mock

from bowlab.features.features import Features
from bowlab.plots.display import as_html, beside
from bowlab.plots.html import Html, div, note, tag
from bowlab.plots.page import Page
from bowlab.plots.pictures import Annotated
from bowlab.runtime.checks import check_choice
from bowlab.runtime.files import PathLike
from bowlab.widgets.controls import VIEWS, Control
from bowlab.widgets.view import View, alert

_MOST_SAVED = 2000  # States of a saved view.

Controls = dict[str, Control]  # By name.


class Live(View):
    """What `live` returns. `controls` holds its controls by name."""

    def __init__(self, draw: Callable[..., object], controls: Mapping[str, Any]) -> None:
        super().__init__()
        self._draw = draw
        self.controls: Controls = {}
        self._makers = {name: each for name, each in controls.items() if callable(each)}
        starts = {name: each.default for name, each in signature(draw).parameters.items()}
        for name, choices in controls.items():
            if isinstance(choices, Control):
                self.controls[name] = choices
                continue
            made = self._choices(name, self.controls) if name in self._makers else choices
            self.controls[name] = Control(made)
            if starts.get(name) is not None and starts[name] is not Parameter.empty:
                self.controls[name].value = starts[name]
        self._picture = self._picture_at(self.controls)  # A first failure is the cell's own.
        self._html = _with_controls(self.controls, self._picture)
        self._send()
        VIEWS.append(self)

    @property
    def values(self) -> dict[str, Any]:
        """What is chosen, by name."""
        return _values(self.controls)

    def set(self, **values: Any) -> None:
        """Move some controls."""
        for name, value in values.items():
            self.controls[check_choice("A control", name, self.controls)].value = value

    def save(self, path: PathLike) -> None:
        """Write a web page that has every state of the controls, and needs no kernel or network."""
        settings = list(itertools.islice(self._every_setting({}), _MOST_SAVED + 1))
        if len(settings) > _MOST_SAVED:
            raise ValueError(
                f"A page holds {_MOST_SAVED:,} states. Give the controls fewer choices."
            )
        with Page(path, "A live view") as page:
            for setting in settings:
                html = _with_controls(setting, self._picture_at(setting))
                page.add(
                    (Control.move, *(control.index for control in setting.values())), view=html
                )
            first = _with_controls(self.controls, self._picture_at(self.controls))
            controls = [
                [name, each.index, self._inputs(name)] for name, each in self.controls.items()
            ]
            page.write(tag("div", first, id="view"), controls)

    def act(self, action: str, values: list) -> None:
        name, index = values
        self.controls[name].move(index)

    def follow(self, changed: Collection[Control]) -> list[Control]:
        """Redraw if some of these controls are its own. Give all of its own that changed."""
        names = [name for name, control in self.controls.items() if control in changed]
        for name in self._makers:
            if any(each in names for each in self._inputs(name)):
                self.controls[name].offer(self._choices(name, self.controls))
                names.append(name)
        if names:
            self.redraw()
        return [self.controls[name] for name in names]

    def draw(self) -> Html:
        try:
            self._picture = self._picture_at(self.controls)
        except Exception as error:  # The last picture must not stay under other values.
            self._picture = alert(error)
        return _with_controls(self.controls, self._picture)

    def still(self) -> Html:
        controls = self.controls.items()
        chosen = ", ".join(f"{name} = {each.labels[each.index]}" for name, each in controls)
        pictures = [
            Annotated(each.source, chosen=each.index)
            for _, each in controls
            if isinstance(each.source, Features)
        ]
        return note(chosen) + (beside(*pictures, self._picture) if pictures else self._picture)

    def _every_setting(self, begun: Controls) -> Iterator[Controls]:
        """Copies of the controls, in every combination of choices that starts with `begun`."""
        if len(begun) == len(self.controls):
            yield begun
            return
        name = list(self.controls)[len(begun)]
        control = self.controls[name]
        if name in self._makers:
            control = Control(self._choices(name, begun))
        for index in range(len(control.values)):
            moved = copy.copy(control)
            moved.index = index
            yield from self._every_setting(begun | {name: moved})

    def _inputs(self, name: str) -> list[str]:
        """The controls that a control is a function of."""
        return list(signature(self._makers[name]).parameters) if name in self._makers else []

    def _choices(self, name: str, controls: Controls) -> Any:
        values = _values(controls)
        inputs = [check_choice(f"An input of {name}", each, values) for each in self._inputs(name)]
        return self._makers[name](*(values[each] for each in inputs))

    def _picture_at(self, controls: Controls) -> Html:
        before = _pyplot_figures()
        try:
            with _without_show():
                html = as_html(self._draw(**_values(controls)))
        finally:  # Showing a figure closes it.
            others = as_html([each for each in _pyplot_figures() if each not in before])
        return html + others


def _values(controls: Controls) -> dict[str, Any]:
    return {name: control.value for name, control in controls.items()}


def _with_controls(controls: Controls, picture: Html) -> Html:
    shown = [
        each.html(name.replace("_", " "), (Control.move, name)) for name, each in controls.items()
    ]
    return div("controls", *shown) + div("picture", picture)


def live(draw: Callable[..., object], **controls: Any) -> Live:
    """Show `draw(**values)`, and draw it again whenever a control moves.

    Parameters
    ----------
    draw : function
        It returns text, a Matplotlib or Plotly figure, a table, a mosaic or picture, or a list of
        these. It may draw with pyplot instead.
    **controls
        Numbers make a slider; other choices, or a dict from labels to values, make a menu. One
        image's Features give the row of the patch that is clicked, and an ImageSet the number of
        the image. Another view's control, `view.controls[name]`, is shared with that view. A
        function of earlier controls, by name, gives choices that follow them.
        Each starts at `draw`'s default for it, or else at its first choice.

    Returns
    -------
    Live
        It has `values`, `controls`, `set(**values)`, and `save(path)` for a web page.

    Examples
    --------
    >>> view = live(lambda power, base=10: base**power, power=range(9), base=[2, 10])
    >>> view.set(power=3)
    >>> view.values
    {'power': 3, 'base': 10}
    """
    return Live(draw, controls)


def _without_show() -> AbstractContextManager:
    """`plt.show()` would send its figures to the cell, or during a gesture to the log."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    return mock.patch.object(pyplot, "show") if pyplot else nullcontext()


def _pyplot_figures() -> list:
    """The figures that pyplot has open. Asking does not import it."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [manager.canvas.figure for manager in managers]
