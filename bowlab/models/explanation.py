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


def explain_histogram(
    model: BagOfWordsClassifier, histogram: sparse.csr_array, label: object, versus: object = None
) -> Explanation:
    """`explain`, for a picture's (1, bins) histogram."""
    machine, n_words = model.classifier_, len(model.vocabulary_)
    mix = _contest(model, label, versus)
    weights, baseline = mix @ machine.weights_, float(mix @ machine.intercepts_)
    words = np.flatnonzero(np.bincount(histogram.indices % n_words))
    if exact := machine.kernel in SUMS_OVER_BINS:
        rows = machine.support_.indptr, machine.support_.indices, machine.support_.data
        by_bin = _bin_shares(histogram.toarray()[0], *rows, weights, machine.kernel == "linear")
        value, shares = by_bin.sum(), by_bin.reshape(-1, n_words).sum(axis=0)[words]
    else:
        sigma = np.broadcast_to(machine.sigma_, len(model.classes_))[_place(model, label)]
        now = KERNELS[machine.kernel](histogram, machine.support_)[0]
        value = np.exp(-now / sigma) @ weights
        without = now + _emptied(machine.kernel, histogram, machine.support_, n_words)[words]
        shares = value - np.exp(-without / sigma) @ weights
    return Explanation(baseline + float(value), baseline, _by_word(pd.Series(shares, words)), exact)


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
    rows = np.flatnonzero(model.training_images_.membership[:, _place(model, label)])
    rows = np.random.default_rng(0).permutation(rows)[:_IMAGES_LEANT_ON]
    histograms = model.ignoring(model.histograms_[rows])
    total = np.zeros(len(model.vocabulary_))
    for why in map_blocks(lambda i: explain_histogram(model, histograms[i], label), len(rows), 1):
        total[why.contributions.index] += why.contributions.to_numpy()
    return _by_word(pd.Series(total / max(len(rows), 1)))


def patch_contributions(explanation: Explanation, words: np.ndarray) -> np.ndarray:
    """Each word's contribution, shared equally among the image's patches of that word."""
    contributions = explanation.contributions.reindex(words, fill_value=0).to_numpy()
    return contributions / np.bincount(words)[words]


def _emptied(
    kernel: str, histogram: sparse.csr_array, support: sparse.csr_array, n_words: int
) -> np.ndarray:
    """(words, training images): what emptying a word's bins adds to a histogram's distances."""
    x, s = histogram.data[:, None], support[:, histogram.indices].T.toarray()
    by_bin = (s - (x - s) ** 2 / (x + s)) / 2 if kernel == "chi2" else s**2 - (x - s) ** 2
    return membership(histogram.indices % n_words, n_words) @ by_bin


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


def _contest(model: BagOfWordsClassifier, label: object, versus: object) -> np.ndarray:
    """The weight of each of the model's machines in a class's score."""
    machine = model.classifier_
    own = _place(model, label)
    classes = np.arange(len(model.classes_))
    if machine.multilabel_ and versus is not None:
        raise ValueError("Where images have several classes, no class has a rival to name.")
    if versus == label:
        raise ValueError("A class cannot be explained against itself.")
    rivals = np.delete(classes, own) if versus is None else classes[[_place(model, versus)]]
    return (classes == own).astype(float) if machine.multilabel_ else machine.contest(own, rivals)


def _by_word(shares: pd.Series) -> pd.Series:
    return shares.sort_values(ascending=False).rename_axis("word")


def _place(model: BagOfWordsClassifier, label: object) -> int:
    classes = model.classes_.tolist()
    if label not in classes:
        raise ValueError(f"The model has no class {label!r}. It has {classes}.")
    return classes.index(label)
