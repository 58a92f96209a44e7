"""Predictions: which class is taken for which, and the words that decided one picture."""

from typing import Any

import numpy as np
import pandas as pd

from bowlab.explorer.pointing import pointable
from bowlab.explorer.rows import page_of, sized, weighted_rows
from bowlab.explorer.state import CELL_PAGE_SIZE, State
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, div, link, note, tag
from bowlab.plots.mosaic import Mosaic, Row, tiles_of

_MATRIX_SIZE = 15
_NO_VALIDATION = (
    "To see the classifier's mistakes, give it new pictures: explore(model, validation)."
)


def parts(state: State) -> list[Any]:
    return _reasons(state) or case_images(state)


def pane(state: State) -> Html:
    cases = div("cases", _cases(state)) if state.has_validation else note(_NO_VALIDATION)
    reasons = _reasons(state)
    return tag("div", cases, div("reasons", beside(reasons[0], reasons[1:])) if reasons else "")


def counts_on_show(state: State) -> pd.DataFrame:
    """The confusion matrix; of many classes, only the most confused."""
    counts = state.validated.confusion
    mutual = (counts + counts.T) * (1 - np.eye(len(counts)))
    mistakes = mutual[state.of_class] if state.of_class in mutual else mutual.sum()
    mistakes[mistakes.index.isin([state.of_class, *(state.cell or ())])] = np.inf
    worst = mistakes.nlargest(_MATRIX_SIZE).index.sort_values()
    return counts.loc[worst, worst]


def matrix(state: State) -> Html:
    """The counts, shaded by their shares of each row. A click chooses a cell."""
    counts, totals = counts_on_show(state), state.validated.confusion.sum(axis=1)
    names = counts.index.tolist()

    def cell(true: object, answer: object) -> Html:
        if not (n := counts.at[true, answer]):
            return tag("td")
        chosen = "chosen" if (true, answer) == state.cell else None
        action, hint = (State.with_cell, (true, answer)), f"{true} taken for {answer}"
        shade = f"background:#888888{round(170 * (n / totals[true]) ** 0.6):02x}"
        return tag("td", link(action, n, class_=chosen, title=hint), style=shade)

    head = tag("thead", tag("tr", tag("th"), *(tag("th", tag("span", name)) for name in names)))
    rows = [tag("tr", tag("th", true), *(cell(true, other) for other in names)) for true in names]
    some = " These classes are the most confused." if len(names) < len(totals) else ""
    table = tag("table", head, tag("tbody", *rows), class_="matrix")
    return tag("div", note(f"A row is a true class, and a column is the answer.{some}"), table)


def case_images(state: State) -> list[Mosaic]:
    """A page of the chosen cell's images; or, where there is no matrix, ranked images."""
    judgement = state.judged

    def row(cases: np.ndarray, title: str = "") -> Row:
        action = (State.with_case,) if state.live else None
        return Row(tiles_of(judgement.images, cases, action, state.case), title)

    if state.has_validation and judgement.multilabel:
        rows = [row(cases[:12], name) for name, cases in judgement.outcomes(state.label).items()]
        return [Mosaic(rows, str(state.label), 12, 84)]
    if state.cell is None:
        return []
    cases = judgement.cases(state.cell)
    title = "{}, taken for {}: {}".format(*state.cell, count(len(cases), "picture"))
    return [Mosaic([row(page_of(state, "cell", cases, CELL_PAGE_SIZE)[0])], title, 6, 96)]


def _cases(state: State) -> Html:
    """The validation images to choose from."""
    if state.judged.multilabel:
        return tag("div", *case_images(state))
    if state.cell is None:
        return beside(matrix(state), note("Click a number to see its pictures."))
    _, turn = page_of(state, "cell", state.judged.cases(state.cell), CELL_PAGE_SIZE)
    return beside(matrix(state), [*case_images(state), turn])


def _reasons(state: State) -> list[Any]:
    """The picture that is open, and the words that spoke most for and against its answer."""
    if state.opened is None or (verdict := state.verdict) is None:
        return []
    why, heated = verdict.explanation, verdict.explanation.picture()
    shares = why.contributions
    sides = shares[shares > 0].head(3), shares[shares < 0].iloc[::-1].head(2)
    title = f"Why the answer for {state.opened.title} is “{verdict.answer}”"
    seen = "" if state.opened.image is None else " The classifier was trained on this picture."
    caption = why.summary(pd.concat(sides).index) + seen
    rival = why.label if why.versus is None else why.versus
    mosaics = [
        sized(state, weighted_rows(state, words, label), f"Words {side}")
        for side, words, label in zip(heated.key, sides, (why.label, rival), strict=True)
    ]
    look: dict = {"title": title, "caption": caption, "heat": heated.heat, "key": heated.key}
    if state.shown.scene is state.opened:  # Its outlines are on the right, clear of the heat.
        look["outlined"] = ()
    return [pointable(state, "opened", **look), *mosaics]
