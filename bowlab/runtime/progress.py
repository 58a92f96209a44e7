"""Progress bars that appear only when work takes a noticeable time, and leave nothing behind.

In a notebook tqdm's own bars will not do. Its widget is saved with the cell, and shows as an error
after a reload; its text goes to stderr, which JupyterLab paints red. So there the bar is an
ordinary output, rewritten as the work goes on and emptied at its end.
"""

import functools
import sys
import threading
from collections.abc import Iterable, Iterator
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


def progress_bar(title: str, total: int | None, *, slow: bool = False, **options: Any) -> tqdm:
    """A tqdm bar, for a terminal or a notebook. Work known to be `slow` shows it from the start."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return (_CellBar if hasattr(shell, "kernel") else tqdm)(
        desc=title,
        total=total,
        leave=False,
        miniters=1,
        delay=0 if slow else _PATIENCE,
        # A job's progress is shown by the bar of all the jobs.
        disable=not title or threading.current_thread() is not threading.main_thread(),
        **options,
    )


def progress(
    items: Iterable[Item], title: str, total: int | None = None, *, slow: bool = False
) -> Iterator[Item]:
    """The items, with a bar unless the title is empty."""
    return iter(progress_bar(title, total, slow=slow, iterable=items))
