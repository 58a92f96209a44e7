"""The explorer: linked views of a vocabulary or a classifier."""

import json
from typing import Any

import ipywidgets
import numpy as np
from traitlets import Any as AnyTrait
from traitlets import CInt, Tuple, observe, validate

from bowlab.classify.metrics import confusion
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.models.explanation import patch_contributions
from bowlab.plots.curves import confusion_plot, precision_plot
from bowlab.plots.figure import Plot, image_plot
from bowlab.plots.html import Html, beside, legend, tag
from bowlab.plots.mosaic import Mosaic
from bowlab.plots.word_map import map_plot
from bowlab.runtime.checks import check_choice, check_range
from bowlab.runtime.files import PathLike
from bowlab.widgets.curve_pane import CountsPane, CurvePane
from bowlab.widgets.image_pane import ImagePane
from bowlab.widgets.judgement import Judgement
from bowlab.widgets.map_pane import MapPane
from bowlab.widgets.model_panes import PredictionPane, ShortcutPane
from bowlab.widgets.pane import Pane
from bowlab.widgets.panel import View
from bowlab.widgets.selection import Numbers, Scene, Selection
from bowlab.widgets.word_panes import HistoryPane, RankingPane, WordPane

_ALL = object()  # A menu whose value is None shows as blank.


def explore(subject: object, validation: Images | None = None, **selection: Any) -> "Explorer":
    """Open linked views of a vocabulary, a fitted `…Words` algorithm or a fitted classifier.

    Parameters
    ----------
    validation : labelled ImageSet or Features, optional
        Images that a classifier has not seen, for its predictions and score. If you go on to
        switch words off, these have helped to choose: keep other images for the final test.
    **selection
        First values for the attributes below.

    Returns
    -------
    Explorer
        These attributes can be read, set and observed:

        - `threshold`: the cut of `CPMWords`. `vocabulary` is the vocabulary on show.
        - `word`, `patch` and `page`: the word, the row of its features, and its page of patches.
        - `words`: the selection on the map, to which the rankings are limited.
        - `ranking`, `contrast` and `of_class`: the two rankings and the class filter.
        - `cell` (true and predicted class) and `case` (the number of a validation image).
        - `words_off`: words to ignore, numbered as in the classifier's own vocabulary wherever the
          slider is. `model` is the classifier, trained again without them.
    """
    view = Explorer(subject, validation)
    with view.together():
        # A word's number depends on the threshold, so that goes first.
        for name, value in sorted(selection.items(), key=lambda item: item[0] != "threshold"):
            setattr(view, check_choice("A selection", name, view.trait_names()), value)
    return view


class Explorer(Selection, View):
    """What `explore` returns."""

    cell = Tuple(AnyTrait(), AnyTrait(), default_value=None, allow_none=True)
    case = CInt(None, allow_none=True)
    words_off = Numbers()

    def __init__(self, subject: object, validation: Images | None = None) -> None:
        View.__init__(self)
        Selection.__init__(self, subject)
        self.model = subject if isinstance(subject, BagOfWordsClassifier) else None
        self.judgement: Judgement | None = None
        if validation is not None:
            if self.model is None:
                raise TypeError("Validation images need a fitted BagOfWordsClassifier.")
            features = self.model.features(validation)
            histograms = self.fitted.histograms(features, pyramid=self.model.pyramid)
            self.judgement = Judgement(self.model, features, histograms)
        self.first_model, self.first_judgement = self.model, self.judgement
        self._case_scene: Scene | None = None
        self._drawing = False
        self._lay_out_panes()
        with self.together():
            self.words_off = self.model.words_off_ if self.model else []

    def _lay_out_panes(self) -> None:
        self.rankings, self.word_pane, self.image_pane = (
            RankingPane(self),
            WordPane(self),
            ImagePane(self),
        )
        self.tabs: dict[str, Pane] = {"Words": self.rankings, "Map": MapPane(self)}
        if self.cpm:
            self.tabs["History"] = HistoryPane(self)
        if self.model:
            self.tabs |= {"Predictions": PredictionPane(self), "Shortcuts": ShortcutPane(self)}
        self.tab = ipywidgets.ToggleButtons(options=list(self.tabs), style={"button_width": "auto"})
        self.tab.observe(lambda _: self.changed(), "value")
        classes = [(str(name), name) for name in self.features.images.classes.tolist()]
        menu = ipywidgets.Dropdown(options=[("All classes", _ALL), *classes], tooltip="Class")
        menu.layout = {
            "width": "130px",
            "margin": "2px 2px 2px auto",
            "display": None if classes else "none",
        }
        self.class_menu = self.rankings.bind(menu, "of_class")
        top: list[Pane] = [CurvePane(self), CountsPane(self)] if self.cpm else [CountsPane(self)]
        self.always = [*top, self.word_pane, self.image_pane]
        left = [
            *(pane.widget for pane in top),
            ipywidgets.HBox([self.tab, menu], layout={"flex_flow": "row wrap"}),
            *(pane.widget for pane in self.tabs.values()),
        ]
        columns = [
            ipywidgets.VBox(left, layout={"width": "59%", "margin": "0 2% 0 0"}),
            ipywidgets.VBox(
                [self.word_pane.widget, self.image_pane.widget], layout={"width": "39%"}
            ),
        ]
        self.lay_out(ipywidgets.HBox(columns, layout={"max_width": "1100px"}))

    @property
    def names(self) -> tuple:
        """The words' names, for noticing that they have changed."""
        return tuple(self.vocabulary.names.items())

    @property
    def label(self) -> object:
        """The class that the classifier is questioned about."""
        return self.features.images.classes[0] if self.of_class is None else self.of_class

    def cases(self) -> np.ndarray:
        """The numbers of the validation images in `cell`."""
        if self.judgement is None or self.cell is None:
            return np.empty(0, int)
        truth, output = self.judgement.truth, self.judgement.output
        return np.flatnonzero((truth == self.cell[0]) & (output == self.cell[1]))

    def heat(self) -> np.ndarray | None:
        """Each patch's contribution to the prediction, if the image on show is the `case`."""
        if self.judgement is None or self.case is None or self.scene is not self._case_scene:
            return None
        assert self.scene is not None
        explanation = self.judgement.explain(self.case, self.label)
        return patch_contributions(explanation, self.scene.words(self.fitted))

    def figure(self, what: str = "words") -> Plot:
        """A figure of the "words", "word", "image", "curve", "map" or "confusion" on show."""
        makers = {
            "words": lambda: Mosaic([r for m in self.rankings.mosaics() for r in m.rows]).figure(),
            "word": lambda: self.word_pane.page()[0].figure(),
            "image": lambda: image_plot(self.image_pane.picture()[0]),
            "map": lambda: map_plot(self.vocabulary),
        }
        if cpm := self.cpm:
            makers["curve"] = lambda: precision_plot(cpm, self.threshold)
        if (judged := self.judgement) and not judged.images.multilabel:
            makers["confusion"] = lambda: confusion_plot(
                {"": confusion(judged.truth, judged.output)}
            )
        return makers[check_choice("what", what, makers)]()

    def save(self, path: PathLike, what: str = "words") -> None:
        """Write `figure(what)` as .png, .svg or .pdf."""
        self.figure(what).save(path)

    def still(self) -> Html:
        curve = self.figure("curve") if self.cpm else ""
        return tag(
            "div", curve, beside(*self.rankings.mosaics()), legend(self.features.images.classes)
        )

    def changed(self) -> None:
        self._drawing = True  # Controls that are set to match are not new gestures.
        try:
            with self.showing_errors():
                self.class_menu.value = _ALL if self.of_class is None else self.of_class
                for name, pane in self.tabs.items():
                    pane.widget.layout.display = None if name == self.tab.value else "none"
                for pane in (*self.always[:-2], self.tabs[self.tab.value], *self.always[-2:]):
                    pane.refresh()
        finally:
            self._drawing = False

    def act(self, action: str, value: Any) -> None:
        """Carry out a gesture."""
        if self._drawing:
            return
        with self.showing_errors(), self.together():
            if action.startswith("model ") and self.cpm:
                self.threshold = self.cpm.threshold_
            match action:
                case "word here" | "model word":
                    self._select_word_in_scene(int(value))
                case "model patch":
                    self.patch = value
                case "words":
                    self.words = list(value)
                case "of_class":
                    self.of_class = None if value is _ALL else value
                case "cell":
                    self.cell = tuple(json.loads(value))
                case "switch":
                    self.words_off = sorted({*self.words_off} ^ {int(value)})
                case "name":
                    self.rename(value.strip())
                case "spot" | "step":
                    self._move_spot(np.array(value), relative=action == "step")
                case _:
                    setattr(self, action, value)

    def _select_word_in_scene(self, word: int) -> None:
        scene, spot = self.scene, self.spot
        self.word = word
        self.scene, self.spot = scene, spot

    def _move_spot(self, value: np.ndarray, relative: bool) -> None:
        """To a place, as fractions of the image; or to the next patch in a direction."""
        assert self.scene is not None
        features = self.scene.features
        if not relative or self.spot is None:
            size = (
                features.images.read(0).full_size
                if features.image_sizes is None
                else features.image_sizes[0]
            )
            self.point_at(*((0.5 if relative else value) * np.array(size) - 0.5))
            return
        offsets = features.positions - features.positions[self.spot]
        ahead, distances = offsets @ value, np.linalg.norm(offsets, axis=1)
        if (ahead > 0).any():
            self.select_spot(
                self.scene, int(np.where(ahead > 0, 3 * distances - 2 * ahead, np.inf).argmin())
            )

    @validate("case")
    def _check_case(self, proposal: Any) -> int | None:
        if proposal.value is not None:
            if self.judgement is None:
                raise ValueError("Cases are validation images: use explore(model, validation).")
            check_range("case", proposal.value, 0, len(self.judgement.images) - 1)
        return proposal.value

    @validate("words_off")
    def _retrain(self, proposal: Any) -> list[int]:
        words, first = sorted(set(proposal.value)), self.first_model
        if first is None:
            if words:
                raise ValueError("Only a classifier has words to switch off.")
        elif words == first.words_off_:
            self.model, self.judgement = first, self.first_judgement
        else:
            self.model = first.without(words, instead=True)
            if judged := self.judgement:
                self.judgement = Judgement(self.model, judged.features, judged.all_histograms)
        return words

    @observe("cell")
    def _show_first_case(self, change: Any) -> None:
        self.case = next(iter(self.cases()), None)

    @observe("case")
    def _show_case(self, change: Any) -> None:
        self.scene = self.spot = self._case_scene = None
        if self.judgement is not None and change.new is not None:
            self.scene = self._case_scene = Scene(self.judgement.features.of_images(change.new))
