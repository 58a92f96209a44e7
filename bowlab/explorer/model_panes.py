"""Panes that question a classifier: its predictions, their reasons, and what it leans on."""

import numpy as np
import pandas as pd

from bowlab.explorer import questions
from bowlab.explorer.judgement import Judgement, Verdict
from bowlab.explorer.picture_panes import with_heat
from bowlab.explorer.questions import CELL_PAGE_SIZE
from bowlab.explorer.state import Ranking, State
from bowlab.explorer.word_panes import clickable, sized, switch_link
from bowlab.plots.colours import BLUE, ORANGE
from bowlab.plots.display import beside
from bowlab.plots.html import Html, count, div, link, note, paged, pager, tag
from bowlab.plots.mosaic import Mosaic, Row, tiles_of, word_row, word_title
from bowlab.plots.pictures import Annotated
from bowlab.vocabulary.ranking import placement

_MATRIX_SIZE = 15
_NO_VALIDATION = "To see predictions and scores, give held-out images: explore(model, validation)."


def model_row(state: State, word: int, lead: str, patches: int = 6) -> Row:
    """A word of the classifier's own vocabulary, wherever the slider is."""
    row = word_row(state.fitted, word, patches)
    row = clickable(state, row, (questions.model_word, word), questions.model_patch)
    switch = switch_link(state, [word]) if state.live and state.judgement else ""
    return row._replace(note=f"{lead} · {row.note}", control=switch)


def counts_on_show(state: State) -> pd.DataFrame:
    """The confusion matrix; of many classes, only the most confused."""
    counts = state.validated.confusion
    mutual = (counts + counts.T) * (1 - np.eye(len(counts)))
    mistakes = mutual[state.of_class] if state.of_class in mutual else mutual.sum()
    mistakes[mistakes.index.isin([state.of_class, *(state.cell or ())])] = np.inf
    worst = mistakes.nlargest(_MATRIX_SIZE).index.sort_values()
    return counts.loc[worst, worst]


def matrix(state: State) -> Html:
    counts = counts_on_show(state)
    names = counts.index.tolist()
    totals = pd.Series(state.validated.truth).value_counts()

    def cell(pair: tuple, n: int) -> Html:
        if not n:
            return tag("td")
        opacity = round(210 * (n / totals[pair[0]]) ** 0.5)
        shade = f"{BLUE if pair[0] == pair[1] else ORANGE}{opacity:02x}"
        chosen = "chosen" if pair == state.cell else None
        button = link((questions.with_cell, pair), n, class_=chosen, title="{} as {}".format(*pair))
        return tag("td", button, style=f"background:{shade}")

    head = tag("thead", tag("tr", tag("th"), *(tag("th", tag("span", name)) for name in names)))
    rows = []
    for true, row in zip(names, counts.to_numpy(), strict=True):
        cells = [cell((true, other), n) for other, n in zip(names, row, strict=True)]
        rows.append(tag("tr", tag("th", true), *cells))
    some = " These classes are the most confused." if len(names) < len(totals) else ""
    table = tag("table", head, tag("tbody", *rows), class_="matrix")
    return tag("div", note(f"Rows are true, columns predicted.{some}"), table)


def case_images(state: State) -> list[Mosaic]:
    """A page of the chosen cell's images; or, where there is no matrix, ranked images."""
    judgement = state.judged

    def row(cases: np.ndarray, title: str = "") -> Row:
        action = (questions.with_case,) if state.live else None
        return Row(tiles_of(judgement.images, cases, action, state.case), title)

    if state.has_validation and judgement.multilabel:
        rows = [row(cases[:10], name) for name, cases in judgement.outcomes(state.label).items()]
        return [Mosaic(rows, str(state.label), 10, 84)]
    if state.cell is None:
        return []
    cases = judgement.cases(state.cell)
    page, _ = paged(cases, state.cell_page, CELL_PAGE_SIZE)
    title = "{}, predicted as {}: {}".format(*state.cell, count(len(cases), "image"))
    return [Mosaic([row(page)], title, 4 if state.live else 6, 96)]


def reasons(state: State) -> list[Mosaic]:
    """The words that spoke most for and against the answer for the picture that is open."""
    if (verdict := state.verdict) is None:
        return []
    shares = verdict.explanation.contributions
    sides = {"For": shares[shares > 0], "Against": shares[shares < 0].iloc[::-1]}
    return [
        sized(state, _weighted_rows(state, words.head(3)), f"{side} {verdict.label}")
        for side, words in sides.items()
    ]


def predictions_pane(state: State) -> Html:
    verdict = state.verdict
    why = div("reasons", beside(*reasons(state)), _arithmetic(verdict)) if verdict else ""
    return tag("div", score(state.judged), _cases(state), why)


def _cases(state: State) -> Html:
    """The validation images to choose from."""
    if not state.has_validation:
        return note(_NO_VALIDATION)
    if state.judged.multilabel:
        return tag("div", *case_images(state))
    if state.cell is None:
        return div("cases", beside(matrix(state), note("Click a cell to see its images.")))
    _, pages = paged(state.judged.cases(state.cell), state.cell_page, CELL_PAGE_SIZE)
    turn = pager((questions.with_cell_page,), state.cell_page, pages)
    return div("cases", beside(matrix(state), [*case_images(state), turn]))


def score(judgement: Judgement) -> Html:
    """The validation score, beside the first if words have been switched."""
    if judgement.features is None:
        return Html()
    before = "" if judgement is judgement.first else f" (at first {judgement.first.score:.1%})"
    return div(
        "heading score", f"Validation score ({judgement.measure}): {judgement.score:.1%}", before
    )


def switched_off(state: State) -> Html:
    """Which words are off, and what that has changed."""
    judgement = state.judgement
    if judgement is None or (judgement is judgement.first and not judgement.model.words_off_):
        return Html()
    off, first = judgement.model.words_off_, judgement.first
    links = [
        link((questions.switch, [w], False), word_title(state.fitted, w)) + " " for w in off[:12]
    ]
    changes = []
    if state.opened and state.verdict:
        before = first.verdict(state.opened, state.label).answer
        now = state.verdict.answer
        change = f"still looks like: {now}" if before == now else f"changes from {before} to {now}"
        changes.append(tag("b", f"{state.opened.title} {change}. "))
    if judgement.features is not None:
        changes.append(note(f"The score goes from {first.score:.1%} to {judgement.score:.1%}."))
    restore = link((questions.switch, off, False), "Switch all on") if off else ""
    summary = f"{count(len(off), 'word')} switched off: "
    return div("notice", summary, *links, restore, tag("div", *changes), role="status")


def suspects(state: State, rows: int = 5, patches: int = 6) -> Mosaic:
    """Words that belong to one class, and lie on borders or always in one place."""
    places = placement(state.fitted.occurrences)
    shown = []
    for word in Ranking("shortcut").words(state.fitted, state.of_class)[:rows]:
        border, fixed = places.loc[word]
        why = f"{border:.0%} on borders" if border >= fixed else "in one place"
        shown.append(model_row(state, word, why, patches))
    return sized(state, shown, "Words that look like shortcuts", patches)


def leant_on(state: State) -> list[Mosaic]:
    """The words that speak most for a class, beside those that look like shortcuts."""
    weights = state.judged.leaning(state.label)
    rows = _weighted_rows(state, weights[weights > 0].head(5))
    return [sized(state, rows, f"What it leans on for {state.label}"), suspects(state)]


def shortcuts_pane(state: State) -> Html:
    hint = note(
        "Left: each word's mean contribution to that class's training images. "
        "Right: words of one class that lie on borders, or always in one place."
    )
    return tag("div", score(state.judged) or note(_NO_VALIDATION), beside(*leant_on(state)), hint)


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
        picture = with_heat(picture, verdict)
        picture.caption += f", taken for {verdict.answer}"
        return div("card", picture, sized(state, _weighted_rows(state, shares.head(2))))

    sections = []
    for name, cases in judgement.outcomes(label).items():
        title = name if judgement.multilabel else f"{name}: {len(cases):,}"
        sections += [div("heading", title), div("cards", *map(card, cases[:length].tolist()))]
    return tag("div", *sections)


def _weighted_rows(state: State, weights: pd.Series) -> list[Row]:
    return [model_row(state, word, f"{weight:+.3f}") for word, weight in weights.items()]


def _arithmetic(verdict: Verdict) -> Html:
    """How the words' shares make the score."""
    value, baseline, shares, exact = verdict.explanation
    meaning = f"It is exactly {baseline:+.3f} plus the words' shares, {shares.sum():+.3f}."
    if not exact:
        meaning = (
            "This kernel is not a sum over words. Each number is how far the score would fall "
            "without that word, so they do not add up."
        )
    against = "the other classes" if verdict.rival is None else verdict.rival
    return note(f"The score for {verdict.label} against {against} is {value:+.3f}. {meaning}")
