"""Mean class accuracy, and VOC 2007's average precision."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bowlab.datasets.labels import read_column, signs


def mean_class_accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean, over classes, of the share recognised: large and small classes count alike.

    Parameters
    ----------
    truth, predicted : (n,) arrays of classes

    Returns
    -------
    float

    Examples
    --------
    >>> mean_class_accuracy(["cat", "cat", "cat", "owl"], ["cat", "cat", "cat", "cat"])
    0.5
    """
    return mean_score(*_classes(truth, predicted))


def confusion(truth: ArrayLike, predicted: ArrayLike) -> pd.DataFrame:
    """Count which classes are taken for which.

    Parameters
    ----------
    truth, predicted : (n,) arrays of classes

    Returns
    -------
    DataFrame
        A row for each true class, and a column for each predicted one.

    Examples
    --------
    >>> int(confusion(["cat", "cat", "owl"], ["cat", "owl", "owl"]).at["cat", "owl"])
    1
    """
    truth, predicted = _classes(truth, predicted)
    classes = np.union1d(truth, predicted)
    counts = pd.crosstab(truth, predicted)
    counts = counts.reindex(index=classes, columns=classes, fill_value=0)
    return counts.rename_axis(index="true", columns="predicted")


def precision_recall(truth: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Precision and recall at each positive down a ranking. Equal scores enter together.

    Parameters
    ----------
    truth, scores : as for `average_precision`

    Returns
    -------
    precision, recall : arrays

    Examples
    --------
    >>> precision_recall([1, -1, -1, 1], [4, 3, 2, 1])
    (array([1. , 0.5]), array([0.5, 1. ]))
    """
    (hits,), (ranks,) = _hits_by_rank(_marks(truth), scores, np.ones((1, np.size(truth)), int))
    return hits / ranks, hits / hits[-1]


def average_precision(truth: ArrayLike, scores: ArrayLike) -> float:
    """VOC 2007's average precision: the mean best precision at recalls 0, 0.1, ..., 1 or more.

    Parameters
    ----------
    truth : (n,) array
        1 for present, -1 for absent, 0 for difficult (left out). With no -1, 0 is absent.
    scores : (n,) array
        Higher means more likely present.

    Returns
    -------
    float

    References
    ----------
    Everingham, Van Gool, Williams, Winn and Zisserman (2010), The PASCAL Visual Object Classes
    (VOC) challenge. Unlike its devkit, this compares recalls exactly and keeps ties together.

    Examples
    --------
    >>> round(average_precision([1, -1, 1, 0], [0.9, 0.8, 0.7, 1.0]), 4)
    0.8485
    """
    return float(_weighted_ap(_marks(truth), scores, np.ones((1, np.size(truth)), int))[0])


def class_scores(truth: ArrayLike, output: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(draws, classes) rates, given predictions; or APs, given a table of truth and scores.

    Each row of (draws, images) `counts` says how often each image counts. A class with no image
    in a draw scores NaN.
    """
    truth = signs(truth)
    if truth.ndim == 1:
        members = truth[:, None] == np.unique(truth)
        right = members & (truth == output)[:, None]
        return (counts @ right.astype(float)) / (counts @ members.astype(float))
    aps = np.full((len(counts), truth.shape[1]), np.nan)
    for label in np.flatnonzero((truth > 0).any(axis=0)):
        aps[:, label] = _weighted_ap(truth[:, label], output[:, label], counts)
    return aps


def mean_score(truth: ArrayLike, output: np.ndarray) -> float:
    """Mean class accuracy, or mean average precision over the classes that occur."""
    return float(np.nanmean(class_scores(truth, output, np.ones((1, len(output)), int))))


def check_trained_on(trained: np.ndarray, tested: np.ndarray) -> None:
    """Refuse test classes that a model has never seen, and so could only get wrong."""
    _check_comparable(tested, trained)
    if len(unseen := np.setdiff1d(tested, trained)):
        raise ValueError(
            f"The test classes {unseen[:10].tolist()} were never trained on. The model knows "
            f"{trained[:10].tolist()}{'...' if len(trained) > 10 else ''}. Check their spelling, "
            "and that each side of the split has every class: for cross_val_score, give y too."
        )


def _classes(truth: ArrayLike, predicted: ArrayLike) -> list[np.ndarray]:
    """Both lists, spelt as the models spell their classes."""
    _check_comparable(truth, predicted)
    return [read_column(each, np.size(truth), "label") for each in (truth, predicted)]


def _marks(truth: ArrayLike) -> np.ndarray:
    """One class's 1, -1 and 0. Where -1 does not occur, 0 means absent, as it does in a table."""
    return signs(truth) if -1 in np.asarray(truth) else np.where(np.equal(truth, 0), -1, truth)


def _check_comparable(truth: ArrayLike, predicted: ArrayLike) -> None:
    # Only the first of each is looked at.
    for a, b in zip(np.ravel(truth)[:1].tolist(), np.ravel(predicted)[:1].tolist(), strict=False):
        if isinstance(a, str) != isinstance(b, str):
            raise ValueError(f"Classes such as {a!r} and {b!r} never match. Use text or numbers.")


def _weighted_ap(truth: ArrayLike, scores: ArrayLike, counts: np.ndarray) -> np.ndarray:
    hits, ranks = _hits_by_rank(truth, scores, counts)
    precision = hits / np.maximum(ranks, 1)
    total = hits[:, -1:]
    # Recalls are compared in whole numbers, since in floating point 3/10 < 3 × 0.1.
    best = [(precision * (10 * hits >= tenths * total)).max(axis=1) for tenths in range(11)]
    return np.where(total[:, 0] > 0, np.mean(best, axis=0), np.nan)


def _hits_by_rank(
    truth: ArrayLike, scores: ArrayLike, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each draw, the positives and the images that score at least as high as each positive."""
    marks, values = np.asarray(truth), np.asarray(scores, float)
    if marks.ndim != 1 or marks.shape != values.shape or np.isnan(values).any():
        raise ValueError("truth and scores must be lists of equal length, with no NaN.")
    if not np.isin(marks, (1, -1, 0)).all():
        raise ValueError("truth must hold 1 (present), -1 (absent) or 0 (difficult).")
    if not (marks == 1).any():
        raise ValueError("Precision and recall need at least one image marked 1.")
    levels = np.unique(-values[marks == 1])

    def down_to_each_level(rows: np.ndarray) -> np.ndarray:
        rows = rows[np.argsort(-values[rows])]
        ends = np.searchsorted(-values[rows], levels, side="right") - 1
        return np.cumsum(counts.take(rows, axis=1), axis=1)[:, ends]

    positives, judged = np.flatnonzero(marks == 1), np.flatnonzero(marks != 0)
    return down_to_each_level(positives), down_to_each_level(judged)
