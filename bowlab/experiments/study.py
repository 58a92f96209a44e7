"""Trials of vocabularies on splits of some data. Each is cached, so a study can resume."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import BaseEstimator, clone

from bowlab.classify.intervals import bootstrap_scores
from bowlab.classify.metrics import class_scores
from bowlab.classify.svm import KernelSVM
from bowlab.experiments.results import Results
from bowlab.features.features import Features, check_same_extractor
from bowlab.runtime.cache import Arrays, cached, code_fingerprint, fingerprint
from bowlab.runtime.checks import check_count
from bowlab.runtime.parallel import map_jobs
from bowlab.runtime.progress import progress
from bowlab.runtime.stopwatch import once, timed
from bowlab.vocabulary.histograms import word_histograms
from bowlab.vocabulary.precision import cluster_precision
from bowlab.vocabulary.vocabulary import Vocabulary, Words

Trial = list[dict[str, Any]]  # A row for each kernel.

_PROBE = 20_000  # Test descriptors whose words are kept, for comparing runs.


class Split:
    """Features to train on and to test on. `key` stands for their content."""

    def __init__(self, train: Features, test: Features, key: str) -> None:
        self.train, self.test, self.key = train, test, key

    def trial(
        self,
        method: str,
        words: Words,
        kernels: Sequence[str] = ("intersection",),
        *,
        setting: float = 0,
        pyramid: int = 1,
        stage: tuple[int, Callable[[], list[Vocabulary]]] | None = None,
    ) -> Trial:
        """Fit `words` and an SVM for each kernel on the training images, and score them.

        `method` and `setting` name the rows. To try one of the stages of `words` instead, give
        its number and a function that returns them all.
        """

        def build() -> Vocabulary:
            return stage[1]()[stage[0]] if stage else clone(words).fit(self.train).vocabulary_

        describe = once(lambda: self._describe(build, pyramid))
        rows = []
        for kernel in kernels:
            KernelSVM(kernel).check(self.train.images.labels)
            score = functools.partial(self._score, describe, kernel)
            if _is_own(words):
                key = fingerprint(self.key, clone(words), stage and stage[0], pyramid, kernel)
                arrays = cached(f"trials/{key}", score)
            else:
                arrays = score()
            values = {name: array[()] for name, array in arrays.items()}
            rows.append({"method": method, "setting": setting, "kernel": kernel, **values})
        return rows

    def _describe(self, build: Callable[[], Vocabulary], pyramid: int) -> tuple:
        vocabulary, seconds = timed(build)
        parts, size = (self.train, self.test), len(vocabulary)
        (seen, unseen), quantising = timed(lambda: [vocabulary.quantise(part) for part in parts])
        precision = np.nan
        if not self.train.images.multilabel:
            own = vocabulary.assignments
            clusters = own if own is not None and len(own) == len(seen) else seen
            precision = cluster_precision(clusters, self.train.class_index, self.train.image_index)
        facts = {
            "words": size,
            "precision": precision,
            "seconds": seconds,
            "probe": unseen[:: max(len(unseen) // _PROBE, 1)].copy(),
        }
        train = word_histograms(seen, size, self.train, pyramid)
        return facts, quantising, train, word_histograms(unseen, size, self.test, pyramid)

    def _score(self, describe: Callable[[], tuple], kernel: str) -> Arrays:
        facts, quantising, train, test = describe()
        svm, truth = KernelSVM(kernel), self.test.images.labels
        output, training = timed(lambda: svm.fit(train, self.train.images.labels).output(test))
        actual = class_scores(truth, output, np.ones((1, len(output)), int))
        outcome = {
            "classifier seconds": quantising + training,
            "class scores": np.vstack([actual, bootstrap_scores(truth, output)]),
            "output": output,
        }
        return {name: np.asarray(value) for name, value in (facts | outcome).items()}


class Study:
    """Labelled features, split in half at random some times, or with a fixed `test` set."""

    def __init__(
        self, features: Features, test: Features | None = None, *, splits: int = 1
    ) -> None:
        if not isinstance(features, Features) or not isinstance(test, Features | None):
            raise TypeError("Give Features, such as HessianLaplace().extract(images).")
        features.images.require_labels("A study")
        if test is not None:
            check_same_extractor(features.extractor, test.extractor)
            test.images.require_labels("A test set")
            if not np.array_equal(features.images.classes, test.images.classes):
                raise ValueError("The training and test images need the same classes.")
        self.features, self.test = features, test
        self.n_splits = check_count("splits", splits) if test is None else 1
        code = code_fingerprint("classify", "vocabulary", "features", "experiments/study.py")
        contents = [
            (part.descriptors, part.image_index, part.positions, np.asarray(part.images.labels))
            for part in (features, test)
            if part is not None
        ]
        self._key = fingerprint(contents, code, sklearn.__version__)

    @property
    def protocol(self) -> str:
        """What was trained on and tested on."""
        images = self.features.images
        if self.test is not None:
            test = self.test.images
            return f"{images.name} ({len(images):,} images) → {test.name} ({len(test):,})"
        splits = "one split" if self.n_splits == 1 else f"{self.n_splits} splits"
        return f"{images.name}, {len(images):,} images, {splits} into halves"

    def split(self, number: int = 0) -> Split:
        """One of the splits. Its number is its seed."""
        if self.test is not None:
            return Split(self.features, self.test, self._key)
        first = self.features.images.split_mask(0.5, seed=number)
        if first.all():
            raise ValueError("No image is left to test on. Add more of each class.")
        halves = self.features.of_images(first), self.features.of_images(~first)
        return Split(*halves, fingerprint(self._key, first))

    def run(self, experiment: Callable[[Split], Iterator[Trial]], title: str) -> Results:
        """Gather the trials of an experiment on every split, wherever joblib is configured to."""
        job = functools.partial(self._run_split, experiment=experiment, title=title)
        tables = list(map_jobs(job, range(self.n_splits), "Splits", heavy=True))
        first = self.split()
        ratio = len(first.test.images) / len(first.train.images)
        return Results(
            pd.concat(tables, ignore_index=True), self.protocol, first.test.images, ratio
        )

    def _run_split(
        self, number: int, experiment: Callable[[Split], Iterable[Trial]], title: str
    ) -> pd.DataFrame:
        trials = progress(experiment(self.split(number)), title, slow=True)
        return pd.DataFrame([{"split": number, **row} for trial in trials for row in trial])


def _is_own(value: object) -> bool:
    """Whether all the code behind some settings is bowlab's, whose changes the cache notices."""
    if isinstance(value, BaseEstimator):
        parts = list(value.get_params(deep=False).values())
        return type(value).__module__.startswith("bowlab.") and _is_own(parts)
    return all(map(_is_own, value)) if isinstance(value, list | tuple) else True
