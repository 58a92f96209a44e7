"""What shows itself in a notebook and saves as a figure, and the sheet that it is drawn on.

Matplotlib is slow to import, so it is left until a figure is asked for.
"""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bowlab.plots.html import Html, div, note, static
from bowlab.runtime.files import PathLike

if TYPE_CHECKING:
    from bowlab.plots.figure import Plot

_LETTERS = 15  # Of small print, to the inch.
_LINE = 0.15  # The height of a line of small print, in inches.
# A sheet is for paper, whatever the notebook's style. Users' dollar signs are not mathematics.
_PAPER: dict = {"text.color": "black", "text.parse_math": False, "font.size": 8}


class Printable:
    """What shows itself in a notebook, as its `html()`, and can be saved as a figure.

    Each of its `parts` has a `title` and a `caption`, its width as `inches()`, the `meanings()` of
    its colours, and `draw(axes)`, which gives its height in inches.
    """

    origin = ""  # The model and the data, which a figure gives at its foot.

    def made_from(self, origin: str) -> Self:
        """Itself, with this origin."""
        self.origin = origin
        return self

    def framed(self: Any, look: str, *content: object) -> Html:
        """Some content between the title and the caption."""
        heading = div("heading", self.title) if self.title else ""
        return div(look, heading, *content, note(self.caption) if self.caption else "")

    def __html__(self: Any) -> Html:
        return self.html()

    def _repr_html_(self) -> str:
        return str(static(self))

    def parts(self) -> list[Any]:
        """The mosaics and pictures that a figure shows, side by side."""
        return [self]

    def figure(self) -> "Plot":
        """The same, as a Matplotlib figure."""
        return sheet(self.parts(), origin=self.origin)

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg or .pdf."""
        self.figure().save(path)


def sheet(parts: Sequence[Any], origin: str = "") -> "Plot":
    """Mosaics and pictures side by side, over a legend and their origin."""
    from matplotlib import rc_context

    from bowlab.plots.figure import Plot

    widths = [part.inches() for part in parts]
    with rc_context(_PAPER):
        plot = Plot(layout="constrained", facecolor="white")
        grid = plot.add_gridspec(2, len(parts), width_ratios=widths)
        body = max(_draw_part(plot.add_subplot(grid[0, i]), part) for i, part in enumerate(parts))
        meanings = {colour: name for part in parts for colour, name in part.meanings().items()}
        foot = _draw_foot(plot.add_subplot(grid[1, :]), meanings, origin, sum(widths))
    grid.set_height_ratios([body, foot])
    plot.set_size_inches(sum(widths) + 0.2 * len(parts), body + foot + 0.5)
    return plot


def confusion_plot(counts: pd.DataFrame, title: str) -> "Plot":
    """A confusion matrix, shaded by each row's shares."""
    from bowlab.plots.figure import new_plot, plain

    side = 3.5 + 0.25 * len(counts)
    plot, axes = new_plot(width=side, height=side)
    shares = counts.div(counts.sum(axis=1).clip(1), axis=0).to_numpy()
    axes.imshow(shares, cmap="Greys", vmin=0, vmax=1)
    names = [plain(wrapped(name, 2)) for name in counts.index]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    for y, x in np.argwhere(shares):
        ink = "white" if shares[y, x] > 0.55 else "black"
        axes.text(x, y, counts.iat[y, x], c=ink, ha="center", va="center", fontsize=8)
    axes.set(xlabel="predicted class", ylabel="true class")
    plot.suptitle(plain(wrapped(title, 0.8 * side)), fontsize=9)
    return plot


def wrapped(text: object, inches: float) -> str:
    """Small print in lines of at most this length. East Asian letters are twice as wide."""
    wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in str(text))
    return textwrap.fill(str(text), int(inches * _LETTERS / (1.5 if wide else 1)))


def _draw_part(axes: Any, part: Any) -> float:
    """Draw a part between its title and its caption, and give the height in inches."""
    title, caption = wrapped(part.title, 0.8 * part.inches()), wrapped(part.caption, part.inches())
    axes.set_title(title, loc="left", fontsize=9, fontweight="bold", color="black")
    axes.annotate(caption, (0, 0), (0, -4), "axes fraction", "offset points", va="top")
    axes.set_axis_off()
    axes.set_anchor("N")
    return part.draw(axes) + _LINE * (title.count("\n") + len(caption.splitlines()))


def _draw_foot(axes: Any, meanings: dict[str, str], origin: str, inches: float) -> float:
    """Draw the legend over the origin, and give the height in inches."""
    keys = [axes.plot([], [], "s", color=colour)[0] for colour in meanings]
    names = [wrapped(name, 1.2) for name in meanings.values()]
    columns = max(int(inches / 1.5), 1)
    look = {"frameon": False, "fontsize": 7, "labelcolor": "black", "handletextpad": 0}
    axes.legend(keys, names, loc="upper left", ncols=columns, **look).set_in_layout(False)
    lines = wrapped(origin, inches).splitlines()
    axes.text(0, 0, "\n".join(lines), fontsize=7, color="0.35", transform=axes.transAxes)
    axes.set_axis_off()
    tallest = max((len(name.splitlines()) for name in names), default=0)
    return _LINE * (tallest * np.ceil(len(names) / columns) + len(lines) + 1)
