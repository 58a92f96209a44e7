"""A clustering tree laid out in a line, so that cuts and subtrees are slices."""

from typing import Any

import numpy as np

from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import compiled


class Dendrogram:
    """The tree of a SciPy linkage matrix over n points.

    Attributes
    ----------
    place : (n,) array
        Each point's place in the line.
    start, stop : (2n - 1,) arrays
        Each node's points fill the places from `start` up to `stop`.
    joined_by : (n - 1,) array
        The merge that joins each place to the next.
    thresholds : array
        Zero, and every distinct height.
    n_clusters : array
        The number of clusters at each of `thresholds`.
    """

    def __init__(self, linkage: np.ndarray) -> None:
        self.children = linkage[:, :2].astype(np.int64)
        # Centroid and median links can step down; a merge still comes after those below it.
        self.heights = np.maximum.accumulate(linkage[:, 2])
        n = len(linkage) + 1
        sizes = np.concatenate([np.ones(n), linkage[:, 3]]).astype(np.int64)
        self.start = _lay_out(self.children, sizes)
        self.stop = self.start + sizes
        self.place = self.start[:n]
        self.joined_by = np.argsort(self.stop[self.children[:, 0]])
        self.thresholds = np.unique(np.append(self.heights, 0))
        self.n_clusters = n - self.merges(self.thresholds)

    def merges(self, threshold: Any) -> Any:
        """How many merges lie at or below a threshold, or each of several."""
        return np.searchsorted(self.heights, threshold, side="right")

    def cut(self, threshold: float) -> np.ndarray:
        """The cluster of each point after every merge at or below `threshold`."""
        apart = self.joined_by >= self.merges(threshold)
        return np.concatenate([[0], np.cumsum(apart)])[self.place]

    def total(self, terms: np.ndarray) -> np.ndarray:
        """At each of `thresholds`, the sum over the cut's clusters of a term for each node.

        A merge adds its node's term and takes away its children's.
        """
        n = len(self.place)
        steps = terms[n:] - terms[self.children[:, 0]] - terms[self.children[:, 1]]
        running = np.cumsum(np.append(terms[:n].sum(), steps))
        return running[self.merges(self.thresholds)]

    def short_threshold(self, threshold: float) -> float:
        """A number of few digits that gives the same cut."""
        rounded = (float(f"{threshold:.{digits}g}") for digits in range(3, 18))
        return next(short for short in rounded if self.merges(short) == self.merges(threshold))

    def threshold_for(self, n_words: int) -> float:
        """A threshold for the finest cut that has at most so many clusters."""
        finest = np.argmax(self.n_clusters <= check_count("n_words", n_words))
        return self.short_threshold(self.thresholds[finest : finest + 2].mean())

    def ancestors(self, point: int) -> np.ndarray:
        """The nodes that hold `point`, from its leaf to the root."""
        return np.flatnonzero((self.start <= self.place[point]) & (self.place[point] < self.stop))

    def points(self, node: int) -> np.ndarray:
        """The points under a node."""
        return np.flatnonzero((self.start[node] <= self.place) & (self.place < self.stop[node]))


@compiled
def _lay_out(children: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    start = np.zeros(len(sizes), np.int64)
    for merge in range(len(children) - 1, -1, -1):
        left, right = children[merge, 0], children[merge, 1]
        start[left] = start[len(children) + 1 + merge]
        start[right] = start[left] + sizes[left]
    return start
