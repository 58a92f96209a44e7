"""The baseline of §4 of the CPM paper: treat small clusters as outliers."""

import numpy as np

from bowlab.algorithms.cpm.words import CPMWords
from bowlab.algorithms.words import Words, vocabulary_from
from bowlab.features.features import Features
from bowlab.runtime.checks import check_count
from bowlab.vocabulary.clusters import renumber
from bowlab.vocabulary.vocabulary import Vocabulary


class PrunedWords(Words):
    """Another algorithm's words without the small ones, whose descriptors go to the nearest word.

    This is the baseline of §4 of the CPM paper. The words that stay keep all their centres.

    Parameters
    ----------
    words : Words, optional
        What to prune; by default `CPMWords()`.
    small : int
        Words with up to this many descriptors are dropped.

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> features = HessianLaplace().extract(make_toy_objects(2))
    >>> int(PrunedWords(CPMWords(0.3)).fit(features).vocabulary_.table()["patches"].min())
    2
    """

    def __init__(self, words: Words | None = None, *, small: int = 1) -> None:
        self.words = words
        self.small = small

    def build(self, features: Features) -> Vocabulary:
        small = check_count("small", self.small)
        base = vocabulary_from(CPMWords() if self.words is None else self.words, features)
        found = base.occurrences
        large = found.sizes > small
        if not large.any():
            raise ValueError(f"No word has more than {small} descriptors. Lower `small`.")
        stays = large[base.word_of_centre]
        centres = base.centres[stays]
        word_of_centre = renumber(base.word_of_centre[stays])
        new_number = np.cumsum(large, dtype=np.int32) - 1
        words = new_number[found.words]
        dropped = np.flatnonzero(~large[found.words])
        words[dropped] = Vocabulary(centres, word_of_centre).quantise(found.features.take(dropped))
        return Vocabulary(centres, word_of_centre, features=found.features, assignments=words)
