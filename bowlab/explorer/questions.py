"""The handlers that question a classifier. Its words are always those of the fitted cut."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bowlab.explorer.state import State, gesture
from bowlab.runtime.checks import check_index

CELL_PAGE_SIZE = 16


def own_words(state: State) -> list[int]:
    """The classifier's words that hold the selected word's patches."""
    if state.vocabulary is state.fitted:
        return [state.word]
    return np.unique(state.fitted.occurrences.words[state.members]).tolist()


@gesture
def with_cell(state: State, cell: tuple | None) -> State:
    """Choose a cell of the confusion matrix, and open its first image."""
    if cell is not None:
        judgement = state.validated
        classes = np.union1d(judgement.confusion.index.tolist(), judgement.model.classes_).tolist()
        is_pair = isinstance(cell, tuple | list) and len(cell) == 2
        if not is_pair or any(name not in classes for name in cell):
            raise ValueError(f"A cell is a (true, predicted) pair from {classes}, not {cell!r}.")
        cell = tuple(cell)
        if len(cases := judgement.cases(cell)):
            return with_case(state, cases[0])
    return replace(with_case(state, None), cell=cell, cell_page=0)


@gesture
def with_cell_page(state: State, page: int) -> State:
    return replace(state, cell_page=page)


@gesture
def with_case(state: State, case: int | None) -> State:
    """Open a validation image, and the cell and page that it is in."""
    if case is None:
        return state if state.case is None else state.with_image(None)
    judgement = state.validated
    case = check_index("case", case, len(judgement.images))
    state = replace(state.showing(judgement.scene(case)), tab="Predictions")
    # The word that spoke most for the answer is the one to look at first.
    shares = judgement.verdict(state.scene, state.label).explanation.contributions
    if len(shares):
        state = state.pick_word(state.fitted.threshold, shares.index[0])
        state = replace(state, visited=state.opened)
    return _in_its_cell(state)


def with_words_off(state: State, words: Iterable[int]) -> State:
    """Train again with exactly these words off."""
    numbers = sorted({check_index("A word", word, len(state.fitted)) for word in words})
    if state.judgement is None and not numbers:
        return state
    judgement = state.judged.without(numbers)
    return _in_its_cell(replace(state, judgement=judgement))


@gesture
def switch(state: State, words: list[int], off: bool) -> State:
    now = set(state.judged.model.words_off_)
    return with_words_off(state, now | set(words) if off else now - set(words))


@gesture
def model_word(state: State, word: int) -> State:
    """Select one of the classifier's words, at the threshold where it is one."""
    return state.at(state.fitted.threshold).with_word(word)


@gesture
def model_patch(state: State, patch: int) -> State:
    return state.at(state.fitted.threshold).with_patch(patch)


def _in_its_cell(state: State) -> State:
    """With the cell and page that hold the open validation image, wherever it now is."""
    judgement, case = state.judgement, state.case
    if judgement is None or case is None or judgement.multilabel:
        return replace(state, cell_page=0)
    cell = judgement.truth[case].item(), judgement.output[case].item()
    place = int(np.searchsorted(judgement.cases(cell), case))
    return replace(state, cell=cell, cell_page=place // CELL_PAGE_SIZE)
