"""Pieces of HTML. Plain strings are always escaped, so users' names stay text."""

import base64
import html
import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from bowlab.plots.colours import class_colour

STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8")
SCRIPT = (Path(__file__).parent / "gestures.js").read_text(encoding="utf-8")
ROOT_CLASSES = "bowlab mathjax_ignore tex2jax_ignore"
_RULES = dict(re.findall(r"^\.bowlab \.([\w-]+) \{ (.*) \}$", STYLE, re.MULTILINE))
_THEME_RULE = "".join(re.findall(r"^\[data-jp-theme-light.*", STYLE, re.MULTILINE))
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
    return note(before, f" page {page + 1} of {max(pages, 1):,} ", after)


def static(*children: object) -> Html:
    """Content as an untrusted notebook needs it: styles inline, and no buttons or <svg>."""

    def inline(found: re.Match) -> str:
        rules = "".join(_RULES.get(name, "") for name in found[1].split())
        return f' class="{found[1]}" style="{rules}{found[2] or ""}"'

    def as_image(found: re.Match) -> str:
        drawing = f'<svg xmlns="http://www.w3.org/2000/svg"{found[1]}'
        return str(tag("img", class_="layer", src=data_uri(drawing.encode(), "svg+xml"), alt=""))

    text = re.sub(r"<(/?)button\b", r"<\1span", str(div(ROOT_CLASSES, *children)))
    text = re.sub(r'<svg class="layer"(.*?</svg>)', as_image, text)
    text = re.sub(r' data-(action|value|step|drag|figure)="[^"]*"', "", text)
    text = re.sub(r' class="([^"]*)"(?: style="([^"]*)")?', inline, text)
    return Html(text + (f"<style>{_THEME_RULE}</style>" if "on-white" in text else ""))


def as_html(thing: Any) -> Html:
    """Text, a Matplotlib or Plotly figure, a table, or a list of these, one above another."""
    if isinstance(thing, list | tuple):
        # Plotting functions return lists of lines or axes, which stand for one figure.
        parts = {
            id(part.get_figure(root=True)) if hasattr(part, "get_figure") else place: part
            for place, part in enumerate(thing)
        }
        return tag("div", *(tag("div", as_html(part)) for part in parts.values()))
    if hasattr(thing, "get_figure"):
        from bowlab.plots.figure import figure_html  # Matplotlib is slow to import.

        return figure_html(thing.get_figure(root=True))
    if isinstance(thing, pd.Series | pd.DataFrame):
        return div("table", Markup(pd.DataFrame(thing)._repr_html_()))
    if hasattr(thing, "to_plotly_json"):
        stand_in = note("An interactive Plotly figure is drawn here.")
        return div("plotly", stand_in, data_figure=thing.to_json())
    if hasattr(thing, "_repr_html_") and not hasattr(thing, "__html__"):
        return div("table", Markup(thing._repr_html_()))
    return Html(escape("" if thing is None else thing))


def beside(*parts: object) -> Html:
    """Show things side by side. In a narrow window they wrap.

    Parameters
    ----------
    *parts
        Mosaics, pictures, Matplotlib figures, tables or text. A list of them is a column.

    Returns
    -------
    HTML, which shows itself in a notebook and in `live`.

    Examples
    --------
    >>> both = beside("Before", ["After", pd.DataFrame({"words": [300]})])
    """
    return div("beside", *(div("column", as_html(part)) for part in parts))


def count(number: int, noun: str) -> str:
    """Such as "1 patch" or "1,200 patches"."""
    ending = "" if number == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{number:,} {noun}{ending}"


def data_uri(content: bytes, kind: str) -> str:
    """An image file, as the address of itself."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def strokes(width: float, height: float, paths: Iterable[tuple[str, str, float]]) -> Html:
    """A drawing of (path, colour, line width), stretched over its parent."""
    lines = [
        tag("path", d=path, stroke=colour, stroke_width=line, vector_effect="non-scaling-stroke")
        for path, colour, line in paths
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
    longest, rows = max(values, default=1), []
    for name, value, colour in zip(names, values, colours, strict=True):
        bar = tag("i", style=f"width:{45 * value / longest:.1f}%;background:{colour}")
        rows.append(div("bar", tag("span", name, title=name), bar, f"{value:,}"))
    return tag("div", *rows)
