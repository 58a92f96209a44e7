"""The image transformer and classifier, as scikit-learn estimators."""

import copy
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from bowlab.classify.choice import named_machine
from bowlab.classify.kernels import check_kernel_size
from bowlab.classify.machine import TableClassifierMixin
from bowlab.classify.ridge import KernelRidge
from bowlab.models import recipes
from bowlab.models.inputs import (
    Data,
    Images,
    as_data,
    images_of,
)
from bowlab.models.scoring import score_model
from bowlab.models.steps import AnyWords, BagOfWords, Extractors
from bowlab.runtime.checks import check_count, check_index, check_range
from bowlab.runtime.sharing import sharing
from bowlab.vocabulary.histograms import check_pyramid, coarser
from bowlab.vocabulary.vocabulary import Vocabulary


class BagOfWordsTransformer(TransformerMixin, BagOfWords):
    """Turns images into sparse histograms of visual words, for a `Pipeline`.

    Parameters
    ----------
    extractor, words : as for `BagOfWordsClassifier`
    pyramid : int
        Levels of the spatial pyramid (Lazebnik, Schmid and Ponce); 1 is a plain histogram.

    Examples
    --------
    >>> from bowlab import KMeansWords, make_toy_objects
    >>> BagOfWordsTransformer(words=KMeansWords(30)).fit_transform(make_toy_objects(1)).shape
    (8, 30)
    """

    def __init__(
        self,
        extractor: Extractors = None,
        words: AnyWords = None,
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
            fitted, _ = self._with_words(data)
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

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """A name for each bin: its word's kind, number and name, and its cell of the pyramid."""
        check_is_fitted(self, "vocabulary_")
        sides = [2**level for level in range(1, self.pyramid_)]
        cells = [f", cell {i + 1} of {side}×{side}" for side in sides for i in range(side**2)]
        titles = self._word_titles()
        return np.array([title + cell for cell in ["", *cells] for title in titles], object)


class BagOfWordsClassifier(TableClassifierMixin, BagOfWords):
    """An image classifier: local descriptors, visual words, histograms and a tuned machine.

    Images are paths, arrays of pixels, PIL images, an `ImageSet` or ready `Features`. With no
    arguments it has K-means words of three kinds: shape, texture and colour.

    Parameters
    ----------
    extractor : Extractor or list of them, optional
        Each of a list gets its own words. By default it is the one that made the given features
        or vocabulary. Otherwise it is dense SIFT if you name K-means words, and
        `HessianLaplace()` if you name any others.
    words : Words, list of Words, or Vocabulary, optional
        An algorithm, by default K-means; one for each extractor; or a finished vocabulary.
    kernel : "intersection", "chi2", "rbf" or "linear"
    classifier : "ridge" or "svm"
        `KernelRidge`, or the papers' `KernelSVM`.
    pyramid : int, optional
        Levels of the spatial pyramid; 1 is a plain histogram. By default it is chosen from 1 to 3
        for the default extractor and for a list of extractors, and is 1 otherwise.
    power : float, optional
        Each bin is raised to this, to damp words that fill an image. By default it is 0.5 where
        the pyramid is chosen, and 1 otherwise.
    nearest : int
        Each patch is counted for this many of its nearest words. Five suits `DINOv2`.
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
    >>> from bowlab import HessianLaplace, KMeansWords, make_toy_objects
    >>> train, test = make_toy_objects(6).split()
    >>> model = BagOfWordsClassifier(HessianLaplace(), KMeansWords(200)).fit(train)
    >>> model.score(test) > 1 / len(test.classes)
    True
    """

    def __init__(
        self,
        extractor: Extractors = None,
        words: AnyWords = None,
        kernel: str = "intersection",
        *,
        classifier: str = "ridge",
        pyramid: int | None = None,
        power: float | None = None,
        nearest: int = 1,
        C: float | Sequence[float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.extractor = extractor
        self.words = words
        self.kernel = kernel
        self.classifier = classifier
        self.pyramid = pyramid
        self.power = power
        self.nearest = nearest
        self.C = C
        self.random_state = random_state

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Train on images and their classes, or on a table with a column for each class.

        If that fails or is interrupted, nothing changes.
        """
        data = as_data(X, y)
        images = images_of(data)
        images.require_labels("A classifier")
        machine = named_machine(self.classifier, self.kernel, self.random_state, self.C)
        machine.check(images.labels)
        check_kernel_size(len(images), len(images))
        with sharing():
            fitted = self._with_histograms(data)
        if len(fitted.shares_) > 1 and self.C is None:
            machine.set_params(C=recipes.C_GRID)
        own = fitted.training_images_
        fitted.classifier_ = machine.fit(fitted.histograms_, own.labels, own.units())
        fitted.classes_ = own.classes
        self.__dict__.update(vars(fitted), words_off_=[])
        return self

    def _with_histograms(self, data: Data) -> Self:
        """A copy that has everything but its machine."""
        levels = None if self.pyramid is None else check_pyramid(self.pyramid)
        power = None if self.power is None else check_range("power", self.power, 0.01, 1)
        fitted, features = self._with_words(data)
        fitted.training_images_ = features.images[:]
        is_mixed = len(features.kinds) > 1
        follows_recipe = is_mixed or self._chooses_extractor(data)
        fitted.power_ = power or (recipes.POWER if follows_recipe else 1.0)
        fitted.pyramid_ = levels or (max(recipes.PYRAMIDS) if follows_recipe else 1)
        fitted.nearest_ = check_count("nearest", self.nearest, most=len(fitted.vocabulary_))
        fitted.rarity_ = recipes.rarity(fitted.vocabulary_) if is_mixed else None
        fitted.histograms_ = fitted._histograms(features)
        if follows_recipe and levels is None:
            fitted.pyramid_ = max(recipes.PYRAMIDS, key=fitted._agreement)
            fitted.histograms_ = fitted._first_levels(fitted.pyramid_)
        return fitted

    def _first_levels(self, levels: int) -> sparse.csr_array:
        return self._weighted(coarser(self.histograms_, len(self.vocabulary_), levels))

    def _agreement(self, levels: int) -> float:
        images, histograms = self.training_images_, self._first_levels(levels)
        return KernelRidge(self.kernel).agreement(histograms, images.labels, images.units())

    def without(self, words: Iterable[int], *, instead: bool = False) -> Self:
        """A copy that is trained again, with the same C, as if these words did not occur.

        Words that are off already stay off, unless these are to be off `instead`.
        """
        check_is_fitted(self, "classifier_")
        model = copy.copy(self)
        numbers = {check_index("A word", int(word), len(self.vocabulary_)) for word in words}
        model.words_off_ = sorted(numbers.union([] if instead else self.words_off_))
        model.vocabulary_ = self.vocabulary_.with_off(model.words_off_)
        histograms = model.ignoring(self.histograms_)
        model.classifier_ = self.classifier_.refit(histograms, self.training_images_.labels)
        return model

    def ignoring(self, histograms: sparse.csr_array) -> sparse.csr_array:
        """Histograms as if the words that are off had never been found.

        The other words grow to fill their place. Otherwise the class that lost most would draw
        in every doubtful image.
        """
        if not self.words_off_:
            return histograms
        is_on = ~np.isin(np.arange(len(self.vocabulary_)), self.words_off_)
        return self._weighted(histograms.copy(), is_on)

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
        return self.ignoring(self._histograms(X))

    def predict(self, X: Images) -> np.ndarray:
        """Each image's class; or, after training on a table, a row in that table's coding."""
        histograms = self.histograms(X)
        return self.classifier_.predict(histograms)

    def decision_function(self, X: Images) -> np.ndarray:
        """(images, classes) scores. Two exclusive classes give one score, for the second."""
        histograms = self.histograms(X)
        return self.classifier_.decision_function(histograms)

    def score(self, X: Images, y: ArrayLike | None = None) -> float:
        """Mean class accuracy; or, after training on a table, mean average precision.

        Test images that copy training ones are left out, and a warning counts them. If all were
        trained on, this is a training score.
        """
        return score_model(self, as_data(X, y))
