"""A classifier's answers on held-out images and on single pictures, kept ready for questioning."""

import functools
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bowlab.classify.metrics import confusion, mean_score, score_name
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier
from bowlab.models.explanation import Explanation, explain_histogram, leaning
from bowlab.plots.scene import Scene
from bowlab.vocabulary.histograms import without_words


class Verdict(NamedTuple):
    """Why one picture got its `answer`: the score of `label` against `rival`, word by word."""

    answer: str
    label: Any
    rival: Any  # None stands for all the other classes.
    explanation: Explanation
    words: np.ndarray  # Of the picture's descriptors, as the classifier took them.


class Judgement:
    """A `model`, and the `features` of its validation images if there are any.

    `first` is the judgement that the explorer opened with, before any word was switched.
    """

    def __init__(
        self,
        model: BagOfWordsClassifier,
        features: Features | None,
        first: "Judgement | None" = None,
    ) -> None:
        self.model, self.first = model, first or self
        self.features: Any = features
        self.multilabel = model.training_images_.multilabel
        self.measure = score_name(model.training_images_.labels)
        if features is not None:
            self.images, self.truth = features.images, model.truth(features.images)
        self.leaning = functools.cache(functools.partial(leaning, model))

    def without(self, words: list[int]) -> "Judgement":
        """The same, with exactly these words off."""
        if words == self.first.model.words_off_:
            return self.first
        return Judgement(self.first.model.without(words, instead=True), self.features, self.first)

    @cached_property
    def words(self) -> np.ndarray:
        """The word of each descriptor of the validation images."""
        return self.model.vocabulary_.quantise(self.features)

    @cached_property
    def whole_histograms(self) -> sparse.csr_array:
        """Their histograms, with every word on."""
        return self.model.count(self.words, self.features)

    @cached_property
    def output(self) -> np.ndarray:
        """For each validation image, its predicted class or a score for each class."""
        return self.model.classifier_.output(self._seen(self.first.whole_histograms))

    @cached_property
    def score(self) -> float:
        return mean_score(self.truth, self.output)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        if self.multilabel:
            raise ValueError("Where images have several classes, there is no confusion matrix.")
        return confusion(self.truth, self.output)

    def scene(self, case: int) -> Scene:
        """One validation image."""
        rows = np.flatnonzero(self.features.image_index == case)
        scene = Scene.of(self.model.vocabulary_, self.features.take(rows).of_images(case))
        return replace(scene, case=case, quantised={self.model.vocabulary_: self.first.words[rows]})

    def cases(self, cell: tuple) -> np.ndarray:
        """The validation images of a (true, predicted) pair of classes."""
        return np.flatnonzero((self.truth == cell[0]) & (self.output == cell[1]))

    def outcomes(self, label: object) -> dict[str, np.ndarray]:
        """A class's validation images by what became of them; by rank, where there are scores."""
        if not self.multilabel:
            present, found = self.truth == label, self.output == label
            return {
                "Hits": np.flatnonzero(present & found),
                "Misses": np.flatnonzero(present & ~found),
                "False alarms": np.flatnonzero(~present & found),
            }
        scores = self.output[:, pd.Index(self.model.classes_).get_loc(label)]
        order = np.argsort(-scores, kind="stable")
        marks = self.truth[label].to_numpy()[order]
        present, absent = order[marks > 0], order[marks < 0]
        return {
            "Hits: highest-ranked positives": present,
            "Misses: lowest-ranked positives": present[::-1],
            "False alarms: highest-ranked negatives": absent,
        }

    def verdict(self, scene: Scene, label: object) -> Verdict:
        """Explain a picture's class; or, where images have several, its score for `label`."""
        return _verdict(self, scene, label if self.multilabel else None)

    def _seen(self, histograms: sparse.csr_array) -> sparse.csr_array:
        return without_words(histograms, self.model.words_off_, len(self.model.vocabulary_))


@functools.lru_cache(maxsize=2)
def _verdict(judged: Judgement, scene: Scene, label: object) -> Verdict:
    model = judged.model
    words = scene.nearest_words(model.vocabulary_)
    histogram = judged._seen(model.count(words, scene.features))
    rival = None
    if not judged.multilabel and scene.case is None:
        label = model.classifier_.predict(histogram)[0].item()
    elif not judged.multilabel:
        label, truth = judged.output[scene.case].item(), judged.truth[scene.case].item()
        rival = truth if truth != label else None
    explanation = explain_histogram(model, histogram, label, rival)
    absent = judged.multilabel and explanation.value <= 0
    return Verdict(f"no {label}" if absent else str(label), label, rival, explanation, words)
