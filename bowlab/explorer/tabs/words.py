"""Words: two rankings side by side, by default good words and bad ones."""

from dataclasses import replace

import numpy as np

from bowlab.explorer.rows import sized, word_rows
from bowlab.explorer.state import Ranking, State, gesture
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, link, menu, note, tag
from bowlab.plots.mosaic import Mosaic
from bowlab.vocabulary.ranking import NEED_CLASSES, RANKINGS, ranking_title

_NO_CLASSES = "These pictures have no classes. To compare classes, put each in a folder of its own."


@gesture
def pick_ranking(state: State, side: str, number: int) -> State:
    return state.put(side, list(_choices(state).values())[number])


def parts(state: State, rows: int = 6, patches: int = 6) -> list[Mosaic]:
    """The top of each ranking, among the words that are chosen on the map."""
    mosaics = []
    for ranking in (state.ranking, state.contrast):
        words = state.ranked(ranking)
        words = words[np.isin(words, state.words)] if state.words else words
        title = ranking_title(state.vocabulary, ranking.by)
        mosaics.append(sized(state, word_rows(state, words[:rows], patches), title, patches))
    return mosaics


def pane(state: State) -> Html:
    titles, columns = list(_choices(state)), []
    for side, mosaic in zip(("ranking", "contrast"), parts(state), strict=True):
        choice = menu((pick_ranking, side), "Rank by", titles, titles.index(mosaic.title))
        columns.append([choice, replace(mosaic, title="")])
    return tag("div", "" if state.classes else note(_NO_CLASSES), limit(state), beside(*columns))


def limit(state: State) -> Html:
    """Says that the rankings are limited to some words, if they are."""
    among = f"The rankings are limited to {count(len(state.words), 'word')} from the map. "
    return note(among, link((State.put, "dragged", []), "Show all")) if state.words else Html()


def _choices(state: State) -> dict[str, Ranking]:
    """The rankings that the menus offer, by title."""
    named = [Ranking(name) for name in RANKINGS if state.classes or name not in NEED_CLASSES]
    choices = [*named, state.ranking, state.contrast]
    return {ranking_title(state.vocabulary, each.by): each for each in choices}
