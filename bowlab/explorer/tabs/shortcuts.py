"""Shortcuts: the words that count most for a class, beside those that may be giving it away."""

from bowlab.explorer.rows import model_row, sized, weighted_rows
from bowlab.explorer.state import State
from bowlab.models.explanation import leaning
from bowlab.plots.display import beside
from bowlab.plots.html import Html
from bowlab.plots.mosaic import Mosaic
from bowlab.vocabulary.patch_traits import placement
from bowlab.vocabulary.ranking import rank


def suspects(state: State, rows: int = 5, patches: int = 6) -> Mosaic:
    """Words that belong to one class, and lie on borders or always in one place."""
    places, shown = state.cached(placement)(state.fitted.occurrences), []
    for word in state.cached(rank)(state.fitted, "shortcut", state.of_class)[:rows]:
        border, fixed = places.loc[word]
        why = f"{border:.0%} at the edge" if border >= fixed else "in one place"
        shown.append(model_row(state, word, why, patches))
    caption = "These are commoner in one class, and lie mostly at the edge or in one place."
    return sized(state, shown, "Words that may be shortcuts", patches, caption)


def parts(state: State) -> list[Mosaic]:
    weights = state.cached(leaning)(state.judged.model, state.label)
    rows = weighted_rows(state, weights[weights > 0].head(5), state.label)
    caption = (
        "Each number is what the word adds, on average, to the score of this class's pictures."
    )
    return [
        sized(state, rows, f"Words that count most for “{state.label}”", 6, caption),
        suspects(state),
    ]


def pane(state: State) -> Html:
    return beside(*parts(state))
