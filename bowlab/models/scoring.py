"""The one way to score test images, for `score`, `compare`, the explorer and its page."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bowlab.classify.intervals import Estimate, score_estimate
from bowlab.classify.metrics import check_trained_on, mean_score
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.labels import folded, label_table, signs
from bowlab.models.inputs import Data, images_of, part_of


class HeldOut(NamedTuple):
    """The test images that count towards a score. `held_out` chooses them."""

    data: Any  # An ImageSet or Features, as was given.
    truth: Any  # Their classes, or a table of 1, -1 and 0 whose columns are in training's order.
    numbers: np.ndarray  # Their places among the images that were given.
    n_copies: int  # How many were left out.
    is_training: bool  # If every image was trained on, none is left out.
    untested: list  # The classes that have no test image.

    @property
    def images(self) -> ImageSet:
        return images_of(self.data)

    @property
    def measure(self) -> str:
        return "mean average precision" if self.images.multilabel else "mean class accuracy"

    @property
    def note(self) -> str:
        """What a reader of the score must be told, in whole sentences. It is usually empty."""
        copies = f"{self.n_copies:,} test images were left out, as they copy training images."
        if self.n_copies == 1:
            copies = "One test image was left out, as it copies a training image."
        notes = {
            "The model was trained on all these images, so this is a training score.": (
                self.is_training
            ),
            copies: self.n_copies,
            f"These classes were not tested: {list_classes(self.untested)}.": self.untested,
        }
        return " ".join(note for note, applies in notes.items() if applies)

    def score(self, output: np.ndarray) -> float:
        """The score of a model's predicted classes, or for a table its decision values."""
        return mean_score(self.truth, output)

    def estimate(self, output: np.ndarray) -> Estimate:
        """That score, with a 95% interval for this one fitted model."""
        return score_estimate(self.images, self.truth, output)


def held_out(test: Data, trained: ImageSet, *also_seen: ImageSet) -> HeldOut:
    """Check the classes and groups of some test images, and leave out copies of training images.

    `also_seen` are any other images that the model has learnt from, such as its vocabulary's.
    """
    images = images_of(test)
    images.require_labels("Scoring")
    if not len(images):
        raise ValueError("No image is left to test on. Add more images, or groups, of each class.")
    if images.multilabel != trained.multilabel:
        raise ValueError("Score with labels of the kind that was trained on: a list or a table.")
    check_trained_on(trained.classes, images.classes)
    if images.multilabel and len(images.classes) < len(trained.classes):
        raise ValueError(f"The table needs a column for each of {trained.classes.tolist()}.")
    is_copy = images.among(trained, *also_seen)
    for seen in (trained, *also_seen):
        _check_new_groups(images[~is_copy], seen)
    numbers = np.flatnonzero(~is_copy | is_copy.all())
    n_copies = len(images) - len(numbers)
    kept = part_of(test, numbers) if n_copies else test
    images = images_of(kept)
    truth = images.labels
    if images.multilabel:
        table = pd.DataFrame(signs(truth), columns=truth.columns)
        truth = label_table(table[trained.classes], absent=-1)
    untested = np.setdiff1d(trained.classes, images.classes[images.membership.any(axis=0)])
    return HeldOut(kept, truth, numbers, n_copies, bool(is_copy.all()), untested.tolist())


def score_model(model: Any, test: Data) -> float:
    """What a fitted classifier's `score` returns. A warning counts any images left out."""
    held = held_out(model.features(test), model.training_images_)
    if held.n_copies:
        warnings.warn(held.note, stacklevel=3)
    return held.score(model.classifier_.output(model.histograms(held.data)))


def list_classes(classes: list) -> str:
    """The first few of some classes, for a sentence."""
    others = f" and {len(classes) - 5:,} other classes" if len(classes) > 6 else ""
    return ", ".join(map(str, classes[:5] if others else classes)) + others


def _check_new_groups(test: ImageSet, seen: ImageSet) -> None:
    """Refuse other images of a group that was trained on, which pass for new ones."""
    if test.groups is None or seen.groups is None:
        return
    known = set(map(folded, seen.groups))
    if leaks := [group for group in test.groups.tolist() if folded(group) in known]:
        raise ValueError(
            f"Group {leaks[0]!r} is in both the training and the test images, "
            "which inflates scores. Split with images.split(), compare or GroupKFold."
        )
