"""The Balls algorithm of clustering aggregation, on weighted vertices.

Vertices are visited by rising total distance to all items. A vertex's ball is the unclustered
vertices within ½ of it. If the ball's mean distance from the vertex is at most α it becomes a
cluster; otherwise the vertex stands alone. The mean is over items, so the vertex's own twins
count, at distance 0.
"""

import itertools
import math

import numpy as np
import pandas as pd

from bowlab.runtime.parallel import blocks, compiled
from bowlab.runtime.progress import progress

Buckets = tuple[np.ndarray, np.ndarray, np.ndarray]


def balls(tuples: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    """Each vertex's cluster. `tuples` is (v, m), with no label in two columns."""
    n, m = tuples.shape
    agreement = np.bincount(tuples.ravel(), np.repeat(weights, m))[tuples].sum(axis=1)
    order = np.argsort(-agreement, kind="stable")
    # Vertices within ½ agree in half the columns, so they meet in a bucket of those columns. Where
    # such choices are too many, they still meet in one of any m − half + 1 single columns.
    half = math.ceil(m / 2)
    if math.comb(m, half) <= 10:
        choices = list(itertools.combinations(range(m), half))
    else:
        choices = [(column,) for column in range(m - half + 1)]
    keys = np.column_stack([number_rows(tuples[:, choice]) for choice in choices])
    keys = keys * len(choices) + np.arange(len(choices))
    clusters = np.full(n, -1)
    seen_by = np.full(n, -1)
    buckets = bucket_lists(keys)
    for block in progress(blocks(n, 2048), "Aggregating"):
        _visit(order[block], tuples, weights, float(alpha), keys, *buckets, clusters, seen_by)
    return clusters


def number_rows(rows: np.ndarray) -> np.ndarray:
    """Number the distinct rows of non-negative integers, in order of first appearance."""
    numbers = np.zeros(len(rows), np.int64)
    for column in rows.T:
        numbers = pd.factorize(numbers * (int(column.max()) + 1) + column)[0]
    return numbers


def bucket_lists(keys: np.ndarray) -> Buckets:
    """`members, starts, stops`, where `members[starts[k] : stops[k]]` are the rows with key k."""
    sizes = np.bincount(keys.ravel())
    stops = np.cumsum(sizes)
    return np.argsort(keys.ravel(), kind="stable") // keys.shape[1], stops - sizes, stops


@compiled
def _visit(
    centres: np.ndarray,
    tuples: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    keys: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    clusters: np.ndarray,
    seen_by: np.ndarray,
) -> None:
    m = tuples.shape[1]
    ball = np.empty(len(tuples), np.int64)
    for centre in centres:
        if clusters[centre] >= 0:
            continue
        clusters[centre] = centre
        count = disagreements = 0
        items = weights[centre] - 1
        for key in keys[centre]:
            for other in members[starts[key] : stops[key]]:
                if clusters[other] >= 0 or seen_by[other] == centre:
                    continue
                seen_by[other] = centre
                apart = 0
                for column in range(m):
                    apart += tuples[centre, column] != tuples[other, column]
                if 2 * apart <= m:
                    ball[count] = other
                    count += 1
                    items += weights[other]
                    disagreements += weights[other] * apart
        if disagreements <= alpha * m * items * (1 + 1e-12):
            for other in ball[:count]:
                clusters[other] = centre
