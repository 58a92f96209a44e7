"""Class-aware compaction by the agglomerative information bottleneck (Slonim and Tishby).

Let n(w, c) be the evidence for class c in word w. Merging two words loses

    H(a + b) − H(a) − H(b),  with  H(n) = −Σ n(c) log(n(c) / Σ n),

of the information that words carry about classes. The cheapest pair merges first. A merged word
keeps all its centres, so it can stand for several different looks that mean the same thing.

A rare word's counts are mostly chance, and merging by chance memorises the training images. So
each word first borrows evidence from the words that look most like it.
"""

import numpy as np
from scipy.special import entr

from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.words import Words, vocabulary_from
from bowlab.features.features import Features
from bowlab.runtime.checks import check_count, check_range
from bowlab.runtime.parallel import threads
from bowlab.runtime.progress import progress
from bowlab.vocabulary.clusters import renumber
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.quantisation import k_nearest_centres
from bowlab.vocabulary.vocabulary import Vocabulary

MAX_CENTRES = 20_000  # The table of losses takes 1.6 GB.
_LENDERS = 8


class BottleneckWords(Words):
    """A fine vocabulary, merged down to `n_words` with the least loss of class information.

    This is the agglomerative information bottleneck of Slonim and Tishby.

    Parameters
    ----------
    n_words : int
    words : Words, optional
        The fine vocabulary. By default K-means with ten times as many words.
    smoothing : float
        How much evidence each fine word borrows from its neighbours, in images.

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(2))
    >>> vocabulary = BottleneckWords(5).fit(features).vocabulary_
    >>> len(vocabulary), len(vocabulary.centres)
    (5, 50)
    """

    def __init__(
        self, n_words: int = 200, words: Words | None = None, *, smoothing: float = 3.0
    ) -> None:
        self.n_words = n_words
        self.words = words
        self.smoothing = smoothing

    def build(self, features: Features) -> Vocabulary:
        features.images.require_labels("BottleneckWords")
        n_words = check_count("n_words", self.n_words)
        smoothing = check_range("smoothing", self.smoothing)
        n_fine = min(10 * n_words, len(features) // 4, MAX_CENTRES)
        default = KMeansWords(max(n_fine, n_words))
        fine = vocabulary_from(default if self.words is None else self.words, features)
        if not n_words <= len(fine.centres) <= MAX_CENTRES:
            raise ValueError(
                f"The fine vocabulary has {len(fine.centres):,} centres, and needs between "
                f"n_words ({n_words:,}) and {MAX_CENTRES:,}."
            )
        by_centre = Vocabulary(fine.centres).on(features).occurrences
        evidence = class_evidence(by_centre, fine.centres, smoothing)
        return Vocabulary(fine.centres, bottleneck_groups(evidence, n_words)).on(features)


def class_evidence(found: Occurrences, centres: np.ndarray, smoothing: float) -> np.ndarray:
    """(words, classes): images that show each word, with classes weighed equally and smoothed."""
    sizes = found.features.images.membership.sum(axis=0)
    counts = found.class_images.toarray() * (sizes.mean() / np.maximum(sizes, 1))
    nearest, _ = k_nearest_centres(centres, centres, min(1 + _LENDERS, len(centres)))
    borrowed = counts[nearest[:, 1:]].sum(axis=1) + 1e-9  # The nearest of all is the word itself.
    return counts + smoothing * borrowed / borrowed.sum(axis=1, keepdims=True)


def bottleneck_groups(evidence: np.ndarray, n_groups: int) -> np.ndarray:
    """The group of each row of (words, classes) `evidence`, after merging down to `n_groups`."""
    evidence = np.array(evidence, float)
    entropy = _entropy(evidence)
    words = np.arange(len(evidence))
    losses = np.full((len(words), len(words)), np.inf, np.float32)

    def price(word: int, others: np.ndarray) -> None:
        loss = _entropy(evidence[word] + evidence[others]) - entropy[word] - entropy[others]
        losses[word, others] = losses[others, word] = loss

    with threads() as pool:
        list(pool.map(lambda word: price(word, words[word + 1 :]), words))
    group = words.copy()
    partner = losses.argmin(axis=1)
    for _ in progress(range(len(words) - n_groups), "Merging"):
        a = losses[words, partner].argmin()
        b = partner[a]
        evidence[a] += evidence[b]
        entropy[a] = _entropy(evidence[a])
        group[group == b] = a
        losses[b] = losses[:, b] = np.inf
        alive = group == words
        price(a, words[alive & (words != a)])
        # Only a word that has lost its partner needs a new search.
        stale = words[alive & ((partner == a) | (partner == b) | (words == a))]
        partner[losses[a] < losses[words, partner]] = a
        partner[stale] = losses[stale].argmin(axis=1)
    return renumber(group)


def _entropy(counts: np.ndarray) -> np.ndarray:
    """H of each row."""
    return entr(counts).sum(axis=-1) - entr(counts.sum(axis=-1))
