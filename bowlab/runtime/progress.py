"""Progress bars that appear only when work takes a noticeable time, and leave nothing behind.

In a notebook tqdm's own bars will not do. Its widget is saved with the cell, and shows as an error
after a reload; its text goes to stderr, which JupyterLab paints red. So there the bar is an
ordinary output, rewritten as the work goes on and emptied at its end.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

_PATIENCE = 0.5  # Seconds.


class _CellBar(tqdm):
    _output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        from IPython import get_ipython
        from IPython.display import display

        spare = _spare_outputs(get_ipython().get_parent().get("msg_id"))
        if self._output is None:
            self._output = spare.pop() if spare else display({}, raw=True, display_id=True)
        closing = msg == ""
        self._output.update({} if closing else {"text/plain": str(self)}, raw=True)
        if closing:
            spare.append(self._output)
        return False  # Or tqdm would write a carriage return to stderr.


@functools.lru_cache(maxsize=1)
def _spare_outputs(request: str) -> list:
    """The running cell's emptied outputs. JupyterLab hides whatever follows a cell's fiftieth."""
    return []


def progress_bar(title: str, total: int | None, **options: Any) -> tqdm:
    """A tqdm bar, for a terminal or a notebook."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    kind = _CellBar if hasattr(shell, "kernel") else tqdm
    return kind(desc=title, total=total, leave=False, miniters=1, **options)


@contextmanager
def counting(title: str, total: int | None, *, slow: bool = False) -> Iterator[Callable]:
    """Gives a function that advances a bar. Work known to be `slow` shows it from the start."""
    if threading.current_thread() is not threading.main_thread():
        yield lambda steps: None  # A job's progress is shown by the bar of all the jobs.
        return
    with progress_bar(title, total, delay=0 if slow else _PATIENCE) as bar:
        yield lambda steps: bar.update(int(steps))


def progress(
    items: Iterable[Item], title: str, total: int | None = None, *, slow: bool = False
) -> Iterator[Item]:
    """The items, with a bar."""
    total = len(items) if isinstance(items, Sized) else total
    with counting(title, total, slow=slow) as advance:
        for item in items:
            yield item
            advance(1)
