"""Visual Word Aggregation: one vocabulary from the agreement of several."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.vwa.aggregation import METHODS, aggregate
from bowlab.algorithms.words import Words, vocabulary_from
from bowlab.features.features import Features
from bowlab.features.packed import rows_of
from bowlab.runtime.checks import check_choice, check_range
from bowlab.runtime.progress import progress
from bowlab.vocabulary.clusters import cluster_means, renumber
from bowlab.vocabulary.vocabulary import PATCHES_KEPT, Vocabulary


class AggregatedWords(Words):
    """The aggregate of several base vocabularies, as in the VWA paper.

    The base words label a random part R of the descriptors, and those labelings are aggregated.
    Each cluster that is large enough becomes a word at its mean. All other descriptors go to the
    nearest word.

    Parameters
    ----------
    words : list of Words, optional
        The base algorithms, by default three runs of `KMeansWords(200)`. Each is given a seed of
        its own, so repeats differ.
    method : "balls" or "agglomerative"
    alpha : float
        Balls' limit on the mean distance within a ball.
    beta : float
        The share of the descriptors in R.
    sample_size : int, optional
        The size of S, the part of R that is aggregated directly. By default all of R.
    min_share : float
        The floor on a word's size, as a share of R. It largely sets the size of the vocabulary.
    random_state : int or None

    Attributes
    ----------
    vocabulary_ : Vocabulary
    bases_ : the base vocabularies
    n_clusters_ : the number of clusters before the floor

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(2))
    >>> len(AggregatedWords([KMeansWords(10)] * 3).fit(features).bases_)
    3
    """

    def __init__(
        self,
        words: Sequence[Words] | None = None,
        *,
        method: str = "balls",
        alpha: float = 0.25,
        beta: float = 0.5,
        sample_size: int | None = None,
        min_share: float = 1e-4,
        random_state: int | None = 0,
    ) -> None:
        self.words = words
        self.method = method
        self.alpha = alpha
        self.beta = beta
        self.sample_size = sample_size
        self.min_share = min_share
        self.random_state = random_state

    def build(self, features: Features) -> Vocabulary:
        check_choice("method", self.method, METHODS)
        check_range("alpha", self.alpha, 0, 1)
        check_range("beta", self.beta, 1e-9, 1)
        check_range("min_share", self.min_share, 0, 1)
        self.bases_ = self._fit_bases(features)
        rng = np.random.default_rng(self.random_state)
        size = max(round(self.beta * len(features)), 1)
        in_r = np.sort(rng.choice(len(features), size, replace=False))
        labelings = np.column_stack([base.quantise(features)[in_r] for base in self.bases_])
        clusters = aggregate(
            labelings, self.method, self.alpha, sample_size=self.sample_size, seed=self.random_state
        )
        self.n_clusters_ = int(clusters.max()) + 1
        return self._words_of(features.take(in_r), clusters)

    def _fit_bases(self, features: Features) -> list[Vocabulary]:
        algorithms = [KMeansWords(200)] * 3 if self.words is None else self.words
        if isinstance(algorithms, Words) or not len(algorithms):
            raise ValueError("Give a list of base algorithms in `words`.")
        seeds = np.random.SeedSequence(self.random_state).generate_state(len(algorithms))
        return [
            vocabulary_from(_reseeded(algorithm, int(seed)), features)
            for algorithm, seed in zip(progress(algorithms, "Base words"), seeds, strict=True)
        ]

    def _words_of(self, part: Features, clusters: np.ndarray) -> Vocabulary:
        """A word at the mean of each cluster of R that passes the floor."""
        shares = np.bincount(clusters) / len(part)
        if shares.max() < self.min_share:
            raise ValueError(
                f"The largest cluster has a share of {shares.max():.2g}, below the floor. "
                "Lower min_share."
            )
        kept = np.flatnonzero(shares[clusters] >= self.min_share)
        words = renumber(clusters[kept])
        centres = cluster_means(rows_of(part.descriptors, kept), words)
        shown = part.sample_rows(PATCHES_KEPT, self.random_state)
        vocabulary = Vocabulary(centres, features=part.take(shown))
        # A patch is shown with the cluster that it is in, though another centre may be nearer.
        _, among_shown, among_kept = np.intersect1d(
            shown, kept, assume_unique=True, return_indices=True
        )
        np.put(np.asarray(vocabulary.assignments), among_shown, words[among_kept])
        return vocabulary


def _reseeded(algorithm: Words, seed: int) -> Words:
    if not isinstance(algorithm, Words):
        return algorithm
    copy = clone(algorithm)
    own = {
        name: value for name, value in copy.get_params().items() if name.endswith("random_state")
    }
    return copy.set_params(**{name: (seed + (value or 0)) % 2**32 for name, value in own.items()})
