"""The result of every algorithm: centres, and the word that each belongs to."""

import functools
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from bowlab.features.features import Features, checked_descriptors
from bowlab.features.packed import Descriptors
from bowlab.runtime.archive import Saveable
from bowlab.runtime.parallel import map_blocks
from bowlab.vocabulary.histograms import word_histograms
from bowlab.vocabulary.neighbours import nearest_centres
from bowlab.vocabulary.occurrences import Occurrences

PATCHES_KEPT = 200_000  # Enough for mosaics, where there are millions.


class Vocabulary(Saveable):
    """Visual words. A descriptor's word is that of its nearest centre.

    Parameters
    ----------
    centres : (c, d) array
    word_of_centre : (c,) array, optional
        For words with several centres. By default each centre is a word.
    features : Features, optional
        The descriptors that the words were made from, for showing them as patches.
    assignments : (n,) array, optional
        The word of each of those descriptors. By default, the nearest.
    names : dict, optional
        Names that you have given to words, by number.
    """

    def __init__(
        self,
        centres: ArrayLike,
        word_of_centre: ArrayLike | None = None,
        *,
        features: Features | None = None,
        assignments: np.ndarray | None = None,
        names: dict[int, str] | None = None,
    ) -> None:
        self.centres = np.asarray(checked_descriptors(centres))
        n = len(self.centres)
        self.word_of_centre = np.arange(n) if word_of_centre is None else np.asarray(word_of_centre)
        if not n or self.word_of_centre.shape != (n,):
            raise ValueError("A vocabulary needs at least one centre, and a word for each.")
        self.features = features
        if assignments is None and features is not None:
            assignments = self.quantise(features)
        self.assignments = assignments
        self.names = names or {}

    @classmethod
    def from_clusters(cls, features: Features, clusters: np.ndarray) -> Self:
        """A word at the mean of each cluster, given the cluster of every descriptor."""
        words = renumber(clusters)
        return cls(cluster_means(features.descriptors, words), features=features, assignments=words)

    def __len__(self) -> int:
        return int(self.word_of_centre.max()) + 1

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self):,} words of length {self.centres.shape[1]}>"

    def quantise(self, descriptors: Features | ArrayLike) -> np.ndarray:
        """The word of each descriptor."""
        if isinstance(descriptors, Features):
            points = descriptors.descriptors
        else:
            points = checked_descriptors(descriptors)
        if points.shape[1] != self.centres.shape[1]:
            raise ValueError(
                f"The descriptors have length {points.shape[1]} and the words "
                f"{self.centres.shape[1]}. Use the extractor that the words were made with."
            )
        return self.word_of_centre.astype(np.int32)[nearest_centres(points, self.centres)]

    def histograms(self, features: Features, *, pyramid: int = 1) -> sparse.csr_array:
        """Each image's word frequencies, as sparse rows that sum to 1 (or 0, with no patches).

        `pyramid` is the number of levels of a spatial pyramid: 3 gives 1, 2 × 2 and 4 × 4 cells.
        """
        return word_histograms(self.quantise(features), len(self), features, pyramid)

    @cached_property
    def occurrences(self) -> Occurrences:
        """Where the words occur among the descriptors that they were made from."""
        if self.features is None or self.assignments is None:
            raise ValueError("This vocabulary has no patches. Give it some with `.on(features)`.")
        return Occurrences(self.features, self.assignments, len(self))

    def on(self, features: Features) -> "Vocabulary":
        """The same words, with the patches of other features."""
        return Vocabulary(self.centres, self.word_of_centre, features=features, names=self.names)

    def table(self) -> pd.DataFrame:
        """A row for each word: its name, patches, images, classes, top class and purity."""
        table = self.occurrences.table.copy()
        table.insert(0, "name", pd.Series(self.names, table.index, object).fillna(""))
        return table

    def nearest_words(self, descriptor: np.ndarray, count: int) -> pd.Series:
        """The distances from one descriptor to its `count` nearest words, by word."""
        distances = np.full(len(self), np.inf)
        np.minimum.at(distances, self.word_of_centre, cdist([descriptor], self.centres)[0])
        nearest = np.argpartition(distances, min(count, len(self)) - 1)[:count]
        return pd.Series(distances[nearest], nearest).sort_values()


class Words(BaseEstimator, Saveable, ABC):
    """An algorithm that builds a vocabulary. A subclass supplies `build`."""

    @abstractmethod
    def build(self, features: Features) -> Vocabulary:
        """Make the vocabulary from at least one descriptor."""

    def fit(self, features: Features, y: ArrayLike | None = None) -> Self:
        """Build `vocabulary_`. The classes are those of `features.images`, unless `y` is given."""
        if not isinstance(features, Features):
            raise TypeError(
                f"Words are fitted on Features, not on a {type(features).__name__}. "
                "Use an extractor, or Features(images, descriptors, image_index, positions)."
            )
        if not len(features):
            raise ValueError("No image gave any descriptor. They may be blank or too small.")
        self.vocabulary_ = self.build(features if y is None else features.with_labels(y))
        return self


def renumber(labels: np.ndarray) -> np.ndarray:
    """Non-negative labels as 0, 1, 2, ..., in the same order and with no gaps."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def cluster_means(descriptors: Descriptors, labels: np.ndarray) -> np.ndarray:
    """The (k, d) mean of each cluster, for labels from 0 to k - 1."""
    sizes = np.bincount(labels)

    def block_sums(block: slice) -> np.ndarray:
        n = block.stop - block.start
        members = (np.ones(n, np.float32), labels[block], np.arange(n + 1))
        return sparse.csc_array(members, shape=(len(sizes), n)) @ descriptors[block]

    sums = functools.reduce(
        np.add, map_blocks(block_sums, len(labels), max(2**16, 16 * len(sizes)))
    )
    return sums / np.maximum(sizes, 1).astype(np.float32)[:, None]


def distance_unit(features: Features) -> float:
    """How far apart descriptors typically lie, with SIFT as 1. Default distances scale with it."""
    sample = np.asarray(features.descriptors[:: max(len(features) // 5000, 1)], float)
    unit = float(np.sqrt(2 * sample.var(axis=0).sum()))
    return 1.0 if 0.85 <= unit <= 1.2 or unit == 0 else float(f"{unit:.2g}")
