"""Unit descriptors stored in a byte a value, for sets too large to hold as floats."""

from typing import Any

import numpy as np

from bowlab.runtime.archive import Saveable
from bowlab.runtime.parallel import compiled


class StoredDescriptors(Saveable):
    """An (n, d) array whose float32 rows are made as it is indexed, or by `numpy.asarray`."""

    dtype = np.dtype(np.float32)
    ndim = 2
    shape: tuple[int, int]

    def read(self, rows: Any) -> np.ndarray:
        """The floats of a row's number, a slice, a list of numbers or a mask."""
        raise NotImplementedError

    def subset(self, numbers: np.ndarray) -> "StoredDescriptors":
        """Some rows, still stored."""
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        rows, *rest = index if isinstance(index, tuple) else (index,)
        columns: Any = rest[0] if rest else Ellipsis
        adds_an_axis = rows is None or columns is None or np.ndim(rows) > 1
        pairs_up = np.ndim(rows) > 0 and np.ndim(columns) > 0
        if adds_an_axis or pairs_up or len(rest) > 1:
            raise IndexError(
                "Packed descriptors take rows, or rows and a slice of columns. "
                "For other indexing, call numpy.asarray first."
            )
        floats = self.read(list(rows) if isinstance(rows, tuple) else rows)
        return floats if columns is Ellipsis else floats[..., columns]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class PackedDescriptors(StoredDescriptors):
    """Unit rows, as `codes` that are scaled so that each row's largest value fills a byte.

    The codes may be mapped from disk, so a subset only notes its rows among them.
    """

    def __init__(self, codes: np.ndarray) -> None:
        self._store, self.shape = np.asarray(codes), (len(codes), codes.shape[1])
        self._rows: np.ndarray | None = None

    @property
    def codes(self) -> np.ndarray:
        return self._store if self._rows is None else self._store[self._rows]

    def read(self, rows: Any) -> np.ndarray:
        codes = self._store[rows if self._rows is None else self._rows[rows]]
        return _unpack(np.atleast_2d(codes)).reshape(codes.shape)

    def subset(self, numbers: np.ndarray) -> "PackedDescriptors":
        subset = PackedDescriptors(self._store)
        subset._rows = numbers if self._rows is None else self._rows[numbers]
        subset.shape = len(numbers), self.shape[1]
        return subset

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        return PackedDescriptors, (self.codes,)  # A subset travels without the whole store.


Descriptors = np.ndarray | StoredDescriptors


def rows_of(descriptors: Descriptors, rows: slice | np.ndarray) -> Descriptors:
    """`descriptors[rows]`, still stored and unread if they were stored."""
    if isinstance(descriptors, np.ndarray):
        return descriptors[rows]
    are_numbers = np.asarray(rows).dtype.kind in "iu"
    return descriptors.subset(np.array(rows) if are_numbers else np.arange(len(descriptors))[rows])


def pack(descriptors: np.ndarray, dtype: type) -> np.ndarray:
    """The uint8 or int8 codes of some rows."""
    codes: np.ndarray = np.empty(descriptors.shape, dtype)
    _pack(descriptors, np.float32(np.iinfo(dtype).max), codes)
    return codes


@compiled
def _pack(rows: np.ndarray, top: float, codes: np.ndarray) -> None:
    bits = rows.view(np.int32)
    largest = np.zeros(1, np.int32)
    for i in range(len(rows)):
        # Magnitudes order as their bit patterns do, and a maximum of integers vectorises.
        pattern = np.int32(0)
        for j in range(rows.shape[1]):
            pattern = max(pattern, np.int32(bits[i, j] & 0x7FFFFFFF))
        largest[0] = pattern
        gain = top / max(largest.view(np.float32)[0], np.float32(1e-20))
        for j in range(rows.shape[1]):
            codes[i, j] = np.int32(np.rint(rows[i, j] * gain))


@compiled
def _unpack(codes: np.ndarray) -> np.ndarray:
    rows = np.empty(codes.shape, np.float32)
    for i in range(len(codes)):
        squares = np.float32(0)
        for j in range(codes.shape[1]):
            squares += np.float32(codes[i, j]) ** 2
        gain = np.float32(1) / np.sqrt(max(squares, np.float32(1)))
        for j in range(codes.shape[1]):
            rows[i, j] = codes[i, j] * gain
    return rows
