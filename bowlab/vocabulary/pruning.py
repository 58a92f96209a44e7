"""The baseline of §4 of the CPM paper: treat small clusters as outliers."""

import numpy as np
from sklearn.base import clone

from bowlab.features.features import Features
from bowlab.features.packed import rows_of
from bowlab.runtime.checks import check_count
from bowlab.vocabulary.cpm import CPMWords
from bowlab.vocabulary.vocabulary import Vocabulary, Words, cluster_means


class PrunedWords(Words):
    """Another algorithm's words without the small ones, whose descriptors go to the nearest word.

    Parameters
    ----------
    words : Words, optional
        What to prune; by default `CPMWords()`.
    small : int
        Words with up to this many descriptors are dropped.
    """

    def __init__(self, words: Words | None = None, *, small: int = 1) -> None:
        self.words = words
        self.small = small

    def build(self, features: Features) -> Vocabulary:
        small = check_count("small", self.small)
        base = clone(CPMWords() if self.words is None else self.words).fit(features).vocabulary_
        found = base.occurrences
        if found.sizes.max() <= small:
            raise ValueError(f"No word has more than {small} descriptors. Lower `small`.")
        return without_small_clusters(found.features, found.words, small + 1)


def without_small_clusters(
    features: Features, clusters: np.ndarray, least: float, shown: np.ndarray | None = None
) -> Vocabulary:
    """A word at the mean of each cluster of at least `least` descriptors; others join the nearest.

    The vocabulary keeps the patches of the rows in `shown`; by default, of all.
    """
    large = np.bincount(clusters) >= least
    words = np.where(large, np.cumsum(large) - 1, -1).astype(np.int32)[clusters]
    kept = np.flatnonzero(words >= 0)
    centres = cluster_means(rows_of(features.descriptors, kept), words[kept])
    if shown is not None:
        features, words = features.take(shown), words[shown]
    dropped = np.flatnonzero(words < 0)
    words[dropped] = Vocabulary(centres).quantise(features.take(dropped))
    return Vocabulary(centres, features=features, assignments=words)
