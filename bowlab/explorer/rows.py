"""Rows of patches that can be clicked, as several tabs show them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from bowlab.explorer.state import State
from bowlab.plots.html import Action, Html, link, paged, pager
from bowlab.plots.mosaic import Mosaic, Row, word_row

SIDE = 72  # Of a tile, in pixels.


def sized(
    state: State, rows: list[Row], title: str = "", columns: int = 6, caption: str = ""
) -> Mosaic:
    """A mosaic whose tiles are twice as large if they are to be enlarged."""
    zoom = 2 if state.enlarged else 1
    return Mosaic(rows, title, columns // zoom, SIDE * zoom, caption)


def page_of(state: State, name: str, items: Any, size: int) -> tuple[Any, Html]:
    """The page of a tab's list that is on show, and links to the others. Lists can shrink."""
    _, pages = paged(items, 0, size)
    page = min(state.pages.get(name, 0), pages - 1)
    turn = pager((State.turn, name), page, pages) if pages > 1 and state.live else Html()
    return paged(items, page, size)[0], turn


def clickable(state: State, row: Row, action: Action, on_patch: object = State.with_patch) -> Row:
    """A word's row, whose title does `action`. In a saved page its tiles do that too."""
    tiles = [
        tile._replace(
            action=(on_patch, tile.number) if state.live else action,
            mark="chosen" if state.live and tile.number == state.patch else tile.mark,
        )
        for tile in row.tiles
    ]
    return row._replace(tiles=tiles, action=action)


def word_rows(state: State, words: Iterable[int], patches: int = 6) -> list[Row]:
    """A row for each of some words of the cut on show."""
    off = state.off_on_show
    rows = [word_row(state.vocabulary, word, patches, state.of_class, off) for word in words]
    return [clickable(state, row, (State.pick_word, state.threshold, row.word)) for row in rows]


def of_the_model(state: State, row: Row) -> Row:
    """A row of a word of the classifier's own vocabulary, wherever the slider is."""
    first = [(State.model_patch, tile.number) for tile in row.tiles if state.live]
    return clickable(state, row, [*first, (State.model_word, row.word)][0], State.model_patch)


def model_row(state: State, word: int, note: str = "", patches: int = 6) -> Row:
    """One of the classifier's words, with its switch."""
    row = of_the_model(
        state, word_row(state.fitted, word, patches, state.of_class, state.words_off)
    )
    switch = switch_link(state, [word]) if state.live and state.judgement else ""
    return row._replace(note=f"{note} · {row.note}" if note else row.note, control=switch)


def weighted_rows(state: State, weights: pd.Series, label: object) -> list[Row]:
    """The classifier's words, each with what it adds to a score and how common it is in a class."""
    state = state.with_class(label)
    return [model_row(state, word, f"{weight:+.3f}") for word, weight in weights.items()]


def switch_link(state: State, words: list[int]) -> Html:
    """Switches some of the classifier's words off, or on again if they all are off."""
    off = not set(words) <= set(state.words_off)
    which = f" the classifier's {len(words):,} words" if len(words) > 1 else ""
    hint = f"Train the classifier again, {'without' if off else 'with'} these patches."
    return link((State.switch, words, off), f"Switch {'off' if off else 'on'}{which}", title=hint)
