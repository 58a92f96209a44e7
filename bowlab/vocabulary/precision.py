"""Cluster precision: Eqs. 1–4 of the CPM paper, for one clustering or for a whole tree.

Let cluster j hold s descriptors and n distinct images of class m, with K clusters and M classes.

- The paper's own (Eqs. 3–4): P = K/M Σj Σm s·n.
- Mikolajczyk et al. (Eq. 1): the mean of s / Σs over clusters where m has most descriptors.
- Stark et al. (Eq. 2): the mean of n / Σn, weighted by size, over those where it has most images.

A tie dominates for no class, and Eqs. 1 and 2 are averaged over classes, with 0 for a class that
dominates nowhere. Each measure is built from sums over clusters, so one running sum over a tree's
merges gives its exact curve (Eq. A.7), in O(descriptors × classes).

If the images' labels are shuffled, two images share a class with some chance p. A cluster of s
descriptors from n images then scores s (1 + p (n − 1)) on average, so the precision under
shuffling is known exactly.
"""

import functools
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


def _leaders_share(counts: Iterable[np.ndarray], weights: Any, total: Total) -> Any:
    """Each class's weighted mean share of the clusters where it leads, averaged over classes."""
    leader = most = in_all = np.array(0)
    M = 0
    for count in counts:
        M += 1
        leader = np.where(count > most, M, leader * (count < most))  # 0 stands for a tie.
        most, in_all = np.maximum(most, count), in_all + count
    share, result = most / in_all, 0
    for m in range(1, M + 1):
        led = weights * (leader == m)
        mass = total(led)
        result += (mass > 0) * total(led * share) / np.maximum(mass, 1)
    return result / M


def _measure(name: str, counts: Callable[[], Counts], total: Total) -> Any:
    """`counts()` gives the classes one at a time, since all at once may fill the memory."""
    if name == "mikolajczyk":
        return _leaders_share((s for s, _ in counts()), 1, total)
    if name == "stark":
        return _leaders_share((n for _, n in counts()), sum(s for s, _ in counts()), total)
    return equation_4(counts(), total)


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

    return float(_measure(measure, counts, np.sum))


def precision_curve(tree: Dendrogram, classes: np.ndarray, images: np.ndarray) -> pd.DataFrame:
    """At each of the tree's `thresholds`: its words, each measure, and Eq. 4 by shuffled labels."""
    counts = functools.partial(node_counts, tree, classes, images)
    measures = {name: _measure(name, counts, tree.total) for name in MEASURES}
    _, class_sizes = np.unique(classes[np.unique(images, return_index=True)[1]], return_counts=True)
    M, N = len(class_sizes), class_sizes.sum()
    p = class_sizes @ (class_sizes - 1) / max(N * (N - 1), 1)
    shuffled = tree.n_clusters / M * (len(images) + p * recurrence(tree, images))
    columns = {"threshold": tree.thresholds, "words": tree.n_clusters}
    return pd.DataFrame(columns | measures | {"shuffled": shuffled})


def recurrence(tree: Dendrogram, images: np.ndarray) -> np.ndarray:
    """Σ s (n − 1) at each threshold. It needs no labels, and grows as words span more images."""
    ((s, n),) = node_counts(tree, np.zeros_like(images), images)
    return tree.total(s * (n - 1))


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
