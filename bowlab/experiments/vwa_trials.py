"""The experiments of the VWA paper: Table 1 with equal-size controls, α and β, and stability."""

import functools
from collections.abc import Iterator

from sklearn.base import clone

from bowlab.experiments.results import Results
from bowlab.experiments.study import Split, Study, Trial
from bowlab.vocabulary.kmeans import KMeansWords
from bowlab.vocabulary.radius import RadiusWords
from bowlab.vocabulary.vocabulary import Words
from bowlab.vocabulary.vwa import AggregatedWords

TABLE_1 = {
    "C1": "K-means 200",
    "C2": "3 × K-means 200; Balls, β = 0.5",
    "C3": "3 × K-means 200; Agglomerative, β = 0.33",
    "C4": "J&T, r = 0.83",
    "C5": "3 × J&T, r = 0.8; Balls, β = 0.25",
    "C6": "2 × K-means 200 and J&T, r = 0.92; Balls, β = 0.5",
    "C7": "J&T, r = 0.8, and K-means 2,000; Balls, β = 0.5",
}
# C2 is varied in one setting at a time.
SWEEPS = {
    "alpha": (0.15, 0.25, 0.3, 0.5),
    "beta": (0.1, 0.25, 0.5, 1.0),
    "min_share": (1e-4, 3e-4, 1e-3),
}
_RUNS = 3


def codebooks(sample: int | None = None) -> dict[str, Words]:
    """C1 to C7 by name. `sample` limits the descriptors that each base algorithm is fitted on."""
    limit = {} if sample is None else {"max_descriptors": sample}

    def kmeans(n_words: int) -> Words:
        return KMeansWords(n_words).set_params(**limit)

    def radius(r: float) -> Words:
        return RadiusWords(r).set_params(**limit)

    return {
        "C1": kmeans(200),
        "C2": AggregatedWords([kmeans(200)] * 3),
        "C3": AggregatedWords([kmeans(200)] * 3, method="agglomerative", beta=0.33),
        "C4": radius(0.83),
        "C5": AggregatedWords([radius(0.8)] * 3, beta=0.25),
        "C6": AggregatedWords([kmeans(200), kmeans(200), radius(0.92)]),
        "C7": AggregatedWords([radius(0.8), kmeans(2000)]),
    }


def codebook_study(study: Study, sample: int | None = None) -> Results:
    """Table 1: "C1" to "C7", each followed by K-means of its size, such as "C2 control"."""
    return study.run(functools.partial(_codebook_trials, books=codebooks(sample)), "Codebooks")


def settings_study(study: Study, sample: int | None = None) -> Results:
    """C2 under other values of "alpha", "beta" and "min_share"; and "C2" and "K-means" reseeded."""
    return study.run(functools.partial(_settings_trials, books=codebooks(sample)), "Settings")


def _codebook_trials(split: Split, books: dict[str, Words]) -> Iterator[Trial]:
    for name, words in books.items():
        yield (trial := split.trial(name, words))
        yield split.trial(f"{name} control", _control(books, trial))


def _settings_trials(split: Split, books: dict[str, Words]) -> Iterator[Trial]:
    def varied(words: Words, method: str, name: str, value: float) -> Trial:
        return split.trial(method, clone(words).set_params(**{name: value}), setting=value)

    for name, values in SWEEPS.items():
        for value in values:
            yield varied(books["C2"], name, name, value)
    control = _control(books, split.trial("C2", books["C2"]))
    for seed in range(_RUNS):
        yield varied(books["C2"], "C2", "random_state", seed)
        yield varied(control, "K-means", "random_state", seed)


def _control(books: dict[str, Words], trial: Trial) -> Words:
    return clone(books["C1"]).set_params(n_words=int(trial[0]["words"]))
