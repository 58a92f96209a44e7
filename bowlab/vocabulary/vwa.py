"""Visual Word Aggregation: one vocabulary from the agreement of several."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from bowlab.features.features import Features
from bowlab.runtime.checks import check_choice, check_range
from bowlab.runtime.progress import progress
from bowlab.vocabulary.aggregation import METHODS, aggregate
from bowlab.vocabulary.kmeans import KMeansWords
from bowlab.vocabulary.pruning import without_small_clusters
from bowlab.vocabulary.vocabulary import PATCHES_KEPT, Vocabulary, Words


class AggregatedWords(Words):
    """The aggregate of several base vocabularies.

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

    Attributes
    ----------
    vocabulary_ : Vocabulary
    bases_ : the base vocabularies
    n_clusters_ : the number of clusters before the floor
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
        self._check()
        algorithms = [KMeansWords(200)] * 3 if self.words is None else self.words
        if isinstance(algorithms, Words) or not len(algorithms):
            raise ValueError("Give a list of base algorithms in `words`.")
        seeds = np.random.SeedSequence(self.random_state).generate_state(len(algorithms))
        bases = [
            _reseeded(algorithm, int(seed)).fit(features).vocabulary_
            for algorithm, seed in zip(progress(algorithms, "Base words"), seeds, strict=True)
        ]
        self.bases_ = bases
        rows = self.rows_of_r(len(features))
        part = features.take(rows)
        return self.combine(part, np.column_stack([base.quantise(part) for base in bases]))

    def rows_of_r(self, n: int) -> np.ndarray:
        """Which of `n` descriptors are in R."""
        rng = np.random.default_rng(self.random_state)
        return np.sort(rng.choice(n, max(round(self.beta * n), 1), replace=False))

    def combine(self, part: Features, labelings: np.ndarray) -> Vocabulary:
        """The vocabulary for some descriptors R and their (n, m) base words."""
        self._check()
        seed = self.random_state
        clusters = aggregate(
            labelings, self.method, self.alpha, sample_size=self.sample_size, seed=seed
        )
        sizes = np.bincount(clusters)
        self.n_clusters_ = len(sizes)
        if sizes.max() < (least := self.min_share * len(part)):
            raise ValueError(
                f"The largest cluster has a share of {sizes.max() / len(part):.2g}, below the "
                "floor. Lower min_share."
            )
        return without_small_clusters(part, clusters, least, part.sample_rows(PATCHES_KEPT, seed))

    def _check(self) -> None:
        check_choice("method", self.method, METHODS)
        check_range("alpha", self.alpha, 0, 1)
        check_range("beta", self.beta, 1e-9, 1)
        check_range("min_share", self.min_share, 0, 1)


def _reseeded(algorithm: Words, seed: int) -> Words:
    copy = clone(algorithm)
    own = {
        name: value for name, value in copy.get_params().items() if name.endswith("random_state")
    }
    return copy.set_params(**{name: (seed + (value or 0)) % 2**32 for name, value in own.items()})
