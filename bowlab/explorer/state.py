"""All that an explorer shows, as one value. A handler takes a state and gives the next.

One word is selected, by way of one of its patches, and any click may change that. Each tab also has
a question of its own: the picture that is open, the query, the cell. It stays until the next.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bowlab.explorer.judgement import Judgement, Verdict
from bowlab.features.features import Features
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.plots.html import paged
from bowlab.plots.scene import Scene
from bowlab.runtime.checks import check_choice, check_index, check_range
from bowlab.vocabulary.ranking import rank
from bowlab.vocabulary.vocabulary import Vocabulary, vocabulary_of

PAGE_SIZE, CELL_PAGE_SIZE = 24, 12  # Patches of a word, and pictures of a cell.
Handler = TypeVar("Handler", bound=Callable[..., "State"])
GESTURES: dict[str, Callable[..., "State"]] = {}


def gesture(handler: Handler) -> Handler:
    """Let the browser call a handler, by its name."""
    GESTURES[handler.__name__] = handler
    return handler


class Ranking(NamedTuple):
    """A ranking's name; or scores by word, and the vocabulary that they are numbered in."""

    by: Any
    scored: Any = None


class Spot(NamedTuple):
    """A place in a picture: the row of a descriptor, and perhaps a box round it."""

    scene: Scene
    row: Any = None
    box: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class State:
    """`bowlab.explore` describes the fields that users set."""

    fitted: Vocabulary
    vocabulary: Vocabulary  # The cut on show.
    ranking: Ranking
    contrast: Ranking
    peak: str = ""  # How the fitted threshold was found, as in `CPMWords.peak_`.
    judgement: Judgement | None = None  # It is behind `words_off` until the state is `settled`.
    words_off: tuple[int, ...] = ()
    tab: str = "Words"
    of_class: Any = None
    enlarged: bool = False
    live: bool = True  # A saved page offers fewer gestures.
    # The selection.
    word: int = 0
    patch: int | None = None  # None only if the vocabulary keeps no patch of the word.
    page: int = 0
    pointed: Spot | None = None  # The picture that was opened or clicked since.
    # The tabs' questions.
    dragged: Any = ()  # A patch of each word that was chosen on the map.
    opened: Scene | None = None
    query: Spot | None = None
    cell: tuple | None = None
    pages: dict[str, int] = field(default_factory=dict)  # Of the tabs' lists, by name.
    # `cached(f)` remembers f's last few results. A view's states share it, and it dies with them.
    cached: Callable = field(default_factory=lambda: functools.cache(functools.lru_cache(4)))

    @staticmethod
    def of(subject: object, validation: Images | None = None) -> "State":
        """What an explorer of a vocabulary, an algorithm or a classifier opens on."""
        vocabulary = vocabulary_of(subject)
        labelled = vocabulary.occurrences.class_images.nnz > 0
        good, bad = ("representative", "mixed") if labelled else ("detailed", "largest")
        peak = getattr(getattr(subject, "words_", subject), "peak_", "")
        state = State(vocabulary, vocabulary, Ranking(good), Ranking(bad), peak)
        best = [*state.ranked(state.ranking)[:1], vocabulary.occurrences.sizes.argmax()]
        state = state.with_word(best[0])
        if isinstance(subject, BagOfWordsClassifier):
            judgement = Judgement(subject, validation)
            state = replace(state, judgement=judgement, words_off=tuple(subject.words_off_))
            if figure := judgement.distinctive:
                tiles = [
                    tile for rows in figure.rows.values() for row in rows for tile in row.tiles
                ]
                return (state.with_patch(tiles[0].number) if tiles else state).with_tab("Classes")
        elif validation is not None:
            raise TypeError(
                "Validation images need a fitted BagOfWordsClassifier. To look at one picture's "
                "words, write explore(words, image=picture)."
            )
        return state

    @property
    def features(self) -> Features:
        return self.fitted.occurrences.features

    @property
    def classes(self) -> list:
        return self.features.images.classes.tolist()

    @property
    def label(self) -> Any:
        """The class that the classifier is questioned about."""
        return self.classes[0] if self.of_class is None else self.of_class

    @property
    def tabs(self) -> list[str]:
        history = ["History"] if self.fitted.tree else []
        tabs = ["Words", "Map", *history, "Picture", "Search"]
        tabs = ["Classes", *tabs, "Predictions", "Shortcuts"] if self.judgement else tabs
        return [*tabs, "My words"]

    @gesture
    def with_tab(self, tab: str) -> "State":
        """Open a tab. One that has no question yet starts from the picture on the right."""
        state = replace(self, tab=check_choice("tab", tab, self.tabs))
        if tab == "Picture":
            return replace(state, opened=self.opened or self.shown.scene)
        return replace(state, query=self.query or self.shown) if tab == "Search" else state

    def with_class(self, label: object) -> "State":
        if label not in [None, *self.classes]:
            raise ValueError(f"There is no class {label!r} among these images.")
        return replace(self, of_class=label).turn("gallery", 0)

    @gesture
    def put(self, name: str, value: Any) -> "State":
        """Set a field on which no other depends."""
        return replace(self, **{name: value})

    @gesture
    def turn(self, name: str, page: int) -> "State":
        return replace(self, pages=self.pages | {name: page})

    # Words

    @property
    def threshold(self) -> float | None:
        return self.vocabulary.threshold

    @property
    def members(self) -> np.ndarray:
        """The patches of the selected word, from the most typical."""
        return self.vocabulary.occurrences.members(self.word)

    @property
    def words(self) -> list[int]:
        """The words that are chosen on the map."""
        return np.unique(self.vocabulary.occurrences.words[list(self.dragged)]).tolist()

    def ranked(self, ranking: Ranking) -> np.ndarray:
        """A ranking's words, of the chosen class. In another cut, patches carry their scores."""
        scores, found = ranking.by, self.vocabulary.occurrences
        if isinstance(scores, str):
            return self.cached(rank)(self.vocabulary, scores, self.of_class)
        if ranking.scored is not self.vocabulary:
            scores = scores.reindex(ranking.scored.occurrences.words).groupby(found.words).mean()
        return rank(self.vocabulary, scores, self.of_class)

    @gesture
    def at(self, threshold: float | None) -> "State":
        """Cut the tree elsewhere. The selected word is the one that has the selected patch."""
        if threshold == self.threshold:
            return self
        cut, threshold = self.fitted, check_range("threshold", threshold)
        if threshold != cut.threshold:
            cut = self.cached(Vocabulary.cut)(cut, threshold)
        return replace(self, vocabulary=cut, word=int(cut.occurrences.words[self.patch]), page=0)

    @gesture
    def with_n_words(self, n_words: int) -> "State":
        return self.at(self.fitted.require_tree().threshold_for(n_words))

    def with_word(self, word: int) -> "State":
        """Select a word, by its most typical patch unless it is selected already."""
        word = check_index("word", word, len(self.vocabulary))
        if word == self.word and self.patch is not None:
            return self
        patch = next(map(int, self.vocabulary.occurrences.members(word)), None)
        return replace(self, word=word, patch=patch, page=0, pointed=None)

    @gesture
    def pick_word(self, threshold: float | None, word: int) -> "State":
        """Select a word that was seen at a threshold. The slider may have moved since."""
        return self.at(threshold).with_word(word).at(self.threshold)

    @gesture
    def with_patch(self, patch: int) -> "State":
        word = self.vocabulary.occurrences.words[check_index("patch", patch, len(self.features))]
        return replace(self.with_word(word), patch=int(patch), pointed=None)

    def with_page(self, page: int) -> "State":
        _, pages = paged(self.members, 0, PAGE_SIZE)
        return replace(self, page=check_index("page", page, pages))

    def with_words(self, words: Iterable[int]) -> "State":
        numbers = [check_index("A word", word, len(self.vocabulary)) for word in words]
        members = self.vocabulary.occurrences.members
        return replace(self, dragged=[patch for word in numbers for patch in members(word)[:1]])

    def with_ranking(self, by: str | pd.Series, side: str = "ranking") -> "State":
        state = self.put(side, Ranking(by, self.vocabulary))
        state.ranked(getattr(state, side))  # It refuses what is impossible.
        return state

    # Pictures

    def scene_of(self, image: Any) -> Scene:
        """The scene of a training image's number, or of a path or an array."""
        if isinstance(image, Integral):
            return self.cached(Scene.of)(self.fitted, int(image))
        return Scene.of(self.fitted, image)

    @property
    def shown(self) -> Spot:
        """The picture on the right: that of the patch, unless one was opened or clicked since."""
        if self.pointed or self.patch is None:
            return self.pointed or Spot(self.scene_of(0))
        scene = self.scene_of(self.features.image_index[self.patch])
        return Spot(scene, int((scene.patches == self.patch).argmax()))

    def pointing(self, spot: Spot) -> "State":
        """Select the word at a spot. In the Search tab, that spot is the next query."""
        state = self.with_word(spot.scene.words(self.vocabulary)[spot.row])
        patch = spot.scene.patches[spot.row]
        query = spot if self.tab == "Search" else self.query
        return replace(state.with_patch(patch) if patch >= 0 else state, pointed=spot, query=query)

    @gesture
    def with_image(self, image: Any) -> "State":
        if image is None:
            return replace(self, opened=None).with_tab(self.tab)
        return self.opening(self.scene_of(image))

    def opening(self, scene: Scene, tab: str = "Picture") -> "State":
        """Open a picture, and show it on the right too, until a patch of another is selected."""
        return replace(self, opened=scene, pointed=Spot(scene), tab=tab)

    # The classifier. Its words are those of the fitted cut, wherever the slider is.

    @property
    def judged(self) -> Judgement:
        """The classifier, for what cannot do without one."""
        if self.judgement is None:
            raise ValueError("That needs a fitted classifier: use explore(model, validation).")
        return self.judgement

    @property
    def has_validation(self) -> bool:
        return self.judgement is not None and self.judgement.held is not None

    @property
    def validated(self) -> Judgement:
        """The classifier, for what needs its validation images too."""
        if self.judged.held is None:
            raise ValueError("That needs validation images: use explore(model, validation).")
        return self.judged

    @property
    def case(self) -> int | None:
        """The validation image that is open."""
        return self.opened.case if self.opened else None

    @property
    def verdict(self) -> Verdict | None:
        """The classifier's answer for the picture that is open, if that has any patches."""
        if self.judgement is None or self.opened is None or not len(self.opened.features):
            return None
        return self.cached(Judgement.verdict)(self.judgement, self.opened, self.label)

    @gesture
    def model_word(self, word: int) -> "State":
        """Select one of the classifier's words, at the threshold where it is one."""
        return self.at(self.fitted.threshold).with_word(word)

    @gesture
    def model_patch(self, patch: int) -> "State":
        return self.at(self.fitted.threshold).with_patch(patch)

    @gesture
    def with_cell(self, cell: Any) -> "State":
        """Choose a cell of the confusion matrix, and open its first image."""
        if cell is None:
            return replace(self.with_case(None), cell=None)
        classes = self.validated.confusion.index.union(self.classes).tolist()
        is_pair = isinstance(cell, tuple | list) and len(cell) == 2
        if not is_pair or any(name not in classes for name in cell):
            raise ValueError(f"A cell is a (true, predicted) pair from {classes}, not {cell!r}.")
        first = next(iter(self.judged.cases(cell)), None)
        return replace(self.with_case(first), cell=tuple(cell))

    @gesture
    def with_case(self, case: int | None) -> "State":
        """Open a validation image, its cell and page, and the word that did most for its answer."""
        if case is None:
            return self if self.case is None else self.with_image(None)
        judgement = self.validated
        scene = judgement.scene(check_index("case", case, len(judgement.images)))
        state = replace(self, opened=scene)
        if not judgement.multilabel:
            cell = judgement.truth[case].item(), judgement.output[case].item()
            place = int(np.searchsorted(judgement.cases(cell), case))
            state = replace(state, cell=cell).turn("cell", place // CELL_PAGE_SIZE)
        reasons = state.verdict.explanation.contributions.index if state.verdict else []
        state = state.pick_word(self.fitted.threshold, reasons[0]) if len(reasons) else state
        return state.opening(scene, "Predictions")

    @gesture
    def switch(self, words: Iterable[int], off: bool) -> "State":
        """Mark some words as off or on. That is instant, as nothing is trained yet."""
        now = set(self.words_off)
        return replace(self, words_off=tuple(sorted(now | {*words} if off else now - {*words})))

    def with_words_off(self, words: Iterable[int]) -> "State":
        numbers = {check_index("A word", word, len(self.fitted)) for word in words}
        return replace(self, words_off=tuple(sorted(numbers))).settled()

    @property
    def off_on_show(self) -> tuple[int, ...]:
        """The words of the cut on show that are off: those most of whose patches are."""
        if self.vocabulary is self.fitted or not self.words_off:
            return self.words_off
        words = self.vocabulary.occurrences.words
        is_off = np.isin(self.fitted.occurrences.words, self.words_off)
        return tuple(np.flatnonzero(2 * np.bincount(words, is_off) > np.bincount(words)).tolist())

    @property
    def is_settled(self) -> bool:
        return self.words_off == tuple(self.judgement.model.words_off_ if self.judgement else ())

    def settled(self) -> "State":
        """With a classifier that has been trained without the words that are off."""
        if self.is_settled:
            return self
        judgement = self.cached(Judgement.without)(self.judged.first, self.words_off)
        return replace(self, judgement=judgement)
