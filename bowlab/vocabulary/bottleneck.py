"""Class-aware compaction by the agglomerative information bottleneck (Slonim and Tishby).

Let n(w, c) be the evidence for class c in word w. Merging two words loses

    H(a + b) − H(a) − H(b),  with  H(n) = −Σ n(c) log(n(c) / Σ n),

of the information that words carry about classes. The cheapest pair merges first. A merged word
keeps all its centres, so it can stand for several different looks that mean the same thing.

A rare word's counts are mostly chance, and merging by chance memorises the training images. So
each word first borrows evidence from the words that look most like it.
"""

import numpy as np

from bowlab.features.features import Features
from bowlab.runtime.checks import check_count, check_range
from bowlab.runtime.parallel import compiled, map_blocks
from bowlab.runtime.progress import progress
from bowlab.vocabulary.clusters import renumber
from bowlab.vocabulary.kmeans import KMeansWords
from bowlab.vocabulary.neighbours import Distances
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.vocabulary import Vocabulary
from bowlab.vocabulary.words import Words, vocabulary_from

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
    distances = Distances(centres - centres.mean(axis=0))
    lenders = distances.k_nearest(np.arange(len(centres)), _LENDERS)[0]
    borrowed = (counts[lenders] * (lenders >= 0)[..., None]).sum(axis=1) + 1e-9
    return counts + smoothing * borrowed / borrowed.sum(axis=1, keepdims=True)


def bottleneck_groups(evidence: np.ndarray, n_groups: int) -> np.ndarray:
    """The group of each row of (words, classes) `evidence`, after merging down to `n_groups`."""
    evidence, n = np.array(evidence, float), len(evidence)
    group, alive = np.arange(n), np.ones(n, bool)
    own = np.array([_entropy(row, 0 * row) for row in evidence])
    losses = np.empty((n, n), np.float32)

    def fill(block: slice) -> None:
        for word in range(block.start, block.stop):
            _update_losses(evidence, own, alive, word, word + 1, losses)

    map_blocks(fill, n, 64)
    partner = losses.argmin(axis=1)
    for _ in progress(range(n - n_groups), "Merging"):
        a = int(np.where(alive, losses[np.arange(n), partner], np.inf).argmin())
        b = int(partner[a])
        evidence[a] += evidence[b]
        own[a], alive[b] = _entropy(evidence[a], 0 * evidence[a]), False
        group[group == b] = a
        losses[:, b] = np.inf
        _update_losses(evidence, own, alive, a, 0, losses)
        stale = np.append(np.flatnonzero(alive & ((partner == a) | (partner == b))), a)
        partner[losses[a] < losses[np.arange(n), partner]] = a
        partner[stale] = losses[stale].argmin(axis=1)
    return renumber(group)


@compiled
def _entropy(a: np.ndarray, b: np.ndarray) -> float:
    """H(a + b)."""
    total = entropy = 0.0
    for c in range(len(a)):
        mass = a[c] + b[c]
        if mass > 0:
            total += mass
            entropy -= mass * np.log(mass)
    return entropy + total * np.log(max(total, 1e-300))


@compiled
def _update_losses(
    evidence: np.ndarray,
    own: np.ndarray,
    alive: np.ndarray,
    word: int,
    first: int,
    losses: np.ndarray,
) -> None:
    """Fill in the losses between `word` and every live word from `first` on."""
    for other in range(first, len(own)):
        if alive[other]:
            loss = _entropy(evidence[word], evidence[other]) - own[word] - own[other]
            losses[word, other] = losses[other, word] = loss
    losses[word, word] = np.inf
