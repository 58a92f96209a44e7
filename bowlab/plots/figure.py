"""Matplotlib figures that show themselves in a notebook and save fit for print.

Matplotlib is slow to import, so what the explorer needs at first does not import this module.
"""

import functools
import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.text import Text

from bowlab.plots.html import Html, data_uri, tag
from bowlab.runtime.checks import check_choice
from bowlab.runtime.files import PathLike, atomic_write

_SCREEN_DPI = 96


class Plot(Figure):
    """A figure outside pyplot, so it is freed like any other object and never stacks up."""

    def save(self, path: PathLike, *, dpi: int = 300) -> None:
        """Write a .png, .svg or .pdf."""
        file = Path(path).expanduser()
        suffix = check_choice("The suffix", file.suffix.lower(), (".png", ".svg", ".pdf"))
        _find_fonts(self)
        # Journals refuse the Type 3 fonts that Matplotlib embeds by default.
        with matplotlib.rc_context({"pdf.fonttype": 42}), atomic_write(file) as out:
            self.savefig(out, format=suffix[1:], dpi=dpi)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/html": figure_html(self)._repr_html_()}


def new_plot(
    columns: int = 1, width: float = 6.5, height: float = 3.2, **options: Any
) -> tuple[Plot, Any]:
    """A figure in inches, and its axes or its row of them."""
    plot = Plot((width, height), layout="constrained")
    axes = plot.subplots(1, columns, **options)
    for each in plot.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_axisbelow(True)
    return plot, axes


def plain(text: object) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def figure_html(figure: Figure) -> Html:
    """A figure as an image. A dark theme inverts lines on white, but never pixels."""
    _find_fonts(figure)
    shown: list = [image.get_array() for axes in figure.axes for image in axes.images]
    ground = to_rgba(figure.get_facecolor())
    # Photographs are ten times smaller as JPEG.
    kind = "jpeg" if ground[3] == 1 and any(np.ndim(pixels) == 3 for pixels in shown) else "png"
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=_SCREEN_DPI, bbox_inches="tight")
    if figure.canvas.manager:  # pyplot would keep it, and show it again under the cell.
        matplotlib.pyplot.close(figure)  # type: ignore[attr-defined]
    inverts = ground == (1, 1, 1, 1) and not shown
    source = data_uri(content.getvalue(), kind)
    return tag("img", class_="plot on-white" if inverts else "plot", src=source, alt="A plot")


def _find_fonts(figure: Figure) -> None:
    """Back each text's font with installed ones that have its rarer letters, such as Japanese."""
    for text in figure.findobj(Text):
        rare = [_family_with(letter) for letter in text.get_text() if not letter.isascii()]
        text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *rare])])


@functools.cache
def _family_with(letter: str) -> str:
    fonts = sorted(
        font_manager.fontManager.ttflist, key=lambda f: (f.name != "DejaVu Sans", f.name)
    )
    # The font of last resort has a box for every letter.
    usable = (f for f in fonts if f.weight == 400 and not f.name.startswith("Last Resort"))
    having = (f.name for f in usable if font_manager.get_font(f.fname).get_char_index(ord(letter)))
    return next(having, "DejaVu Sans")
