"""The experiments of the CPM paper: §5.2 (thresholds), §5.3 (refinement) and §5.4 (K-means)."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from bowlab.classify.svm import KERNELS
from bowlab.experiments.results import Results
from bowlab.experiments.study import Split, Study, Trial
from bowlab.features.hessian_laplace import HessianLaplace
from bowlab.runtime.stopwatch import once
from bowlab.vocabulary.cpm import NOTABLE_RISE, CPMWords
from bowlab.vocabulary.kmeans import KMeansWords
from bowlab.vocabulary.precision import MEASURES
from bowlab.vocabulary.pruning import PrunedWords
from bowlab.vocabulary.refinement import RefinedWords
from bowlab.vocabulary.vocabulary import distance_unit

THRESHOLDS = (0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.8, 1.0)
HISTOGRAM_KERNELS = ("intersection", "chi2")
_FIRST_PASS = (0.6, 0.7, 0.8, 0.9)


class Settings(NamedTuple):
    """The choices in which bowlab's defaults differ from the paper's."""

    name: str
    oriented: bool
    kernel: str
    kmeans_iterations: int

    @property
    def extractor(self) -> HessianLaplace:
        return HessianLaplace(oriented=self.oriented)


DEFAULTS = Settings("bowlab's defaults", False, "intersection", KMeansWords().max_iter)
PAPER = Settings("the paper's settings", True, "chi2", 10)


def threshold_study(study: Study) -> Results:
    """Fig. 9: "RNN" at each threshold, "CPM" at t_opt and "twice t_opt", with every kernel."""
    return study.run(_threshold_trials, "Thresholds")


def refinement_study(study: Study, settings: Settings = DEFAULTS) -> Results:
    """Fig. 10: "CPM", "first pass", "refined" and the "pruned" baseline."""
    return study.run(functools.partial(_refinement_trials, settings=settings), "Refinement")


def kmeans_study(study: Study, settings: Settings = DEFAULTS) -> Results:
    """Figs. 11 and 12: "RNN", "K-means" of the same sizes, and refined vocabularies."""
    return study.run(functools.partial(_kmeans_trials, settings=settings), "K-means")


def largest_rise(values: np.ndarray) -> np.ndarray:
    """The most that a curve climbs from an earlier low, as a share of its start."""
    return (values - np.minimum.accumulate(values, axis=-1)).max(axis=-1) / values[..., 0]


def _threshold_trials(split: Split) -> Iterator[Trial]:
    cpm, kernels = CPMWords().fit(split.train), tuple(KERNELS)
    curve, precision = cpm.curve, cpm.curve["precision"].to_numpy()
    # Padding lets either end count as a maximum.
    maxima, _ = find_peaks(np.pad(precision, 1), prominence=NOTABLE_RISE * precision.max())
    shape = {
        "t_opt": cpm.threshold_,
        "maxima": len(maxima),
        "older rise": max(largest_rise(curve[name].to_numpy()) for name in MEASURES[1:]),
    }
    yield [row | shape for row in split.trial("CPM", CPMWords(), kernels)]
    yield split.trial("twice t_opt", CPMWords(2 * cpm.threshold_), kernels)
    for t in _thresholds(split):
        older = curve.iloc[np.searchsorted(curve["threshold"], t, "right") - 1][list(MEASURES[1:])]
        yield [row | dict(older) for row in split.trial("RNN", CPMWords(t), kernels, setting=t)]


def _refinement_trials(split: Split, settings: Settings) -> Iterator[Trial]:
    words = RefinedWords(kernel=settings.kernel)
    stages = once(lambda: words.fit(split.train).stages_)
    yield split.trial("CPM", CPMWords(), HISTOGRAM_KERNELS)
    for number, method in ((1, "first pass"), (2, "refined")):
        yield split.trial(method, words, HISTOGRAM_KERNELS, stage=(number, stages))
    yield split.trial("pruned", PrunedWords(), HISTOGRAM_KERNELS)


def _kmeans_trials(split: Split, settings: Settings) -> Iterator[Trial]:
    def kmeans_like(trial: Trial, method: str) -> Trial:
        words = KMeansWords(int(trial[0]["words"]), max_iter=settings.kmeans_iterations)
        return split.trial(method, words, HISTOGRAM_KERNELS, setting=trial[0]["setting"])

    for t in _thresholds(split):
        yield (rnn := split.trial("RNN", CPMWords(t), HISTOGRAM_KERNELS, setting=t))
        yield kmeans_like(rnn, "K-means")
    for trial in _refinement_trials(split, settings):
        yield trial
        if trial[0]["method"] == "refined":
            yield kmeans_like(trial, "K-means, same size")
    for t in np.multiply(_FIRST_PASS, distance_unit(split.train)).tolist():
        yield split.trial("one pass", RefinedWords(passes=[(1, t)]), HISTOGRAM_KERNELS, setting=t)


def _thresholds(split: Split) -> list[float]:
    return [t * distance_unit(split.train) ** 2 for t in THRESHOLDS]
