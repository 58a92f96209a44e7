"""Classes: for each class, the words that are commoner in it than chance allows."""

from dataclasses import replace

from bowlab.explorer.rows import of_the_model, page_of
from bowlab.explorer.state import State
from bowlab.plots.distinctive import WordsByClass
from bowlab.plots.html import Html, div, note
from bowlab.plots.mosaic import Row, word_row

NEEDS_IMAGES = (
    "These words may have been fitted to the training labels, so only new pictures can show which "
    "of them tell the classes apart. Give some with explore(model, validation)."
)


def parts(state: State, labels: list | None = None) -> list[WordsByClass]:
    """The words of some classes, or of the chosen one, or of all. There may be none to show."""
    if (figure := state.judged.distinctive) is None:
        return []

    def current(row: Row) -> Row:
        title = word_row(state.fitted, row.word, 0, off=state.words_off).title
        return of_the_model(state, row._replace(title=title))

    wanted = [label for label in labels or _labels(state) if label in figure.rows]
    rows = {label: [*map(current, figure.rows[label])] for label in wanted}
    return [
        replace(figure, rows=rows, sentences={label: figure.sentences[label] for label in rows})
    ]


def pane(state: State) -> Html:
    labels, turn = page_of(state, "classes", _labels(state), 10)
    return (
        div("classes", turn, *parts(state, labels))
        if state.judged.distinctive
        else note(NEEDS_IMAGES)
    )


def _labels(state: State) -> list:
    return state.classes if state.of_class is None else [state.of_class]
