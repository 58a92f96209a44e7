"""One image, with all of its descriptors and their words."""

import functools
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from bowlab.features.features import Features
from bowlab.vocabulary.search import described
from bowlab.vocabulary.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Scene:
    """`patches` gives each descriptor's row among those that the vocabulary keeps, or -1."""

    features: Features
    patches: np.ndarray
    title: str
    image: int | None = None  # Its number, if it is a training image.
    case: int | None = None  # Its number, if it is a validation image.
    quantised: dict[Vocabulary, np.ndarray] = field(default_factory=dict)  # Words known already.

    @staticmethod
    def of(vocabulary: Vocabulary, image: Any, title: str | None = None) -> "Scene":
        """The scene of a training image's number, or of a path, array, ImageSet or Features."""
        kept = vocabulary.occurrences.features
        if isinstance(image, Integral):
            return _training_scene(kept, int(image))
        features = described(kept, image)
        return Scene(features, np.full(len(features), -1), title or features.images.title(0))

    def words(self, vocabulary: Vocabulary) -> np.ndarray:
        """The word that each descriptor was clustered into. One that was not takes its nearest."""
        words = vocabulary.occurrences.words[self.patches]
        unseen = self.patches < 0
        if unseen.any():
            words[unseen] = self.nearest_words(vocabulary)[unseen]
        return words

    def nearest_words(self, vocabulary: Vocabulary) -> np.ndarray:
        """The word of each descriptor, as a model takes it."""
        if vocabulary in self.quantised:
            return self.quantised[vocabulary]
        return _quantised(vocabulary, self.features)


_quantised = functools.lru_cache(maxsize=4)(Vocabulary.quantise)


@functools.lru_cache(maxsize=8)
def _training_scene(kept: Features, image: int) -> Scene:
    """A vocabulary may keep only a sample of an image's patches, so it is described again."""
    whole = own = described(kept, image)
    rows = np.flatnonzero(kept.image_index == image)
    title = kept.images.title(image)
    if kept.extractor is not None and not kept.images.fault(image):
        with suppress(ImportError):  # Words from DINOv2 can be looked at without PyTorch.
            whole = kept.extractor.extract(own.images)
    if len(whole) <= len(own):
        return Scene(own, rows, title, image)
    known, every = (np.column_stack([f.positions, f.scales, f.angles]) for f in (own, whole))
    patches = np.full(len(whole), -1)
    _, same_frame = KDTree(every).query(known)
    patches[same_frame] = rows
    return Scene(whole, patches, title, image)
