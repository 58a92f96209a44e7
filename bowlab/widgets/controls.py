"""Makes ipywidgets controls out of choices, and lists the choices of a control for a web page."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from ipywidgets import Dropdown, FloatSlider, IntSlider, SelectionSlider, ValueWidget, interactive

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.plots.html import Action, Html, menu, tag, wired
from bowlab.plots.mosaic import Mosaic, Row, tiles_of
from bowlab.plots.pictures import Annotated

_MOST_THUMBNAILS = 120


def control(choices: Any) -> ValueWidget:
    """Make one of `live`'s controls beforehand, so that several views can share it.

    Make it in a cell of its own. Running a view's cell again then leaves the views linked.

    Parameters
    ----------
    choices : numbers, other values, a dict, (min, max), an ImageSet or one image's Features
        They are read as `live` reads them.

    Returns
    -------
    An ipywidgets slider or menu.

    Examples
    --------
    >>> from bowlab import live
    >>> size = control([1, 2, 3])
    >>> square, cube = live(lambda n: n**2, n=size), live(lambda n: n**3, n=size)
    >>> square.set(n=3)
    >>> cube.values
    {'n': 3}
    """
    if _is_span(choices):
        return interactive.widget_from_abbrev(choices)
    listed = choices if isinstance(choices, Choices) else Choices(choices)
    kind = SelectionSlider if listed.numeric else Dropdown
    made = kind(options=listed.options, equals=_same)
    made.choices = listed
    made.observe(_keep_none_chosen, "index")
    return made


class Choices:
    """Some values and their labels. `source` is what they were read from."""

    def __init__(self, source: Any) -> None:
        self.source, choices = source, _listed(source)
        self.values = list(choices.values() if isinstance(choices, Mapping) else choices)
        if not self.values:
            raise ValueError("A control needs at least one choice.")
        named = list(choices) if isinstance(choices, Mapping) else self.values
        labels = [f"{n:.4g}" if isinstance(n, float | np.floating) else str(n) for n in named]
        if isinstance(source, ImageSet):
            labels = [source.title(number) for number in self.values]
        self.labels, self.options = labels, list(zip(labels, self.values, strict=True))
        self.numeric = _are_numbers(named) and not isinstance(source, ImageSet | Features)
        has_thumbnails = isinstance(source, ImageSet) and len(source) <= _MOST_THUMBNAILS
        self.pictured = has_thumbnails or isinstance(source, Features)

    def find(self, value: Any) -> int:
        """The number of a choice. Among numbers, it is that of the nearest."""
        if _are_numbers([value, *self.values]):
            return int(np.abs(np.array(self.values, float) - value).argmin())
        for index, each in enumerate(self.values):
            if _same(each, value):
                return index
        raise ValueError(f"{value!r} is not among the choices: {', '.join(self.labels)}.")

    def html(self, label: str, action: Action, chosen: int) -> Html:
        """A picture to click. A web page has no ipywidgets, so it also needs sliders and menus."""
        if isinstance(self.source, Features):
            spots = tuple(
                tag(
                    "button",
                    class_="spot",
                    style=f"left:{x:.1%};top:{y:.1%}",
                    title=f"{label} {row}",
                    **wired((*action, row)),
                )
                for row, (x, y) in enumerate(self.source.relative_positions(slice(None)))
            )
            hint = f"Click the picture to choose the {label}."
            return Annotated(self.source, chosen=chosen, spots=spots, caption=hint).html()
        if self.pictured:
            tiles = tiles_of(self.source, self.values, action, chosen)
            return Mosaic([Row(tiles, note=f"Click to choose the {label}.")], columns=16).html()
        if not self.numeric:
            return tag("label", label, menu(action, label, self.labels, chosen))
        reach = {"max": len(self.values) - 1, "value": chosen}
        spoken = {"aria_label": label, "aria_valuetext": self.labels[chosen]}
        slider = tag("input", type="range", **reach, **spoken, **wired(action))
        return tag("label", label, slider, tag("output", self.labels[chosen]))


def _listed(source: Any) -> Iterable:
    """The values that something offers, or a dict of them by label."""
    match source:
        case Features() if len(source.images) != 1:
            raise ValueError("To pick a patch, give one image's features: features.of_images(0).")
        case Features() | ImageSet():
            return range(len(source))
        case (low, high) if _is_span(source):
            return _listed((low, high, 1 if isinstance(high - low, Integral) else 0.1))
        case (low, high, step) if _is_span(source):
            return [round(low + step * n, 12) for n in range(int((high - low) / step + 1e-9) + 1)]
        case IntSlider() | FloatSlider():
            return _listed((source.min, source.max, source.step))
        case ValueWidget(value=bool()):
            return [False, True]
        case ValueWidget(index=int(), options=options):
            are_pairs = all(isinstance(each, list | tuple) and len(each) == 2 for each in options)
            return dict(options) if are_pairs else options
        case Iterable() if not isinstance(source, str):
            return source
    raise TypeError(f"{source!r} has no list of choices. Give one, such as [1, 2, 3].")


def _are_numbers(values: Iterable) -> bool:
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def _is_span(choices: Any) -> bool:
    """Whether `interact` reads it as (min, max) or (min, max, step)."""
    return isinstance(choices, tuple) and len(choices) in (2, 3) and _are_numbers(choices)


def _same(a: Any, b: Any) -> bool:
    """Equality, except that an array or a table equals only itself."""
    return a is b or (not getattr(a, "ndim", 0) and not getattr(b, "ndim", 0) and a == b)


def _keep_none_chosen(change: Any) -> None:
    """ipywidgets takes the value None for no choice at all, and would leave the menu blank."""
    if change.new is None:
        change.owner.index = change.owner.choices.find(None)
