"""Exact average-link clustering by reciprocal nearest neighbours, in O(N·d) memory.

The distance between clusters is the mean squared distance over their pairs of points,

    D(A, B) = var(A) + var(B) + ‖mean(A) − mean(B)‖²,

so a cluster is just a mean, a variance and a size. D(A ∪ B, C) is the size-weighted mean of
D(A, C) and D(B, C). A merge therefore never brings anything closer, and two clusters that are
each other's nearest can merge at once, in any order. Algorithm 1 of the CPM paper finds such
pairs by following a chain of nearest neighbours, with a full search for every link.

Here each cluster keeps a few candidates, and a bound that no other cluster is nearer than. The
same weighted mean keeps bounds true through merges. While the best candidate is within the
bound it is provably the nearest, and the chain goes on with no search. Clusters that run out of
proof wait, and are then searched together in one matrix product. Products are float32, with the
bound lowered by their worst rounding error; every decision and height uses float64.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bowlab.runtime.parallel import compiled
from bowlab.runtime.progress import progress_bar
from bowlab.vocabulary.neighbours import Distances, insert, squared_distance

MAX_VALUES = 2**28  # Points times dimensions: two million SIFT descriptors.
_CANDIDATES = 13
_FREE, _CHAINED, _STUCK = range(3)  # A stuck cluster waits for a search, or has been absorbed.


class _Clusters(NamedTuple):
    """Row i describes the cluster whose representative is point i, while `parent[i] == i`."""

    mean: np.ndarray
    variance: np.ndarray
    size: np.ndarray
    parent: np.ndarray
    candidates: np.ndarray  # Nearest first, padded with i.
    bound: np.ndarray
    gap: np.ndarray  # The distance to the first candidate...
    seen_size: np.ndarray  # ...which holds while that candidate still has this size.
    height: np.ndarray  # Where this cluster was absorbed or, until then, was formed.


def rnn_linkage(X: ArrayLike) -> np.ndarray:
    """Cluster the rows of `X` by average link on squared Euclidean distances.

    This is the RNN clustering of Algorithm 1 of the CPM paper. It takes O(n²) time, and no table
    of distances.

    Parameters
    ----------
    X : (n, d) array

    Returns
    -------
    (n - 1, 4) array
        SciPy's linkage matrix. It equals `linkage(pdist(X, "sqeuclidean"), "average")`, up to
        ties and rounding.

    Examples
    --------
    >>> rnn_linkage([[0.0], [1.0], [4.0]]).tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 12.5, 3.0]]
    """
    points = _checked(X)
    firsts, twin_of, counts = _distinct_rows(points)
    means = points[firsts].astype(np.float64)
    # Centre and scale them for float32's sake, by round binary numbers that lose no bits.
    _, exponent = np.frexp(np.ptp(means, axis=0).max())
    scale = 2.0**exponent
    means -= np.round(means.mean(axis=0) / scale * 1024) * scale / 1024
    means /= scale
    pairs, heights = _cluster(means, counts)

    copies = np.flatnonzero(firsts[twin_of] != np.arange(len(points)))
    pairs = np.vstack([np.column_stack([copies, firsts[twin_of[copies]]]), firsts[pairs]])
    heights = np.concatenate([np.zeros(len(copies)), heights * scale**2])
    order = np.argsort(heights, kind="stable")
    return _number_nodes(pairs[order], heights[order])


def _checked(X: ArrayLike) -> np.ndarray:
    points = np.asarray(X)
    if points.ndim != 2 or points.size == 0:
        raise ValueError(f"Clustering needs a non-empty (n, d) array, not shape {points.shape}.")
    if points.size > MAX_VALUES:
        raise ValueError(
            f"Exact RNN takes up to {MAX_VALUES // points.shape[1]:,} points of this length, and "
            f"got {len(points):,}. Use fewer images or fewer keypoints an image."
        )
    if not np.isfinite(points).all():
        raise ValueError("The points hold NaN or infinite values. Remove those rows.")
    return points


def _distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Copies merge at height 0 beforehand, or they would crowd each other's candidate lists."""
    rows = np.ascontiguousarray(points).view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, firsts, twin_of, counts = np.unique(
        rows, return_index=True, return_inverse=True, return_counts=True
    )
    # Sorted rows would reach each list in order of improving distance, its worst case.
    shuffle = np.random.default_rng(0).permutation(len(firsts))
    return firsts[shuffle], np.argsort(shuffle)[twin_of], counts[shuffle]


def _cluster(means: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two representatives that each merge joined, and its height."""
    n = len(means)
    clusters = _Clusters(
        mean=means,
        variance=np.zeros(n),
        size=counts.astype(np.int64),
        parent=np.arange(n),
        candidates=np.full((n, _CANDIDATES), -1),
        bound=np.zeros(n),
        gap=np.full(n, np.inf),
        seen_size=np.zeros(n, np.int64),
        height=np.zeros(n),
    )
    alive = np.arange(n)
    pairs = np.empty((n - 1, 2), np.int64)
    with progress_bar("Clustering", n - 1, slow=n > 20_000) as bar:
        while len(alive) > 1:
            _search(clusters, alive)
            bar.update(_follow_chains(clusters, alive, pairs[n - len(alive) :]))
            alive = alive[clusters.parent[alive] == alive]
    return pairs, clusters.height[pairs[:, 1]]


def _search(clusters: _Clusters, alive: np.ndarray) -> None:
    """Give new candidates and bounds to the clusters whose nearest neighbour is not proven."""
    means = clusters.mean if len(alive) == len(clusters.mean) else clusters.mean[alive]
    for dtype in (np.float32, np.float64):
        rows = np.flatnonzero(clusters.gap[alive] > clusters.bound[alive])
        if not len(rows):
            return
        distances = Distances(means, clusters.variance[alive], dtype)
        found, last = distances.k_nearest(rows, _CANDIDATES)
        relative_error = (means.shape[1] + 4) * np.finfo(dtype).eps
        error = relative_error * (distances.norms + distances.norms.max())
        searched = alive[rows]
        clusters.candidates[searched] = alive[found]  # A short list repeats the last cluster.
        clusters.bound[searched] = last - error[rows]
        _review_all(clusters, searched)
    # What float64 cannot separate is a tie.
    clusters.bound[searched] = np.maximum(clusters.bound[searched], clusters.gap[searched])


@compiled
def _follow_chains(clusters: _Clusters, alive: np.ndarray, pairs: np.ndarray) -> int:
    """Make every merge that the candidate lists can prove. Note them in `pairs`, and count them."""
    gap, bound = clusters.gap, clusters.bound
    state = np.full(len(gap), _FREE, np.uint8)
    count = 0
    for start in alive:
        chain = [start]
        while state[chain[-1]] != _STUCK:
            tip = chain[-1]
            state[tip] = _CHAINED
            if clusters.size[clusters.candidates[tip, 0]] != clusters.seen_size[tip]:
                _review(clusters, tip, tip)
            nearest, proven = clusters.candidates[tip, 0], gap[tip] <= bound[tip]
            # Only rounding can lead back into the chain, so that counts as a tie too.
            if len(chain) > 1 and (
                gap[chain[-2]] <= min(gap[tip], bound[tip])
                or (proven and state[nearest] == _CHAINED)
            ):
                b, a = chain.pop(), chain.pop()
                _merge(clusters, a, b)
                pairs[count] = a, b
                count += 1
                state[a], state[b] = _FREE, _STUCK
                if not chain:
                    chain.append(a)
            elif proven and state[nearest] == _FREE:
                chain.append(nearest)
            else:
                state[np.array(chain)] = _STUCK
    return count


@compiled
def _merge(clusters: _Clusters, a: int, b: int) -> None:
    """Let `a` absorb `b`, its nearest neighbour."""
    mean, variance, height = clusters.mean, clusters.variance, clusters.height
    share = clusters.size[b] / (clusters.size[a] + clusters.size[b])
    apart = squared_distance(mean[a], mean[b])
    variance[a] = (1 - share) * (variance[a] + share * apart) + share * variance[b]
    mean[a] += share * (mean[b] - mean[a])
    clusters.bound[a] = (1 - share) * clusters.bound[a] + share * clusters.bound[b]
    height[a] = height[b] = max(clusters.gap[a], height[a], height[b])
    clusters.size[a] += clusters.size[b]
    clusters.size[b] = 0
    clusters.parent[b] = a
    _review(clusters, a, b)


@compiled
def _review_all(clusters: _Clusters, searched: np.ndarray) -> None:
    for cluster in searched:
        _review(clusters, cluster, cluster)


@compiled
def _review(clusters: _Clusters, a: int, b: int) -> None:
    """Make `a`'s list from the present forms of its own candidates and of `b`'s."""
    k = _CANDIDATES
    found, gaps = np.full((1, k + 1), a), np.full((1, k + 1), np.inf)  # The last sets the bound.
    for entry in range(k if a == b else 2 * k):
        other = _root(clusters.parent, clusters.candidates[a if entry < k else b, entry % k])
        known = other == a
        for place in range(k + 1):
            known |= found[0, place] == other
        if not known:
            spread = clusters.variance[a] + clusters.variance[other]
            gap = squared_distance(clusters.mean[a], clusters.mean[other]) + spread
            insert(found, gaps, 0, other, gap)
    clusters.candidates[a] = found[0, :k]
    clusters.bound[a] = min(clusters.bound[a], gaps[0, k])
    clusters.gap[a] = gaps[0, 0]
    clusters.seen_size[a] = clusters.size[found[0, 0]]


@compiled
def _root(parent: np.ndarray, point: int) -> int:
    while parent[point] != point:
        parent[point] = parent[parent[point]]
        point = parent[point]
    return point


@compiled
def _number_nodes(pairs: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Turn merges between points, lowest first, into SciPy's rows."""
    n = len(pairs) + 1
    parent, size = np.arange(2 * n - 1), np.ones(2 * n - 1)
    linkage = np.empty((n - 1, 4))
    for i in range(n - 1):
        left, right = _root(parent, pairs[i, 0]), _root(parent, pairs[i, 1])
        parent[left] = parent[right] = n + i
        size[n + i] = size[left] + size[right]
        linkage[i] = float(min(left, right)), float(max(left, right)), heights[i], size[n + i]
    return linkage
