"""Cluster precision against the threshold: for Plotly, for a still, and for print."""

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from bowlab.plots.colours import GREY, YELLOW
from bowlab.plots.html import Html, div, strokes, tag
from bowlab.vocabulary.tree import WordTree

if TYPE_CHECKING:
    from bowlab.plots.figure import Plot

_X_TITLE = "threshold t: how unlike two patches of a word may be"
# The name and the width of the line for each of these columns of a tree's curve.
_LINES = {"precision": ("with the true classes", 3), "shuffled": ("with shuffled classes", 1)}
# A still has no style sheet.
_STYLES = {
    "frame": "position:relative;height:102px;margin:8px 14px 0 46px;box-shadow:-1px 1px #888",
    "title": "position:absolute;right:0;top:0;font-size:11px",
    "marker": "position:absolute;width:12px;height:12px;margin:0 0 -6px -6px;border-radius:6px",
    "ticks": "display:flex;justify-content:space-between;margin:0 14px 0 46px;font-size:11px",
}


def slider_stops(tree: WordTree, live: bool = True) -> list[float]:
    """Evenly spaced round thresholds, from 0 to the last merge. A saved page has fewer."""
    top = tree.heights.max(initial=0) or 1.0
    step = float(f"{top / 200:.1g}" if live else f"{top / 40:.2g}")
    return [float(f"{i * step:.6g}") for i in range(math.ceil(top / step) + 1)]


class Curve:
    """A tree's curve, marked at a threshold. Without classes, it is the number of words."""

    def __init__(self, tree: WordTree, threshold: Any, live: bool = True) -> None:
        self.x, self.right = np.array(slider_stops(tree)), slider_stops(tree, live)[-1]
        rows = np.searchsorted(tree.curve["threshold"], [*self.x, threshold], "right") - 1
        table = tree.curve.iloc[rows]
        lines = [(*look, table[name].to_numpy()) for name, look in _LINES.items() if name in table]
        self.y_title = "cluster precision" if lines else "number of words"
        self.lines = lines or [("words", 3, table["words"].to_numpy())]
        self.marker = min(threshold, self.right), float(self.lines[0][2][-1])
        self.top = 1.12 * max(y.max() for *_, y in self.lines)

    def plotly(self) -> go.Figure:
        """The interactive curve."""
        lines = [
            go.Scatter(
                x=self.x,
                y=y[:-1],
                name=name,
                line={"color": GREY, "width": width},
                hoverinfo="x",
            )
            for name, width, y in self.lines
        ]
        marker = go.Scatter(
            x=self.marker[:1],
            y=self.marker[1:],
            marker={"color": YELLOW, "size": 12, "line": {"color": "black", "width": 1}},
            cliponaxis=False,
            showlegend=False,
            hoverinfo="skip",
        )
        xaxis, yaxis = (
            {
                "title": {"text": text, "standoff": 4, "font_size": 11},
                "range": [0, end],
                "fixedrange": True,
            }
            for text, end in ((_X_TITLE, self.right), (self.y_title, self.top))
        )
        layout = go.Layout(
            xaxis=xaxis,
            yaxis=yaxis,
            legend={
                "x": 1,
                "xanchor": "right",
                "y": 1,
                "itemclick": False,
                "itemdoubleclick": False,
            },
            hovermode="x",
            height=130,
            margin={"l": 46, "r": 14, "t": 4, "b": 30},
            font_size=11,
            template={},  # The default one is slow to load, and the view gives its own colours.
        )
        return go.Figure([*lines, marker], layout)

    def html(self, on_click: str | None = None) -> Html:
        """A plain drawing. Given the name of a gesture for a click, Plotly takes its place."""
        paths = []
        for _, width, y in self.lines:
            places = np.column_stack([self.x, y[:-1]]) / (self.right, -self.top) * 1000 + (0, 1000)
            paths.append(("M" + " ".join(f"{x:.0f}" for x in places.flat), GREY, width))
        left, bottom = np.divide(self.marker, (self.right, self.top))
        thin = ". The thin line has shuffled classes." if len(paths) > 1 else ""
        marker = f"left:{left:.1%};bottom:{bottom:.1%};background:{YELLOW};{_STYLES['marker']}"
        drawing = tag(
            "div",
            strokes(1000, 1000, paths),
            tag("div", self.y_title.capitalize(), thin, style=_STYLES["title"]),
            tag("div", class_="marker", style=marker),
            style=_STYLES["frame"],
        )
        ticks = tag(
            "div",
            *(tag("span", text) for text in (0, _X_TITLE, f"{self.right:g}")),
            style=_STYLES["ticks"],
        )
        if on_click is None:
            return tag("div", drawing, ticks)
        figure = self.plotly().to_dict() | {"config": {"displayModeBar": False}}
        return div("plotly", drawing, ticks, data_figure=json.dumps(figure), data_x=on_click)

    def figure(self, title: str) -> "Plot":
        """The same, for print."""
        from bowlab.plots.figure import new_plot, plain  # Matplotlib is slow to import.

        plot, axes = new_plot()
        for name, width, y in self.lines:
            axes.plot(self.x, y[:-1], color="0.3", linewidth=0.8 * width, label=name)
        axes.plot(*self.marker, "o", color=YELLOW, markeredgecolor="black", markersize=9)
        axes.set(xlabel=_X_TITLE, ylabel=self.y_title, ylim=(0, self.top))
        axes.set_title(plain(title), fontsize=9, wrap=True)
        axes.legend(frameon=False)
        return plot
