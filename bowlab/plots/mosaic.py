"""Rows of patches or images, as HTML for the screen and as a figure for print."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.patches import Patch, Rectangle

from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.plots.colours import class_colour
from bowlab.plots.figure import Plot, plain
from bowlab.plots.html import Html, button, count, jpeg_uri, legend, note, styled, tag
from bowlab.plots.patches import cut_patch, thumbnail
from bowlab.runtime.checks import check_count, check_range
from bowlab.runtime.files import PathLike
from bowlab.runtime.parallel import map_blocks
from bowlab.vocabulary.occurrences import RANKINGS
from bowlab.vocabulary.vocabulary import Vocabulary, Words

Action = tuple[str, object]  # What a click tells a live view.


class Row(NamedTuple):
    """Some patches of a `Features`, or some whole images of an `ImageSet`, by number."""

    source: Features | ImageSet
    tiles: Sequence[int] | np.ndarray
    title: str = ""
    note: str = ""
    marked: Sequence[int] | np.ndarray = ()
    action: Action | None = None

    @property
    def images(self) -> ImageSet:
        return self.source.images if isinstance(self.source, Features) else self.source

    def image_of(self, tile: int) -> int:
        return int(self.source.image_index[tile] if isinstance(self.source, Features) else tile)

    def pixels(self, tile: int, side: int) -> np.ndarray:
        if isinstance(self.source, Features):
            return cut_patch(self.source, tile, side)
        return thumbnail(self.source, tile, side)


@dataclass(repr=False)
class Mosaic:
    """Rows of tiles, each underlined in the colour of its class. `side` is in screen pixels."""

    rows: list[Row]
    title: str = ""
    side: int = 48

    def __repr__(self) -> str:
        return f"<Mosaic: {count(len(self.rows), 'row')}>"

    def html(self, action: str | None = None, chosen: int | None = None) -> Html:
        """The rows. With an `action`, tiles and titles are buttons, and one may be `chosen`."""

        def draw(block: slice) -> list[Html]:
            return [self._row_html(row, action, chosen) for row in self.rows[block]]

        rows = [row for part in map_blocks(draw, len(self.rows), 1) for row in part]
        heading = tag("div", self.title, class_="heading") if self.title else ""
        return tag("div", heading, *(rows or [note("There are none.")]), class_="mosaic")

    def __html__(self) -> Markup:
        return self.html()

    def _repr_html_(self) -> str:
        return str(styled(self, legend(self.rows[0].images.classes if self.rows else [])))

    def _row_html(self, row: Row, action: str | None, chosen: int | None) -> Html:
        tiles = []
        for tile in row.tiles:
            image = row.image_of(tile)
            name = row.images.title(image)
            picture = tag(
                "img",
                src=jpeg_uri(row.pixels(tile, self.side)),
                alt=name,
                title=name,
                class_="chosen" if tile == chosen else "marked" if tile in row.marked else None,
                style=f"border-bottom:4px solid {class_colour(row.images.main_class[image])}",
            )
            tiles.append(button(action, tile, picture) if action else tag("span", picture))
        title = tag("b", row.title)
        if action and row.action:
            title = button(*row.action, row.title, class_="link")
        label = tag(
            "div", title, " ", tag("span", row.note, class_="note"), class_="label", title=row.note
        )
        return tag("div", label, tag("div", *tiles, class_="tiles"), class_="row")

    def figure(self) -> Plot:
        """The same rows, as a figure."""
        columns = max([8] + [len(row.tiles) for row in self.rows])
        inches, height = self.side / 96, 1.5 * max(len(self.rows), 1)
        plot = Plot((inches * columns + 0.3, inches * height + 1), layout="constrained")
        axes, keys = plot.subplots(), {}
        for number, row in enumerate(self.rows):
            top = 1.5 * number + 0.35
            axes.text(0, top - 0.06, plain(f"{row.title}  {row.note}".strip()), fontsize=7)
            for x, tile in enumerate(row.tiles):
                extent = (x, x + 0.96, top + 0.96, top)
                axes.imshow(row.pixels(tile, 3 * self.side), extent=extent, interpolation="none")
                index = row.images.main_class[row.image_of(tile)]
                axes.add_patch(Rectangle((x, top + 0.96), 0.96, 0.08, fc=class_colour(index)))
                if tile in row.marked:
                    axes.add_patch(Rectangle((x, top), 0.96, 0.96, fill=False, ls="--", lw=1.5))
                if index >= 0:
                    keys[plain(row.images.classes[index])] = Patch(color=class_colour(index))
        axes.set(xlim=(-0.02, columns), ylim=(height, 0), title=plain(self.title))
        axes.axis("off")
        if names := sorted(keys)[:30]:
            options: dict = {"loc": "outside lower center", "fontsize": 7, "frameon": False}
            plot.legend([keys[name] for name in names], names, ncols=columns // 2, **options)
        return plot

    def save(self, path: PathLike) -> None:
        """Write a .png, .svg or .pdf."""
        self.figure().save(path)


def mosaic(
    words: Vocabulary | Words,
    which: str | Iterable[int] = "representative",
    *,
    of_class: object = None,
    rows: int = 6,
    patches: int = 12,
    title: str | None = None,
) -> Mosaic:
    """A row of typical patches for each of some words.

    Parameters
    ----------
    words : a vocabulary, or a fitted algorithm or classifier
    which : word numbers, or a ranking: "representative", "mixed", "largest" or "single-image"
    of_class : class, optional
        Rank only the words that lean to this class.
    rows, patches : int
        The most ranked words, and the most patches of each, to show.
    """
    vocabulary = vocabulary_of(words)
    if not isinstance(which, str):
        return Mosaic([word_row(vocabulary, word, patches) for word in which], title or "")
    ranked = vocabulary.occurrences.rank(which, of_class)[: check_count("rows", rows)]
    return mosaic(vocabulary, ranked, patches=patches, title=title or RANKINGS[which])


def vocabulary_of(words: object) -> Vocabulary:
    """A vocabulary itself, or that of a fitted algorithm or model."""
    vocabulary = getattr(words, "vocabulary_", words)
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(
            f"Give a Vocabulary, or fit this {type(words).__name__} if it is an algorithm or model."
        )
    return vocabulary


def word_row(vocabulary: Vocabulary, word: int, patches: int, lead: str = "") -> Row:
    """A word's most typical patches, from as many images as possible. `lead` starts its note."""
    check_range("A word", word, 0, len(vocabulary) - 1)
    found = vocabulary.occurrences
    tiles = found.members(word, varied=True)[: check_count("patches", patches)]
    summary = lead + word_summary(vocabulary, word)
    return Row(found.features, tiles, word_title(vocabulary, word), summary, action=("word", word))


def word_title(vocabulary: Vocabulary, word: int) -> str:
    """A word's number, and its name if it has one."""
    return f"#{word} {vocabulary.names.get(word, '')}".strip()


def word_summary(vocabulary: Vocabulary, word: int) -> str:
    """How many patches, images and classes a word has."""
    table = vocabulary.occurrences.table
    nouns = {"patches": "patch", "images": "image", "classes": "class"}
    return ", ".join(count(n, noun) for name, noun in nouns.items() if (n := table.at[word, name]))


def gallery(images: ImageSet, per_class: int = 8) -> Mosaic:
    """The first images of each class, a row a class."""
    groups = dict(zip(images.classes, images.membership.T, strict=True))
    rows = [
        Row(images, np.flatnonzero(members)[:per_class], str(name), count(members.sum(), "image"))
        for name, members in (groups or {images.name: np.ones(len(images), bool)}).items()
    ]
    return Mosaic(rows, side=72)


def ranked_images(images: ImageSet, scores: np.ndarray, label: object, length: int = 6) -> Mosaic:
    """Fig. 5 of the VWA paper, from one class's score for each image."""
    order, truth = np.argsort(-scores, kind="stable"), images.labels[label].to_numpy()
    present, absent = order[truth[order] > 0], order[truth[order] < 0]
    rows = [
        Row(images, present[:length], "Found", "highest-ranked positives"),
        Row(images, present[::-1][:length], "Missed", "lowest-ranked positives"),
        Row(images, absent[:length], "False alarms", "highest-ranked negatives"),
    ]
    return Mosaic(rows, str(label), side=84)
