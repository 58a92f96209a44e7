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
    "representative": "Most typical of one class",
    "mixed": "Most evenly shared among the classes",
    "detailed": "Detailed words that recur",
    "largest": "Most common",
    "single-image": "Found in only one picture",
    "shortcut": "Possible shortcuts, at the edge or in one place",
}
NEED_CLASSES = ("representative", "mixed", "shortcut")
_MISPLACED = 0.75  # A possible shortcut is at least this much on borders, or in one place.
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

    With `of_class`, only those that are at least as frequent in it as in the other classes.
    Without, the classes take turns among the representative words.
    """
    found = vocabulary.occurrences
    classes = found.table["top class"].cat.codes.to_numpy()
    wanted = np.ones(len(classes), bool)
    if of_class is not None:
        classes = np.full(len(classes), found.class_place(of_class))
        wanted = _purity(found, classes) * found.n_classes > 1 - 1e-9
    if isinstance(by, pd.Series):
        if not by.index.isin(found.table.index).all() or by.index.has_duplicates:
            raise ValueError(f"Index the scores by word, from 0 to {len(classes) - 1}, once each.")
        score = by.reindex(found.table.index).to_numpy(float, na_value=np.nan)
        return _highest_first(score, wanted & ~np.isnan(score))
    by = _possible(found, by)
    score = _SCORES[by](found, classes)
    words = _highest_first(score, wanted & (score > 0))
    if by == "representative":
        words = words[np.argsort(turns(classes[words]), kind="stable")]
    return words


def _highest_first(score: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    words = np.flatnonzero(wanted)
    return words[np.argsort(-score[words], kind="stable")]


def _purity(found: Occurrences, classes: np.ndarray) -> np.ndarray:
    """Each word's share in one of the `classes`, which has a class's place for every word."""
    return found.class_shares[np.arange(len(classes)), 1 + classes]


def _possible(found: Occurrences, by: str) -> str:
    check_choice("A ranking", by, RANKINGS)
    return "detailed" if by == "representative" and not found.class_images.nnz else by


def _representative(found: Occurrences, classes: np.ndarray) -> np.ndarray:
    """The share of its class's images that show it, times its purity squared.

    The class is given one more image, so that a class of one does not make every word perfect.
    """
    sizes = found.features.images.membership.sum(axis=0)
    showing = found.class_images[np.arange(len(classes)), classes] * (classes >= 0)
    return showing / (sizes[classes] + 1) * _purity(found, classes) ** 2


def _mixed(found: Occurrences, classes: np.ndarray) -> np.ndarray:
    """The entropy of its shares in the classes."""
    shares = found.class_shares.tocoo()
    return np.bincount(shares.row, -shares.data * np.log(shares.data), len(classes))


def _detailed(found: Occurrences, classes: np.ndarray) -> np.ndarray:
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


def _shortcut(found: Occurrences, classes: np.ndarray) -> np.ndarray:
    """How representative it is, times the square of how much it keeps to borders or one place."""
    if not found.class_images.nnz:
        return np.zeros(len(classes))
    misplaced = placement(found).max(axis=1).to_numpy()
    n_shown = np.bincount(found.words, minlength=len(classes))
    recurs = (found.n_images > 2) & (n_shown > 2)
    return _representative(found, classes) * misplaced**2 * (recurs & (misplaced >= _MISPLACED))


_SCORES: dict[str, Callable[[Occurrences, np.ndarray], np.ndarray]] = {
    "representative": _representative,
    "mixed": _mixed,
    "detailed": _detailed,
    "largest": lambda found, _: found.sizes,
    "single-image": lambda found, _: (found.sizes - 1) * (found.n_images == 1),
    "shortcut": _shortcut,
}
