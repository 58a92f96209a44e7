"""Cluster Precision Maximisation: one RNN tree, cut where the precision peaks."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from bowlab.algorithms.cpm.peak import find_peak
from bowlab.algorithms.cpm.rnn import rnn_linkage
from bowlab.algorithms.words import Words
from bowlab.features.features import Features
from bowlab.runtime.cache import cached, fingerprint
from bowlab.runtime.checks import check_range
from bowlab.runtime.loaded import code_fingerprint
from bowlab.runtime.parallel import compiled, map_blocks
from bowlab.vocabulary.clusters import count_pairs, membership
from bowlab.vocabulary.neighbours import squared_distance
from bowlab.vocabulary.tree import WordTree
from bowlab.vocabulary.vocabulary import Vocabulary


class CPMWords(Words):
    """RNN clustering, cut at the threshold of highest cluster precision (§3 of the CPM paper).

    Parameters
    ----------
    threshold : float, optional
        Cut here instead. It is a mean squared distance, and needs no classes.
    search_range : (low, high), optional
        Look for the peak only between these thresholds (Eq. 5).
    max_descriptors : int or None
        Beyond this many, cluster a sample that is balanced over images.
    random_state : int or None
        The seed of that sample.

    Attributes
    ----------
    vocabulary_ : Vocabulary
    threshold_ : float
    peak_ : str
        How the threshold was found. "global" is the peak of Eq. 4. Where that has none, as with
        few images, "above chance" is the peak of Eq. 4 less its mean under shuffled labels.
        "none" means that no cut knows the classes, so the one whose words recur most between
        images was taken. "given" is your own.
    linkage_ : SciPy's linkage matrix, over `vocabulary_.features`.

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> words = CPMWords().fit(HessianLaplace().extract(make_toy_objects(6)))
    >>> len(words.cut(2 * words.threshold_)) < len(words.vocabulary_)
    True
    """

    def __init__(
        self,
        threshold: float | None = None,
        *,
        search_range: tuple[float, float] | None = None,
        max_descriptors: int | None = 120_000,
        random_state: int | None = 0,
    ) -> None:
        self.threshold = threshold
        self.search_range = search_range
        self.max_descriptors = max_descriptors
        self.random_state = random_state

    def build(self, features: Features) -> Vocabulary:
        if self.threshold is None:
            features.images.require_labels("CPMWords, unless given a threshold,", single=True)
        else:
            check_range("threshold", self.threshold)
        rows = features.sample_rows(self.max_descriptors, self.random_state)
        if len(rows) < len(features):
            warnings.warn(
                f"Clustering a sample of {len(rows):,} of the {len(features):,} descriptors, "
                "balanced over images. The rest go to their nearest words. "
                "Set max_descriptors=None to cluster them all.",
                stacklevel=1,
            )
        tree = _tree_of(features.take(rows))
        self.linkage_ = tree.linkage
        if self.threshold is None:
            self.threshold_, self.peak_ = find_peak(tree, self.search_range)
        else:
            self.threshold_, self.peak_ = float(self.threshold), "given"
        if self.peak_ == "none":
            warnings.warn(
                "The cluster precision has no peak that stands clear of shuffled labels. There may "
                "be too few images, or the classes may differ in ways that these patches do not "
                f"show. The tree is cut at {self.threshold_:g}, where words recur most between "
                "images. You can choose another threshold in explore(words).",
                stacklevel=1,
            )
        vocabulary = Vocabulary.from_tree(tree, self.threshold_)
        if len(rows) < len(features):
            tree.counts = _patch_counts(vocabulary, features, rows)
            vocabulary.counts = vocabulary.cut(self.threshold_).counts
        return vocabulary

    @property
    def curve(self) -> pd.DataFrame:
        """Threshold, words and, given classes, the three precisions, at every merge height."""
        return self.vocabulary_.curve

    def cut(self, threshold: float | None = None, *, n_words: int | None = None) -> Vocabulary:
        """The vocabulary at another threshold, or with at most `n_words`, from the same tree."""
        check_is_fitted(self, "vocabulary_")
        return self.vocabulary_.cut(threshold, n_words=n_words)


def _tree_of(features: Features) -> WordTree:
    points = np.asarray(features.descriptors)
    code = code_fingerprint("algorithms/cpm/rnn.py", "vocabulary/neighbours.py")
    arrays = cached(f"trees/{fingerprint(points, code)}", lambda: {"linkage": rnn_linkage(points)})
    return WordTree(arrays["linkage"], features)


def _patch_counts(vocabulary: Vocabulary, features: Features, rows: np.ndarray) -> sparse.csr_array:
    """(patches, images) counts, where the vocabulary's patches are these `rows` of `features`.

    Each other descriptor follows the nearest patch of its nearest word, through every cut.
    """
    words = vocabulary.quantise(features)
    patches = features.descriptors[rows]
    members = membership(np.asarray(vocabulary.assignments), len(vocabulary)).tocsr()

    def follow(block: slice) -> np.ndarray:
        points = features.descriptors[block]
        return _nearest_members(points, words[block], patches, members.indptr, members.indices)

    followed = np.concatenate(map_blocks(follow, len(features), 4096))
    followed[rows] = np.arange(len(rows))
    return count_pairs(followed, features.image_index, (len(rows), len(features.images)))


@compiled
def _nearest_members(
    points: np.ndarray,
    words: np.ndarray,
    patches: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
) -> np.ndarray:
    nearest = np.empty(len(points), np.int32)
    for i, word in enumerate(words):
        own = members[starts[word] : starts[word + 1]]
        nearest[i] = own[np.array([squared_distance(points[i], patches[m]) for m in own]).argmin()]
    return nearest
