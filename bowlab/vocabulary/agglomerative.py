"""The Agglomerative algorithm of clustering aggregation, on weighted vertices.

The closest clusters merge while their mean distance is below ½. With p(l) the share of a
cluster's items that carry label l, that distance is 1 − Σ p_A(l) p_B(l) / m, so a cluster is just
its label counts. A labeling adds more than ½ to the sum only if both clusters have the same
majority label in it, which leaves few candidates. This is average link, so the merges can be
found by chains of nearest neighbours. Among equally near clusters the heaviest is taken.
"""

from typing import NamedTuple

import numpy as np

from bowlab.runtime.parallel import blocks, compiled
from bowlab.runtime.progress import progress
from bowlab.vocabulary.balls import bucket_lists


class _Clusters(NamedTuple):
    """Cluster v's label counts are a linked list that starts at entry v × m."""

    weight: np.ndarray
    parent: np.ndarray
    finished: np.ndarray
    majority: np.ndarray  # (v, m), or -1 where a labeling has none.
    label: np.ndarray
    amount: np.ndarray
    following: np.ndarray
    members: np.ndarray  # Between `starts[l]` and `stops[l]`: clusters that l may dominate.
    starts: np.ndarray
    stops: np.ndarray
    column: np.ndarray  # The labeling that each label belongs to.
    own: np.ndarray  # Scratch, by label.
    stamp: np.ndarray  # Scratch, by cluster; the last entry is a clock of the work done.


def agglomerative(tuples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each vertex's cluster. `tuples` is (v, m), with no label in two columns."""
    n, m = tuples.shape
    following = np.arange(1, n * m + 1)
    following[m - 1 :: m] = -1
    column = np.zeros(tuples.max() + 1, np.int64)
    column[tuples] = np.arange(m)
    clusters = _Clusters(
        weights.astype(float),
        np.arange(n),
        np.zeros(n, bool),
        tuples.copy(),
        tuples.flatten(),
        np.repeat(weights, m).astype(float),
        following,
        *bucket_lists(tuples),
        column,
        np.zeros(len(column)),
        np.zeros(n + 1, np.int64),
    )
    # The chain's last entry is its length, so that the work can pause and go on.
    chain, order = np.zeros(n + 1, np.int64), np.argsort(-weights, kind="stable")
    for block in progress(blocks(n, 1024), "Aggregating"):
        while not _follow_chains(clusters, order[block], chain):
            pass
    roots = clusters.parent
    while (roots[roots] != roots).any():
        roots = roots[roots]
    return roots


@compiled
def _follow_chains(clusters: _Clusters, starts: np.ndarray, chain: np.ndarray) -> bool:
    """Work for a short while, and say whether every one of `starts` is settled."""
    place, deadline = 0, clusters.stamp[-1] + 2**20
    while clusters.stamp[-1] < deadline:
        if not chain[-1]:
            while (
                clusters.parent[starts[place]] != starts[place] or clusters.finished[starts[place]]
            ):
                place += 1
                if place == len(starts):
                    return True
            chain[0], chain[-1] = starts[place], 1
        tip = chain[chain[-1] - 1]
        previous = chain[chain[-1] - 2] if chain[-1] > 1 else -1
        nearest = _nearest(clusters, tip, previous)
        if nearest < 0:
            clusters.finished[tip] = True
            chain[-1] -= 1
        elif nearest == previous:
            _merge(clusters, previous, tip)
            chain[-1] -= 2
        else:
            chain[chain[-1]] = nearest
            chain[-1] += 1
    return False


@compiled
def _nearest(clusters: _Clusters, tip: int, previous: int) -> int:
    """The nearest cluster within ½, or -1. `previous` wins ties, which ends the chain."""
    m = clusters.majority.shape[1]
    entry = tip * m
    while entry >= 0:
        clusters.own[clusters.label[entry]] = clusters.amount[entry]
        entry = clusters.following[entry]
    best, most = -1, m / 2
    for column in range(m):
        label = clusters.majority[tip, column]
        if label < 0:
            continue
        clusters.stamp[-1] += 1 + clusters.stops[label] - clusters.starts[label]
        kept = clusters.starts[label]
        for place in range(clusters.starts[label], clusters.stops[label]):
            other = clusters.members[place]
            while clusters.parent[other] != other:
                other = clusters.parent[other]
            if (
                clusters.stamp[other] == clusters.stamp[-1]
                or clusters.finished[other]
                or clusters.majority[other, column] != label
            ):
                continue
            clusters.stamp[other], clusters.members[kept] = clusters.stamp[-1], other
            kept += 1
            if other == tip:
                continue
            shared, entry = 0.0, other * m
            while entry >= 0:
                shared += clusters.own[clusters.label[entry]] * clusters.amount[entry]
                entry = clusters.following[entry]
            shared /= clusters.weight[tip] * clusters.weight[other]
            if shared > most or (
                shared == most
                and best >= 0
                and best != previous
                and (other == previous or clusters.weight[other] > clusters.weight[best])
            ):
                best, most = other, shared
        clusters.stops[label] = kept
    clusters.own[:] = 0
    return best


@compiled
def _merge(clusters: _Clusters, a: int, b: int) -> None:
    """Let `a` absorb `b`: add up their counts, and link on the labels that `a` lacked."""
    m = clusters.majority.shape[1]
    clusters.weight[a] += clusters.weight[b]
    clusters.parent[b] = a
    entry = b * m
    while entry >= 0:
        clusters.own[clusters.label[entry]] = clusters.amount[entry]
        entry = clusters.following[entry]
    entry = last = a * m
    while entry >= 0:
        clusters.amount[entry] += clusters.own[clusters.label[entry]]
        clusters.own[clusters.label[entry]] = 0
        last, entry = entry, clusters.following[entry]
    entry = b * m
    while entry >= 0:
        if clusters.own[clusters.label[entry]]:
            clusters.own[clusters.label[entry]] = 0
            clusters.following[last] = entry
            last = entry
        entry = clusters.following[entry]
    clusters.following[last] = -1
    clusters.majority[a] = -1
    entry = a * m
    while entry >= 0:
        if 2 * clusters.amount[entry] > clusters.weight[a]:
            clusters.majority[a, clusters.column[clusters.label[entry]]] = clusters.label[entry]
        entry = clusters.following[entry]
