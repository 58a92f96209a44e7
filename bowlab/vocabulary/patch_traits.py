"""Where a word's patches lie in their pictures, and how much detail they have."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import pandas as pd

from bowlab.features.features import Features
from bowlab.runtime.parallel import threads
from bowlab.vocabulary.occurrences import Occurrences

_BORDER = 0.1  # The share of an image's width and height, on each side, that is its border.
_MEASURED_IMAGES = 200
_OCTAVES = 7


def _remembered(compute: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Keep a function's result for as long as its argument lives, and no longer."""
    results: WeakKeyDictionary = WeakKeyDictionary()
    return lambda key: results[key] if key in results else results.setdefault(key, compute(key))


@_remembered
def placement(found: Occurrences) -> pd.DataFrame:
    """For each word, the share of its patches on a `border`, and how `fixed` their place is.

    Fixed is 1 less their spread, as a share of the spread of all patches.
    """
    places = found.features.relative_positions(slice(None))
    on_border = np.abs(places - 0.5).max(axis=1) > 0.5 - _BORDER
    variance = sum(_means(found, x**2) - _means(found, x) ** 2 for x in places.T)
    spread = np.sqrt(np.maximum(variance, 0) / max(places.var(axis=0).sum(), 1e-12))
    return pd.DataFrame({"border": _means(found, on_border), "fixed": 1 - spread})


def detail(found: Occurrences) -> np.ndarray:
    """For each word, its patches' mean contrast in their weaker direction."""
    return _means(found, _patch_detail(found.features))


def _means(found: Occurrences, values: np.ndarray) -> np.ndarray:
    """Each word's mean of a value for each patch. NaN is left out; a word with none has 0."""
    known = ~np.isnan(values)
    sums = np.bincount(found.words[known], values[known], len(found.sizes))
    return sums / np.maximum(np.bincount(found.words[known], minlength=len(sums)), 1)


@_remembered
def _patch_detail(features: Features) -> np.ndarray:
    """The detail of each patch in some images; NaN in the rest.

    It is Shi and Tomasi's corner measure, on an image shrunk until the patch is about 7 pixels
    wide. Blank ground has none, nor has a straight edge, and fine texture is averaged away.
    """
    values = np.full(len(features), np.nan)

    def measure(image: int) -> None:
        rows = np.flatnonzero(features.image_index == image)
        picture = features.images.read(image)
        grey = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY)
        places = picture.from_full(features.positions[rows])
        shrinkage = 2 * features.scales[rows] / picture.zoom.max() / 7
        octaves = np.clip(np.rint(np.log2(shrinkage)), 1, _OCTAVES)
        for octave in range(1, int(octaves.max(initial=0)) + 1):
            grey = cv2.pyrDown(grey)
            here = octaves == octave
            last = np.array(grey.shape[::-1]) - 1
            x, y = np.clip(np.rint(places[here] / 2**octave), 0, last).astype(int).T
            values[rows[here]] = np.sqrt(np.abs(cv2.cornerMinEigenVal(grey, 5)[y, x]))

    spaced = np.unique(np.linspace(0, len(features.images) - 1, _MEASURED_IMAGES).astype(int))
    with threads() as pool:
        list(pool.map(measure, [image for image in spaced if not features.images.fault(image)]))
    return values
