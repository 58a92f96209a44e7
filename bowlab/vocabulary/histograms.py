"""From the word of each descriptor to a histogram for each image.

A spatial pyramid (Lazebnik, Schmid and Ponce) adds a histogram for each cell of ever finer
grids. The finest grid has half the weight, each coarser one half again, and the whole image
as much as the next. Bins are ordered by grid, row, column and word.
"""

import numpy as np
from scipy import sparse

from bowlab.features.features import Features
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import compiled, map_blocks
from bowlab.vocabulary.clusters import count_pairs


def check_pyramid(levels: object) -> int:
    """The number of levels of a pyramid."""
    return check_count("pyramid", levels, most=5)


def word_histograms(
    words: np.ndarray, n_words: int, features: Features, pyramid: int = 1, power: float = 1
) -> sparse.csr_array:
    """(images, bins) rows that sum to 1, or to 0 for an image with no descriptors.

    `words` has a word, or a row of several, for each descriptor. Each bin is raised to a `power`
    before the rows are scaled.
    """
    levels = check_pyramid(pyramid)
    by_image, starts = features.rows_by_image()
    votes = np.atleast_2d(words.T)

    def count(images: slice) -> sparse.csr_array:
        rows = by_image[starts[images.start] : starts[images.stop]]
        image = np.tile(features.image_index[rows] - images.start, len(votes))
        grids = []
        for level in range(levels):
            bins = np.ravel(_cells(features, rows, 2**level) * n_words + votes[:, rows])
            shape = images.stop - images.start, 4**level * n_words
            grids.append(2.0 ** max(level, 1) * count_pairs(image, bins, shape))
        counts = sparse.hstack(grids, format="csr").power(power)
        counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
        return counts

    return sparse.vstack(map_blocks(count, len(features.images), 64), format="csr")


def _cells(features: Features, rows: np.ndarray, side: int) -> np.ndarray | int:
    """The cell that each of some patches lies in, on a grid of side × side."""
    if side == 1:
        return 0  # The images' sizes may not be known, and are not needed.
    x, y = np.clip(side * features.relative_positions(rows), 0, side - 1).astype(np.int32).T
    return side * y + x


def coarser(histograms: sparse.csr_array, n_words: int, levels: int) -> sparse.csr_array:
    """The bins of a pyramid's first levels."""
    return histograms[:, : n_words * (4**levels - 1) // 3]


def weighted(
    histograms: sparse.csr_array, weights: np.ndarray, kinds: np.ndarray, shares: np.ndarray
) -> sparse.csr_array:
    """Multiply each word by its weight, and scale each kind of word to sum to its share.

    This reuses the memory of `histograms`. A weight of 0 makes it as if a word were never found.
    """
    n_cells = histograms.shape[1] // len(weights)
    by_bin = np.tile(weights.astype(float), n_cells), np.tile(kinds, n_cells)
    _weigh(histograms.indptr, histograms.indices, histograms.data, *by_bin, shares)
    histograms.eliminate_zeros()
    return histograms


@compiled
def _weigh(
    starts: np.ndarray,
    bins: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    kinds: np.ndarray,
    shares: np.ndarray,
) -> None:
    for row in range(len(starts) - 1):
        totals = np.full(len(shares), 1e-300)
        for entry in range(starts[row], starts[row + 1]):
            values[entry] *= weights[bins[entry]]
            totals[kinds[bins[entry]]] += values[entry]
        for entry in range(starts[row], starts[row + 1]):
            values[entry] *= shares[kinds[bins[entry]]] / totals[kinds[bins[entry]]]
