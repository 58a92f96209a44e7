"""From images to histograms to classes, as scikit-learn estimators."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bowlab.classify.kernels import check_kernel_size
from bowlab.classify.metrics import mean_score
from bowlab.classify.svm import C_GRID, KernelSVM
from bowlab.datasets.image_set import ImageSet
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features, check_same_extractor
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.runtime.archive import Saveable
from bowlab.runtime.files import PathLike
from bowlab.vocabulary.cpm import CPMWords
from bowlab.vocabulary.histograms import without_words
from bowlab.vocabulary.vocabulary import PATCHES_KEPT, Vocabulary, Words

Images = ImageSet | Features | Iterable[PathLike | np.ndarray]


class _BagOfWords(BaseEstimator):
    """The steps that the transformer and the classifier share."""

    extractor: Extractor | None
    words: Words | Vocabulary | None
    pyramid: int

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
        return self.extractor_.extract(X)

    def _choose_extractor(self, X: ImageSet | Features) -> Extractor | None:
        if self.extractor is not None:
            return clone(self.extractor)
        if not isinstance(self.words, Vocabulary):
            return X.extractor if isinstance(X, Features) else HessianLaplace()
        own = getattr(self.words.features, "extractor", None)
        if isinstance(X, Features):
            return own or X.extractor
        if own is None:
            raise ValueError("Give the extractor that this vocabulary was made with.")
        return own

    def _fit_words(self, X: ImageSet | Features) -> Features:
        if not (
            isinstance(self.extractor, Extractor | None)
            and isinstance(self.words, Words | Vocabulary | None)
        ):
            raise TypeError(
                "Give an extractor and then words, such as extractor=HessianLaplace(), "
                f"words=KMeansWords(300); not {self.extractor!r} and {self.words!r}."
            )
        self.extractor_ = self._choose_extractor(X)
        features = self.features(X)
        if isinstance(self.words, Vocabulary):
            self.words_, self.vocabulary_ = None, self.words
            shown = self.words.features
            if shown is None or not np.array_equal(shown.images.classes, features.images.classes):
                # Views explain a model by its own classes, so the words need their patches.
                self.vocabulary_ = self.words.on(features.sample(PATCHES_KEPT))
        else:
            self.words_ = clone(CPMWords() if self.words is None else self.words).fit(features)
            self.vocabulary_ = self.words_.vocabulary_
        return features

    def _histograms(self, X: Images) -> sparse.csr_array:
        check_is_fitted(self, "vocabulary_")
        return self.vocabulary_.histograms(self.features(X), pyramid=self.pyramid)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


class BagOfWordsTransformer(TransformerMixin, _BagOfWords, Saveable):
    """Turns images into sparse histograms of visual words, for a `Pipeline`.

    It takes `extractor`, `words` and `pyramid` as `BagOfWordsClassifier` does.
    """

    def __init__(
        self,
        extractor: Extractor | None = None,
        words: Words | Vocabulary | None = None,
        *,
        pyramid: int = 1,
    ) -> None:
        self.extractor = extractor
        self.words = words
        self.pyramid = pyramid

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Build the vocabulary."""
        self._fit_words(_labelled(X, y))
        return self

    def transform(self, X: Images) -> sparse.csr_array:
        """(images, bins) rows that sum to 1."""
        return self._histograms(X)


class BagOfWordsClassifier(ClassifierMixin, _BagOfWords, Saveable):
    """An image classifier: local descriptors, visual words, histograms and a tuned SVM.

    Images are paths, arrays of pixels, an `ImageSet` or ready `Features`.

    Parameters
    ----------
    extractor : Extractor, optional
        By default `HessianLaplace()`, or the one that made the given features or vocabulary.
    words : Words or Vocabulary, optional
        An algorithm, by default `CPMWords()`, or a finished vocabulary to use as it is.
    kernel : "intersection", "chi2" or "rbf"
    pyramid : int
        Levels of the spatial pyramid; 1 is a plain histogram.
    C : number, or numbers to choose from by 10-fold cross-validation

    Attributes
    ----------
    vocabulary_ : Vocabulary
    words_ : the fitted algorithm
    classes_ : array
    words_off_ : words that are ignored; see `without`
    """

    def __init__(
        self,
        extractor: Extractor | None = None,
        words: Words | Vocabulary | None = None,
        kernel: str = "intersection",
        *,
        pyramid: int = 1,
        C: float | Sequence[float] = C_GRID,
        random_state: int | None = 0,
    ) -> None:
        self.extractor = extractor
        self.words = words
        self.kernel = kernel
        self.pyramid = pyramid
        self.C = C
        self.random_state = random_state

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Train on images and their classes, or on a table of 1, -1 and 0 with a column a class."""
        data = _labelled(X, y)
        images = data.images if isinstance(data, Features) else data
        images.require_labels("A classifier")
        svm = KernelSVM(self.kernel, C=self.C, random_state=self.random_state)
        svm.check(images.labels)
        check_kernel_size(len(images), len(images))
        self.histograms_ = self._histograms(self._fit_words(data))
        self.training_images_, self.classes_ = images, images.classes
        self.words_off_: list[int] = []
        self.svm_ = svm.fit(self.histograms_, images.labels)
        return self

    def without(self, words: Iterable[int], *, instead: bool = False) -> Self:
        """A copy whose SVM is trained again, with the same C, as if these words did not occur.

        Words that are off already stay off, unless these are to be off `instead`.
        """
        check_is_fitted(self, "svm_")
        model = copy.copy(self)
        model.words_off_ = sorted({*map(int, words), *([] if instead else self.words_off_)})
        histograms = without_words(self.histograms_, model.words_off_, len(self.vocabulary_))
        model.svm_ = self.svm_.refit(histograms, self.training_images_.labels)
        return model

    def histograms(self, X: Images) -> sparse.csr_array:
        """The histograms that the SVM sees."""
        return without_words(self._histograms(X), self.words_off_, len(self.vocabulary_))

    def predict(self, X: Images) -> np.ndarray:
        """Each image's class; or, after training on a table, a row of 1 and -1."""
        histograms = self.histograms(X)
        return self.svm_.predict(histograms)

    def decision_function(self, X: Images) -> np.ndarray:
        """(images, classes) scores. Two exclusive classes give one score, for the second."""
        histograms = self.histograms(X)
        return self.svm_.decision_function(histograms)

    def score(self, X: Images, y: ArrayLike | None = None) -> float:
        """Mean class accuracy; or, after training on a table, mean average precision."""
        features = self.features(_labelled(X, y))
        histograms = self.histograms(features)
        return mean_score(self.truth(features.images), self.svm_.output(histograms))

    def truth(self, images: ImageSet) -> Any:
        """The labels of some images, with a table's columns in the order of `classes_`."""
        images.require_labels("Scoring")
        if images.multilabel != self.svm_.multilabel_:
            raise ValueError(
                "Score with labels of the kind that was trained on: a list or a table."
            )
        if images.multilabel and not {*self.classes_} <= {*images.classes}:
            raise ValueError(f"The table needs a column for each of {self.classes_.tolist()}.")
        return images.labels[self.classes_] if images.multilabel else images.labels


def _labelled(X: Images, y: ArrayLike | None) -> ImageSet | Features:
    if isinstance(X, ImageSet | Features):
        return X if y is None else X.with_labels(y)
    return ImageSet(X, y)
