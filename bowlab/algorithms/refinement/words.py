"""Adaptive refinement (§4 of the CPM paper): merge small words with near words of their class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bowlab.algorithms.cpm.words import CPMWords
from bowlab.algorithms.refinement.correlation import attraction_graph, correlation_clusters
from bowlab.algorithms.refinement.validation import held_out_outputs, hold_out, smallest_of_the_best
from bowlab.algorithms.words import Words, vocabulary_from
from bowlab.classify.choice import named_machine
from bowlab.features.features import Features
from bowlab.runtime.checks import check_count
from bowlab.vocabulary.clusters import cluster_means, renumber
from bowlab.vocabulary.vocabulary import Vocabulary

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
    seed : int or None
        Sets the order in which the local search of Eq. 7 visits the words.

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(2))
    >>> sweep = RefinementSweep(CPMWords(0.3).fit(features).vocabulary_, 1, [0.5, 0.8])
    >>> len(sweep.at(0.5)) > len(sweep.at(0.8))
    True
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        small: int = 1,
        thresholds: float | Sequence[float] | None = None,
        *,
        seed: int | None = 0,
    ) -> None:
        self.vocabulary = vocabulary
        found = vocabulary.occurrences
        found.features.images.require_labels("Refinement")
        if thresholds is None:
            _, thresholds = default_passes(found.features)[0]
        self.thresholds: list[float] = np.atleast_1d(thresholds).tolist()
        is_small = found.sizes <= check_count("small", small)
        centres = cluster_means(vocabulary.centres, vocabulary.word_of_centre)
        classes = found.class_images.astype(bool).toarray()
        graph = attraction_graph(centres, is_small, classes, self.thresholds)
        self._groups = correlation_clusters(graph, seed)

    def groups(self, threshold: float) -> np.ndarray:
        """Each word's refined word at one of the swept thresholds."""
        matches = np.flatnonzero(np.isclose(self.thresholds, threshold, atol=0))
        if not len(matches):
            raise ValueError(f"{threshold} was not swept. Choose from {self.thresholds}.")
        return renumber(self._groups[matches[0]])

    def clusters(self, threshold: float) -> np.ndarray:
        """Each patch's refined word at one of the swept thresholds."""
        return self.groups(threshold)[self.vocabulary.occurrences.words]

    def at(self, threshold: float) -> Vocabulary:
        """The refined vocabulary at one of the swept thresholds."""
        return self.vocabulary.merged(self.groups(threshold))


class RefinedWords(Words):
    """Another algorithm's words, compacted by correlation clustering (§4 of the CPM paper).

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
    kernel, classifier : str
        The classifier that scores thresholds, as in `BagOfWordsClassifier`.
    random_state : int or None

    Attributes
    ----------
    vocabulary_ : Vocabulary
    stages_ : the vocabulary before the first pass and after each
    thresholds_ : the threshold chosen for each pass
    selection_ : DataFrame
        Every threshold tried, with its size, its hold-out score and whether it ties the best.

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(2))
    >>> before, after = RefinedWords(CPMWords(0.3), passes=[(1, 0.8)]).fit(features).stages_
    >>> len(after) < len(before)
    True
    """

    def __init__(
        self,
        words: Words | None = None,
        *,
        passes: Sequence[Pass] | None = None,
        kernel: str = "intersection",
        classifier: str = "ridge",
        random_state: int | None = 0,
    ) -> None:
        self.words = words
        self.passes = passes
        self.kernel = kernel
        self.classifier = classifier
        self.random_state = random_state

    def build(self, features: Features) -> Vocabulary:
        features.images.require_labels("Refinement")
        passes = default_passes(features) if self.passes is None else self.passes
        if not np.iterable(passes) or not all(np.iterable(p) and len(p) == 2 for p in passes):
            raise ValueError(
                f"passes is a list of (small, thresholds), such as [(1, 0.9)]; not {passes!r}."
            )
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
        return vocabulary_from(CPMWords() if self.words is None else self.words, features)

    def _select(self, features: Features, passes: Sequence[Pass]) -> pd.DataFrame:
        machine = named_machine(self.classifier, self.kernel, self.random_state)
        machine.check(features.images.labels)
        fit, held = hold_out(features, self.random_state)
        vocabulary = self._base(fit)
        tables = []
        for number, (small, thresholds) in enumerate(passes, 1):
            sweep = RefinementSweep(vocabulary, small, thresholds, seed=self.random_state)
            groupings = [sweep.groups(threshold) for threshold in sweep.thresholds]
            sizes = [int(groups.max()) + 1 for groups in groupings]
            outputs = held_out_outputs(vocabulary, groupings, fit, held, machine)
            verdicts = smallest_of_the_best(sizes, held.images, outputs)
            tried = pd.DataFrame({"pass": number, "threshold": sweep.thresholds, "words": sizes})
            tables.append(tried.join(verdicts))
            vocabulary = vocabulary.merged(groupings[verdicts["chosen"].argmax()])
        return pd.concat(tables, ignore_index=True)


def default_passes(features: Features) -> list[Pass]:
    """The paper's passes, in the distances of these descriptors."""
    unit = _distance_unit(features)
    return [(small, [unit * t for t in thresholds]) for small, thresholds in PAPER_PASSES]


def _distance_unit(features: Features) -> float:
    """How far apart descriptors typically lie, to two digits. Anything near SIFT's counts as 1."""
    stride = max(len(features) // 5000, 1)
    sample = np.asarray(features.descriptors[::stride], float)
    unit = float(np.sqrt(2 * sample.var(axis=0).sum()))
    return 1.0 if 0.85 <= unit <= 1.2 or unit == 0 else float(f"{unit:.2g}")
