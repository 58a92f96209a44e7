"""Cluster precision: Eqs. 1–4 of the CPM paper, for one clustering or for a whole tree.

Let cluster j hold s descriptors and n distinct images of class m, with K clusters and M classes.

- Mikolajczyk et al. (Eq. 1): the mean of s / Σs over clusters where m has most descriptors.
- Stark et al. (Eq. 2): the mean of n / Σn, weighted by size, over those where it has most images.
- The paper's own (Eqs. 3–4): P = K/M Σj Σm s·n.

A tie dominates for no class, and Eqs. 1 and 2 are averaged over classes, with 0 for a class that
dominates nowhere. Each measure is built from sums over clusters, so a merge adds its node's term
and takes away its children's (Eq. A.7). One running sum gives the exact curve.
"""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bowlab.runtime.checks import check_choice
from bowlab.vocabulary.dendrogram import Dendrogram

MEASURES = ("precision", "mikolajczyk", "stark")


def cluster_precision(
    words: ArrayLike, classes: ArrayLike, images: ArrayLike, *, measure: str = "precision"
) -> float:
    """The precision of a clustering.

    Parameters
    ----------
    words, classes, images : (n,) arrays
        The cluster, class and image of each descriptor, as numbers or names.
    measure : "precision" (Eq. 4), "mikolajczyk" (Eq. 1) or "stark" (Eq. 2)

    Examples
    --------
    >>> cluster_precision([0, 0, 1], ["cat", "cat", "dog"], ["a.jpg", "b.jpg", "c.jpg"])
    5.0
    """
    check_choice("measure", measure, MEASURES)
    if not (
        np.shape(words) == np.shape(classes) == np.shape(images) != (0,) and np.ndim(words) == 1
    ):
        raise ValueError("words, classes and images need one entry for each descriptor.")
    word, label, image = (np.unique(x, return_inverse=True)[1] for x in (words, classes, images))
    n_words, n_classes = word.max() + 1, label.max() + 1
    # Images are told apart by class too, so numbering may start again in each class.
    firsts = np.unique((word * n_classes + label) * (image.max() + 1) + image, return_index=True)[1]
    counts = (
        (
            np.bincount(word[label == m], minlength=n_words),
            np.bincount(word[firsts[label[firsts] == m]], minlength=n_words),
        )
        for m in range(n_classes)
    )
    return float(_measures(counts, n_words, np.sum)[measure])


def precision_curve(tree: Dendrogram, classes: np.ndarray, images: np.ndarray) -> pd.DataFrame:
    """The size and the three measures at threshold 0 and at every height of the tree."""
    n = len(classes)
    # An image is counted twice by the merge that joins two of its consecutive places.
    order = np.lexsort((tree.place, images))
    repeated = np.flatnonzero(images[order][1:] == images[order][:-1])
    joins = np.maximum.reduceat(np.append(tree.joined_by, 0), tree.place[order])[repeated]
    seams, seam_class = tree.stop[tree.children[joins, 0]], classes[order][repeated]

    def counts(m: int) -> tuple[np.ndarray, np.ndarray]:
        before = np.cumsum(np.bincount(tree.place[classes == m] + 1, minlength=n + 1))
        twice = np.cumsum(np.bincount(seams[seam_class == m], minlength=n))
        descriptors = before[tree.stop] - before[tree.start]
        return descriptors, descriptors - (twice[tree.stop - 1] - twice[tree.start])

    thresholds = np.unique(np.append(tree.heights, 0))
    merges = np.searchsorted(tree.heights, thresholds, side="right")

    def running_sum(terms: np.ndarray) -> np.ndarray:
        steps = terms[n:] - terms[tree.children[:, 0]] - terms[tree.children[:, 1]]
        return np.cumsum(np.append(terms[:n].sum(), steps))[merges]

    measures = _measures(map(counts, np.unique(classes)), 2 * n - 1, running_sum)
    return pd.DataFrame({"threshold": thresholds, "words": n - merges, **measures})


def _measures(
    counts: Iterable[tuple[np.ndarray, np.ndarray]], n_clusters: int, total: Callable
) -> dict[str, np.ndarray]:
    """From each class's descriptors and images by cluster, and a way to sum over clusters."""
    products = np.zeros(n_clusters, np.int64)
    sums, most = np.zeros((2, 2, n_clusters), np.int64)
    leader = np.full((2, n_clusters), -1)
    for m, pair in enumerate(counts):
        count = np.array(pair)
        products += pair[0] * pair[1]
        sums += count
        leader = np.where(count > most, m, np.where(count == most, -1, leader))
        np.maximum(most, count, out=most)
    n_classes, share = m + 1, most / sums
    measures = {"precision": total(np.ones(n_clusters)) * total(products) / n_classes}
    for i, (name, weight) in enumerate((("mikolajczyk", 1), ("stark", sums[0]))):
        measures[name] = 0
        for m in range(n_classes):
            led = weight * (leader[i] == m)
            mass = total(led)
            measures[name] += (mass > 0) * total(led * share[i]) / np.maximum(mass, 1) / n_classes
    return measures
