"""History: the last merges that made the selected word, and those that come next."""

import math

import numpy as np

from bowlab.explorer.rows import sized
from bowlab.explorer.state import State
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count
from bowlab.plots.mosaic import Mosaic, Row
from bowlab.plots.patches import Tile


def parts(state: State) -> list[Mosaic]:
    """A click anywhere in a row moves the threshold past its merge, and keeps the patch."""
    tree, features = state.fitted.require_tree(), state.features
    nodes = tree.ancestors(state.patch or 0)
    merges = nodes[1:] - len(features)
    heights = tree.heights[merges]
    done = int((heights <= state.threshold).sum())

    def row(step: int, title: str, crossing: float) -> Row:
        left, right = tree.children[merges[step]]
        other = tree.points(right if left == nodes[step] else left)
        images = len(np.unique(features.image_index[other]))
        summary = f"{count(len(other), 'patch')} in {count(images, 'picture')}"
        action = State.at, crossing
        tiles = [Tile(features, int(n), action) for n in other[:: math.ceil(len(other) / 6)]]
        return Row(tiles, f"{title} t = {heights[step]:.3g}", summary, action=action)

    past = [row(i, "Leaves below", np.nextafter(heights[i], 0)) for i in range(done)[:-6:-1]]
    future = [row(i, "Joins at", heights[i]) for i in range(done, len(merges))[:5]]
    return [
        sized(state, past, "Patches that have joined the word"),
        sized(state, future, "Patches that will join it"),
    ]


def pane(state: State) -> Html:
    return beside(*parts(state))
