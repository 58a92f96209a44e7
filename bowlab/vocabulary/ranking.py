"""Orders in which to look at words. Each ranking is a score for every word; highest goes first."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bowlab.datasets.splitting import turns
from bowlab.runtime.checks import check_choice
from bowlab.vocabulary.occurrences import Occurrences
from bowlab.vocabulary.patch_traits import detail, placement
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
_ODD = 0.75  # A possible shortcut is at least this much on borders, or in one place.
_VARIED_WORDS = 200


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
    purity, leans = _purity(found, of_class)
    if isinstance(by, pd.Series):
        if not by.index.isin(found.table.index).all() or by.index.has_duplicates:
            raise ValueError(f"Index the scores by word, from 0 to {len(purity) - 1}, once each.")
        score = by.reindex(found.table.index).to_numpy(float, na_value=np.nan)
        return _highest_first(score, leans & ~np.isnan(score))
    by = _possible(found, by)
    score = _SCORES[by](found, purity)
    words = _highest_first(score, leans & (score > 0))
    if by == "representative" and of_class is None:
        classes = found.table["top class"].cat.codes.to_numpy()
        words = words[np.argsort(turns(classes[words]), kind="stable")]
    return words


def _highest_first(score: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    words = np.flatnonzero(wanted)
    return words[np.argsort(-score[words], kind="stable")]


def _purity(found: Occurrences, of_class: object) -> tuple[np.ndarray, np.ndarray | bool]:
    """Each word's purity for a class, by default its top one, and whether it leans to that."""
    images = found.features.images
    if of_class is None:
        return found.table["purity"].to_numpy(), True
    if of_class not in images.classes.tolist():
        raise ValueError(f"There is no class {of_class!r} among these images.")
    own = images.classes == of_class
    purity = found.class_images @ own.astype(int) / np.maximum(found.n_images, 1)
    return purity, (purity > 0) & (purity >= images.membership[:, own].mean())


def _possible(found: Occurrences, by: str) -> str:
    check_choice("A ranking", by, RANKINGS)
    return "detailed" if by == "representative" and not found.class_images.nnz else by


def _representative(found: Occurrences, purity: np.ndarray) -> np.ndarray:
    """The images of its class that show it, times its purity squared."""
    return found.n_images * purity**3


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
    inside = 1 - placement(found)["border"].to_numpy()
    score = np.sqrt(detail(found)) * inside**2 * np.log(np.maximum(found.n_images, 1))
    best = _highest_first(score, score > 0)[:_VARIED_WORDS]
    shares = found.by_image[best].toarray() / found.sizes[best, None]
    left = score[best]
    unseen = np.ones(shares.shape[1])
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
    n_shown = np.bincount(found.words, minlength=len(purity))
    recurs = (found.n_images > 2) & (n_shown > 2)
    return _representative(found, purity) * oddness**2 * (recurs & (oddness >= _ODD))


_SCORES: dict[str, Callable[[Occurrences, np.ndarray], np.ndarray]] = {
    "representative": _representative,
    "mixed": _mixed,
    "detailed": _detailed,
    "largest": lambda found, _: found.sizes,
    "single-image": lambda found, _: (found.sizes - 1) * (found.n_images == 1),
    "shortcut": _shortcut,
}
