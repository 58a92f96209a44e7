"""Scoring a vocabulary on images that it has not seen.

A vocabulary remembers the images that it was fitted on, so cross-validating only the SVM on them
says little about new images. Its settings are chosen on a hold-out instead.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from bowlab.classify.intervals import bootstrap_scores
from bowlab.classify.metrics import mean_score
from bowlab.classify.svm import KernelSVM
from bowlab.features.features import Features
from bowlab.vocabulary.vocabulary import Vocabulary


def hold_out(features: Features, seed: int | None = 0) -> tuple[Features, Features]:
    """Split training features into a part to fit on (70%) and a part to validate on."""
    features.images.require_labels("Validation")
    fit, held = features.split(0.7, seed=seed or 0)
    if not len(held.images):
        raise ValueError("No image can be spared for validation. Add more of each class.")
    return fit, held


def held_out_output(
    vocabulary: Vocabulary, train: Features, test: Features, svm: KernelSVM, pyramid: int = 1
) -> np.ndarray:
    """Train a copy of `svm` on `train`'s histograms, and return its output for `test`'s."""
    fitted = clone(svm).fit(vocabulary.histograms(train, pyramid=pyramid), train.images.labels)
    return fitted.output(vocabulary.histograms(test, pyramid=pyramid))


def smallest_of_the_best(
    sizes: Sequence[int], truth: ArrayLike, outputs: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Each candidate's `score`, whether it is `tied` with the best, and which is `chosen`.

    A candidate is tied if the paired 95% bootstrap interval of its shortfall reaches zero.
    """
    scores = np.array([mean_score(truth, output) for output in outputs])
    draws = np.array([np.nanmean(bootstrap_scores(truth, output), axis=1) for output in outputs])
    tied = np.percentile(draws[scores.argmax()] - draws, 2.5, axis=1) <= 1e-12
    chosen = np.arange(len(sizes)) == np.where(tied, sizes, np.inf).argmin()
    return pd.DataFrame({"score": scores, "tied": tied, "chosen": chosen})
