"""Adaptive refinement (§4 of the CPM paper): merge small words with near words of their class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone

from bowlab.classify.svm import KernelSVM
from bowlab.features.features import Features
from bowlab.runtime.checks import check_count
from bowlab.runtime.progress import progress
from bowlab.vocabulary.correlation import attraction_graph, correlation_clusters
from bowlab.vocabulary.cpm import CPMWords
from bowlab.vocabulary.validation import held_out_output, hold_out, smallest_of_the_best
from bowlab.vocabulary.vocabulary import Vocabulary, Words, cluster_means, distance_unit, renumber

Pass = tuple[int, float | Sequence[float]]

PAPER_PASSES = (
    (1, tuple(t / 100 for t in range(25, 91, 5))),
    (3, tuple(t / 10 for t in range(5, 10))),
)


class RefinementSweep:
    """One pass of refinement at each of several thresholds, all from the same vocabulary.

    Parameters
    ----------
    vocabulary : Vocabulary
    small : int
        Words with up to this many descriptors are small.
    thresholds : rising Euclidean distances between centres, optional
        By default the paper's 0.25 to 0.9, scaled to suit the descriptor.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        small: int = 1,
        thresholds: float | Sequence[float] | None = None,
        *,
        seed: int | None = 0,
    ) -> None:
        before = vocabulary.occurrences
        self.features, self.words = before.features, renumber(before.words)
        self.features.images.require_labels("Refinement")
        if thresholds is None:
            thresholds = default_passes(self.features)[0][1]
        self.thresholds: list[float] = np.atleast_1d(thresholds).tolist()
        used = np.flatnonzero(before.sizes)
        self.is_small = before.sizes[used] <= check_count("small", small)
        centres = cluster_means(self.features.descriptors, self.words)
        classes = before.class_images[used].astype(bool).toarray()
        graph = attraction_graph(centres, self.is_small, classes, self.thresholds)
        self.groups = correlation_clusters(graph, seed)

    def clusters(self, threshold: float) -> np.ndarray:
        """Each descriptor's refined word at one of the swept thresholds."""
        matches = np.flatnonzero(np.isclose(self.thresholds, threshold, atol=0))
        if not len(matches):
            raise ValueError(f"{threshold} was not swept. Choose from {self.thresholds}.")
        return renumber(self.groups[matches[0]])[self.words]

    def at(self, threshold: float) -> Vocabulary:
        """The refined vocabulary at one of the swept thresholds."""
        return Vocabulary.from_clusters(self.features, self.clusters(threshold))


class RefinedWords(Words):
    """Another algorithm's words, compacted by correlation clustering.

    Each pass sweeps its thresholds on 70% of the images and scores them on the other 30%. Of those
    that cannot be told from the best, it takes the smallest vocabulary. The chosen thresholds are
    then applied to all the images.

    Parameters
    ----------
    words : Words, optional
        What to refine; by default `CPMWords()`.
    passes : list of (small, thresholds), optional
        The largest size that counts as small, and the thresholds to try (or just one). By default
        the paper's two passes, scaled to suit the descriptor.
    kernel : str
        The kernel of the classifier that scores thresholds.

    Attributes
    ----------
    vocabulary_ : Vocabulary
    stages_ : the vocabulary before the first pass and after each
    thresholds_ : the threshold chosen for each pass
    selection_ : DataFrame
        Every threshold tried, with its size, its hold-out score and whether it ties the best.
    """

    def __init__(
        self,
        words: Words | None = None,
        *,
        passes: Sequence[Pass] | None = None,
        kernel: str = "intersection",
        random_state: int | None = 0,
    ) -> None:
        self.words = words
        self.passes = passes
        self.kernel = kernel
        self.random_state = random_state

    def build(self, features: Features) -> Vocabulary:
        features.images.require_labels("Refinement")
        passes = default_passes(features) if self.passes is None else self.passes
        if any(np.size(thresholds) > 1 for _, thresholds in passes):
            self.selection_ = self._select(features, passes)
            self.thresholds_ = self.selection_.query("chosen")["threshold"].tolist()
        else:
            self.selection_ = pd.DataFrame()
            self.thresholds_ = [np.asarray(threshold).item() for _, threshold in passes]
        self.stages_ = [self._base(features)]
        for (small, _), t in zip(passes, self.thresholds_, strict=True):
            sweep = RefinementSweep(self.stages_[-1], small, t, seed=self.random_state)
            self.stages_.append(sweep.at(t))
        return self.stages_[-1]

    def _base(self, features: Features) -> Vocabulary:
        return clone(CPMWords() if self.words is None else self.words).fit(features).vocabulary_

    def _select(self, features: Features, passes: Sequence[Pass]) -> pd.DataFrame:
        svm = KernelSVM(self.kernel, random_state=self.random_state)
        svm.check(features.images.labels)
        fit, held = hold_out(features, self.random_state)
        vocabulary, tables = self._base(fit), []
        for number, (small, thresholds) in enumerate(passes, 1):
            sweep = RefinementSweep(vocabulary, small, thresholds, seed=self.random_state)
            sizes, outputs = [], []
            for threshold in progress(sweep.thresholds, f"Refining, pass {number}"):
                sizes.append(len(candidate := sweep.at(threshold)))
                outputs.append(held_out_output(candidate, fit, held, svm))
            table = pd.DataFrame({"pass": number, "threshold": sweep.thresholds, "words": sizes})
            tables.append(table.join(smallest_of_the_best(sizes, held.images.labels, outputs)))
            vocabulary = sweep.at(tables[-1].query("chosen")["threshold"].item())
        return pd.concat(tables, ignore_index=True)


def default_passes(features: Features) -> list[Pass]:
    """The paper's passes, in the distances of these descriptors."""
    unit = distance_unit(features)
    return [(small, [unit * t for t in thresholds]) for small, thresholds in PAPER_PASSES]
