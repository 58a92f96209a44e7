"""The words that tell classes apart: a table that shows itself as a figure."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bowlab.algorithms.by_kind import WordsByKind
from bowlab.algorithms.cpm.words import CPMWords
from bowlab.algorithms.kmeans import KMeansWords
from bowlab.algorithms.radius import RadiusWords
from bowlab.algorithms.refinement.pruning import PrunedWords
from bowlab.algorithms.vwa.words import AggregatedWords
from bowlab.algorithms.words import Words
from bowlab.datasets.image_set import ImageSet
from bowlab.datasets.labels import folded
from bowlab.features.features import Features
from bowlab.models.inputs import Images, as_data, images_of
from bowlab.plots.captions import kind_of, origin
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, div, legend, note, tag
from bowlab.plots.mosaic import Mosaic, Row, tiles_of, word_row
from bowlab.plots.printing import Printable, wrapped
from bowlab.runtime.sharing import parts
from bowlab.vocabulary.distinctive import standing_out
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.vocabulary import Vocabulary, vocabulary_of

_WORDS, _PATCHES = 3, 4  # For each class, and for each word.
_ALIKE = 0.2  # A word is like this share of the words of its kind: those nearest to it.
_SAME_KIND = 0.1  # What a word's AUC is docked for each word of its kind that is shown already.
_INCHES, _GAP, _LINE = 7.6, 0.2, 0.16  # A figure's width, the gap between words, a line's height.


@dataclass(repr=False)
class WordsByClass(Printable):
    """For each class, a sentence and a row of patches for each of its best words."""

    sentences: dict[object, str]
    rows: dict[object, list[Row]]
    caption: str
    title: str = "What tells the classes apart"

    def html(self) -> Html:
        classes = [
            tag("div", div("heading", label), note(sentence), beside(*self._columns(label)))
            for label, sentence in self.sentences.items()
        ]
        return tag("div", div("heading", self.title), *classes, note(self.caption))

    def inches(self) -> float:
        return _INCHES

    def meanings(self) -> dict[str, str]:
        return Mosaic([row for rows in self.rows.values() for row in rows]).meanings()

    def draw(self, axes: Any) -> float:
        """Draw downwards with an inch as the unit, and give the height."""
        y = 0.0
        for label, sentence in self.sentences.items():
            for text, weight in ((label, "bold"), (sentence, "normal")):
                lines = axes.text(0, y, wrapped(text, _INCHES - 0.5), va="top", weight=weight)
                y -= _LINE * len(lines.get_text().splitlines())
            height = 0.0
            for place, mosaic in enumerate(self._mosaics(label)):
                room = place * (mosaic.inches() + _GAP), y - 2, mosaic.inches(), 2
                inset = axes.inset_axes(room, transform=axes.transData, anchor="N")
                inset.set_axis_off()
                height = max(height, mosaic.draw(inset))
            y -= height + _LINE / 2
        axes.set(xlim=(0, _INCHES), ylim=(y, 0), aspect="equal")
        return -y

    def _columns(self, label: object) -> list[object]:
        """Empty columns keep the words of a short row under those of the others."""
        return [*self._mosaics(label), *[""] * (_WORDS - len(self.rows[label]))]

    def _mosaics(self, label: object) -> list[Mosaic]:
        return [Mosaic([row], columns=_PATCHES, side=72) for row in self.rows[label]]


class DistinctiveWords(Printable, pd.DataFrame):
    """What `distinctive_words` gives. Anything computed from it is a plain DataFrame."""

    _metadata = ["vocabulary", "origin"]  # noqa: RUF012
    vocabulary: Vocabulary  # With the patches of the images that were tested.

    def by_class(self, vocabulary: Vocabulary | None = None) -> WordsByClass:
        """The figure. The same words in another `vocabulary` are shown with that one's patches."""
        images = self.vocabulary.occurrences.features.images
        sentences, rows = {}, {}
        for label, size in zip(images.classes.tolist(), images.membership.sum(axis=0), strict=True):
            aucs = self[self["class"] == label].set_index("word")["auc"]
            best = _unalike(self.vocabulary, aucs)
            rows[label] = [_row(vocabulary or self.vocabulary, w, label, aucs[w]) for w in best]
            sentences[label] = (
                f"Commoner in “{label}” pictures: word #{best[0]} ranks one of them above another "
                f"picture {aucs[best[0]]:.0%} of the time."
                if best
                else f"No word stands out in its {count(size, 'picture')} by more than luck allows."
            )
        groups = "" if images.groups is None else f" in {count(len(set(images.groups)), 'group')}"
        caption = (
            "A word is a kind of small patch. Its percentage is how often its frequency ranks a "
            "picture of the class above another. Luck gives 50%. A word is shown only if it beats "
            f"shuffled labels, allowing for all {count(len(self.vocabulary), 'word')} tried on "
            f"{count(len(images), 'picture')}{groups}. On new pictures, expect lower percentages."
        )
        return WordsByClass(sentences, rows, caption)

    def html(self) -> Html:
        classes = self.vocabulary.occurrences.features.images.classes
        return tag("div", self.by_class().html(), legend(classes))

    def parts(self) -> list[Any]:
        return [self.by_class()]


def distinctive_words(model_or_words: Any, images: Images | None = None) -> DistinctiveWords:
    """Find the words that are more frequent in a class's images than chance allows.

    Parameters
    ----------
    model_or_words : a fitted model or algorithm, or a vocabulary
    images : ImageSet or Features, with labels, optional
        By default, the images that the words were made from. That is fair only to words that
        took no notice of the labels, such as K-means words. Any others need new images, and
        those that they were made from are left out. A group counts once.

    Returns
    -------
    DataFrame
        A row for each `class` and `word` that stands out. `auc` is how often the word's frequency
        ranks an image of the class above another. `p` is at most 0.05, and allows for having
        tried every word and class. It shows itself as a figure, and has `save(path)`.

    Examples
    --------
    >>> from bowlab import HessianLaplace, make_toy_objects
    >>> words = KMeansWords(100).fit(HessianLaplace().extract(make_toy_objects(8)))
    >>> distinctive_words(words).columns.tolist()
    ['class', 'word', 'auc', 'p']
    """
    vocabulary = words = vocabulary_of(model_or_words)
    if needs_new_images(model_or_words) or not (images is None or _made(words, images)):
        vocabulary = words.on(_new_features(model_or_words, images)).with_off(words.off)
    elif isinstance(images, ImageSet):  # They are counted already, but may have other labels.
        vocabulary = copy.copy(words)
        found = words.occurrences
        patches = found.features.with_labels(images.labels, images.groups)
        vocabulary.occurrences = Occurrences(patches, found.words, found.by_image, found.kinds)
    found = vocabulary.occurrences
    found.features.images.require_labels("Finding distinctive words")
    table = DistinctiveWords(standing_out(found.frequencies(), found.features.images))
    table.vocabulary = vocabulary
    table.origin = "" if words.features is None else origin(words, model_or_words)
    return table


def needs_new_images(model_or_words: object) -> bool:
    """Whether labels may have had a part in making some words. Words of unknown origin may."""
    return not all(
        type(part) in (KMeansWords, RadiusWords, AggregatedWords, WordsByKind)
        or (type(part) is CPMWords and part.threshold is not None)
        or (type(part) is PrunedWords and part.words is not None)
        for part in parts([model_or_words, getattr(model_or_words, "words_", None)])
        if isinstance(part, Words | Vocabulary)
    )


def _made(words: Vocabulary, images: Images) -> bool:
    """Whether these are the very images that some words were made from, in the same order."""
    made_from = words.occurrences.features.images
    return isinstance(images, ImageSet) and images.digests() == made_from.known


def _new_features(model_or_words: Any, images: Images | None) -> Features:
    """The features of those images whose labels had no part in making the words."""
    data = as_data([] if images is None else images)
    is_new = np.ones(len(images_of(data)), bool)
    makers = [vocabulary_of(model_or_words), *parts(model_or_words)]
    for part in makers if needs_new_images(model_or_words) else []:
        if isinstance(part, Vocabulary) and part.features is not None:
            is_new &= ~_taught(images_of(data), part.features.images)
    if not is_new.any():
        raise ValueError(
            "These words may have been fitted to their images' labels, so on those images they "
            "would stand out even if the labels meant nothing. Give labelled images that the words "
            "were not made from, such as distinctive_words(words, test)."
        )
    if isinstance(data, Features):
        return data if is_new.all() else data.of_images(is_new)
    extractor: Any = getattr(model_or_words, "extractor_", vocabulary_of(model_or_words).extractor)
    if extractor is None:
        raise ValueError("These words do not know their extractor. Give the images' Features.")
    return extractor.extract(data[is_new])


def _taught(images: ImageSet, made_from: ImageSet) -> np.ndarray:
    """Which images are among the labelled ones that made some words, or in a group with one."""
    taught = images.among(made_from)
    if images.groups is not None and made_from.groups is not None:
        taught |= np.isin([*map(folded, images.groups)], [*map(folded, made_from.groups)])
    return taught & (made_from.labels is not None)


def _unalike(vocabulary: Vocabulary, aucs: pd.Series) -> list[int]:
    """The best few words, passing over those that are like a better one. Other kinds go first."""
    best: list[int] = []
    while len(aucs) and len(best) < _WORDS:
        best.append(word := aucs.idxmax())
        same_kind = vocabulary.kind_index == vocabulary.kind_index[word]
        centre = vocabulary.centres[np.argmax(vocabulary.word_of_centre == word)]
        alike = vocabulary.nearest_words(centre, int(_ALIKE * same_kind.sum())).index
        aucs = (aucs - _SAME_KIND * same_kind[aucs.index]).drop([word, *alike], errors="ignore")
    return best


def _row(vocabulary: Vocabulary, word: int, label: object, auc: float) -> Row:
    """A word's most typical patches, from different images of the class if there are enough."""
    found = vocabulary.occurrences
    features, patches = found.features, found.members(word, varied=True)
    shows = features.images.membership @ (features.images.classes == label)
    own_first = patches[np.argsort(~shows[features.image_index[patches]], kind="stable")]
    remark = f"{kind_of(vocabulary, word)} {auc:.0%}".strip()
    tiles = tiles_of(features, own_first[:_PATCHES])
    return word_row(vocabulary, word, 0)._replace(tiles=tiles, note=remark)
