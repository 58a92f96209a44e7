"""The explorer: linked views of a vocabulary or a classifier, drawn from one state."""

import functools
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from IPython import get_ipython
from traitlets import Bunch, TraitType

from bowlab.explorer import selection, status, threshold
from bowlab.explorer.atlas import save_page
from bowlab.explorer.pointing import point
from bowlab.explorer.state import GESTURES, State, gesture
from bowlab.explorer.tabs import (
    classes,
    history,
    my_words,
    picture,
    predictions,
    search,
    shortcuts,
    words,
)
from bowlab.explorer.tabs import map as word_grid
from bowlab.models.bag_of_words import BagOfWordsClassifier, Images
from bowlab.plots import printing
from bowlab.plots.captions import origin, sample_note
from bowlab.plots.curve import Curve
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, div, legend, link, menu, note, tag
from bowlab.plots.page import is_page
from bowlab.runtime.checks import check_choice
from bowlab.runtime.files import PathLike
from bowlab.vocabulary.vocabulary import Vocabulary
from bowlab.widgets.view import OPEN, View

if TYPE_CHECKING:
    from bowlab.plots.figure import Plot

# Each tab's module, and what it says to a newcomer.
_TABS: dict[str, tuple[Any, str]] = {
    "Classes": (
        classes,
        "Each group of four patches is one word. Click a word to see more of it on the right.",
    ),
    "Words": (
        words,
        "Each row is a word: a group of patches that look alike. Click one to see more of it.",
    ),
    "Map": (
        word_grid,
        "Each patch stands for a word, and like is next to like. Click one, or drag over several.",
    ),
    "History": (history, "How the selected word grows as t rises. Click a row to move t past it."),
    "Picture": (picture, "Choose a picture to see which word each part of it belongs to."),
    "Search": (
        search,
        "Click a spot or drag a box on either picture, to find it in other pictures.",
    ),
    "Predictions": (predictions, ""),
    "Shortcuts": (
        shortcuts,
        "A shortcut, such as a frame or a caption, gives a class away here but not elsewhere.",
    ),
    "My words": (
        my_words,
        "The words that you have named or switched off. Do either under the word on the right.",
    ),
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
        A widget with `rename`, `point_at`, `refit`, `save` and `close`. These attributes can be
        read, set, observed and linked:

        - `threshold` or `n_words`: the cut, for words from a tree. `vocabulary` is that cut.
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
    settable = [name for name, each in _ATTRIBUTES.items() if each.handler]
    state = State.of(subject, validation)
    for name in sorted(
        selection, key=lambda name: settable.index(check_choice("A selection", name, settable))
    ):
        state = _ATTRIBUTES[name].handler(state, selection[name])
    return Explorer(state)


class Attribute(TraitType):
    """A trait that holds nothing. It reads the explorer's state, and sets it through a handler."""

    def __init__(self, read: Callable[[State], Any], handler: Any = None) -> None:
        super().__init__()
        self.read, self.handler = read, handler

    def get(self, obj: Any, cls: Any = None) -> Any:
        return self.read(obj.state.settled() if self.name == "model" else obj.state)

    def set(self, obj: Any, value: Any) -> None:
        if self.handler is None:
            raise AttributeError(f"{self.name} follows from the other attributes. Set those.")
        obj.apply(self.handler, value)


def _opened_image(state: State) -> Any:
    if (scene := state.opened) is None:
        return None
    return scene.features.images.paths[0] if scene.image is None else scene.image


def _with_validation_image(state: State, number: int | None) -> State:
    """Users number all the images that they gave, and the state only those that are no copies."""
    numbers = [None] if number is None else state.validated.held.numbers.tolist()
    if number not in numbers:
        raise ValueError(f"There is no validation image {number!r}, or it copies a training image.")
    return state.with_case(None if number is None else numbers.index(number))


class Explorer(View):
    """What `explore` returns. Its keywords take effect in the order of these attributes."""

    _css = View._css + (Path(__file__).parent / "explorer.css").read_text(encoding="utf-8")

    n_words = Attribute(lambda state: len(state.vocabulary), State.with_n_words)
    threshold = Attribute(attrgetter("threshold"), State.at)
    words_off = Attribute(lambda state: list(state.words_off), State.with_words_off)
    of_class = Attribute(attrgetter("of_class"), State.with_class)
    ranking = Attribute(attrgetter("ranking.by"), State.with_ranking)
    contrast = Attribute(
        attrgetter("contrast.by"), functools.partial(State.with_ranking, side="contrast")
    )
    words = Attribute(attrgetter("words"), State.with_words)
    cell = Attribute(attrgetter("cell"), State.with_cell)
    case = Attribute(
        lambda state: None if state.case is None else int(state.judged.held.numbers[state.case]),
        _with_validation_image,
    )
    image = Attribute(_opened_image, State.with_image)
    word = Attribute(attrgetter("word"), State.with_word)
    patch = Attribute(attrgetter("patch"), State.with_patch)
    page = Attribute(attrgetter("page"), State.with_page)
    tab = Attribute(attrgetter("tab"), State.with_tab)
    enlarged = Attribute(attrgetter("enlarged"), lambda state, on: state.put("enlarged", bool(on)))
    vocabulary = Attribute(
        lambda state: state.cached(Vocabulary.with_off)(state.vocabulary, state.off_on_show)
    )
    model = Attribute(lambda state: state.judgement and state.judgement.model)

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.redraw()
        _watch_cells()

    def apply(self, handler: Callable[..., State], *values: Any) -> None:
        """Move to the state that a handler gives, and tell the observers of what has changed."""
        if self.closed:
            return
        with self.lock:
            before, self.state = self.state, handler(self.state, *values)
            after = self.state
            try:
                self.redraw()
            except BaseException:
                self.state = before  # Python must not hold what the screen does not show.
                raise
        if after.words_off != before.words_off and not after.is_settled:
            self.redraw_after(self._train)
        _follow_names()
        for name, attribute in _ATTRIBUTES.items():
            old, new = attribute.read(before), attribute.read(after)
            if old is not new and not np.array_equal(old, new):
                self.notify_change(Bunch(name=name, old=old, new=new, owner=self, type="change"))

    def _train(self) -> None:
        """Train without the words that are off, while gestures go on."""
        trained = self.state.settled()
        _screen(trained)  # Whatever is slow to draw is then in the cache.
        self.apply(lambda now: now.settled() if now.words_off == trained.words_off else now)

    def rename(self, name: str) -> None:
        """Name the selected word. The name is saved with the vocabulary; "" removes it."""
        self.apply(selection.name_word, self.threshold, self.word, str(name))

    def point_at(self, x: float, y: float) -> None:
        """Select the word of the patch nearest to a pixel of the picture on the right."""
        self.apply(point, self.state.shown.scene, (x, y))

    def refit(self) -> BagOfWordsClassifier:
        """The classifier of the vocabulary on show: `model`, unless the slider has moved.

        Otherwise it is trained again. A word is then off if most of its patches were.
        """
        state, model = self.state, self.state.settled().judged.model
        if state.vocabulary is state.fitted:
            return model
        again = model.with_vocabulary(state.vocabulary)
        return again.without(state.off_on_show) if state.off_on_show else again

    def figure(self, what: str | None = None) -> "Plot":
        """A figure of the open tab; or of a named tab, "word", "image", "curve" or "confusion"."""
        state = self.state.settled()
        tabs = {tab.lower(): _TABS[tab][0].parts for tab in state.tabs}
        tabs["word"] = lambda state: [selection.word_patches(state)]
        tabs["image"] = lambda state: [selection.picture(state)]
        others = ["confusion", *(["curve"] if state.fitted.tree else [])]
        what = check_choice("what", what or state.tab.lower(), [*tabs, *others])
        is_the_models = what in ("classes", "predictions", "shortcuts", "confusion")
        source = origin(state.fitted if is_the_models else state.vocabulary, self.model)
        source += f" Switched off: {count(len(state.words_off), 'word')}." * bool(state.words_off)
        if what == "curve":
            return Curve(state.fitted.require_tree(), state.threshold).figure(source)
        if what == "confusion":
            title = f"{status.score(state.validated).striptags()} {source}"
            return printing.confusion_plot(state.validated.confusion, title)
        if not (parts := tabs[what](state)):
            raise ValueError(f"The {what} tab shows no pictures yet. Choose a cell or an image.")
        return printing.sheet(parts, origin=source)

    def save(self, path: PathLike, what: str | None = None) -> None:
        """Write the whole explorer as an .html page, or `figure(what)` as .png, .svg or .pdf."""
        if is_page(path):
            save_page(self.state.settled(), path)
        else:
            self.figure(what).save(path)

    def close(self) -> None:
        """Take the view off the screen, and free its model."""
        super().close()
        self.__dict__.pop("state", None)

    def act(self, action: str, values: list) -> None:
        self.apply(GESTURES[action], *values)

    def draw(self) -> Html:
        self.names_drawn = dict(self.state.fitted.name_store)
        return _screen(self.state)

    def still(self) -> Html:
        state = self.state
        top = Curve(state.fitted.tree, state.threshold).html() if state.fitted.tree else ""
        parts = _TABS[state.tab][0].parts(state) or words.parts(state)
        pictures = beside(*parts, selection.picture(state))
        return tag(
            "div", top, div("heading", threshold.counts(state)), pictures, legend(state.classes)
        )


_ATTRIBUTES = {name: each for name, each in vars(Explorer).items() if isinstance(each, Attribute)}


@gesture
def pick_class(state: State, number: int) -> State:
    return state.with_class([None, *state.classes][number])


def _screen(state: State) -> Html:
    module, hint = _TABS[state.tab]
    tabs = [
        link((State.with_tab, tab), tab, class_=None, aria_pressed=str(tab == state.tab).lower())
        for tab in state.tabs
    ]
    chosen = [None, *state.classes].index(state.of_class)
    of_class = menu((pick_class,), "Class", ["All classes", *state.classes], chosen)
    if module in (classes, predictions, shortcuts) and state.vocabulary is not state.fitted:
        hint = (
            "These are the classifier's own words. A click on one moves t back to the fitted value."
        )
    left = tag(
        "div",
        tag("div", threshold.pane(state)),
        div("tabs", *tabs, of_class if state.classes else ""),
        div("note hint", hint),
        div("pane", module.pane(state)),
        legend(state.classes),
        note(sample_note(state.vocabulary)),
    )
    top = status.pane(state)
    return div("explorer", top, left, selection.pane(state), data_drop=picture.open_file.__name__)


def _follow_names(*ignored: object) -> None:
    """Redraw the explorers whose words have been named elsewhere: in another one, or in a cell."""
    for view in list(OPEN):
        if isinstance(view, Explorer) and view.names_drawn != view.state.fitted.name_store:
            view.redraw()


@functools.cache
def _watch_cells() -> None:
    if shell := get_ipython():
        shell.events.register("post_run_cell", _follow_names)
