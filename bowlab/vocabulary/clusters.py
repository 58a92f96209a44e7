"""Sums, means and counts over clusters."""

import functools
import operator

import numpy as np
from scipy import sparse

from bowlab.features.packed import Descriptors
from bowlab.runtime.parallel import map_blocks


def renumber(labels: np.ndarray) -> np.ndarray:
    """Non-negative labels as 0, 1, 2, ..., in the same order and with no gaps."""
    used = np.bincount(labels) > 0
    return (np.cumsum(used, dtype=np.int32) - 1)[labels]


def membership(labels: np.ndarray, n_clusters: int, dtype: type = np.int32) -> sparse.csc_array:
    """(clusters, items) ones. Multiplying by it sums the rows of each cluster."""
    entries: tuple = np.ones(len(labels), dtype), labels, np.arange(len(labels) + 1)
    return sparse.csc_array(entries, shape=(n_clusters, len(labels)))


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair of a row and a column occurs, such as a word and an image."""

    def count(block: slice) -> sparse.csr_array:
        ones = np.ones(block.stop - block.start, np.int32)
        return sparse.csr_array((ones, (rows[block], columns[block])), shape=shape)

    parts = map_blocks(count, len(rows), max(2**19, len(rows) // 16))
    return functools.reduce(operator.add, parts or [count(slice(0, 0))])


def cluster_means(descriptors: Descriptors, labels: np.ndarray, n_clusters: int = 0) -> np.ndarray:
    """The (k, d) mean of each cluster; zeros for an empty one."""
    sizes = np.bincount(labels, minlength=n_clusters)

    def block_sums(block: slice) -> np.ndarray:
        return membership(labels[block], len(sizes), np.float32) @ descriptors[block]

    # The blocks do not depend on the number of cores, so neither does the rounding.
    block_size = 2**13 + 16 * len(sizes)
    sums = functools.reduce(np.add, map_blocks(block_sums, len(labels), block_size))
    return sums / np.maximum(sizes, 1).astype(np.float32)[:, None]
