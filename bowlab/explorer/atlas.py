"""The explorer as one web page that needs no kernel and no network."""

import html
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

import pandas as pd

from bowlab.explorer import rows as word_panes
from bowlab.explorer import selection
from bowlab.explorer import threshold as top
from bowlab.explorer.state import GESTURES, State
from bowlab.explorer.tabs import predictions, shortcuts
from bowlab.explorer.tabs import words as words_tab
from bowlab.models.bag_of_words import Images
from bowlab.plots.colours import YELLOW
from bowlab.plots.curve import slider_stops
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, div, legend, menu, tag
from bowlab.plots.page import TEMPLATES, Page
from bowlab.plots.pictures import Annotated
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike

_WORD_GESTURES = re.compile(r'data-action="(pick_word|model_word)" data-value="([^"]*)"')
_OPTIMISM = "If the pictures below helped to choose them, the score is optimistic."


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
    save_page(State.of(words, validation), path, rows, patches)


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
            dragged=(),
            page=0,
            of_class=None,
            opened=None,
            cell=None,
        )

    def confusion(self) -> Html:
        """The matrix, beside the images of its commonest mistake."""
        counts = predictions.counts_on_show(self.state).stack()
        mistakes = counts[[true != predicted for true, predicted in counts.index]]
        worst = mistakes.idxmax() if mistakes.any() else counts.idxmax()
        drawn = {}
        for cell in counts[counts > 0].index:
            images = predictions.case_images(replace(self.state, cell=cell, pages={}))
            drawn[cell] = tag("div", *images)
            self.add((State.with_cell, cell), cell=drawn[cell])
        return beside(predictions.matrix(self.state), tag("div", drawn[worst], id="cell"))

    def class_reports(self) -> Html:
        return self._by_class("report", class_report)

    def suspects(self) -> Html:
        suspects = shortcuts.suspects(self.state, self.rows, 2 * self.patches)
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
        rankings = beside(*words_tab.parts(cut, self.rows, self.patches))
        return self._opening_words(cut, top.pane(cut) + rankings)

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
    patches = tag("div", selection.word_patches(state), selection.spread(state))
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
    if judgement is not None and judgement.held:
        score = judgement.held.estimate(judgement.output)
        meaning = f" {judgement.held.measure}, with a 95% interval over {score.evidence}"
        facts["Score"] = tag("b", f"{score:.1%}") + meaning
    return facts


def _setting(estimator: object) -> str:
    """A constructor call, less the folders of any path in it."""
    return re.sub(r"""(?<=['"])[^'"]*[/\\]""", "", " ".join(repr(estimator).split()))


def class_report(state: State, length: int = 3) -> Html:
    """Some of a class's hits, misses and false alarms, each with the words that decided it."""
    judgement, label = state.validated, state.label

    def card(case: int) -> Html:
        scene = judgement.scene(case)
        picture = Annotated(scene.features, caption=scene.title, height=200)
        if not len(scene.features):
            return picture.html()
        verdict = judgement.verdict(scene, label)
        shares = verdict.explanation.contributions
        if judgement.multilabel and verdict.explanation.value <= 0:
            shares = shares.iloc[::-1]
        picture = replace(verdict.explanation.picture(), title="", caption=scene.title, height=200)
        picture.caption += f", taken for {verdict.answer}"
        return div(
            "card",
            picture,
            word_panes.sized(state, word_panes.weighted_rows(state, shares.head(2))),
        )

    sections = []
    for name, cases in judgement.outcomes(label).items():
        title = name if judgement.multilabel else f"{name}: {len(cases):,}"
        sections += [div("heading", title), div("cards", *map(card, cases[:length].tolist()))]
    return tag("div", *sections)


def places(state: State) -> Html:
    """The selected word's most typical patches, in their pictures."""
    images = state.features.image_index[state.members]
    pictures = []
    for image in pd.unique(images)[:4]:
        own = state.features.take(state.members[images == image]).of_images(image)
        picture = Annotated(own, outlined=range(len(own)), ink=YELLOW, merged=len(own) > 2)
        pictures.append(replace(picture, caption=own.images.title(0)))
    return tag("div", div("heading", "Where it is found"), div("places", *pictures))
