"""The explorer as one web page that needs no kernel and no network."""

import html
import json
import re
from dataclasses import replace
from typing import Any

from bowlab.classify.intervals import score_estimate
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.plots import model_panes, questions, word_panes
from bowlab.plots.curve_pane import curve_pane, slider_stops
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, div, legend, menu, note, tag
from bowlab.plots.judgement import Judgement
from bowlab.plots.page import Page
from bowlab.plots.picture_panes import places
from bowlab.plots.state import GESTURES, State
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike
from bowlab.vocabulary.words import vocabulary_of

_WORD_GESTURES = re.compile(r'data-action="(pick_word|model_word)" data-value="([^"]*)"')
_INTRODUCTION = (
    "Each picture was cut into small patches, and patches that look alike were grouped. A group is "
    "a visual word. Here a word is a row of its typical patches, each underlined in the colour of "
    "its picture's class. Click a word to see more of its patches, and where they come from."
)
_CLASSIFIER = (
    "The classifier knows a picture only by how often each word occurs in it. It was scored on "
    "pictures that it was not trained on. Click a count to see its pictures."
)
_OPTIMISM = "If the pictures below helped to choose them, the score is optimistic."
_CASES = (
    "Hits are this class's pictures that it recognised, misses those that it did not, and false "
    "alarms other pictures that it took for this class. Under each are the two words that did most "
    "to decide it, with their shares of the score."
)
_SHORTCUTS = (
    "These words belong to one class, and lie on the pictures' borders or always in one place. "
    "Some are true parts of well-aligned objects. Frames, captions and rulers are not: they give "
    "the class away here, and will not elsewhere."
)
_SLIDER = (
    "The threshold says how unlike two patches may be and still share a word. Move the slider: "
    "on the left nearly every patch is a word by itself, and on the right all have merged. Cluster "
    "precision is high when words keep to one class and yet recur in many pictures."
)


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
    check_count("rows", rows)
    check_count("patches", patches)
    opening = replace(state, live=False, enlarged=False, words=(), page=0, opened=None, cell=None)
    state = replace(opening, of_class=None)
    images = state.features.images
    with _Atlas(path, f"The visual words of {images.name}") as page:
        sections = []
        if state.judgement and state.judgement.features is not None:
            sections += _model_sections(page, opening, state.judgement)
        if len(images.classes):
            suspects = replace(model_panes.suspects(state, rows, 2 * patches), title="")
            shown = page.open_words(state, suspects)
            sections.append(_section("Words that look like shortcuts", _SHORTCUTS, shown))
        sections += _word_sections(page, opening, rows, patches)
        close = tag("button", "Close", class_="link close")
        aside = tag("aside", close, tag("div", _word(state), id="word", aria_live="polite"))
        header = tag("header", tag("h1", page.title), _facts(state), tag("p", _INTRODUCTION))
        page.write(div("explorer", tag("main", header, legend(images.classes), *sections), aside))


class _Atlas(Page):
    """A page on which every word that is shown can be opened."""

    def open_words(self, state: State, shown: Any) -> Html:
        """Add what each word in some panes opens to."""
        content = tag("div", shown)
        for name, values in dict.fromkeys(_WORD_GESTURES.findall(content)):
            action = GESTURES[name], *json.loads(html.unescape(values))
            if action not in self:
                self.add(action, word=_word(GESTURES[name](state, *action[1:])))
        return content


def _word(state: State) -> Html:
    return tag(
        "div", tag("div", word_panes.word_patches(state), word_panes.spread(state)), places(state)
    )


def _section(title: str, about: str, *content: object) -> Html:
    return tag("section", tag("h2", title), tag("p", about) if about else "", *content)


def _facts(state: State) -> Html:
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
    return tag("dl", *(tag("dt", name) + tag("dd", fact) for name, fact in facts.items()))


def _setting(estimator: object) -> str:
    """A constructor call, less the folders of any path in it."""
    return re.sub(r"""(?<=['"])[^'"]*[/\\]""", "", " ".join(repr(estimator).split()))


def _class_menu(page: _Atlas, opening: State, pane: str, draw: Any) -> Html:
    """A menu of the classes, over what `draw` gives for the state of each."""
    first = opening.classes.index(opening.label)
    drawn = []
    for number, label in enumerate(opening.classes):
        state = opening.with_class(label)
        drawn.append(page.open_words(state, draw(state)))
        page.add((State.pick_class, pane, number), **{pane: drawn[-1]})
    choice = tag("label", "Class ", menu((State.pick_class, pane), "Class", opening.classes, first))
    return choice + tag("div", drawn[first], id=pane)


def _model_sections(page: _Atlas, opening: State, judgement: Judgement) -> list[Html]:
    report = _class_menu(page, opening, "report", model_panes.class_report)
    by_class = _section("Hits, misses and false alarms", _CASES, report)
    if judgement.multilabel:
        return [by_class]
    state = replace(opening, of_class=None)
    counts = model_panes.counts_on_show(state).stack()
    mistakes = counts[[true != predicted for true, predicted in counts.index]]
    worst = mistakes.idxmax() if mistakes.any() else counts.idxmax()
    drawn = {}
    for cell in counts[counts > 0].index:
        drawn[cell] = tag("div", *model_panes.case_images(replace(state, cell=cell, cell_page=0)))
        page.add((questions.with_cell, cell), cell=drawn[cell])
    both = beside(model_panes.matrix(state), tag("div", drawn[worst], id="cell"))
    return [_section("What it takes for what", _CLASSIFIER, both), by_class]


def _word_sections(page: _Atlas, opening: State, rows: int, patches: int) -> list[Html]:
    state = replace(opening, of_class=None)

    def ranked(cut: State) -> Html:
        rankings = beside(*word_panes.rankings(cut, rows, patches))
        return page.open_words(cut, curve_pane(cut) + rankings)

    def listed(cut: State, words: Any) -> Html:
        shown = word_panes.word_rows(cut, words, 2 * patches)
        return word_panes.sized(cut, shown, "", 2 * patches).html()

    def best_of_class(own: State) -> Html:
        return listed(own, own.ranked(own.ranking)[:rows])

    if tree := state.fitted.tree:
        for threshold in dict.fromkeys([*slider_stops(tree, live=False), state.fitted.threshold]):
            page.add((State.at, threshold), cut=ranked(state.at(threshold)))
    sections = [_section("The words", _SLIDER if tree else "", tag("div", ranked(state), id="cut"))]
    if names := list(state.vocabulary.names):
        sections.append(_section("Named words", "", page.open_words(state, listed(state, names))))
    if state.classes:
        own = _class_menu(page, opening, "own", best_of_class)
        sections.append(_section("Each class's words", "", own))
    return [*sections, note("Made with bowlab. This page holds small copies of the pictures.")]
