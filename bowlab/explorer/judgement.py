"""A classifier's answers on held-out images and on single pictures, kept ready for questioning."""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bowlab.classify.metrics import confusion
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.models.scoring import held_out
from bowlab.plots.distinctive import distinctive_words, needs_new_images
from bowlab.plots.explanation import ShownExplanation, explain_words
from bowlab.plots.scene import Scene


class Verdict(NamedTuple):
    """The classifier's `answer` for one picture, and why."""

    answer: str
    explanation: ShownExplanation


class Judgement:
    """A `model`, and its `output` on the images that are `held` out, if there are any.

    That is each image's predicted class, or a score for each class. A *case* is an image's place
    among them. `first` is the judgement that the explorer opened with.
    """

    def __init__(self, model: BagOfWordsClassifier, validation: Images | None = None) -> None:
        self.first, self.multilabel = self, model.training_images_.multilabel
        self.held: Any = None
        if validation is not None:
            self.held = held_out(model.features(validation), model.training_images_)
            self.images, self.truth = self.held.images, self.held.truth
            self.words = model.vocabulary_.quantise(self.held.data)
            self.histograms = model.count(self.words, self.held.data)  # With every word on.
        self._judge(model)
        self.distinctive = None
        with suppress(ValueError):  # There are no images that would be a fair test.
            tested = self.held.data if self.held and needs_new_images(model) else None
            self.distinctive = distinctive_words(model, tested).by_class(model.vocabulary_)

    def _judge(self, model: BagOfWordsClassifier) -> None:
        self.model = model
        vars(self).pop("confusion", None)
        if self.held:
            self.output = model.classifier_.output(model.ignoring(self.histograms))
            self.score = self.held.score(self.output)

    def without(self, words: tuple[int, ...]) -> "Judgement":
        """The same, with exactly these words off."""
        if list(words) == self.first.model.words_off_:
            return self.first
        other = copy.copy(self)
        other._judge(self.first.model.without(words, instead=True))
        return other

    @cached_property
    def confusion(self) -> pd.DataFrame:
        if self.multilabel:
            raise ValueError("Where images have several classes, there is no confusion matrix.")
        return confusion(self.truth, self.output)

    def scene(self, case: int) -> Scene:
        """One validation image."""
        features, vocabulary = self.held.data, self.first.model.vocabulary_
        rows = np.flatnonzero(features.image_index == case)
        scene = replace(Scene.of(vocabulary, features.take(rows).of_images(case)), case=case)
        scene.quantised[vocabulary] = self.words[rows]
        return scene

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
            "Hits: the highest scores of pictures that show it": present,
            "Misses: the lowest scores of pictures that show it": present[::-1],
            "False alarms: the highest scores of pictures that do not": absent,
        }

    def verdict(self, scene: Scene, label: object) -> Verdict:
        """Explain a picture's class; or, where images have several, its score for `label`."""
        model, words, rival = self.model, scene.nearest_words(self.first.model.vocabulary_), None
        if not self.multilabel and scene.case is None:
            histogram = model.ignoring(model.count(words, scene.features))
            label = model.classifier_.predict(histogram)[0].item()
        elif not self.multilabel:
            label, truth = self.output[scene.case].item(), self.truth[scene.case].item()
            rival = truth if truth != label else None
        why = explain_words(model, scene.features, words, label, rival)
        return Verdict(f"no {label}" if self.multilabel and why.value <= 0 else str(label), why)
