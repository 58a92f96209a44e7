"""The result of every algorithm: centres, and the word that each belongs to."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from bowlab.features.features import Features, check_same_extractor, checked_descriptors
from bowlab.features.mixed import MixedDescriptors, as_kinds_of, by_kind
from bowlab.features.packed import Descriptors
from bowlab.runtime.archive import Saveable
from bowlab.runtime.checks import check_count, check_range
from bowlab.runtime.sharing import shared
from bowlab.vocabulary.clusters import cluster_means, count_pairs, membership, renumber
from bowlab.vocabulary.histograms import word_histograms
from bowlab.vocabulary.names import Names, NameStore
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.quantisation import k_nearest_centres, nearest_centres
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
    off : the words that a classifier ignores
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
        self.off: tuple[int, ...] = ()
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

    @classmethod
    def joined(cls, parts: dict[str, "Vocabulary"], extractor: object) -> Self:
        """Vocabularies of several kinds of patch, by name, numbered one after another."""
        centres = MixedDescriptors.stacked({name: part.centres for name, part in parts.items()})
        patches = {name: part.occurrences.features for name, part in parts.items()}
        first = 0
        word_of_centre, assignments = [], []
        for part in parts.values():
            word_of_centre.append(first + part.word_of_centre)
            assignments.append(first + part.occurrences.words)
            first += len(part)
        return cls(
            centres[:],
            np.concatenate(word_of_centre),
            features=Features.joined(patches, extractor),
            assignments=np.concatenate(assignments),
        )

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

    @cached_property
    def kind_index(self) -> np.ndarray:
        """Each word's place in `features.kinds`."""
        kinds = np.zeros(len(self), np.uint8)
        for kind, (own, _) in enumerate(by_kind(self._sorted(self.centres))):
            kinds[self.word_of_centre[own]] = kind
        return kinds

    @property
    def kinds(self) -> pd.Series:
        """The kind of each word, such as "shape", "texture" or "colour"."""
        names = np.array(self.occurrences.features.kinds, object)
        return pd.Series(names[self.kind_index], name="kind").rename_axis("word")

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

        def search() -> tuple[np.ndarray, np.ndarray]:
            nearest = np.empty(len(points), np.int32)
            for own, part, numbers, rivals in _within_kinds(points, centres):
                nearest[own] = numbers[nearest_centres(part, rivals)]
            return centres, nearest  # While the centres are kept, no other array takes their id.

        is_shared = isinstance(descriptors, Features)
        _, nearest = shared(descriptors, id(centres), search) if is_shared else search()
        return self.word_of_centre.astype(np.int32)[nearest]

    def nearest(self, descriptors: Features | ArrayLike, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The words of each descriptor's `k` nearest centres, and the distances; each is (n, k)."""
        points = self._points(descriptors)
        words = np.empty((len(points), check_count("k", k, most=len(self.centres))), np.int32)
        distances = np.empty(words.shape, np.float32)
        for own, part, numbers, rivals in _within_kinds(points, self.centres):
            found, distances[own] = k_nearest_centres(part, rivals, k)
            words[own] = self.word_of_centre[numbers][found]
        return words, distances

    def nearest_words(self, descriptor: np.ndarray, count: int) -> pd.Series:
        """The distances from one descriptor to its `count` nearest words, by word."""
        ((_, point, numbers, rivals),) = _within_kinds(self._points([descriptor]), self.centres)
        gaps = rivals - point[0]
        distances = np.full(len(self), np.inf)
        np.minimum.at(distances, self.word_of_centre[numbers], np.einsum("ij,ij->i", gaps, gaps))
        return pd.Series(np.sqrt(distances))[np.isfinite(distances)].nsmallest(count)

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
        return Occurrences(self.features, self.assignments, counts, self.kind_index)

    def table(self) -> pd.DataFrame:
        """A row for each word: its name, kind and statistics, and whether it is off if any is."""
        table = self.occurrences.table.copy()
        table.insert(0, "name", pd.Series(dict(self.names), table.index, object).fillna(""))
        table.insert(1, "kind", self.kinds)
        if self.off:
            table["off"] = table.index.isin(self.off)
        return table

    @property
    def curve(self) -> pd.DataFrame:
        """Threshold, words and, given classes, the three precisions, at every merge of the tree."""
        return self.require_tree().curve

    def cut(self, threshold: float | None = None, *, n_words: int | None = None) -> "Vocabulary":
        """The same tree cut at another `threshold`, or where it first has at most `n_words`."""
        tree = self.require_tree()
        if threshold is None:
            threshold = tree.threshold_for(check_count("n_words", n_words))
        elif n_words is not None:
            raise ValueError("Give a threshold or n_words, but not both.")
        other = Vocabulary.from_tree(tree, threshold)
        other.name_store = self.name_store
        return other

    def with_off(self, words: Iterable[int]) -> "Vocabulary":
        """The same vocabulary, with its names, whose table marks these words as off."""
        other = copy.copy(self)
        other.off = tuple(words)
        return self if other.off == self.off else other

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

        Where words have several centres or kinds, the merged words keep them all.
        """
        groups = renumber(groups)
        found = self.occurrences
        patches: dict = {"features": found.features, "assignments": groups[found.words]}
        if len(self.centres) > len(self) or self.kind_index.any():
            merged = Vocabulary(self.centres, groups[self.word_of_centre], **patches)
        else:
            sizes = np.maximum(found.sizes, 1)
            shares = (sizes / np.bincount(groups, sizes)[groups]).astype(np.float32)
            mix = membership(groups, groups.max() + 1, np.float32) * shares
            merged = Vocabulary(mix.tocsr()[:, self.word_of_centre] @ self.centres, **patches)
        merged.counts = (membership(groups, len(merged)) @ found.by_image).tocsr()
        return merged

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
        return self._sorted(points) if isinstance(points, np.ndarray) else points

    def _sorted(self, rows: np.ndarray) -> Descriptors:
        return as_kinds_of(getattr(self.features, "descriptors", None), rows)


def _within_kinds(points: Descriptors, centres: np.ndarray) -> Iterator[tuple]:
    """For each kind of point: a mask of its rows, their values, its centres' numbers and theirs."""
    kinds = zip(by_kind(points), by_kind(as_kinds_of(points, centres)), strict=True)
    for (own, part), (is_rival, rivals) in kinds:
        if len(part):
            yield own, part, np.flatnonzero(is_rival).astype(np.int32), rivals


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
