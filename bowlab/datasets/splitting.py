"""Dealing images to the two sides of a split, a whole unit at a time."""

from numbers import Integral

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def number_units(pictures: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A number for each image, shared by all that a group or a picture's number links."""
    if groups is None:
        return pictures
    _, group = np.unique(groups, return_inverse=True)
    holds = sparse.csr_array((np.ones(len(pictures)), (group, pictures)))
    _, unit_of_group = connected_components(holds @ holds.T)
    return unit_of_group[group]


def deal(units: np.ndarray, classes: np.ndarray, amount: float, seed: int) -> np.ndarray:
    """Which images go on the first side: about an `amount` of each class, a share or a count."""
    is_count = isinstance(amount, Integral) and int(amount) > 0
    if not is_count and not 0 < amount < 1:
        raise ValueError(f"Give a share between 0 and 1 or a number of images, not {amount}.")
    table = pd.DataFrame({"unit": units, "label": classes})
    table["class size"] = table.groupby("label").transform("size")
    # A unit that holds several classes is dealt with the rarest of them.
    leaders = table.sort_values("class size", kind="stable").drop_duplicates("unit").sort_index()
    rng = np.random.default_rng(seed)
    unit_sizes = np.bincount(units)
    first = np.zeros(len(unit_sizes), bool)
    owed = 0.0  # Rounding is carried from class to class, so that the total is right too.
    for _, own in leaders.groupby("label")["unit"]:
        shuffled = rng.permutation(own)
        totals = np.cumsum(unit_sizes[shuffled])
        wanted = amount if is_count else amount * totals[-1] + owed
        nearest = np.abs(totals - wanted - 1e-9).argmin() + 1  # A half rounds up.
        count = min(nearest, max(len(shuffled) - 1, 1))  # One is spared, if there are two.
        first[shuffled[:count]] = True
        owed = np.clip(wanted - totals[count - 1], -0.5, 0.5)
    return first[units]


def turns(keys: np.ndarray) -> np.ndarray:
    """For each item, how many before it have its key. Sorted by this, the keys take turns."""
    return pd.Series(keys).groupby(keys).cumcount().to_numpy()
