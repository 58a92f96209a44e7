"""Search: the query, its best match in each other picture, and pictures like the whole."""

from typing import Any

import numpy as np

from bowlab.explorer.pointing import pointable
from bowlab.explorer.rows import sized
from bowlab.explorer.state import Spot, State, gesture
from bowlab.plots.display import beside
from bowlab.plots.html import Html, div, tag
from bowlab.plots.mosaic import Row
from bowlab.plots.patches import Tile
from bowlab.plots.scene import Scene
from bowlab.vocabulary.search import similar_images, similar_patches
from bowlab.vocabulary.vocabulary import Vocabulary


@gesture
def look_at(state: State, image: int) -> State:
    """Show a training image on the right."""
    return state.put("pointed", Spot(state.scene_of(image)))


def parts(state: State) -> list[Any]:
    state = state.with_tab("Search")
    assert state.query
    scene = state.query.scene
    picture = pointable(state, "query", title=f"The query, in {scene.title}", outlined=())
    matches = [
        tile._replace(mark="chosen" if tile.action[1] == state.patch else "")
        for tile in state.cached(_matches)(state.fitted, state.query)
    ]
    alike = state.cached(_alike)(state.vocabulary, scene)
    nearest = f"The best match of the {'box' if state.query.box else 'patch'} in other pictures"
    return [
        picture,
        sized(
            state, [Row(matches)], nearest, 6, "Each number is a distance: 0 would be identical."
        ),
        sized(
            state,
            [Row(alike)],
            "Pictures with the most words in common",
            12,
            "Each number runs from 0, for no word in common, to 1. Rare words count for more.",
        ),
    ]


def pane(state: State) -> Html:
    picture, matches, alike = parts(state)
    return div("search", beside(picture, matches), tag("div", alike))


def _matches(fitted: Vocabulary, query: Spot) -> list[Tile]:
    scene, row, box = query
    if row is None:
        return []
    wanted = scene.features if box else scene.features.take(np.array([row]))
    found = similar_patches(fitted, wanted, box=box, count=24)
    regions = fitted.occurrences.features.take(found.index.to_numpy(int))
    regions.positions, regions.scales = found[["x", "y"]].to_numpy(), found["scale"].to_numpy()
    regions.angles = regions.angles * (box is None)  # A box is matched upright.
    return [
        Tile(regions, place, (State.with_patch, patch), caption=f"{distance:.2f}")
        for place, (patch, distance) in enumerate(found["distance"].items())
    ]


def _alike(vocabulary: Vocabulary, scene: Scene) -> list[Tile]:
    images = vocabulary.occurrences.features.images
    found = similar_images(vocabulary, scene.features if scene.image is None else scene.image)
    return [
        Tile(images, image, (look_at, image), caption=f"{similarity:.2f}")
        for image, similarity in found[found > 0].items()
    ]
