"""Scoring vocabularies on images that they have not seen.

A vocabulary remembers the images that it was fitted on, so cross-validating only the classifier
on them says little about new images. Its settings are chosen on a hold-out instead.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone

from bowlab.classify.intervals import bootstrap_scores
from bowlab.classify.machine import KernelMachine
from bowlab.classify.metrics import mean_score
from bowlab.datasets.image_set import ImageSet
from bowlab.features.features import Features
from bowlab.features.packed import rows_of
from bowlab.vocabulary.histograms import word_histograms
from bowlab.vocabulary.quantisation import k_nearest_centres
from bowlab.vocabulary.vocabulary import Vocabulary

_REMEMBERED = 4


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
    seen, unseen = _merged_quantiser(vocabulary, fit), _merged_quantiser(vocabulary, held)
    outputs = {}
    for key, groups in distinct.items():
        merged = vocabulary.merged(groups)
        histograms = word_histograms(seen(groups, merged), len(merged), fit)
        trained = clone(machine).fit(histograms, fit.images.labels, fit.images.units())
        outputs[key] = trained.output(word_histograms(unseen(groups, merged), len(merged), held))
    return [outputs[groups.tobytes()] for groups in groupings]


def _merged_quantiser(vocabulary: Vocabulary, features: Features) -> Callable:
    """A quick `merged.quantise(features)`, for many mergers of one vocabulary.

    Most centres do not move. So the nearest is one of those that moved, or else the first to stay
    among a few that were nearest before.
    """
    near, gaps = vocabulary.nearest(features, min(_REMEMBERED, len(vocabulary.centres)))

    def quantise(groups: np.ndarray, merged: Vocabulary) -> np.ndarray:
        if len(merged.centres) == len(vocabulary.centres):  # It kept them all.
            return groups[near[:, 0]]
        moved = np.bincount(groups) > 1
        stayed = np.where(moved[groups[near]], np.inf, gaps)
        words = groups[near[np.arange(len(near)), stayed.argmin(axis=1)]]
        least = stayed.min(axis=1)
        rows = np.flatnonzero(least)  # A descriptor that is its own centre has no rival.
        points = rows_of(features.descriptors, rows)
        rival, gap = map(np.ravel, k_nearest_centres(points, merged.centres[moved], 1))
        words[rows] = np.where(gap < least[rows], np.flatnonzero(moved)[rival], words[rows])
        unsure = rows[np.minimum(gap, least[rows]) > gaps[rows, -1]]  # A forgotten one may win.
        words[unsure] = merged.quantise(features.take(unsure))
        return words

    return quantise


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
