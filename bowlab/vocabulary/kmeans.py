"""K-means words, by scikit-learn."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from bowlab.features.features import Features
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import limit_threads
from bowlab.vocabulary.vocabulary import Vocabulary, Words


class KMeansWords(Words):
    """Lloyd's K-means, started from random descriptors.

    Parameters
    ----------
    n_words : int
    max_iter : int
        The most iterations to run. The CPM paper runs 10.
    max_descriptors : int or None
        Beyond this many, fit on a sample that is balanced over images.
    """

    def __init__(
        self,
        n_words: int = 1000,
        *,
        max_iter: int = 30,
        max_descriptors: int | None = 200_000,
        random_state: int | None = 0,
    ) -> None:
        self.n_words = n_words
        self.max_iter = max_iter
        self.max_descriptors = max_descriptors
        self.random_state = random_state

    def build(self, features: Features) -> Vocabulary:
        n_words = check_count("n_words", self.n_words)
        sample = features.sample(self.max_descriptors, self.random_state)
        points = np.asarray(sample.descriptors)
        # Seeding by k-means++ would take longer than the iterations, at these sizes.
        seeds = _distinct_points(points, n_words, self.random_state)
        if len(seeds) < n_words:
            raise ValueError(
                f"{n_words:,} words need as many distinct descriptors, and there are "
                f"{len(seeds):,}. Ask for fewer words, or use more descriptors."
            )
        kmeans = KMeans(n_words, init=seeds, max_iter=check_count("max_iter", self.max_iter))
        # Threads add their sums in the order they finish, which is repeatable only for two.
        with limit_threads("openmp", 2), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            kmeans.fit(points)
        return Vocabulary(kmeans.cluster_centers_, features=sample, assignments=kmeans.labels_)


def _distinct_points(points: np.ndarray, count: int, seed: int | None) -> np.ndarray:
    chosen: dict[bytes, int] = {}
    for row in np.random.default_rng(seed).permutation(len(points)):
        chosen.setdefault(points[row].tobytes(), row)
        if len(chosen) == count:
            break
    return points[list(chosen.values())]
