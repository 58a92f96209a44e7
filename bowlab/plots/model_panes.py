"""Panes that question a classifier: its predictions, their reasons, and what it leans on."""

import numpy as np
import pandas as pd

from bowlab.classify.metrics import confusion
from bowlab.plots import questions
from bowlab.plots.colours import BLUE, ORANGE
from bowlab.plots.html import Html, beside, count, div, link, note, pager, tag
from bowlab.plots.judgement import Judgement
from bowlab.plots.mosaic import Mosaic, Row, tiles_of, word_row, word_title
from bowlab.plots.picture_panes import with_heat
from bowlab.plots.pictures import Annotated
from bowlab.plots.questions import CELL_PAGE_SIZE, judged, label_of
from bowlab.plots.state import Ranking, State
from bowlab.plots.word_panes import clickable, sized, switch_link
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
    judgement = judged(state, "A confusion matrix", validated=True)
    if judgement.multilabel:
        raise ValueError("Where images have several classes, there is no confusion matrix.")
    counts = confusion(judgement.truth, judgement.output)
    mutual = (counts + counts.T) * (1 - np.eye(len(counts)))
    mistakes = mutual[state.of_class] if state.of_class in mutual else mutual.sum()
    mistakes[mistakes.index.isin([state.of_class, *(state.cell or ())])] = np.inf
    worst = mistakes.nlargest(_MATRIX_SIZE).index.sort_values()
    return counts.loc[worst, worst]


def matrix(state: State) -> Html:
    judgement, counts = judged(state, "A confusion matrix"), counts_on_show(state)
    names, totals = counts.index.tolist(), pd.Series(judgement.truth).value_counts()

    def cell(pair: tuple, n: int) -> Html:
        if not n:
            return tag("td")
        opacity = round(210 * (n / totals[pair[0]]) ** 0.5)
        shade = f"{BLUE if pair[0] == pair[1] else ORANGE}{opacity:02x}"
        chosen, about = "chosen" if pair == state.cell else None, "{} as {}".format(*pair)
        button = link((questions.with_cell, pair), n, class_=chosen, title=about)
        return tag("td", button, style=f"background:{shade}")

    head = tag("thead", tag("tr", tag("th"), *(tag("th", tag("span", name)) for name in names)))
    rows = [
        tag(
            "tr",
            tag("th", true),
            *(cell((true, other), n) for other, n in zip(names, row, strict=True)),
        )
        for true, row in zip(names, counts.to_numpy(), strict=True)
    ]
    some = " These classes are the most confused." if len(names) < len(totals) else ""
    table = tag("table", head, tag("tbody", *rows), class_="matrix")
    return tag("div", note(f"Rows are true, columns predicted.{some}"), table)


def case_images(state: State) -> list[Mosaic]:
    """A page of the chosen cell's images; or, where there is no matrix, ranked images."""
    judgement = judged(state, "A prediction", validated=True)
    images, chosen = judgement.images, state.case
    handler = questions.with_case if state.live else None
    if judgement.multilabel:
        outcomes = judgement.outcomes(label_of(state)).items()
        rows = [
            Row(tiles_of(images, cases[:10], handler, chosen), name) for name, cases in outcomes
        ]
        return [Mosaic(rows, str(label_of(state)), 10, 84)]
    if state.cell is None:
        return []
    cases = judgement.cases(state.cell)
    page = cases[state.cell_page * CELL_PAGE_SIZE :][:CELL_PAGE_SIZE]
    title = "{}, predicted as {}: {}".format(*state.cell, count(len(cases), "image"))
    return [
        Mosaic([Row(tiles_of(images, page, handler, chosen))], title, 4 if state.live else 6, 96)
    ]


def reasons(state: State) -> list[Mosaic]:
    """The words that spoke most for and against the answer for the picture that is open."""
    if state.opened is None or not len(state.opened.features):
        return []
    verdict = judged(state, "A prediction").verdict(state.opened, label_of(state))
    shares = verdict.explanation.contributions
    sides = {"For": shares[shares > 0], "Against": shares[shares < 0].iloc[::-1]}
    return [
        sized(state, _weighted_rows(state, words.head(3)), f"{side} {verdict.label}")
        for side, words in sides.items()
    ]


def prediction_parts(state: State) -> list:
    """The mosaics of the Predictions tab."""
    validated = judged(state, "A prediction").features is not None
    return [*(case_images(state) if validated else []), *reasons(state)]


def predictions_pane(state: State) -> Html:
    judgement, top = judged(state, "A prediction"), note(_NO_VALIDATION)
    if judgement.features is not None and judgement.multilabel:
        top = tag("div", *case_images(state))
    elif judgement.features is not None:
        pages = -(-len(judgement.cases(state.cell)) // CELL_PAGE_SIZE) if state.cell else 0
        turn = pager((questions.with_cell_page,), state.cell_page, pages)
        images = (
            [*case_images(state), turn] if state.cell else note("Click a cell to see its images.")
        )
        top = div("cases", beside(matrix(state), images))
    why = (
        div("reasons", beside(*mosaics), _arithmetic(state)) if (mosaics := reasons(state)) else ""
    )
    return tag("div", score(judgement), top, why)


def score(judgement: Judgement) -> Html:
    """The validation score, beside the first if words have been switched."""
    if judgement.features is None:
        return Html()
    first, text = judgement.first, f"Validation score ({judgement.measure}): {judgement.score:.1%}"
    return div(
        "heading score", text, "" if judgement is first else f" (at first {first.score:.1%})"
    )


def switched_off(state: State) -> Html:
    """Which words are off, and what that has changed."""
    judgement = state.judgement
    if judgement is None or (judgement is judgement.first and not judgement.model.words_off_):
        return Html()
    off, first, changes = judgement.model.words_off_, judgement.first, []
    links = [
        link((questions.switch, [w], False), word_title(state.fitted, w)) + " " for w in off[:12]
    ]
    if state.opened is not None and len(state.opened.features):
        before, now = (
            each.verdict(state.opened, label_of(state)).answer for each in (first, judgement)
        )
        change = f"still looks like: {now}" if before == now else f"changes from {before} to {now}"
        changes.append(tag("b", f"{state.opened.title} {change}. "))
    if judgement.features is not None:
        changes.append(note(f"The score goes from {first.score:.1%} to {judgement.score:.1%}."))
    restore = link((questions.switch, off, False), "Switch all on") if off else ""
    summary = f"{count(len(off), 'word')} switched off: "
    return div("notice", summary, *links, restore, tag("div", *changes), role="status")


def suspects(state: State, rows: int = 5, patches: int = 6) -> Mosaic:
    """Words that belong to one class, and lie on borders or always in one place."""
    places, shown = placement(state.fitted.occurrences), []
    for word in Ranking("shortcut").words(state.fitted, state.of_class)[:rows]:
        border, fixed = places.loc[word]
        why = f"{border:.0%} on borders" if border >= fixed else "in one place"
        shown.append(model_row(state, word, why, patches))
    return sized(state, shown, "Words that look like shortcuts", patches)


def leant_on(state: State) -> list[Mosaic]:
    """The words that speak most for a class, beside those that look like shortcuts."""
    label = label_of(state)
    weights = judged(state, "A shortcut").leaning(label)
    rows = _weighted_rows(state, weights[weights > 0].head(5))
    return [sized(state, rows, f"What it leans on for {label}"), suspects(state)]


def shortcuts_pane(state: State) -> Html:
    judgement = judged(state, "A shortcut")
    hint = note(
        "Left: each word's mean contribution to that class's training images. "
        "Right: words of one class that lie on borders, or always in one place."
    )
    return tag("div", score(judgement) or note(_NO_VALIDATION), beside(*leant_on(state)), hint)


def class_report(state: State, length: int = 3) -> Html:
    """Some of a class's hits, misses and false alarms, each with the words that decided it."""
    judgement, label = judged(state, "A report", validated=True), label_of(state)

    def card(case: int) -> Html:
        scene = judgement.scene(case)
        picture = Annotated(scene.features, caption=scene.title, height=200)
        if not len(scene.features):
            return picture.html()
        verdict = judgement.verdict(scene, label)
        shares = verdict.explanation.contributions
        if judgement.multilabel and verdict.explanation.value <= 0:
            shares = shares.iloc[::-1]
        picture = with_heat(picture, scene.words(state.fitted), verdict)
        picture.caption += f", taken for {verdict.answer}"
        return div("card", picture, sized(state, _weighted_rows(state, shares.head(2))))

    sections = []
    for name, cases in judgement.outcomes(label).items():
        title = name if judgement.multilabel else f"{name}: {len(cases):,}"
        sections += [div("heading", title), div("cards", *map(card, cases[:length].tolist()))]
    return tag("div", *sections)


def _weighted_rows(state: State, weights: pd.Series) -> list[Row]:
    return [model_row(state, word, f"{weight:+.3f}") for word, weight in weights.items()]


def _arithmetic(state: State) -> Html:
    """How the words' shares make the score."""
    verdict = judged(state, "A prediction").verdict(state.picture(opened=True), label_of(state))
    value, baseline, shares, exact = verdict.explanation
    meaning = f"It is exactly {baseline:+.3f} plus the words' shares, {shares.sum():+.3f}."
    if not exact:
        meaning = (
            "This kernel is not a sum over words. Each number is how far the score would fall "
            "without that word, so they do not add up."
        )
    against = "the other classes" if verdict.rival is None else verdict.rival
    return note(f"The score for {verdict.label} against {against} is {value:+.3f}. {meaning}")
