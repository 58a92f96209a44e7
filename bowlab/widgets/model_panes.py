"""Why a classifier predicts as it does, and which words it leans on."""

import json

import ipywidgets
import numpy as np
import pandas as pd

from bowlab.classify.metrics import confusion
from bowlab.models.explanation import leaning
from bowlab.plots.colours import BLUE, ORANGE
from bowlab.plots.html import Html, beside, button, count, note, tag
from bowlab.plots.mosaic import Mosaic, Row, ranked_images, word_row, word_title
from bowlab.widgets.judgement import Judgement
from bowlab.widgets.pane import Pane
from bowlab.widgets.panel import Panel
from bowlab.widgets.word_panes import ROW_LENGTH

_MATRIX_SIZE = 15
_NO_VALIDATION = "To see predictions and scores, give held-out images: explore(model, validation)."


class _ModelPane(Pane):
    def build(self) -> ipywidgets.Widget:
        self.panel = Panel(self.view.act).add_class(type(self).__name__)
        return self.panel

    def row(self, word: int, weight: float, length: int = ROW_LENGTH) -> Row:
        """A word of the model's own vocabulary, wherever the slider is."""
        row = word_row(self.view.fitted, word, length, f"{weight:+.3f} · ")
        return row._replace(action=("model word", word))


class PredictionPane(_ModelPane):
    """The confusion matrix or the ranked images, and the words for and against one prediction."""

    def inputs(self) -> tuple:
        view = self.view
        return view.model, view.names, view.cell, view.case, view.label

    def draw(self) -> None:
        view, judged = self.view, self.view.judgement
        if judged is None:
            self.panel.show(note(_NO_VALIDATION))
            return
        if judged.images.multilabel:
            cases = ranked_images(judged.images, judged.scores_for(view.label), view.label)
            top = cases.html("case", view.case)
        else:
            top = beside(self._matrix(judged), self._cell_images(judged))
        self.panel.show(top, "" if view.case is None else self._reasons(judged, view.case))

    def _matrix(self, judged: Judgement) -> Html:
        counts, title = confusion(judged.truth, judged.output), "Rows are true, columns predicted."
        totals = counts.sum(axis=1)
        if len(counts) > _MATRIX_SIZE:
            mutual = (counts + counts.T) * (1 - np.eye(len(counts)))
            own = self.view.of_class
            mistakes = (
                mutual.sum()
                if own not in mutual
                else mutual[own].where(mutual.index != own, np.inf)
            )
            worst = mistakes.nlargest(_MATRIX_SIZE).index.sort_values()
            counts = counts.loc[worst, worst]
            title += " These classes are the most confused."
        names = counts.index.tolist()

        def cell(true: object, predicted: object) -> Html:
            n, pair = counts.at[true, predicted], (true, predicted)
            if not n:
                return tag("td")
            chosen, about = "chosen" if pair == self.view.cell else None, f"{true} as {predicted}"
            opacity = round(230 * (n / totals[true]) ** 0.5)
            shade = f"{BLUE if true == predicted else ORANGE}{opacity:02x}"
            link = button("cell", json.dumps(pair), n, class_=chosen, title=about)
            return tag("td", link, style=f"background:{shade}")

        head = tag("thead", tag("tr", tag("th"), *(tag("th", tag("span", name)) for name in names)))
        rows = [
            tag("tr", tag("th", true), *(cell(true, other) for other in names)) for true in names
        ]
        return tag("div", note(title), tag("table", head, *rows, class_="matrix"))

    def _cell_images(self, judged: Judgement) -> Html:
        if self.view.cell is None:
            return note("Click a cell to see its images.")
        (true, predicted), cases = self.view.cell, self.view.cases()
        tiles, total = cases[:16], count(len(cases), "image")
        rows = [Row(judged.images, tiles[i : i + 4]) for i in range(0, len(tiles), 4)]
        return Mosaic(rows, f"{true}, predicted as {predicted}: {total}", 56).html(
            "case", self.view.case
        )

    def _reasons(self, judged: Judgement, case: int) -> Html:
        label, rival = judged.contest(case, self.view.label)
        value, baseline, shares, exact = judged.explain(case, self.view.label)
        sides = {"For": shares[shares > 0], "Against": shares[shares < 0][::-1]}
        mosaics = [
            Mosaic([self.row(*pair) for pair in words[:3].items()], f"{side} {label}")
            for side, words in sides.items()
        ]
        meaning = f"It is exactly {baseline:+.3f} plus the words' shares, {shares.sum():+.3f}."
        if not exact:
            meaning = (
                "This kernel is not a sum over words. Each number is how far the score would fall "
                "without that word, so they do not add up."
            )
        against = "the other classes" if rival is None else rival
        return tag(
            "div",
            beside(*(each.html("model patch") for each in mosaics)),
            note(f"The score for {label} against {against} is {value:+.3f}. {meaning}"),
            note("In the image, orange speaks for it and blue against."),
            class_="reasons",
        )


class ShortcutPane(_ModelPane):
    """The words that speak most for a class. Each can be switched off."""

    def inputs(self) -> tuple:
        return self.view.model, self.view.names, self.view.label

    def draw(self) -> None:
        view = self.view
        assert view.model is not None
        rows = [
            tag(
                "div",
                _switch(word, "Switch off", style="float:right"),
                Mosaic([self.row(word, weight, 10)]).html("model patch"),
            )
            for word, weight in _positive(leaning(view.model, view.label))[:5].items()
        ]
        off = [
            tag("span", _switch(word, word_title(view.fitted, word)), " ")
            for word in view.words_off
        ]
        self.panel.show(
            tag("div", f"What it leans on for {view.label}", class_="heading"),
            note("Each word's mean contribution to that class's training images."),
            *rows,
            note("Switched off (click to restore): ", *off) if off else "",
            self._score(),
        )

    def _score(self) -> Html:
        now, first = self.view.judgement, self.view.first_judgement
        if now is None or first is None:
            return note(_NO_VALIDATION)
        before = "" if now is first else f" (at first {first.score:.1%})"
        return tag("div", f"Validation score: {now.score:.1%}{before}", class_="heading score")


def _switch(word: int, text: str, style: str | None = None) -> Html:
    return button("switch", word, text, class_="link", data_meanwhile="Training…", style=style)


def _positive(weights: pd.Series) -> pd.Series:
    return weights[weights > 0]
