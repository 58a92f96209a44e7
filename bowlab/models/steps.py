"""From images to histograms: the steps that the transformer and the classifier share."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bowlab.algorithms.by_kind import WordsByKind
from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.words import Words
from bowlab.datasets.image_set import ImageSet
from bowlab.features.combined import as_extractor
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features, check_same_extractor
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.models import recipes
from bowlab.models.inputs import (
    Data,
    Images,
    as_data,
    extracted,
    images_of,
)
from bowlab.runtime.archive import Saveable
from bowlab.vocabulary.clusters import count_pairs
from bowlab.vocabulary.histograms import weighted, word_histograms
from bowlab.vocabulary.vocabulary import Vocabulary

Extractors = Extractor | Sequence[Extractor] | None
AnyWords = Words | Sequence[Words] | Vocabulary | None


class BagOfWords(BaseEstimator, Saveable):
    """Chooses and fits an extractor and words, and counts those words in any image."""

    extractor: Extractors
    words: AnyWords
    extractor_: Any
    words_: Words | None
    vocabulary_: Vocabulary
    pyramid_: int
    # Files of earlier formats may have none of these.
    nearest_ = 1
    power_ = 1.0
    shares_ = np.ones(1)  # Of each kind of word, in a histogram.
    rarity_: np.ndarray | None = None

    def features(self, X: Images) -> Features:
        """The features of some images, by the extractor that this model was fitted with."""
        check_is_fitted(self, "extractor_")
        if isinstance(X, Features):
            check_same_extractor(self.extractor_, X.extractor)
            return X
        if self.extractor_ is None:
            raise ValueError(
                "This model was fitted on Features, and does not know how they were made. "
                "Pass Features again, or give the model an extractor."
            )
        return extracted(self.extractor_, images_of(as_data(X)))

    def counts(self, X: Images) -> pd.DataFrame:
        """How many patches of each word each image has: a row an image, and a column a word."""
        features = self.features(X)
        images, words = features.images, self.vocabulary_.quantise(features)
        counts = count_pairs(features.image_index, words, (len(images), len(self.vocabulary_)))
        files = pd.Index([images.title(i) for i in range(len(images))], name="file")
        return pd.DataFrame(counts.toarray(), files, self._word_titles())

    def _word_titles(self) -> list[str]:
        """Such as "colour 2104", or "shape 17: a wheel"."""
        names, off = dict(self.vocabulary_.names), set(self.vocabulary_.off)
        return [
            f"{kind} {word}" + f": {names.get(word)}" * (word in names) + " (off)" * (word in off)
            for word, kind in self.vocabulary_.kinds.items()
        ]

    def _chooses_extractor(self, data: Data) -> bool:
        is_unset = self.extractor is None and isinstance(data, ImageSet)
        return is_unset and isinstance(self.words, KMeansWords | None)

    def _extractor_for(self, data: Data) -> Extractor | None:
        if self._chooses_extractor(data):
            default = recipes.shape_extractor() if self.words else recipes.default_extractors()
            return as_extractor(default)
        for owner in (self, self.words, data):
            if (extractor := getattr(owner, "extractor", None)) is not None:
                return clone(as_extractor(extractor))
        if isinstance(self.words, Vocabulary) and isinstance(data, ImageSet):
            raise ValueError("Give the extractor that this vocabulary was made with.")
        return None if isinstance(data, Features) else HessianLaplace()

    def _algorithm_for(self, features: Features) -> Words:
        given = self.words or recipes.default_words(features, getattr(self, "random_state", 0))
        listed: Any = given if isinstance(given, list | tuple) else [given] * len(features.kinds)
        if not all(isinstance(words, Words) for words in listed):
            raise TypeError(
                "Give an extractor and then words, such as extractor=HessianLaplace(), "
                f"words=KMeansWords(300); not words={self.words!r}."
            )
        return clone(listed[0] if len(listed) == len(features.kinds) == 1 else WordsByKind(listed))

    def _with_words(self, data: Data) -> tuple[Self, Features]:
        """A copy that has its extractor and its vocabulary, and the training features."""
        fitted = copy.copy(self)
        fitted.extractor_ = self._extractor_for(data)
        features = fitted.features(data).pinned()
        if isinstance(self.words, Vocabulary):
            fitted.words_, fitted.vocabulary_ = None, self.words.with_off([])
            shown = self.words.features
            if shown is None or not np.array_equal(shown.images.classes, features.images.classes):
                # Views explain a model by its own classes, so the words need their patches.
                fitted.vocabulary_ = self.words.on(features)
        else:
            fitted.words_ = self._algorithm_for(features).fit(features)
            fitted.vocabulary_ = fitted.words_.vocabulary_
        members = getattr(fitted.extractor_, "members", [])
        weights = np.array([each.weight for each in members] or [1.0] * len(features.kinds))
        fitted.shares_ = weights / weights.sum()
        return fitted, features

    def _histograms(self, X: Images) -> sparse.csr_array:
        features = self.features(X)
        return self.count(self.vocabulary_.quantise(features), features)

    def count(self, words: np.ndarray, features: Features) -> sparse.csr_array:
        """The histograms of some features, given their words. Every word is on."""
        if self.nearest_ > 1:
            words, _ = self.vocabulary_.nearest(features, self.nearest_)
        counts = word_histograms(words, len(self.vocabulary_), features, self.pyramid_, self.power_)
        return self._weighted(counts, self.rarity_)

    def _weighted(
        self, histograms: sparse.csr_array, weights: np.ndarray | None = None
    ) -> sparse.csr_array:
        weights = np.ones(len(self.vocabulary_)) if weights is None else weights
        return weighted(histograms, weights, self.vocabulary_.kind_index, self.shares_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags
