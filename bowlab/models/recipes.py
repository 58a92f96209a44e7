"""What a model uses where it is told nothing. These were chosen on problems F to H."""

from bowlab.algorithms.kmeans import KMeansWords, distinct_points
from bowlab.algorithms.words import Words
from bowlab.features.dense_sift import DenseSIFT
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features
from bowlab.features.hessian_laplace import HessianLaplace

PYRAMIDS: tuple[int, ...] = (1, 2, 3)
LAYOUT_GAIN = 0.01  # If the finest pyramid gains less agreement, objects may lie at any angle.
POWER = 0.5  # A sky or a wall fills one word with patches, and says no more for that.
_MOST_WORDS = 1500
_PATCHES_PER_WORD = 10


def upright_extractor() -> Extractor:
    """Large patches on a grid, for things that mostly stand the same way up."""
    return DenseSIFT((32, 48, 64, 96), 12, resize=256)


def turning_extractor() -> Extractor:
    """Patches that turn with the picture, for things that lie at any angle."""
    return HessianLaplace(max_keypoints=500, oriented=True, root=True, peak_threshold=0.0003)


def default_words(features: Features, seed: int | None) -> Words:
    """Quick K-means, with fewer words where there are few different descriptors."""
    enough = _MOST_WORDS * _PATCHES_PER_WORD
    sample = features.descriptors[:: max(len(features) // (3 * enough), 1)]
    n_distinct = len(distinct_points(sample, enough, 0))
    n_words = max(n_distinct // _PATCHES_PER_WORD, min(n_distinct, 20), 1)
    return KMeansWords(n_words, max_iter=6, max_descriptors=75_000, random_state=seed)
