"""The line above a classifier's tabs: its score, and what switching words off has changed."""

from bowlab.explorer.judgement import Judgement
from bowlab.explorer.state import State
from bowlab.plots.html import Html, count, div, link, tag

_MEANINGS = {
    "mean class accuracy": "The share of a class's pictures that it gets right",
    "mean average precision": "How well it ranks a class's pictures above the rest",
}


def score(judgement: Judgement) -> Html:
    """The validation score in a sentence, with the first if words have been switched."""
    if judgement.held is None:
        return Html()
    measure = tag(
        "abbr",
        judgement.held.measure,
        title=f"{_MEANINGS[judgement.held.measure]}, averaged over the classes.",
    )
    pictures = count(
        len(judgement.images), "picture" if judgement.held.is_training else "new picture"
    )
    before = (
        "" if judgement is judgement.first else f" At first it was {judgement.first.score:.1%}."
    )
    figure = tag("b", f"{judgement.score:.1%}")
    return tag(
        "span",
        "The classifier's ",
        measure,
        " is ",
        figure,
        f" on {pictures}.{before} {judgement.held.note}",
        class_="score",
    )


def pane(state: State) -> Html:
    if state.judgement is None:
        return Html()
    if not state.is_settled:
        result = tag("span", "The classifier is being trained again…", class_="training")
    else:
        result = score(state.judgement) + _change(state)
    off = link((State.with_tab, "My words"), f"{count(len(state.words_off), 'word')} switched off")
    restore = link((State.switch, state.words_off, False), "Switch all on")
    return div(
        "status", tag("span", result), *([off, restore] if state.words_off else []), role="status"
    )


def _change(state: State) -> str:
    """What the words that were switched have done to the open picture's answer."""
    first = state.judged.first
    if state.judgement is first or not (state.opened and state.verdict):
        return ""
    before, now = state.put("judgement", first).verdict.answer, state.verdict.answer
    change = f"is still {now}" if before == now else f"changes from {before} to {now}"
    return f" The answer for {state.opened.title} {change}."
