"""A classifier's results on held-out images, kept ready for the panes that question it."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.classify.metrics import mean_score
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.explanation import Explanation, explanations
from bowlab.vocabulary.histograms import without_words


class Judgement:
    """`histograms` are those of `features` with every word on."""

    def __init__(
        self, model: BagOfWordsClassifier, features: Features, histograms: sparse.csr_array
    ) -> None:
        self.model, self.features, self.images = model, features, features.images
        self.all_histograms = histograms
        self.histograms = without_words(histograms, model.words_off_, len(model.vocabulary_))
        self.truth = model.truth(self.images)
        self._explained: tuple[tuple, Explanation] | None = None

    @cached_property
    def output(self) -> np.ndarray:
        """Predicted classes, or a score for each class."""
        return self.model.svm_.output(self.histograms)

    @property
    def score(self) -> float:
        return mean_score(self.truth, self.output)

    def scores_for(self, label: object) -> np.ndarray:
        """One class's column of `output`."""
        return self.output[:, pd.Index(self.model.classes_).get_loc(label)]

    def contest(self, case: int, label: object) -> tuple[object, object]:
        """What to explain for an image: a class, and its rival if the prediction was wrong."""
        if self.images.multilabel:
            return label, None
        predicted, truth = self.output[case].item(), self.truth[case].item()
        return predicted, truth if truth != predicted and truth in self.model.classes_ else None

    def explain(self, case: int, label: object) -> Explanation:
        """The explanation of `contest`."""
        if self._explained is None or self._explained[0] != (case, label):
            histogram, contest = self.histograms[[case]], self.contest(case, label)
            self._explained = (case, label), next(explanations(self.model, histogram, *contest))
        return self._explained[1]
