"""Cluster Precision Maximisation: one RNN tree, cut where the precision peaks."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import find_peaks
from sklearn.utils.validation import check_is_fitted

from bowlab.features.features import Features
from bowlab.runtime.cache import cached, code_fingerprint, fingerprint
from bowlab.runtime.checks import check_range
from bowlab.vocabulary.dendrogram import Dendrogram
from bowlab.vocabulary.precision import precision_curve
from bowlab.vocabulary.rnn import rnn_linkage
from bowlab.vocabulary.vocabulary import Vocabulary, Words

_SINGLETON_END = 0.95  # Cuts that keep this share of the distinct descriptors have hardly begun.
NOTABLE_RISE = 0.01  # A peak must stand this share of its height above its surroundings.


class CPMWords(Words):
    """RNN clustering, cut at the threshold of highest cluster precision.

    Parameters
    ----------
    threshold : float, optional
        Cut here instead. It is a mean squared distance, and needs no classes.
    search_range : (low, high), optional
        Look for the peak only between these thresholds (Eq. 5).
    max_descriptors : int or None
        Beyond this many, cluster a sample that is balanced over images.

    Attributes
    ----------
    vocabulary_ : Vocabulary
    threshold_ : float
    peak_ : str
        How the threshold was found: "global", "interior", "none" or "given".
    linkage_ : SciPy's linkage matrix, over `vocabulary_.features`.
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
        sample = features.sample(self.max_descriptors, self.random_state)
        if len(sample) < len(features):
            warnings.warn(
                f"Clustering a sample of {len(sample):,} of the {len(features):,} descriptors, "
                "balanced over images. The rest go to their nearest words. "
                "Set max_descriptors=None to cluster them all.",
                stacklevel=3,
            )
        points = np.asarray(sample.descriptors)
        code = code_fingerprint("vocabulary/rnn.py", "vocabulary/neighbours.py")
        key = f"trees/{fingerprint(points, code)}"
        self.linkage_ = cached(key, lambda: {"linkage": rnn_linkage(points)})["linkage"]
        self.features_ = sample
        for derived in ("tree", "curve"):
            self.__dict__.pop(derived, None)
        if self.threshold is None:
            self.threshold_, self.peak_ = find_peak(self.curve, self.search_range)
        else:
            self.threshold_, self.peak_ = float(self.threshold), "given"
        if self.peak_ == "none":
            warnings.warn(
                "The cluster precision has no peak away from the all-singleton end, so nearly "
                "every descriptor is its own word. Choose a threshold with explore(words).",
                stacklevel=3,
            )
        return self.cut(self.threshold_)

    @cached_property
    def tree(self) -> Dendrogram:
        """The fitted tree."""
        return Dendrogram(self.linkage_)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """Threshold, words and, given classes, the three precisions, at every merge height."""
        images = self.features_.images
        curve = precision_curve(self.tree, self.features_.class_index, self.features_.image_index)
        return (
            curve[["threshold", "words"]] if images.labels is None or images.multilabel else curve
        )

    def cut(self, threshold: float) -> Vocabulary:
        """The vocabulary at another threshold, with no new clustering."""
        check_is_fitted(self, "linkage_")
        clusters = self.tree.cut(check_range("threshold", threshold))
        return Vocabulary.from_clusters(self.features_, clusters)


def find_peak(
    curve: pd.DataFrame, search_range: tuple[float, float] | None = None
) -> tuple[float, str]:
    """The threshold of the precision's peak, and whether it is "global", "interior" or "none".

    The global maximum counts unless it lies at the all-singleton end. Then the most prominent
    interior peak does, if there is one.
    """
    low, high = search_range or (0, np.inf)
    check_range("The top of search_range", high, check_range("The bottom of search_range", low))
    heights = curve["threshold"].to_numpy()
    inside = slice(
        np.searchsorted(heights, low, "right") - 1, np.searchsorted(heights, high, "right")
    )
    thresholds, precision = np.maximum(heights[inside], low), curve["precision"].to_numpy()[inside]
    begun = curve["words"].to_numpy()[inside] < _SINGLETON_END * curve["words"].iloc[0]
    if begun[precision.argmax()]:
        return float(thresholds[precision.argmax()]), "global"
    peaks, shape = find_peaks(precision, prominence=NOTABLE_RISE * precision)
    if begun[peaks].any():
        return float(thresholds[peaks[(shape["prominences"] * begun[peaks]).argmax()]]), "interior"
    return float(thresholds[precision.argmax()]), "none"
