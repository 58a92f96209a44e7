"""Why a classifier answers as it does, word by word.

A machine's decision value is b + Σᵢ wᵢ K(x, sᵢ) over training histograms sᵢ. The intersection and
linear kernels are sums over bins, so each word's share of that value is exact. The χ² and RBF
kernels are exp(−Σ d / σ), which is not a sum. There a word's contribution is how far the value
would fall if the image had none of that word, all else staying equal; those do not add up.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from bowlab.classify.kernels import KERNELS, SUMS_OVER_BINS
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.runtime.parallel import compiled, map_blocks
from bowlab.vocabulary.clusters import membership

_IMAGES_LEANT_ON = 40


class Explanation(NamedTuple):
    """One decision value. Where `exact`, it is `baseline + contributions.sum()`."""

    value: float
    baseline: float
    contributions: pd.Series  # By word, from the strongest for to the strongest against.
    exact: bool

    def share(self, words: Iterable[int]) -> float:
        """The part of the evidence that some words hold. Evidence against counts as much as for."""
        evidence = self.contributions.abs()
        return float(evidence[evidence.index.isin(list(words))].sum() / (evidence.sum() or 1))


class _Margin(NamedTuple):
    """A decision value as a function of a histogram: kernel(x, support) @ weights + baseline."""

    kernel: str
    sigma: float
    support: sparse.csr_array
    weights: np.ndarray
    baseline: float


def explain_histogram(
    model: BagOfWordsClassifier, histogram: sparse.csr_array, label: object, versus: object = None
) -> Explanation:
    """`explain`, for a picture's (1, bins) histogram."""
    margin = _margin(model, label, versus)
    value, shares = _shares(margin, histogram, len(model.vocabulary_))
    words = np.unique(histogram.indices % len(model.vocabulary_))
    contributions = _by_word(pd.Series(shares[words], words))
    return Explanation(value, margin.baseline, contributions, margin.kernel in SUMS_OVER_BINS)


def leaning(model: BagOfWordsClassifier, label: object) -> pd.Series:
    """How much the classifier leans on each word for a class, most first.

    Parameters
    ----------
    model : a fitted BagOfWordsClassifier
    label : class

    Returns
    -------
    Series, by word
        The word's mean contribution over (up to 40 of) the class's training images.

    Examples
    --------
    >>> from bowlab import HessianLaplace, KMeansWords, make_toy_objects
    >>> model = BagOfWordsClassifier(HessianLaplace(), KMeansWords(50)).fit(make_toy_objects(2))
    >>> favourites = leaning(model, "owl").index[:3]
    >>> len(model.without(favourites).words_off_)
    3
    """
    check_model(model)
    margin = _margin(model, label, None)
    n_words = len(model.vocabulary_)
    rows = np.flatnonzero(model.training_images_.membership[:, _place(model, label)])
    rows = np.random.default_rng(0).permutation(rows)[:_IMAGES_LEANT_ON]
    histograms = model.ignoring(model.histograms_[rows])
    shares = map_blocks(lambda row: _shares(margin, histograms[row], n_words)[1], len(rows), 1)
    return _by_word(pd.Series(sum(shares, np.zeros(n_words)) / max(len(rows), 1)))


def patch_contributions(explanation: Explanation, words: np.ndarray) -> np.ndarray:
    """Each word's contribution, shared equally among the image's patches of that word."""
    contributions = explanation.contributions.reindex(words, fill_value=0).to_numpy()
    return contributions / np.bincount(words)[words]


def _shares(margin: _Margin, histogram: sparse.csr_array, n_words: int) -> tuple[float, np.ndarray]:
    """The value of one histogram, and every word's contribution."""
    kernel, sigma, support, weights, baseline = margin
    if kernel in SUMS_OVER_BINS:
        rows = support.indptr, support.indices, support.data
        by_bin = _bin_shares(histogram.toarray()[0], *rows, weights, kernel == "linear")
        return baseline + by_bin.sum(), by_bin.reshape(-1, n_words).sum(axis=0)
    x, s = histogram.data[:, None], support[:, histogram.indices].T.toarray()
    # What emptying each of the image's bins would add to its distance from each training image.
    emptied = (s - (x - s) ** 2 / (x + s)) / 2 if kernel == "chi2" else s**2 - (x - s) ** 2
    words, word_of_bin = np.unique(histogram.indices % n_words, return_inverse=True)
    now = KERNELS[kernel](histogram, support)[0]
    without = now + membership(word_of_bin, len(words)) @ emptied
    value = np.exp(-now / sigma) @ weights
    shares = np.zeros(n_words)
    shares[words] = value - np.exp(-without / sigma) @ weights
    return baseline + value, shares


@compiled
def _bin_shares(
    x: np.ndarray,
    starts: np.ndarray,
    bins: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    linear: bool,
) -> np.ndarray:
    shares = np.zeros(len(x))
    for row in np.flatnonzero(weights):
        weight = weights[row]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place, s = np.uint32(bins[entry]), values[entry]
            shares[place] += weight * (x[place] * s if linear else min(x[place], s))
    return shares


def check_model(model: object) -> None:
    """Refuse anything but a fitted classifier."""
    if not isinstance(model, BagOfWordsClassifier):
        raise TypeError(
            f"This needs a BagOfWordsClassifier, not a {type(model).__name__}. In place of a "
            "pipeline, write BagOfWordsClassifier(extractor, words, kernel).fit(train)."
        )
    check_is_fitted(model, "classifier_")


def _margin(model: BagOfWordsClassifier, label: object, versus: object) -> _Margin:
    machine = model.classifier_
    own = _place(model, label)
    classes = np.arange(len(model.classes_))
    if machine.multilabel_ and versus is not None:
        raise ValueError("Where images have several classes, no class has a rival to name.")
    if versus == label:
        raise ValueError("A class cannot be explained against itself.")
    rivals = np.delete(classes, own) if versus is None else classes[[_place(model, versus)]]
    mix = (classes == own).astype(float) if machine.multilabel_ else machine.contest(own, rivals)
    sigma = np.broadcast_to(machine.sigma_, len(classes))[own]
    baseline = float(mix @ machine.intercepts_)
    return _Margin(machine.kernel, sigma, machine.support_, mix @ machine.weights_, baseline)


def _by_word(shares: pd.Series) -> pd.Series:
    return shares.sort_values(ascending=False).rename_axis("word")


def _place(model: BagOfWordsClassifier, label: object) -> int:
    classes = model.classes_.tolist()
    if label not in classes:
        raise ValueError(f"The model has no class {label!r}. It has {classes}.")
    return classes.index(label)
