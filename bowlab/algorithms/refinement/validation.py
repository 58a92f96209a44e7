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
from bowlab.vocabulary.vocabulary import Vocabulary


def hold_out(features: Features, seed: int | None = 0) -> tuple[Features, Features]:
    """Split training features into a part to fit on (70%) and a part to validate on."""
    fit, held = features.split(0.7, seed=seed or 0)
    if not len(held.images):
        raise ValueError("No image can be spared for validation. Add more of each class.")
    return fit, held


def held_out_outputs(
    vocabulary: Vocabulary,
    groupings: list[np.ndarray],
    fit: Features,
    held: Features,
    machine: KernelMachine,
) -> list[np.ndarray]:
    """For each grouping of a vocabulary's words, the output for `held` after training on `fit`."""
    # The lowest thresholds often merge nothing, and need be judged only once.
    distinct = {groups.tobytes(): groups for groups in groupings}
    seen = vocabulary.quantise_merged(fit, list(distinct.values()))
    unseen = vocabulary.quantise_merged(held, list(distinct.values()))
    units = fit.images.units()
    outputs = {}
    for i, (key, groups) in enumerate(distinct.items()):
        n_words = groups.max() + 1
        histograms = word_histograms(seen[i], n_words, fit)
        trained = clone(machine).fit(histograms, fit.images.labels, units)
        outputs[key] = trained.output(word_histograms(unseen[i], n_words, held))
    return [outputs[groups.tobytes()] for groups in groupings]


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
