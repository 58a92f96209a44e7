"""Descriptors of several kinds, such as shape and colour, as one array.

Each kind has columns of its own, and then a column that marks its rows with 1. So any row, or any
mean of rows of one kind, still shows its kind. Only the kinds' own values are stored.
"""

import itertools
from functools import cached_property
from typing import Any

import numpy as np

from bowlab.features.packed import Descriptors, StoredDescriptors, rows_of


class MixedDescriptors(StoredDescriptors):
    """`parts` holds each kind's rows in order, by name, and `kind_index` every row's kind."""

    def __init__(self, parts: dict[str, Descriptors], kind_index: np.ndarray) -> None:
        self.parts, self.kind_index = parts, kind_index
        edges = np.cumsum([0, *(part.shape[1] + 1 for part in parts.values())]).tolist()
        self._columns = [slice(start, stop - 1) for start, stop in itertools.pairwise(edges)]
        self.shape = len(kind_index), edges[-1]

    @classmethod
    def stacked(cls, parts: dict[str, Descriptors]) -> "MixedDescriptors":
        """All the rows of the first kind, then those of the second, and so on."""
        lengths = [len(part) for part in parts.values()]
        return cls(parts, np.repeat(np.arange(len(parts), dtype=np.uint8), lengths))

    def like(self, rows: np.ndarray) -> "MixedDescriptors":
        """Other rows that have these columns, sorted into their kinds."""
        kinds = rows[:, [columns.stop for columns in self._columns]].argmax(axis=1)
        parts = [rows[kinds == kind, columns] for kind, columns in enumerate(self._columns)]
        return MixedDescriptors(dict(zip(self.parts, parts, strict=True)), kinds)

    def read(self, rows: Any) -> np.ndarray:
        kinds, places = np.asarray(self.kind_index[rows]), np.asarray(self._places[rows])
        floats = np.zeros((*kinds.shape, self.shape[1]), np.float32)
        for kind, part in enumerate(self.parts.values()):
            own, columns = kinds == kind, self._columns[kind]
            floats[own, columns] = part[places[own]]
            floats[own, columns.stop] = 1
        return floats

    def subset(self, numbers: np.ndarray) -> "MixedDescriptors":
        kinds, places = self.kind_index[numbers], self._places[numbers]
        parts = {
            name: rows_of(part, places[kinds == kind])
            for kind, (name, part) in enumerate(self.parts.items())
        }
        return MixedDescriptors(parts, kinds)

    def __reduce__(self) -> tuple[type, tuple]:
        return MixedDescriptors, (self.parts, self.kind_index)  # So its digest never changes.

    @cached_property
    def _places(self) -> np.ndarray:
        """Each row's number among those of its kind."""
        places = np.empty(len(self), np.int32)
        for own, part in by_kind(self):
            places[own] = np.arange(len(part), dtype=np.int32)
        return places


def by_kind(descriptors: Descriptors) -> list[tuple[np.ndarray, Descriptors]]:
    """For each kind, a mask of its rows, and its own values."""
    if not isinstance(descriptors, MixedDescriptors):
        return [(np.ones(len(descriptors), bool), descriptors)]
    parts = descriptors.parts.values()
    return [(descriptors.kind_index == kind, part) for kind, part in enumerate(parts)]


def as_kinds_of(model: Descriptors | None, rows: np.ndarray) -> Descriptors:
    """Plain rows, sorted into kinds if the descriptors that they are like have several."""
    return model.like(rows) if isinstance(model, MixedDescriptors) else rows
