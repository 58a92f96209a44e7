"""A picture that follows some controls."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, signature
from typing import Any

from ipywidgets import ValueWidget

from bowlab.features.features import Features
from bowlab.plots.display import beside
from bowlab.plots.html import Html, div, note, tag
from bowlab.plots.page import Page
from bowlab.plots.pictures import Annotated
from bowlab.runtime.checks import check_choice
from bowlab.runtime.files import PathLike
from bowlab.widgets.controls import Choices, control
from bowlab.widgets.drawn import drawn_by
from bowlab.widgets.notices import noticed
from bowlab.widgets.view import OPEN, View

_MOST_SAVED = 2000  # States of a saved view.

Setting = dict[str, tuple[Choices, int]]  # Each control's choices and the one taken, by name.


class Live(View):
    """What `live` returns. `controls` holds its ipywidgets controls by name."""

    def __init__(self, draw: Callable[..., object], controls: Mapping[str, Any]) -> None:
        self.controls: dict[str, ValueWidget] = {}
        self._draw: Any = draw
        self._makers = {name: each for name, each in controls.items() if callable(each)}
        for name, given in controls.items():
            widget = given if isinstance(given, ValueWidget) else self._make(name, given)
            self.controls[name] = widget
            if getattr(widget, "description", None) == "":
                widget.description = _label(name)
            widget.observe(_moved, "index" if widget.has_trait("index") else "value")
        self._picture = drawn_by(draw, self.values)  # A first failure is the cell's own.
        super().__init__()
        self.redraw()

    @property
    def values(self) -> dict[str, Any]:
        """What is chosen, by name."""
        return {name: widget.get_interact_value() for name, widget in self.controls.items()}

    def set(self, **values: Any) -> None:
        """Move some controls. In a list of numbers, the nearest is chosen."""
        for name, value in values.items():
            _choose(self.controls[check_choice("A control", name, self.controls)], value)

    def save(self, path: PathLike) -> None:
        """Write a web page that has every state of the controls, and needs no kernel or network."""
        now: Setting = {}
        for name, widget in self.controls.items():
            choices = getattr(widget, "choices", None) or Choices(widget)
            now[name] = choices, choices.find(widget.value)
        settings = list(itertools.islice(self._every_setting(now, {}), _MOST_SAVED + 1))
        if len(settings) > _MOST_SAVED:
            raise ValueError(
                f"A page holds {_MOST_SAVED:,} states. Give the controls fewer choices."
            )
        with Page(path, "A live view") as page:
            for setting in settings:
                chosen = [index for _, index in setting.values()]
                page.add((_choose, *chosen), view=self._on_page(setting))
            controls = [[name, index, self._inputs(name)] for name, (_, index) in now.items()]
            page.write(tag("div", self._on_page(now), id="view"), controls)

    def close(self) -> None:
        """Free the view, and the controls that were made for it unless another view has them."""
        super().close()
        shared = [widget for view in _open_views() for widget in view.controls.values()]
        for widget in self.controls.values():
            if hasattr(widget, "made_by_live") and widget not in shared:
                widget.close()
        self.controls, self._makers, self._draw, self._picture = {}, {}, None, Html()

    def act(self, action: str, values: list) -> None:
        name, index = values
        self.controls[name].index = index

    def draw(self) -> Html:
        shown = [
            widget.choices.html(_label(name), (_choose, name), widget.index)
            if hasattr(widget, "choices") and widget.choices.pictured
            else tag("span", data_widget=widget.model_id)
            for name, widget in self.controls.items()
        ]
        return div("controls", *shown) + div("picture", self._picture)

    def still(self) -> Html:
        chosen, pictures = [], []
        for name, widget in self.controls.items():
            chosen.append(f"{name} = {getattr(widget, 'label', widget.value)}")
            if hasattr(widget, "choices") and isinstance(widget.choices.source, Features):
                pictures.append(Annotated(widget.choices.source, chosen=widget.index))
        picture = beside(*pictures, self._picture) if pictures else self._picture
        return note(", ".join(chosen)) + picture

    def _make(self, name: str, given: Any) -> ValueWidget:
        """A control of its own, which starts at `draw`'s default."""
        widget = control(self._choices(name, self.values) if callable(given) else given)
        widget.made_by_live = True
        start = getattr(signature(self._draw).parameters.get(name), "default", None)
        if start is not None and start is not Parameter.empty:
            _choose(widget, start)
        return widget

    def _follow(self, moved: list[ValueWidget]) -> None:
        """Renew the controls that are functions of those that moved, and draw the picture."""
        for name in self._makers:
            if any(self.controls[each] in moved for each in self._inputs(name)):
                widget, choices = self.controls[name], self._choices(name, self.values)
                widget.unobserve(_moved, "index")  # Or each view would be drawn twice.
                widget.choices, widget.options, widget.index = choices, choices.options, 0
                widget.observe(_moved, "index")
                moved.append(widget)
        self._picture = drawn_by(self._draw, self.values)

    def _inputs(self, name: str) -> list[str]:
        """The controls that a control is a function of."""
        return list(signature(self._makers[name]).parameters) if name in self._makers else []

    def _choices(self, name: str, values: dict[str, Any]) -> Choices:
        inputs = [check_choice(f"An input of {name}", each, values) for each in self._inputs(name)]
        return Choices(self._makers[name](*(values[each] for each in inputs)))

    def _every_setting(self, now: Setting, begun: Setting) -> Iterator[Setting]:
        """Every combination of choices that starts with `begun`."""
        if len(begun) == len(now):
            yield begun
            return
        name = list(now)[len(begun)]
        choices = self._choices(name, _values(begun)) if name in self._makers else now[name][0]
        for index in range(len(choices.values)):
            yield from self._every_setting(now, begun | {name: (choices, index)})

    def _on_page(self, setting: Setting) -> Html:
        shown = [
            choices.html(_label(name), (_choose, name), index)
            for name, (choices, index) in setting.items()
        ]
        return div("controls", *shown) + div("picture", drawn_by(self._draw, _values(setting)))


def live(draw: Callable[..., object], **controls: Any) -> Live:
    """Show `draw(**values)`, and draw it again whenever a control moves.

    Parameters
    ----------
    draw : function
        It returns text, a Matplotlib or Plotly figure, a table, a mosaic or picture, or a list of
        these. It may draw with pyplot instead.
    **controls
        Any ipywidgets control can be given, and several views can share one. A list of numbers
        makes a slider, and so does `(min, max)` or `(min, max, step)`, as in `interact`. Other
        choices, or a dict from labels to values, make a menu. One image's Features give the row of
        the patch that is clicked, and an ImageSet gives the number of the image. A function of
        earlier controls, by name, gives choices that follow them.
        A control that is made here starts at `draw`'s default for it, if there is one.

    Returns
    -------
    Live
        A widget. It has `values`, `controls`, `set(**values)`, `close()`, and `save(path)` for a
        web page.

    Examples
    --------
    >>> view = live(lambda power, base=10: base**power, power=(0, 8), base=[2, 10])
    >>> view.set(power=3)
    >>> view.values
    {'power': 3, 'base': 10}
    """
    return Live(draw, controls)


def _moved(change: Any) -> None:
    """Redraw the views of a control. The oldest goes first, as later ones may share its others."""
    moved = [change.owner]
    for view in _open_views():
        if any(widget in moved for widget in view.controls.values()):
            view._picture = Html()  # After an error, the last must not stay under other values.
            view._picture = noticed(functools.partial(view._follow, moved)) + view._picture
            view.redraw()


def _open_views() -> list[Live]:
    return [view for view in list(OPEN) if isinstance(view, Live)]


def _choose(widget: ValueWidget, value: Any) -> None:
    if hasattr(widget, "choices"):
        widget.index = widget.choices.find(value)
    else:
        widget.value = value


def _values(setting: Setting) -> dict[str, Any]:
    return {name: choices.values[index] for name, (choices, index) in setting.items()}


def _label(name: str) -> str:
    return name.replace("_", " ")
