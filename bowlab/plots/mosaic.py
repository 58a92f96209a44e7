"""Rows of patches or images."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.models.inputs import images_of
from bowlab.plots.captions import origin, sample_note, word_summary, word_title
from bowlab.plots.colours import YELLOW, class_colour
from bowlab.plots.html import (
    Action,
    Html,
    count,
    div,
    legend,
    link,
    note,
    static,
    swatch,
    tag,
    wired,
)
from bowlab.plots.patches import ALBUM, Tile, UnavailableError
from bowlab.plots.printing import Printable, wrapped
from bowlab.runtime.checks import check_count, check_index
from bowlab.vocabulary.ranking import rank, ranking_title
from bowlab.vocabulary.vocabulary import Vocabulary, vocabulary_of

_TILE = 0.6  # Inches across, in a figure.
_LINE = 0.24  # The height of a line of small print there, in tiles.
_MARKS: dict[str, dict] = {
    "chosen": {"ec": YELLOW, "lw": 2},
    "marked": {"ec": "black", "lw": 1.5, "ls": "--"},
}


class Row(NamedTuple):
    """Tiles under a title. In a live view the title has an `action`, and a control may follow."""

    tiles: list[Tile]
    title: str = ""
    note: str = ""
    word: int | None = None
    action: Action | None = None
    control: str = ""
    colour: str | None = None  # Of a square before the title.


@dataclass(repr=False)
class Mosaic(Printable):
    """Rows of tiles, each underlined in the colour of its class.

    A row wraps after `columns` tiles, and `side` is a tile's greatest size in screen pixels.
    """

    rows: list[Row]
    title: str = ""
    columns: int = 12
    side: int = 56
    caption: str = ""

    def __repr__(self) -> str:
        return f"<Mosaic: {count(len(self.rows), 'row')}>"

    @property
    def words(self) -> list[int]:
        """The words that its rows show."""
        return [row.word for row in self.rows if row.word is not None]

    @property
    def tiles(self) -> list[Tile]:
        return [tile for row in self.rows for tile in row.tiles]

    def html(self) -> Html:
        """The title and the rows."""
        squares = iter(ALBUM.get().squares(self.tiles, self.side))
        rows = [self._row(row, squares) for row in self.rows]
        return self.framed("mosaic", *rows or [note("There are none.")])

    def inches(self) -> float:
        return _TILE * max(self.columns, 4)

    def meanings(self) -> dict[str, str]:
        tiles = sorted((tile for tile in self.tiles if tile.label >= 0), key=lambda t: t.label)
        return {class_colour(tile.label): tile.images.classes[tile.label] for tile in tiles}

    def draw(self, axes: Any) -> float:
        """Draw with a tile as the unit, and give the height in inches."""
        top = 0.0
        for row in self.rows:
            if label := wrapped(f"{row.title}  {row.note}".strip(), self.inches() - 0.2):
                axes.bar(0, 0.2, 0.2, top + 0.04, align="edge", fc=row.colour or "none")
                axes.text(0.3 if row.colour else 0, top + 0.05, label, va="top")
                top += _LINE * len(label.splitlines()) + 0.07
            pitch = 1.1 + _LINE * any(tile.caption for tile in row.tiles)
            for place, tile in enumerate(row.tiles):
                _draw_tile(axes, tile, place % self.columns, top + place // self.columns * pitch)
            top += pitch * np.ceil(len(row.tiles) / self.columns) + 0.08
        axes.set(xlim=(-0.03, self.inches() / _TILE), ylim=(max(top, 1), -0.03), aspect="equal")
        return _TILE * max(top, 1)

    def _repr_html_(self) -> str:
        return str(static(self, legend(self.tiles[0].images.classes if self.tiles else [])))

    def _row(self, row: Row, squares: Iterator[Html]) -> Html:
        key = swatch(row.colour) if row.colour else ""
        title = link(row.action, row.title) if row.action else tag("b", row.title)
        words = div("words", key, title, " ", tag("span", row.note, class_="note"))
        label = div("label", words, row.control) if row.title or row.note else ""
        tiles = [self._tile(tile, next(squares)) for tile in row.tiles]
        room = f"max-width:{self.columns * (self.side + 2)}px"
        return div("row", label, div("tiles", *tiles, style=room))

    def _tile(self, tile: Tile, square: Html) -> Html:
        return tag(
            "button" if tile.action else "span",
            square,
            tag("span", class_="stripe", style=f"background:{class_colour(tile.label)}"),
            tag("span", tile.caption, class_="caption") if tile.caption else "",
            class_=f"tile {tile.mark}".strip(),
            style=f"width:{int(10_000 / self.columns) / 100}%",
            title=tile.images.title(tile.image),
            **(wired(tile.action) if tile.action else {}),
        )


def _draw_tile(axes: Any, tile: Tile, x: float, y: float) -> None:
    try:
        alpha = 0.3 if tile.mark == "dimmed" else 1
        axes.imshow(tile.pixels(160), extent=(x, x + 0.96, y + 0.96, y), alpha=alpha)
    except UnavailableError as fault:
        axes.text(x + 0.48, y + 0.48, str(fault), fontsize=6, ha="center")
    axes.bar(x, 0.08, 0.96, y + 0.96, align="edge", fc=class_colour(tile.label))
    if tile.mark in _MARKS:
        axes.bar(x, 0.96, 0.96, y, align="edge", fill=False, **_MARKS[tile.mark])
    caption = tile.caption if len(tile.caption) < 13 else f"{tile.caption[:11]}…"
    axes.text(x, y + 1.08, caption, fontsize=6, va="top")


def mosaic(
    words: Any,
    which: Any = None,
    *,
    of_class: object = None,
    rows: int = 6,
    patches: int = 12,
    title: str | None = None,
    marked: Iterable[int] = (),
) -> Mosaic:
    """Show words as rows of their typical patches; or show any patches or images.

    Parameters
    ----------
    words : a vocabulary, a fitted algorithm or classifier, Features or ImageSet
        Or a dict from titles to Features or ImageSets, for a row of each.
    which : optional
        For words: one number or several; a Series of scores by word; or "representative" (the
        default), "mixed", "detailed", "largest", "single-image" or "shortcut".
        For Features or an ImageSet: numbers or a mask, or a dict from titles to these. By
        default, the first of each class.
    of_class : class, optional
        Rank only the words that are commoner in this class, and say by how much.
    rows, patches : int
        The most ranked words to show, and the tiles in a row. One word fills all the rows.
    title : str, optional
    marked : numbers, optional
        Patches or images to outline with dashes.

    Returns
    -------
    Mosaic
        It shows itself in a notebook. It has `words`, `figure()` and `save(path)`.

    Examples
    --------
    >>> mosaic(ImageSet([np.eye(9)] * 3, ["owl", "cat", "owl"]))
    <Mosaic: 2 rows>
    """
    check_count("patches", patches)
    check_count("rows", rows)
    if isinstance(words, Mapping):
        shown = Mosaic([Row(tiles_of(x, range(len(x))), str(name)) for name, x in words.items()])
    elif isinstance(words, Features | ImageSet):
        shown = Mosaic(_listed(words, which, patches)).made_from(f"From {images_of(words).name}.")
    else:
        shown = _of_words(
            words, "representative" if which is None else which, of_class, rows, patches
        )
    dashed = set(marked)
    for row in shown.rows:
        row.tiles[:] = [t._replace(mark="marked") if t.number in dashed else t for t in row.tiles]
    longest = max((len(row.tiles) for row in shown.rows), default=0)
    shown.columns = min(longest, patches) or patches  # Unused columns would shrink a narrow one.
    shown.side = 84 if any(isinstance(tile.source, ImageSet) for tile in shown.tiles) else 56
    shown.title = shown.title if title is None else title
    return shown


def tiles_of(
    source: Features | ImageSet,
    numbers: Iterable[int],
    action: Action | None = None,
    chosen: int | None = None,
) -> list[Tile]:
    """Some patches or images. A click adds the tile's number to `action`."""
    return [
        Tile(source, n, (*action, n) if action else None, "chosen" if n == chosen else "")
        for n in map(int, numbers)
    ]


def word_row(
    vocabulary: Vocabulary,
    word: Any,
    patches: int,
    of_class: object = None,
    off: Container[int] | None = None,
) -> Row:
    """A word's most typical patches, from as many images as possible.

    A word that is `off` is marked. By default those are the words that the vocabulary has as off.
    """
    word = check_index("A word", word, len(vocabulary))
    found = vocabulary.occurrences
    is_off = word in (vocabulary.off if off is None else off)
    typical = found.members(word, varied=True)[:patches].tolist()
    tiles = [Tile(found.features, patch, mark="dimmed" if is_off else "") for patch in typical]
    title = word_title(vocabulary, word) + (" (switched off)" if is_off else "")
    return Row(tiles, title, word_summary(vocabulary, word, of_class, brief=True), word)


def _of_words(words: object, which: Any, of_class: object, rows: int, patches: int) -> Mosaic:
    """The mosaic of one word, of several, or of the top of a ranking."""
    vocabulary, title = vocabulary_of(words), ""
    if isinstance(which, str | pd.Series):
        title, which = ranking_title(vocabulary, which), rank(vocabulary, which, of_class)[:rows]
    chosen, length = ([which], rows * patches) if np.isscalar(which) else (which, patches)
    shown = [word_row(vocabulary, word, length, of_class) for word in chosen]
    return Mosaic(shown, title, caption=sample_note(vocabulary)).made_from(
        origin(vocabulary, words)
    )


def _listed(source: Features | ImageSet, which: Any, length: int) -> list[Row]:
    """The rows for some numbers, for a dict of them, or for the first of each class."""
    everything, images = np.arange(len(source)), images_of(source)
    if which is not None:
        return [
            Row(
                tiles_of(source, everything[list(x) if isinstance(x, tuple) else x].ravel()),
                str(name),
            )
            for name, x in (which if isinstance(which, Mapping) else {"": which}).items()
        ]
    noun = "patch" if isinstance(source, Features) else "image"
    shows = images.membership[getattr(source, "image_index", everything)]
    classes = {name: everything[mask] for name, mask in zip(images.classes, shows.T, strict=True)}
    return [
        Row(tiles_of(source, numbers[:length]), str(name), _some(length, len(numbers), noun))
        for name, numbers in (classes or {images.name: everything}).items()
    ]


def _some(shown: int, total: int, noun: str) -> str:
    return (f"the first {shown} of " if total > shown else "") + count(total, noun)
