"""The right of the explorer: the selected word, and the picture of the selected patch."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.explorer.pointing import pick_row, pointable
from bowlab.explorer.rows import sized, switch_link
from bowlab.explorer.state import PAGE_SIZE, State, gesture
from bowlab.explorer.threshold import at_threshold
from bowlab.plots.captions import word_summary, word_title
from bowlab.plots.colours import class_colour
from bowlab.plots.display import beside
from bowlab.plots.html import Html, bars, count, div, link, note, paged, pager, tag, wired
from bowlab.plots.mosaic import Mosaic, Row, tiles_of
from bowlab.plots.pictures import Annotated


@gesture
def name_word(state: State, threshold: float | None, word: int, name: str) -> State:
    """Names live in the vocabulary, so this is the one handler that changes something."""
    names = state.at(threshold).vocabulary.names
    names.pop(word, None)
    if name.strip():
        names[word] = name.strip()
    return state


@gesture
def ask(state: State, tab: str) -> State:
    """Put the picture on the right to the Search tab or the Picture tab."""
    return state.put("query" if tab == "Search" else "opened", None).with_tab(tab)


def word_patches(state: State) -> Mosaic:
    """The selected word's page of patches."""
    shown, _ = paged(state.members, state.page, PAGE_SIZE)
    action, chosen = ((State.with_patch,), state.patch) if state.live else (None, None)
    summary = word_summary(state.vocabulary, state.word, state.of_class)
    row = Row(tiles_of(state.features, shown, action, chosen), note=summary)
    title = f"Word {word_title(state.vocabulary, state.word)}{at_threshold(state)}"
    return sized(state, [row], title, 8)


def spread(state: State, length: int = 3) -> Html:
    """The classes and the images that have most of the selected word."""
    found, images = state.vocabulary.occurrences, state.features.images

    def chart(title: str, counts: sparse.csr_array, name_of: Callable, class_of: Callable) -> list:
        sizes = counts[state.word].toarray()
        most = np.argsort(-sizes, kind="stable")[: min(length, np.count_nonzero(sizes))]
        shown = bars(map(name_of, most), sizes[most], [class_colour(class_of(i)) for i in most])
        return [note(title), shown] if len(most) else []

    by_class = chart(
        "The classes with most pictures of this word", found.class_images, images.classes.take, int
    )
    by_image = chart(
        "The pictures with most patches of it", found.by_image, images.title, images.main_class.take
    )
    return beside(*filter(None, [by_class, by_image]))


def picture(state: State) -> Annotated:
    """The picture of the selected patch, with the selected word outlined."""
    shown = pointable(state, "shown")
    scene, row, _ = state.shown
    known = "" if scene.image is None else "the training picture "
    title = scene.title if row is None else f"The selected patch is from {known}{scene.title}"
    caption = f"Outlined: {count(len(shown.outlined), 'patch')} of word #{state.word}."
    return replace(shown, title=title, caption=caption)


def pane(state: State) -> Html:
    name = tag(
        "input",
        type="text",
        value=state.vocabulary.names.get(state.word, ""),
        placeholder="Name this word",
        aria_label="Name this word",
        **wired((name_word, state.threshold, state.word)),
    )
    zoom = link(
        (State.put, "enlarged", not state.enlarged), "Shrink" if state.enlarged else "Enlarge"
    )
    # At another threshold, these are the classifier's words that hold the selected one's patches.
    own = np.unique(state.fitted.occurrences.words[state.members]).tolist() or [state.word]
    toolbar = div("toolbar", name, zoom, switch_link(state, own) if state.judgement else "")
    _, pages = paged(state.members, state.page, PAGE_SIZE)
    turn = pager((State.put, "page"), state.page, pages, "More typical", "Less typical")
    questions = div(
        "toolbar",
        link((ask, "Search"), "Where else is this?"),
        link((ask, "Picture"), "All its words"),
        note("Click a spot, use the arrow keys, or drag a box."),
    )
    word = div("word", word_patches(state), turn, toolbar)
    image = div("image", picture(state), _words_here(state), questions)
    return tag("div", word, image, div("spread", spread(state)))


def _words_here(state: State) -> Html:
    """The word of each kind that is nearest to the chosen spot."""
    scene, row, _ = state.shown
    if row is None:
        return Html()
    places, vocabulary = scene.features.positions, state.vocabulary
    gaps = pd.Series(np.linalg.norm(places - places[row], axis=1))
    gaps[row] = -1
    rows = gaps.groupby(scene.features.kind_index).idxmin().to_numpy()
    links = [
        link((pick_row, near), f"{word_title(vocabulary, word)} ({vocabulary.kinds[word]})")
        for near, word in zip(rows, scene.words(vocabulary)[rows], strict=True)
    ]
    return div("toolbar", note("At this spot:"), *links) if len(links) > 1 else Html()
