"""The Agglomerative algorithm of clustering aggregation, on weighted vertices.

The closest clusters merge while their mean distance is below ½. With p(l) the share of a
cluster's items that carry label l, that distance is 1 − Σ p_A(l) p_B(l) / m, so a cluster is just
its label counts. A labeling adds more than ½ to the sum only if both clusters have the same
majority label in it, which leaves few candidates. This is average link, so the merges can be
found by chains of nearest neighbours. Among equally near clusters the heaviest is taken.
"""

from typing import NamedTuple

import numpy as np

from bowlab.algorithms.vwa.balls import Buckets, bucket_lists
from bowlab.runtime.parallel import blocks, compiled
from bowlab.runtime.progress import progress

_STEPS = 64


class _Clusters(NamedTuple):
    """Cluster v's label counts are a list of entries, linked by `following`, from entry v × m."""

    weight: np.ndarray  # 0 once it is absorbed, or has nothing within ½.
    parent: np.ndarray
    majority: np.ndarray  # (v, m), or -1 where a labeling has none.
    label: np.ndarray
    amount: np.ndarray
    following: np.ndarray
    own: np.ndarray  # Scratch, by label.


def agglomerative(tuples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each vertex's cluster. `tuples` is (v, m), with no label in two columns."""
    n, m = tuples.shape
    following = np.arange(1, n * m + 1)
    following[m - 1 :: m] = -1
    parent = np.arange(n)
    clusters = _Clusters(
        weight=weights.astype(float),
        parent=parent,
        majority=tuples.copy(),
        label=tuples.ravel(),
        amount=np.repeat(weights, m).astype(float),
        following=following,
        own=np.zeros(tuples.max() + 1),
    )
    by_label = bucket_lists(tuples)
    order = np.argsort(-weights, kind="stable")
    chain = np.full(n + 2, -1)
    for block in progress(blocks(n, 32), "Aggregating"):
        depth = 1
        while depth:
            depth = _follow_chains(clusters, by_label, order[block], chain, depth)
    while (parent[parent] != parent).any():
        parent = parent[parent]
    return parent


@compiled
def _follow_chains(
    clusters: _Clusters, by_label: Buckets, starts: np.ndarray, chain: np.ndarray, depth: int
) -> int:
    """Go on until each of `starts` has been absorbed or has nothing within ½, and give 0.

    After `_STEPS` it gives the `depth` of the chain to resume from, so that it can be interrupted.
    """
    steps = 0
    for start in starts:
        if not clusters.weight[start]:
            continue
        chain[1] = start
        while clusters.weight[start]:
            steps += 1
            if steps > _STEPS:
                return depth
            previous, tip = chain[depth - 1], chain[depth]
            nearest = _nearest(clusters, by_label, tip, previous)
            if nearest < 0:
                clusters.weight[tip] = 0
                depth -= 1
            elif nearest == previous:
                _merge(clusters, previous, tip)
                depth = max(depth - 2, 1)
            else:
                depth += 1
                chain[depth] = nearest
        depth = 1
    return 0


@compiled
def _entries(following: np.ndarray, first: int) -> list[int]:
    entries = [first]
    while following[entries[-1]] >= 0:
        entries.append(following[entries[-1]])
    return entries


@compiled
def _nearest(clusters: _Clusters, by_label: Buckets, tip: int, previous: int) -> int:
    """The nearest cluster within ½, or -1. `previous` wins ties, which ends the chain."""
    weight, _, majority, label, amount, following, own = clusters
    m = majority.shape[1]
    for entry in _entries(following, tip * m):
        own[label[entry]] = amount[entry]
    best, merit = -1, (m / 2, True, np.inf)
    for column in np.flatnonzero(majority[tip] >= 0):
        for other in _dominated(clusters, by_label, column, majority[tip, column]):
            shared, entry = 0.0, other * m
            while entry >= 0:  # Written out, since this loop takes most of the time.
                shared += own[label[entry]] * amount[entry]
                entry = following[entry]
            offer = shared / (weight[tip] * weight[other]), other == previous, weight[other]
            if offer > merit and other != tip:
                best, merit = other, offer
    own[:] = 0
    return best


@compiled
def _dominated(clusters: _Clusters, by_label: Buckets, column: int, label: int) -> np.ndarray:
    """The clusters in which a label has the majority. Its bucket is tidied on the way."""
    members, starts, stops = by_label
    kept = starts[label]
    for other in members[kept : stops[label]]:
        while clusters.parent[other] != other:
            other = clusters.parent[other]
        if clusters.majority[other, column] == label and clusters.weight[other]:
            clusters.majority[other, column] = -1  # For now, so that it is listed only once.
            members[kept] = other
            kept += 1
    stops[label] = kept
    for other in members[starts[label] : kept]:
        clusters.majority[other, column] = label
    return members[starts[label] : kept]


@compiled
def _merge(clusters: _Clusters, a: int, b: int) -> None:
    """Let `a` absorb `b`. Each label's amounts are gathered in its first entry."""
    weight, parent, majority, label, amount, following, own = clusters
    m = majority.shape[1]
    weight[a], weight[b] = weight[a] + weight[b], 0
    parent[b] = a
    entries = _entries(following, a * m) + _entries(following, b * m)
    for entry in entries:
        own[label[entry]] += amount[entry]
    majority[a] = -1
    last = entries[0]
    for entry in entries:
        amount[entry], own[label[entry]] = own[label[entry]], 0
        if amount[entry]:
            following[last], last = entry, entry
        if 2 * amount[entry] > weight[a]:
            majority[a, entry % m] = label[entry]
    following[last] = -1
