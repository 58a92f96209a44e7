"""One image in the colours of its words, with its histogram."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pandas as pd

from bowlab.features.features import Features
from bowlab.plots.captions import origin, word_title
from bowlab.plots.display import beside
from bowlab.plots.html import Action, Html, count, div, note, tag, wired
from bowlab.plots.mosaic import Mosaic, word_row
from bowlab.plots.pictures import Annotated, on_layer
from bowlab.plots.printing import Printable
from bowlab.plots.scene import Scene
from bowlab.runtime.parallel import blas_for
from bowlab.vocabulary.vocabulary import Vocabulary, vocabulary_of

_MAP_SIDE = 640  # The pixels along the layer's longer side.
_GRID_PATCHES = 30  # So many patches of one size must lie on a grid.
_HISTOGRAM_WORDS = 60
_WHITE = (255, 255, 255, 255)


@dataclass(repr=False)
class WordMap(Printable):
    """An image in the colours of its words, its histogram, and rows for its commonest words."""

    picture: Annotated
    histogram: Html
    legend: Mosaic

    def html(self) -> Html:
        return beside([self.picture, self.histogram], self.legend)

    def parts(self) -> list[Any]:
        return [self.picture, self.legend]


def word_map(words: object, image: Any) -> WordMap:
    """Show an image with each patch in the colour of its word. Like words get like colours.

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
    shown = mapped(vocabulary, Scene.of(vocabulary, image))
    shown.origin = origin(vocabulary, words)
    return shown


def mapped(
    vocabulary: Vocabulary, scene: Scene, chosen: int | None = None, pick: Action | None = None
) -> WordMap:
    """`word_map` of a scene. A click on a bar of its histogram gives `pick` the word."""
    words = scene.words(vocabulary)
    counts = pd.Series(words).value_counts()
    inks = _word_colours(vocabulary, counts.index)
    layer = _map_layer(scene.features, inks.loc[words].to_numpy(), words == chosen)
    size = f"{count(len(words), 'patch')} in {count(len(counts), 'word')}"
    caption = f"{size}. Like words have like colours."
    picture = Annotated(scene.features, scene.title, layer=layer, caption=caption)
    commonest = counts[:_HISTOGRAM_WORDS]
    colours = {word: f"#{inks.loc[word].to_numpy().tobytes().hex()}" for word in commonest.index}
    columns = [
        tag(
            "button" if pick else "span",
            class_="bin chosen" if word == chosen else "bin",
            style=f"height:{100 * n / commonest.iloc[0]:.0f}%;background:{colours[word]}",
            title=f"{word_title(vocabulary, word)}: {count(n, 'patch')}",
            **(wired((*pick, word)) if pick else {}),
        )
        for word, n in commonest.items()
    ]
    tallest = count(max(counts, default=0), "patch")
    scale = f"Its histogram: the {count(len(columns), 'commonest word')}, with up to {tallest}."
    rows = []
    for word, n in commonest[:6].items():
        row = word_row(vocabulary, word, 6)
        rows.append(row._replace(note=f"{count(n, 'patch')} here", colour=colours[word]))
    histogram = tag("div", div("histogram", *columns), note(scale))
    return WordMap(picture, histogram, Mosaic(rows, "Its commonest words", 6))


def _word_colours(vocabulary: Vocabulary, words: pd.Index) -> pd.DataFrame:
    """RGB by word: its rank along each of the three principal axes of these words' centres."""
    _, first_centre = np.unique(vocabulary.word_of_centre, return_index=True)
    centres = vocabulary.centres[first_centre[words]]
    centred = centres - centres.sum(axis=0) / max(len(words), 1)
    with blas_for(centres.shape[1]):
        _, directions = np.linalg.eigh(centred.T @ centred)
    places = pd.DataFrame(centred @ directions.take([-1, -2, -3], axis=1, mode="wrap"), words)
    return (25 + 230 * places.rank(method="first", pct=True)).astype(np.uint8)


def _map_layer(scene: Features, colours: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """A square for each patch of a grid's finest size, or else a disc. The `lit` get white rims."""
    (width, height), centres, radii = on_layer(scene, _MAP_SIDE)
    layer = np.zeros((height, width, 4), np.uint8)
    inks = colours.tolist()
    finest = np.flatnonzero(radii == radii.min(initial=np.inf))
    if len(finest) >= _GRID_PATCHES:
        steps = [np.diff(np.unique(x)).min(initial=2 * radii.max()) for x in centres[finest].T]
        lows = np.rint(centres[finest] - np.divide(steps, 2)).astype(int).tolist()
        highs = np.rint(centres[finest] + np.divide(steps, 2)).astype(int).tolist()
        for row, low, high in zip(finest, lows, highs, strict=True):
            cv2.rectangle(layer, low, high, [*inks[row], 175], cv2.FILLED)
            if lit[row]:
                cv2.rectangle(layer, np.add(low, 2), np.subtract(high, 2), _WHITE, 2)
    else:
        for row in np.argsort(-radii):
            centre = np.rint(centres[row]).astype(int).tolist()
            radius = round(2 * radii[row] ** 0.5)
            cv2.circle(layer, centre, radius, [*inks[row], 225], cv2.FILLED, cv2.LINE_AA)
            cv2.circle(layer, centre, radius, _WHITE, 5 if lit[row] else 1, cv2.LINE_AA)
    return layer
