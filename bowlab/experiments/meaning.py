"""What words stand for: known parts of the objects, or artefacts of the pictures."""

import cv2
import numpy as np
import pandas as pd

from bowlab.vocabulary.vocabulary import Vocabulary

_BLACK = 16  # Of 255, which allows for JPEG's noise.


def part_words(vocabulary: Vocabulary) -> pd.DataFrame:
    """The word that best stands for each kind of known part, by F1.

    A patch is on a part if its centre is within the part's radius. Precision is the share of the
    word's patches that are on such a part, and recall the share of those parts that have one.
    """
    found = vocabulary.occurrences
    features, parts = found.features, found.features.images.part_table()
    if parts.empty:
        raise ValueError("These images have no known parts. make_toy_objects() has them.")
    patches = pd.DataFrame({"image": features.image_index, "word": found.words})
    pairs = parts.reset_index(names="instance").merge(patches.reset_index(names="patch"))
    gaps = np.linalg.norm(features.positions[pairs["patch"]] - pairs[["x", "y"]], axis=1)
    hits = pairs[gaps <= pairs["radius"]].groupby(["part", "word"])[["patch", "instance"]].nunique()
    table = hits.reset_index()
    table["precision"] = table.pop("patch") / found.sizes[table["word"]]
    table["recall"] = table.pop("instance") / table["part"].map(parts["part"].value_counts())
    table["F1"] = 2 / (1 / table["precision"] + 1 / table["recall"])
    return table.loc[table.groupby("part")["F1"].idxmax()].set_index("part")


def black_corner_words(vocabulary: Vocabulary) -> np.ndarray:
    """Words that mostly lie on the edge of black that reaches a corner of its image, largest first.

    Caltech-101 turned many of its pictures, and filled the corners with black.
    """
    found = vocabulary.occurrences
    features, on_edge = found.features, np.zeros(len(found.words), bool)
    for image in np.unique(features.image_index):
        picture, rows = features.images.read(image), np.flatnonzero(features.image_index == image)
        _, regions = cv2.connectedComponents((picture.pixels.max(axis=2) < _BLACK).astype(np.uint8))
        corners = regions[[0, 0, -1, -1], [0, -1, 0, -1]]
        black = np.isin(regions, corners[corners > 0])
        for row, centre in zip(rows, picture.from_full(features.positions[rows]), strict=True):
            reach = features.scales[row] / picture.zoom.max()
            (left, top), (right, bottom) = np.clip(
                [centre - reach, centre + reach + 1], 0, None
            ).astype(int)
            square = black[top:bottom, left:right]
            on_edge[row] = square.sum() > 0.1 * square.size
    words = np.flatnonzero(np.bincount(found.words, on_edge, len(vocabulary)) > found.sizes / 2)
    return words[np.argsort(-found.sizes[words], kind="stable")]
