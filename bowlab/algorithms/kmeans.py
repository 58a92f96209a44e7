"""K-means words, by Lloyd's iteration.

An iteration is one quantisation, so it runs on every core at the speed of a matrix product. Its
sums are added in a fixed order, so a seed gives the same words on any number of cores.
"""

import numpy as np

from bowlab.algorithms.words import Words, vocabulary_from
from bowlab.features.features import Features
from bowlab.runtime.checks import check_count
from bowlab.runtime.progress import progress
from bowlab.vocabulary.clusters import cluster_means
from bowlab.vocabulary.quantisation import nearest_centres
from bowlab.vocabulary.vocabulary import Vocabulary


class KMeansWords(Words):
    """Lloyd's K-means, started from random descriptors.

    Parameters
    ----------
    n_words : int or Words
        Given an algorithm, as many words as it makes of the same features, for a fair contest.
    max_iter : int
        The most iterations to run. The CPM paper runs 10.
    max_descriptors : int or None
        Beyond this many, fit on a sample that is balanced over images.
    random_state : int or None

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> KMeansWords(30).fit(HessianLaplace().extract(make_toy_objects(1))).vocabulary_
    <Vocabulary: 30 words of length 128>
    """

    def __init__(
        self,
        n_words: int | Words = 1000,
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
        max_iter = check_count("max_iter", self.max_iter)
        if isinstance(self.n_words, Words):
            n_words = len(vocabulary_from(self.n_words, features))
        else:
            n_words = check_count("n_words", self.n_words)
        sample = features.sample(self.max_descriptors, self.random_state)
        points = np.asarray(sample.descriptors)
        # Seeding by k-means++ would take longer than the iterations, at these sizes.
        seeds = distinct_points(points, n_words, self.random_state)
        if len(seeds) < n_words:
            raise ValueError(
                f"{n_words:,} words need as many distinct descriptors, and there are "
                f"{len(seeds):,}. Ask for fewer words, or use more descriptors."
            )
        centres, words = lloyd(points, seeds, max_iter)
        return Vocabulary(centres, features=sample, assignments=words)


def lloyd(points: np.ndarray, centres: np.ndarray, max_iter: int) -> tuple[np.ndarray, np.ndarray]:
    """The final centres, and each point's nearest. A centre that has no point stays put."""
    words = nearest_centres(points, centres)
    for _ in progress(range(max_iter), "K-means"):
        used = np.bincount(words, minlength=len(centres)) > 0
        centres = np.where(used[:, None], cluster_means(points, words, len(centres)), centres)
        before, words = words, nearest_centres(points, centres)
        if np.array_equal(before, words):
            break
    return centres, words


def distinct_points(points: np.ndarray, count: int, seed: int | None) -> np.ndarray:
    """Up to `count` different rows, drawn at random."""
    chosen: dict[bytes, int] = {}
    for row in np.random.default_rng(seed).permutation(len(points)):
        chosen.setdefault(points[row].tobytes(), row)
        if len(chosen) == count:
            break
    return points[list(chosen.values())]
