"""From the word of each descriptor to a histogram for each image.

A spatial pyramid (Lazebnik, Schmid and Ponce) adds a histogram for each cell of ever finer
grids. The finest grid has half the weight, each coarser one half again, and the whole image
as much as the next. Bins are ordered by grid, row, column and word.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bowlab.features.features import Features
from bowlab.runtime.checks import check_count, check_index
from bowlab.runtime.parallel import map_blocks
from bowlab.vocabulary.clusters import count_pairs


def check_pyramid(levels: object) -> int:
    """The number of levels of a pyramid."""
    return check_count("pyramid", levels, most=5)


def word_histograms(
    words: np.ndarray, n_words: int, features: Features, pyramid: int = 1, power: float = 1
) -> sparse.csr_array:
    """(images, bins) rows that sum to 1, or to 0 for an image with no descriptors.

    Each bin is raised to a `power` before the rows are scaled.
    """
    levels = check_pyramid(pyramid)
    by_image, starts = features.rows_by_image()

    def count(images: slice) -> sparse.csr_array:
        rows = by_image[starts[images.start] : starts[images.stop]]
        image = features.image_index[rows] - images.start
        grids = []
        for level in range(levels):
            bins = _cells(features, rows, 2**level) * n_words + words[rows]
            shape = images.stop - images.start, 4**level * n_words
            grids.append(2.0 ** max(level, 1) * count_pairs(image, bins, shape))
        return _summing_to_1(sparse.hstack(grids, format="csr").power(power))

    return sparse.vstack(map_blocks(count, len(features.images), 64), format="csr")


def _cells(features: Features, rows: np.ndarray, side: int) -> np.ndarray | int:
    """The cell that each of some patches lies in, on a grid of side × side."""
    if side == 1:
        return 0  # The images' sizes may not be known, and are not needed.
    x, y = np.clip(side * features.relative_positions(rows), 0, side - 1).astype(np.int32).T
    return side * y + x


def without_words(
    histograms: sparse.csr_array, words: Sequence[int], n_words: int
) -> sparse.csr_array:
    """The histograms as if some words' patches had never been found.

    Rows sum to 1 again. Otherwise the class that lost most would draw in every doubtful image.
    """
    if not len(words):
        return histograms
    for word in words:
        check_index("A word", word, n_words)
    is_on = ~np.isin(np.arange(histograms.shape[1]) % n_words, words)
    kept = histograms.copy()
    kept.data *= is_on[kept.indices]
    kept.eliminate_zeros()
    return _summing_to_1(kept)


def _summing_to_1(rows: sparse.csr_array) -> sparse.csr_array:
    rows.data /= np.repeat(rows.sum(axis=1), np.diff(rows.indptr))
    return rows
