"""Scoring vocabularies on images that they have not seen.

A vocabulary remembers the images that it was fitted on, so cross-validating only the classifier
on them says little about new images. Its settings are chosen on a hold-out instead.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone

from bowlab.classify.intervals import bootstrap_scores
from bowlab.classify.machine import KernelMachine
from bowlab.classify.metrics import mean_score
from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.vocabulary.histograms import word_histograms
from bowlab.vocabulary.neighbours import nearest_in_each
from bowlab.vocabulary.vocabulary import Vocabulary


def hold_out(features: Features, seed: int | None = 0) -> tuple[Features, Features]:
    """Split training features into a part to fit on (70%) and a part to validate on."""
    fit, held = features.split(0.7, seed=seed or 0)
    if not len(held.images):
        raise ValueError("No image can be spared for validation. Add more of each class.")
    return fit, held


def held_out_outputs(
    candidates: Sequence[Vocabulary], fit: Features, held: Features, machine: KernelMachine
) -> list[np.ndarray]:
    """For each vocabulary, the output for `held` of a copy of `machine` trained on `fit`."""

    def histograms(features: Features) -> list:
        found = nearest_in_each(features.descriptors, [each.centres for each in candidates])
        return [
            word_histograms(each.word_of_centre.astype(np.int32)[nearest], len(each), features)
            for each, nearest in zip(candidates, found, strict=True)
        ]

    return [
        clone(machine).fit(seen, fit.images.labels, fit.images.units()).output(unseen)
        for seen, unseen in zip(histograms(fit), histograms(held), strict=True)
    ]


def smallest_of_the_best(
    sizes: Sequence[int], held: ImageSet, outputs: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Each candidate's `score`, whether it is `tied` with the best, and which is `chosen`.

    A candidate is tied if the paired 95% bootstrap interval of its shortfall reaches zero.
    """
    scores = np.array([mean_score(held.labels, output) for output in outputs])
    draws = np.array([bootstrap_scores(held.labels, output, held.units()) for output in outputs])
    tied = np.nanpercentile(draws[scores.argmax()] - draws, 2.5, axis=1) <= 1e-12
    chosen = np.arange(len(sizes)) == np.where(tied, sizes, np.inf).argmin()
    return pd.DataFrame({"score": scores, "tied": tied, "chosen": chosen})
