"""Panes that look at words: rankings, the map, a word's history, and the selected word."""

import functools
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePath

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from bowlab.explorer import questions
from bowlab.explorer.curve_pane import at_threshold
from bowlab.explorer.state import PAGE_SIZE, State
from bowlab.plots.colours import class_colour
from bowlab.plots.display import beside
from bowlab.plots.html import (
    Action,
    Html,
    bars,
    count,
    div,
    legend,
    link,
    menu,
    note,
    paged,
    pager,
    tag,
    wired,
)
from bowlab.plots.mosaic import Mosaic, Row, members, tiles_of, word_row, word_summary, word_title
from bowlab.plots.patches import Tile
from bowlab.vocabulary.ranking import ranking_title
from bowlab.vocabulary.vocabulary import Vocabulary

_MAP_SHAPE = (8, 12)
_SIDE = 72


def sized(state: State, rows: list[Row], title: str = "", columns: int = 6) -> Mosaic:
    """A mosaic whose tiles are twice as large if they are to be enlarged."""
    zoom = 2 if state.enlarged else 1
    return Mosaic(rows, title, columns // zoom, _SIDE * zoom)


def clickable(state: State, row: Row, action: Action, on_patch: object = State.with_patch) -> Row:
    """A word's row, whose title does `action`. In a saved page its tiles do that too."""
    tiles = [
        tile._replace(
            action=(on_patch, tile.number) if state.live else action,
            mark="chosen" if state.live and tile.number == state.patch else "",
        )
        for tile in row.tiles
    ]
    return row._replace(tiles=tiles, action=action)


def word_rows(state: State, words: Iterable[int], patches: int = 6) -> list[Row]:
    """A row for each of some words of the cut on show."""
    rows = [word_row(state.vocabulary, word, patches) for word in words]
    return [clickable(state, row, (State.pick_word, state.threshold, row.word)) for row in rows]


def rankings(state: State, rows: int | None = None, patches: int = 6) -> list[Mosaic]:
    """The two rankings: by default, good words beside bad ones."""
    rows = rows or (6 if state.fitted.tree else 7)  # The curve takes the room of one.
    mosaics = []
    for ranking in (state.ranking, state.contrast):
        shown = word_rows(state, state.ranked(ranking)[:rows], patches)
        mosaics.append(sized(state, shown, ranking_title(state.vocabulary, ranking.by), patches))
    return mosaics


def rankings_pane(state: State) -> Html:
    titles = list(state.ranking_choices())
    columns = []
    for side, mosaic in zip(("ranking", "contrast"), rankings(state), strict=True):
        choice = menu((State.pick_ranking, side), "Rank by", titles, titles.index(mosaic.title))
        columns.append([choice, replace(mosaic, title="")])
    return tag("div", _selection(state), beside(*columns), legend(state.classes))


def word_grid(state: State) -> Mosaic:
    """The first ranking's top words, as one patch each, with like next to like."""
    vocabulary = state.vocabulary

    def tile(word: int, patch: int) -> Tile:
        mark = "dimmed" if state.words and word not in state.words else ""
        mark = "chosen" if word == state.word else mark
        action = State.pick_word, state.threshold, word
        return Tile(state.features, patch, action, mark, word_title(vocabulary, word))

    top = state.ranking.words(vocabulary, state.of_class)[: math.prod(_MAP_SHAPE)]
    tiles = [tile(word, patch) for word, patch in _laid_out(vocabulary, tuple(top.tolist()))]
    ranking = ranking_title(vocabulary, state.ranking.by)
    title = f"{ranking}: {count(len(tiles), 'word')}, like next to like"
    return Mosaic([Row(tiles)], title, _MAP_SHAPE[1], _SIDE)


def map_pane(state: State) -> Html:
    seen = json.dumps([state.threshold])
    grid = div("map", word_grid(state), data_drag=State.pick_words.__name__, data_value=seen)
    hint = note("Click a word, or drag over several to limit the rankings to them.")
    return tag("div", grid, _selection(state) or hint, legend(state.classes))


def history(state: State) -> list[Mosaic]:
    """The last merges that made the selected word, and those that come next."""
    tree, features = state.tree, state.features
    assert state.patch is not None and state.threshold is not None
    nodes = tree.ancestors(state.patch)
    merges = nodes[1:] - len(features)
    heights = tree.heights[merges]
    done = int(np.searchsorted(heights, state.threshold, "right"))

    def row(step: int) -> Row:
        left, right = tree.children[merges[step]]
        other = tree.points(right if left == nodes[step] else left)
        images = len(np.unique(features.image_index[other]))
        summary = f"{count(len(other), 'patch')} in {count(images, 'image')}"
        stride = math.ceil(len(other) / 6)
        tiles = tiles_of(features, other[::stride], (State.with_patch,))
        verb, crossing = "Absorbs at", heights[step]
        if step < done:
            verb, crossing = "Splits below", np.nextafter(heights[step], 0)
        return Row(tiles, f"{verb} t = {heights[step]:.3g}", summary, action=(State.at, crossing))

    past, future = range(max(done - 5, 0), done), range(done, len(merges))[:5]
    return [
        sized(state, [row(step) for step in reversed(past)], "It has absorbed"),
        sized(state, [row(step) for step in future], "It will absorb"),
    ]


def history_pane(state: State) -> Html:
    hint = note("The word follows the chosen patch. Click a merge to move the threshold past it.")
    return tag("div", hint, beside(*history(state)))


def word_patches(state: State) -> Mosaic:
    """The selected word's page of patches."""
    shown, _ = paged(state.members, state.page, PAGE_SIZE)
    action, chosen = ((State.with_patch,), state.patch) if state.live else (None, None)
    tiles = tiles_of(state.features, shown, action, chosen)
    row = Row(tiles, note=word_summary(state.vocabulary, state.word))
    title = f"Word {word_title(state.vocabulary, state.word)}{at_threshold(state)}"
    return sized(state, [row], title, 8)


def word_pane(state: State) -> Html:
    name = tag(
        "input",
        type="text",
        value=state.vocabulary.names.get(state.word, ""),
        placeholder="Name this word",
        aria_label="Name this word",
        **wired((State.name_word, state.threshold, state.word)),
    )
    resize = "Shrink" if state.enlarged else "Enlarge"
    zoom = link((State.with_enlarged, not state.enlarged), resize)
    switch = switch_link(state, questions.own_words(state)) if state.judgement else ""
    _, pages = paged(state.members, state.page, PAGE_SIZE)
    turn = pager((State.with_page,), state.page, pages, "More typical", "Less typical")
    toolbar = div("toolbar", name, zoom, switch)
    return div("word", word_patches(state), turn, toolbar, spread(state))


def switch_link(state: State, words: list[int]) -> Html:
    """Switches some of the classifier's words off, or on again if they all are off."""
    off = not set(words) <= set(state.judged.model.words_off_)
    which = f" the classifier's {len(words):,} words" if len(words) > 1 else ""
    return link((questions.switch, words, off), f"Switch {'off' if off else 'on'}{which}")


def _selection(state: State) -> Html:
    among = f"Among {count(len(state.words), 'selected word')}. "
    return note(among, link((State.with_words, []), "Show all")) if state.words else Html()


def spread(state: State, length: int = 3) -> Html:
    """The classes and the images that have most of the selected word."""
    found, images = state.vocabulary.occurrences, state.features.images

    def chart(title: str, counts: sparse.csr_array, name_of: Callable, class_of: Callable) -> list:
        entries = slice(counts.indptr[state.word], counts.indptr[state.word + 1])
        sizes, owners = counts.data[entries], counts.indices[entries]
        most = np.argsort(-sizes, kind="stable")[:length]
        colours = [class_colour(class_of(owner)) for owner in owners[most]]
        rest = f" ({length} of {len(sizes):,})" if len(sizes) > length else ""
        shown = bars(map(name_of, owners[most]), sizes[most], colours)
        return [note(title + rest), shown] if len(sizes) else []

    def file_name(image: int) -> str:
        return PurePath(images.title(image)).name

    by_class = chart("Images by class", found.class_images, images.classes.take, int)
    by_image = chart("Patches by image", found.by_image, file_name, images.main_class.take)
    return beside(*filter(None, [by_class, by_image]))


@functools.lru_cache(maxsize=2)
def _laid_out(vocabulary: Vocabulary, words: tuple[int, ...]) -> list[tuple[int, int]]:
    """Words with their most typical patches, in the order in which they fill the grid.

    The grid of descriptors is blurred, less each time, and every word moves to the cell that
    now suits it (linear assignment sorting, after Barthel and others).
    """
    found, columns = vocabulary.occurrences, _MAP_SHAPE[1]
    pairs = [(word, int(patch)) for word in words for patch in members(vocabulary, word)[:1]]
    if not pairs:
        return []
    points = found.features.descriptors[np.array([patch for _, patch in pairs])]
    points = points - points.mean(axis=0)
    likeness = points @ points.T
    order = np.arange(len(pairs))
    cells = np.column_stack(np.divmod(order, columns))
    gaps = ((cells[:, None] - cells) ** 2).sum(axis=2)
    for radius in np.geomspace(4, 0.7, 30):
        blur = np.exp(-gaps / (2 * radius**2))
        np.fill_diagonal(blur, 0.5)  # At full weight, a word would hold itself in its place.
        suits = blur / blur.sum(axis=1, keepdims=True) @ likeness[order]
        _, order = linear_sum_assignment(suits, maximize=True)
    return [pairs[place] for place in order]
