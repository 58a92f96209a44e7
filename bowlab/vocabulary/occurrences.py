"""Where each word occurs: its patches, images and classes."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.features.features import Features
from bowlab.vocabulary.precision import equation_4


class Occurrences:
    """The statistics of some words.

    `features` are the patches that can be shown, and `words` the word of each. They may be a
    sample, so the statistics come from `by_image`: (words, images) counts of every descriptor.
    """

    def __init__(self, features: Features, words: np.ndarray, by_image: sparse.csr_array) -> None:
        self.features, self.words, self.by_image = features, words, by_image
        self.n_images = np.diff(by_image.indptr)
        self.sizes = by_image.sum(axis=1)

    @cached_property
    def class_images(self) -> sparse.csr_array:
        """(words, classes): how many images of each class show each word."""
        return self._by_class(self.by_image.sign()).sorted_indices()

    @property
    def precision(self) -> float:
        """Eq. 4 of the CPM paper; NaN unless each image has one class."""
        images = self.features.images
        if images.labels is None or images.multilabel:
            return np.nan
        used = self.sizes > 0
        s = self._by_class(self.by_image)[used].tocsc()
        n = self.class_images[used].tocsc()
        counts = ((s[:, [m]].toarray(), n[:, [m]].toarray()) for m in range(len(images.classes)))
        return float(equation_4(counts, np.sum))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each word. Purity is the top class's share of the word's images."""
        top, top_images = self._top_classes()
        columns = {
            "patches": self.sizes,
            "images": self.n_images,
            "classes": np.diff(self.class_images.indptr),
            "top class": pd.Categorical.from_codes(top, self.features.images.classes),
            "purity": top_images / np.maximum(self.n_images, 1),
        }
        return pd.DataFrame(columns).rename_axis("word")

    def members(self, word: int, *, varied: bool = False) -> np.ndarray:
        """The descriptors of a word, from the most typical (nearest their mean) to the least.

        With `varied`, each image's most typical comes before any image's second.
        """
        rows = np.flatnonzero(self.words == word)
        if len(rows) < 2:
            return rows
        points = self.features.descriptors[rows]
        points -= points.mean(axis=0)
        rows = rows[np.argsort(np.einsum("ij,ij->i", points, points), kind="stable")]
        if varied:
            is_repeat = pd.Index(self.features.image_index[rows]).duplicated()
            rows = rows[np.argsort(is_repeat, kind="stable")]
        return rows

    def _by_class(self, by_image: sparse.csr_array) -> sparse.csr_array:
        return by_image @ sparse.csr_array(self.features.images.membership, dtype=int)

    def _top_classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The class that has most of each word's images (-1 if none has any), and their number.

        Where images have several classes, one common class would top every word, so it is the
        class that is furthest above chance. Of tied classes the first is taken.
        """
        counts = self.class_images.tocoo()
        merit = counts.data
        if self.features.images.multilabel:
            chance = self.features.images.membership.mean(axis=0)[counts.col]
            expected = self.n_images[counts.row] * chance
            merit = (counts.data - expected) / np.sqrt(chance * (1 - chance) + 1e-12)
        best_first = np.lexsort((-merit, counts.row))
        words, starts = np.unique(counts.row, return_index=True)
        top = np.full(len(self.sizes), -1)
        top[words] = counts.col[best_first[starts]]
        return top, np.bincount(words, counts.data[best_first[starts]], len(top))
