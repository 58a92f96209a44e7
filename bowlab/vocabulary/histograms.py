"""From the word of each descriptor to a histogram for each image.

A spatial pyramid (Lazebnik, Schmid and Ponce) adds a histogram for each cell of ever finer
grids. The finest grid has half the weight, each coarser one half again, and the whole image
as much as the next. Bins are ordered by grid, row, column and word.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bowlab.features.features import Features
from bowlab.runtime.checks import check_count, check_range
from bowlab.runtime.parallel import map_blocks


def word_histograms(
    words: np.ndarray, n_words: int, features: Features, pyramid: int = 1
) -> sparse.csr_array:
    """(images, bins) rows that sum to 1, or to 0 for an image with no descriptors."""
    check_range("pyramid", check_count("pyramid", pyramid), 1, 5)
    shape = (len(features.images), n_words * (4**pyramid - 1) // 3)
    share = 1 / np.maximum(np.bincount(features.image_index, minlength=shape[0]), 1)
    weights = 0.5 ** np.minimum(pyramid - np.arange(pyramid), pyramid - 1)

    def count(block: slice) -> sparse.coo_array:
        bins = _pyramid_bins(words[block], n_words, features, block, pyramid)
        images = np.tile(features.image_index[block], pyramid)
        votes = np.repeat(weights, bins.shape[1])
        return sparse.csr_array((votes, (images, bins.ravel())), shape=shape).tocoo()

    parts = map_blocks(count, len(words), 2**19) or [sparse.coo_array(shape)]
    votes, images, bins = (
        np.concatenate(x) for x in zip(*[(p.data, *p.coords) for p in parts], strict=True)
    )
    histograms = sparse.csr_array((votes, (images, bins)), shape=shape)
    histograms.data *= np.repeat(share, np.diff(histograms.indptr))
    return histograms


def without_words(
    histograms: sparse.csr_array, words: Sequence[int], n_words: int
) -> sparse.csr_array:
    """The histograms as if some words' patches had never been found.

    Rows sum to 1 again. Otherwise the class that lost most would draw in every doubtful image.
    """
    if not len(words):
        return histograms
    if not 0 <= min(words) <= max(words) < n_words:
        raise ValueError(f"Words are numbered from 0 to {n_words - 1}.")
    kept = histograms.copy()
    kept.data[np.isin(kept.indices % n_words, words)] = 0
    kept.eliminate_zeros()
    kept.data /= np.repeat(kept.sum(axis=1), np.diff(kept.indptr))
    return kept


def _pyramid_bins(
    words: np.ndarray, n_words: int, features: Features, rows: slice | np.ndarray, pyramid: int
) -> np.ndarray:
    """(levels, n) bins in which the descriptors in `rows`, which have `words`, are counted."""
    bins = np.tile(words.astype(np.int32), (pyramid, 1))
    if pyramid > 1:
        place = np.clip(features.relative_positions(rows), 0, 0.9999)
        for level in range(1, pyramid):
            x, y = (place * 2**level).astype(np.int32).T
            bins[level] += n_words * ((4**level - 1) // 3 + 2**level * y + x)
    return bins
