"""The top of the explorer: the precision curve, the threshold slider and the counts."""

import json
import math
from typing import Any, NamedTuple

import numpy as np

from bowlab.explorer.state import State
from bowlab.plots.colours import BLUE, ORANGE
from bowlab.plots.html import Html, count, div, link, note, strokes, tag, wired
from bowlab.vocabulary.tree import WordTree

AXIS = "threshold t (mean squared distance)"
_NO_CLASSES = (
    "These images have no classes. Cluster precision, purity, mixed words and classifying need "
    "them: put the images in a folder per class."
)
_LIVE_STEPS, _SAVED_STEPS = 200, 40


def slider_stops(tree: WordTree, live: bool = True) -> list[float]:
    """Evenly spaced round thresholds, from 0 to the last merge."""
    top = tree.heights.max(initial=0) or 1.0
    step = float(f"{top / _LIVE_STEPS:.1g}" if live else f"{top / _SAVED_STEPS:.2g}")
    return [float(f"{i * step:.6g}") for i in range(math.ceil(top / step) + 1)]


def exact_text(state: State, threshold: Any) -> str:
    """A threshold with as few digits as give the same cut when they are typed back."""
    return str(state.tree.short_threshold(threshold)).removesuffix(".0")


def at_threshold(state: State) -> str:
    """Such as " at t = 0.4", or nothing for words that have no tree."""
    return f" at t = {exact_text(state, state.threshold)}" if state.fitted.tree else ""


class Curve(NamedTuple):
    """Precision against the threshold. Without classes it is the number of words."""

    name: str
    x: list[float]
    y: list[float]
    marker: tuple[float, float]
    right: float  # The ends of the axes, which start at 0.
    top: float

    @staticmethod
    def of(state: State) -> "Curve":
        table = state.tree.curve
        name = "precision" if "precision" in table else "words"
        x = slider_stops(state.tree)
        threshold: Any = state.threshold
        rows = np.searchsorted(table["threshold"], [*x, threshold], "right") - 1
        *y, here = table[name].to_numpy()[rows].tolist()
        right = slider_stops(state.tree, state.live)[-1]
        return Curve(name, x, y, (threshold, here), right, 1.12 * max(y))


def _plotly_figure(shown: Curve) -> dict:
    def axis(title: str, top: float) -> dict:
        label = {"text": title, "standoff": 4, "font": {"size": 11}}
        return {"title": label, "range": [0, top], "fixedrange": True}

    line = {
        "x": shown.x,
        "y": shown.y,
        "line": {"color": BLUE},
        "hovertemplate": "t = %{x}<extra></extra>",
    }
    marker = {
        "type": "circle",
        "xanchor": shown.marker[0],
        "yanchor": shown.marker[1],
        "fillcolor": ORANGE,
        "xsizemode": "pixel",
        "ysizemode": "pixel",
        "x0": -6,
        "x1": 6,
        "y0": -6,
        "y1": 6,
        "line": {"width": 0},
    }
    layout = {
        "xaxis": axis(AXIS, shown.right),
        "yaxis": axis(shown.name, shown.top),
        "shapes": [marker],
        "height": 120,
        "margin": {"l": 46, "r": 14, "t": 4, "b": 30},
        "font": {"size": 10},
        "showlegend": False,
        "hovermode": "x",
    }
    return {"data": [line], "layout": layout, "config": {"displayModeBar": False}}


def curve(state: State) -> Html:
    """The curve as a plain drawing. In a live view, Plotly takes its place."""
    shown = Curve.of(state)
    ends = shown.right, shown.top
    places = np.column_stack([shown.x, shown.y]) / ends * (1000, -1000) + (0, 1000)
    path = "M" + " ".join(f"{x:.0f}" for x in places.flat)
    left, bottom = np.divide(shown.marker, ends)
    drawing = div(
        "curve",
        strokes(1000, 1000, [(path, BLUE, 2)]),
        div("upright", "cluster precision" if shown.name == "precision" else "number of words"),
        div("marker", style=f"left:{min(left, 1):.1%};bottom:{bottom:.1%}"),
    )
    ticks = div("axis", *(tag("span", text) for text in (0, AXIS, f"{shown.right:g}")))
    if not state.live:
        return tag("div", drawing, ticks)
    figure = json.dumps(_plotly_figure(shown))
    return div("plotly", drawing, ticks, data_figure=figure, data_x=State.at.__name__)


def counts(state: State) -> str:
    """How many words there are, and at which threshold."""
    vocabulary = state.vocabulary
    singletons = int(np.count_nonzero(vocabulary.occurrences.sizes == 1))
    lone = f", {count(singletons, 'singleton')}" if singletons else ""
    return f"{count(len(vocabulary), 'word')}{lone}{at_threshold(state)}"


def curve_pane(state: State) -> Html:
    """The counts, under the curve and its slider if the words come from a tree."""
    tree, fitted = state.fitted.tree, state.fitted.threshold
    total = tag("b", counts(state), class_="counts")
    unlabelled = note(_NO_CLASSES) if state.features.images.labels is None else ""
    if tree is None:
        return tag("div", total, unlabelled)
    back = link((State.at, fitted), f"Back to the fitted t = {exact_text(state, fitted)}")
    stops = slider_stops(tree, state.live)
    reach = {"min": 0, "max": stops[-1], "step": stops[1], "value": state.threshold}
    slider = tag("input", type="range", aria_label="Threshold", **reach, **wired((State.at,)))
    line = div("toolbar", total, "" if state.vocabulary is state.fitted else back)
    return tag("div", curve(state), slider, line, unlabelled)
