"""The explorer as one web page that needs no kernel and no network."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from bowlab.classify.metrics import class_scores
from bowlab.explorer import selection, threshold
from bowlab.explorer.rows import model_row, sized, word_rows
from bowlab.explorer.state import State
from bowlab.explorer.tabs import classes, predictions, shortcuts
from bowlab.explorer.tabs import words as rankings
from bowlab.models.bag_of_words import Images
from bowlab.plots.captions import kind_of, origin, sample_note, setting
from bowlab.plots.curve import slider_stops
from bowlab.plots.display import as_html, beside
from bowlab.plots.html import Action, Html, count, div, legend, menu, tag
from bowlab.plots.mosaic import Mosaic, Row
from bowlab.plots.page import TEMPLATES, Page
from bowlab.plots.patches import Tile
from bowlab.plots.pictures import Annotated
from bowlab.runtime.checks import check_count
from bowlab.runtime.files import PathLike
from bowlab.runtime.parallel import threads

_FEW_CLASSES = 12  # With more, the page shows less of each.
_PLACES = 4  # The pictures in which an open word is shown.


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
    """Write the page of a state. It opens at that state's threshold, rankings, class and word."""
    with _Atlas(state, path, check_count("rows", rows), check_count("patches", patches)) as atlas:
        helpers = {each.__name__: each for each in (count, legend, origin, sample_note, setting)}
        template = TEMPLATES.get_template("explorer/atlas.html", globals=helpers)
        atlas.write(Html(template.render(atlas=atlas, state=atlas.state, few=_FEW_CLASSES)))


class _Atlas(Page):
    """The sections of atlas.html. Each gives its first drawing, and adds those of its gestures."""

    def __init__(self, state: State, path: PathLike, rows: int, patches: int) -> None:
        super().__init__(path, f"The visual words of {state.features.images.name}")
        self.rows, self.patches, self.first_class = rows, patches, state.of_class
        self.clicks: list[Action] = []  # On the tiles that have been drawn, and not yet followed.
        self.state = replace(
            state.settled(), live=False, enlarged=False, dragged=(), page=0, pages={}, of_class=None
        )

    def squares(self, tiles: Iterable[Tile], side: int) -> list[Html]:
        self.clicks += [tile.action for tile in tiles if tile.action]
        return super().squares(tiles, side)

    def gallery(self) -> Mosaic:
        """A picture of each class; or some from all through the set, if it has no classes."""
        images = self.state.features.images
        firsts = zip(images.classes, images.membership.argmax(axis=0).tolist(), strict=True)
        tiles = [Tile(images, image, caption=str(label)) for label, image in firsts]
        tiles = tiles or [Tile(images, i) for i in range(0, len(images), len(images) // 6 or 1)][:6]
        some = f"These are {_FEW_CLASSES} of the classes." if tiles[_FEW_CLASSES:] else ""
        return Mosaic([Row(tiles[:_FEW_CLASSES])], "", min(len(tiles), 6), 96, some)

    def commonest_mistake(self) -> tuple[tuple, int, int]:
        """A (true, predicted) pair, its count and that of its true class. The count may be 0."""
        counts = self.state.validated.confusion
        mistakes = counts.mask(np.eye(len(counts), dtype=bool), 0).stack()
        cell = mistakes.idxmax() if mistakes.any() else counts.stack().idxmax()
        return cell, mistakes[cell], counts.loc[cell[0]].sum()

    def hardest_class(self) -> object:
        """Where images have several classes, the one that is found worst."""
        judged = self.state.validated
        truth, once_each = judged.truth.to_numpy(), np.ones((1, len(judged.truth)))
        return judged.truth.columns[np.nanargmin(class_scores(truth, judged.output, once_each))]

    def guess(self) -> float:
        """The score of answers at random. That of a ranking is about its share of positives."""
        judged = self.state.validated
        if judged.multilabel:
            shares = (judged.truth > 0).sum() / (judged.truth != 0).sum()
            return shares[shares > 0].mean()
        return 1 / len(judged.model.classes_)

    def distinctive(self, labels: list) -> Html:
        figures = [
            replace(each, title="", caption="") for each in classes.parts(self.state, labels)
        ]
        return self._opening_words(self.state, *figures)

    def confusion(self) -> Html:
        """The matrix, beside the images of its commonest mistake."""
        first = replace(self.state, cell=self.commonest_mistake()[0])
        counts = predictions.counts_on_show(first).stack()
        for cell in counts[counts > 0].index:
            shown = tag("div", *predictions.case_images(replace(first, cell=cell)))
            self.add((State.with_cell, cell), cell=shown)
        shown = tag("div", tag("div", *predictions.case_images(first)), id="cell")
        return beside(predictions.matrix(first), shown)

    def class_reports(self) -> Html:
        """Each class's hits, misses and false alarms. Explaining is slow, so it uses all cores."""
        with threads() as pool:
            outcomes = pool.map(_outcomes, map(self.state.with_class, self.state.classes))
            return self._by_class("report", map(_report, outcomes))

    def suspects(self) -> Html:
        found = shortcuts.suspects(self.state, self.rows // 2 + 1, 2 * self.patches)
        return self._opening_words(self.state, replace(found, title="", caption=""))

    def cuts(self) -> Html:
        """The two rankings, at each stop of the slider."""
        fitted = self.state.fitted
        for stop in [*slider_stops(fitted.tree, False), fitted.threshold] if fitted.tree else []:
            self.add((State.at, stop), cut=self._ranked(self.state.at(stop)))
        return tag("div", self._ranked(self.state), id="cut")

    def listed(self, state: State, words: Iterable[int]) -> Html:
        rows = word_rows(state, words, 2 * self.patches)
        return self._opening_words(state, sized(state, rows, "", 2 * self.patches))

    def class_words(self) -> Html:
        states = map(self.state.with_class, self.state.classes)
        each = (self.listed(state, state.ranked(state.ranking)[: self.rows]) for state in states)
        return self._by_class("own", each)

    def word(self, state: State) -> Html:
        """What a word opens to: its most typical patches, and the pictures that have most of it."""
        images = state.features.image_index[state.members]
        most = -state.vocabulary.occurrences.by_image[[state.word]].toarray()[0, images]
        pictures = [
            Annotated(
                state.features,
                outlined=state.members[images == image],
                caption=state.features.images.title(image),
                merged=True,
                image=image,
            )
            for image in pd.unique(images[most.argsort(kind="stable")])[:_PLACES]
        ]
        where = div("heading", "Some places where it is found"), div("places", *pictures)
        patches = selection.word_patches(state)
        patches.caption = "This word is switched off." if state.word in state.off_on_show else ""
        return tag("div", patches, *where)

    def _ranked(self, cut: State) -> Html:
        mosaics = beside(*rankings.parts(cut, self.rows, self.patches))
        return self._opening_words(cut, threshold.pane(cut), mosaics)

    def _by_class(self, pane: str, drawings: Iterable[Html]) -> Html:
        """A menu of the classes, over the drawing of each."""
        labels = self.state.classes
        drawn = [self._opening_words(self.state, drawing) for drawing in drawings]
        for number, shown in enumerate(drawn):
            self.add((State.with_class, pane, number), **{pane: shown})
        first = 0 if self.first_class is None else labels.index(self.first_class)
        choice = tag("label", "Class ", menu((State.with_class, pane), "Class", labels, first))
        return choice + tag("div", drawn[first], id=pane)

    def _opening_words(self, state: State, *shown: object) -> Html:
        """Some content, after adding what each word in it opens to."""
        content = tag("div", *shown)
        while self.clicks:
            handler, *arguments = action = self.clicks.pop()
            if action not in self:
                self.add(action, word=self.word(handler(state, *arguments)))
        return content


def _outcomes(state: State) -> dict[str, list]:
    """The cards of some of a class's hits, misses and false alarms, by title."""
    judged, length = state.validated, 3 if len(state.classes) <= _FEW_CLASSES else 1
    return {
        name if judged.multilabel else f"{name}: {len(cases):,}": [
            _card(state, case) for case in cases[:length].tolist()
        ]
        for name, cases in judged.outcomes(state.label).items()
    }


def _card(state: State, case: int) -> list:
    """A picture with its evidence, and the word that counted most."""
    judged, scene = state.validated, state.validated.scene(case)
    if not len(scene.features):
        return [Annotated(scene.features, caption=f"{scene.title} has no patches.")]
    answer, why = judged.verdict(scene, state.label)
    word = why.contributions.index[-1 if judged.multilabel and why.value <= 0 else 0]
    share = f"{kind_of(state.fitted, word)} word, with {why.share([word]):.1%} of the evidence"
    kinds = [f"{kind} {share:.0%}" for kind, share in why.kinds["share"].items()]
    divided = f"All the evidence, by kind of word: {', '.join(kinds)}." if kinds[1:] else ""
    picture = replace(why.picture(), title=f"Answer: {answer}", caption=scene.title)
    return [picture, sized(state, [model_row(state, word)._replace(note=share)], caption=divided)]


def _report(outcomes: dict[str, list]) -> Html:
    sections = [
        tag("div", tag("h3", title), div("cards", *map(as_html, cards)))
        for title, cards in outcomes.items()
    ]
    return div("outcomes", *sections)
