"""Pieces of HTML. Plain strings are always escaped, so users' names stay text."""

import base64
import html
import json
import math
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from bowlab.plots.colours import class_colour
from bowlab.plots.looks import DARK_PLOTS, LOOKS

_RULES = "".join(f".bowlab .{name} {{ {look} }}\n" for name, look in LOOKS.items())
STYLE = _RULES + DARK_PLOTS + (Path(__file__).parent / "style.css").read_text(encoding="utf-8")
SCRIPT = (Path(__file__).parent / "gestures.js").read_text(encoding="utf-8")
ROOT_CLASSES = "bowlab mathjax_ignore tex2jax_ignore"
_LEGEND_SIZE = 20

Action = tuple[Any, ...]  # What a click asks for: a handler, and then its arguments.


class Html(Markup):
    """Markup that shows itself in a notebook."""

    def _repr_html_(self) -> str:
        return str(static(self))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. In attribute names `_` stands for `-`, and None leaves the attribute out."""
    ordered = {"class_": None, "style": None} | attributes  # As `static` expects them.
    pairs = [
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in ordered.items()
        if value is not None
    ]
    content = [child if isinstance(child, Markup) else escape(child) for child in children]
    end = "" if name in ("img", "input", "meta") else f"</{name}>"
    return Html("".join(["<", name, *pairs, ">", *content, end]))


def div(class_: str, *children: object, **attributes: object) -> Html:
    """A block of one of the style sheet's classes."""
    return tag("div", *children, class_=class_, **attributes)


def note(*children: object) -> Html:
    """A line of small print."""
    return div("note", *children)


def wired(action: Action) -> dict[str, str]:
    """The attributes with which an element reports a gesture. An input adds its own value."""
    handler, *arguments = action
    values = json.dumps(arguments, default=lambda number: number.item())
    return {"data_action": handler.__name__, "data_value": values}


def link(action: Action, *children: object, **attributes: object) -> Html:
    """Text to click."""
    return tag("button", *children, **{"class_": "link", **wired(action), **attributes})


def menu(action: Action, label: str, options: Iterable[object], chosen: int) -> Html:
    """A menu that reports the number of the option chosen."""
    items = [
        tag("option", text, value=i, selected="" if i == chosen else None)
        for i, text in enumerate(options)
    ]
    return tag("select", *items, aria_label=label, **wired(action))


def pager(action: Action, page: int, pages: int, back: str = "", on: str = "") -> Html:
    """Links to the pages before and after."""
    before = link((*action, page - 1), f"← {back}", disabled=page == 0 or None, title="Previous")
    after = link((*action, page + 1), f"{on} →", disabled=page >= pages - 1 or None, title="Next")
    return note(before, f" page {page + 1} of {pages:,} ", after)


def paged(items: Any, page: int, size: int) -> tuple[Any, int]:
    """One page of some items, and the number of pages."""
    return items[page * size : (page + 1) * size], max(math.ceil(len(items) / size), 1)


def static(*children: object) -> Html:
    """Content as an untrusted notebook needs it: styles inline, and no buttons or <svg>."""

    def inline(found: re.Match) -> str:
        rules = "".join(LOOKS.get(name, "") for name in found[1].split())
        return f' class="{found[1]}" style="{rules}{found[2] or ""}"'

    def as_image(found: re.Match) -> str:
        drawing = f'<svg xmlns="http://www.w3.org/2000/svg"{found[1]}'
        return str(tag("img", class_="layer", src=data_uri(drawing.encode(), "svg+xml"), alt=""))

    text = re.sub(r"<(/?)button\b", r"<\1span", str(div(ROOT_CLASSES, *children)))
    text = re.sub(r'<svg class="layer"(.*?</svg>)', as_image, text)
    text = re.sub(r' data-(action|value|step|drag|figure)="[^"]*"', "", text)
    text = re.sub(r' class="([^"]*)"(?: style="([^"]*)")?', inline, text)
    return Html(text + (f"<style>{DARK_PLOTS}</style>" if "on-white" in text else ""))


def count(number: int, noun: str) -> str:
    """Such as "1 patch" or "1,200 patches"."""
    plural = f"{noun}es" if noun.endswith(("s", "ch")) else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def data_uri(content: bytes, kind: str) -> str:
    """An image file, as the address of itself."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def strokes(width: float, height: float, paths: Iterable[tuple]) -> Html:
    """A drawing of (path, colour, line width, and perhaps a fill), stretched over its parent."""
    names = "d", "stroke", "stroke_width", "fill"
    lines = [
        tag("path", **dict(zip(names, path, strict=False)), vector_effect="non-scaling-stroke")
        for path in paths
    ]
    frame = {"viewBox": f"0 0 {width} {height}", "preserveAspectRatio": "none", "fill": "none"}
    return tag("svg", *lines, class_="layer", **frame)


def swatch(colour: str) -> Html:
    """A square of colour, in a line of text."""
    return tag("span", "■ ", style=f"color:{colour}")


def legend(classes: Iterable[object]) -> Html:
    """Each class beside its colour. A long list starts folded."""
    keys = [
        tag("span", swatch(class_colour(i)), name, " ", class_="key")
        for i, name in enumerate(classes)
    ]
    if len(keys) > _LEGEND_SIZE:
        return tag("details", tag("summary", count(len(keys), "class")), *keys, class_="legend")
    return div("legend", *keys)


def bars(names: Iterable[object], values: Collection[int], colours: Iterable[str]) -> Html:
    """A labelled bar for each count."""
    longest = max(values, default=1)
    rows = []
    for name, value, colour in zip(names, values, colours, strict=True):
        bar = tag("i", style=f"width:{35 * value / longest:.1f}%;background:{colour}")
        rows.append(div("bar", tag("span", name, title=name), bar, f"{value:,}"))
    return tag("div", *rows)
