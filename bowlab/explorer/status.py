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
    if (held := judgement.held) is None:
        return Html()
    meaning = f"{_MEANINGS[held.measure]}, averaged over the classes."
    measure, figure = tag("abbr", held.measure, title=meaning), tag("b", f"{judgement.score:.1%}")
    pictures = count(len(held.images), "picture" if held.is_training else "new picture")
    before = f" At first it was {judgement.first.score:.1%}." * (judgement is not judgement.first)
    end = f" on {pictures}.{before} {held.note}"
    return tag("span", "The classifier's ", measure, " is ", figure, end, class_="score")


def pane(state: State) -> Html:
    if state.judgement is None:
        return Html()
    training = tag("span", "The classifier is being trained again…", class_="training")
    result = score(state.judgement) + _change(state) if state.is_settled else training
    off = link((State.with_tab, "My words"), f"{count(len(state.words_off), 'word')} switched off")
    links = off + link((State.switch, state.words_off, False), "Switch all on")
    return div("status", tag("span", result), links if state.words_off else "", role="status")


def _change(state: State) -> str:
    """What the words that were switched have done to the open picture's answer."""
    first = state.put("judgement", state.judged.first)
    if first.judgement is state.judgement or not (state.opened and first.verdict and state.verdict):
        return ""
    before, now = first.verdict.answer, state.verdict.answer
    change = f"is still {now}" if before == now else f"changes from {before} to {now}"
    return f" The answer for {state.opened.title} {change}."
