"""Clustering aggregation (Gionis, Mannila and Tsaparas), as the VWA paper uses it.

The distance d(u, v) is the share of the m labelings that put u and v apart. It depends only on
their tuples of labels, so items with equal tuples form one weighted vertex. Millions of items
become thousands of vertices, and neither a distance matrix nor a sample is needed.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from bowlab.algorithms.vwa.agglomerative import agglomerative
from bowlab.algorithms.vwa.balls import balls, number_rows
from bowlab.runtime.checks import check_choice, check_count, check_range
from bowlab.runtime.parallel import blocks

METHODS = ("balls", "agglomerative")


def aggregate(
    labelings: ArrayLike,
    method: str = "balls",
    alpha: float = 0.25,
    *,
    sample_size: int | None = None,
    seed: int | None = 0,
) -> np.ndarray:
    """One clustering that agrees with several as far as it can (§2 of the VWA paper).

    Parameters
    ----------
    labelings : (n, m) array
        Each item's label in each of m clusterings.
    method : "balls" or "agglomerative"
    alpha : float
        The most that a ball's mean distance from its centre may be.
    sample_size : int, optional
        Aggregate only this many items (the paper's S). Each other item then joins its cheapest
        cluster, or stands alone.
    seed : int or None
        The seed of that sample.

    Returns
    -------
    (n,) array of cluster numbers from 0. Items with equal labels always share a cluster.

    Examples
    --------
    >>> aggregate([[0, 0, 0], [0, 0, 0], [0, 0, 1], [1, 1, 2], [1, 1, 2]]).tolist()
    [0, 0, 0, 1, 1]
    """
    check_choice("method", method, METHODS)
    check_range("alpha", alpha, 0, 1)
    tuples, of_item = _vertices(labelings)
    sample = of_item
    if sample_size is not None and check_count("sample_size", sample_size) < len(of_item):
        sample = np.random.default_rng(seed).choice(of_item, sample_size, replace=False)
    weights = np.bincount(sample, minlength=len(tuples))
    seen = weights > 0
    clusters = np.arange(len(tuples)) + len(tuples)  # The unseen start alone.
    if method == "balls":
        clusters[seen] = balls(tuples[seen], weights[seen], alpha)
    else:
        clusters[seen] = agglomerative(tuples[seen], weights[seen])
    if not seen.all():
        _join_cheapest(tuples, weights, clusters)
    return pd.factorize(clusters)[0][of_item]


def disagreement_cost(labelings: ArrayLike, clusters: ArrayLike) -> float:
    """What aggregation lowers: how far a clustering disagrees with some labelings.

    With d the share of the labelings that part two items, it is the sum of d over the pairs that
    `clusters` joins, and of 1 − d over those that it splits (Gionis, Mannila and Tsaparas).

    Parameters
    ----------
    labelings : (n, m) array
    clusters : (n,) array

    Returns
    -------
    float

    Examples
    --------
    >>> disagreement_cost([[0, 0], [0, 1], [1, 2]], [0, 0, 1])
    0.5
    """
    tuples, of_item = _vertices(labelings)
    own = pd.factorize(np.asarray(clusters))[0]
    if own.shape != of_item.shape:
        raise ValueError(f"{len(of_item)} items need as many clusters, not shape {own.shape}.")

    def pairs(*columns: np.ndarray) -> int:
        sizes = np.bincount(number_rows(np.column_stack(columns)))
        return int(sizes @ (sizes - 1)) // 2

    splits = [pairs(base) - 2 * pairs(base, own) for base in tuples[of_item].T]
    return pairs(own) + float(np.mean(splits))


def _vertices(labelings: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The (v, m) distinct rows of labels, with no label in two columns, and each item's row."""
    labels = np.asarray(labelings)
    if labels.ndim != 2 or not labels.size:
        raise ValueError(
            f"labelings must be (items, labelings), not shape {labels.shape}. "
            "Join separate labelings with numpy.column_stack."
        )
    codes = np.column_stack([pd.factorize(column)[0].astype(np.int32) for column in labels.T])
    if codes.min() < 0:
        raise ValueError("The labelings hold NaN or None. Give every item a label.")
    of_item = number_rows(codes)
    tuples = np.empty((of_item.max() + 1, codes.shape[1]), np.int32)
    tuples[of_item] = codes
    counts = tuples.max(axis=0) + 1
    return tuples + (np.cumsum(counts) - counts).astype(np.int32), of_item


def _join_cheapest(tuples: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> None:
    """Move each vertex of no weight to the cluster C that most lowers Σ (2d − 1) over C, if any."""
    n, m = tuples.shape
    has_label = sparse.csr_array((np.ones(n * m, int), tuples.ravel(), np.arange(n + 1) * m))
    members = sparse.csr_array((weights, clusters, np.arange(n + 1)))
    label_counts = (has_label.T @ members).tocsr()
    sizes = members.sum(axis=0)
    rest = np.flatnonzero(weights == 0)
    for block in blocks(len(rest), 2048):
        gains = has_label[rest[block]] @ label_counts
        gains.data = np.maximum(2 * gains.data - m * sizes[gains.indices], 0)
        gains.eliminate_zeros()
        joins = np.diff(gains.indptr) > 0
        clusters[rest[block][joins]] = gains.argmax(axis=1)[joins]
