"""One image in the colours of its words, with its histogram."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import pandas as pd

from bowlab.features.features import Features
from bowlab.plots.captions import kind_of, origin, word_title
from bowlab.plots.display import beside
from bowlab.plots.html import Action, Html, count, div, note, tag, wired
from bowlab.plots.mosaic import Mosaic, word_row
from bowlab.plots.pictures import Annotated
from bowlab.plots.printing import Printable
from bowlab.plots.scene import Scene
from bowlab.runtime.parallel import blas_for
from bowlab.vocabulary.vocabulary import Vocabulary, vocabulary_of

_MAP_SIDE = 640  # The pixels along the layer's longer side.
_GRID_PATCHES = 30  # So many patches of one size must lie on a grid.
_HISTOGRAM_WORDS = 60
_ALIKE = "The colours are only labels, and like words get like ones."


@dataclass(repr=False)
class WordMap(Printable):
    """An image in the colours of each kind of word, its histogram, and its commonest words."""

    pictures: list[Annotated]
    histogram: Html
    legend: Mosaic

    def html(self) -> Html:
        """The legend goes beside one map, and under several in a column for each."""
        rows, n = self.legend.rows, len(self.pictures)
        maps = div(
            "column", beside(*self.pictures), self.histogram, style=f"flex-basis:{280 * n}px"
        )
        parts = [rows[i * len(rows) // n : (i + 1) * len(rows) // n] for i in range(n)]
        legend = beside(*(replace(self.legend, rows=part, title="") for part in parts))
        return div("beside", maps, div("column", div("heading", self.legend.title), legend))

    def parts(self) -> list[Any]:
        return [*self.pictures, self.legend]


def word_map(words: object, image: Any) -> WordMap:
    """Show an image with each patch in the colour of its word. Like words get like colours.

    Each kind of word, such as shape or colour, has a map of its own.

    Parameters
    ----------
    words : a vocabulary, or a fitted algorithm or classifier
    image : int, path, array, or an ImageSet or Features of one image
        A number is that of a training image.

    Returns
    -------
    A picture, with its histogram and a legend of its commonest words, that shows itself in a
    notebook. It has `figure()` and `save(path)`.

    Examples
    --------
    >>> from bowlab import DenseSIFT, KMeansWords
    >>> features = DenseSIFT().extract([np.eye(64)])
    >>> len(word_map(KMeansWords(3).fit(features), np.eye(48)).legend.words)
    3
    """
    vocabulary = vocabulary_of(words)
    return mapped(vocabulary, Scene.of(vocabulary, image)).made_from(origin(vocabulary, words))


def mapped(
    vocabulary: Vocabulary, scene: Scene, chosen: int | None = None, pick: Action | None = None
) -> WordMap:
    """`word_map` of a scene. With a `chosen` word, only the map of its kind is drawn.

    A click on a bar of the histogram gives `pick` the word.
    """
    words = scene.words(vocabulary)
    counts = pd.Series(words).value_counts()
    by_kind = counts.groupby(vocabulary.kind_index[counts.index])
    inks = np.zeros((len(vocabulary), 3), np.uint8)
    for _, own in by_kind:
        inks[own.index] = _word_colours(vocabulary, own.index)

    def picture(example: int) -> Annotated:
        rows = np.flatnonzero(vocabulary.kind_index[words] == vocabulary.kind_index[example])
        layer = _map_layer(scene.features, rows, inks[words], words == chosen)
        noun = f"{kind_of(vocabulary, example)} word".strip()
        size = f"{count(len(rows), 'patch')} in {count(len(set(words[rows])), noun)}"
        title = f"The {noun}s of {scene.title}"
        return Annotated(scene.features, title, layer=layer, caption=f"{size}. {_ALIKE}")

    def commonest(n: int) -> pd.Series:
        """The kinds have equal shares of the places, and stay together."""
        top = by_kind.head(max(n // max(by_kind.ngroups, 1), 1))
        return top.sort_index(key=lambda word: vocabulary.kind_index[word], kind="stable")

    columns = [
        tag(
            "button" if pick else "span",
            class_="bin chosen" if word == chosen else "bin",
            style=f"height:{100 * n / counts.iat[0]:.0f}%;background:#{inks[word].tobytes().hex()}",
            title=f"{word_title(vocabulary, word)}: {count(n, 'patch')}",
            **(wired((*pick, word)) if pick else {}),
        )
        for word, n in commonest(_HISTOGRAM_WORDS).items()
    ]
    tallest = count(max(counts, default=0), "patch")
    scale = f"Each bar is one of its commonest words. The tallest has {tallest}."
    rows = [
        word_row(vocabulary, word, 6)._replace(
            note=f"{kind_of(vocabulary, word)} · {count(n, 'patch')} here".lstrip(" ·"),
            colour=f"#{inks[word].tobytes().hex()}",
        )
        for word, n in commonest(6).items()
    ]
    examples = (
        np.unique(vocabulary.kind_index, return_index=True)[1] if chosen is None else [chosen]
    )
    histogram = tag("div", div("histogram", *columns), note(scale))
    return WordMap([*map(picture, examples)], histogram, Mosaic(rows, "Its commonest words", 6))


def _word_colours(vocabulary: Vocabulary, words: pd.Index) -> np.ndarray:
    """RGB by word: its rank along each of the three principal axes of these words' centres."""
    _, first_centre = np.unique(vocabulary.word_of_centre, return_index=True)
    centres = vocabulary.centres[first_centre[words]]
    centred = centres - centres.mean(axis=0)
    with blas_for(centred.shape[1]):
        _, directions = np.linalg.eigh(centred.T @ centred)
    places = centred @ directions.take([-1, -2, -3], axis=1, mode="wrap")
    return 25 + 230 * (places.argsort(axis=0).argsort(axis=0) + 1) // len(words)


def _map_layer(scene: Features, rows: np.ndarray, inks: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """A square for each of some rows; of a grid, for its finest size only. The `lit` get rims."""
    zoom = _MAP_SIDE / scene.sizes().max()
    layer = np.zeros((*np.ceil(zoom * scene.sizes()[0, ::-1]).astype(int), 4), np.uint8)
    rows = rows[np.argsort(-scene.scales[rows])]
    halves = 2 * np.sqrt(
        zoom * scene.scales[rows, None]
    )  # At full size they would hide each other.
    finest = rows[scene.scales[rows] == scene.scales[rows].min(initial=np.inf)]
    if len(finest) >= _GRID_PATCHES:
        steps = [
            np.diff(np.unique(x)).min(initial=2 * scene.scales.max())
            for x in scene.positions[finest].T
        ]
        rows, halves = finest, zoom * np.divide(steps, 2)
    centres = zoom * (scene.positions[rows] + 0.5)
    lows, highs = np.rint([centres - halves, centres + halves]).astype(int)
    for row, low, high in zip(rows, lows, highs, strict=True):
        cv2.rectangle(layer, low, high, [*inks[row].tolist(), 185], cv2.FILLED)
        if lit[row]:
            cv2.rectangle(layer, low + 2, high - 2, (255, 255, 255, 255), 2)
    return layer
