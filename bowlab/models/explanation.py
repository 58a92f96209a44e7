"""Why a classifier answers as it does, word by word.

A machine's decision value is b + Σᵢ wᵢ K(x, sᵢ) over its support vectors sᵢ. The intersection
kernel is a sum over bins, so each word's share of that value is exact. The χ² and RBF kernels are
exp(−Σ d / σ), which is not a sum. There a word's contribution is how far the value would fall if
the image had none of that word, all else staying equal; those do not add up.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.classify.svm import KERNELS, machine_of
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.vocabulary.histograms import without_words


class Explanation(NamedTuple):
    """One decision value. Where `exact`, it is `baseline + contributions.sum()`."""

    value: float
    baseline: float
    contributions: pd.Series  # By word, from the strongest for to the strongest against.
    exact: bool


def explain(
    model: BagOfWordsClassifier, image: Images, label: object, versus: object = None
) -> Explanation:
    """Split one image's score for `label` among its words.

    Parameters
    ----------
    image : an ImageSet, Features or list of one image
    versus : class, optional
        Explain the contest with this class. By default, the mean of the contests with all others.
    """
    histogram = model.histograms(image)
    if histogram.shape[0] != 1:
        raise ValueError(f"Explain one image at a time, not {histogram.shape[0]}.")
    return next(explanations(model, histogram, label, versus))


def explanations(
    model: BagOfWordsClassifier, histograms: sparse.csr_array, label: object, versus: object = None
) -> Iterator[Explanation]:
    """`explain` for each row of some histograms."""
    kernel, used = model.svm_.kernel, np.unique(histograms.indices)
    weights, baseline, sigma = _machine(model, label, versus)
    support, weights = model.svm_.support_[np.flatnonzero(weights)], weights[weights != 0]
    by_bin = support[:, used].T.toarray(order="C")
    distances = np.empty((histograms.shape[0], 0))
    if kernel != "intersection" and len(weights) and len(distances):
        distances = KERNELS[kernel](histograms, support)
    for row, (start, stop) in enumerate(itertools.pairwise(histograms.indptr)):
        bins, x = histograms.indices[start:stop], histograms.data[start:stop, None]
        s = by_bin[np.searchsorted(used, bins)]
        words, word_of_bin = np.unique(bins % len(model.vocabulary_), return_inverse=True)
        by_word = sparse.eye_array(len(words), format="csr")[word_of_bin].T
        if kernel == "intersection":
            shares = by_word @ (np.minimum(x, s, out=s) @ weights)
            value = baseline + shares.sum()
        else:
            now = distances[row]
            change = (s - (x - s) ** 2 / (x + s)) / 2 if kernel == "chi2" else s**2 - (x - s) ** 2
            value = baseline + np.exp(-now / sigma) @ weights
            shares = value - baseline - np.exp(-(now + by_word @ change) / sigma) @ weights
        contributions = pd.Series(shares, words).sort_values(ascending=False).rename_axis("word")
        yield Explanation(float(value), baseline, contributions, kernel == "intersection")


def leaning(model: BagOfWordsClassifier, label: object) -> pd.Series:
    """How much the classifier leans on each word for a class, most first.

    It is the word's mean contribution over (up to 40 of) the class's training images.
    """
    rows = np.flatnonzero(model.training_images_.membership[:, _place(model, label)])
    rows = rows[:: -(-len(rows) // 40) or 1]
    histograms = without_words(model.histograms_[rows], model.words_off_, len(model.vocabulary_))
    total = np.zeros(len(model.vocabulary_))
    for _, _, shares, _ in explanations(model, histograms, label):
        total[shares.index] += shares.to_numpy()
    return pd.Series(total / max(len(rows), 1)).sort_values(ascending=False).rename_axis("word")


def patch_contributions(explanation: Explanation, words: np.ndarray) -> np.ndarray:
    """Each word's contribution, shared equally among the image's patches of that word."""
    return (
        explanation.contributions.reindex(words, fill_value=0).to_numpy()
        / np.bincount(words)[words]
    )


def _machine(
    model: BagOfWordsClassifier, label: object, versus: object
) -> tuple[np.ndarray, float, float]:
    """The weights, intercept and σ of the score that speaks for `label`."""
    svm, own = model.svm_, _place(model, label)
    mix = np.zeros(len(svm.intercepts_))
    if svm.multilabel_:
        if versus is not None:
            raise ValueError("Where images have several classes, no class has a rival to name.")
        mix[own] = 1
    else:
        k = len(model.classes_)
        rivals = (
            np.delete(np.arange(k), own) if versus is None else np.array([_place(model, versus)])
        )
        if own in rivals:
            raise ValueError("A class cannot be explained against itself.")
        machines = machine_of(np.minimum(own, rivals), np.maximum(own, rivals), k)
        mix[machines] = np.sign(own - rivals) / len(rivals)
    return (
        mix @ svm.weights_,
        float(mix @ svm.intercepts_),
        svm.sigma_[own if svm.multilabel_ else 0],
    )


def _place(model: BagOfWordsClassifier, label: object) -> int:
    classes = model.classes_.tolist()
    if label not in classes:
        raise ValueError(f"The model has no class {label!r}. It has {classes}.")
    return classes.index(label)
