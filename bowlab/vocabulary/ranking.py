"""Orders in which to look at words. Each ranking is a score for every word; highest goes first."""

import functools
from collections.abc import Callable

import cv2
import numpy as np
import pandas as pd

from bowlab.features.features import Features
from bowlab.runtime.checks import check_choice
from bowlab.runtime.parallel import threads
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.vocabulary import Vocabulary

RANKINGS = {
    "representative": "Most class-representative",
    "mixed": "Most mixed",
    "detailed": "Detailed, recurring, away from borders",
    "largest": "Largest",
    "single-image": "From a single image",
    "shortcut": "Possible shortcuts",
}
NEED_CLASSES = ("representative", "mixed", "shortcut")
BORDER = 0.1  # The share of an image's width and height, on each side, that is its border.
_ODD = 0.75  # A possible shortcut is at least this much on borders, or in one place.
_MEASURED_IMAGES = 200
_OCTAVES = 7
_VARIED_WORDS = 200


def vocabulary_of(words: object) -> Vocabulary:
    """A vocabulary itself, or that of a fitted algorithm or model."""
    if isinstance(words, Features):
        raise TypeError("Features have no words yet. Give KMeansWords(300).fit(features) instead.")
    vocabulary = getattr(words, "vocabulary_", words)
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(
            f"Give a Vocabulary, or a fitted algorithm or classifier, not a {type(words).__name__}"
            + (" before its .fit(...)." if hasattr(words, "fit") else ".")
        )
    return vocabulary


def ranking_title(vocabulary: Vocabulary, by: str | pd.Series) -> str:
    """What a ranking truly shows."""
    if isinstance(by, pd.Series):
        return "Your own ranking" if by.name is None else f"Highest {by.name}"
    return RANKINGS[_possible(vocabulary.occurrences, by)]


def rank(
    vocabulary: Vocabulary, by: str | pd.Series = "representative", of_class: object = None
) -> np.ndarray:
    """Words in the order of one of `RANKINGS`, or of a Series of scores by word.

    With `of_class`, only those that lean to it: it has at least as large a share of their images
    as of all images. Without, the classes take turns among the representative words.
    """
    found = vocabulary.occurrences
    table, images = found.table, found.features.images
    purity, leans = table["purity"].to_numpy(), np.ones(len(table), bool)
    if of_class is not None:
        if of_class not in images.classes.tolist():
            raise ValueError(f"There is no class {of_class!r} among these images.")
        own = images.classes == of_class
        purity = found.class_images @ own.astype(int) / np.maximum(table["images"].to_numpy(), 1)
        leans = purity >= max(images.membership[:, own].mean(), 1e-12)
    if isinstance(by, pd.Series):
        if not by.index.isin(table.index).all() or by.index.has_duplicates:
            raise ValueError(f"Index the scores by word, from 0 to {len(table) - 1}, once each.")
        score = by.reindex(table.index).to_numpy(float, na_value=np.nan)
        words = np.flatnonzero(leans & ~np.isnan(score))
        return words[np.argsort(-score[words], kind="stable")]
    by = _possible(found, by)
    score = _SCORES[by](found, purity)
    words = np.flatnonzero(leans & (score > 0))
    words = words[np.argsort(-score[words], kind="stable")]
    if by == "representative" and of_class is None:
        classes = pd.Series(table["top class"].cat.codes.to_numpy()[words])
        words = words[np.argsort(classes.groupby(classes).cumcount().to_numpy(), kind="stable")]
    return words


@functools.lru_cache(maxsize=2)
def placement(found: Occurrences) -> pd.DataFrame:
    """For each word, the share of its patches on a `border`, and how `fixed` their place is.

    Fixed is 1 less their spread, as a share of the spread of all patches.
    """
    places = found.features.relative_positions(slice(None))
    variance = sum(_means(found, x**2) - _means(found, x) ** 2 for x in places.T)
    spread = np.sqrt(np.maximum(variance, 0) / max(places.var(axis=0).sum(), 1e-12))
    return pd.DataFrame({"border": _means(found, _on_border(places)), "fixed": 1 - spread})


def _possible(found: Occurrences, by: str) -> str:
    check_choice("A ranking", by, RANKINGS)
    return "detailed" if by == "representative" and not found.class_images.nnz else by


def _representative(found: Occurrences, purity: np.ndarray) -> np.ndarray:
    """The images of its class that show it, times its purity squared."""
    return found.table["images"].to_numpy() * purity**3


def _mixed(found: Occurrences, purity: np.ndarray) -> np.ndarray:
    """The entropy of its images' classes."""
    counts = found.class_images.tocoo()
    share = counts.data / np.bincount(counts.row, counts.data)[counts.row]
    return np.bincount(counts.row, -share * np.log(share), len(purity))


def _detailed(found: Occurrences, purity: np.ndarray) -> np.ndarray:
    """The root of its patches' detail, less on borders, times the log of its images.

    The best are then taken one by one, and a word counts for less if those before it are in the
    same images. Otherwise one kind of object, with the strongest contrast, would fill the screen.
    """
    inside, n_images = 1 - placement(found)["border"].to_numpy(), found.table["images"].to_numpy()
    detail = _means(found, _patch_detail(found.features))
    score = np.sqrt(detail) * inside**2 * np.log(np.maximum(n_images, 1))
    best = np.argsort(-score, kind="stable")[: min(_VARIED_WORDS, np.count_nonzero(score))]
    shares = found.by_image[best].toarray() / found.sizes[best, None]
    left, unseen = score[best], np.ones(shares.shape[1])
    ceiling = score.max()
    for place in range(len(best), 0, -1):
        chosen = (left * (shares @ unseen)).argmax()
        score[best[chosen]] = ceiling + place
        left[chosen] = -np.inf
        unseen[shares[chosen] > 0] *= 0.7
    return score


def _shortcut(found: Occurrences, purity: np.ndarray) -> np.ndarray:
    """How representative it is, times the square of how oddly it is placed."""
    oddness = placement(found).max(axis=1).to_numpy()
    recurs = (found.table["images"].to_numpy() > 2) & (
        np.bincount(found.words, None, len(purity)) > 2
    )
    return _representative(found, purity) * oddness**2 * (recurs & (oddness >= _ODD))


_SCORES: dict[str, Callable[[Occurrences, np.ndarray], np.ndarray]] = {
    "representative": _representative,
    "mixed": _mixed,
    "detailed": _detailed,
    "largest": lambda found, _: found.sizes,
    "single-image": lambda found, _: (found.sizes - 1) * (found.table["images"].to_numpy() == 1),
    "shortcut": _shortcut,
}


def _means(found: Occurrences, values: np.ndarray) -> np.ndarray:
    """Each word's mean of a value for each patch. NaN is left out; a word with none has 0."""
    known, n_words = ~np.isnan(values), len(found.sizes)
    sums = np.bincount(found.words[known], values[known], n_words)
    return sums / np.maximum(np.bincount(found.words[known], minlength=n_words), 1)


def _on_border(places: np.ndarray) -> np.ndarray:
    return np.abs(places - 0.5).max(axis=1) > 0.5 - BORDER


@functools.lru_cache(maxsize=2)
def _patch_detail(features: Features) -> np.ndarray:
    """The contrast of each patch in its weaker direction, in some images; NaN in the rest.

    It is Shi and Tomasi's corner measure, on an image shrunk until the patch is about 7 pixels
    wide. Blank ground has none, nor has a straight edge, and fine texture is averaged away.
    """
    detail = np.full(len(features), np.nan)

    def measure(image: int) -> None:
        rows = np.flatnonzero(features.image_index == image)
        picture = features.images.read(image)
        grey = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY)
        places = picture.from_full(features.positions[rows])
        shrinkage = 2 * features.scales[rows] / picture.zoom.max() / 7
        octaves = np.clip(np.rint(np.log2(shrinkage)), 1, _OCTAVES)
        for octave in range(1, int(octaves.max(initial=0)) + 1):
            grey, here = cv2.pyrDown(grey), octaves == octave
            last = np.array(grey.shape[::-1]) - 1
            x, y = np.clip(np.rint(places[here] / 2**octave), 0, last).astype(int).T
            detail[rows[here]] = np.sqrt(np.abs(cv2.cornerMinEigenVal(grey, 5)[y, x]))

    spaced = np.unique(np.linspace(0, len(features.images) - 1, _MEASURED_IMAGES).astype(int))
    with threads() as pool:
        list(pool.map(measure, [image for image in spaced if not features.images.fault(image)]))
    return detail
