"""Cluster precision: Eqs. 1–4 of the CPM paper, for one clustering or for a whole tree.

Let cluster j hold s descriptors and n distinct images of class m, with K clusters and M classes.

- The paper's own (Eqs. 3–4): P = K/M Σj Σm s·n.
- Mikolajczyk et al. (Eq. 1): the mean of s / Σs over clusters where m has most descriptors.
- Stark et al. (Eq. 2): the mean of n / Σn, weighted by size, over those where it has most images.

A tie dominates for no class, and Eqs. 1 and 2 are averaged over classes, with 0 for a class that
dominates nowhere. Each measure is built from sums over clusters, so one running sum over a tree's
merges gives its exact curve (Eq. A.7), in O(descriptors × classes).
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bowlab.runtime.checks import check_choice
from bowlab.vocabulary.dendrogram import Dendrogram

MEASURES = ("precision", "mikolajczyk", "stark")

Counts = Iterable[tuple[np.ndarray, np.ndarray]]  # For each class in turn, s and n by cluster.
Total = Callable[[np.ndarray], Any]  # Sums a term over the clusters of one cut, or of each.


def equation_4(counts: Counts, total: Total) -> Any:
    """P = K/M Σj Σm s·n."""
    products: Any = 0
    M = 0
    for s, n in counts:
        products = products + s * n
        M += 1
    K = total(np.ones(len(s)))
    return K * total(products) / M


def cluster_precision(
    words: ArrayLike, classes: ArrayLike, images: ArrayLike, *, measure: str = "precision"
) -> float:
    """The precision of a clustering.

    Parameters
    ----------
    words, classes, images : (n,) arrays
        The cluster, class and image of each descriptor, as numbers or names.
    measure : "precision" (Eq. 4 of the CPM paper), "mikolajczyk" (Eq. 1) or "stark" (Eq. 2)

    Returns
    -------
    float

    Examples
    --------
    >>> cluster_precision([0, 0, 1], ["cat", "cat", "dog"], ["a.jpg", "b.jpg", "c.jpg"])
    5.0
    """
    check_choice("measure", measure, MEASURES)
    shapes = {np.shape(words), np.shape(classes), np.shape(images)}
    if len(shapes) > 1 or np.ndim(words) != 1 or not np.size(words):
        raise ValueError("words, classes and images need one entry for each descriptor.")
    word, label, image = (pd.factorize(np.asarray(x))[0] for x in (words, classes, images))
    n_words = word.max() + 1

    def counts() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for m in range(label.max() + 1):
            pairs = pd.DataFrame({"word": word[label == m], "image": image[label == m]})
            s = np.bincount(pairs["word"], minlength=n_words)
            n = np.bincount(pairs.drop_duplicates()["word"], minlength=n_words)
            yield s, n

    if measure == "precision":
        return float(equation_4(counts(), np.sum))
    return float(_older_measures(counts(), np.sum)[measure])


def precision_curve(tree: Dendrogram, classes: np.ndarray, images: np.ndarray) -> pd.DataFrame:
    """The size and the three measures at each of the tree's `thresholds`."""
    columns = {
        "threshold": tree.thresholds,
        "words": tree.total(np.ones(len(tree.start), int)),
        "precision": equation_4(node_counts(tree, classes, images), tree.total),
    }
    return pd.DataFrame(columns | _older_measures(node_counts(tree, classes, images), tree.total))


def node_counts(tree: Dendrogram, classes: np.ndarray, images: np.ndarray) -> Counts:
    """For each class in turn, its descriptors s and its images n under each node of a tree."""
    # An image is counted twice by the merge that joins two of its consecutive places.
    order = np.lexsort((tree.place, images))
    repeated = np.flatnonzero(np.diff(images[order]) == 0)
    joins = np.maximum.reduceat(np.append(tree.joined_by, 0), tree.place[order])[repeated]
    seams = tree.stop[tree.children[joins, 0]]
    seam_class = classes[order][repeated]
    for m in np.unique(classes):
        before = np.cumsum(np.bincount(tree.place[classes == m] + 1, minlength=len(classes) + 1))
        twice = np.cumsum(np.bincount(seams[seam_class == m], minlength=len(classes)))
        s = before[tree.stop] - before[tree.start]
        yield s, s - (twice[tree.stop - 1] - twice[tree.start])


def _older_measures(counts: Counts, total: Total) -> dict[str, Any]:
    by_descriptors, by_images = _Leaders(), _Leaders()
    for s, n in counts:
        by_descriptors.enter(s)
        by_images.enter(n)
    return {
        "mikolajczyk": by_descriptors.mean_share(1, total),
        "stark": by_images.mean_share(by_descriptors.all, total),
    }


class _Leaders:
    """Which class has the highest count in each cluster (-1 for a tie), as classes are entered."""

    leader: Any = -1
    most: Any = 0
    all: Any = 0
    n_classes = 0

    def enter(self, count: np.ndarray) -> None:
        self.leader = np.where(count == self.most, -1, self.leader)
        self.leader[count > self.most] = self.n_classes
        self.most = np.maximum(self.most, count)
        self.all = self.all + count
        self.n_classes += 1

    def mean_share(self, weights: Any, total: Total) -> Any:
        """The leader's weighted mean share in the clusters that it leads, averaged over classes."""
        share = self.most / self.all
        result = 0
        for m in range(self.n_classes):
            led = weights * (self.leader == m)
            mass = total(led)
            result += (mass > 0) * total(led * share) / np.maximum(mass, 1)
        return result / self.n_classes
