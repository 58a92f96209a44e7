"""Which words are more frequent in a class's images than chance allows.

For each word the images are ranked by its frequency, and each class's ranks are summed and
standardised. The labels are then shuffled 200 times, noting each time the largest value over all
words and classes. A word's p is the share of those maxima that reach its own value (Westfall and
Young's correction), so the chance of reporting any word at all by luck is at most 5%.

One threshold is fair to all classes only if their sums have the same tail. A small class's do
not. With a common word its plain rank sum cannot get far from the mean, so ranks become normal
scores (van der Waerden). With a rare word it is very skewed, so each sum is judged by the tail
of the Poisson distribution that has its skew.

The images of one unit that have the same labels are a cell, which counts once. Labels are
shuffled among the cells of a pool. A unit that has several cells is a pool by itself, so what
sets a patient or a site apart is never taken for a class. All the other units are one pool.
Small cells stray further than large ones, which shuffling whole cells cannot see. So a word must
also be surprising by the spread of single images.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri
from scipy.stats import rankdata

from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.labels import signs
from bowlab.runtime.parallel import map_blocks
from bowlab.vocabulary.clusters import membership, renumber

_SHUFFLES = 200
_LEVEL = 0.05
_WORDS_AT_ONCE = 128


def standing_out(frequencies: sparse.csr_array, images: ImageSet) -> pd.DataFrame:
    """The `class`, `word`, `auc` and `p` of what stands out in (words, images) frequencies."""
    marks = signs(images.labels) if images.multilabel else 2 * images.membership - 1
    shuffles = _Shuffles(marks, images.units())
    words = np.flatnonzero(np.diff(frequencies.indptr) > 1)  # One image proves nothing.

    blocks = map_blocks(
        lambda block: shuffles.test(frequencies[words[block]].toarray()), len(words), _WORDS_AT_ONCE
    )
    observed = np.hstack([np.empty((len(images.classes), 0)), *(own for own, _ in blocks)])
    maxima = np.sort(np.max([np.zeros(1 + _SHUFFLES), *(most for _, most in blocks)], axis=0))
    # A shuffle that gives the true labels again must count, however its sums were rounded.
    p_values = 1 - np.searchsorted(maxima, 0.999 * observed) / len(maxima)
    tables = []
    for label, own, p in zip(images.classes, marks.T, p_values, strict=True):
        found = words[p <= _LEVEL]
        auc = _auc(frequencies[found].toarray(), own)
        table = pd.DataFrame({"class": label, "word": found, "auc": auc, "p": p[p <= _LEVEL]})
        tables.append(table[auc > 0.5].sort_values("auc", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


class _Shuffles:
    """The true (images, classes) `marks` of 1, -1 and 0, and then their shuffles."""

    def __init__(self, marks: np.ndarray, units: np.ndarray) -> None:
        cells, self.cell = np.unique(np.column_stack([units, marks]), axis=0, return_inverse=True)
        unit, marks = cells[:, 0], cells[:, 1:]
        self.pool = renumber(np.where(np.bincount(unit)[unit] > 1, 1 + unit, 0))
        # An entry that is left out is given its class's mean, so that it favours neither side.
        prevalence = (marks > 0).sum(axis=0) / np.maximum((marks != 0).sum(axis=0), 1)
        weights = (marks > 0) + prevalence * (marks == 0)
        self.weights = weights - _means(weights, self.pool)[self.pool]
        self.image_weights = (self.weights / np.bincount(self.cell)[:, None])[self.cell]
        keys = [np.arange(len(cells)), *np.random.default_rng(0).random((_SHUFFLES, len(cells)))]
        orders = np.array([np.lexsort((key, self.pool)) for key in keys])
        orders = orders[:, orders[0].argsort()]
        by_class = sparse.csc_array(weights.T, dtype=np.float32)
        self.shuffled = sparse.vstack([by_class[:, order] for order in orders], format="csr")

    def test(self, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (classes, words) surprise under the true labels, and the greatest of each shuffle."""
        by_image = ndtri(rankdata(frequencies, axis=1).T / (1 + frequencies.shape[1]))
        by_cell = _means(by_image, self.cell)
        scores = (by_cell - _means(by_cell, self.pool)[self.pool]).astype(np.float32)
        sums = (self.shuffled @ scores).reshape(1 + _SHUFFLES, -1, len(frequencies))
        of_cells = _surprise(sums, self.weights, by_cell, self.pool)
        of_images = _surprise(sums[0], self.image_weights, by_image, self.pool[self.cell])
        return np.minimum(of_cells[0], of_images), of_cells.max(axis=(1, 2))


def _surprise(
    sums: np.ndarray, weights: np.ndarray, scores: np.ndarray, pool: np.ndarray
) -> np.ndarray:
    """About −log of the chance of such high (classes, words) `sums` of weighted scores."""
    centred = scores - _means(scores, pool)[pool]
    squares = centred**2 * (1 + 1 / np.maximum(np.bincount(pool) - 1, 1))[pool, None]
    deviation = np.sqrt((weights**2).T @ _means(squares, pool)[pool]) + 1e-4
    third = (weights**2 * weights).T @ _means(centred**2 * centred, pool)[pool]
    skew = np.maximum(third / deviation**3, 0.02).astype(np.float32)
    excess = np.maximum(sums * (skew / deviation).astype(np.float32), 0)
    return ((1 + excess) * np.log1p(excess) - excess) / skew**2


def _means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of the rows that have each label."""
    counts = np.bincount(labels)
    return membership(labels, len(counts)) @ rows / counts[:, None]


def _auc(frequencies: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """How often each word ranks an image marked 1 above one marked -1. A tie counts as half."""
    ranks = rankdata(frequencies[:, marks != 0], axis=1)[:, marks[marks != 0] > 0]
    n_own, n_others = np.sum(marks > 0), np.sum(marks < 0)
    return (ranks.sum(axis=1) - n_own * (n_own + 1) / 2) / (n_own * n_others)
