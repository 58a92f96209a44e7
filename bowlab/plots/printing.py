"""Mosaics, pictures, the curve and the confusion matrix as Matplotlib figures, for export."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch, Rectangle

from bowlab.plots.colours import BLUE, ORANGE, YELLOW, class_colour
from bowlab.plots.figure import Plot, new_plot, plain
from bowlab.plots.patches import Tile, UnavailableError, picture_of

_TILE, _PICTURE = 0.6, 4.5  # Inches across.
_LINE = 0.26  # The height of a line of small print, in tiles.
_LETTERS = 15  # Of small print, to the inch.
_LEGEND_SIZE = 30
_MARKS: dict[str, dict] = {
    "chosen": {"ec": YELLOW, "lw": 2},
    "marked": {"ec": "black", "lw": 1.5, "ls": "--"},
}


def sheet(parts: Sequence[Any], title: str = "") -> Plot:
    """Mosaics and pictures side by side, under a title and over a legend of their classes."""
    mosaics = [part for part in parts if hasattr(part, "rows")]
    widths = [_TILE * max(part.columns, 4) if part in mosaics else _PICTURE for part in parts]
    plot = Plot(layout="constrained", facecolor="white")
    heights = []
    row = plot.subplots(1, len(parts), width_ratios=widths, squeeze=False)[0]
    for axes, part, width in zip(row, parts, widths, strict=True):
        heading = _wrapped(part.title, 0.8 * width)
        axes.set_title(heading, loc="left", fontsize=9, fontweight="bold", color="black")
        axes.set_axis_off()
        axes.set_anchor("N")
        draw = _draw_mosaic if part in mosaics else _draw_picture
        heights.append(draw(axes, part, width) + 0.16 * heading.count("\n"))
    if title:
        plot.suptitle(_wrapped(title, 0.75 * sum(widths)), fontsize=10, color="black")
    tiles = [tile for each in mosaics for tile in each.tiles]
    margin = 0.5 + 0.3 * bool(title) + _draw_legend(plot, tiles, sum(widths))
    plot.set_size_inches(sum(widths) + 0.2 * len(parts), max(heights) + margin)
    return plot


def curve_plot(curve: Any, title: str) -> Plot:
    """The explorer's curve."""
    plot, axes = new_plot()
    axes.plot(curve.x, curve.y, color=BLUE)
    axes.plot(*curve.marker, "o", color=ORANGE, markersize=9)
    axes.set(
        xlabel="threshold t (mean squared distance)",
        ylabel=curve.name,
        title=plain(title),
        ylim=(0, None),
    )
    return plot


def confusion_plot(counts: pd.DataFrame, title: str) -> Plot:
    """A confusion matrix, shaded by each row's shares."""
    side = 3 + 0.25 * len(counts)
    plot, axes = new_plot(width=side, height=side)
    shares = counts.div(counts.sum(axis=1).clip(1), axis=0).to_numpy()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [_wrapped(name, 2) for name in counts.index]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    for y, x in np.argwhere(shares):
        ink = "white" if shares[y, x] > 0.55 else "black"
        axes.text(x, y, counts.iat[y, x], c=ink, ha="center", va="center", fontsize=8)
    axes.set(xlabel="predicted class", ylabel="true class")
    plot.suptitle(_wrapped(title, 0.7 * side), fontsize=11)
    return plot


def _draw_legend(plot: Plot, tiles: list[Tile], width: float) -> float:
    """Name the classes of some tiles, and give the height in inches."""
    classes = {tile.label: tile.images.classes[tile.label] for tile in tiles if tile.label >= 0}
    shown = sorted(classes)[:_LEGEND_SIZE]
    columns = max(int(width / 1.6), 1)
    if shown:
        keys = [Patch(color=class_colour(label)) for label in shown]
        names = [_wrapped(classes[label], 1.3) for label in shown]
        look = {"fontsize": 7, "frameon": False, "labelcolor": "black"}
        plot.legend(keys, names, loc="outside lower center", ncols=columns, **look)
    return 0.17 * np.ceil(len(shown) / columns)


def _draw_mosaic(axes: Axes, mosaic: Any, width: float) -> float:
    """Draw with a tile as the unit, and give the height in inches."""
    top = 0.0
    for row in mosaic.rows:
        if label := _wrapped(f"{row.title}  {row.note}".strip(), width - 0.2):
            indent = 0.3 if row.colour else 0
            axes.add_patch(Rectangle((0, top + 0.04), 0.2, 0.2, fc=row.colour or "none"))
            axes.text(indent, top + 0.05, label, fontsize=8, va="top", color="black")
            top += _LINE * len(label.splitlines()) + 0.05
        pitch = 1.1 + _LINE * any(tile.caption for tile in row.tiles)
        for place, tile in enumerate(row.tiles):
            line, x = divmod(place, mosaic.columns)
            _draw_tile(axes, tile, x, top + line * pitch)
        top += pitch * np.ceil(len(row.tiles) / mosaic.columns) + 0.08
    axes.set(xlim=(-0.03, width / _TILE), ylim=(max(top, 1), -0.03), aspect="equal")
    return _TILE * max(top, 1)


def _draw_tile(axes: Axes, tile: Tile, x: float, y: float) -> None:
    try:
        alpha = 0.3 if tile.mark == "dimmed" else 1
        axes.imshow(tile.pixels(160), extent=(x, x + 0.96, y + 0.96, y), alpha=alpha)
    except UnavailableError as fault:
        axes.text(x + 0.48, y + 0.48, str(fault), fontsize=6, ha="center", color="black")
    axes.add_patch(Rectangle((x, y + 0.96), 0.96, 0.08, fc=class_colour(tile.label)))
    if tile.mark in _MARKS:
        axes.add_patch(Rectangle((x, y), 0.96, 0.96, fill=False, **_MARKS[tile.mark]))
    caption = tile.caption if len(tile.caption) < 13 else f"{tile.caption[:11]}…"
    axes.text(x, y + 1.08, plain(caption), fontsize=6, va="top", color="black")


def _draw_picture(axes: Axes, annotated: Any, inches: float) -> float:
    """Draw in the image's own pixels, and give the height in inches."""
    try:
        picture = picture_of(annotated.scene, 0)
    except UnavailableError as fault:
        axes.text(0, 0.5, f"This image is {fault}.", color="black")
        return 1
    width, height = picture.full_size
    extent = (0, width, height, 0)
    if annotated.layer is None:
        axes.imshow(picture.pixels, extent=extent)
    else:
        axes.imshow(picture.pixels.mean(axis=2), cmap="gray", vmin=0, vmax=255, extent=extent)
        axes.imshow(annotated.layer, extent=extent, interpolation="bilinear")
    for squares, colour in annotated.polygons():
        for ink, line in (("black", 2.5), (colour, 1.3)):
            axes.add_collection(PolyCollection(squares, fc="none", ec=ink, lw=line), autolim=False)
    axes.annotate(
        _wrapped(annotated.caption, inches),
        xy=(0, 0),
        xycoords="axes fraction",
        xytext=(0, -4),
        textcoords="offset points",
        va="top",
        fontsize=8,
        color="black",
    )
    if annotated.key:
        shades = ScalarMappable(cmap=LinearSegmentedColormap.from_list("", [BLUE, "0.7", ORANGE]))
        key = axes.figure.colorbar(shades, ax=axes, location="bottom", shrink=0.6, aspect=30)
        against, speaks_for = (_wrapped(text, 1.5) for text in reversed(annotated.key))
        key.set_ticks([0, 1], labels=[against, speaks_for], fontsize=8, color="black")
    return inches * min(height / width, 1.5) + 0.3 + 0.6 * bool(annotated.key)


def _wrapped(text: object, inches: float) -> str:
    """Small print in lines of at most this length. East Asian letters are twice as wide."""
    wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in str(text))
    return plain(textwrap.fill(str(text), int(inches * _LETTERS / (1.5 if wide else 1))))
