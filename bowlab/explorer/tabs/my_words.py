"""My words: the words that have been named, and those that are switched off."""

import numpy as np

from bowlab.explorer.rows import model_row, page_of, sized, word_rows
from bowlab.explorer.selection import name_word
from bowlab.explorer.state import State, gesture
from bowlab.plots.display import beside
from bowlab.plots.html import Html, div, link, note, tag
from bowlab.plots.mosaic import Mosaic

_ROWS = 6


@gesture
def find_word(state: State, patch: int, size: int) -> State:
    """Move to a threshold at which a patch is in a word of this size, and select that word."""
    tree = state.fitted.require_tree()
    nodes = tree.ancestors(patch)
    node = nodes[tree.stop[nodes] - tree.start[nodes] == size][0]
    height = np.append(np.zeros(len(state.features)), tree.heights)[node]
    return state.at(height).with_patch(patch)


def parts(state: State) -> list[Mosaic]:
    return [mosaic for mosaic, _ in _lists(state)]


def pane(state: State) -> Html:
    words = state.vocabulary.occurrences.words
    sizes = np.bincount(words)
    store: dict = state.fitted.name_store if state.fitted.tree else {}
    elsewhere = [
        link((find_word, patches[0], len(patches)), name)
        for patches, name in store.items()
        if sizes[words[patches[0]]] != len(patches)
    ]
    others = div("toolbar", note("Named at other thresholds:"), *elsewhere) if elsewhere else ""
    return tag("div", others, beside(*_lists(state)))


def _lists(state: State) -> list[tuple[Mosaic, Html]]:
    """A page of each list, and the links that turn it."""
    names, turn = page_of(state, "named", [*state.vocabulary.names], _ROWS)
    rows = [
        row._replace(control=link((name_word, state.threshold, row.word, ""), "Remove name"))
        for row in word_rows(state, names)
    ]
    lists = [(sized(state, rows, f"Named: {len(state.vocabulary.names):,}"), turn)]
    if state.judgement:
        off, turn = page_of(state, "off", state.words_off, _ROWS)
        rows = [model_row(state, word) for word in off]
        lists.append((sized(state, rows, f"Switched off: {len(state.words_off):,}"), turn))
    return lists
