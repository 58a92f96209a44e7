"""Comparing any vocabularies on the same splits."""

import functools
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from bowlab.experiments.study import Split, Study, Trial
from bowlab.features.features import Features
from bowlab.runtime.checks import check_choice
from bowlab.vocabulary.vocabulary import Words


def compare(
    words: Mapping[str, Words] | Sequence[Words],
    features: Features,
    test: Features | None = None,
    *,
    splits: int = 5,
    kernels: str | Sequence[str] = "intersection",
    pyramid: int = 1,
    baseline: str | None = None,
) -> pd.DataFrame:
    """Fit each algorithm and a classifier on training images, and score them on the others.

    Every trial is cached as it ends, so an interrupted call resumes and a repeated one is quick.

    Parameters
    ----------
    words : algorithms, by name or in a list
    features : Features
        Labelled. They are split in half `splits` times, unless there is a fixed `test` set.
    kernels : any of "intersection", "chi2" and "rbf"
    pyramid : int
        Levels of the spatial pyramid.
    baseline : str, optional
        The name that differences are taken from; by default the first.

    Returns
    -------
    DataFrame
        A row for each algorithm and kernel: its mean number of `words`, cluster `precision`,
        `seconds` to build from cold, `score` with a 95% interval (`low`, `high`), its paired
        `difference` from the baseline with an interval, and the `protocol`.
    """
    named = dict(words) if isinstance(words, Mapping) else {repr(each): each for each in words}
    if not named:
        raise ValueError("Give at least one algorithm to compare.")
    baseline = next(iter(named)) if baseline is None else check_choice("baseline", baseline, named)
    kernels = [kernels] if isinstance(kernels, str) else kernels
    experiment = functools.partial(_trials, named=named, kernels=kernels, pyramid=pyramid)
    results = Study(features, test, splits=splits).run(experiment, "Comparing")
    return results.table(baseline).drop(columns="setting")


def _trials(
    split: Split, named: dict[str, Words], kernels: Sequence[str], pyramid: int
) -> Iterator[Trial]:
    for name, words in named.items():
        yield split.trial(name, words, kernels, pyramid=pyramid)
