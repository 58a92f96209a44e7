"""Panes that look at pictures: the one on show, its word map, and where else its parts are."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bowlab.datasets.splitting import turns
from bowlab.explorer.judgement import Verdict
from bowlab.explorer.state import State
from bowlab.explorer.word_panes import clickable, sized
from bowlab.models.explanation import patch_contributions
from bowlab.plots.colours import YELLOW
from bowlab.plots.display import as_html, beside
from bowlab.plots.html import Html, count, div, legend, link, note, paged, pager, tag, wired
from bowlab.plots.mosaic import Mosaic, Row, tiles_of, word_title
from bowlab.plots.patches import Tile
from bowlab.plots.pictures import Annotated, heat_layer
from bowlab.plots.scene import Scene
from bowlab.plots.word_map import WordMap, mapped
from bowlab.vocabulary.search import similar_images, similar_patches
from bowlab.vocabulary.vocabulary import Vocabulary

_GALLERY_SIZE = 12
_PLACES = 4


def with_heat(picture: Annotated, verdict: Verdict) -> Annotated:
    """A picture whose patches are tinted by their words' shares in a verdict."""
    heat = patch_contributions(verdict.explanation, verdict.words)
    rival = f"against {verdict.label}" if verdict.rival is None else f"for {verdict.rival}"
    key = f"for {verdict.label}", rival
    return replace(picture, layer=heat_layer(picture.scene, heat), key=key)


def shown_picture(state: State) -> Annotated:
    """The picture on show, with the selected word outlined, and with heat if it was opened."""
    scene = state.scene
    outlined = np.flatnonzero(scene.words(state.vocabulary) == state.word)
    word = word_title(state.vocabulary, state.word)
    caption = f"Outlined: {count(len(outlined), 'patch')} of word {word}."
    picture = Annotated(
        scene.features, scene.title, outlined, state.spot, state.box, caption=caption, merged=True
    )
    if scene is state.opened and (verdict := state.verdict):
        picture = with_heat(picture, verdict)
        picture.title += f" looks like: {verdict.answer}"
    return picture


def shown_pane(state: State) -> Html:
    picture = replace(shown_picture(state), attributes=_pointing(opened=False))
    nearest = [] if state.spot is None else _nearest(state.vocabulary, state.scene, state.spot)
    links = [
        link((State.pick_nearby, state.threshold, word), word_title(state.vocabulary, word))
        + f" ({distance:.2f}) "
        for word, distance in nearest
    ]
    questions = (
        link((State.with_tab, "Search"), "Where else is this?"),
        link((State.open_shown,), "Word map"),
    )
    return div(
        "image",
        picture,
        note("Nearest words: ", *links) if links else "",
        div("toolbar", *questions, note("Click a spot, use the arrow keys, or drag a box.")),
    )


def places(state: State) -> Html:
    """The selected word's most typical patches, in their pictures."""
    images = state.features.image_index[state.members]
    pictures = []
    for image in pd.unique(images)[:_PLACES]:
        own = state.features.take(state.members[images == image]).of_images(image)
        picture = Annotated(own, outlined=range(len(own)), ink=YELLOW, merged=len(own) > 2)
        pictures.append(replace(picture, caption=own.images.title(0)))
    return tag("div", div("heading", "Where it is found"), div("places", *pictures))


def opened_map(state: State) -> WordMap:
    """The word map of the picture that was opened, or else of the one on show."""
    pick = State.pick_word, state.threshold
    shown = mapped(state.vocabulary, state.picture(opened=True), state.word, pick)
    shown.picture.attributes = _pointing(opened=True)
    rows = [clickable(state, row, (*pick, row.word)) for row in shown.legend.rows]
    return replace(shown, legend=sized(state, rows, shown.legend.title))


def picture_pane(state: State) -> Html:
    images, shown = state.features.images, opened_map(state)
    # The classes take turns, so that the first page has some of each.
    numbers = np.argsort(turns(images.main_class), kind="stable")
    if state.of_class is not None:
        numbers = np.flatnonzero(images.membership[:, images.classes == state.of_class])
    page, pages = paged(numbers, state.gallery_page, _GALLERY_SIZE)
    tiles = tiles_of(images, page, (State.with_image,), state.picture(opened=True).image)
    turn = pager((State.with_gallery_page,), state.gallery_page, pages)
    file = tag("label", "Open a file, or drop one here", tag("input", type="file"), class_="file")
    return tag(
        "div",
        div("toolbar", file, turn),
        Mosaic([Row(tiles)], columns=_GALLERY_SIZE, side=72),
        beside([div("large", shown.picture), shown.histogram], shown.legend),
    )


def matches(state: State) -> list[Mosaic]:
    """The best matches of the box or the spot in other images, and images like the whole."""
    if not len(state.scene.features):
        return []
    return [
        sized(state, [_matching_patches(state)], "Where else is this?", 8),
        sized(state, [_matching_images(state)], f"Images like {state.scene.title}", 8),
    ]


def _matching_patches(state: State) -> Row:
    found = (
        None if state.spot is None else _search(state.fitted, state.scene, state.spot, state.box)
    )
    if found is None or found.empty:
        return Row([], note="Click a spot or drag a box on the picture.")
    regions = state.features.take(found.index.to_numpy(int))
    regions.positions, regions.scales = found[["x", "y"]].to_numpy(), found["scale"].to_numpy()
    if state.box:
        regions.angles = np.zeros(len(regions))
    tiles = [
        Tile(regions, place, (State.with_patch, patch), caption=f"{distance:.2f}")
        for place, (patch, distance) in enumerate(found["distance"].items())
    ]
    query = "box" if state.box else "patch"
    return Row(tiles, note=f"The best match of the {query} in each image, by distance.")


def _matching_images(state: State) -> Row:
    tiles = [
        Tile(state.features.images, image, (State.with_image, image), caption=f"{similarity:.2f}")
        for image, similarity in _alike(state.vocabulary, state.scene).items()
    ]
    return Row(tiles, note="By the cosine of their words' tf-idf.")


def search_pane(state: State) -> Html:
    found = as_html(matches(state) or note("This picture has no patches to go by."))
    return tag("div", found, legend(state.classes))


def _pointing(opened: bool) -> dict[str, Any]:
    """The attributes of a picture that takes clicks, arrow keys and boxes."""
    others = {"data_step": State.step_in_picture.__name__, "data_drag": State.drag_box.__name__}
    return {**wired((State.click_picture, opened)), **others, "tabindex": 0}


@functools.lru_cache(maxsize=1)
def _nearest(vocabulary: Vocabulary, scene: Scene, spot: int) -> list[tuple[int, float]]:
    return list(vocabulary.nearest_words(scene.features.descriptors[spot], 3).items())


@functools.lru_cache(maxsize=1)
def _search(fitted: Vocabulary, scene: Scene, spot: int, box: tuple | None) -> pd.DataFrame:
    query = scene.features if box else scene.features.take(np.array([spot]))
    return similar_patches(fitted, query, box=box, count=24)


@functools.lru_cache(maxsize=1)
def _alike(vocabulary: Vocabulary, scene: Scene) -> pd.Series:
    image = scene.features if scene.image is None else scene.image
    return similar_images(vocabulary, image, count=16)
