"""The top of the explorer: the precision curve, the threshold slider and the counts."""

import json
import math

import numpy as np

from bowlab.plots.colours import BLUE, ORANGE
from bowlab.plots.html import Html, count, div, link, note, strokes, tag, wired
from bowlab.plots.state import State
from bowlab.vocabulary.tree import WordTree

_AXIS = "threshold t (mean squared distance)"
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


def exact_text(tree: WordTree, threshold: float | None) -> str:
    """A threshold with as few digits as give the same cut when they are typed back."""
    texts = [f"{threshold:.{digits}g}" for digits in range(3, 18)]
    merges = np.searchsorted(tree.heights, [*map(float, texts)], "right")
    return texts[(merges == merges[-1]).argmax()]


def curve_figure(state: State) -> dict:
    """A Plotly figure. Without classes there is no precision, so it shows the number of words."""
    tree = state.fitted.tree
    assert tree is not None
    stops = slider_stops(tree, state.live)
    *heights, here = _curve_at(tree, (*slider_stops(tree), state.threshold))
    line = {"x": slider_stops(tree), "y": heights, "line": {"color": BLUE}}
    line["hovertemplate"] = "t = %{x}<extra></extra>"
    marker = {"type": "circle", "xanchor": state.threshold, "yanchor": here, "fillcolor": ORANGE}
    marker |= {"xsizemode": "pixel", "ysizemode": "pixel", "x0": -6, "x1": 6, "y0": -6, "y1": 6}
    name = "precision" if "precision" in tree.curve else "words"

    def axis(title: str, top: float) -> dict:
        label = {"text": title, "standoff": 4, "font": {"size": 11}}
        return {"title": label, "range": [0, top], "fixedrange": True}

    layout = {
        "xaxis": axis(_AXIS, stops[-1]),
        "yaxis": axis(name, 1.12 * max(heights)),
        "shapes": [marker | {"line": {"width": 0}}],
        "height": 120,
        "margin": {"l": 46, "r": 14, "t": 4, "b": 30},
        "font": {"size": 10},
        "showlegend": False,
        "hovermode": "x",
    }
    return {"data": [line], "layout": layout, "config": {"displayModeBar": False}}


def curve(state: State) -> Html:
    """The curve as a plain drawing. In a live view, Plotly takes its place."""
    figure = curve_figure(state)
    (line,), layout = figure["data"], figure["layout"]
    (marker,) = layout["shapes"]
    (_, right), (_, top) = layout["xaxis"]["range"], layout["yaxis"]["range"]
    places = np.column_stack([line["x"], line["y"]]) / (right, top) * (1000, -1000) + (0, 1000)
    path = "M" + " ".join(f"{x:.0f}" for x in places.flat)
    name = layout["yaxis"]["title"]["text"]
    left, bottom = min(marker["xanchor"] / right, 1), marker["yanchor"] / top
    drawing = div(
        "curve",
        strokes(1000, 1000, [(path, BLUE, 2)]),
        div("upright", "cluster precision" if name == "precision" else "number of words"),
        div("marker", style=f"left:{left:.1%};bottom:{bottom:.1%}"),
    )
    ticks = div("axis", *(tag("span", text) for text in (0, _AXIS, f"{right:g}")))
    if not state.live:
        return tag("div", drawing, ticks)
    return div("plotly", drawing, ticks, data_figure=json.dumps(figure), data_x=State.at.__name__)


def counts(state: State) -> str:
    """How many words there are, and at which threshold."""
    vocabulary, tree = state.vocabulary, state.fitted.tree
    singletons = int(np.count_nonzero(vocabulary.occurrences.sizes == 1))
    at = f" at t = {exact_text(tree, state.threshold)}" if tree else ""
    lone = f", {count(singletons, 'singleton')}" if singletons else ""
    return f"{count(len(vocabulary), 'word')}{lone}{at}"


def curve_pane(state: State) -> Html:
    """The counts, under the curve and its slider if the words come from a tree."""
    tree, fitted = state.fitted.tree, state.fitted.threshold
    total = tag("b", counts(state), class_="counts")
    unlabelled = note(_NO_CLASSES) if state.features.images.labels is None else ""
    if tree is None:
        return tag("div", total, unlabelled)
    back = link((State.at, fitted), f"Back to the fitted t = {exact_text(tree, fitted)}")
    stops = slider_stops(tree, state.live)
    reach = {"min": 0, "max": stops[-1], "step": stops[1], "value": state.threshold}
    slider = tag("input", type="range", aria_label="Threshold", **reach, **wired((State.at,)))
    line = div("toolbar", total, "" if state.vocabulary is state.fitted else back)
    return tag("div", curve(state), slider, line, unlabelled)


def _curve_at(tree: WordTree, thresholds: tuple) -> list[float]:
    table = tree.curve
    rows = np.searchsorted(table["threshold"], thresholds, "right") - 1
    return table["precision" if "precision" in table else "words"].to_numpy()[rows].tolist()
