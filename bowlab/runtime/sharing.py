"""Telling when two steps are the same, and doing such a step once.

Two steps are the same if their `settings` are equal and they are repeatable. `shared` keeps a
result in memory beside the object that it came from. The disk cache outlives objects, so its keys
join the same `settings` to digests of the data and the code.
"""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Number
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

Result = TypeVar("Result")

_PLAIN = (Number, np.generic, str, os.PathLike, np.ndarray, list, tuple, range, Mapping, type(None))
_results: ContextVar[WeakKeyDictionary | None] = ContextVar("results", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Within this block, each `shared` step is computed once."""
    outer = _results.get()
    token = _results.set(WeakKeyDictionary() if outer is None else outer)
    try:
        yield
    finally:
        _results.reset(token)


def shared(source: object, step: Hashable, compute: Callable[[], Result]) -> Result:
    """The result of a `step` on `source`, kept for as long as that and a `sharing` block last."""
    if (results := _results.get()) is None:
        return compute()
    done = results.setdefault(source, {})
    if step not in done:
        done[step] = compute()
    return done[step]


def settings(value: Any) -> Any:
    """A value or an estimator, in a form that is equal wherever the settings mean the same.

    >>> settings([16, 32.0]) == settings(np.array([16, 32])) != settings([16, 33])
    True
    """
    match value:
        case BaseEstimator():
            return type(value).__name__, settings(value.get_params(deep=False))
        case Mapping():
            return tuple((str(key), settings(value[key])) for key in sorted(value, key=str))
        case np.ndarray() if value.ndim > 1:
            return joblib.hash(value)
        case np.ndarray() | np.generic():
            return settings(value.tolist())
        case list() | tuple() | range():
            return tuple(map(settings, value))
        case os.PathLike():
            return os.fspath(value)
        case _ if isinstance(value, _PLAIN):
            return value
        case _ if hasattr(value, "settings"):
            return type(value).__name__, settings(value.settings())
    return getattr(value, "__qualname__", type(value).__qualname__)


def parts(value: Any) -> Iterator[Any]:
    """A value, and everything in its settings however deep."""
    yield value
    if isinstance(value, BaseEstimator):
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts(item)


def is_repeatable(value: Any) -> bool:
    """Whether equal `settings` promise equal results: all is seeded, and no code is the user's."""
    return all(map(_is_fixed, parts(value)))


def _is_fixed(part: Any) -> bool:
    library = type(part).__module__.partition(".")[0]
    if isinstance(part, FrozenEstimator):
        return False  # What it has learnt is in none of its settings.
    if isinstance(part, BaseEstimator):
        return library in ("bowlab", "sklearn") and getattr(part, "random_state", 0) is not None
    return isinstance(part, _PLAIN) or (library == "bowlab" and hasattr(part, "settings"))
