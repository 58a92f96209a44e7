"""What a word is called on the screen, and the sentences that say where it came from."""

import math
import re

from bowlab.plots.html import count
from bowlab.vocabulary.vocabulary import Vocabulary


def word_title(vocabulary: Vocabulary, word: int) -> str:
    """A word's number, and its name if it has one."""
    return f"#{word} {vocabulary.names.get(word, '')}".strip()


def word_summary(
    vocabulary: Vocabulary, word: int, of_class: object = None, brief: bool = False
) -> str:
    """A word's kind, the class in which it is commonest or `of_class`, and its size.

    To fit over a row, a `brief` one that names a class does not count the patches.
    """
    found = vocabulary.occurrences
    label, times = found.commoner_in(word, of_class)
    often = "only" if math.isinf(times) else f"{times:,.{int(times < 10)}f}× as common"
    patches = "" if brief and label is not None else f"{count(found.sizes[word], 'patch')} "
    facts = [
        kind_of(vocabulary, word),
        "" if label is None else f"{often} in “{label}”",
        f"{patches}in {count(found.n_images[word], 'picture')}",
    ]
    return " · ".join(filter(None, facts))


def kind_of(vocabulary: Vocabulary, word: int) -> str:
    """Such as "colour", or nothing if all the words are of one kind."""
    kinds = vocabulary.occurrences.features.kinds
    return kinds[vocabulary.kind_index[word]] if len(kinds) > 1 else ""


def sample_note(vocabulary: Vocabulary) -> str:
    """A sentence if the vocabulary keeps only some of its patches, and otherwise nothing."""
    kept, every = len(vocabulary.occurrences.words), int(vocabulary.occurrences.sizes.sum())
    note = f"The patches on show come from a sample of {kept:,}. The counts are of all {every:,}."
    return note if kept < every else ""


def origin(vocabulary: Vocabulary, model: object = None) -> str:
    """Which data, threshold and model some words came from, for the foot of an export."""
    images, tree = vocabulary.occurrences.features.images, vocabulary.tree
    cut = f" at threshold {tree.short_threshold(vocabulary.threshold or 0)}" if tree else ""
    data = f"{count(len(vocabulary), 'word')}{cut}, from {count(len(images), 'picture')}"
    maker = vocabulary.extractor if model is None or model is vocabulary else model
    made = "" if maker is None else f" Made with {setting(maker)}."
    return f"{data} of {images.name}.{made}"


def setting(estimator: object) -> str:
    """A constructor call, less the folders of any path in it."""
    return re.sub(r"""(?<=['"])[^'"]*[/\\]""", "", " ".join(repr(estimator).split()))
