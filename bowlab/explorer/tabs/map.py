"""Map: the first ranking's top words, as one patch each, with like next to like."""

import json

import numpy as np
from scipy.optimize import linear_sum_assignment

from bowlab.explorer.rows import SIDE
from bowlab.explorer.state import State
from bowlab.explorer.tabs.words import limit
from bowlab.features.features import Features
from bowlab.plots.captions import word_title
from bowlab.plots.html import Html, count, div, tag
from bowlab.plots.mosaic import Mosaic, Row
from bowlab.plots.patches import Tile
from bowlab.vocabulary.ranking import ranking_title

_ROWS, _COLUMNS = 8, 12


def parts(state: State) -> list[Mosaic]:
    vocabulary, found, lit = state.vocabulary, state.vocabulary.occurrences, state.words
    top = state.ranked(state.ranking)[: _ROWS * _COLUMNS]
    patches = tuple(int(patch) for word in top for patch in found.members(word)[:1])
    tiles = []
    for patch in state.cached(_laid_out)(state.features, patches) if patches else []:
        word = found.words[patch]
        mark = "dimmed" if lit and word not in lit else "chosen" if word == state.word else ""
        action = State.with_patch, patch
        tiles.append(Tile(state.features, patch, action, mark, word_title(vocabulary, word)))
    title = f"{ranking_title(vocabulary, state.ranking.by)}: {count(len(tiles), 'word')}"
    return [Mosaic([Row(tiles)], title, _COLUMNS, SIDE)]


def pane(state: State) -> Html:
    grid = div(
        "map", *parts(state), data_drag=State.put.__name__, data_value=json.dumps(["dragged"])
    )
    return tag("div", grid, limit(state))


def _laid_out(features: Features, patches: tuple[int, ...]) -> list[int]:
    """Some patches, in the order in which they fill the grid.

    The grid of descriptors is blurred, less each time, and every patch moves to the cell that
    now suits it (linear assignment sorting, after Barthel and others).
    """
    points = features.descriptors[np.array(patches)]
    points = points - points.mean(axis=0)
    likeness = points @ points.T
    order = np.arange(len(patches))
    cells = np.column_stack(np.divmod(order, _COLUMNS))
    gaps = ((cells[:, None] - cells) ** 2).sum(axis=2)
    for radius in np.geomspace(4, 0.7, 30):
        blur = np.exp(-gaps / (2 * radius**2))
        np.fill_diagonal(blur, 0.5)  # At full weight, a word would hold itself in its place.
        suits = blur / blur.sum(axis=1, keepdims=True) @ likeness[order]
        _, order = linear_sum_assignment(suits, maximize=True)
    return [patches[place] for place in order]
