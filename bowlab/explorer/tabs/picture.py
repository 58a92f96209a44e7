"""Picture: one picture in the colours of its words, under a gallery to choose it from."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bowlab.datasets.pixels import read_picture
from bowlab.datasets.splitting import turns
from bowlab.explorer.pointing import pointable
from bowlab.explorer.rows import clickable, page_of, sized
from bowlab.explorer.state import State, gesture
from bowlab.plots.display import beside
from bowlab.plots.html import Html, div, link, note, tag
from bowlab.plots.mosaic import Mosaic, Row, tiles_of
from bowlab.plots.word_map import WordMap, mapped

_GALLERY_SIZE = 12


@gesture
def open_file(state: State, name: str, content: bytes | None = None) -> State:
    """Open a picture that was dropped on the view."""
    if content is None:
        raise ValueError(f"{name} is over 10 MB. Set view.image to its path instead.")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / Path(name).name
        file.write_bytes(content)
        scene = state.scene_of(read_picture(file).pixels)
    return state.opening(replace(scene, title=name))


def parts(state: State) -> list[Any]:
    return _word_map(state.with_tab("Picture")).parts()


def pane(state: State) -> Html:
    images, shown = state.features.images, _word_map(state)
    # The classes take turns, so that the first page has some of each.
    numbers = np.argsort(turns(images.main_class), kind="stable")
    if state.of_class is not None:
        numbers = np.flatnonzero(images.membership[:, images.classes == state.of_class])
    page, turn = page_of(state, "gallery", numbers, _GALLERY_SIZE)
    tiles = tiles_of(
        images, page, (State.with_image,), state.opened.image if state.opened else None
    )
    file = tag("label", "Open a file, or drop one here", tag("input", type="file"), class_="file")
    why, verdict = link((State.with_tab, "Predictions"), "Why?"), state.verdict
    answer = (
        note("The classifier's answer is ", tag("b", verdict.answer), ". ", why) if verdict else ""
    )
    return tag(
        "div",
        div("toolbar", file, turn),
        Mosaic([Row(tiles)], columns=_GALLERY_SIZE, side=72),
        beside([div("large", shown.pictures[0]), answer, shown.histogram], shown.legend),
    )


def _word_map(state: State) -> WordMap:
    assert state.opened
    pick = State.pick_word, state.threshold
    shown = mapped(state.vocabulary, state.opened, state.word, pick)
    shown.pictures[0].attributes = pointable(state, "opened").attributes
    rows = [clickable(state, row, (*pick, row.word)) for row in shown.legend.rows]
    return replace(shown, legend=sized(state, rows, shown.legend.title))
