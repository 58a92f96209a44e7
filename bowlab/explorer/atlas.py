"""The explorer as one web page that needs no kernel and no network."""

import html
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from bowlab.classify.intervals import score_estimate
from bowlab.explorer import model_panes, questions, word_panes
from bowlab.explorer.curve_pane import curve_pane, slider_stops
from bowlab.explorer.judgement import Judgement
from bowlab.explorer.picture_panes import places
from bowlab.explorer.state import GESTURES, State
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, legend, menu, tag
from bowlab.plots.page import TEMPLATES, Page
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike
from bowlab.vocabulary.vocabulary import vocabulary_of

_WORD_GESTURES = re.compile(r'data-action="(pick_word|model_word)" data-value="([^"]*)"')
_OPTIMISM = "If the pictures below helped to choose them, the score is optimistic."


def first_state(subject: object, validation: Images | None = None) -> State:
    """What an explorer of a vocabulary, an algorithm or a classifier opens on."""
    state = State.of(vocabulary_of(subject))
    if isinstance(subject, BagOfWordsClassifier):
        features = None if validation is None else subject.features(validation)
        return replace(state, judgement=Judgement(subject, features))
    if validation is not None:
        raise TypeError(
            "Validation images need a fitted BagOfWordsClassifier. To look at one picture's "
            "words, write explore(words, image=picture)."
        )
    return state


def save_atlas(
    words: object,
    path: PathLike,
    *,
    validation: Images | None = None,
    rows: int = 6,
    patches: int = 6,
) -> None:
    """Write the explorer as one web page, which needs no kernel and no network.

    It holds small copies of the pictures that it shows, and their file and folder names.

    Parameters
    ----------
    words : a vocabulary, or a fitted algorithm or classifier
    path : a file name that ends in .html
    validation : labelled ImageSet or Features, optional
        Images that a classifier has not seen, for its score and its mistakes.
    rows, patches : int
        The words of each ranking, and the patches in a word's row.

    Examples
    --------
    >>> import tempfile, numpy, bowlab
    >>> words = bowlab.KMeansWords(3).fit(bowlab.DenseSIFT().extract([numpy.eye(64)]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_atlas(words, f"{folder}/words.html")
    """
    save_page(first_state(words, validation), path, rows, patches)


def save_page(state: State, path: PathLike, rows: int = 6, patches: int = 6) -> None:
    """Write the page of a state. It opens at that state's threshold, rankings and word."""
    with _Atlas(state, path, check_count("rows", rows), check_count("patches", patches)) as atlas:
        body = TEMPLATES.get_template("atlas.html").render(
            atlas=atlas,
            state=atlas.state,
            facts=_facts(state),
            legend=legend(state.classes),
            word=_word(atlas.state),
        )
        atlas.write(Html(body))


class _Atlas(Page):
    """The sections of atlas.html. Each gives its first drawing, and adds those of its gestures."""

    def __init__(self, state: State, path: PathLike, rows: int, patches: int) -> None:
        super().__init__(path, f"The visual words of {state.features.images.name}")
        self.rows, self.patches = rows, patches
        self.chosen = state  # The menus of classes start at its class.
        self.state = replace(
            state,
            live=False,
            enlarged=False,
            words=(),
            page=0,
            of_class=None,
            opened=None,
            cell=None,
        )

    def confusion(self) -> Html:
        """The matrix, beside the images of its commonest mistake."""
        counts = model_panes.counts_on_show(self.state).stack()
        mistakes = counts[[true != predicted for true, predicted in counts.index]]
        worst = mistakes.idxmax() if mistakes.any() else counts.idxmax()
        drawn = {}
        for cell in counts[counts > 0].index:
            images = model_panes.case_images(replace(self.state, cell=cell, cell_page=0))
            drawn[cell] = tag("div", *images)
            self.add((questions.with_cell, cell), cell=drawn[cell])
        return beside(model_panes.matrix(self.state), tag("div", drawn[worst], id="cell"))

    def class_reports(self) -> Html:
        return self._by_class("report", model_panes.class_report)

    def suspects(self) -> Html:
        suspects = model_panes.suspects(self.state, self.rows, 2 * self.patches)
        return self._opening_words(self.state, replace(suspects, title=""))

    def cuts(self) -> Html:
        """The two rankings, at each stop of the slider."""
        fitted = self.state.fitted
        if fitted.tree:
            stops = slider_stops(fitted.tree, live=False)
            for threshold in dict.fromkeys([*stops, fitted.threshold]):
                self.add((State.at, threshold), cut=self._ranked(self.state.at(threshold)))
        return tag("div", self._ranked(self.state), id="cut")

    def named_words(self) -> Html:
        named = self._listed(self.state, self.state.vocabulary.names)
        return self._opening_words(self.state, named)

    def class_words(self) -> Html:
        return self._by_class(
            "own", lambda state: self._listed(state, state.ranked(state.ranking)[: self.rows])
        )

    def _ranked(self, cut: State) -> Html:
        rankings = beside(*word_panes.rankings(cut, self.rows, self.patches))
        return self._opening_words(cut, curve_pane(cut) + rankings)

    def _listed(self, state: State, words: Iterable[int]) -> Html:
        rows = word_panes.word_rows(state, words, 2 * self.patches)
        return word_panes.sized(state, rows, "", 2 * self.patches).html()

    def _by_class(self, pane: str, draw: Callable[[State], Html]) -> Html:
        """A menu of the classes, over what `draw` gives for the state of each."""
        classes = self.state.classes
        drawn = []
        for number, label in enumerate(classes):
            state = self.state.with_class(label)
            drawn.append(self._opening_words(state, draw(state)))
            self.add((State.pick_class, pane, number), **{pane: drawn[-1]})
        first = classes.index(self.chosen.label)
        choice = tag("label", "Class ", menu((State.pick_class, pane), "Class", classes, first))
        return choice + tag("div", drawn[first], id=pane)

    def _opening_words(self, state: State, shown: object) -> Html:
        """Some content, after adding what each word in it opens to."""
        content = tag("div", shown)
        for name, values in dict.fromkeys(_WORD_GESTURES.findall(content)):
            action = GESTURES[name], *json.loads(html.unescape(values))
            if action not in self:
                self.add(action, word=_word(GESTURES[name](state, *action[1:])))
        return content


def _word(state: State) -> Html:
    patches = tag("div", word_panes.word_patches(state), word_panes.spread(state))
    return tag("div", patches, places(state))


def _facts(state: State) -> dict[str, str]:
    """The data, the settings and the score."""
    images, judgement = state.features.images, state.judgement
    classes = f" of {count(len(images.classes), 'class')}" if len(images.classes) else ""
    facts: dict[str, str] = {"Data": f"{count(len(images), 'training picture')}{classes}"}
    if state.features.extractor is not None:
        facts["Patches"] = _setting(state.features.extractor)
    facts["Words"] = f"{len(state.fitted):,}"
    if judgement is not None:
        model, machine = judgement.model, judgement.model.classifier_
        if model.words_ is not None:
            facts["Words"] += f", by {_setting(model.words_)}"
        pyramid = f", pyramid of {model.pyramid_} levels" if model.pyramid_ > 1 else ""
        power = f", counts to the power {model.power_:g}" if model.power_ != 1 else ""
        facts["Classifier"] = f"{type(machine).__name__}, {machine.kernel} kernel{pyramid}{power}"
        if model.words_off_:
            facts["Switched off"] = f"{count(len(model.words_off_), 'word')}. {_OPTIMISM}"
    if judgement is not None and judgement.features is not None:
        score = score_estimate(judgement.images, judgement.truth, judgement.output)
        meaning = f" {judgement.measure}, with a 95% interval over {score.evidence}"
        facts["Score"] = tag("b", f"{score:.1%}") + meaning
    return facts


def _setting(estimator: object) -> str:
    """A constructor call, less the folders of any path in it."""
    return re.sub(r"""(?<=['"])[^'"]*[/\\]""", "", " ".join(repr(estimator).split()))
