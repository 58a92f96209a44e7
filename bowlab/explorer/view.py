"""The explorer: linked views of a vocabulary or a classifier, drawn from one state."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from IPython import get_ipython
from traitlets import Bunch, TraitType

from bowlab.datasets.pixels import read_picture
from bowlab.explorer import model_panes, picture_panes, questions, word_panes
from bowlab.explorer.atlas import first_state, save_page
from bowlab.explorer.curve_pane import Curve, counts, curve, curve_pane
from bowlab.explorer.state import GESTURES, State, gesture
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.plots.display import beside
from bowlab.plots.html import Html, div, legend, link, menu, tag
from bowlab.plots.page import is_page
from bowlab.runtime.checks import check_choice
from bowlab.runtime.files import PathLike
from bowlab.widgets.view import OPEN, View

if TYPE_CHECKING:
    from bowlab.plots.figure import Plot

_PANES = {
    "Words": word_panes.rankings_pane,
    "Map": word_panes.map_pane,
    "History": word_panes.history_pane,
    "Picture": picture_panes.picture_pane,
    "Search": picture_panes.search_pane,
    "Predictions": model_panes.predictions_pane,
    "Shortcuts": model_panes.shortcuts_pane,
}
# The mosaics and pictures of each export. A tab's is under its own name.
_EXPORTS: dict[str, Callable[[State], list]] = {
    "words": word_panes.rankings,
    "word": lambda state: [word_panes.word_patches(state)],
    "image": lambda state: [picture_panes.shown_picture(state)],
    "map": lambda state: [word_panes.word_grid(state)],
    "history": word_panes.history,
    "picture": lambda state: picture_panes.opened_map(state).parts(),
    "search": picture_panes.matches,
    "predictions": lambda state: model_panes.case_images(state) + model_panes.reasons(state),
    "shortcuts": model_panes.leant_on,
}


def explore(subject: object, validation: Images | None = None, **selection: Any) -> "Explorer":
    """Open linked views of a vocabulary, a fitted `…Words` algorithm or a fitted classifier.

    Parameters
    ----------
    subject : a vocabulary, or a fitted algorithm or classifier
    validation : labelled ImageSet or Features, optional
        Images that a classifier has not seen, for its predictions and score. If you go on to
        switch words off, these have helped to choose: keep other images for the final test.
    **selection
        First values for the attributes below, in any order.

    Returns
    -------
    Explorer
        It has `rename`, `point_at`, `refit` and `save`. These can be read, set and observed:

        - `threshold`: the cut, for words from a tree. `vocabulary` is the vocabulary on show.
        - `word`, `patch` and `page`: the word, the row of its features, and its page of patches.
        - `words`: the selection on the map, to which the rankings are limited.
        - `ranking` and `contrast`: names of rankings, or Series of scores by word.
        - `of_class`, `tab` and `enlarged`: the class filter, the open tab, and larger patches.
        - `image`: a picture to open: a path, an array, or the number of a training image.
        - `cell` (true and predicted class) and `case` (the number of a validation image).
        - `words_off`: words to ignore, numbered as in the classifier's own vocabulary wherever the
          slider is. `model` is the classifier, trained again without them.

    Examples
    --------
    >>> from bowlab import DenseSIFT, KMeansWords
    >>> view = explore(KMeansWords(3).fit(DenseSIFT().extract([np.eye(64)])), word=2)
    >>> view.rename("a slope")
    >>> view.vocabulary.names
    {2: 'a slope'}
    """
    settable = [name for name, each in vars(Explorer).items() if getattr(each, "handler", None)]
    for name in selection:
        check_choice("A selection", name, settable)
    state = first_state(subject, validation)
    for name in sorted(selection, key=settable.index):
        state = getattr(Explorer, name).handler(state, selection[name])
    return Explorer(state)


class Attribute(TraitType):
    """A trait that holds nothing. It reads the explorer's state, and sets it through a handler."""

    def __init__(self, read: Callable[[State], Any], handler: Callable | None = None) -> None:
        super().__init__()
        self.read, self.handler = read, handler

    def get(self, obj: Any, cls: Any = None) -> Any:
        return self.read(obj.state)

    def set(self, obj: Any, value: Any) -> None:
        if self.handler is None:
            raise AttributeError(f"{self.name} follows from the other attributes. Set those.")
        if not obj.closed:
            obj.show(self.handler(obj.state, value))


def _opened_image(state: State) -> Any:
    scene = state.opened
    if scene is None:
        return None
    return scene.features.images.paths[0] if scene.image is None else scene.image


class Explorer(View):
    """What `explore` returns. Its keywords take effect in the order of these attributes."""

    threshold = Attribute(lambda state: state.threshold, State.at)
    words_off = Attribute(
        lambda state: [*state.judgement.model.words_off_] if state.judgement else [],
        questions.with_words_off,
    )
    of_class = Attribute(lambda state: state.of_class, State.with_class)
    ranking = Attribute(lambda state: state.ranking.by, State.with_ranking)
    contrast = Attribute(
        lambda state: state.contrast.by, functools.partial(State.with_ranking, side="contrast")
    )
    words = Attribute(lambda state: list(state.words), State.with_words)
    cell = Attribute(lambda state: state.cell, questions.with_cell)
    case = Attribute(lambda state: state.case, questions.with_case)
    image = Attribute(_opened_image, State.with_image)
    word = Attribute(lambda state: state.word, State.with_word)
    patch = Attribute(lambda state: state.patch, State.with_patch)
    page = Attribute(lambda state: state.page, State.with_page)
    tab = Attribute(lambda state: state.tab, State.with_tab)
    enlarged = Attribute(lambda state: state.enlarged, State.with_enlarged)
    vocabulary = Attribute(lambda state: state.vocabulary)
    model = Attribute(lambda state: state.judgement and state.judgement.model)

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        if state.has_validation:
            state.judged.score  # noqa: B018 The wait belongs to the cell, and not to a click.
        self.redraw()
        _watch_cells()

    def close(self) -> None:
        """Take the view off the screen, and let go of its model."""
        super().close()
        vars(self).pop("state", None)

    def show(self, state: State) -> None:
        """Move to a state, and tell the observers of each attribute that differs."""
        before, self.state = self.state, state
        try:
            self.redraw()
        except BaseException:
            self.state = before  # Python must not hold what the screen does not show.
            raise
        _follow_names()
        for name, attribute in vars(Explorer).items():
            if not isinstance(attribute, Attribute):
                continue
            old, new = attribute.read(before), attribute.read(state)
            if old is not new and not np.array_equal(old, new):
                self.notify_change(Bunch(name=name, old=old, new=new, owner=self, type="change"))

    def rename(self, name: str) -> None:
        """Name the selected word. The name is saved with the vocabulary; "" removes it."""
        self.show(self.state.name_word(self.threshold, self.word, str(name)))

    def point_at(self, x: float, y: float) -> None:
        """Select the word of the patch nearest to a place in the image on show, in its pixels."""
        self.show(self.state.pointing(self.state.scene, np.array([x, y])))

    def refit(self) -> BagOfWordsClassifier:
        """The classifier of the vocabulary on show: `model`, unless the slider has moved.

        Otherwise it is trained again. A word is then off if most of its patches were.
        """
        state, model = self.state, self.state.judged.model
        if state.vocabulary is state.fitted:
            return model
        again = model.with_vocabulary(state.vocabulary)
        words = state.vocabulary.occurrences.words
        was_off = np.isin(state.fitted.occurrences.words, model.words_off_)
        off = np.flatnonzero(2 * np.bincount(words, was_off) > np.bincount(words))
        return again.without(off) if len(off) else again

    def figure(self, what: str | None = None) -> "Plot":
        """A figure of the open tab; or of a named tab, "word", "image", "curve" or "confusion"."""
        from bowlab.plots import printing  # Matplotlib is slow to import.

        state = self.state
        tabs = [tab.lower() for tab in state.tabs]
        others = ["word", "image", "confusion", *(["curve"] if state.fitted.tree else [])]
        what = check_choice("what", what or self.tab.lower(), tabs + others)
        title = f"{state.features.images.name}: {counts(state)}"
        if what == "curve":
            return printing.curve_plot(Curve.of(state), title)
        if what == "confusion":
            title = model_panes.score(state.validated).striptags()
            return printing.confusion_plot(state.validated.confusion, title)
        if not (parts := _EXPORTS[what](state)):
            raise ValueError(f"The {what} tab shows no pictures yet. Choose a cell or an image.")
        if what == "predictions" and state.opened is state.scene:
            parts = [picture_panes.shown_picture(state), *model_panes.reasons(state)]
        return printing.sheet(parts, title)

    def save(self, path: PathLike, what: str | None = None) -> None:
        """Write the whole explorer as an .html page, or `figure(what)` as .png, .svg or .pdf."""
        if is_page(path):
            save_page(self.state, path)
        else:
            self.figure(what).save(path)

    def act(self, action: str, values: list) -> None:
        self.show(GESTURES[action](self.state, *values))

    def draw(self) -> Html:
        state = self.state
        self.names_drawn = dict(state.fitted.name_store)
        pane = div("pane", tag("div", model_panes.switched_off(state)), _PANES[state.tab](state))
        left = tag("div", curve_pane(state), _tab_bar(state), pane)
        right = tag("div", word_panes.word_pane(state), picture_panes.shown_pane(state))
        return div("explorer", left, right, data_drop=open_file.__name__)

    def still(self) -> Html:
        state = self.state
        top = curve(state) if state.fitted.tree else ""
        parts = _EXPORTS[state.tab.lower()](state) or word_panes.rankings(state)
        pictures = beside(*parts, picture_panes.shown_picture(state))
        return tag("div", top, div("heading", counts(state)), pictures, legend(state.classes))


def _tab_bar(state: State) -> Html:
    """The tabs, and the menu of classes."""
    tabs = [
        link((State.with_tab, tab), tab, class_=None, aria_pressed=str(tab == state.tab).lower())
        for tab in state.tabs
    ]
    chosen = [None, *state.classes].index(state.of_class)
    classes = menu((State.pick_class,), "Class", ["All classes", *state.classes], chosen)
    return div("tabs", *tabs, classes if state.classes else "")


@gesture
def open_file(state: State, name: str, content: bytes | None = None) -> State:
    """Open a picture that was dropped on the view."""
    if content is None:
        raise ValueError(f"{name} is over 10 MB. Set view.image to its path instead.")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / Path(name).name
        file.write_bytes(content)
        return state.with_image(read_picture(file).pixels, name)


def _follow_names(*ignored: object) -> None:
    """Redraw the explorers whose words have been named elsewhere: in another one, or in a cell."""
    for view in list(OPEN):
        if isinstance(view, Explorer) and view.names_drawn != view.state.fitted.name_store:
            view.redraw()


@functools.cache
def _watch_cells() -> None:
    if shell := get_ipython():
        shell.events.register("post_run_cell", _follow_names)
