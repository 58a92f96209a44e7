"""The result of every algorithm: centres, and the word that each belongs to."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from bowlab.features.features import Features, check_same_extractor, checked_descriptors
from bowlab.features.packed import Descriptors
from bowlab.runtime.archive import Saveable
from bowlab.runtime.checks import check_range
from bowlab.runtime.sharing import shared
from bowlab.vocabulary.clusters import cluster_means, count_pairs, membership, renumber
from bowlab.vocabulary.histograms import word_histograms
from bowlab.vocabulary.names import Names, NameStore
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.quantisation import distances_to, nearest_centres, nearest_means
from bowlab.vocabulary.tree import WordTree

PATCHES_KEPT = 200_000  # Enough for mosaics, where there are millions.


class Vocabulary(Saveable):
    """Visual words. A descriptor's word is that of its nearest centre.

    Parameters
    ----------
    centres : (c, d) array
    word_of_centre : (c,) array, optional
        For words with several centres. By default each centre is a word.
    features : Features, optional
        The descriptors that the words were made from, or a sample, for showing them as patches.
    assignments : (n,) array, optional
        The word of each of those descriptors. By default, the nearest.
    names : dict, optional
        Names that you have given to words, by number.

    Attributes
    ----------
    tree, threshold : the tree that this is a cut of, and the height of the cut; or None
    counts : (words, images) counts of all the descriptors, where `features` are a sample; or None

    Examples
    --------
    >>> Vocabulary([[0], [5], [10]]).quantise([[1], [4], [6], [9]]).tolist()
    [0, 1, 1, 2]
    """

    def __init__(
        self,
        centres: ArrayLike,
        word_of_centre: ArrayLike | None = None,
        *,
        features: Features | None = None,
        assignments: np.ndarray | None = None,
        names: Mapping[int, str] | None = None,
    ) -> None:
        self.centres = np.asarray(checked_descriptors(centres))
        if self.centres.flags.writeable:  # Frozen centres can be shared by models and vocabularies.
            self.centres = self.centres.copy()
            self.centres.flags.writeable = False
        n = len(self.centres)
        self.word_of_centre = np.arange(n) if word_of_centre is None else np.array(word_of_centre)
        if not n or self.word_of_centre.shape != (n,):
            raise ValueError("A vocabulary needs at least one centre, and a word for each.")
        self.features = features
        if assignments is None and features is not None:
            assignments = self.quantise(features)
        self.assignments = assignments
        self.counts: sparse.csr_array | None = None
        self.tree: WordTree | None = None
        self.threshold: float | None = None
        self.name_store: NameStore = {}
        self.names.update(names or {})

    @classmethod
    def from_clusters(cls, features: Features, clusters: np.ndarray) -> Self:
        """A word at the mean of each cluster, given the cluster of every descriptor."""
        words = renumber(clusters)
        return cls(cluster_means(features.descriptors, words), features=features, assignments=words)

    @classmethod
    def from_tree(cls, tree: WordTree, threshold: float) -> Self:
        """A word for each cluster of a cut."""
        threshold = check_range("threshold", threshold)
        clusters = tree.cut(threshold)
        vocabulary = cls.from_clusters(tree.features, clusters)
        vocabulary.tree, vocabulary.threshold = tree, threshold
        if tree.counts is not None:
            vocabulary.counts = (membership(clusters, len(vocabulary)) @ tree.counts).tocsr()
        return vocabulary

    def __len__(self) -> int:
        return int(self.word_of_centre.max()) + 1

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self):,} words of length {self.centres.shape[1]}>"

    def __sklearn_clone__(self) -> Self:
        return self  # It is finished, so there is nothing to reset.

    def settings(self) -> tuple:
        """All that decides which word a descriptor gets."""
        return self.centres, self.word_of_centre[None], self.extractor

    @property
    def extractor(self) -> object:
        """What made the descriptors, if that is known."""
        return None if self.features is None else self.features.extractor

    @property
    def names(self) -> Names:
        """Your names for words, by number. A name holds in every cut that has the same word."""
        assignments = np.empty(0, int) if self.assignments is None else self.assignments
        return Names(self.name_store, assignments, len(self))

    @names.setter
    def names(self, names: Mapping[int, str]) -> None:
        wanted = dict(names)
        self.names.clear()
        self.names.update(wanted)

    def quantise(self, descriptors: Features | ArrayLike) -> np.ndarray:
        """The word of each descriptor."""
        points, centres = self._points(descriptors), self.centres
        if isinstance(descriptors, Features):
            # The centres are kept with the result, so that no other array can take their id.
            _, nearest = shared(
                descriptors, id(centres), lambda: (centres, nearest_centres(points, centres))
            )
        else:
            nearest = nearest_centres(points, centres)
        return self.word_of_centre.astype(np.int32)[nearest]

    def nearest(self, descriptors: Features | ArrayLike, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The words of each descriptor's `k` nearest centres, and the distances; each is (n, k)."""
        search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(self.centres)
        distances, centres = search.kneighbors(np.asarray(self._points(descriptors)))
        return self.word_of_centre[centres], distances

    def nearest_words(self, descriptor: np.ndarray, count: int) -> pd.Series:
        """The distances from one descriptor to its `count` nearest words, by word."""
        point = self._points([descriptor])[0]
        distances = np.full(len(self), np.inf)
        np.minimum.at(distances, self.word_of_centre, distances_to(point, self.centres))
        return pd.Series(distances).nsmallest(count)

    def histograms(self, features: Features, *, pyramid: int = 1) -> sparse.csr_array:
        """Each image's word frequencies, as sparse rows that sum to 1 (or 0, with no patches).

        `pyramid` is the number of levels of a spatial pyramid: 3 gives 1, 2 × 2 and 4 × 4 cells.
        """
        if not isinstance(features, Features):
            raise TypeError("Histograms count Features, such as HessianLaplace().extract(images).")
        return word_histograms(self.quantise(features), len(self), features, pyramid)

    @cached_property
    def occurrences(self) -> Occurrences:
        """Where the words occur among the descriptors that they were made from."""
        if self.features is None or self.assignments is None:
            raise ValueError("This vocabulary has no patches. Give it some with `.on(features)`.")
        counts = self.counts
        if counts is None:
            counts = self._count(self.features, self.assignments)
        return Occurrences(self.features, self.assignments, counts)

    def table(self) -> pd.DataFrame:
        """A row for each word: its name, patches, images, classes, top class and purity."""
        table = self.occurrences.table.copy()
        table.insert(0, "name", pd.Series(dict(self.names), table.index, object).fillna(""))
        return table

    @property
    def curve(self) -> pd.DataFrame:
        """Threshold, words and, given classes, the three precisions, at every merge of the tree."""
        return self.require_tree().curve

    def cut(self, threshold: float) -> "Vocabulary":
        """The vocabulary at another threshold of the same tree, with no new clustering."""
        other = Vocabulary.from_tree(self.require_tree(), threshold)
        other.name_store = self.name_store
        return other

    def on(self, features: Features) -> "Vocabulary":
        """The same words, with the patches and statistics of other features."""
        words = self.quantise(features)
        rows = features.sample_rows(PATCHES_KEPT)
        other = Vocabulary(
            self.centres,
            self.word_of_centre,
            features=features.pinned().take(rows),
            assignments=words[rows],
            names=self.names,
        )
        other.counts = self._count(features, words)
        return other

    def counting(self, features: Features) -> "Vocabulary":
        """The same words and patches, with statistics over `features`, of which they are some."""
        other = copy.copy(self)
        vars(other).pop("occurrences", None)
        other.counts = self._count(features, self.quantise(features))
        return other

    def merged(self, groups: np.ndarray) -> "Vocabulary":
        """A word for each group of these words, at the mean of their centres weighted by size.

        Where words have several centres, the merged words keep them all.
        """
        groups = renumber(groups)
        found = self.occurrences
        patches: dict = {"features": found.features, "assignments": groups[found.words]}
        if len(self.centres) > len(self):
            merged = Vocabulary(self.centres, groups[self.word_of_centre], **patches)
        else:
            merged = Vocabulary(self._mix(groups) @ self.centres, **patches)
        merged.counts = (membership(groups, len(merged)) @ found.by_image).tocsr()
        return merged

    def quantise_merged(self, features: Features, groupings: list[np.ndarray]) -> list[np.ndarray]:
        """`merged(groups).quantise(features)` for each of some groupings, in one search."""
        if len(self.centres) > len(self):
            words = self.quantise(features)
            return [renumber(groups)[words] for groups in groupings]
        mixes = [self._mix(renumber(groups)) for groups in groupings]
        return list(nearest_means(self._points(features), self.centres, mixes))

    def _mix(self, groups: np.ndarray) -> sparse.csr_array:
        """(groups, centres): each centre's share of its group's mean."""
        sizes = np.maximum(self.occurrences.sizes, 1)
        shares = (sizes / np.bincount(groups, sizes)[groups]).astype(np.float32)
        mix = membership(groups, groups.max() + 1, np.float32) * shares
        return mix.tocsr()[:, self.word_of_centre]

    def _count(self, features: Features, words: np.ndarray) -> sparse.csr_array:
        return count_pairs(words, features.image_index, (len(self), len(features.images)))

    def require_tree(self) -> WordTree:
        """The tree, or an error that says which words have one."""
        if self.tree is None:
            raise ValueError("Only words from a tree, such as CPMWords, have thresholds.")
        return self.tree

    def _points(self, descriptors: Features | ArrayLike) -> Descriptors:
        if isinstance(descriptors, Features):
            check_same_extractor(self.extractor, descriptors.extractor)
            points = descriptors.descriptors
        else:
            points = checked_descriptors(descriptors)
        if points.shape[1] != self.centres.shape[1]:
            raise ValueError(
                f"The descriptors have length {points.shape[1]} and the words "
                f"{self.centres.shape[1]}. Use the extractor that the words were made with."
            )
        return points


def vocabulary_of(words: object) -> Vocabulary:
    """A vocabulary itself, or that of a fitted algorithm or model."""
    if isinstance(words, Features):
        raise TypeError("Features have no words yet. Give KMeansWords(300).fit(features) instead.")
    vocabulary = getattr(words, "vocabulary_", words)
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(
            f"Give a Vocabulary, or a fitted algorithm or classifier, not a {type(words).__name__}"
            + (" before its .fit(...)." if hasattr(words, "fit") else ".")
        )
    return vocabulary
