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
from bowlab.runtime.parallel import compiled, map_blocks


def check_pyramid(levels: object) -> int:
    """The number of levels of a pyramid."""
    return int(check_range("pyramid", check_count("pyramid", levels), 1, 5))


def word_histograms(
    words: np.ndarray, n_words: int, features: Features, pyramid: int = 1, power: float = 1
) -> sparse.csr_array:
    """(images, bins) rows that sum to 1, or to 0 for an image with no descriptors.

    Each bin is raised to a `power` before the rows are scaled.
    """
    levels, n_images = check_pyramid(pyramid), len(features.images)
    n_bins = n_words * (4**levels - 1) // 3
    weights = 0.5 ** np.minimum(levels - np.arange(levels), levels - 1)
    sizes = features.sizes() if levels > 1 else np.ones((n_images, 2), int)
    by_image, starts = features.rows_by_image()

    def count(block: slice) -> sparse.csr_array:
        own = by_image, starts[block.start : block.stop + 1], sizes[block].astype(np.float32)
        entries = _count(words, features.positions, *own, weights, n_words, n_bins)
        rows = sparse.csr_array(entries, shape=(block.stop - block.start, n_bins))
        return rows if power == 1 else _summing_to_1(rows.power(power))

    return sparse.vstack(map_blocks(count, n_images, 64), format="csr")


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
    is_on = ~np.isin(np.arange(histograms.shape[1]) % n_words, words)
    kept = histograms.copy()
    kept.data *= is_on[kept.indices]
    kept.eliminate_zeros()
    return _summing_to_1(kept)


def _summing_to_1(rows: sparse.csr_array) -> sparse.csr_array:
    rows.data /= np.repeat(rows.sum(axis=1), np.diff(rows.indptr))
    return rows


@compiled
def _count(
    words: np.ndarray,
    positions: np.ndarray,
    by_image: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    n_words: int,
    n_bins: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, bins and row starts of some images' histograms."""
    votes = np.zeros(n_bins)
    bins = np.empty(len(weights) * (starts[-1] - starts[0]), np.int32)
    values = np.empty(len(bins))
    ends = np.zeros(len(starts), np.int32)
    count = 0
    for image in range(len(sizes)):
        rows = by_image[starts[image] : starts[image + 1]]
        for row in rows:
            x = min(max((positions[row, 0] + 0.5) / sizes[image, 0], 0), 0.9999)
            y = min(max((positions[row, 1] + 0.5) / sizes[image, 1], 0), 0.9999)
            first_cell, side = 0, 1
            for weight in weights:
                cell = first_cell + side * int(side * y) + int(side * x)
                votes[cell * n_words + words[row]] += weight
                first_cell, side = first_cell + side * side, 2 * side
        for place in range(n_bins):
            if votes[place]:
                bins[count], values[count] = place, votes[place] / len(rows)
                votes[place] = 0
                count += 1
        ends[image + 1] = count
    return values[:count].copy(), bins[:count].copy(), ends
