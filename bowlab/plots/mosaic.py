"""Rows of patches or images."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.models.inputs import images_of
from bowlab.plots.colours import class_colour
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
from bowlab.plots.patches import ALBUM, Tile
from bowlab.runtime.checks import check_count, check_index
from bowlab.runtime.files import PathLike
from bowlab.vocabulary.ranking import rank, ranking_title
from bowlab.vocabulary.vocabulary import Vocabulary, vocabulary_of

if TYPE_CHECKING:
    from bowlab.plots.figure import Plot


class Row(NamedTuple):
    """Tiles under a title. In a live view the title has an `action`, and a control may follow."""

    tiles: list[Tile]
    title: str = ""
    note: str = ""
    word: int | None = None
    action: Action | None = None
    control: str = ""
    colour: str | None = None  # Of a square before the title.


class Printable(ABC):
    """What shows itself in a notebook, and can be saved as a figure."""

    @abstractmethod
    def html(self) -> Html:
        """What a notebook or a page shows."""

    def __html__(self) -> Html:
        return self.html()

    def _repr_html_(self) -> str:
        return str(static(self))

    def parts(self) -> list[Any]:
        """What a figure shows, side by side."""
        return [self]

    def figure(self) -> "Plot":
        """The same, as a Matplotlib figure."""
        from bowlab.plots.printing import sheet  # Matplotlib is slow to import.

        return sheet(self.parts())

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg or .pdf."""
        self.figure().save(path)


@dataclass(repr=False)
class Mosaic(Printable):
    """Rows of tiles, each underlined in the colour of its class.

    A row wraps after `columns` tiles, and `side` is a tile's greatest size in screen pixels.
    """

    rows: list[Row]
    title: str = ""
    columns: int = 12
    side: int = 56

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
        heading = div("heading", self.title) if self.title else ""
        return div("mosaic", heading, *(rows or [note("There are none.")]))

    def _repr_html_(self) -> str:
        return str(static(self, legend(self.tiles[0].images.classes if self.tiles else [])))

    def _row(self, row: Row, squares: Iterator[Html]) -> Html:
        key = swatch(row.colour) if row.colour else ""
        title = link(row.action, row.title) if row.action else tag("b", row.title)
        words = div("words", key, title, " ", tag("span", row.note, class_="note"), title=row.note)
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
        Rank only the words that lean to this class.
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
        shown = [Row(tiles_of(each, range(len(each))), str(name)) for name, each in words.items()]
    elif isinstance(words, Features | ImageSet):
        shown = _listed(words, which, patches)
    else:
        vocabulary = vocabulary_of(words)
        which = "representative" if which is None else which
        if isinstance(which, str | pd.Series):
            title = ranking_title(vocabulary, which) if title is None else title
            which = rank(vocabulary, which, of_class)[:rows]
        if np.isscalar(which):
            shown = [word_row(vocabulary, which, rows * patches)]
        else:
            shown = [word_row(vocabulary, word, patches) for word in which]
    dashed = set(marked)
    for row in shown:
        row.tiles[:] = [t._replace(mark="marked") if t.number in dashed else t for t in row.tiles]
    whole = any(isinstance(tile.source, ImageSet) for row in shown for tile in row.tiles)
    longest = max((len(row.tiles) for row in shown), default=0)
    columns = min(longest, patches) or patches  # In a narrow place, unused columns would shrink it.
    return Mosaic(shown, title or "", columns, 84 if whole else 56)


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


@functools.lru_cache(maxsize=48)
def members(vocabulary: Vocabulary, word: int, varied: bool = False) -> np.ndarray:
    """`Occurrences.members`, remembered for the words on the screen."""
    return vocabulary.occurrences.members(word, varied=varied)


def word_row(vocabulary: Vocabulary, word: Any, patches: int) -> Row:
    """A word's most typical patches, from as many images as possible."""
    word = check_index("A word", word, len(vocabulary))
    tiles = tiles_of(vocabulary.occurrences.features, members(vocabulary, word, True)[:patches])
    return Row(tiles, word_title(vocabulary, word), word_summary(vocabulary, word), word)


def word_title(vocabulary: Vocabulary, word: int) -> str:
    """A word's number, and its name if it has one."""
    return f"#{word} {vocabulary.names.get(word, '')}".strip()


def word_summary(vocabulary: Vocabulary, word: int) -> str:
    """A word's top class, and how many patches and images it has."""
    patches, images, top, purity = _facts(vocabulary)
    size = f"{count(patches[word], 'patch')} in {count(images[word], 'image')}"
    return size if pd.isna(top[word]) else f"{purity[word]:.0%} {top[word]} · {size}"


@functools.lru_cache(maxsize=2)
def _facts(vocabulary: Vocabulary) -> list:
    table = vocabulary.occurrences.table
    return [table[name].array for name in ("patches", "images", "top class", "purity")]


def _listed(source: Features | ImageSet, which: Any, length: int) -> list[Row]:
    """The rows for some numbers, for a dict of them, or for the first of each class."""
    everything = np.arange(len(source))
    if which is not None:
        groups = which if isinstance(which, Mapping) else {"": which}
        chosen = {
            name: np.atleast_1d(everything[list(part) if isinstance(part, tuple) else part])
            for name, part in groups.items()
        }
        return [Row(tiles_of(source, numbers), str(name)) for name, numbers in chosen.items()]
    images = images_of(source)
    if isinstance(source, Features):
        noun, shows = "patch", images.membership[source.image_index]
    else:
        noun, shows = "image", images.membership
    classes = {name: everything[mask] for name, mask in zip(images.classes, shows.T, strict=True)}
    return [
        Row(tiles_of(source, numbers[:length]), str(name), count(len(numbers), noun))
        for name, numbers in (classes or {images.name: everything}).items()
    ]
