"""A picture that follows some controls."""

import inspect
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from traitlets import HasTraits, Int

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.plots.html import Html, as_html, count, div, menu, note, tag, wired
from bowlab.plots.mosaic import Mosaic, Row, tiles_of
from bowlab.plots.page import Page
from bowlab.plots.pictures import Annotated
from bowlab.runtime.checks import check_choice, check_range
from bowlab.runtime.files import PathLike
from bowlab.widgets.view import View

_MOST_SAVED = 2000  # States of a saved view.
_MOST_THUMBNAILS = 120


class Control(HasTraits):
    """Some choices, of which one is the `value`. Several views may share one."""

    index = Int(0)

    def __init__(self, choices: Any) -> None:
        super().__init__()
        self.source = choices
        if isinstance(choices, Features) and len(choices.images) != 1:
            raise ValueError("To pick a patch, give one image's features: features.of_images(0).")
        if isinstance(choices, str) or not isinstance(choices, Iterable | Features | ImageSet):
            raise TypeError(f"A control is a list of choices, such as [1, 2, 3], not {choices!r}.")
        if isinstance(choices, Features | ImageSet):
            choices = range(len(choices))
        self.values = list(choices.values() if isinstance(choices, Mapping) else choices)
        if not self.values:
            raise ValueError("A control needs at least one choice.")
        named = list(choices) if isinstance(choices, Mapping) else self.values
        self.numeric = all(isinstance(n, Real) and not isinstance(n, bool) for n in named)
        self.labels = [f"{n:.4g}" if isinstance(n, float | np.floating) else str(n) for n in named]
        if isinstance(self.source, ImageSet):
            self.labels = [self.source.title(i) for i in self.values]

    @property
    def value(self) -> Any:
        """The choice. Setting a number chooses the nearest."""
        return self.values[self.index]

    @value.setter
    def value(self, value: Any) -> None:
        if all(isinstance(each, Real) for each in [value, *self.values]):
            self.index = int(np.abs(np.array(self.values, float) - value).argmin())
            return
        matches = [i for i, each in enumerate(self.values) if each is value or each == value]
        if not matches:
            raise ValueError(f"{value!r} is not among the choices: {', '.join(self.labels)}.")
        self.index = matches[0]

    def html(self, name: str, index: int) -> Html:
        """The control, as it is with choice number `index`."""
        label, action = name.replace("_", " "), (Live.choose, name)
        if isinstance(self.source, Features):
            places = 100 * (self.source.positions + 0.5) / self.source.sizes()[0]
            spots = tuple(
                tag(
                    "button",
                    class_="spot",
                    style=f"left:{x:.1f}%;top:{y:.1f}%",
                    title=f"{label} {row}",
                    **wired((*action, row)),
                )
                for row, (x, y) in enumerate(places)
            )
            hint = f"Click the picture to choose the {label}."
            return Annotated(self.source, chosen=index, spots=spots, caption=hint).html()
        if isinstance(self.source, ImageSet) and len(self.values) <= _MOST_THUMBNAILS:
            tiles = tiles_of(self.source, self.values, chosen=index)
            tiles = [tile._replace(action=(*action, tile.number)) for tile in tiles]
            return Mosaic([Row(tiles, note=f"Click to choose the {label}.")], columns=16).html()
        if not self.numeric or isinstance(self.source, ImageSet):
            return tag("label", label, menu(action, label, self.labels, index))
        last, shown = len(self.values) - 1, self.labels[index]
        spoken = {"aria_label": label, "aria_valuetext": shown}
        slider = tag("input", type="range", max=last, value=index, **spoken, **wired(action))
        return tag("label", label, slider, tag("output", shown))


class Live(View):
    """What `live` returns. `controls` holds its controls by name."""

    def __init__(self, draw: Callable[..., object], controls: Mapping[str, Any]) -> None:
        super().__init__()
        self._draw, self.controls = draw, {}
        parameters = inspect.signature(draw).parameters
        for name, choices in controls.items():
            control = choices if isinstance(choices, Control) else Control(choices)
            start = parameters[name].default if name in parameters else inspect.Parameter.empty
            if (
                start is not inspect.Parameter.empty
                and start is not None
                and control is not choices
            ):
                control.value = start
            self.controls[name] = control
        self._picture = self._picture_at(self._indices())  # A first failure is the cell's own.
        self._html = self._with_controls(self._indices(), self._picture)
        self._send()
        for control in self.controls.values():
            control.observe(lambda _: self.redraw(), "index")

    @property
    def values(self) -> dict[str, Any]:
        """What is chosen, by name."""
        return {name: control.value for name, control in self.controls.items()}

    def set(self, **values: Any) -> None:
        """Move some controls."""
        for name, value in values.items():
            self.controls[check_choice("A control", name, self.controls)].value = value

    def save(self, path: PathLike) -> None:
        """Write a web page that has every state of the controls, and needs no kernel or network."""
        sizes = [len(control.values) for control in self.controls.values()]
        if math.prod(sizes) > _MOST_SAVED:
            raise ValueError(
                f"These controls have {count(math.prod(sizes), 'state')}, and a page holds "
                f"{_MOST_SAVED:,}. Give them fewer choices."
            )
        with Page(path, "A live view") as page:
            for choice in itertools.product(*map(range, sizes)):
                indices = dict(zip(self.controls, choice, strict=True))
                html = self._with_controls(indices, self._picture_at(indices))
                page.add((Live.choose, *choice), view=html)
            page.write(div("", self.draw(), id="view"), chosen=self._indices())

    def choose(self, name: str, index: int) -> None:
        """Move a control to its choice of this number."""
        control = self.controls[name]
        control.index = int(check_range(name, index, 0, len(control.values) - 1))

    def act(self, action: str, values: list) -> None:
        self.choose(*values)

    def draw(self) -> Html:
        try:
            self._picture = self._picture_at(self._indices())
        except Exception as error:  # The last picture must not stay under other values.
            self._picture = div("error", f"{type(error).__name__}: {error}", role="alert")
        return self._with_controls(self._indices(), self._picture)

    def still(self) -> Html:
        chosen = [f"{name} = {each.labels[each.index]}" for name, each in self.controls.items()]
        return note(", ".join(chosen)) + self._picture

    def _indices(self) -> dict[str, int]:
        return {name: control.index for name, control in self.controls.items()}

    def _picture_at(self, indices: dict[str, int]) -> Html:
        before = _pyplot_figures()
        drawn = self._draw(**{name: self.controls[name].values[i] for name, i in indices.items()})
        html = as_html(drawn)  # This closes the figures that it shows.
        return html + as_html([each for each in _pyplot_figures() if each not in before])

    def _with_controls(self, indices: dict[str, int], picture: Html) -> Html:
        controls = [self.controls[name].html(name, index) for name, index in indices.items()]
        return div("controls", *controls) + div("picture", picture)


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
        the image. Another view's control, `view.controls[name]`, is shared with that view.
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


def _pyplot_figures() -> list:
    """The figures that pyplot has open. Asking does not import it."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    return (
        [manager.canvas.figure for manager in helpers.Gcf.get_all_fig_managers()] if helpers else []
    )
