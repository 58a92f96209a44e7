"""Saying what a comparison really trained and tested on."""

from typing import NamedTuple

import numpy as np

from bowlab.datasets.image_set import ImageSet
from bowlab.models.scoring import HeldOut, list_classes


class Split(NamedTuple):
    """One division of a problem. It holds no descriptors."""

    problem: str
    whole: ImageSet
    first: np.ndarray  # Which of the whole were trained on.
    test: HeldOut


def fixed_protocol(split: Split) -> str:
    """The protocol of a given training set and test set."""
    train, test = split.whole, split.test.images
    sizes = f"{split.problem} ({len(train):,} images) → {test.name} ({len(test):,})"
    return sizes + _omissions([split])


def random_protocol(splits: list[Split], size: float) -> str:
    """The protocol of random splits, each of which was meant to train on `size` of each class."""
    problems = {split.problem: len(split.whole) for split in splits}
    name = splits[0].problem if len(problems) == 1 else f"{len(problems)} problems"
    n_splits = len(splits) // len(problems)
    times = "one split" if n_splits == 1 else f"{n_splits} splits"
    used, present = np.hstack([_class_sizes(split) for split in splits])
    amount = f"{size:.0%} of each class" if size < 1 else f"{size} images a class"
    how = "into halves" if size == 0.5 else f"with {amount} for training"
    # Whole groups, copies and small classes can all keep a split from what was asked for.
    if size < 1 and (abs(used - size * present) > 1).any():
        shares = _span(np.rint(100 * used / present), "%")
        how = f"with {shares} of each class for training, not the {size:.0%} asked for"
    elif size >= 1 and (used != size).any():
        how = f"with {_span(used)} images a class for training, not the {size} asked for"
    return f"{name}, {sum(problems.values()):,} images, {times} {how}{_omissions(splits)}"


def _class_sizes(split: Split) -> np.ndarray:
    """For each class, the training images and all the images that `split` counts as its own."""
    _, classes = np.unique(split.whole.main_class, return_inverse=True)
    return np.array([np.bincount(classes, split.first), np.bincount(classes)])


def _span(values: np.ndarray, unit: str = "") -> str:
    return " to ".join(f"{value:.0f}{unit}" for value in sorted({values.min(), values.max()}))


def _omissions(splits: list[Split]) -> str:
    """The test images that were left out, and the classes that went untested."""
    omissions = ""
    if n_copies := sum(split.test.n_copies for split in splits):
        omissions += f"; test images left out as copies of training ones: {n_copies:,}"
    if lacking := [split.test.untested for split in splits if split.test.untested]:
        classes = list(dict.fromkeys(label for each in lacking for label in each))
        when = f" in {len(lacking)} of {len(splits)} splits" if len(lacking) < len(splits) else ""
        omissions += f"; not tested{when}: {list_classes(classes)}"
    return omissions
