"""Matplotlib figures that show themselves in a notebook and save fit for print."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from bowlab.plots.html import data_uri, tag
from bowlab.runtime.checks import check_choice
from bowlab.runtime.files import PathLike, atomic_write

_SCREEN_DPI = 96


class Plot(Figure):
    """A figure outside pyplot, so it is freed like any other object and never stacks up."""

    def save(self, path: PathLike, *, dpi: int = 300) -> None:
        """Write a .png, .svg or .pdf."""
        file = Path(path).expanduser()
        suffix = check_choice("The suffix", file.suffix.lower(), (".png", ".svg", ".pdf"))
        # Journals refuse the Type 3 fonts that Matplotlib embeds by default.
        with matplotlib.rc_context({"pdf.fonttype": 42}), atomic_write(file) as out:
            self.savefig(out, format=suffix[1:], dpi=dpi)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, bytes]:
        content, kind = self._for_screen()
        return {f"image/{kind}": content}

    def __html__(self) -> Markup:
        return tag("img", src=data_uri(*self._for_screen()), alt="A plot", class_="plot")

    def _for_screen(self) -> tuple[bytes, str]:
        # Photographs are ten times smaller as JPEG.
        shown: list = [image.get_array() for axes in self.axes for image in axes.images]
        kind = "jpeg" if any(np.ndim(pixels) == 3 for pixels in shown) else "png"
        content = io.BytesIO()
        self.savefig(content, format=kind, dpi=_SCREEN_DPI, pil_kwargs={"quality": 90})
        return content.getvalue(), kind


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


def image_plot(pixels: np.ndarray, width: float = 4.5) -> Plot:
    """Pixels, with no frame."""
    plot = Plot((width, width * pixels.shape[0] / pixels.shape[1]))
    axes = plot.add_axes((0, 0, 1, 1))
    axes.imshow(pixels, interpolation="none")
    axes.axis("off")
    return plot
