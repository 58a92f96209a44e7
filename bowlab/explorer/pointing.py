"""Pictures that take clicks, arrow keys and boxes.

There are three, and a gesture says `which`: the one "shown" on the right, the one that is "opened",
and that of the "query".
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bowlab.explorer.state import Spot, State, gesture
from bowlab.plots.html import wired
from bowlab.plots.pictures import Annotated
from bowlab.plots.scene import Scene
from bowlab.vocabulary.search import rows_within


def spot_in(state: State, which: str) -> Spot:
    """One of the three pictures, and the chosen spot if it has one."""
    if which != "opened":
        return getattr(state, which)
    return state.shown if state.shown.scene is state.opened else Spot(state.opened)  # type: ignore[arg-type]


def pointable(state: State, which: str, **look: Any) -> Annotated:
    """One of the three pictures, with the selected word outlined. `look` changes any of that."""
    scene, row, box = spot_in(state, which)
    outlined = np.flatnonzero(scene.words(state.vocabulary) == state.word)
    others = {"data_step": step.__name__, "data_drag": drag.__name__, "tabindex": 0}
    picture = Annotated(scene.features, scene.title, outlined, row, box, merged=True)
    return replace(picture, attributes=wired((click, which)) | others, **look)


def point(state: State, scene: Scene, place: Any, box: tuple | None = None) -> State:
    """Select the patch nearest to a place, in the picture's pixels."""
    if not len(scene.features):
        return state
    gaps = np.linalg.norm(scene.features.positions - place, axis=1)
    return state.pointing(Spot(scene, _cheapest(state, scene, gaps), box))


@gesture
def click(state: State, which: str, x: float, y: float) -> State:
    """x and y are shares of the picture's width and height."""
    scene = spot_in(state, which).scene
    return point(state, scene, scene.features.sizes()[0] * (x, y) - 0.5)


@gesture
def step(state: State, which: str, dx: int, dy: int) -> State:
    """Move to the next patch in a direction."""
    scene, row, _ = spot_in(state, which)
    if row is None:
        return click(state, which, 0.5, 0.5)
    offsets = scene.features.positions - scene.features.positions[row]
    ahead = offsets @ (dx, dy)
    # A step to the side costs three times as much as one straight on.
    costs = np.where(ahead > 0, 3 * np.linalg.norm(offsets, axis=1) - 2 * ahead, np.inf)
    return (
        state.pointing(Spot(scene, _cheapest(state, scene, costs))) if (ahead > 0).any() else state
    )


@gesture
def drag(state: State, which: str, *shares: float) -> State:
    """Search for what is in a box; or, if no patch is, for the nearest one."""
    scene = spot_in(state, which).scene
    corners = np.sort(np.reshape(shares, (2, 2)), axis=0) * scene.features.sizes()[0] - 0.5
    box = tuple(corners.flat) if len(rows_within(scene.features, *corners)) else None
    return point(state.with_tab("Search"), scene, corners.mean(axis=0), box)


@gesture
def pick_row(state: State, row: int) -> State:
    """Select another patch of the picture on the right."""
    return state.pointing(Spot(state.shown.scene, row))


def _cheapest(state: State, scene: Scene, costs: np.ndarray) -> int:
    """The patch of least cost, among those of the selected word's kind if there are any."""
    is_other = scene.features.kind_index != state.vocabulary.kind_index[state.word]
    return int(np.lexsort((costs, is_other))[0])
