"""Makes ipywidgets controls out of choices, and lists the choices of a control for a web page."""

from collections.abc import Iterable, Mapping
from numbers import Real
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
    made = kind(options=listed.options, equals=_same, style={"description_width": "initial"})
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

    def find(self, value: Any) -> int:
        """The number of a choice. Among numbers, it is that of the nearest."""
        if _are_numbers([value, *self.values]):
            return int(np.abs(np.array(self.values, float) - value).argmin())
        for index, each in enumerate(self.values):
            if _same(each, value):
                return index
        raise ValueError(f"{value!r} is not among the choices: {', '.join(self.labels)}.")

    def picture(self, label: str, action: Action, chosen: int) -> Html | None:
        """Patches or a few images, as a picture to click. A click adds its number to `action`."""
        if isinstance(self.source, ImageSet) and len(self.values) <= _MOST_THUMBNAILS:
            tiles = tiles_of(self.source, self.values, action, chosen)
            return Mosaic([Row(tiles, note=f"Click to choose the {label}.")], columns=16).html()
        if not isinstance(self.source, Features):
            return None
        spots = []
        for row, (x, y) in enumerate(self.source.relative_positions(slice(None))):
            look = {"class_": "spot", "style": f"left:{x:.1%};top:{y:.1%}"}
            spots.append(tag("button", **look, title=f"{label} {row}", **wired((*action, row))))
        hint = f"Click the picture to choose the {label}."
        return Annotated(self.source, chosen=chosen, spots=tuple(spots), caption=hint).html()

    def field(self, label: str, action: Action, chosen: int) -> Html:
        """A slider or a menu for a web page, which has no ipywidgets."""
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
        case tuple() if _is_span(source):
            return _listed(control(source))
        case IntSlider(min=low, max=high, step=step) | FloatSlider(min=low, max=high, step=step):
            return np.arange(low, high + step / 1000, step).round(12).astype(type(low)).tolist()
        case ValueWidget(value=bool()):
            return [False, True]
        case ValueWidget(index=int(), options=options):
            are_pairs = all(isinstance(each, list | tuple) and len(each) == 2 for each in options)
            return dict(options) if are_pairs else options
        case Iterable() if not isinstance(source, str):
            return source
    raise TypeError(f"This needs a list of choices, such as [1, 2, 3], and not {source!r}.")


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
