"""What a model uses where it is told nothing. docs/defaults.md says how well it does."""

import numpy as np

from bowlab.algorithms.kmeans import KMeansWords, distinct_points
from bowlab.algorithms.words import Words
from bowlab.features.dense_colour import DenseColour
from bowlab.features.dense_sift import DenseSIFT
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features
from bowlab.vocabulary.vocabulary import Vocabulary

PYRAMIDS = (1, 2, 3)
POWER = 0.5  # A sky or a wall fills one word with patches, and says no more for that.
C_GRID = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_MOST_WORDS = 1500
_FEWER_WORDS = {"texture": 600, "colour": 256}  # Beside other kinds.
_LEAST_PATCHES, _MOST_PATCHES = 10, 50  # For each word.


def shape_extractor() -> Extractor:
    """Large patches on a grid."""
    return DenseSIFT((32, 48, 64, 96), 12, resize=256)


def default_extractors() -> list[Extractor]:
    """Shape, texture and colour."""
    return [shape_extractor(), DenseSIFT((16, 24), 10, resize=256), DenseColour()]


def default_words(features: Features, seed: int | None) -> list[Words]:
    """Quick K-means for each kind of feature."""
    most = _FEWER_WORDS if len(features.kinds) > 1 else {}
    return [
        _k_means(features.of_kind(kind), most.get(name, _MOST_WORDS), seed)
        for kind, name in enumerate(features.kinds)
    ]


def rarity(vocabulary: Vocabulary) -> np.ndarray:
    """A weight for each word, which is higher if few images have it: a smooth form of tf-idf."""
    found = vocabulary.occurrences
    return np.log1p(len(found.features.images) / np.maximum(found.n_images, 1))


def _k_means(features: Features, most: int, seed: int | None) -> Words:
    """With fewer words where the sample that it will cluster has few different descriptors."""
    size = most * _MOST_PATCHES
    sample = features.descriptors[features.sample_rows(size, seed)]
    n_distinct = len(distinct_points(sample, most * _LEAST_PATCHES, 0))
    n_words = max(n_distinct // _LEAST_PATCHES, min(n_distinct, 20), 1)
    return KMeansWords(n_words, max_iter=6, max_descriptors=size, random_state=seed)
