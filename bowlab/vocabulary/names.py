"""The names that a user gives to words.

Words are numbered anew at every threshold, so a name belongs to a word's set of patches. Every
cut of a tree shares one store of them, and shows the names of the sets that are its words.
"""

from collections.abc import Iterator, MutableMapping

import numpy as np

# The key is the rows of a word's patches; or, for a word that has none, its number.
NameStore = dict[tuple[int, ...] | int, str]


class Names(MutableMapping[int, str]):
    """A store's names by word number, given the word of each patch. It is used like a dict."""

    def __init__(self, store: NameStore, assignments: np.ndarray, n_words: int) -> None:
        self._store, self._assignments, self._n_words = store, assignments, n_words

    def __getitem__(self, word: int) -> str:
        if not self._store or (key := self._key(word)) not in self._store:
            raise KeyError(word)
        return self._store[key]

    def __setitem__(self, word: int, name: str) -> None:
        if word not in range(self._n_words):
            raise ValueError(f"Words are numbered from 0 to {self._n_words - 1}, not {word!r}.")
        self._store[self._key(word)] = name

    def __delitem__(self, word: int) -> None:
        del self._store[self._key(word)]

    def __iter__(self) -> Iterator[int]:
        for key in list(self._store):
            word = key if isinstance(key, int) else int(self._assignments[key[0]])
            if self._key(word) == key:
                yield word

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _key(self, word: int) -> tuple[int, ...] | int:
        patches = np.flatnonzero(self._assignments == word)
        return tuple(patches.tolist()) if len(patches) else int(word)
