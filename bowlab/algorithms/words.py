"""What every algorithm for making words shares."""

import copy
from abc import ABC, abstractmethod
from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from bowlab.features.features import Features
from bowlab.runtime.archive import Saveable
from bowlab.runtime.sharing import is_repeatable, settings, shared, sharing
from bowlab.vocabulary.tree import WordTree
from bowlab.vocabulary.vocabulary import Vocabulary


class Words(BaseEstimator, Saveable, ABC):
    """An algorithm that builds a vocabulary. A subclass supplies `build`.

    If `build` also sets `linkage_`, SciPy's matrix over the vocabulary's features, the vocabulary
    can be `cut` at other thresholds, and the explorer gives it a slider and a history.

    Attributes
    ----------
    vocabulary_ : Vocabulary

    Examples
    --------
    >>> class FirstWords(Words):
    ...     def build(self, features):
    ...         return Vocabulary(features.descriptors[:20], features=features)
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> FirstWords().fit(HessianLaplace().extract(make_toy_objects(1))).vocabulary_
    <Vocabulary: 20 words of length 128>
    """

    @abstractmethod
    def build(self, features: Features) -> Vocabulary:
        """Make the vocabulary from at least one descriptor."""

    def fit(self, features: Features, y: ArrayLike | None = None) -> Self:
        """Build `vocabulary_`. If that fails or is interrupted, nothing changes.

        Parameters
        ----------
        features : Features
        y : labels, optional
            The images' classes, by default those of `features.images`.
        """
        if not isinstance(features, Features):
            raise TypeError(
                f"Words are fitted on Features, not on a {type(features).__name__}. "
                "Use an extractor, or Features(images, descriptors, image_index, positions)."
            )
        if not len(features):
            raise ValueError("No image gave any descriptor. They may be blank or too small.")
        if y is not None:
            features = features.with_labels(y)
        features = features.pinned()
        step = settings(self) if is_repeatable(self) else object()  # Which equals no other step.
        with sharing():
            fitted = shared(features, step, lambda: self._fitted_copy(features))
        self.__dict__.update(vars(fitted))
        return self

    def _fitted_copy(self, features: Features) -> Self:
        fitted = copy.copy(self)
        vocabulary = fitted.build(features)
        if vocabulary.features is None:
            vocabulary = vocabulary.on(features)
        found = vocabulary.occurrences
        same_images = len(found.features.images) == len(features.images)
        if same_images and found.sizes.sum() < len(features):
            vocabulary = vocabulary.counting(features)
        if vocabulary.tree is None and hasattr(fitted, "linkage_"):
            tree = vocabulary.tree = WordTree(fitted.linkage_, found.features)
            n_merges = len(found.features) - len(vocabulary)
            vocabulary.threshold = float(tree.heights[n_merges - 1]) if n_merges > 0 else 0.0
        fitted.vocabulary_ = vocabulary
        return fitted


def vocabulary_from(words: Words | Vocabulary, features: Features) -> Vocabulary:
    """What a copy of an algorithm makes of some features; or a finished vocabulary on them."""
    if isinstance(words, Vocabulary):
        return words.on(features)
    if not isinstance(words, Words):
        raise TypeError(f"Give words, such as KMeansWords(300) or a Vocabulary; not {words!r}.")
    return clone(words).fit(features).vocabulary_
