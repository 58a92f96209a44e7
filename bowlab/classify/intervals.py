"""Intervals for scores and their differences."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bowlab.classify.metrics import class_scores


def bootstrap_scores(truth: ArrayLike, output: np.ndarray, n_draws: int = 1000) -> np.ndarray:
    """(draws, classes) of `class_scores`, on test images that are drawn again with replacement.

    The draws depend only on `truth`, so those of two outputs are paired. With one class an
    image, each class keeps its size.
    """
    truth, rng = np.asarray(truth), np.random.default_rng(0)
    strata = truth if truth.ndim == 1 else np.zeros(len(truth))
    counts = np.empty((n_draws, len(truth)), np.int32)
    for stratum in np.unique(strata):
        size = np.count_nonzero(strata == stratum)
        counts[:, strata == stratum] = rng.multinomial(size, np.full(size, 1 / size), n_draws)
    scores = class_scores(truth, output, counts)
    if truth.ndim == 2:  # Repeated images lift the interpolated AP, so that bias is taken out.
        actual = class_scores(truth, output, np.ones((1, len(truth)), int))
        scores -= np.ma.masked_invalid(scores - actual).mean(axis=0).filled(0)
    return scores


def corrected_t_interval(values: ArrayLike, test_per_train: float) -> tuple[float, float]:
    """A 95% interval for the mean over random splits (Nadeau and Bengio's corrected t).

    Splits share images, so the variance of their mean is s² (1/n + test/train), not s²/n.
    """
    sample = np.asarray(values, float)
    error = np.sqrt(sample.var(ddof=1) * (1 / len(sample) + test_per_train))
    reach = stats.t.ppf(0.975, len(sample) - 1) * error
    return float(sample.mean() - reach), float(sample.mean() + reach)
