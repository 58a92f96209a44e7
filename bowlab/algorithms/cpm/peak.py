"""Choosing the threshold of a tree.

Eq. 4 is S²/M when all S descriptors stand alone, and with few images a class it never climbs
above that. Its part that knows the classes, which is its lead over shuffled labels, still has a
peak.
"""

import numpy as np

from bowlab.runtime.checks import check_range
from bowlab.vocabulary.clusters import count_pairs
from bowlab.vocabulary.precision import recurrence
from bowlab.vocabulary.tree import WordTree

NOTABLE_RISE = 0.01  # A peak must stand this share of its height above the singleton end.
# A peak below this share of the threshold that best knows the classes comes from near copies of
# patches, such as borders, and leaves the rest of the words unmerged.
_TOO_EARLY = 0.5
_SHUFFLES = 60
_BEYOND_LUCK = 4.0  # Standard deviations; it allows for having picked the best of many cuts.


def find_peak(tree: WordTree, search_range: tuple[float, float] | None) -> tuple[float, str]:
    """A threshold, and which peak it is: "global", "above chance" or "none"."""
    low, high = search_range or (0, np.inf)
    check_range("The top of search_range", high, check_range("The bottom of search_range", low))
    starts = tree.thresholds
    stops = np.append(starts[1:], np.inf)
    allowed = (starts <= high) & (low < stops)

    def peak_of(values: np.ndarray) -> int:
        return int(np.where(allowed, values, -np.inf).argmax())

    precision, shuffled = tree.curve[["precision", "shuffled"]].to_numpy().T
    alone = len(tree.features) ** 2 / len(np.unique(tree.features.class_index))
    highest, above_chance = peak_of(precision), peak_of(precision - shuffled)
    has_risen = not allowed[0] or precision[highest] >= (1 + NOTABLE_RISE) * alone
    if not _knows_classes(tree, starts[above_chance]):
        best, kind = peak_of(tree.n_clusters * recurrence(tree, tree.features.image_index)), "none"
    elif has_risen and starts[highest] > _TOO_EARLY * starts[above_chance]:
        best, kind = highest, "global"
    else:
        best, kind = above_chance, "above chance"
    middle = (starts[best] + min(stops[best], 2 * starts[best])) / 2
    return tree.short_threshold(np.clip(middle, low, high)), kind


def _knows_classes(tree: WordTree, threshold: float) -> bool:
    """Whether Eq. 4 at this cut is clearly higher than it is with shuffled labels."""
    words = tree.cut(threshold)
    images, image_index = np.unique(tree.features.image_index, return_inverse=True)
    counts = count_pairs(words, image_index, (words.max() + 1, len(images)))
    # Σ s·n is the sum of this table over the pairs of images that share a class.
    pairs = (counts.T @ counts.sign().astype(float)).tocoo()

    def products(labels: np.ndarray) -> float:
        return pairs.data[labels[pairs.row] == labels[pairs.col]].sum()

    labels = tree.features.images.main_class[images]
    rng = np.random.default_rng(0)
    luck = np.array([products(rng.permutation(labels)) for _ in range(_SHUFFLES)])
    return products(labels) > luck.mean() + _BEYOND_LUCK * luck.std()
