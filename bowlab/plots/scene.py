"""One image, with all of its descriptors and their words."""

from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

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
    quantised: WeakKeyDictionary = field(default_factory=WeakKeyDictionary)  # Words by vocabulary.

    @staticmethod
    def of(vocabulary: Vocabulary, image: Any) -> "Scene":
        """The scene of a training image's number, or of a path, array, ImageSet or Features."""
        kept = vocabulary.occurrences.features
        whole = own = described(kept, image)
        if not isinstance(image, Integral):
            return Scene(own, np.full(len(own), -1), own.images.title(0))
        image = int(image)
        # A vocabulary may keep only a sample of an image's patches, so it is described again.
        if kept.extractor is not None and not kept.images.fault(image):
            with suppress(ImportError):  # Words from DINOv2 can be looked at without PyTorch.
                whole = max(own, kept.extractor.extract(own.images), key=len)
        known, every = (
            np.column_stack([f.positions, f.scales, f.angles, f.kind_index]) for f in (own, whole)
        )
        patches = np.full(len(whole), -1)
        same_frame = slice(None) if whole is own else KDTree(every).query(known)[1]
        patches[same_frame] = np.flatnonzero(kept.image_index == image)
        return Scene(whole, patches, kept.images.title(image), image)

    def words(self, vocabulary: Vocabulary) -> np.ndarray:
        """The word that each descriptor was clustered into. One that was not takes its nearest."""
        words, unseen = vocabulary.occurrences.words[self.patches], self.patches < 0
        return np.where(unseen, self.nearest_words(vocabulary), words) if unseen.any() else words

    def nearest_words(self, vocabulary: Vocabulary) -> np.ndarray:
        """The word of each descriptor, as a model takes it."""
        if vocabulary not in self.quantised:
            self.quantised[vocabulary] = vocabulary.quantise(self.features)
        return self.quantised[vocabulary]
