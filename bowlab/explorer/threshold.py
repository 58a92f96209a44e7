"""The top of the explorer: the curve, the threshold slider and the number of words."""

from bowlab.explorer.state import State
from bowlab.plots.curve import Curve, slider_stops
from bowlab.plots.html import Html, count, div, link, note, tag, wired

_PEAKS = {
    "global": "The fitted t is the peak of the thick line.",
    "above chance": "The fitted t is where the thick line is furthest above the thin one.",
    "none": (
        "No t does clearly better than shuffled classes, so the fitted t is where words recur "
        "most. There may be too few pictures, or these patches may not show how the classes differ."
    ),
}
_PRECISION = "Cluster precision is high when words keep to one class, yet recur in many pictures."


def exact_text(state: State, threshold: float | None) -> str:
    """Such as "t = 0.4", with as few digits as give the same cut when they are typed back."""
    short = state.fitted.require_tree().short_threshold(threshold or 0)
    return f"t = {short}".removesuffix(".0")


def at_threshold(state: State) -> str:
    """Such as " at t = 0.4", or nothing for words that have no tree."""
    return f" at {exact_text(state, state.threshold)}" if state.fitted.tree else ""


def counts(state: State) -> str:
    """How many words there are, and at which threshold."""
    return count(len(state.vocabulary), "word") + at_threshold(state)


def pane(state: State) -> Html:
    """The curve, its slider and the counts, if the words come from a tree."""
    tree, fitted = state.fitted.tree, state.fitted.threshold
    if tree is None:
        return Html()
    curve = Curve(tree, state.threshold, state.live)
    stops = slider_stops(tree, state.live)
    reach = {"min": 0, "max": stops[-1], "step": stops[1], "value": state.threshold}
    slider = tag("input", type="range", aria_label="Threshold", **reach, **wired((State.at,)))
    total = tag("b", counts(state), class_="counts")
    if not state.live:
        return tag("div", curve.html(), slider, div("toolbar", total))
    lone = int((state.vocabulary.occurrences.sizes == 1).sum())
    wanted = tag(
        "input", type="number", min=1, value=len(state.vocabulary), **wired((State.with_n_words,))
    )
    back = link((State.at, fitted), f"Back to the fitted {exact_text(state, fitted)}")
    line = div(
        "toolbar",
        total,
        note(f"{lone:,} have one patch only"),
        "" if state.vocabulary is state.fitted else back,
        tag("label", "Number of words ", wanted),
    )
    why = note(_PRECISION, " ", _PEAKS.get(state.peak, "")) if len(curve.lines) > 1 else ""
    return div("threshold", curve.html(State.at.__name__), slider, line, why)
