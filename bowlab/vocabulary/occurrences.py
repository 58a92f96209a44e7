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
        self.sizes = by_image.sum(axis=1)

    @cached_property
    def class_images(self) -> sparse.csr_array:
        """(words, classes): how many images of each class show each word."""
        classes = sparse.csr_array(self.features.images.membership, dtype=int)
        return (self.by_image.sign() @ classes).sorted_indices()

    @property
    def precision(self) -> float:
        """Eq. 4 of the CPM paper; NaN unless each image has one class."""
        images = self.features.images
        if images.labels is None or images.multilabel:
            return np.nan
        descriptors = self.by_image @ sparse.csr_array(images.membership, dtype=int)
        s, n = descriptors[self.sizes > 0].tocsc(), self.class_images[self.sizes > 0].tocsc()
        counts = ((s[:, [m]].toarray(), n[:, [m]].toarray()) for m in range(len(images.classes)))
        return float(equation_4(counts, np.sum))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each word. Purity is the top class's share of the word's images.

        The top class has most of those images. Where images have several classes, one common
        class would top every word, so it is the class that is furthest above chance.
        """
        counts, names = self.class_images, self.features.images.classes
        n_images, n_classes = np.diff(self.by_image.indptr), np.diff(counts.indptr)
        top, best = np.full(len(n_images), -1), np.zeros(len(n_images))
        if counts.nnz:
            word = np.repeat(np.arange(len(n_images)), n_classes)
            merit = counts.data
            if self.features.images.multilabel:
                chance = self.features.images.membership.mean(axis=0)[counts.indices]
                merit = (merit - n_images[word] * chance) / np.sqrt(chance * (1 - chance) + 1e-12)
            starts = counts.indptr[:-1][n_classes > 0]
            is_top = merit == np.maximum.reduceat(merit, starts).repeat(n_classes[n_classes > 0])
            # Of tied classes the first is taken.
            entries = np.minimum.reduceat(np.where(is_top, np.arange(len(word)), len(word)), starts)
            top[n_classes > 0], best[n_classes > 0] = counts.indices[entries], counts.data[entries]
        columns = {
            "patches": self.sizes,
            "images": n_images,
            "classes": n_classes,
            "top class": pd.Categorical.from_codes(top, names),
            "purity": best / np.maximum(n_images, 1),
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
            repeat = np.ones(len(rows), bool)
            repeat[np.unique(self.features.image_index[rows], return_index=True)[1]] = False
            rows = rows[np.argsort(repeat, kind="stable")]
        return rows
