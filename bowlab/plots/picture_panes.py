"""Panes that look at pictures: the one on show, its word map, and where else its parts are."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bowlab.models.explanation import patch_contributions
from bowlab.plots.colours import YELLOW
from bowlab.plots.html import (
    Html,
    as_html,
    beside,
    count,
    div,
    legend,
    link,
    note,
    pager,
    tag,
    wired,
)
from bowlab.plots.judgement import Verdict
from bowlab.plots.mosaic import Mosaic, Row, tiles_of, word_title
from bowlab.plots.patches import Tile
from bowlab.plots.pictures import Annotated, WordMap, heat_layer, mapped
from bowlab.plots.questions import label_of
from bowlab.plots.scene import Scene
from bowlab.plots.state import State
from bowlab.plots.word_panes import clickable, sized
from bowlab.vocabulary.search import similar_images, similar_patches
from bowlab.vocabulary.vocabulary import Vocabulary

_GALLERY_SIZE = 12
_PLACES = 4


def with_heat(picture: Annotated, words: np.ndarray, verdict: Verdict) -> Annotated:
    """A picture whose patches are tinted by their words' shares in a verdict."""
    heat = patch_contributions(verdict.explanation, words)
    rival = f"against {verdict.label}" if verdict.rival is None else f"for {verdict.rival}"
    return replace(
        picture, layer=heat_layer(picture.scene, heat), key=(f"for {verdict.label}", rival)
    )


def shown_picture(state: State) -> list[Annotated]:
    """The picture on show, with the selected word outlined, and with heat if it was opened."""
    scene = state.scene
    outlined = np.flatnonzero(scene.words(state.vocabulary) == state.word)
    word = word_title(state.vocabulary, state.word)
    caption = f"Outlined: {count(len(outlined), 'patch')} of word {word}."
    picture = Annotated(
        scene.features, scene.title, outlined, state.spot, state.box, caption=caption, merged=True
    )
    if state.judgement and scene is state.opened and len(scene.features):
        verdict = state.judgement.verdict(scene, label_of(state))
        picture = with_heat(picture, scene.words(state.fitted, nearest=True), verdict)
        picture.title += f" looks like: {verdict.answer}"
    return [picture]


def shown_pane(state: State) -> Html:
    (picture,) = shown_picture(state)
    picture.attributes = _pointing(opened=False)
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
    features, pictures = state.features, []
    images = features.image_index[state.members]
    for image in pd.unique(images)[:_PLACES]:
        own = features.take(state.members[images == image]).of_images(image)
        name = own.images.title(0)
        pictures.append(
            Annotated(own, "", range(len(own)), caption=name, ink=YELLOW, merged=len(own) > 2)
        )
    return tag("div", div("heading", "Where it is found"), div("places", *pictures))


def opened_map(state: State) -> WordMap:
    """The word map of the picture that was opened, or else of the one on show."""
    scene, pick = state.picture(opened=True), (State.pick_word, state.threshold)
    shown = mapped(state.vocabulary, scene, state.word, pick)
    shown.picture.attributes = _pointing(opened=True)
    rows = [clickable(state, row, (*pick, row.word)) for row in shown.legend.rows]
    return replace(shown, legend=sized(state, rows, shown.legend.title))


def picture_pane(state: State) -> Html:
    images, shown = state.features.images, opened_map(state)
    # The classes take turns, so that the first page has some of each.
    classes = pd.Series(images.main_class)
    numbers = np.argsort(classes.groupby(classes).cumcount().to_numpy(), kind="stable")
    if state.of_class is not None:
        numbers = np.flatnonzero(images.membership[:, images.classes == state.of_class])
    page = numbers[state.gallery_page * _GALLERY_SIZE :][:_GALLERY_SIZE]
    tiles = tiles_of(images, page, State.with_image, state.picture(opened=True).image)
    pages = pager((State.with_gallery_page,), state.gallery_page, -(-len(numbers) // _GALLERY_SIZE))
    file = tag("label", "Open a file, or drop one here", tag("input", type="file"), class_="file")
    return tag(
        "div",
        div("toolbar", file, pages),
        Mosaic([Row(tiles)], columns=_GALLERY_SIZE, side=72),
        beside([div("large", shown.picture), shown.histogram], shown.legend),
    )


def matches(state: State) -> list[Mosaic]:
    """The best matches of the box or the spot in other images, and images like the whole."""
    scene, features = state.scene, state.features
    if not len(scene.features):
        return []
    found, alike = (
        _search(state.fitted, scene, state.spot, state.box),
        _alike(state.vocabulary, scene),
    )
    regions = features.take(found.index.to_numpy(int))
    regions.positions, regions.scales = found[["x", "y"]].to_numpy(), found["scale"].to_numpy()
    if state.box:
        regions.angles = np.zeros(len(regions))
    nearest = [
        Tile(regions, place, (State.with_patch, patch), caption=f"{distance:.2f}")
        for place, (patch, distance) in enumerate(found["distance"].items())
    ]
    similar = [
        Tile(features.images, image, (State.with_image, image), caption=f"{similarity:.2f}")
        for image, similarity in alike.items()
    ]
    about = f"The best match of the {'box' if state.box else 'patch'} in each image, by distance."
    about = about if nearest else "Click a spot or drag a box on the picture."
    return [
        sized(state, [Row(nearest, note=about)], "Where else is this?", 8),
        sized(
            state,
            [Row(similar, note="By the cosine of their words' tf-idf.")],
            f"Images like {scene.title}",
            8,
        ),
    ]


def search_pane(state: State) -> Html:
    found = as_html(matches(state) or note("This picture has no patches to go by."))
    return tag("div", found, legend(state.features.images.classes))


def _pointing(opened: bool) -> dict[str, Any]:
    """The attributes of a picture that takes clicks, arrow keys and boxes."""
    others = {"data_step": State.step_in_picture.__name__, "data_drag": State.drag_box.__name__}
    return {**wired((State.click_picture, opened)), **others, "tabindex": 0}


@functools.lru_cache(maxsize=1)
def _nearest(vocabulary: Vocabulary, scene: Scene, spot: int) -> list[tuple[int, float]]:
    return list(vocabulary.nearest_words(scene.features.descriptors[spot], 3).items())


@functools.lru_cache(maxsize=1)
def _search(fitted: Vocabulary, scene: Scene, spot: int | None, box: tuple | None) -> pd.DataFrame:
    if spot is None:
        return pd.DataFrame(columns=["x", "y", "scale", "distance"], dtype=float)
    query = scene.features if box else scene.features.take(np.array([spot]))
    return similar_patches(fitted, query, box=box, count=24)


@functools.lru_cache(maxsize=1)
def _alike(vocabulary: Vocabulary, scene: Scene) -> pd.Series:
    return similar_images(
        vocabulary, scene.features if scene.image is None else scene.image, count=16
    )
