"""Warnings and errors, as lines in a view. Jupyter would only put them in its log."""

import functools
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from bowlab.plots.html import Html, div

_WARNINGS: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def noticed(work: Callable[[], object]) -> Html:
    """Do some work, and give a line for each warning that it raised, and for its error."""
    # Cells and gestures can run on different threads, which `catch_warnings` does not allow for.
    if getattr(warnings.showwarning, "func", None) is not _divert:
        warnings.showwarning = functools.partial(_divert, warnings.showwarning)
    warnings.filterwarnings("default", append=True)  # Or Python would show each warning only once.
    raised: list[str] = []
    before, problem = _WARNINGS.set(raised), Html()
    try:
        work()
    except Exception as error:
        problem = div("error", f"{type(error).__name__}: {error}", role="alert")
    finally:
        _WARNINGS.reset(before)
    return Html().join(div("notice", text) for text in dict.fromkeys(raised)) + problem


def _divert(show: Callable[..., None], message: Warning | str, *details: Any) -> None:
    if (raised := _WARNINGS.get()) is None:
        show(message, *details)
    else:
        raised.append(str(message))
