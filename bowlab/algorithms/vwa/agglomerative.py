"""The Agglomerative algorithm of clustering aggregation, on weighted vertices.

The closest clusters merge while their mean distance is below ½. With p(l) the share of a
cluster's items that carry label l, that distance is 1 − Σ p_A(l) p_B(l) / m, so a cluster is just
its label counts. A labeling adds more than ½ to the sum only if both clusters have the same
majority label in it, which leaves few candidates. This is average link, so the merges can be
found by chains of nearest neighbours. Among equally near clusters the heaviest is taken.
"""

from typing import NamedTuple

import numpy as np

from bowlab.algorithms.vwa.balls import bucket_lists
from bowlab.runtime.parallel import compiled
from bowlab.runtime.progress import counting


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
    seen_at: np.ndarray  # Scratch, by cluster: the `clock` when it was last looked at.
    clock: np.ndarray  # One number: the work done so far.


def agglomerative(tuples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each vertex's cluster. `tuples` is (v, m), with no label in two columns."""
    n, m = tuples.shape
    following = np.arange(1, n * m + 1)
    following[m - 1 :: m] = -1
    column = np.zeros(tuples.max() + 1, np.int64)
    column[tuples] = np.arange(m)
    members, starts, stops = bucket_lists(tuples)
    clusters = _Clusters(
        weight=weights.astype(float),
        parent=np.arange(n),
        finished=np.zeros(n, bool),
        majority=tuples.copy(),
        label=tuples.flatten(),
        amount=np.repeat(weights, m).astype(float),
        following=following,
        members=members,
        starts=starts,
        stops=stops,
        column=column,
        own=np.zeros(len(column)),
        seen_at=np.zeros(n, np.int64),
        clock=np.zeros(1, np.int64),
    )
    order = np.argsort(-weights, kind="stable")
    chain = np.zeros(n, np.int64)
    settled = length = 0
    with counting("Aggregating", n) as advance:
        while settled < n:
            more, length = _follow_chains(clusters, order[settled:], chain, length)
            settled += more
            advance(more)
    roots = clusters.parent
    while (roots[roots] != roots).any():
        roots = roots[roots]
    return roots


@compiled
def _follow_chains(
    clusters: _Clusters, starts: np.ndarray, chain: np.ndarray, length: int
) -> tuple[int, int]:
    """Work for a short while. Give how many `starts` are settled, and the chain's `length`."""
    deadline = clusters.clock[0] + 2**20
    for place, start in enumerate(starts):
        while length or (clusters.parent[start] == start and not clusters.finished[start]):
            if clusters.clock[0] >= deadline:
                return place, length
            if not length:
                chain[0], length = start, 1
            tip = chain[length - 1]
            previous = chain[length - 2] if length > 1 else -1
            nearest = _nearest(clusters, tip, previous)
            if nearest < 0:
                clusters.finished[tip] = True
                length -= 1
            elif nearest == previous:
                _merge(clusters, previous, tip)
                length -= 2
            else:
                chain[length] = nearest
                length += 1
    return len(starts), length


@compiled
def _entries(following: np.ndarray, entry: int) -> list[int]:
    """The entries of the linked list that starts at one."""
    entries = []
    while entry >= 0:
        entries.append(entry)
        entry = following[entry]
    return entries


@compiled
def _nearest(clusters: _Clusters, tip: int, previous: int) -> int:
    """The nearest cluster within ½, or -1. `previous` wins ties, which ends the chain."""
    m = clusters.majority.shape[1]
    for entry in _entries(clusters.following, tip * m):
        clusters.own[clusters.label[entry]] = clusters.amount[entry]
    best, most = -1, m / 2
    for column, label in enumerate(clusters.majority[tip]):
        if label < 0:
            continue
        for other in _dominated(clusters, column, label):
            if other == tip:
                continue
            shared = 0.0
            entry = other * m
            while entry >= 0:  # Written out, since this loop takes most of the time.
                shared += clusters.own[clusters.label[entry]] * clusters.amount[entry]
                entry = clusters.following[entry]
            shared /= clusters.weight[tip] * clusters.weight[other]
            is_tie = shared == most and best >= 0 and best != previous
            if shared > most or (
                is_tie and (other == previous or clusters.weight[other] > clusters.weight[best])
            ):
                best, most = other, shared
    clusters.own[:] = 0
    return best


@compiled
def _dominated(clusters: _Clusters, column: int, label: int) -> np.ndarray:
    """The unfinished clusters in which a label has the majority. Its list is tidied on the way."""
    listed = clusters.members[clusters.starts[label] : clusters.stops[label]]
    clusters.clock[0] += 1 + len(listed)
    kept = 0
    for other in listed:
        while clusters.parent[other] != other:
            other = clusters.parent[other]
        if clusters.seen_at[other] == clusters.clock[0] or clusters.finished[other]:
            continue
        if clusters.majority[other, column] == label:
            clusters.seen_at[other] = clusters.clock[0]
            listed[kept] = other
            kept += 1
    clusters.stops[label] = clusters.starts[label] + kept
    return listed[:kept]


@compiled
def _merge(clusters: _Clusters, a: int, b: int) -> None:
    """Let `a` absorb `b`: add up their counts, and link on the labels that `a` lacked."""
    m = clusters.majority.shape[1]
    label, amount, own = clusters.label, clusters.amount, clusters.own
    clusters.weight[a] += clusters.weight[b]
    clusters.parent[b] = a
    entries_of_b = _entries(clusters.following, b * m)
    for entry in entries_of_b:
        own[label[entry]] = amount[entry]
    for last in _entries(clusters.following, a * m):
        amount[last] += own[label[last]]
        own[label[last]] = 0
    for entry in entries_of_b:
        if own[label[entry]]:
            own[label[entry]] = 0
            clusters.following[last] = entry
            last = entry
    clusters.following[last] = -1
    clusters.majority[a] = -1
    for entry in _entries(clusters.following, a * m):
        if 2 * amount[entry] > clusters.weight[a]:
            clusters.majority[a, clusters.column[label[entry]]] = label[entry]
