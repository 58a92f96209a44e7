"""What a word is called on the screen, and the sentences that say where it came from."""

import re

import pandas as pd

from bowlab.plots.html import count
from bowlab.vocabulary.vocabulary import Vocabulary


def word_title(vocabulary: Vocabulary, word: int) -> str:
    """A word's number, and its name if it has one."""
    return f"#{word} {vocabulary.names.get(word, '')}".strip()


def word_summary(vocabulary: Vocabulary, word: int, of_class: object = None) -> str:
    """A word's top class, and how many patches and images it has."""
    table = vocabulary.occurrences.table
    patches, images, top, purity = (
        table.at[word, name] for name in ("patches", "images", "top class", "purity")
    )
    size = f"{count(patches, 'patch')} in {count(images, 'image')}"
    return size if pd.isna(top) else f"{purity:.0%} {top} · {size}"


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
