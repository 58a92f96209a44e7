"""The controls of a live view: sliders, menus and pictures to click."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.plots.html import Action, Html, menu, tag, wired
from bowlab.plots.mosaic import Mosaic, Row, tiles_of
from bowlab.plots.pictures import Annotated
from bowlab.runtime.checks import check_index

_MOST_THUMBNAILS = 120
# The live views, oldest first. A view can share only the controls of those before it.
VIEWS: list[Any] = []


class Control:
    """Some choices, of which one is the `value`. Several views may share one."""

    def __init__(self, choices: Any) -> None:
        self.offer(choices)

    def offer(self, choices: Any) -> None:
        """Take other choices, and start at the first."""
        self.source, self.index = choices, 0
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
            matches = np.abs(np.array(self.values, float) - value).argsort(kind="stable").tolist()
        else:
            matches = [i for i, each in enumerate(self.values) if each is value or each == value]
        if not matches:
            raise ValueError(f"{value!r} is not among the choices: {', '.join(self.labels)}.")
        self.move(matches[0])

    def move(self, index: int) -> None:
        """Take the choice of this number, in every view."""
        self.index = check_index("A choice", index, len(self.values))
        changed = {self}
        for view in VIEWS:
            changed.update(view.follow(changed))

    def html(self, label: str, action: Action) -> Html:
        """The control on the screen. It adds the number of a choice to `action`."""
        if isinstance(self.source, Features):
            return self._patches(label, action)
        if isinstance(self.source, ImageSet) and len(self.values) <= _MOST_THUMBNAILS:
            tiles = tiles_of(self.source, self.values, action, self.index)
            return Mosaic([Row(tiles, note=f"Click to choose the {label}.")], columns=16).html()
        if not self.numeric or isinstance(self.source, ImageSet):
            return tag("label", label, menu(action, label, self.labels, self.index))
        reach = {"max": len(self.values) - 1, "value": self.index}
        spoken = {"aria_label": label, "aria_valuetext": self.labels[self.index]}
        slider = tag("input", type="range", **reach, **spoken, **wired(action))
        return tag("label", label, slider, tag("output", self.labels[self.index]))

    def _patches(self, label: str, action: Action) -> Html:
        spots = []
        for row, (x, y) in enumerate(self.source.relative_positions(slice(None))):
            look = {"class_": "spot", "style": f"left:{x:.1%};top:{y:.1%}"}
            spots.append(tag("button", **look, title=f"{label} {row}", **wired((*action, row))))
        hint = f"Click the picture to choose the {label}."
        return Annotated(self.source, chosen=self.index, spots=tuple(spots), caption=hint).html()
