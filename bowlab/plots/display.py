"""Whatever a user draws, as HTML: text, tables and figures, alone or side by side."""

from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from bowlab.plots.html import Html, div, note, tag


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
    if hasattr(thing, "to_plotly_json"):
        stand_in = note("An interactive Plotly figure is drawn here.")
        return div("plotly", stand_in, data_figure=thing.to_json())
    thing = thing.to_frame() if isinstance(thing, pd.Series) else thing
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
