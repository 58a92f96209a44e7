"""Pieces of HTML. Plain strings are always escaped, so users' names stay text."""

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from bowlab.plots.colours import class_colour

STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8")
ROOT_CLASSES = "bowlab mathjax_ignore tex2jax_ignore"
_LEGEND_SIZE = 20


class Html(Markup):
    """Markup that shows itself in a notebook."""

    def _repr_html_(self) -> str:
        return str(styled(self))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. In attribute names `_` stands for `-`, and None leaves the attribute out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    content = "".join(map(escape, children))
    return Html(
        f"<{name}{pairs}>" + ("" if name in ("img", "input", "meta") else f"{content}</{name}>")
    )


def styled(*children: object) -> Html:
    """Content with the style sheet that it needs."""
    return tag("div", tag("style", Markup(STYLE)), *children, class_=ROOT_CLASSES)


def button(action: str, value: object, *children: object, **attributes: object) -> Html:
    """Something to click in a live view, which then hears of `action` and `value`."""
    return tag("button", *children, data_action=action, data_value=value, **attributes)


def note(*children: object) -> Html:
    """A line of small print."""
    return tag("div", *children, class_="note")


def beside(*parts: object) -> Html:
    """Parts side by side."""
    return tag("div", *(tag("div", part) for part in parts), class_="beside")


def count(number: int, noun: str) -> str:
    """Such as "1 patch" or "1,200 patches"."""
    ending = "" if number == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{number:,} {noun}{ending}"


def data_uri(content: bytes, kind: str) -> str:
    """An image file, as the address of itself."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_uri(pixels: np.ndarray) -> str:
    """RGB pixels, as the address of themselves."""
    blue_first = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, 85, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return data_uri(cv2.imencode(".jpg", blue_first, options)[1].tobytes(), "jpeg")


def legend(classes: Sequence[object] | np.ndarray) -> Html:
    """Each class beside its colour. A long list starts folded."""
    keys = [
        tag("span", tag("span", "■ ", style=f"color:{class_colour(i)}"), name, " ")
        for i, name in enumerate(classes)
    ]
    if len(keys) > _LEGEND_SIZE:
        return tag("details", tag("summary", count(len(keys), "class")), *keys, class_="legend")
    return tag("div", *keys, class_="legend")


def bars(values: pd.Series, colours: Iterable[str], style: str = ",") -> Html:
    """A labelled bar for each value."""
    longest = max(values.max(), 1e-12) if len(values) else 1
    rows = []
    for (name, value), colour in zip(values.items(), colours, strict=False):
        bar = tag("i", style=f"width:{65 * value / longest:.1f}%;background:{colour}")
        rows.append(tag("tr", tag("th", name), tag("td", bar, format(value, style))))
    return tag("table", *rows, class_="bars")


def table(frame: pd.DataFrame, *caption: object) -> Html:
    """A table whose long cells wrap. A named index becomes the first column."""
    frame = frame if frame.index.name is None else frame.reset_index()

    def cell(value: object) -> Html:
        if isinstance(value, float):
            return tag("td", f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}")
        text = f"{value:,}" if type(value) is int else str(value)
        return tag("td", text, style="white-space:nowrap" if len(text) < 26 else None)

    head = tag("tr", *(tag("th", name) for name in frame))
    body = [tag("tr", *map(cell, row)) for row in frame.itertuples(index=False)]
    return tag("table", tag("caption", *caption), head, *body, class_="table")
