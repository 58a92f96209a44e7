"""All that an explorer shows, as one value. A handler takes a state and gives the next.

A word's number means nothing without its threshold, so gestures on words carry the threshold
that was on the screen. The slider may have moved since.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bowlab.explorer.judgement import Judgement, Verdict
from bowlab.features.features import Features
from bowlab.plots.html import paged
from bowlab.plots.mosaic import members
from bowlab.plots.scene import Scene
from bowlab.runtime.checks import check_choice, check_index, check_range
from bowlab.vocabulary.ranking import NEED_CLASSES, RANKINGS, rank, ranking_title
from bowlab.vocabulary.search import rows_within
from bowlab.vocabulary.tree import WordTree
from bowlab.vocabulary.vocabulary import Vocabulary

PAGE_SIZE = 24  # Patches of a word.
Handler = TypeVar("Handler", bound=Callable[..., "State"])
GESTURES: dict[str, Callable[..., "State"]] = {}


def gesture(handler: Handler) -> Handler:
    """Let the browser call a handler, by its name."""
    GESTURES[handler.__name__] = handler
    return handler


class Ranking(NamedTuple):
    """A ranking's name; or scores by word, and the vocabulary that they are numbered in."""

    by: Any
    scored: Vocabulary | None = None

    def words(self, vocabulary: Vocabulary, of_class: object) -> np.ndarray:
        """In another cut, a word's score is the mean of its patches' scores."""
        if isinstance(self.by, str):
            return _ranked(vocabulary, self.by, of_class)
        scores = self.by
        if self.scored is not None and self.scored is not vocabulary:
            by_patch = scores.reindex(self.scored.occurrences.words)
            scores = by_patch.groupby(vocabulary.occurrences.words).mean()
        return rank(vocabulary, scores, of_class)


_ranked = functools.lru_cache(maxsize=4)(rank)
_cut = functools.lru_cache(maxsize=2)(Vocabulary.cut)


@dataclass(frozen=True, eq=False)
class State:
    """`bowlab.explore` describes the fields that users set."""

    fitted: Vocabulary
    vocabulary: Vocabulary  # The cut on show.
    ranking: Ranking
    contrast: Ranking
    word: int = 0
    patch: int | None = None
    page: int = 0
    words: tuple[int, ...] = ()
    of_class: Any = None
    tab: str = "Words"
    enlarged: bool = False
    opened: Scene | None = None  # The picture that was last asked about.
    visited: Scene | None = None  # The picture on show, unless it is just that of `patch`.
    pointed: int | None = None  # The chosen descriptor of `visited`.
    box: tuple[float, ...] | None = None
    gallery_page: int = 0
    judgement: Judgement | None = None  # questions.py has the handlers of these three.
    cell: tuple | None = None
    cell_page: int = 0
    live: bool = True  # A saved page offers fewer gestures.

    @staticmethod
    def of(vocabulary: Vocabulary) -> "State":
        """The first screen: good words beside bad ones."""
        labelled = vocabulary.occurrences.class_images.nnz > 0
        good, bad = ("representative", "mixed") if labelled else ("detailed", "largest")
        state = State(vocabulary, vocabulary, Ranking(good), Ranking(bad))
        best = state.ranked(state.ranking)
        return state.with_word(best[0] if len(best) else vocabulary.occurrences.sizes.argmax())

    @property
    def features(self) -> Features:
        return self.fitted.occurrences.features

    @property
    def threshold(self) -> float | None:
        return self.vocabulary.threshold

    @property
    def tree(self) -> WordTree:
        return self.fitted.require_tree()

    @property
    def tabs(self) -> list[str]:
        history = ["History"] if self.fitted.tree else []
        model = ["Predictions", "Shortcuts"] if self.judgement else []
        return ["Words", "Map", *history, "Picture", "Search", *model]

    @property
    def members(self) -> np.ndarray:
        """The patches of the selected word, from the most typical."""
        return members(self.vocabulary, self.word)

    @property
    def judged(self) -> Judgement:
        """The classifier, for what cannot do without one."""
        if self.judgement is None:
            raise ValueError("That needs a fitted classifier: use explore(model, validation).")
        return self.judgement

    @property
    def has_validation(self) -> bool:
        return self.judgement is not None and self.judgement.features is not None

    @property
    def validated(self) -> Judgement:
        """The classifier, for what needs its validation images too."""
        if self.judged.features is None:
            raise ValueError("That needs validation images: use explore(model, validation).")
        return self.judged

    @property
    def classes(self) -> list:
        return self.features.images.classes.tolist()

    @property
    def label(self) -> Any:
        """The class that the classifier is questioned about."""
        return self.classes[0] if self.of_class is None else self.of_class

    @property
    def scene(self) -> Scene:
        """The picture on show."""
        image = 0 if self.patch is None else self.features.image_index[self.patch]
        return self.visited or Scene.of(self.fitted, image)

    @property
    def spot(self) -> int | None:
        """The chosen descriptor of `scene`."""
        if self.visited or self.patch is None:
            return self.pointed
        return int((self.scene.patches == self.patch).argmax())

    @property
    def case(self) -> int | None:
        """The validation image that is open."""
        return self.opened.case if self.opened else None

    @property
    def verdict(self) -> Verdict | None:
        """The classifier's answer for the picture that was opened, if that has any patches."""
        if self.judgement is None or self.opened is None or not len(self.opened.features):
            return None
        return self.judgement.verdict(self.opened, self.label)

    def ranked(self, ranking: Ranking) -> np.ndarray:
        """A ranking's words, of the chosen class and among those selected on the map."""
        words = ranking.words(self.vocabulary, self.of_class)
        return words[np.isin(words, self.words)] if self.words else words

    def ranking_choices(self) -> dict[str, Ranking]:
        """The rankings that the menus offer, by title."""
        named = [Ranking(name) for name in RANKINGS if self.classes or name not in NEED_CLASSES]
        choices = [*named, self.ranking, self.contrast]
        return {ranking_title(self.vocabulary, each.by): each for each in choices}

    # Looking at words

    @gesture
    def at(self, threshold: float | None) -> "State":
        """Cut the tree elsewhere. The selection follows its patches."""
        if threshold == self.threshold:
            return self
        threshold = check_range("threshold", threshold)
        is_fitted = threshold == self.fitted.threshold
        vocabulary = self.fitted if is_fitted else _cut(self.fitted, threshold)
        before, after = self.vocabulary.occurrences.words, vocabulary.occurrences.words
        words = tuple(np.unique(after[np.isin(before, self.words)]).tolist())
        word = after[self.patch]
        if self.visited and self.pointed is not None:
            word = self.visited.words(vocabulary)[self.pointed]
        return replace(self, vocabulary=vocabulary, words=words, page=0)._selecting(word)

    def with_word(self, word: int) -> "State":
        """Select a word. The picture stays if it was opened and shows the word."""
        state = self._selecting(check_index("word", word, len(self.vocabulary)))
        opened = self.opened if self.opened is self.visited or self.tab == "Picture" else None
        shows_it = opened is not None and word in opened.words(self.vocabulary)
        return replace(state, visited=opened if shows_it else None, pointed=None, box=None)

    @gesture
    def with_patch(self, patch: int | None) -> "State":
        """Select a patch and its word, and show its picture."""
        if patch is None:
            return self.with_word(self.word)
        patch = check_index("patch", patch, len(self.features))
        state = replace(self, patch=patch, visited=None, pointed=None, box=None)
        return state._selecting(self.vocabulary.occurrences.words[patch])

    @gesture
    def with_page(self, page: int) -> "State":
        _, pages = paged(self.members, 0, PAGE_SIZE)
        return replace(self, page=check_index("page", page, pages))

    @gesture
    def with_words(self, words: Iterable[int]) -> "State":
        numbers = {check_index("A word", word, len(self.vocabulary)) for word in words}
        return replace(self, words=tuple(sorted(numbers)))

    def with_ranking(self, by: str | pd.Series, side: str = "ranking") -> "State":
        rank(self.vocabulary, by)  # It refuses what is impossible.
        chosen: Any = Ranking(by, self.vocabulary if isinstance(by, pd.Series) else None)
        return replace(self, **{side: chosen})

    def with_class(self, label: object) -> "State":
        if label not in [None, *self.classes]:
            raise ValueError(f"There is no class {label!r} among these images.")
        return replace(self, of_class=label, gallery_page=0)

    @gesture
    def with_tab(self, tab: str) -> "State":
        return replace(self, tab=check_choice("tab", tab, self.tabs))

    @gesture
    def with_enlarged(self, enlarged: bool) -> "State":
        return replace(self, enlarged=bool(enlarged))

    @gesture
    def pick_word(self, threshold: float | None, word: int) -> "State":
        return self.at(threshold).with_word(word).at(self.threshold)

    @gesture
    def pick_words(self, threshold: float | None, words: list[int]) -> "State":
        return self.at(threshold).with_words(words).at(self.threshold)

    @gesture
    def pick_nearby(self, threshold: float | None, word: int) -> "State":
        """Select a word, but stay in the picture."""
        state = self.pick_word(threshold, word)
        return replace(state, visited=self.scene, pointed=self.spot)

    @gesture
    def pick_ranking(self, side: str, number: int) -> "State":
        chosen: Any = list(self.ranking_choices().values())[number]
        return replace(self, **{side: chosen})

    @gesture
    def pick_class(self, number: int) -> "State":
        return self.with_class([None, *self.classes][number])

    @gesture
    def name_word(self, threshold: float | None, word: int, name: str) -> "State":
        """Names live in the vocabulary, so this is the one handler that changes something."""
        names = self.at(threshold).vocabulary.names
        names.pop(word, None)
        if name.strip():
            names[word] = name.strip()
        return self

    # Looking at pictures

    def showing(self, scene: Scene) -> "State":
        """Open a picture, and select its commonest word unless it shows the selected one."""
        state = replace(self, opened=scene, visited=scene, pointed=None, box=None)
        words = scene.words(self.vocabulary)
        if self.word in words or not len(words):
            return state
        return state._selecting(np.bincount(words).argmax())

    @gesture
    def with_image(self, image: Any, title: str | None = None) -> "State":
        if image is None:
            return replace(self, opened=None, visited=None, pointed=None, box=None)
        return replace(self.showing(Scene.of(self.fitted, image, title)), tab="Picture")

    @gesture
    def open_shown(self) -> "State":
        scene = self.scene
        return replace(self, opened=scene, visited=scene, pointed=self.spot, tab="Picture")

    @gesture
    def with_gallery_page(self, page: int) -> "State":
        return replace(self, gallery_page=page)

    def pointing(self, scene: Scene, place: np.ndarray) -> "State":
        """Select the patch nearest to a place, in the picture's pixels."""
        if not len(scene.features):
            return self
        gaps = np.linalg.norm(scene.features.positions - place, axis=1)
        return self._at_spot(scene, int(gaps.argmin()))

    @gesture
    def click_picture(self, opened: bool, x: float, y: float) -> "State":
        """`opened` tells which of the two pictures; x and y are shares of its width and height."""
        scene = self.picture(opened)
        return self.pointing(scene, scene.features.sizes()[0] * (x, y) - 0.5)

    @gesture
    def step_in_picture(self, opened: bool, dx: int, dy: int) -> "State":
        """Move to the next patch in a direction."""
        scene = self.picture(opened)
        if self.spot is None or scene is not self.scene:
            return self.click_picture(opened, 0.5, 0.5)
        offsets = scene.features.positions - scene.features.positions[self.spot]
        ahead = offsets @ (dx, dy)
        # A step to the side costs three times as much as one straight on.
        costs = np.where(ahead > 0, 3 * np.linalg.norm(offsets, axis=1) - 2 * ahead, np.inf)
        return self._at_spot(scene, int(costs.argmin())) if (ahead > 0).any() else self

    @gesture
    def drag_box(self, opened: bool, *shares: float) -> "State":
        scene = self.picture(opened)
        corners = np.sort(np.reshape(shares, (2, 2)), axis=0) * scene.features.sizes()[0] - 0.5
        state = self.pointing(scene, corners.mean(axis=0))
        has_patches = len(rows_within(scene.features, *corners)) > 0
        return replace(state, box=tuple(corners.flat) if has_patches else None, tab="Search")

    def picture(self, opened: bool) -> Scene:
        """The large picture of the Picture tab, or the one on show beside the tabs."""
        return self.opened if opened and self.opened else self.scene

    def _at_spot(self, scene: Scene, spot: int) -> "State":
        patch = self.patch if scene.patches[spot] < 0 else int(scene.patches[spot])
        state = replace(self, patch=patch, visited=scene, pointed=spot, box=None)
        return state._selecting(scene.words(self.vocabulary)[spot])

    def _selecting(self, word: Any) -> "State":
        """With this word selected, and one of its patches if it has any."""
        state = replace(self, word=int(word), page=self.page if word == self.word else 0)
        if self.patch is not None and self.vocabulary.occurrences.words[self.patch] == word:
            return state
        return replace(state, patch=int(state.members[0]) if len(state.members) else None)
