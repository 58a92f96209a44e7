"""What the explorer is looking at. Its panes read this, and clicks and Python both write it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from traitlets import Any as AnyTrait
from traitlets import CFloat, CInt, Enum, HasTraits, List, observe, validate

from bowlab.features.features import Features
from bowlab.plots.mosaic import vocabulary_of
from bowlab.runtime.checks import check_range
from bowlab.vocabulary.cpm import CPMWords
from bowlab.vocabulary.neighbours import nearest_centres
from bowlab.vocabulary.occurrences import RANKINGS
from bowlab.vocabulary.vocabulary import Vocabulary


class Scene:
    """All the descriptors of one image. `patches` are their rows in the vocabulary's, or -1."""

    def __init__(self, features: Features, patches: np.ndarray | None = None) -> None:
        self.features = features
        self.patches = np.full(len(features), -1) if patches is None else patches

    @classmethod
    def of_training_image(cls, kept: Features, image: int) -> "Scene":
        """A vocabulary may keep only a sample of an image's patches, so it is described again."""
        rows, own = np.flatnonzero(kept.image_index == image), kept.of_images(image)
        whole = own if kept.extractor is None else kept.extractor.extract(own.images)
        if len(whole) <= len(own):
            return cls(own, rows)
        frames = [np.column_stack([f.positions, f.scales, f.angles]) for f in (own, whole)]
        patches = np.full(len(whole), -1)
        patches[nearest_centres(*frames)] = rows
        return cls(whole, patches)

    def words(self, vocabulary: Vocabulary) -> np.ndarray:
        """The word of each descriptor."""
        words, unseen = vocabulary.occurrences.words[self.patches], np.flatnonzero(self.patches < 0)
        if len(unseen):
            words[unseen] = vocabulary.quantise(self.features.take(unseen))
        return words


class Numbers(List):
    """A list of whole numbers that can be set from an array or a range too."""

    def validate(self, owner: Any, value: Any) -> list[int]:
        return [int(number) for number in value]


class Selection(HasTraits):
    """The state of an explorer. `bowlab.explore` describes the traits."""

    threshold = CFloat(math.nan)
    word = CInt(-1)
    patch = CInt(None, allow_none=True)
    words = Numbers()
    ranking = Enum(list(RANKINGS), "representative")
    contrast = Enum(list(RANKINGS), "mixed")
    of_class = AnyTrait(None)
    page = CInt(0)

    def __init__(self, subject: object) -> None:
        HasTraits.__init__(self)
        self.fitted = self.vocabulary = vocabulary_of(subject)
        self.features = self.fitted.occurrences.features
        algorithm = getattr(subject, "words_", subject)
        self.cpm = algorithm if isinstance(algorithm, CPMWords) else None
        self.scene: Scene | None = None
        self.spot: int | None = None  # The chosen descriptor of the scene.
        self._depth = 1
        # Words are renumbered at every threshold, so names are pinned to patches.
        found = self.fitted.occurrences
        self._pinned = {p: n for w, n in self.fitted.names.items() for p in found.members(w)[:1]}
        if self.cpm:
            self.threshold = self.cpm.threshold_
        if not found.class_images.nnz:
            self.contrast = "single-image" if len(found.rank("single-image")) else "largest"
        self.word = next(iter(found.rank()), 0)
        self._depth = 0

    def changed(self) -> None:
        """Called once after each change, when everything that follows from it has changed too."""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Make several changes as one."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
        if not self._depth:
            self.changed()

    def notify_change(self, change: Any) -> None:
        with self.together():
            super().notify_change(change)

    def rename(self, name: str) -> None:
        """Name the selected word. The name is saved with the vocabulary; "" removes it."""
        name = str(name)
        words, fitted_words = self.vocabulary.occurrences.words, self.fitted.occurrences.words
        with self.together():
            old = self.vocabulary.names.pop(self.word, None)
            for patch in [p for p, n in self._pinned.items() if (words[p], n) == (self.word, old)]:
                del self._pinned[patch]
                self.fitted.names.pop(int(fitted_words[patch]), None)
            if name:
                self.vocabulary.names[self.word] = name
            if name and self.patch is not None:
                self._pinned[self.patch] = name
                self.fitted.names.setdefault(int(fitted_words[self.patch]), name)

    def point_at(self, x: float, y: float) -> None:
        """Select the word of the patch nearest to a place in the image on show, in its pixels."""
        if self.scene is None or not len(self.scene.features):
            return
        gaps = np.linalg.norm(self.scene.features.positions - (x, y), axis=1)
        self.select_spot(self.scene, int(gaps.argmin()))

    def select_spot(self, scene: Scene, spot: int) -> None:
        """Show a scene, and select one of its descriptors and that descriptor's word."""
        with self.together():
            if scene.patches[spot] >= 0:
                self.patch = scene.patches[spot]
            else:
                self.word = self.vocabulary.quantise(scene.features.take(np.array([spot])))[0]
            self.scene, self.spot = scene, spot

    @validate("threshold")
    def _check_threshold(self, proposal: Any) -> float:
        if self.cpm is None:
            raise ValueError("Only CPMWords have a threshold to move.")
        return check_range("threshold", proposal.value)

    @validate("word", "words", "patch")
    def _check_numbers(self, proposal: Any) -> Any:
        limit = len(self.features if proposal.trait.name == "patch" else self.vocabulary)
        for number in [] if proposal.value is None else np.atleast_1d(proposal.value).tolist():
            check_range(proposal.trait.name, number, 0, limit - 1)
        return proposal.value

    @validate("of_class")
    def _check_class(self, proposal: Any) -> Any:
        if proposal.value not in [None, *self.features.images.classes]:
            raise ValueError(f"There is no class {proposal.value!r} among these images.")
        return proposal.value

    @observe("threshold")
    def _cut(self, change: Any) -> None:
        assert self.cpm is not None
        before = self.vocabulary.occurrences.words
        if change.new == self.cpm.threshold_:
            self.vocabulary = self.fitted
        else:
            self.vocabulary = self.cpm.cut(change.new)
        after = self.vocabulary.occurrences.words
        if self.vocabulary is not self.fitted:
            self.vocabulary.names = {int(after[patch]): n for patch, n in self._pinned.items()}
        self.words = np.unique(after[np.isin(before, self.words)]).tolist()
        if self.patch is not None:
            self.word, self.page = after[self.patch], 0

    @observe("word")
    def _find_patch(self, change: Any) -> None:
        found, self.page = self.vocabulary.occurrences, 0
        if not found.sizes[change.new]:
            self.patch = None
        elif self.patch is None or found.words[self.patch] != change.new:
            self.patch = found.members(change.new)[0]

    @observe("patch")
    def _find_word(self, change: Any) -> None:
        self.scene = self.spot = None  # The image pane finds them when it next draws.
        if change.new is not None:
            self.word = self.vocabulary.occurrences.words[change.new]

    def find_scene(self) -> Scene | None:
        """The image on show: by default, that of the selected patch."""
        if self.scene is None and self.patch is not None:
            image = int(self.features.image_index[self.patch])
            self.scene = Scene.of_training_image(self.features, image)
            self.spot = int((self.scene.patches == self.patch).argmax())
        return self.scene
