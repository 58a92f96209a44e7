"""Progress bars that appear only when work takes a noticeable time."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")

_PATIENCE = 0.5  # Seconds.


@contextmanager
def counting(title: str, total: int | None, *, slow: bool = False) -> Iterator[Callable]:
    """Gives a function that advances a bar. Work known to be `slow` shows it from the start."""
    # tqdm's own delay would still make widgets for every call, and a notebook never frees them.
    bar, done, due = None, 0, time.monotonic() + (0 if slow else _PATIENCE)

    def advance(steps: int) -> None:
        nonlocal bar, done
        done += steps
        if bar is not None:
            bar.update(steps)
        elif time.monotonic() >= due and threading.current_thread() is threading.main_thread():
            bar = tqdm(desc=title, total=total, initial=done, leave=False)

    try:
        advance(0)
        yield advance
    finally:
        if bar is not None:
            bar.close()


def progress(
    items: Iterable[Item], title: str, total: int | None = None, *, slow: bool = False
) -> Iterator[Item]:
    """The items, with a bar."""
    with counting(title, len(items) if isinstance(items, Sized) else total, slow=slow) as advance:
        for item in items:
            yield item
            advance(1)
