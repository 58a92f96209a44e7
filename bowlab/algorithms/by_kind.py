"""Words for features of several kinds: each kind is clustered alone."""

from collections.abc import Sequence

from sklearn.base import clone

from bowlab.algorithms.words import Words
from bowlab.features.features import Features
from bowlab.vocabulary.vocabulary import Vocabulary


class WordsByKind(Words):
    """One vocabulary, numbered straight through, from an algorithm for each kind of feature."""

    def __init__(self, words: Sequence[Words]) -> None:
        self.words = words

    def build(self, features: Features) -> Vocabulary:
        if len(self.words) != len(features.kinds):
            raise ValueError(
                f"Give one algorithm for each kind of patch ({', '.join(features.kinds)}), or one "
                f"for all of them; not {len(self.words)}."
            )
        parts = {
            name: self._part(words, name, features.of_kind(kind))
            for kind, (name, words) in enumerate(zip(features.kinds, self.words, strict=True))
        }
        return Vocabulary.joined(parts, features.extractor)

    def _part(self, words: Words, name: str, features: Features) -> Vocabulary:
        if not len(features):
            raise ValueError(f"No image gave any {name} patch. Leave that extractor out.")
        # Not `fit`, which would count every descriptor's word. That is done once, for all kinds.
        vocabulary = clone(words).build(features)
        return vocabulary.on(features) if vocabulary.features is None else vocabulary
