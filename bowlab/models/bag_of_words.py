"""From images to histograms to classes, as scikit-learn estimators."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.words import Words
from bowlab.classify.choice import named_machine
from bowlab.classify.kernels import check_kernel_size
from bowlab.classify.metrics import mean_score
from bowlab.classify.ridge import KernelRidge
from bowlab.datasets.image_set import ImageSet
from bowlab.features.extractor import Extractor
from bowlab.features.features import Features, check_same_extractor
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.models import recipes
from bowlab.models.inputs import (
    Data,
    Images,
    as_data,
    check_new_groups,
    extracted,
    images_of,
    truth_of,
)
from bowlab.runtime.archive import Saveable
from bowlab.runtime.checks import check_range
from bowlab.runtime.sharing import sharing
from bowlab.vocabulary.histograms import check_pyramid, without_words, word_histograms
from bowlab.vocabulary.vocabulary import Vocabulary


class _BagOfWords(BaseEstimator, Saveable):
    """The steps that the transformer and the classifier share."""

    extractor: Extractor | None
    words: Words | Vocabulary | None
    extractor_: Any
    words_: Words | None
    vocabulary_: Vocabulary
    pyramid_: int
    power_ = 1.0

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

    def _uses_default_extractor(self, data: Data) -> bool:
        is_unset = self.extractor is None and isinstance(data, ImageSet)
        return is_unset and isinstance(self.words, KMeansWords | None)

    def _choose_extractor(self, data: Data) -> Any:
        if not (
            isinstance(self.extractor, Extractor | None)
            and isinstance(self.words, Words | Vocabulary | None)
        ):
            raise TypeError(
                "Give an extractor and then words, such as extractor=HessianLaplace(), "
                f"words=KMeansWords(300); not {self.extractor!r} and {self.words!r}."
            )
        if self._uses_default_extractor(data):
            return recipes.upright_extractor()
        for owner in (self, self.words, data):
            if extractor := getattr(owner, "extractor", None):
                return clone(extractor)
        if isinstance(data, Features):
            return None
        if isinstance(self.words, Vocabulary):
            raise ValueError("Give the extractor that this vocabulary was made with.")
        return HessianLaplace()

    def _with_words(self, data: Data, extractor: Any) -> tuple[Self, Features]:
        """A copy that has its extractor and its vocabulary, and the training features."""
        fitted = copy.copy(self)
        fitted.extractor_ = extractor
        features = fitted.features(data).pinned()
        if isinstance(self.words, Vocabulary):
            fitted.words_, fitted.vocabulary_ = None, self.words
            shown = self.words.features
            if shown is None or not np.array_equal(shown.images.classes, features.images.classes):
                # Views explain a model by its own classes, so the words need their patches.
                fitted.vocabulary_ = self.words.on(features)
        else:
            seed = getattr(self, "random_state", 0)
            words = clone(self.words or recipes.default_words(features, seed)).fit(features)
            fitted.words_, fitted.vocabulary_ = words, words.vocabulary_
        return fitted, features

    def _histograms(self, X: Images) -> sparse.csr_array:
        features = self.features(X)
        return self.count(self.vocabulary_.quantise(features), features)

    def count(self, words: np.ndarray, features: Features) -> sparse.csr_array:
        """The histograms of some features, given their words. Every word is on."""
        return word_histograms(words, len(self.vocabulary_), features, self.pyramid_, self.power_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


class BagOfWordsTransformer(TransformerMixin, _BagOfWords):
    """Turns images into sparse histograms of visual words, for a `Pipeline`.

    Parameters
    ----------
    extractor, words : as for `BagOfWordsClassifier`
    pyramid : int
        Levels of the spatial pyramid (Lazebnik, Schmid and Ponce); 1 is a plain histogram.

    Examples
    --------
    >>> from bowlab import make_toy_objects
    >>> BagOfWordsTransformer(words=KMeansWords(30)).fit_transform(make_toy_objects(1)).shape
    (8, 30)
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
        """Build the vocabulary. If that fails or is interrupted, nothing changes."""
        data = as_data(X, y)
        pyramid = check_pyramid(self.pyramid)
        with sharing():
            fitted, _ = self._with_words(data, self._choose_extractor(data))
        self.__dict__.update(vars(fitted), pyramid_=pyramid)
        return self

    def fit_transform(self, X: Images, y: ArrayLike | None = None) -> sparse.csr_array:
        """`fit`, then `transform`, describing the images once."""
        data = as_data(X, y)
        with sharing():
            return self.fit(data).transform(data)

    def transform(self, X: Images) -> sparse.csr_array:
        """(images, bins) rows that sum to 1."""
        return self._histograms(X)


class BagOfWordsClassifier(ClassifierMixin, _BagOfWords):
    """An image classifier: local descriptors, visual words, histograms and a tuned machine.

    Images are paths, arrays of pixels, PIL images, an `ImageSet` or ready `Features`. With no
    arguments it uses dense SIFT and 1,500 K-means words. If objects turn out to keep no place
    in the frame, it also tries keypoints that turn with them, and keeps the better.

    Parameters
    ----------
    extractor : Extractor, optional
        By default the one that made the given features or vocabulary. Otherwise dense SIFT
        for K-means, and `HessianLaplace()` for any other words.
    words : Words or Vocabulary, optional
        An algorithm, by default K-means, or a finished vocabulary to use as it is.
    kernel : "intersection", "chi2", "rbf" or "linear"
    classifier : "ridge" or "svm"
        `KernelRidge`, or the papers' `KernelSVM`.
    pyramid : int, optional
        Levels of the spatial pyramid; 1 is a plain histogram. By default it is chosen from 1 to 3
        where the extractor is the default dense one, and is 1 elsewhere.
    power : float, optional
        Each bin is raised to this, to damp words that fill an image. By default it is 0.5 where
        the extractor is the default one, and 1 elsewhere.
    C : number, or numbers to choose from, optional
        Larger values fit the training images more closely. By default it is tuned.
    random_state : int or None
        The seed of the default words, and of the SVM's folds.

    Attributes
    ----------
    extractor_, words_, classifier_ : the fitted steps
    vocabulary_ : Vocabulary
    pyramid_, power_ : the settings in use
    classes_ : array
    words_off_ : words that are ignored; see `without`

    Examples
    --------
    >>> from bowlab import make_toy_objects
    >>> train, test = make_toy_objects(6).split()
    >>> model = BagOfWordsClassifier(HessianLaplace(), KMeansWords(200)).fit(train)
    >>> model.score(test) > 1 / len(test.classes)
    True
    """

    def __init__(
        self,
        extractor: Extractor | None = None,
        words: Words | Vocabulary | None = None,
        kernel: str = "intersection",
        *,
        classifier: str = "ridge",
        pyramid: int | None = None,
        power: float | None = None,
        C: float | Sequence[float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.extractor = extractor
        self.words = words
        self.kernel = kernel
        self.classifier = classifier
        self.pyramid = pyramid
        self.power = power
        self.C = C
        self.random_state = random_state

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Train on images and their classes, or on a table of 1, -1 and 0 with a column a class.

        If that fails or is interrupted, nothing changes.
        """
        data = as_data(X, y)
        images = images_of(data)
        images.require_labels("A classifier")
        machine = named_machine(self.classifier, self.kernel, self.random_state, self.C)
        machine.check(images.labels)
        check_kernel_size(len(images), len(images))
        with sharing():
            fitted = self._best_recipe(data)
        own = fitted.training_images_
        fitted.classifier_ = machine.fit(fitted.histograms_, own.labels, own.units())
        fitted.classes_ = own.classes
        self.__dict__.update(vars(fitted), words_off_=[])
        return self

    def _best_recipe(self, data: Data) -> Self:
        """A copy that has its training histograms."""
        is_default = self._uses_default_extractor(data)
        pyramids = recipes.PYRAMIDS if is_default else (1,)
        if self.pyramid is not None:
            pyramids = (check_pyramid(self.pyramid),)
        power = recipes.POWER if is_default else 1.0
        if self.power is not None:
            power = check_range("power", self.power, 0.01, 1)
        candidates = self._candidates(data, self._choose_extractor(data), pyramids, power)
        if len(candidates) == 1:
            return candidates[0]
        merits = [each._agreement() for each in candidates]
        layout_helps = merits[-1] >= merits[0] + recipes.LAYOUT_GAIN
        if self.words is None and not layout_helps:
            with warnings.catch_warnings(action="ignore"):  # Smooth pictures have no keypoints.
                turning = extracted(recipes.turning_extractor(), images_of(data))
            if len(turning):
                candidates += self._candidates(turning, turning.extractor, [1], power)
                merits.append(candidates[-1]._agreement())
        return candidates[np.argmax(merits)]

    def _candidates(
        self, data: Data, extractor: Any, pyramids: Sequence[int], power: float
    ) -> list[Self]:
        fitted, features = self._with_words(data, extractor)
        fitted.training_images_ = features.images[:]
        candidates = [copy.copy(fitted) for _ in pyramids]
        for each, levels in zip(candidates, pyramids, strict=True):
            each.pyramid_, each.power_ = levels, power
            each.histograms_ = each._histograms(features)
        return candidates

    def _agreement(self) -> float:
        images = self.training_images_
        return KernelRidge(self.kernel).agreement(self.histograms_, images.labels, images.units())

    def without(self, words: Iterable[int], *, instead: bool = False) -> Self:
        """A copy that is trained again, with the same C, as if these words did not occur.

        Words that are off already stay off, unless these are to be off `instead`.
        """
        check_is_fitted(self, "classifier_")
        model = copy.copy(self)
        already_off = [] if instead else self.words_off_
        model.words_off_ = sorted({*already_off, *map(int, words)})
        histograms = without_words(self.histograms_, model.words_off_, len(self.vocabulary_))
        model.classifier_ = self.classifier_.refit(histograms, self.training_images_.labels)
        return model

    def with_vocabulary(self, vocabulary: Vocabulary) -> Self:
        """A copy that is trained on the same images with other words, such as another cut."""
        model = clone(self).set_params(
            extractor=self.extractor_, words=vocabulary, pyramid=self.pyramid_, power=self.power_
        )
        found, images = vocabulary.occurrences, self.training_images_
        is_whole = found.sizes.sum() == len(found.features)
        has_all = is_whole and found.features.images.known == images.known
        return model.fit(found.features if has_all else images, images.labels)

    def histograms(self, X: Images) -> sparse.csr_array:
        """The histograms that the machine sees."""
        return without_words(self._histograms(X), self.words_off_, len(self.vocabulary_))

    def predict(self, X: Images) -> np.ndarray:
        """Each image's class; or, after training on a table, a row of 1 and -1."""
        histograms = self.histograms(X)
        return self.classifier_.predict(histograms)

    def decision_function(self, X: Images) -> np.ndarray:
        """(images, classes) scores. Two exclusive classes give one score, for the second."""
        histograms = self.histograms(X)
        return self.classifier_.decision_function(histograms)

    def score(self, X: Images, y: ArrayLike | None = None) -> float:
        """Mean class accuracy; or, after training on a table, mean average precision."""
        data = as_data(X, y)
        truth = self.truth(images_of(data))
        return mean_score(truth, self.classifier_.output(self.histograms(data)))

    def truth(self, images: ImageSet) -> Any:
        """The labels of some test images, with a table's columns in the order of `classes_`."""
        check_is_fitted(self, "classifier_")
        check_new_groups(images, self.training_images_)
        return truth_of(images, self.training_images_)
